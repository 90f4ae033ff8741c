"""What `ctxtop setup` stores about the changes that it makes.

The log, `changes.jsonl`, has a line of JSON for each change that was made or undone. Lines are only added.
The record, `setup.json`, says how to undo each change that is in force. The log has a copy of each of its
entries, so that a damaged record loses nothing.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from ctxtop.core import migrations
from ctxtop.core.baseline import Keys
from ctxtop.core.files import write_atomically

LOG_NAME, RECORD_NAME = "changes.jsonl", "setup.json"

Folder = str | os.PathLike[str]


class WrittenValue(Struct, frozen=True):
    """A value that a change wrote, with the one that it replaced."""

    before: str | None
    """The earlier value, spelled as it was in the file. None if there was none."""
    written: Any


class Undo(Struct, frozen=True, omit_defaults=True):
    """What undoing a change needs to know, and cannot read from the settings themselves."""

    values: tuple[tuple[Keys, WrittenValue], ...] = ()
    entries: tuple[tuple[Keys, Any], ...] = ()
    """The entries that were added to lists, each with the place of its list."""
    empties: tuple[tuple[Keys, str], ...] = ()
    """The empty lists and objects that the user had, spelled as they were in the file."""
    empty_file: str | UnsetType | None = UNSET
    """The file's text, if it held no setting before the first change. None if there was no file."""


class ReplacedValue(Struct, frozen=True):
    place: Keys
    before: Any
    """The earlier value, or None if there was none."""


class Expected(Struct, frozen=True):
    """An expected saving, and the cost of the sessions on which it was worked out."""

    usd: float
    baseline_usd: float

    @property
    def share(self) -> float:
        return self.usd / self.baseline_usd if self.baseline_usd else 0.0


class Unloaded(Struct, frozen=True):
    """A part of the start-up that a change takes out."""

    kind: str
    name: str
    tokens: dict[str, int]
    """The size that it has in each type of subagent that had it. The key "" stands for the main thread."""
    projects: tuple[str, ...] = ()
    """The projects that loaded it. Empty if all of them did."""


class Earlier(Struct, frozen=True, omit_defaults=True):
    """What the sessions before a change were like. It is stored because their transcripts get deleted."""

    models: dict[str, str] = {}
    """The usual model of each type of subagent. The key "" stands for the main thread."""
    ttl: int | None = None
    unloaded: tuple[Unloaded, ...] = ()
    scales: dict[str, float] = {}
    """The measured tokens for each token that the guard estimates, by the program that printed them."""


class LoggedChange(Struct, frozen=True, omit_defaults=True):
    """One line of the log."""

    at: float
    file: str
    """The real path that the settings file had then."""
    change: str
    """The change's key, such as `compact-window` or `drop mcp:github`."""
    value: str = ""
    removed: bool = False
    replaced: tuple[ReplacedValue, ...] = ()
    expected: Expected | None = None
    earlier: Earlier = Earlier()
    by_then: bool = False
    """True if the date is not exact: the change was made at `at` or at some time before."""
    link: str = ""
    """The path at which Claude Code read the file, if that was a link."""
    backup: str = ""
    """The name of the backup that was left in Claude Code's folder."""
    undo: Undo | None = None

    @property
    def kind(self) -> str:
        """The change's name, without the item that `drop` took out."""
        return self.change.partition(" ")[0]

    def before(self, key: str) -> Any:
        """Return the earlier value of a setting. A model's own entry wins over the one at the top."""
        deepest_first = sorted(self.replaced, key=lambda replaced: -len(replaced.place))
        return next((replaced.before for replaced in deepest_first if replaced.place[-1] == key), None)

    def is_about(self, path: Folder) -> bool:
        """Return whether it was made to the settings file at `path`, which may have moved since."""
        if self.link == os.path.abspath(path) or os.path.realpath(self.file) == os.path.realpath(path):
            return True
        # A folder that was renamed still holds the backup.
        return (
            bool(self.backup) and not os.path.exists(self.file) and Path(path).with_name(self.backup).exists()
        )


def read_log(state_dir: Folder | None) -> list[LoggedChange]:
    """Return the log's lines, oldest first. Damaged lines are left out."""
    try:
        lines = Path(state_dir, LOG_NAME).read_bytes().splitlines() if state_dir else []
    except OSError:
        return []
    changes = []
    for line in lines:
        with suppress(ValueError, RecursionError):
            changes.append(msgspec.convert(json.loads(line), LoggedChange))
    return changes


def append_to_log(state_dir: Folder, changes: list[LoggedChange]) -> None:
    if not changes:
        return
    lines = [json.dumps(msgspec.to_builtins(change)) for change in changes]
    path = Path(state_dir, LOG_NAME)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # Each write starts a new line, in case a crash left the last one unfinished.
        file.write("\n".join(["", *lines] if file.tell() else lines).encode())


UndoRecord = dict[tuple[str, str], Undo]
"""How to undo each change, by its key and the file that its latest line in the log names."""


def read_record(state_dir: Folder) -> tuple[UndoRecord, bool]:
    """Return the entries that can be read, and whether that is all of them."""
    try:
        stored = msgspec.convert(json.loads(Path(state_dir, RECORD_NAME).read_bytes()), dict[str, Any])
    except FileNotFoundError:
        return {}, True
    except (OSError, ValueError, RecursionError):
        return {}, False
    record = {}
    for name, entry in stored.items():
        key, file = _split_name(name)
        with suppress(ValueError):
            record[key, file] = msgspec.convert(migrations.setup_record_entry(key, entry), Undo)
    return record, len(record) == len(stored)


def _split_name(name: str) -> tuple[str, str]:
    """Split "KEY in FILE". The key of `drop file:` can hold " in " too, but never before an absolute path."""
    parts = name.split(" in ")
    at = next((at for at in range(1, len(parts)) if os.path.isabs(parts[at])), 1)
    return " in ".join(parts[:at]), " in ".join(parts[at:])


def write_record(state_dir: Folder, record: UndoRecord) -> None:
    stored = {f"{key} in {file}": msgspec.to_builtins(undo) for (key, file), undo in record.items()}
    write_atomically(Path(state_dir, RECORD_NAME), json.dumps(stored, indent=2).encode(), private=True)


def missing_from_log(state_dir: Folder, log: list[LoggedChange], record: UndoRecord) -> list[LoggedChange]:
    """Return a log line for each entry of the record that has none."""
    logged = {(line.change, os.path.realpath(line.file)) for line in log}
    lines = [
        migrations.log_line(
            key, file, msgspec.to_builtins(undo), os.path.getmtime(Path(state_dir, RECORD_NAME))
        )
        for (key, file), undo in record.items()
        if (key, os.path.realpath(file)) not in logged
    ]
    return msgspec.convert(lines, list[LoggedChange])


def as_of(when: float, values: dict[str, Any], file: str, log: list[LoggedChange]) -> dict[str, Any]:
    """Return today's `values` of a settings file, with what `setup` has changed since `when` put back."""
    for change in reversed(log):
        if change.at > when and not change.by_then and change.is_about(file):
            for replaced in change.replaced:
                values = _with_value(values, replaced.place, replaced.before)
    return values


def _with_value(values: object, place: Keys, value: Any) -> Any:
    """Return a copy with the value put at this place. None deletes it."""
    if not place:
        return value if isinstance(value, dict) else values
    table, key = dict(values) if isinstance(values, dict) else {}, place[0]
    table[key] = _with_value(table.get(key), place[1:], value) if place[1:] else value
    return {name: held for name, held in table.items() if held is not None}
