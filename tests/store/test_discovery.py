import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from ctxtop.core.messages import UserError
from ctxtop.store.discovery import discover, newest, resolve, roots
from tests.builder import Transcript


def write(folder, name="one", modified=None, **options):
    transcript = Transcript(name, **options)
    transcript.user("Hello")
    transcript.reply()
    path = transcript.write(folder)
    if modified:
        os.utime(path, (modified, modified))
    return path


def write_agent(folder, session, agent="a1"):
    return write(folder, agent, agent_id=agent, session_id=session)


def found(*folders):
    return [session.path for session in discover(folders)]


def link(path, target):
    with suppress(OSError):
        path.symlink_to(target, target_is_directory=target.is_dir())
    if not path.is_symlink():  # Wine makes none, and raises no error.
        pytest.skip("no symbolic links")


class TestRoots:
    @pytest.fixture
    def home(self, scratch_home):
        return {"HOME": str(scratch_home), "USERPROFILE": str(scratch_home)}

    def test_the_usual_places_of_each_client_are_tried(self, scratch_home, home):
        usual = (".claude", ".config/claude", ".codex", ".local/share/opencode/opencode.db")
        assert roots([], home) == [scratch_home / name for name in usual]

    def test_home_is_this_systems_own_variable(self, tmp_path):
        environ = {"HOME": str(tmp_path / "posix"), "USERPROFILE": str(tmp_path / "nt")}
        assert roots([], environ)[0] == tmp_path / os.name / ".claude"

    def test_the_variable_replaces_them(self, tmp_path, home):
        assert roots([], {**home, "CLAUDE_CONFIG_DIR": str(tmp_path)}, "claude") == [tmp_path]
        assert roots([], {**home, "CODEX_HOME": str(tmp_path)}, "codex") == [tmp_path]

    def test_the_variable_may_be_a_list_or_a_folder_with_a_comma(self, tmp_path):
        listed = {"CLAUDE_CONFIG_DIR": f"{tmp_path}/a, {tmp_path}/b"}
        assert roots([], listed, "claude") == [tmp_path / "a", tmp_path / "b"]
        (tmp_path / "a,b").mkdir()
        assert roots([], {"CLAUDE_CONFIG_DIR": str(tmp_path / "a,b")}, "claude") == [tmp_path / "a,b"]

    def test_dirs_replace_the_variable_and_count_once(self, tmp_path):
        assert roots([tmp_path, f"{tmp_path}/."], {"CLAUDE_CONFIG_DIR": "/elsewhere"}) == [tmp_path]


class TestDiscover:
    @pytest.mark.parametrize("below", ["", "projects", "projects/-app"])
    def test_any_level_of_a_claude_folder_is_a_root(self, claude_dir, below):
        path = write(claude_dir / "projects" / "-app")
        assert found(claude_dir / below) == [path]

    def test_copies_may_lie_at_any_depth_among_other_files(self, tmp_path):
        paths = {
            write(tmp_path),
            write(tmp_path / "team" / "laptop" / ".claude" / "projects" / "-app", "two"),
        }
        (tmp_path / "metrics.jsonl").write_text('{"type": "gauge", "value": 3}\n')
        (tmp_path / "folder.jsonl").mkdir()
        assert set(found(tmp_path)) == paths

    def test_the_rest_of_a_claude_folder_is_not_searched(self, claude_dir):
        write(claude_dir / "plugins" / "sample")
        (claude_dir / "history.jsonl").write_text('{"display": "Hello", "sessionId": "one"}\n')
        assert found(claude_dir) == []
        (claude_dir / "projects").rmdir()
        assert found(claude_dir) == []

    def test_newest_first_and_a_busy_subagent_makes_its_session_new(self, tmp_path):
        old, new = write(tmp_path, "old", 1_000), write(tmp_path, "new", 2_000)
        assert found(tmp_path) == [new, old]
        write_agent(tmp_path, "old")
        assert found(tmp_path) == [old, new]

    def test_subagents_in_either_layout_belong_to_their_session(self, tmp_path):
        main = write(tmp_path)
        signatures = {discover([tmp_path])[0].signature}
        nested = tmp_path / "one" / "subagents" / "workflows" / "wf_1"
        nested.mkdir(parents=True)
        (nested / "journal.jsonl").touch()
        for agent, folder in (("a1", tmp_path), ("a2", nested)):
            write_agent(tmp_path, "one", agent).rename(folder / f"agent-{agent}.jsonl")
            (session,) = discover([tmp_path])
            signatures.add(session.signature)
        assert session.path == main
        assert len(signatures) == 3
        assert session.size == sum(path.stat().st_size for path in tmp_path.rglob("*.jsonl"))

    def test_an_agent_without_its_session_is_a_session(self, tmp_path):
        beside = write_agent(tmp_path, "gone", "a1").rename(tmp_path / "agent-a1.jsonl")
        below = write_agent(tmp_path, "gone", "a2")
        (below.parent / "journal.jsonl").write_text('{"sessionId": "gone"}\n')
        assert set(found(tmp_path)) == {beside, below}

    def test_links_are_followed_once_and_loops_end(self, tmp_path):
        write(tmp_path / "disk" / "-app")
        write(tmp_path / "other", "two")
        (tmp_path / "claude").mkdir()
        link(tmp_path / "claude" / "projects", tmp_path / "disk")
        link(tmp_path / "disk" / "-linked", tmp_path / "other")
        link(tmp_path / "disk" / "-app" / "loop", tmp_path / "disk")
        link(tmp_path / "disk" / "-app" / "alias.jsonl", tmp_path / "disk" / "-app" / "one.jsonl")
        link(tmp_path / "disk" / "-app" / "broken.jsonl", tmp_path / "nowhere")
        assert sorted(p.name for p in found(tmp_path / "claude", tmp_path / "disk")) == [
            "one.jsonl",
            "two.jsonl",
        ]

    def test_a_root_within_another_adds_nothing(self, tmp_path):
        path = write(tmp_path / "inner")
        assert found(tmp_path / "inner", tmp_path) == found(tmp_path, tmp_path / "inner") == [path]

    def test_a_missing_root_is_empty(self, tmp_path):
        assert found(tmp_path / "missing") == []

    def test_what_vanishes_after_being_listed_is_passed_over(self, tmp_path, monkeypatch):
        kept, lost, stat = write(tmp_path, "kept"), write(tmp_path, "lost"), os.stat
        write(tmp_path / "folder")

        def vanishing(path, **options):
            monkeypatch.setattr(os, "stat", stat)
            lost.unlink()
            shutil.rmtree(tmp_path / "folder")
            return stat(path, **options)

        monkeypatch.setattr(os, "stat", vanishing)
        assert found(tmp_path) == [kept]


class TestNewest:
    def test_the_project_is_told_by_its_records_not_by_the_lossy_folder_name(self, tmp_path):
        folder = tmp_path / "-src-domain-manage"
        dashed = write(folder, "dashed", 1_000, cwd="/src/domain-manage")
        nested = write(folder, "nested", 2_000, cwd="/src/domain/manage")
        other = write(tmp_path / "-src-other", "other", 3_000, cwd="/src/other")
        assert newest([tmp_path], Path("/src/domain-manage")).path == dashed
        assert newest([tmp_path], Path("/src/domain/manage/lib")).path == nested
        assert newest([tmp_path], Path("/unrelated")).path == other

    @pytest.mark.parametrize(
        ("folder", "recorded", "cwd"),
        [
            ("D--Code-app", "D:\\Code\\app", "d:/code/app" if os.name == "nt" else "/mnt/d/code/app"),
            ("-mnt-d-app", "/mnt/d/app", "D:\\app"),
        ],
    )
    def test_windows_and_wsl_name_the_same_folder(self, tmp_path, folder, recorded, cwd):
        path = write(tmp_path / folder, "one", 1_000, cwd=recorded)
        write(tmp_path / "-other", "other", 2_000)
        assert newest([tmp_path], Path(cwd)).path == path

    def test_a_repository_is_not_part_of_the_project_around_it(self, tmp_path):
        (tmp_path / "outer" / "inner" / ".git").mkdir(parents=True)
        write(tmp_path / "copies", "outer", 1_000, cwd=str(tmp_path / "outer"))
        latest = write(tmp_path / "copies", "latest", 2_000)
        assert newest([tmp_path / "copies"], tmp_path / "outer" / "inner").path == latest

    def test_after_clear_it_is_the_new_file(self, tmp_path):
        before = write(tmp_path, "before", 1_000)
        assert newest([tmp_path], Path("/home/dev/app")).path == before
        after = write(tmp_path, "after", 2_000)
        assert newest([tmp_path], Path("/home/dev/app")).path == after

    def test_an_empty_file_or_a_lone_agent_is_the_last_resort(self, tmp_path):
        assert newest([tmp_path], tmp_path) is None
        agent = write_agent(tmp_path, "gone")
        assert newest([tmp_path], tmp_path).path == agent
        main = write(tmp_path, "one", 1_000)
        (tmp_path / "00000000-0000-4000-8000-000000000000.jsonl").touch()
        assert newest([tmp_path], tmp_path).path == main


class TestResolve:
    def test_a_path_a_prefix_or_a_whole_id_that_begins_another(self, tmp_path):
        short, long = write(tmp_path, "abc"), write(tmp_path, "abcdef")
        assert resolve(str(long), []) == resolve("ABCD", [tmp_path]) == long
        assert resolve("abc", [tmp_path]) == short

    def test_of_copies_the_newest(self, tmp_path):
        write(tmp_path / "a", "abc", 1_000)
        assert write(tmp_path / "b", "abc", 2_000) == resolve("ab", [tmp_path])

    @pytest.mark.parametrize(
        ("name", "message"),
        [
            ("ab", "could be ab1, ab2"),
            ("zz", "starts with zz in"),
            ("x.jsonl", "no such file"),
            (".", "--dir"),
        ],
    )
    def test_a_bad_name_is_explained(self, tmp_path, name, message):
        write(tmp_path, "ab1")
        write(tmp_path, "ab2")
        with pytest.raises(UserError, match=message):
            resolve(name, [tmp_path])


@pytest.mark.parametrize("name", ["ses_abc", "opencode.db/ses_abc"])
def test_a_session_that_is_not_found_names_what_could_not_be_read(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "opencode.db").write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match=r"opencode\.db cannot be read"):
        resolve(name, [tmp_path])
