import json
import shutil
import sys
import time
from datetime import date, timedelta

import pytest

from ctxtop.cli.date_range import parse_day
from ctxtop.store.history import history_path
from tests.builder import START
from tests.store.histories import busy, time_zone

DAY = 86_400


@pytest.fixture
def folder(claude_dir):
    return claude_dir / "projects" / "-app"


@pytest.fixture
def run_json(ctxtop):
    def run(*args):
        status, out, err = ctxtop(*args, "-f", "json")
        assert status == 0, err
        return json.loads(out)

    return run


def ids(record):
    return sorted(session["id"] for session in record["sessions"])


class TestFleet:
    def test_the_default_range_is_thirty_local_days_with_today(self, folder, run_json):
        midnight = time.mktime(date.today().timetuple())
        for age in (0, 6, 7, 29, 30):
            busy(f"d{age:02}", start=midnight - age * DAY + 4_000).write(folder)
        assert ids(run_json("fleet")) == ["d00", "d06", "d07", "d29"]
        assert ids(run_json("fleet", "--since", "7d")) == ["d00", "d06"]
        everything = run_json("fleet", "--all")
        assert len(everything["sessions"]) == 5
        assert {
            "schema",
            "totals",
            "sessions",
            "tools",
            "files",
            "commands",
            "levers",
            "tiers",
        } <= everything.keys()

    def test_both_ends_are_included_and_until_alone_ends_thirty_days(self, folder, run_json):
        for day in (-40, 0, 1, 2):
            busy(f"d{day}", start=START + day * DAY).write(folder)
        with time_zone("UTC0"):
            assert ids(run_json("fleet", "--since", "2026-12-02", "--until", "2026-12-03")) == ["d1", "d2"]
            assert ids(run_json("fleet", "--until", "2026-12-01")) == ["d0"]
            assert ids(run_json("fleet", "--all", "--until", "2026-12-01")) == ["d-40", "d0"]

    def test_several_folders_merge_and_a_project_narrows(self, tmp_path, run_json):
        busy("shared").write(tmp_path / "a")
        busy("shared").write(tmp_path / "b")
        busy("own", cwd="D:\\code\\site").write(tmp_path / "b")
        pooled = ("fleet", "--all", "--dir", tmp_path / "a", "--dir", tmp_path / "b")
        assert run_json(*pooled)["totals"]["requests"] == 12
        assert ids(run_json(*pooled, "--project", "code/site")) == ["own"]

    def test_with_nothing_to_show_it_says_why(self, claude_dir, folder, ctxtop):
        for command in ("fleet", "ls"):
            status, _, err = ctxtop(command)
            assert status == 0 and f"no sessions in {claude_dir}" in err
        busy(start=START - 1_000 * DAY).write(folder)
        assert "try --all" in ctxtop("fleet", "--since", "2026-01-01")[2]
        assert "contains zebra" in ctxtop("fleet", "--all", "--project", "zebra")[2]

    def test_progress_is_drawn_on_a_terminal_only_and_only_while_reading(self, folder, ctxtop, monkeypatch):
        busy().write(folder)
        assert ctxtop("fleet", "--all")[2] == ""
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        assert ctxtop("fleet", "--all")[2] == ""
        busy("two").write(folder)
        drawn = ctxtop("fleet", "--all")[2].split("\r")
        assert "100%" in drawn[-4] and drawn[-2].isspace()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("fleet --since soon", "--since takes a date"),
        ("fleet --since 0d", "--since takes a date"),
        ("fleet --since 03/04/2026", "the year first"),
        ("fleet --since 2026-03-04T10:00", "with no time"),
        ("fleet --since 4-Mar-2026 --until March.3,2026", "(2026-03-04) is after --until (2026-03-03)"),
        ("fleet --until 2026-02-30", "--until takes a date"),
        ("fleet --since 2026-02-02 --until 2026-02-01", "is after --until"),
        ("fleet --all --since 7d", "does not go with"),
        ("fleet --dir nowhere", "nowhere"),
        ("ls --dir nowhere", "nowhere"),
        ("diff", "two sessions"),
        ("diff one", "two sessions"),
        ("diff one --split 2026-12-01", "two sessions"),
        ("diff one one --project app", "go with --split"),
        ("diff one zebra", "zebra"),
        ("diff --split 2020-01-01", "before 2020-01-01"),
        ("diff --split 2026-12-01 --since 2026-12-01", "must be after --since"),
        ("forget zebra", "no session zebra"),
        ("forget one --all", "not both"),
    ],
)
def test_a_bad_call_gets_one_line(folder, ctxtop, args, cause):
    busy().write(folder)
    status, out, err = ctxtop(*args.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("typed", ["2026-03-04", "2026/3/4", " 2026.03.04 ", "20260304"])
def test_a_date_with_its_year_first_has_any_separator(typed):
    assert parse_day("--since", typed) == date(2026, 3, 4)


def test_spans_are_typed_in_any_case():
    assert {parse_day("--since", typed) for typed in ("14D", "2w", "14 days")} == {
        date.today() - timedelta(13)
    }


class TestForget:
    @pytest.fixture(autouse=True)
    def two_deleted_of_three(self, claude_dir, folder, ctxtop):
        busy("kept").write(folder)
        busy("secret", cwd="/src/takeover").write(claude_dir / "projects" / "-src-takeover")
        old = busy("old").write(folder)
        ctxtop("ls")
        old.unlink()
        shutil.rmtree(claude_dir / "projects" / "-src-takeover")

    def test_alone_it_forgets_the_deleted_and_leaves_no_trace_of_them(self, ctxtop, run_json):
        assert ids(run_json("fleet", "--all")) == ["kept", "old", "secret"]
        assert ctxtop("forget") == (0, "", "ctxtop: forgot 2 sessions\n")
        assert ids(run_json("fleet", "--all")) == ["kept"]
        assert b"takeover" not in history_path().read_bytes()

    @pytest.mark.parametrize("args", [("ol",), ("{}/old.jsonl",), ("--dir", "{}")])
    def test_by_id_path_or_folder(self, folder, ctxtop, run_json, args):
        ctxtop("forget", *(arg.format(folder) for arg in args))
        assert ids(run_json("fleet", "--all")) == ["kept", "secret"]

    def test_all_takes_damaged_files_too_but_no_transcript(self, folder, ctxtop):
        aside = history_path().with_name("history.sqlite.damaged-1")
        aside.touch()
        assert "forgot 3 sessions; 1 still on disk" in ctxtop("forget", "--all")[2]
        assert not aside.exists()
        assert (folder / "kept.jsonl").exists()
