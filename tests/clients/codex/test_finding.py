"""Where Codex's sessions are found, whether they run, and what its settings say."""

import json
import os
import shutil
import sys
import time

import pytest

from ctxtop.cli import main
from ctxtop.clients.body import read_body
from ctxtop.clients.registry import CLIENTS, running
from ctxtop.clients.walk import Walk
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.ledger.session import SessionLedger, read_session
from ctxtop.ledger.totals import requests_of
from ctxtop.store.discovery import discover
from tests.builder import Transcript
from tests.rollout import Rollout, message

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CODEX = CLIENTS["codex"]


def talked(**about):
    rollout = Rollout(**about)
    rollout.user("Fix the retry test")
    rollout.say()
    return rollout


def states(home):
    return [(activity.state, activity.waiting_for) for activity in running([home]).values()]


def test_both_clients_are_found_side_by_side_in_any_folder(tmp_path):
    claude = Transcript("first")
    claude.user("Hello")
    claude.write(tmp_path / "sessions")
    at_home, archived, loose = talked(), talked(), talked()
    at_home.write(tmp_path / "codex")
    (tmp_path / "codex/history.jsonl").write_text('{"session_id": "a", "text": "Hello"}\n')
    (tmp_path / "codex/worktrees").mkdir()
    (tmp_path / "codex/worktrees/fixture.jsonl").write_bytes(talked().bytes())
    (tmp_path / "codex/archived_sessions").mkdir()
    shutil.move(archived.write(tmp_path / "codex"), tmp_path / "codex/archived_sessions")
    (tmp_path / "bug report.jsonl").write_bytes(b"\xef\xbb\xbf" + loose.bytes().replace(b"\n", b"\r\n"))
    talked().write(tmp_path / "codex").write_bytes(b"")
    found = {file.id: read_session(file.path, Context()).client for file in discover([tmp_path])}
    assert found == {"first": "claude", at_home.id: "codex", archived.id: "codex", loose.id: "codex"}
    assert not Walk([tmp_path]).passed_over


def compress(path, keep=False):
    packed = path.with_name(path.name + ".zst")
    packed.write_bytes(zstd.compress(path.read_bytes()))
    if not keep:
        path.unlink()
    return packed


def test_compressed_rollouts_read_as_the_plain_ones_did(tmp_path):
    rollout = talked()
    agent = rollout.spawn()
    agent.user()
    agent.say()
    rollout.user("Undone")
    rollout.say()
    rollout.undo()
    fork = rollout.fork()
    for thread in (rollout, fork):
        thread.user("Another way")
        thread.say()
    for thread in (rollout, agent, fork):
        thread.write(tmp_path)

    def read():
        sessions = [read_session(file.path, Context()) for file in discover([tmp_path])]
        texts = {s.id: [read_body(t, block) for t in s.threads for block in t.blocks] for s in sessions}
        usages = {s.id: CODEX.usage(s.path, Context().prices) for s in sessions}
        return {s.id: (s.totals, s.main.turns) for s in sessions}, texts, usages

    plain, paths = read(), list(tmp_path.rglob("*.jsonl"))
    assert len(paths) == 4 and "Another way" in plain[1][fork.id]
    for path in paths:
        compress(path, keep=True)
    assert read() == plain
    for path in paths:
        path.unlink()
        assert read() == plain
    assert not Walk([tmp_path]).passed_over


def test_a_session_that_is_compressed_after_it_was_read_counts_once_and_is_not_deleted(tmp_path, capsys):
    def ask(*words):
        assert not main([*words, "--dir", str(tmp_path), "-f", "json"])
        return json.loads(capsys.readouterr().out)

    path = talked().write(tmp_path)
    before = ask("cost", "--all")["totals"]
    packed = compress(path)
    assert ask("cost", "--all")["totals"] == before
    assert [session["path"] for session in ask("fleet", "--all")["sessions"]] == [str(packed)]
    assert len(ask("search", "retry test")["matches"]) == 1


def test_a_compressed_rollout_can_be_read_in_steps(tmp_path):
    rollout = talked()
    ledger = SessionLedger(compress(rollout.write(tmp_path)), Context())
    while ledger.advance(100):
        pass
    assert (ledger.behind, ledger.snapshot().totals.requests) == (0, 1)


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: data[:4] + bytes(40)])
def test_damaged_compression_is_named(damage, tmp_path):
    packed = compress(talked().write(tmp_path))
    packed.write_bytes(damage(packed.read_bytes()))
    with pytest.raises(UserError, match="compression is damaged"):
        read_session(packed, Context())


def test_an_imported_session_is_left_out_until_it_makes_a_request(tmp_path):
    rollout = Rollout()
    rollout.event("task_started", turn_id="external-import-turn-1")
    rollout.item(message("user", 'What is "input_tokens"?'))
    nothing = {"input_tokens": 0, "total_tokens": 900}
    rollout.event("token_count", info={"total_token_usage": nothing, "last_token_usage": nothing})
    rollout.write(tmp_path)
    assert not discover([tmp_path])
    rollout.user()
    rollout.say()
    assert [file.id for file in discover([rollout.write(tmp_path).parent])] == [rollout.id]


def test_one_repository_has_one_remote_however_its_url_is_written(tmp_path):
    urls = [
        "git@example.com:acme/depot.git",
        "https://dev:secret@example.com/Acme/depot",
        "x:acme/shop",
        None,
    ]
    ssh, https, other, none = (CODEX.remote(talked(git={"repository_url": u}).write(tmp_path)) for u in urls)
    assert ssh == https != other and ssh and not none


def test_threads_that_name_each_other_as_callers_are_each_counted_once(tmp_path):
    first = talked()
    second = talked(parent_thread_id=first.id)
    first.records[0]["payload"] |= {"parent_thread_id": second.id, "history_base": {"thread_id": first.id}}
    first.write(tmp_path)
    second.write(tmp_path)
    assert sum(read_session(file.path, Context()).totals.requests for file in discover([tmp_path])) == 2


def test_a_thread_has_the_last_name_that_the_index_gives_it(tmp_path):
    rollout = talked()
    names = "".join(f'{{"id": "{rollout.id}", "thread_name": "{name}"}}\n' for name in ("Old", "New"))
    (tmp_path / "session_index.jsonl").write_text(names + "{cut")
    session = rollout.session(tmp_path)
    assert session.given_title == "New"


@pytest.mark.parametrize("version", ["0.130.0", "0.177.3"])
def test_usage_alone_gives_the_ledgers_requests_and_title(version, tmp_path):
    parent = talked(version=version)
    parent.write(tmp_path)
    fork = parent.fork()
    fork.user("Another way")
    agent = fork.spawn(forked=True)
    agent.user()
    agent.say()
    agent.write(tmp_path)
    fork.undo()
    fork.user()
    fork.say()
    session = fork.session(tmp_path)
    usage = CODEX.usage(session.path, Context().prices)
    assert [charge.request for charge in usage.charges] == requests_of(session)
    offset, part = usage.prompt_at
    assert CODEX.labels_at(session.path, offset)[part] == session.title == "Another way"


def test_limits_are_named_by_their_length_and_keep_their_changes_since_the_reset(tmp_path):
    rollout = Rollout()
    for used, resets_at in ((90, 3e9), (5, 4e9), (5, 4e9), (8, 4e9 + 1)):
        week = {"used_percent": used, "window_minutes": 10_080, "resets_at": resets_at}
        rollout.limits = {"primary": week, "secondary": {"used_percent": 1, "window_minutes": 43_200}}
        rollout.say()
    rollout.limits = {"limit_id": "premium", "primary": None}
    rollout.count()
    week, month = limits = rollout.session(tmp_path).status.rate_limits
    assert (week.name, week.used_percent, month.name, month.resets_at) == (
        "seven_day",
        8,
        "43200_minutes",
        None,
    )
    assert [used for _, used in week.samples] == [5, 8]
    assert tuple(CODEX.limits([tmp_path], Context())) == limits


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists locks")
def test_a_thread_runs_while_its_lock_is_held_and_never_waits_for_permission(tmp_path):
    import fcntl

    rollout = talked(start=time.time() - 60)
    rollout.write(tmp_path)
    (tmp_path / "thread-writer-locks").mkdir()
    os.mkfifo(tmp_path / "auth.json")  # whatever opened it would hang
    with open(tmp_path / f"thread-writer-locks/{rollout.id}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert states(tmp_path) == [("waiting", "prompt")]
        rollout.undo()
        assert rollout.write(tmp_path) and states(tmp_path) == [("waiting", "prompt")]
        rollout.user()
        rollout.reply([{"type": "function_call", "name": "request_user_input"}])
        assert rollout.session(tmp_path) and states(tmp_path) == [("waiting", "question")]
        rollout.item({"type": "function_call_output"})
        rollout.reply([{"type": "function_call", "name": "exec_command", "arguments": "require_escalated"}])
        assert discover([rollout.write(tmp_path).parents[4]]) and states(tmp_path) == [("live", None)]
    assert states(tmp_path) == []


@pytest.mark.parametrize(
    ("age", "ended", "expected"), [(60, False, [("live", None)]), (60, True, []), (900, False, [])]
)
def test_with_no_lock_only_a_turn_that_was_just_written_to_runs(age, ended, expected, tmp_path):
    rollout = Rollout(version="0.130.0", start=time.time() - age)
    rollout.user()
    rollout.item(message("assistant", "x" * 200_000))
    if ended:
        rollout.say()
    for _ in range(2):
        rollout.write(tmp_path)
        assert states(tmp_path) == expected
        rollout.event("agent_message", message="More")
