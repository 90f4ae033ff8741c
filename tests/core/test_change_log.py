import json
import os

import pytest

from ctxtop.core.change_log import (
    LOG_NAME,
    RECORD_NAME,
    LoggedChange,
    ReplacedValue,
    Undo,
    append_to_log,
    as_of,
    read_log,
    read_record,
    write_record,
)

OWN = ("modelSettings", "claude-opus-5", "autoCompactWindow")


def test_settings_are_put_back_as_they_stood(tmp_path):
    file = str(tmp_path.resolve() / "settings.json")
    log = [
        LoggedChange(
            10, file, "compact-window", replaced=(ReplacedValue(OWN[2:], None), ReplacedValue(OWN, 1))
        ),
        LoggedChange(20, file, "compact-window", replaced=(ReplacedValue(OWN[2:], 2), ReplacedValue(OWN, 2))),
        LoggedChange(30, "/elsewhere/settings.json", "model", replaced=(ReplacedValue(("model",), None),)),
    ]

    def settings(top, own):
        return {"model": "opus", **top, OWN[0]: {OWN[1]: {OWN[2]: own, "effortLevel": "low"}, "other": {}}}

    today = settings({OWN[2]: 3}, 3)
    assert as_of(5, today, file, log) == settings({}, 1)
    assert as_of(10, today, file, log) == as_of(15, today, file, log) == settings({OWN[2]: 2}, 2)
    assert as_of(25, today, file, log) == today == settings({OWN[2]: 3}, 3)


def test_a_damaged_line_costs_only_itself(tmp_path):
    first, second = LoggedChange(1, "f", "guard"), LoggedChange(2, "f", "guard", removed=True)
    assert read_log(tmp_path) == read_log(None) == []
    append_to_log(tmp_path, [first])
    with open(tmp_path / LOG_NAME, "ab") as file:
        file.write(b"\n" + b"[" * 100_000 + b'\n\xff\n[]\n{"at": 3, "fi')
    append_to_log(tmp_path, [second])
    assert read_log(tmp_path) == [first, second]


def test_a_value_is_put_back_under_a_parent_that_has_gone(tmp_path):
    file = str(tmp_path / "settings.json")
    log = [LoggedChange(10, file, "compact-window", replaced=(ReplacedValue(OWN, 1),))]
    for today in ({}, {OWN[0]: "none"}):
        assert as_of(5, today, file, log) == {OWN[0]: {OWN[1]: {OWN[2]: 1}}}


def test_the_earlier_value_of_a_models_own_entry_wins():
    replaced = (ReplacedValue(OWN[2:], 2), ReplacedValue(OWN, 1))
    for order in (1, -1):
        line = LoggedChange(1, "f", "compact-window", replaced=replaced[::order])
        assert (line.before(OWN[2]), line.before("model")) == (1, None)


def test_a_damaged_entry_of_the_record_costs_only_itself(tmp_path):
    file = str(tmp_path / "work in progress" / "settings.json")
    record = {("model", file): Undo(empty_file=None), (f"drop file:{tmp_path}/a in b.md", file): Undo()}
    write_record(tmp_path, record)
    assert read_record(tmp_path) == (record, True)
    stored = json.loads((tmp_path / RECORD_NAME).read_text())
    (tmp_path / RECORD_NAME).write_text(json.dumps({"no file": 3, **stored}))
    assert read_record(tmp_path) == (record, False)


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_only_their_owner_can_read_the_log_and_the_record(tmp_path):
    """They hold the values that were replaced, such as a status line's command with a token in it."""
    append_to_log(tmp_path, [LoggedChange(1, "f", "statusline")])
    write_record(tmp_path, {})
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in (LOG_NAME, RECORD_NAME)} == {0o600}
