"""Reading usage alone must give the very requests that the ledger has."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from ctxtop.clients.registry import CLIENTS, client_of
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.ledger.session import read_session
from ctxtop.store.analysed_session import usage_of
from tests.builder import Transcript, Use
from tests.rollout import Rollout
from tests.store.histories import busy

CONTEXT = Context()
ATTEMPT = {"type": "message", "model": "claude-fable-5", "input_tokens": 1_000, "output_tokens": 200}


def agreed(path):
    alone, whole = client_of(path).usage(path, CONTEXT.prices), usage_of(read_session(path, CONTEXT))
    assert replace(alone, prompt_at=None) == whole
    return alone


def replies(t):
    return [row for row in t.rows if row["type"] == "assistant"]


def fallback(t):
    t.reply()
    usage = replies(t)[-1]["message"]["usage"]
    usage["iterations"] = [ATTEMPT, {**usage, "type": "fallback_message", "model": t.model}]


def relay(t):
    t.turn(Use("Bash", {"command": "ls"}), text="Looking.")
    for row in replies(t)[-2:]:
        row["message"]["id"] = "msg_1"
        row.pop("requestId", None)


def growing(t, late=False):
    t.turn(Use("Bash", {"command": "ls"}), text="Looking.", output=3, stop=None)
    last = copy.deepcopy(replies(t)[-1])
    if late:
        t.reply()
    last["message"] |= {"stop_reason": "tool_use", "usage": {**last["message"]["usage"], "output_tokens": 90}}
    t.rows.append({**last, "uuid": last["uuid"] + "-again"})


def inline_agent(t):
    agent = Transcript(f"inline{t.turns}", start=t.now, agent_id="x")
    agent.user("Look into it")
    agent.idle(1)
    t.rows += agent.rows
    t.idle(1)


def model_call(t):
    t.attach("model_call", sent={"model": "claude-haiku-4-5"})
    t.attach(
        "model_call", came={"requestId": f"req{t.now}", "usage": {"input_tokens": 9, "output_tokens": 4}}
    )


STEPS = [
    fallback, relay, growing, inline_agent, model_call,
    lambda t: growing(t, late=True),
    lambda t: t.user("Go on"),
    lambda t: t.call("Agent", {"prompt": f"Look {t.turns}"}, error=t.turns % 3 == 0),
    lambda t: t.reply(usage={"speed": "fast", "server_tool_use": {"web_search_requests": 2}}),
    lambda t: t.reply(usage={"inference_geo": "us", "cache_creation": {"ephemeral_1h_input_tokens": 10**6}}),
    lambda t: t.reply(usage={"iterations": [{"type": "message", "input_tokens": 7, "output_tokens": 99}]}),
    lambda t: t.compact(50),
    lambda t: t.turn(Use("Write", {"file_path": "a", "content": "é" * 900}), output=200, stop=None),
    lambda t: t.reply("Long. " * 400, output=20),
    lambda t: t.reply(usage=dict.fromkeys(("cache_read_input_tokens", "cache_creation_input_tokens"))),
    lambda t: t.reply(usage={"input_tokens": "many"}),
    lambda t: t.rows.extend(copy.deepcopy(t.rows[-3:])),
    lambda t: t.row("system", gitBranch=f"topic-{t.turns}"),
    lambda t: t.row("assistant", message={"model": "<synthetic>", "usage": {"input_tokens": 5}}),
    lambda t: t.row("assistant", message={"id": f"bare{t.now}", "content": "No usage.", "model": t.model}),
    lambda t: t.row("assistant", message="odd"),
    lambda t: t.rows.append({"type": "ai-title", "aiTitle": f"Title {t.turns}"}),
]  # fmt: skip


@settings(max_examples=50)
@given(st.lists(st.sampled_from(STEPS), max_size=10), st.booleans())
def test_on_generated_sessions(tmp_path, steps, vouched):
    t = Transcript()
    t.user()
    for step in steps:
        step(t)
    for row in replies(t) if vouched else ():
        if type(row["message"]) is dict and (id := row["message"].get("id", "msg_1")) != "msg_1":
            row["requestId"] = row["message"]["id"] = id.ljust(28, "x")
    agreed(t.write(tmp_path))


def test_a_relays_replies_count_each_and_a_declined_attempt_is_billed(tmp_path):
    t = Transcript()
    t.user()
    for step in (relay, relay, relay, fallback):
        step(t)
    charges = agreed(t.write(tmp_path)).charges
    assert [len(charge.request.usages) for charge in charges] == [1, 1, 1, 2]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\n"),
        lambda data: data[:-1],
        lambda data: data[:-40],
        lambda data: data.replace(b"}\n", b"}", 3),
        lambda data: data.replace(b"\n", b"\n\0\0\0", 4) + b"[1]\nnot JSON\n",
        lambda data: data.replace(b"Done.", b"\\ud83d \xff"),
        lambda data: data.replace(b'"output_tokens"', b'"x": NaN, "output_tokens"'),
        lambda data: data.replace(b'"uuid"', b'"u"').replace(b'"id": "msg', b'"i": "msg'),
        lambda data: data + b'{"type": "user", "message": {"content": ' + b"[" * 5_000 + b"\n",
    ],
)
def test_on_damaged_files(tmp_path, damage):
    path = busy().write(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert len(agreed(path).charges) >= 5


def test_with_subagents_and_side_calls(tmp_path):
    t = busy()
    for name, start in (("b", 1), ("a", 2), ("acompact-1", 3)):
        agent = t.subagent(name, start=t.now + start)
        agent.reply()
        agent.write(tmp_path)
    assert [charge.thread for charge in agreed(t.write(tmp_path)).charges[5:]] == ["main", "b", "a", ""]


def test_of_codex(tmp_path):
    r = Rollout()
    r.user()
    r.shell("cat a.py", tokens=400)
    r.say()
    assert len(agreed(r.write(tmp_path)).charges) == 2


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"hello\n",
        json.dumps(busy().rows[0]).encode("utf-16"),
        json.dumps(busy().rows, indent=2).encode(),
    ],
    ids=["empty", "text", "UTF-16", "indented"],
)
def test_no_transcript_is_refused(tmp_path, data):
    (tmp_path / "s.jsonl").write_bytes(data)
    with pytest.raises(UserError, match=r"s\.jsonl"):
        CLIENTS["claude"].usage(tmp_path / "s.jsonl", CONTEXT.prices)
