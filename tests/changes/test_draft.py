"""What a draft writes and stores, and that any run of changes can be undone."""

import json
import os
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtop.changes.catalog import CHANGES
from ctxtop.changes.change import StartupUse, Typed
from ctxtop.changes.draft import SettingsDraft
from ctxtop.clients.advice import Item
from ctxtop.core.change_log import ReplacedValue, read_log, read_record
from ctxtop.core.messages import UserError

USE = StartupUse(sessions=3, lean={Item("skill", "pdf"): 6, Item("tool", "Workflow"): 0})
GROUPS = [
    ["guard", "guard --option", "plugin", "plugin --option", "compact-on-leaving", "keep-warm 1"],
    ["lean-start", "drop skill:pdf", "drop tool:Workflow", "drop mcp:db", "plugin --option"],
    ["brief", "cold-warning", "cold-warning 2", "statusline --option"],
    [
        "model sonnet",
        "model opus",
        "effort low",
        "effort high",
        "compact-window 200k",
        "subagent-model haiku",
    ],
]
"""The changes of each group edit the same places."""
TEXTS = [
    None,
    "{ }",
    '{"hooks": { }, "env": {}, "permissions": {"deny": [ ]}, "model": null, "statusLine": {}}',
    '{"enabledPlugins": {}, "pluginConfigs": { }, "modelSettings": {"opus": { }}, "skillOverrides": {}}',
    '{\n "model": "opus",\n "skillOverrides": {"pdf": "on"},\n "enabledPlugins": {"ctxtop@ctxtop": false}\n}',
    '{"hooks": {"PreCompact": [], "SessionStart": [{"hooks": [{"command": "mine"}]}]}}',
]


class Folder:
    """A Claude Code folder, on which each call acts as one run of `ctxtop setup`."""

    def __init__(self, path, text=None, state=None):
        path.mkdir(exist_ok=True)
        self.file, self.state = path / "settings.json", state or path / "state"
        if text is not None:
            self.file.write_bytes(text.encode())

    @property
    def text(self):
        return self.file.read_bytes().decode() if self.file.exists() else None

    def draft(self):
        return SettingsDraft(str(self.file.parent), self.state)

    def change(self, line):
        name, _, value = line.partition(" ")
        option = "bash-cap=900" if value == "--option" else None
        return CHANGES[name].parse(Typed("" if option else value, option, self.draft().values, lambda: USE))

    def add(self, line):
        draft = self.draft()
        altered = draft.add(self.change(line))
        draft.write({})
        return altered

    def remove(self, *keys):
        draft = self.draft()
        for key in keys or reversed(draft.known()):
            draft.remove(key)
        draft.write({})


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path.resolve() / "claude", '{"model": "opus"}')


def steps_of(group):
    return st.lists(st.tuples(st.booleans(), st.sampled_from(group)), min_size=2, max_size=7)


@settings(max_examples=40)
@given(st.sampled_from(TEXTS), st.sampled_from(GROUPS).flatmap(steps_of))
def test_after_any_run_of_changes_remove_gives_back_every_byte(tmp_path_factory, text, steps):
    folder = Folder(tmp_path_factory.mktemp("claude"), text)
    for removes, line in steps:
        if removes:
            folder.remove(folder.change(line).key)
        else:
            folder.add(line)
    folder.remove()
    assert folder.text == text


def test_a_file_that_was_there_is_not_deleted_when_its_last_setting_goes(folder):
    folder.add("cache-ttl 1h")
    folder.file.write_text('{"promptCacheTtl": "1h"}')
    folder.remove()
    assert folder.text == "{}"


def test_a_change_that_is_there_already_writes_nothing(folder):
    assert not folder.add("model opus")
    assert [path.name for path in folder.file.parent.iterdir() if path.is_file()] == ["settings.json"]
    assert read_log(folder.state) == []


def test_a_write_keeps_the_record_of_another_folder(folder, tmp_path):
    other = Folder(tmp_path / "other", '{"model": "fable"}', folder.state)
    for one in (folder, other):
        one.add("model sonnet")
    (folder.state / "changes.jsonl").unlink()
    for one in (folder, other):
        one.remove()
    assert (folder.text, other.text) == ('{"model": "opus"}', '{"model": "fable"}')
    assert read_record(folder.state) == ({}, True)
    assert not (folder.state / "setup.json.damaged").exists()


def test_a_change_can_be_undone_after_a_crash_just_before_it_was_logged(folder):
    folder.add("model haiku")
    folder.remove()
    log = (folder.state / "changes.jsonl").read_bytes()
    folder.add("model sonnet")
    (folder.state / "changes.jsonl").write_bytes(log)
    folder.remove()
    assert folder.text == '{"model": "opus"}'


def test_the_log_says_when_each_value_was_replaced(folder):
    started = time.time()
    folder.add("subagent-model haiku")
    folder.remove()
    made, undone = read_log(folder.state)
    places = [("env", "CLAUDE_CODE_SUBAGENT_MODEL"), ("env", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE")]
    assert made.replaced == tuple(ReplacedValue(place, None) for place in places)
    assert undone.replaced == tuple(map(ReplacedValue, places, ("haiku", "1")))
    assert started <= made.at <= undone.at and (made.file, made.link) == (str(folder.file), "")


def test_only_a_part_of_the_mod_writes_the_plugins_files(folder):
    def files_in_diff(line):
        draft = folder.draft()
        draft.add(folder.change(line))
        return [line for line in draft.diff() if " file " in line]

    script = Path(folder.file.parent, "ctxtop-plugin/ctxtop-mod/hooks/register.js")
    assert f"new file {script}" in files_in_diff("guard")
    folder.add("guard")
    script.write_text("// edited")
    assert (files_in_diff("keep-warm"), files_in_diff("model sonnet")) == ([f"changed file {script}"], [])
    folder.add("model sonnet")
    assert script.read_text() == "// edited"


def test_a_hook_that_shares_the_right_matcher_with_the_users_stays_where_it_is(folder):
    group = {"matcher": "startup|clear", "hooks": [{"command": "ctxtop hook"}, {"command": "mine"}]}
    folder.file.write_text(json.dumps({"hooks": {"SessionStart": [group]}}))
    folder.add("brief")
    (now,) = json.loads(folder.text)["hooks"]["SessionStart"]
    assert now["hooks"][1] == {"command": "mine"}


def test_hooks_of_another_type_are_named_and_not_taken_for_a_change(folder):
    folder.file.write_text('{"hooks": {"PreCompact": {}}}')
    assert folder.draft().held() == []
    with pytest.raises(UserError, match=r"^hooks\.PreCompact in Claude Code's settings is not a list"):
        folder.add("brief")


def test_a_hook_with_no_record_is_held_but_neither_outdated_nor_lost(folder):
    folder.add("brief")
    line = json.loads((folder.state / "changes.jsonl").read_text())
    (folder.state / "changes.jsonl").write_text(json.dumps({**line, "undo": None}))
    (folder.state / "setup.json").unlink()
    assert folder.draft().lost() == []
    (folder.state / "changes.jsonl").unlink()
    assert (folder.draft().held(), folder.draft().is_outdated("brief")) == (["brief"], False)


def test_a_read_only_file_is_left_alone(folder, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # Root may write to any file.
    with pytest.raises(UserError, match="read-only"):
        folder.add("model sonnet")
    assert folder.text == '{"model": "opus"}'


def test_nothing_is_changed_if_the_way_back_cannot_be_stored(folder):
    folder.state.write_text("a file in the folder's place")
    with pytest.raises(UserError, match=r"cannot write .*state"):
        folder.add("model sonnet")
    assert folder.text == '{"model": "opus"}'
