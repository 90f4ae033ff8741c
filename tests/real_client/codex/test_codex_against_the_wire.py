"""What ctxtop makes of the real Codex client's rollouts, against what that client really sent."""

import json
import os
from typing import NamedTuple

import pytest

from ctxtop.clients.body import read_part
from ctxtop.clients.registry import CLIENTS
from ctxtop.core.context import Context
from ctxtop.ledger.session import read_session
from ctxtop.ledger.totals import requests_of
from ctxtop.store.discovery import discover
from tests.real_client.codex import stage
from tests.real_client.codex.responses_api import SUMMARY, size, text_of
from tests.real_client.codex.scenarios import COMPACT_AT, RESULT_CAP, SCENARIOS


class Run(NamedTuple):
    folder: object
    wire: dict
    sessions: list

    @property
    def main(self):
        return self.sessions[0].main

    def turns(self):
        """Each with its thread, and the items that were sent."""
        threads = (thread for session in self.sessions for thread in session.threads)
        return [(t, turn, self.wire[turn.request.id]["body"]["input"]) for t in threads for turn in t.turns]


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    if os.environ.get("CTXTOP_REAL_CLIENT") != "1":
        pytest.skip("set CTXTOP_REAL_CLIENT=1 to run the real client")
    client, runs = stage.install_client(), {}

    def run(name):
        if name not in runs:
            stage.play(name, folder := tmp_path_factory.mktemp("codex"), client)
            wire = {
                one["id"]: one for one in map(json.loads, (folder / "wire.jsonl").read_text().splitlines())
            }
            files = sorted(discover([folder / "codex"]), key=lambda file: file.id)
            runs[name] = Run(folder, wire, [read_session(file.path, Context()) for file in files])
        return runs[name]

    return run


@pytest.mark.parametrize("name", sorted(SCENARIOS.keys() - {"held"}))
def test_every_request_counts_once_and_every_record_is_known(played, name):
    run = played(name)
    requests = [request for session in run.sessions for request in requests_of(session)]
    assert sorted(
        (r.id, r.usages[0].context, r.usages[0].cache_read, r.usages[0].output) for r in requests
    ) == sorted(
        (id, u["input_tokens"], u["input_tokens_details"]["cached_tokens"], u["output_tokens"])
        for id, u in ((id, one["usage"]) for id, one in run.wire.items())
    )
    for session in run.sessions:
        usage = CLIENTS["codex"].usage(session.path, Context().prices)
        assert {charge.request for charge in usage.charges} == set(requests_of(session))
        assert not (session.diagnostics.unknown_records or session.diagnostics.notices)


@pytest.mark.parametrize("name", sorted(SCENARIOS.keys() - {"held"}))
def test_each_turn_holds_the_results_that_were_sent_at_their_sizes(played, name):
    """The client makes up the word `aborted` for a call that has no result, and does not log it."""
    for thread, turn, items in played(name).turns():
        sent = {item["call_id"]: size(item) for item in items if item.get("output", "aborted") != "aborted"}
        held = {
            b.call.id: b.tokens_at(turn.turn)
            for b in thread.blocks
            if b.kind == "result" and b.tokens_at(turn.turn)
        }
        # What a subagent inherits comes with no usage, so it is estimated.
        assert held == pytest.approx(sent, rel=0.02 if thread.kind == "main" else 0.1, abs=30)
        assert turn.size == turn.prompt_tokens and turn.parts.get("unexplained", 0) < 0.01 * turn.size


@pytest.mark.parametrize("name", ["shell", "scripts", "advice"])
def test_a_results_text_is_what_was_sent_after_the_clients_cut(played, name):
    thread, _, items = played(name).turns()[len(played(name).main.turns) - 1]
    shown = [read_part(thread, block).text.decode() for block in thread.blocks if block.kind == "result"]
    sent = [text_of(item) for item in items if "output" in item]
    assert any("tokens truncated" in text for text in sent)
    assert list(map(len, shown)) == pytest.approx(list(map(len, sent)), abs=10)
    assert [(text[:200], text[-200:]) for text in shown] == [(text[:200], text[-200:]) for text in sent]


def test_calls_count_as_what_they_do(played):
    results = [b for name in ("shell", "scripts") for b in played(name).main.blocks if b.kind == "result"]
    assert [block.call.action for block in results] == [
        *("read", "search", "read", "shell"),
        *("read", "read", "write", "agent", "other"),
    ]
    assert [block.call.subject for block in results if block.content.failed] == ["false"]


def test_the_instructions_count_once_and_a_subagent_is_tied_to_its_call(played):
    main, agent = played("scripts").sessions[0].threads
    assert [block.call.id for block in main.blocks if block.kind == "notification"] == ["call_4"]
    for thread in (main, agent):
        assert [block.kind for block in thread.blocks if block.kind in ("system", "instructions")] == [
            "system",
            "instructions",
        ]
    assert (agent.title, agent.parent_id, agent.parent_tool_use_id, agent.finished) == (
        "second_look",
        "main",
        "call_4",
        True,
    )


def test_reverts_a_resume_and_a_fork_of_an_archived_thread(played):
    run = played("branching")
    typed = ("Kept", "Undone", "Kept too", "Undone too", "Resumed", "Forked")
    for thread, turn, items in run.turns():
        held = [
            block.label for block in thread.blocks if block.kind == "prompt" and block.tokens_at(turn.turn)
        ]
        assert held == [text_of(item) for item in items if text_of(item) in typed]
    assert [len(session.main.turns) for session in run.sessions] == [7, 1]
    assert [event.kind for event in run.main.events] == ["rewind", "rewind"]
    assert run.sessions[0].title == "Module review"


@pytest.mark.parametrize("name", ["summary", "sealed summary", "project on flex"])
def test_it_compacts_where_ctxtop_says(played, name):
    run = played(name)
    (session,), main = run.sessions, run.main
    (event,) = (event for event in main.events if event.kind != "cache-miss")
    assert (event.kind, main.window.compact_at, len(session.side_requests)) == ("compaction", COMPACT_AT, 1)
    (request,) = session.side_requests
    assert main.turns[event.turn - 2].size < COMPACT_AT < request.usages[0].context
    if name == "sealed summary":
        assert main.turns[event.turn - 1].parts["summary"] == pytest.approx(SUMMARY, rel=0.25)


def test_the_advised_settings_take_effect(played):
    *_, last = played("advice").wire.values()
    cheaper = CLIENTS["codex"].baseline("", [], "", Context()).cheaper_model
    assert (last["body"]["model"], last["body"]["reasoning"]["effort"]) == (cheaper, "low")
    assert len(text_of(last["body"]["input"][-1])) == pytest.approx(4 * RESULT_CAP, rel=0.02)
    assert "Answer in few words." in json.dumps(last["body"])
    assert [thread.turns[0].model for thread in played("scripts").sessions[0].threads] == [
        "gpt-5.6-sol",
        cheaper,
    ]


def test_each_request_has_the_tier_that_was_sent(played):
    run = played("project on flex")
    assert {one["body"].get("service_tier") for one in run.wire.values()} == {"flex"}
    assert all(request.usages[0].flex for request in requests_of(run.sessions[0]))


def test_the_window_and_the_limits_come_from_the_log(played):
    (session,) = played("shell").sessions
    assert (session.main.window.tokens, session.main.window.compact_at) == (258_400, 244_800)
    assert [(limit.name, limit.used_percent) for limit in session.status.rate_limits] == [("seven_day", 37.5)]


def test_a_wait_for_approval_looks_like_work_and_a_killed_client_has_ended(played):
    seen = [
        json.loads((played("waiting").folder / f"{at}.json").read_text())
        for at in ("idle", "asking", "killed")
    ]
    assert [[(one["state"], one["waiting_for"]) for one in look] for look in seen] == [
        [("waiting", "prompt")],
        [("live", None)],
        [],
    ]
