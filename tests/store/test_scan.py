import json
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from ctxtop.core.context import Context
from ctxtop.ledger import session
from ctxtop.reports.fleet import sum_up
from ctxtop.store import scan_job, shared_requests, workers
from ctxtop.store.scan import scan
from ctxtop.store.summary import Scope
from tests.store.histories import busy, fleet, fork, reads, survey


@pytest.fixture
def history(tmp_path_factory):
    return tmp_path_factory.mktemp("data") / "history.sqlite"


def test_only_what_changed_is_read_again(tmp_path, history, monkeypatch):
    one, two = busy("one"), busy("two")
    one.write(tmp_path)
    two.write(tmp_path)
    cold = fleet(tmp_path, history)
    read = reads(monkeypatch)
    assert fleet(tmp_path, history) == cold
    assert read == []
    two.idle(1)
    two.write(tmp_path)
    assert fleet(tmp_path, history).turns == 13
    agent = one.subagent("a1")
    agent.reply()
    agent.write(tmp_path)
    assert fleet(tmp_path, history).turns == 14
    assert read == ["two", "one"]


@pytest.mark.parametrize(
    "change",
    [
        {"window": 150_000},
        {"muted": frozenset({"firehose"})},
        {"thresholds": {"firehose": {"tokens": 50_000}}},
        {"dials": {"bash-cap": 256}},
        {"prices": {"claude-opus-5": {"input": 1, "output": 1}}},
        {"aliases": {"claude-opus-5": "claude-haiku-4-5"}},
    ],
)
def test_a_setting_of_the_analysis_makes_it_run_again(tmp_path, history, change):
    busy().write(tmp_path)
    before = fleet(tmp_path, history)
    assert before != fleet(tmp_path, history, **change) == fleet(tmp_path, **change)


def test_new_code_does_too_and_a_theme_does_not(tmp_path, history, monkeypatch):
    busy().write(tmp_path)
    survey(tmp_path, history)
    read = reads(monkeypatch)
    survey(tmp_path, history, theme="light")
    assert read == []
    monkeypatch.setattr(scan_job, "_code_checksum", lambda: "changed")
    survey(tmp_path, history)
    assert read == ["one"]


def test_any_source_file_of_the_package_is_part_of_the_stamp(tmp_path):
    for name, text in (("a", "x = 1"), ("b", "x = 2"), ("c", "x = 2")):
        (tmp_path / name / "new_folder").mkdir(parents=True)
        (tmp_path / name / "new_folder" / "rule.py").write_text(text, encoding="utf-8")
    a, b, c = (scan_job._code_checksum(str(tmp_path / name)) for name in "abc")
    assert a != b == c


def test_claude_codes_own_window_setting_is_followed(claude_dir, history):
    busy().write(claude_dir / "projects" / "-app")
    survey(claude_dir, history)
    (claude_dir / "settings.json").write_text(json.dumps({"autoCompactWindow": 150_000}))
    assert survey(claude_dir, history).records[0].summary.gauge == 150_000


def test_a_fork_and_a_copy_are_each_read_once(tmp_path, history, monkeypatch):
    monkeypatch.setattr(shared_requests, "_MIN_FORK_BYTES", 0)
    parent = busy("parent")
    parent.write(tmp_path)
    parent.write(tmp_path / "copy")
    child = fork(parent, "child")
    child.idle(1)
    child.write(tmp_path)
    read = reads(monkeypatch)
    survey(tmp_path, history)
    assert sorted(read) == ["child", "parent", "parent"]
    read.clear()
    child.idle(1)
    child.write(tmp_path)
    assert fleet(tmp_path, history).turns == 8
    assert read == ["child"]


def test_a_fork_that_was_not_foreseen_is_read_again(tmp_path, monkeypatch):
    parent = busy("parent")
    parent.write(tmp_path)
    child = fork(parent, "child")
    del child.rows[:3]
    child.idle(3)
    child.write(tmp_path)
    read = reads(monkeypatch)
    report = fleet(tmp_path)
    assert sorted(read) == ["child", "child", "parent"]
    assert (report.turns, sum(row.count for row in report.tools)) == (9, 8)


def test_only_the_roots_asked_for_count_and_own(tmp_path, history):
    parent = busy("parent")
    parent.write(tmp_path / "a")
    child = fork(parent, "child")
    child.idle(1)
    child.write(tmp_path / "a-b")
    survey(tmp_path, history)
    assert fleet(tmp_path / "a", history) == fleet(tmp_path / "a")
    assert fleet(tmp_path / "a-b", history) == fleet(tmp_path / "a-b")


def test_the_last_survey_stands_in_for_a_history(tmp_path, monkeypatch):
    busy().write(tmp_path)
    first = survey(tmp_path)
    read = reads(monkeypatch)
    assert survey(tmp_path, previous=first) == first
    assert read == []


@pytest.mark.parametrize("threaded", [False, True])
def test_worker_processes_give_the_same_records(tmp_path, monkeypatch, threaded):
    for name in "abc":
        busy(name).write(tmp_path)
    expected, results = survey(tmp_path), []
    monkeypatch.setattr(workers, "_WORTH_FORKING", 0)
    monkeypatch.setattr(workers, "_WORTH_SPAWNING", 0)
    read = reads(monkeypatch)
    thread = threading.Thread(target=lambda: results.append(survey(tmp_path)))
    if threaded:
        thread.start()
        thread.join()
    else:
        thread.run()
    assert results == [expected]
    assert read == []


def test_progress_goes_largest_first_and_a_cancelled_scan_keeps_what_it_read(tmp_path, history, monkeypatch):
    large = busy("large")
    large.idle(5)
    sizes = [t.write(tmp_path).stat().st_size for t in (large, busy("small"))]
    seen = []
    partial = scan([tmp_path], Context(), history, on_progress=seen.append, cancelled=lambda: len(seen) > 1)
    assert [(p.done_bytes, p.total_bytes) for p in seen] == [(0, sum(sizes)), (sizes[0], sum(sizes))]
    assert [record.summary.id for record in partial.records] == ["large"]
    read = reads(monkeypatch)
    survey(tmp_path, history)
    assert read == ["small"]


def test_a_file_that_fails_is_named_and_one_that_vanishes_is_not(tmp_path, monkeypatch):
    for name in ("good", "failing", "vanishing"):
        busy(name).write(tmp_path)
    read_session = session.read_session

    def troubled(path, context):
        if path.stem == "failing":
            raise RecursionError("too deep")
        if path.stem == "vanishing":
            path.unlink()
        return read_session(path, context)

    monkeypatch.setattr(session, "read_session", troubled)
    found = survey(tmp_path)
    assert [record.summary.id for record in found.records] == ["good"]
    assert found.notices == (f"skipped: {tmp_path / 'failing.jsonl'}: RecursionError: too deep",)


def test_an_untitled_session_goes_by_its_first_prompt_as_in_its_report(tmp_path, history):
    t = busy()
    t.rows[0]["message"]["content"] = [
        {"type": "text", "text": "<system-reminder>Be brief.</system-reminder>"},
        {"type": "text", "text": "Mend\nthe loop"},
    ]
    t.write(tmp_path)
    for _ in ("cold", "warm"):
        assert survey(tmp_path, history).records[0].summary.title == t.session().title == "Mend the loop"


def test_a_scan_that_leaves_out_titles_does_not_lose_them_for_the_next(tmp_path, history):
    (t := busy()).write(tmp_path)
    assert scan([tmp_path], Context(), history, titles=False).records[0].summary.title == ""
    assert survey(tmp_path, history).records[0].summary.title == t.session().title != ""


def test_a_summary_drops_to_an_estimate_after_a_compaction_and_its_trend_keeps_the_peak(tmp_path):
    t = busy()
    t.idle(60)
    t.compact()
    t.write(tmp_path)
    summary, thread = survey(tmp_path).records[0].summary, t.thread()
    assert (summary.size, summary.estimated) == (sum(thread.upcoming), True)
    assert len(summary.trend) == 32
    assert summary.trend[-1] == summary.peak == thread.turns[-1].size


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_need_not_be_utf8(tmp_path, history):
    path = busy().write(tmp_path).rename(tmp_path / os.fsdecode(b"caf\xe9.jsonl"))
    cold = survey(tmp_path, history)
    assert (cold.notices, cold.records[0].summary.path) == ((), path)
    assert survey(tmp_path, history) == cold


def test_a_warm_run_loads_no_analysis(claude_dir):
    busy().write(claude_dir / "projects" / "-app")
    code = (
        "import sys; from ctxtop.cli import main; main(['fleet', '--all']); main(['ls']); print(*sys.modules)"
    )
    heavy = {
        "ctxtop.ledger.session",
        "ctxtop.analysis.rules",
        "ctxtop.analysis.levers",
        "ctxtop.shell",
    }
    cold, warm = (
        set(subprocess.check_output([sys.executable, "-c", code]).decode().split()) for _ in range(2)
    )
    assert heavy <= cold
    assert not warm & (heavy | {"multiprocessing", "textual", "PIL", "psutil", "rich.console"})


def test_a_partial_result_counts_each_request_once_and_is_marked(tmp_path, monkeypatch):
    monkeypatch.setattr("ctxtop.store.scan._FIRST_PARTIAL_SECONDS", 0)
    monkeypatch.setattr(
        "ctxtop.store.scan.time", SimpleNamespace(monotonic=(3**n for n in range(99)).__next__)
    )
    child = fork(parent := busy("parent"), "child")
    child.idle(2)
    os.utime(parent.write(tmp_path), (1, 1))
    child.write(tmp_path)
    partials = []
    whole = scan([tmp_path], Context(), None, newest_first=True, on_partial=partials.append)
    assert [stored.summary.id for stored in partials[0].records] == ["child"]
    assert {sum_up(it.records, Scope()).totals.requests for it in (*partials, whole)} == {8}
    assert all(it.gaps for it in partials) and not whole.gaps
