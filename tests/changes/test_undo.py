"""Undoing a change after something has happened to the settings file or to ctxtop's record."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ctxtop.changes.draft import SettingsDraft
from ctxtop.changes.kinds.cache_ttl import CacheTtl
from ctxtop.changes.kinds.drop import Drop
from ctxtop.changes.kinds.lean_start import LeanStart
from ctxtop.changes.kinds.model import MainModel
from ctxtop.clients.advice import Item
from ctxtop.core.change_log import Earlier, Unloaded, read_log
from ctxtop.core.messages import UserError
from ctxtop.hooks import folders

OPUS = '{"model": "opus"}'
needs_links = pytest.mark.skipif(os.name != "posix", reason="symbolic links")


@pytest.fixture
def file(claude_dir):
    (claude_dir / "settings.json").write_text(OPUS)
    return claude_dir / "settings.json"


@pytest.fixture
def state(scratch_home):
    return Path(folders.state_dir())


def change(ctxtop):
    for words in ("model sonnet", "drop mcp:db"):
        assert ctxtop("setup", *words.split(), "--write")[0] == 0


def undone(ctxtop, file):
    assert [ctxtop("setup", name, "--remove")[0] for name in ("model", "drop")] == [0, 0]
    return file.read_text() == OPUS


def link_to(file, target):
    os.rename(os.path.realpath(file), target)
    file.unlink(missing_ok=True)
    file.symlink_to(target)


@needs_links
def test_the_file_moves_and_is_linked_back(ctxtop, file, tmp_path):
    change(ctxtop)
    link_to(file, tmp_path / "dotfiles.json")
    assert "model sonnet" in ctxtop("setup")[1]
    assert undone(ctxtop, file) and file.is_symlink()


@needs_links
@pytest.mark.parametrize("then", ["moves again", "becomes a copy"])
def test_a_linked_file(ctxtop, file, tmp_path, then):
    link_to(file, tmp_path / "first.json")
    change(ctxtop)
    if then == "moves again":
        link_to(file, tmp_path / "second.json")
    else:
        file.unlink()
        file.write_bytes((tmp_path / "first.json").read_bytes())
    assert undone(ctxtop, file)


def test_the_whole_folder_is_renamed(ctxtop, file, tmp_path, monkeypatch):
    change(ctxtop)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(file.parent.rename(tmp_path / "work")))
    assert undone(ctxtop, tmp_path / "work/settings.json")


@pytest.mark.parametrize("first_is_deleted", [False, True])
def test_another_folders_record_is_not_taken(ctxtop, file, tmp_path, monkeypatch, first_is_deleted):
    change(ctxtop)
    (tmp_path / "settings.json").write_text(own := '{"model": "sonnet"}')
    if first_is_deleted:
        file.unlink()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    assert "nothing to do" in ctxtop("setup", "--remove")[2]
    assert (tmp_path / "settings.json").read_text() == own


@pytest.mark.parametrize("damage", ["", "{", "[]", '{"model in /x": 3}', None])
@pytest.mark.parametrize("name", ["setup.json", "changes.jsonl"])
def test_either_of_the_two_stored_files_is_enough(ctxtop, file, state, name, damage):
    change(ctxtop)
    (state / name).unlink() if damage is None else (state / name).write_text(damage)
    assert undone(ctxtop, file)


def test_a_damaged_record_is_kept_aside(ctxtop, file, state):
    change(ctxtop)
    (state / "setup.json").write_text("{broken")
    ctxtop("setup", "cache-ttl", "1h", "--write")
    assert (state / "setup.json.damaged").read_text() == "{broken"
    assert len(json.loads((state / "setup.json").read_text())) == 3


def test_a_way_back_that_is_really_lost_is_an_error_that_names_the_backup(ctxtop, file, state):
    """The log of the last release had no copy of the record."""
    ctxtop("setup", "model", "sonnet", "--write")
    line = json.loads((state / "changes.jsonl").read_text())
    (state / "changes.jsonl").write_text(json.dumps({**line, "undo": None}))
    (state / "setup.json").write_text("{")
    for name in ((), ("model",)):
        status, _, err = ctxtop("setup", *name, "--remove")
        assert (status, "damaged" in err, str(next(file.parent.glob("*.bak"))) in err) == (2, True, True)
    file.write_text(OPUS)
    assert ctxtop("setup", "--remove")[0] == 0


def test_a_change_that_was_undone_does_not_come_back_from_the_log(ctxtop, file, state):
    change(ctxtop)
    assert undone(ctxtop, file)
    assert json.loads((state / "setup.json").read_text()) == {}
    file.write_text('{"model": "sonnet"}')
    assert "nothing to do" in ctxtop("setup", "model", "--remove")[2]


def test_writes_for_several_folders_at_once_keep_every_record(tmp_path, state):
    files = [tmp_path / name / "settings.json" for name in "abc"]
    for file in files:
        file.parent.mkdir()
        file.write_text(OPUS)
    command = [sys.executable, "-m", "ctxtop", "setup", "model", "sonnet", "--write"]
    runs = [subprocess.Popen(command, env={**os.environ, "CLAUDE_CONFIG_DIR": str(f.parent)}) for f in files]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert len(json.loads((state / "setup.json").read_text())) == 3


def test_two_drafts_of_one_file_both_arrive(ctxtop, file, state):
    first, second = (SettingsDraft(str(file.parent), state) for _ in range(2))
    first.add(MainModel("sonnet"))
    second.add(CacheTtl("1h"))
    first.write({})
    second.write({})
    assert json.loads(file.read_text()) == {"model": "sonnet", "promptCacheTtl": "1h"}
    ctxtop("setup", "--remove")
    assert file.read_text() == OPUS


def test_a_value_that_the_diff_did_not_show_is_not_replaced(file, state):
    draft = SettingsDraft(str(file.parent), state)
    draft.add(MainModel("sonnet"))
    file.write_text(meanwhile := '{"model": "fable"}')
    with pytest.raises(UserError, match="changed meanwhile"):
        draft.write({})
    assert file.read_text() == meanwhile


def test_a_path_with_the_word_in(ctxtop, tmp_path, monkeypatch, state):
    (folder := tmp_path / "work in progress").mkdir()
    (folder / "notes in here.md").touch()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder))
    ctxtop("setup", "drop", f"file:{folder}/notes in here.md", "--write")
    (state / "changes.jsonl").unlink()
    assert f"drop file:{folder.as_posix()}/notes in here.md" in ctxtop("setup")[1]
    ctxtop("setup", "--remove")
    assert not (folder / "settings.json").exists()


def test_a_mistake_in_ctxtops_own_settings_does_not_stop_it(ctxtop, file):
    Path(folders.settings_file()).parent.mkdir(parents=True)
    Path(folders.settings_file()).write_text("window = ")
    change(ctxtop)
    assert undone(ctxtop, file)


def test_an_entry_that_the_user_has_taken_out_is_skipped(ctxtop, file):
    change(ctxtop)
    file.write_text(json.dumps({**json.loads(file.read_text()), "permissions": {"deny": ["Theirs"]}}))
    assert ctxtop("setup", "--remove")[0] == 0
    assert json.loads(file.read_text()) == {"model": "opus", "permissions": {"deny": ["Theirs"]}}


def test_hooks_and_a_status_line_need_no_record(ctxtop, file, state):
    for name in ("brief", "statusline", "guard"):
        ctxtop("setup", name, "--write")
    lines = [
        {**json.loads(line), "undo": None} for line in (state / "changes.jsonl").read_text().splitlines()
    ]
    (state / "changes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (state / "setup.json").unlink()
    assert "brief" in ctxtop("setup")[1].split("\n\n")[0]
    assert (ctxtop("setup", "--remove")[0], file.read_text()) == (0, OPUS)


def test_of_two_changes_to_one_value_the_last_to_go_restores_the_users(file, state):
    file.write_text(start := '{"skillOverrides": {"pdf": "on"}}')
    skill, draft = Item("skill", "pdf"), SettingsDraft(str(file.parent), state)
    draft.add(LeanStart(((skill, 6), (Item("tool", "Workflow"), 0))))
    draft.add(Drop(skill))
    draft.remove("lean-start")
    assert draft.values == {"skillOverrides": {"pdf": "user-invocable-only"}}
    draft.remove("drop skill:pdf")
    assert draft.text == start


def test_remove_also_undoes_a_change_that_a_later_one_hides(ctxtop, file, state):
    draft = SettingsDraft(str(file.parent), state)
    draft.add(LeanStart(((Item("skill", "pdf"), 6),)))
    draft.add(Drop(Item("skill", "pdf")))
    draft.write({})
    ctxtop("setup", "--remove")
    assert file.read_text() == OPUS


def test_a_change_that_was_undone_and_made_again_is_the_newest(ctxtop, file, state):
    for action in ("--write", "--remove"):
        ctxtop("setup", "drop", "skill:pdf", action)
    draft = SettingsDraft(str(file.parent), state)
    draft.add(LeanStart(((Item("skill", "pdf"), 6),)))
    draft.write({})
    ctxtop("setup", "drop", "skill:pdf", "--write")
    ctxtop("setup", "--remove")
    assert file.read_text() == OPUS


def test_a_change_in_force_dates_from_its_value_and_remembers_the_first_state(file, state):
    def write(change, unloaded=""):
        draft = SettingsDraft(str(file.parent), state)
        draft.add(change)
        draft.write({change.key: (None, Earlier(unloaded=(Unloaded("tool", unloaded, {}),)))})
        return read_log(state)[-1].at

    write(CacheTtl("1h"))
    write(MainModel("sonnet"))
    first_lean = write(LeanStart(((Item("tool", "A"), 0),)), "A")
    write(LeanStart(((Item("tool", "B"), 0),)), "B")
    last_model = write(MainModel("haiku"))
    file.write_text(file.read_text().replace('"1h"', '"5m"'))
    lean, model = SettingsDraft(str(file.parent), state).in_force()
    assert (model.value, model.at, model.before("model")) == ("haiku", last_model, "opus")
    assert (lean.at, {part.name for part in lean.earlier.unloaded}) == (first_lean, {"A", "B"})


def test_the_newest_backup_is_the_one_that_is_named(ctxtop, file):
    for name in ("20260101-120000", "20260101-120000-2", "20251231-235959"):
        file.with_name(f"settings.json.ctxtop-{name}.bak").touch()
    assert "20260101-120000-2.bak" in ctxtop("setup", "model", "--remove")[2]


@pytest.mark.parametrize("move", ["folder", pytest.param("link", marks=needs_links)])
def test_a_change_keeps_its_value_and_date_when_another_is_made_after_a_move(
    ctxtop, file, state, tmp_path, monkeypatch, move
):
    if move == "link":
        link_to(file, tmp_path / "first.json")
    change(ctxtop)
    before = SettingsDraft(str(file.parent), state).in_force()
    if move == "link":
        link_to(file, tmp_path / "second.json")
    else:
        file = file.parent.rename(tmp_path / "work") / file.name
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(file.parent))
    ctxtop("setup", "cache-ttl", "1h", "--write")
    assert SettingsDraft(str(file.parent), state).in_force()[:2] == before
    ctxtop("setup", "--remove")
    assert (file.read_text(), json.loads((state / "setup.json").read_text())) == (OPUS, {})
