import json
import os
import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtop.clients.body import read_body
from ctxtop.clients.jsonl import tail
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.settings import Settings
from ctxtop.ledger.session import SessionLedger, read_session
from ctxtop.render import render
from ctxtop.views.session import analyse
from tests.builder import Transcript
from tests.ledger.stories import assert_reconciled, play


def sample(name="session", turns=2):
    t = Transcript(name)
    t.user("Begin MARK")
    for n in range(turns):
        t.bash(f"make {n}", f"output {n}\u2028 é", tokens=100)
    t.reply()
    return t


LINES = sample().bytes().splitlines(keepends=True)
CLEAN = b"".join(LINES)


def read(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "session.jsonl")
        path.write_bytes(data)
        return read_session(path, Context())


def gist(session):
    return session.totals, [turn.composition for turn in session.main.turns]


def around(damage):
    return b"".join(LINES[:3]) + damage + b"".join(LINES[3:])


@pytest.mark.parametrize(
    ("data", "skipped"),
    {
        "bom": (b"\xef\xbb\xbf" + CLEAN, 0),
        "crlf": (CLEAN.replace(b"\n", b"\r\n"), 0),
        "blank lines": (CLEAN.replace(b"\n", b"\n \r\n\n"), 0),
        "no last newline": (CLEAN[:-1], 0),
        "torn last line": (CLEAN + LINES[1][:50], 0),
        "nuls before a record": (around(bytes(300)), 0),
        "nuls alone": (around(bytes(300) + b"\n"), 1),
        "two records on a line": (CLEAN.replace(b"}\n{", b"}{", 2), 0),
        "a cut record, then a whole one": (around(LINES[1][:-90]), 1),
        "a record cut in a string, then a whole one": (around(LINES[1][:14]), 1),
        "not json": (around(b"// a comment\n"), 1),
        "not an object": (around(b"[1]\n7\nnull\n"), 3),
        "deep nesting": (around(b'{"a":' * 200_000 + b"\n"), 1),
        "nan": (CLEAN.replace(b'"gitBranch"', b'"x": NaN, "gitBranch"'), 0),
    }.values(),
)
def test_damage_loses_no_good_line(data, skipped):
    session = read(data)
    assert gist(session) == gist(read(CLEAN)) and session.diagnostics.skipped_lines == skipped


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (rb"\ud83d", "\ufffd"),
        (b"\xff", "\ufffd"),
        (rb"\udcb2\ud83d\ude00", "\ufffd😀"),
        (rb"\\ud83d\udcb2", "\\ud83d\ufffd"),
    ],
)
def test_what_is_not_unicode_becomes_a_replacement_character(written, shown):
    assert read(CLEAN.replace(b"MARK", written)).title == f"Begin {shown}"


def test_a_line_over_the_limit_is_skipped_with_a_notice_and_not_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(tail, "MAX_LINE_BYTES", 2**20)
    session = read(around(b'{"a":"' + b"x" * 3 * 2**20 + b'"}\n'))
    assert gist(session) == gist(read(CLEAN)) and "lines over 64 MiB" in session.diagnostics.notices[0]
    (tmp_path / "endless").write_bytes(b"x" * 3 * 2**20)
    endless = tail.Tail(tmp_path / "endless")
    assert list(endless.read()) == [] and endless.unfinished == b""


def test_unknown_records_and_models_are_named():
    t = sample()
    t.model = "glm-5"
    t.row("hologram")
    t.row("system", subtype="novel")
    t.reply()
    found = t.session().diagnostics
    assert found.unknown_records == {"hologram": 1, "system/novel": 1} and found.unknown_models == ("glm-5",)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"Dear diary\n", "not a Claude Code transcript"),
        (b'{"level": "info"}\n', "not a Claude Code transcript"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a Claude Code transcript"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_is_no_transcript_is_refused_with_its_cause(data, message):
    with pytest.raises(UserError, match=message):
        read(data)


@pytest.mark.parametrize("how", ["shrunk", "regrown in place", "swapped"])
def test_a_replaced_file_is_read_afresh(tmp_path, how):
    path = sample(turns=3).write(tmp_path)
    ledger = SessionLedger(path, Context())
    ledger.advance()
    data = sample("other", 1 if how == "shrunk" else 6).bytes()
    if how == "swapped":
        (tmp_path / "new").write_bytes(data)
        os.replace(tmp_path / "new", path)
    else:
        path.write_bytes(data)
    assert ledger.advance() and ledger.snapshot() == read_session(path, Context())


def test_a_file_that_vanishes_or_cannot_be_read_keeps_its_ledger_and_may_return(tmp_path):
    path = sample().write(tmp_path)
    ledger = SessionLedger(path, Context())
    ledger.advance()
    path.unlink()
    assert ledger.advance() and ledger.snapshot().diagnostics.notices == ("session.jsonl: the file is gone",)
    path.mkdir()
    assert ledger.advance() and "cannot be read" in ledger.snapshot().diagnostics.notices[0]
    assert len(ledger.snapshot().main.turns) == 3
    path.rmdir()
    sample(turns=4).write(tmp_path)
    assert ledger.advance() and ledger.snapshot() == read_session(path, Context())


def test_a_body_is_read_again_from_disk_even_from_a_spliced_line(tmp_path):
    path = tmp_path / "session.jsonl"
    path.write_bytes(CLEAN.replace(b"}\n{", b"}{"))
    thread = read_session(path, Context()).main
    results = [block for block in thread.blocks if block.kind == "result"]
    assert [read_body(thread, block) for block in results] == ["output 0\u2028 é", "output 1\u2028 é"]
    path.unlink()
    assert read_body(thread, results[0]) is None


JSON = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.integers(-(2**70), 2**70),
        st.floats(),
        st.text(max_size=8),
        st.sampled_from(
            ["session-2", "session-9", "user", "assistant", "image", "0001-01-01T00:00:00+23:00"]
        ),
    ),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner)
    ),
    max_leaves=4,
)
EVERYTHING = play(
    [(step, 40) for step in ("read", "think", "attach", "parallel", "clear", "compact", "rewind")]
)
for kind in (
    "file",
    "instructions",
    "skill_listing",
    "queued_command",
    "prompt_snapshot",
    "model",
    "nested_memory",
):
    EVERYTHING.attach(
        kind, content="- a: b", filename="a", prompt="p", files=[{"path": "a", "content": "b"}],
        systemPrompt=["s"], tools=[{"name": "t"}], identity={"modelId": "m"},
    )  # fmt: skip
EVERYTHING.call(
    "Agent", {"prompt": "p"}, [{"type": "image", "source": {"data": "AAAA"}}], details={"agentId": "a"}
)
EVERYTHING.reply(usage={"iterations": [{"type": "message", "input_tokens": 9}, {"type": "compaction"}]})


def slots(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from slots(value[key])


def survives(data):
    session = read(LINES[0] + data)
    assert_reconciled(session)
    assert json.loads(render(analyse(session, Settings()), "json"))["schema"] == 1


@settings(max_examples=250)
@given(st.lists(st.tuples(st.integers(0, 10_000), JSON), min_size=1, max_size=40))
def test_any_field_may_be_of_any_type(changes):
    rows = json.loads(json.dumps(EVERYTHING.rows))
    places = list(slots(rows))
    for number, value in changes:
        holder, key = places[number * 7_919 % len(places)]
        holder[key] = value
    survives("".join(json.dumps(row) + "\n" for row in rows).encode())


@settings(max_examples=100)
@given(st.integers().map(random.Random), st.floats(0, 1), st.booleans())
def test_any_parent_links_in_any_order(rng, share, shuffled):
    rows = json.loads(json.dumps(EVERYTHING.rows))
    for row in rows:
        if rng.random() < share:
            row["parentUuid"] = rng.choice([None, "missing", *(other["uuid"] for other in rows)])
            row["isSidechain"] = rng.random() < 0.1
    if shuffled:
        rng.shuffle(rows)
    survives("".join(json.dumps(row) + "\n" for row in rows).encode())


@settings(max_examples=100)
@given(st.lists(st.binary(max_size=40), min_size=len(LINES), max_size=len(LINES)))
def test_any_bytes_between_lines_lose_no_line(noise):
    data = b"".join(line + junk + b"\n" for line, junk in zip(LINES, noise, strict=True))
    assert gist(read(data)) == gist(read(CLEAN))
