import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from pkgutil import resolve_name

import pytest
from msgspec.structs import astuple

from ctxtop.core.context import Context
from ctxtop.core.pricing.table import Prices
from ctxtop.reports.fleet import sum_up
from ctxtop.store import deleted_sessions as kept
from ctxtop.store import gaps
from ctxtop.store import history as store
from ctxtop.store.discovery import roots
from ctxtop.store.history import History, history_path
from ctxtop.store.scan import scan
from ctxtop.store.summary import Scope
from tests.builder import START, Transcript, Use
from tests.store.histories import busy, fleet, fork, named, reads, survey

FLEET = [sys.executable, "-m", "ctxtop", "fleet", "--all", "-f", "json"]
DOUBLE = {"claude-opus-5": {"input": 10, "output": 50, "read": 1}}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


@pytest.fixture
def folder(claude_dir):
    return claude_dir / "projects" / "-app"


@pytest.fixture
def history():
    return history_path()


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def requests_in(output):
    return json.loads(output)["totals"]["requests"]


class TestPrivacy:
    def test_no_text_of_the_conversation_is_stored(self, folder, history):
        t = busy()
        t.rows[0]["message"]["content"] = "CANARY in the first prompt"
        for _ in range(2):
            t.bash("TOKEN=CANARY git push https://CANARY@example.test CANARY", "CANARY\n" * 3_000)
            t.bash("./deploy.sh CANARY && rg CANARY", "CANARY\n" * 3_000)
            t.bash("make CANARY", "CANARY\n" * 3_000, error=True)
            t.turn(Use("Grep", {"pattern": "CANARY"}, "CANARY\n" * 3_000), text="CANARY")
        t.call("Write", {"file_path": "/home/dev/app/notes.txt", "content": "CANARY"})
        for event in ("SessionStart", "PostToolUse"):
            t.attach(
                "hook_success",
                "CANARY",
                hookName=event,
                hookEvent=event,
                content="CANARY",
                command="echo CANARY",
            )
        t.call("Agent", {"description": "CANARY", "prompt": "CANARY"}, "CANARY")
        t.reply()
        t.write(folder)
        report = fleet(folder, history)
        assert "CANARY" in report.sessions[0].summary.title
        assert b"git push" in history.read_bytes()
        assert b"canary" not in history.read_bytes().lower()
        [(recording,)] = sql(history, "SELECT recording FROM sessions")
        assert b"canary" not in zlib.decompress(recording).lower()

    @posix_only
    def test_the_file_is_its_owners_alone(self, folder, history):
        busy().write(folder)
        survey(folder, history)
        assert (history.stat().st_mode & 0o777, history.parent.stat().st_mode & 0o777) == (0o600, 0o700)


class TestDeleted:
    def test_a_session_outlives_its_transcript(self, folder, history):
        busy().write(folder)
        before = fleet(folder, history)
        shutil.rmtree(folder)
        after = fleet(folder, history)
        summary = after.sessions[0].summary
        assert (summary.deleted, summary.outdated, summary.title) == (True, False, "")
        assert (after.totals, after.verdict) == (before.totals, before.verdict)
        assert [astuple(row)[:5] for row in after.tools] == [astuple(row)[:5] for row in before.tools]

    def test_unless_the_setting_says_otherwise_for_every_folder(self, folder, history, tmp_path):
        paths = [busy("here").write(folder), busy("elsewhere").write(tmp_path)]
        survey(folder, history)
        survey(tmp_path, history)
        for path in paths:
            path.unlink()
        assert fleet(folder, history, keep_deleted=False).sessions == ()
        assert b"client.py" not in history.read_bytes()

    def test_new_prices_reprice_its_requests_and_mark_the_rest(self, folder, history):
        path = busy().write(folder)
        before = fleet(folder, history)
        path.unlink()
        for _ in ("repriced", "as stored"):
            after = fleet(folder, history, prices=DOUBLE)
            assert after.totals.cost_usd == pytest.approx(2 * before.totals.cost_usd)
            assert after.sessions[0].summary.totals == after.totals
            assert [r.cost_usd for r in after.findings] == [r.cost_usd for r in before.findings]
            assert [r.saving for r in after.levers] == [r.saving for r in before.levers]
            assert after.outdated_sessions == 1
        again = fleet(folder, history)
        assert (again.totals, again.outdated_sessions) == (before.totals, 0)

    def test_a_deleted_parent_and_its_fork_still_count_once(self, folder, history):
        parent = busy("parent")
        child = fork(parent, "child")
        child.idle(2)
        paths = [parent.write(folder), child.write(folder)]
        survey(folder, history)
        for path in paths:
            path.unlink()
            report = fleet(folder, history)
            assert (report.turns, sum(row.count for row in report.tools)) == (8, 7)
        with closing(History(history)) as stored:
            stored.forget(paths[:1])
        assert fleet(folder, history).totals == child.session().totals

    def test_a_deleted_fork_keeps_what_it_counted_when_the_parent_turns_up(self, folder, history):
        parent = busy("parent")
        child = fork(parent, "child")
        child.idle(2)
        path = child.write(folder)
        survey(folder, history)
        path.unlink()
        parent.write(folder)
        report = fleet(folder, history)
        assert (report.turns, sum(row.count for row in report.tools)) == (8, 7)

    def test_a_moved_transcript_is_the_same_session(self, folder, history):
        busy().write(folder)
        survey(folder.parent, history)
        folder.rename(folder.with_name("-renamed"))
        assert fleet(folder.parent, history) == fleet(folder.parent)

    def test_a_subagent_left_behind_is_not_counted_again(self, folder, history):
        t = busy()
        agent = t.subagent("a1")
        agent.user()
        agent.idle(2)
        agent.write(folder)
        path = t.write(folder)
        survey(folder, history)
        path.unlink()
        report = fleet(folder, history)
        assert (len(report.sessions), report.turns, named(report.tools)["Bash"].count) == (1, 8, 5)

    def test_an_agent_whose_session_arrives_later_is_no_longer_one_itself(self, folder, history):
        t = busy()
        agent = t.subagent("a1")
        agent.user()
        agent.idle(2)
        orphan = agent.write(folder)
        survey(folder, history)
        t.write(folder)
        assert fleet(folder, history) == fleet(folder)
        shutil.rmtree(folder)
        report = fleet(folder, history)
        assert (report.turns, named(report.tools)["Bash"].count) == (8, 5)
        assert orphan not in [session.summary.path for session in report.sessions]


class TestVersionOne:
    """The file was written by ctxtop 0.1.0 from built transcripts. It must never be made again."""

    @pytest.fixture
    def old(self, tmp_path):
        return Path(shutil.copy(Path(__file__).with_name("history-v1.sqlite"), tmp_path))

    def test_its_sums_are_read(self, old):
        with closing(History(old)) as stored:
            entries, damaged = kept.read_entries(stored, stored.paths(), Prices())
        report = sum_up([entry.stored for entry in entries.values()], Scope())
        assert (stored.notices, damaged, sql(old, "PRAGMA user_version")) == ([], [], [(1,)])
        assert astuple(report.totals) == pytest.approx((16, 0, 785, 335_538, 170_398, 0.909604, 6, 0))
        assert [day.name for day in report.days] == ["2026-12-01", "2026-12-02", "2026-12-03"]
        assert {s.summary.id: (s.totals.requests, s.shared_requests) for s in report.sessions} == {
            "parent": (8, 0), "fork": (2, 6), "unpriced": (6, 0),
        }  # fmt: skip
        file = report.files[0]
        assert (file.name, file.count, file.tokens, file.token_turns) == ("src/client.py", 2, 8_000, 48_000)
        assert (report.tools[0].name, report.tools[0].p90_tokens) == ("Bash", 12_064)
        assert named(report.findings)["firehose"].count == 3
        cap = named(report.levers)["bash-cap"]
        assert (cap.setting, cap.risk, cap.saving.token_turns) == (512, "low", 117_368)

    def test_so_they_are_once_it_has_lost_its_version_to_a_dump(self, old):
        sql(old, "PRAGMA user_version = 0")
        with closing(History(old)) as stored:
            entries, _ = kept.read_entries(stored, stored.paths(), Prices())
        assert (len(entries), stored.notices) == (3, [])

    @posix_only
    def test_its_requests_are_repriced_and_new_sessions_join_it(self, old, folder):
        prices = {"home-grown-9": {"input": 0, "output": 1_000_000, "read": 0}}
        busy().write(folder)
        assert survey(folder, old).notices == ()
        report = fleet(Path("/invented/claude"), old, prices=prices)
        grown = named(report.models)["home-grown-9"].totals
        assert (report.totals.unpriced_requests, report.outdated_sessions) == (0, 3)
        assert grown.cost_usd == pytest.approx(grown.output_tokens)
        assert (report.totals.requests, report.gaps, sql(old, "PRAGMA user_version")) == (16, (), [(3,)])
        assert named(report.findings)["firehose"].count == 3

    @posix_only
    def test_a_transcript_that_turns_up_counts_once_though_its_requests_now_have_longer_ids(
        self, old, folder
    ):
        ((requests,),) = sql(old, "SELECT requests FROM sessions WHERE CAST(path AS TEXT) LIKE '%unpriced%'")
        t = Transcript("unpriced", model="home-grown-9")
        for id, at, _, _, _, ((_, _, output, *_),) in json.loads(requests):
            t.now = at - 1
            t.reply(output=output)
            t.rows[-1]["message"]["id"] = id
        t.reply()
        t.write(folder)
        records = scan([Path("/invented/claude"), folder], Context(), old).records
        assert " " in next(iter(records[0].outputs()))
        assert sum_up(records, Scope()).totals.requests == 17


class TestVersionTwo:
    """The released ctxtop wrote this file from built transcripts. It must never be made again."""

    @pytest.fixture
    def old(self, tmp_path):
        return Path(shutil.copy(Path(__file__).with_name("history-v2.sqlite"), tmp_path))

    def read(self, path):
        with closing(History(path)) as stored:
            entries, damaged = kept.read_entries(stored, stored.paths(), Prices())
        assert not (damaged or stored.notices or any(entry.rebuilt for entry in entries.values()))
        return sum_up([entry.stored for entry in entries.values()], Scope())

    def test_it_is_read_whole_but_without_a_hooks_output_or_a_prompt(self, old):
        report = self.read(old)
        assert (report.totals.requests, named(report.tools)["Bash"].count) == (8, 3)
        assert [(row.kind, row.name) for row in report.startup] == [("hook", "SessionStart")]
        assert {session.summary.title for session in report.sessions} == {"", "Retry loop"}

    def test_the_first_scan_of_any_folder_wipes_that_from_the_file(self, old, tmp_path):
        before = self.read(old)
        assert b"CANARY" in old.read_bytes()
        survey(tmp_path / "empty", old)
        assert b"CANARY" not in old.read_bytes() and sql(old, "PRAGMA user_version") == [(3,)]
        assert self.read(old) == before


@posix_only
def test_a_file_of_format_3_still_gives_its_tables_and_its_recording(tmp_path):
    """The file was written from a built transcript. It must never be made again."""
    old = Path(shutil.copy(Path(__file__).with_name("history-v3.sqlite"), tmp_path))
    [stored] = survey(Path("/tmp/invented/claude"), old).records
    report = sum_up([stored], Scope())
    assert (report.totals.requests, len(stored.recording().main.turns)) == (6, 6)
    assert report.findings and report.levers and report.bill


def overwrite(path, at, data):
    with open(path, "r+b") as file:
        file.seek(at)
        file.write(data)


BAD_ROWS = [
    "checksum = 0", "sums = '[[1,'", "summary = '{}'", "summary = 7", "spent = CAST(x'ff' AS TEXT)",
    "outputs = ''", "sums = replace(sums, '\"Bash\",3,', '\"Bash\",9,')", "requests_checksum = 0",
    "requests = '['", "path = CAST(path AS TEXT)",
]  # fmt: skip


class TestNothingIsLost:
    """Two sessions of six requests in two folders, both read once."""

    @pytest.fixture(autouse=True)
    def b(self, claude_dir, folder, history):
        busy("a").write(folder)
        path = busy("b", cwd="/src/b").write(folder.with_name("-b"))
        survey(claude_dir, history)
        return path

    @pytest.fixture
    def counted(self, history):
        def count(**settings):
            report = fleet(roots([], os.environ)[0], history, **settings)
            return report.totals.requests, [gap.reason for gap in report.gaps]

        return count

    @pytest.mark.parametrize("change", BAD_ROWS)
    def test_to_a_bad_row_of_either_session(self, b, history, counted, change):
        b.unlink()
        sql(history, f"UPDATE sessions SET {change}")
        assert counted() == counted(prices=DOUBLE) == (12, [])
        assert os.listdir(history.parent) == [history.name]

    @pytest.mark.parametrize("whose", ["a", "b"])
    @pytest.mark.parametrize(
        "path", ["NULL", "7", "''", "x'ff00'", "'/'", "path || '/'", "'/elsewhere' || path"]
    )
    def test_to_a_damaged_path(self, b, history, counted, ctxtop, whose, path):
        b.unlink()
        sql(history, f'UPDATE sessions SET path = {path} WHERE summary LIKE \'{{"id":"{whose}"%\'')
        assert counted() == counted() == (12, [])
        ctxtop("forget", "--all")
        assert sql(history, "SELECT count(*) FROM sessions") == [(0,)]

    def test_a_damaged_path_that_may_be_another_folders_is_named(self, b, history, counted, tmp_path):
        survey(busy("c").write(tmp_path / "pool").parent, history)
        b.unlink()
        sql(history, "UPDATE sessions SET path = '/x' || rowid WHERE summary NOT LIKE '{\"id\":\"c\"%'")
        assert counted() == (6, [gaps.DAMAGED_ROW])

    def test_to_a_page_that_hides_a_row(self, b, history, counted):
        b.unlink()
        ((page,),) = sql(history, "SELECT rootpage FROM sqlite_master WHERE type = 'index'")
        overwrite(history, (page - 1) * 4096 + 3, b"\0\0")  # its count of cells
        assert counted() == (12, [gaps.DAMAGED_HISTORY])

    def test_requests_that_both_a_transcript_and_its_row_lost_mark_the_total(self, b, history, counted):
        sql(history, "UPDATE sessions SET requests = ''")
        b.write_bytes(b"".join(b.read_bytes().splitlines(keepends=True)[:2]))
        assert counted() == counted() == (7, [gaps.SKIPPED_LINES])

    def test_a_row_past_repair_is_named_until_it_is_forgotten(self, b, history, counted, ctxtop):
        b.unlink()
        sql(history, "UPDATE sessions SET checksum = 0, requests = ''")
        assert counted() == counted() == (6, [gaps.DAMAGED_ROW])
        assert "at least" in ctxtop("fleet", "--all")[1]
        ctxtop("forget")
        assert counted() == (6, [])

    @posix_only
    @pytest.mark.parametrize("moved", ["", "projects", "projects/-b"])
    def test_to_a_folder_that_moved_and_left_a_link(self, b, claude_dir, tmp_path, counted, moved):
        b.unlink()
        (claude_dir / moved).symlink_to((claude_dir / moved).rename(tmp_path / "moved"))
        assert counted() == (12, [])
        (claude_dir / "projects/-app/a.jsonl").unlink()
        assert counted() == (12, [])

    @posix_only
    def test_nor_what_a_transcript_had_lost_before_such_a_move(self, b, claude_dir, tmp_path, counted):
        b.write_bytes(b"".join(b.read_bytes().splitlines(keepends=True)[:6]))
        assert counted() == (12, [])
        claude_dir.symlink_to(claude_dir.rename(tmp_path / "moved"))
        assert counted() == counted() == (12, [])

    def test_to_a_folder_that_moved_without_one(self, b, claude_dir, tmp_path, counted, monkeypatch):
        b.unlink()
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(claude_dir.rename(tmp_path / "moved")))
        assert counted() == (12, [])
        (tmp_path / "moved/projects/-app/a.jsonl").unlink()
        assert counted() == (12, [])

    def test_one_that_moved_with_no_transcript_is_named(self, claude_dir, tmp_path, ctxtop, monkeypatch):
        def total(*options):
            report = json.loads(ctxtop("cost", "--all", "-f", "json", *options)[1])
            return report["totals"]["requests"], len(report["gaps"])

        for path in list(claude_dir.rglob("*.jsonl")):
            path.unlink()
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(moved := claude_dir.rename(tmp_path / "moved")))
        busy("c").write(moved / "projects/-app")
        assert f"{claude_dir} is gone" in ctxtop("cost", "--all")[2]
        assert "is gone" not in ctxtop("cost", "--since", "2099-01-01")[2] + ctxtop("ls")[2]
        assert (total(), total("--dir", str(claude_dir), "--dir", str(moved))) == ((6, 1), (18, 0))
        assert total("--client", "codex") == (0, 0)
        ctxtop("forget", "--dir", str(claude_dir))
        assert total() == (6, 0)

    def test_but_a_copy_does_not_bring_its_neighbours(self, b, folder, tmp_path, history):
        b.unlink()
        busy("a").write(tmp_path / "projects/-app")
        assert fleet(tmp_path, history).totals.requests == 6

    @pytest.mark.parametrize("lines", [0, 1, 6])
    def test_to_a_transcript_that_is_emptied_or_cut(self, b, counted, lines):
        b.write_bytes(b"".join(b.read_bytes().splitlines(keepends=True)[:lines]))
        assert counted() == counted(prices=DOUBLE) == (12, [])
        with b.open("ab") as file:
            file.write(busy("later", start=START + 9_000).bytes())
        assert counted() == (18, [])

    def test_to_one_that_is_overwritten_with_zeros(self, b, counted):
        b.write_bytes(bytes(900))
        assert counted()[0] == 12

    def test_to_subagents_that_are_deleted_or_left_beside_an_emptied_transcript(self, b, counted):
        for name in ("x", "y"):
            agent = busy("b").subagent(name, start=START + ord(name) * 100)
            agent.reply()
            path = agent.write(b.parent)
        assert counted() == (14, [])
        path.unlink()
        assert counted() == (14, [])
        b.write_bytes(b"")
        assert counted() == (14, [])

    def test_a_session_that_moves_to_a_worktree_counts_once(self, b, claude_dir, history):
        t = busy("b", cwd="/src/b")
        agent = t.subagent("left")
        agent.reply()
        agent.write(b.parent)
        survey(claude_dir, history)
        b.unlink()
        t.idle(2)
        moved = t.write(b.parent.with_name("-b-worktree"))
        for remove in (lambda: None, moved.unlink):
            remove()
            report = fleet(claude_dir, history)
            assert [(s.summary.id, s.totals.requests) for s in report.sessions] == [("b", 9), ("a", 6)]
            assert (report.sessions[0].summary.path, report.sessions[0].shared_requests) == (moved, 0)

    @posix_only
    def test_to_a_lock(self, b, history, counted, monkeypatch):
        b.unlink()
        monkeypatch.setattr(store, "_LOCK_WAIT", 0.01)
        with closing(sqlite3.connect(history)) as other:
            other.execute("BEGIN EXCLUSIVE")
            assert counted() == (12, [])
            other.execute("DELETE FROM sessions")
            assert counted() == (12, [gaps.NO_HISTORY])

    def test_an_emptied_history_marks_the_days_up_to_then(self, b, claude_dir, history, counted, ctxtop):
        b.unlink()
        history.write_bytes(b"")
        assert "the history was empty" in ctxtop("fleet", "--all")[2]
        assert counted() == (6, [gaps.DAMAGED_HISTORY])
        assert fleet(claude_dir, history, Scope(since=date.today() + timedelta(1))).gaps == ()

    def test_a_torn_file_gives_up_the_rows_that_are_whole(self, b, claude_dir, folder, history, counted):
        b.unlink()
        for name in "cdef":
            busy(name).write(folder)
        survey(claude_dir, history)
        os.truncate(history, history.stat().st_size - 4096)
        assert counted() == (36, [gaps.DAMAGED_HISTORY])

    @posix_only
    def test_forget_leaves_what_lies_behind_a_link_to_an_absent_disk(self, b, tmp_path, counted, ctxtop):
        shutil.rmtree(b.parent)
        b.parent.symlink_to(tmp_path / "unmounted")
        assert "forgot 0 sessions" in ctxtop("forget")[2]
        assert counted() == (12, [])

    @posix_only
    @pytest.mark.parametrize("shut", ["folder", "file"])
    def test_to_what_cannot_be_read(self, b, history, counted, ctxtop, shut):
        path, reason = (b, gaps.UNREADABLE_FILE) if shut == "file" else (b.parent, gaps.UNREADABLE_FOLDER)
        with closed_to_us(path):
            assert "forgot 0 sessions" in ctxtop("forget")[2]
            assert counted() == counted(keep_deleted=False) == (12, [reason])
            history.unlink()
            assert counted() == (6, [reason])
            assert f"{path}: " in ctxtop("ls")[2]


@contextmanager
def closed_to_us(path):
    """Root reads everything, so as root the system calls are made to refuse."""

    def refusing(call, inside_only):
        def refuse(name, *args, **options):
            if not isinstance(name, int) and path in (*Path(name).parents, not inside_only and Path(name)):
                raise PermissionError(13, "Permission denied")
            return call(name, *args, **options)

        return refuse

    mode = path.stat().st_mode
    path.chmod(0)
    with pytest.MonkeyPatch.context() as patch:
        if os.geteuid() == 0:
            for name in ("os.stat", "os.lstat", "os.scandir", "builtins.open"):
                patch.setattr(name, refusing(resolve_name(name), "stat" in name))
            patch.setattr(os, "access", lambda name, mode: Path(name) != path)
        yield
    path.chmod(mode)


class TestTrouble:
    @pytest.mark.parametrize(
        "damage",
        [
            lambda path: path.write_text("not a database, whatever its name says" * 9),
            lambda path: os.truncate(path, path.stat().st_size // 2),
            lambda path: overwrite(path, 4096, b"\xff" * 8192),
            lambda path: sql(path, "DROP TABLE sessions"),
        ],
    )
    def test_a_damaged_file_is_set_aside_and_rebuilt(self, folder, history, damage, monkeypatch):
        busy().write(folder)
        healthy = survey(folder, history)
        damage(history)
        damaged = history.read_bytes()
        rebuilt = survey(folder, history)
        (aside,) = history.parent.glob("*.damaged-*")
        assert rebuilt.records == healthy.records
        assert aside.read_bytes() == damaged
        assert len(rebuilt.notices) == 1 and str(aside) in rebuilt.notices[0]
        read = reads(monkeypatch)
        assert (survey(folder, history).notices, read) == ((), [])

    def test_a_newer_version_is_left_untouched(self, folder, history, ctxtop):
        busy().write(folder)
        survey(folder, history)
        sql(history, "PRAGMA user_version = 99")
        busy("two").write(folder)
        before = history.read_bytes(), history.stat().st_mtime_ns
        status, out, err = ctxtop(*FLEET[3:])
        assert (status, requests_in(out)) == (0, 12)
        assert "newer ctxtop" in err
        assert ctxtop("forget", "--all")[0] == 2
        assert (history.read_bytes(), history.stat().st_mtime_ns) == before
        assert os.listdir(history.parent) == [history.name]

    def test_a_folder_that_cannot_be_made_costs_a_notice(self, folder, tmp_path):
        busy().write(folder)
        (tmp_path / "file").touch()
        found = survey(folder, tmp_path / "file" / "history.sqlite")
        assert (found.records, len(found.notices)) == (survey(folder).records, 1)

    def test_a_file_that_stays_locked_is_not_taken_for_damaged(self, folder, history, monkeypatch):
        busy().write(folder)
        healthy = survey(folder, history)
        monkeypatch.setattr(store, "_LOCK_WAIT", 0.01)
        with closing(sqlite3.connect(history)) as other:
            other.execute("BEGIN EXCLUSIVE")
            found = survey(folder, history)
        assert found.records == healthy.records
        assert "locked" in found.notices[0]
        assert os.listdir(history.parent) == [history.name]

    @pytest.mark.parametrize(
        ("trouble", "cause"),
        [("mount -o remount,ro {0}", "readonly"), ("cat /dev/zero >{0}/fill 2>&-", "full")],
    )
    def test_a_read_only_or_full_disk_only_costs_speed(self, folder, history, tmp_path, trouble, cause):
        """On a small disk of its own, which only this test's processes can see."""
        unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        mount = f"mount -t tmpfs -o size=256k none {history.parent}"
        history.parent.mkdir(parents=True)
        if not shutil.which("unshare") or subprocess.call([*unshare, mount], stderr=subprocess.DEVNULL):
            pytest.skip("no private mounts here")
        deleted, copy = busy("deleted").write(folder), tmp_path / "history.sqlite"
        survey(folder.parent.parent, copy)
        deleted.unlink()
        busy("new").write(folder)
        script = (
            f'{mount}; cp {copy} {history}; {trouble.format(history.parent)}; "$@" && cmp {copy} {history}'
        )
        run = subprocess.run([*unshare, script, "sh", *FLEET], capture_output=True, text=True, check=True)
        assert requests_in(run.stdout) == 12
        assert run.stderr.count("\n") == 1 and cause in run.stderr

    @posix_only
    def test_a_write_that_fails_halfway_leaves_the_file_sound(self, folder, history):
        busy().write(folder)
        survey(folder, history)
        for name in "abcdef":
            busy(name).write(folder)
        limit = f'ulimit -f {history.stat().st_size // 512 + 8}; exec "$@"'
        run = subprocess.run(["sh", "-c", limit, "sh", *FLEET], capture_output=True, text=True, check=True)
        assert requests_in(run.stdout) == 42
        assert "not being saved" in run.stderr
        assert [(1,)] <= sql(history, "SELECT count(*) FROM sessions") < [(7,)]
        assert sql(history, "PRAGMA integrity_check") == [("ok",)]


WRITER = """
import os, sys
from pathlib import Path
from msgspec.structs import replace
from ctxtop.store.history import History
from ctxtop.store.history_format import RowDetails

history = History(Path(sys.argv[1]))
(row,) = history.rows([Path(sys.argv[2])]).values()
while True:
    for _ in range(8):
        history.add(replace(row, path=b"?" + os.urandom(8)), RowDetails(b" " * 400_000, 0))
    history.save()
    assert not history.notices, history.notices
    print(flush=True)
"""


class TestProcesses:
    def test_several_at_once_on_a_new_file(self, folder, history):
        for name in "abcdef":
            busy(name).write(folder)
        runs = [subprocess.Popen(FLEET, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(4)]
        ((out, err),) = {run.communicate() for run in runs}
        assert (requests_in(out), err) == (36, b"")
        assert sql(history, "SELECT count(*) FROM sessions") == [(6,)]

    def test_a_kill_in_the_middle_of_a_write_loses_nothing(self, folder, history):
        """The batches outgrow SQLite's cache, so the file itself is half written when the kill comes."""
        path = busy().write(folder)
        totals = fleet(folder, history).totals
        path.unlink()
        journal, torn = Path(f"{history}-journal"), 0
        for attempt in range(20):
            command = [sys.executable, "-c", WRITER, history, path]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
                assert writer.stdout.readline()
                size = history.stat().st_size
                while history.stat().st_size == size and writer.poll() is None:
                    pass
                writer.kill()
            torn += journal.exists()
            found = survey(folder, history)
            assert (found.notices, sum_up(found.records, Scope()).totals) == ((), totals)
            ((rows,),) = sql(history, "SELECT count(*) FROM sessions")
            assert rows % 8 == 1 and rows > 8 * (attempt + 1)
            if torn == 2:
                break
        assert torn == 2
        assert sql(history, "PRAGMA integrity_check") == [("ok",)]
