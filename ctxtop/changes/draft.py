"""A draft of Claude Code's settings: any number of changes that share one diff, one backup and one write."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from ctxtop.changes import edits, json_text, plugin
from ctxtop.changes.catalog import CHANGES
from ctxtop.changes.change import Change, ModChange
from ctxtop.changes.diff import settings_diff
from ctxtop.changes.settings_file import (
    as_json,
    back_up,
    hand_over,
    locked,
    read_settings,
    settings_path,
    write_settings,
)
from ctxtop.core import change_log
from ctxtop.core.baseline import Keys
from ctxtop.core.change_log import Earlier, Expected, LoggedChange, ReplacedValue, Undo
from ctxtop.core.messages import UserError

Expectations = Mapping[str, tuple[Expected | None, Earlier]]
"""What is logged for `ctxtop saved`, by a change's key."""


def kind_of(key: str) -> type[Change] | None:
    """Return the kind of a recorded change, or None if another release of ctxtop made it."""
    return CHANGES.get(key.partition(" ")[0])


class SettingsDraft:
    """One settings file, with what ctxtop has stored about it. Only `write` changes anything on disk."""

    def __init__(self, claude_dir: str, state_dir: str | os.PathLike[str]) -> None:
        self.path, self._state_dir = settings_path(claude_dir), Path(state_dir)
        self._steps: list[Callable[[], object]] = []
        """What has been drafted, so that it can be done again on a file that has changed."""
        self._load()

    def _load(self) -> None:
        self._found = self._draft = read_settings(self.path)
        self._record, self._record_is_whole = change_log.read_record(self._state_dir)
        log = change_log.read_log(self._state_dir)
        self._missing_from_log = change_log.missing_from_log(self._state_dir, log, self._record)
        own_lines = (line for line in (*log, *self._missing_from_log) if line.is_about(self.path))
        self._log = sorted(own_lines, key=lambda line: line.at)
        latest = _not_undone(self._log)
        self._undos = {key: line.undo for key, line in latest.items() if line.undo}
        self._other_files_record: change_log.UndoRecord = {}
        for (key, file), undo in self._record.items():
            is_same_file = os.path.realpath(file) == os.path.realpath(self.path)
            if is_same_file or (key in latest and latest[key].file == file):
                self._undos[key] = undo
            else:
                self._other_files_record[key, file] = undo
        self._unrecorded = [line for key, line in latest.items() if key not in self._undos]
        self._touches_plugin = False
        self.drafted: list[LoggedChange] = []

    # What the settings hold

    @property
    def text(self) -> str:
        return as_json(self._draft)

    @property
    def values(self) -> dict[str, Any]:
        """The settings, with the draft's changes."""
        values: dict[str, Any] = json_text.parse(self.text)
        return values

    def known(self) -> list[str]:
        """Return the key of every change that might be undone. Those on record come first, oldest first."""
        return list(dict.fromkeys((*self._undos, *(line.change for line in self._unrecorded), *CHANGES)))

    def held(self) -> list[str]:
        """Return the keys of the changes that the settings hold, in the order in which they were made."""
        return [key for key in self.known() if self._holds(key)]

    def _holds(self, key: str) -> bool:
        kind = kind_of(key)
        try:
            return kind is not None and kind.undo(self.text, self._undos.get(key, Undo())) != self.text
        except UserError:
            return False

    def is_outdated(self, key: str) -> bool:
        """Return whether making a change again, with the value that it has, would alter the settings."""
        kind, made = kind_of(key), next((made for made in self.in_force() if made.change == key), None)
        try:
            change = kind.from_log(made.value) if kind and made else None
            return change is not None and change.apply(self.text, self.values, Undo())[0] != self.text
        except UserError:
            return False

    def lost(self) -> list[str]:
        """Return the keys of the changes that may still be in the settings, and whose way back is gone."""
        return [
            line.change
            for line in self._unrecorded
            if any(json_text.value_at(self.text, value.place) != value.before for value in line.replaced)
            if not (CHANGES.get(line.kind) or Change).runs_ctxtop  # These are recognised with no record.
        ]

    def in_force(self) -> list[LoggedChange]:
        """Return the changes that the settings still hold, oldest first.

        Each has the date of the write that gave it its present value, and what the first write replaced.
        """
        held, found = self.held(), dict[str, LoggedChange]()
        for line in self._log:
            first = found.pop(line.change, None)
            if line.removed or line.change not in held:
                continue
            if first:
                # A hook that was only brought up to date, or a lean start that went further, keeps its date.
                dated = first if first.value == line.value else line
                line = replace(dated, replaced=first.replaced, earlier=_joined(first.earlier, line.earlier))
            found[line.change] = line
        return sorted(found.values(), key=lambda line: line.at)

    # Drafting

    def add(self, change: Change) -> bool:
        """Draft a change, and return whether that alters the settings."""
        altered = self._add(change)
        self._steps.append(partial(self._add, change))
        return altered

    def remove(self, key: str) -> None:
        """Draft the undoing of a change."""
        self._remove(key)
        self._steps.append(partial(self._remove, key))

    def _add(self, change: Change) -> bool:
        after, undo = change.apply(self.text, self.values, self._undos.get(change.key, Undo()))
        after = self._with_plugin(type(change), after, undo)
        # Whichever change is undone last puts back the empty file that the first one found.
        inherited = (other.empty_file for other in self._undos.values() if other.empty_file is not UNSET)
        empty_file = next(inherited, UNSET) if self.values else self._draft
        undo = replace(undo, empties=self._empties(after), empty_file=empty_file)
        if not self._accept(after, change.key, value=change.value, undo=undo):
            return False
        self._undos[change.key] = undo
        return True

    def _remove(self, key: str) -> None:
        kind, undo = kind_of(key), self._undos.get(key, Undo())
        if kind is None or (after := kind.undo(self.text, undo)) == self.text:
            return
        self._accept(self._with_plugin(kind, after, undo), key, removed=True)
        others = (pair for pair in self._undos.items() if pair[0] != key)
        self._undos = {other: edits.without_step(kept, undo) for other, kept in others}
        if not self.values and undo.empty_file is not UNSET:
            self._draft = undo.empty_file

    def _with_plugin(self, kind: type[Change], text: str, undo: Undo) -> str:
        """Add or remove the settings that load ctxtop's plugins, which all the parts of the mod share."""
        if not issubclass(kind, ModChange):
            return text
        for place, value in plugin.loading(self.path.parent, json_text.parse(text)).items():
            if value is None:
                text = edits.delete(text, place, undo)
            elif json_text.value_at(text, place) != value:
                text = edits.put(text, place, value)
        self._touches_plugin = True
        return text

    def _empties(self, after: str) -> tuple[tuple[Keys, str], ...]:
        """Return the user's empty containers that this change or an earlier one fills, with their text."""
        found = {place: source for undo in self._undos.values() for place, source in undo.empties}
        for replaced in _replaced(self.values, json_text.parse(after)):
            for place in (replaced.place[:depth] for depth in range(1, len(replaced.place) + 1)):
                if json_text.value_at(self.text, place) in ([], {}):
                    found[place] = json_text.source_at(self.text, place) or ""
        return tuple(pair for pair in found.items() if json_text.source_at(self.text, pair[0]))

    def _accept(self, after: str, key: str, **fields: Any) -> bool:
        """Make this text the draft, with a line for the log. Return False if it alters no value."""
        replaced = tuple(_replaced(self.values, json_text.parse(after)))
        if replaced:
            real = os.path.realpath(self.path)
            link = "" if real == str(self.path) else str(self.path)
            self.drafted.append(LoggedChange(0, real, key, replaced=replaced, link=link, **fields))
            self._draft = after
        return bool(replaced)

    # Showing and writing

    def diff(self) -> list[str]:
        """Return the lines of the diff, and after them one for each of the plugin's files to write."""
        lines = settings_diff(str(self.path), json_text.parse(as_json(self._found)), self.values)
        return lines + [
            f"{'changed' if path.exists() else 'new'} file {path}" for path in self._plugin_files()
        ]

    def _plugin_files(self) -> dict[Path, str]:
        return plugin.outdated(self.path.parent, self.values) if self._touches_plugin else {}

    def write(self, evidence: Expectations) -> Path | None:
        """Write the draft, and return the backup if one was made."""
        if self._found is not None and not os.access(self.path, os.W_OK):
            raise UserError(f"{self.path} is read-only, so nothing was changed")
        try:
            with locked(self._state_dir):
                self._redraft()
                plugin.write(self._plugin_files())
                backup = self._write(evidence) if self.drafted else None
                if self._touches_plugin:
                    plugin.clean_up(self.path.parent, self.values)
        except OSError as error:
            raise UserError(f"cannot write {error.filename or self.path}: {error.strerror}") from error
        return backup

    def _redraft(self) -> None:
        """Make the draft again from what is on disk now, since another program may have written meanwhile."""
        shown = self.diff()
        self._load()
        for step in self._steps:
            step()
        if _removed_lines(self.diff()) - _removed_lines(shown):
            raise UserError(f"{self.path} was changed meanwhile, so ctxtop left it alone: run this again")

    def _write(self, evidence: Expectations) -> Path | None:
        state = self._state_dir
        change_log.append_to_log(state, self._missing_from_log)  # Writing the record loses their date.
        if not self._record_is_whole:
            shutil.copy(state / change_log.RECORD_NAME, state / f"{change_log.RECORD_NAME}.damaged")
        # An entry names the same file as the log, even after a move, or it would count as missing there.
        files = {line.change: line.file for line in (*self._log, *self.drafted)}
        own = {(key, files[key]): undo for key, undo in self._undos.items()}
        # The way back is stored before a change is made, and dropped only after the change is undone.
        change_log.write_record(state, self._record | own)
        backup = None if self._found is None else back_up(self.path, self._found)
        write_settings(self.path, self._draft)
        lines = []
        for line in self.drafted:
            expected, earlier = evidence.get(line.change, (None, Earlier()))
            name = backup.name if backup else ""
            lines.append(replace(line, at=time.time(), expected=expected, earlier=earlier, backup=name))
        change_log.append_to_log(state, lines)
        change_log.write_record(state, self._other_files_record | own)
        for made in state.glob("*.json*"):
            hand_over(made)
        return backup


def _not_undone(log: list[LoggedChange]) -> dict[str, LoggedChange]:
    """Return the latest line of each change that was not undone, in the order in which they were made."""
    latest: dict[str, LoggedChange] = {}
    for line in log:
        if line.removed:
            latest.pop(line.change, None)
        else:
            latest[line.change] = line
    return latest


def _removed_lines(diff: list[str]) -> set[str]:
    """Return the lines that take something out. Only these can lose a value that the user has not seen."""
    return {line for line in diff if line.startswith("-")}


def _replaced(before: Any, after: Any, place: Keys = ()) -> Iterator[ReplacedValue]:
    """Yield the earlier value at each place that differs. A missing object counts as an empty one."""
    old: Any = {} if before is None else before
    new: Any = {} if after is None else after
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _replaced(old.get(key), new.get(key), (*place, key))
    elif before != after:
        yield ReplacedValue(place, before)


def _joined(first: Earlier, later: Earlier) -> Earlier:
    """Return what the first write recorded, with the items that a later write unloaded too."""
    unloaded = {(part.kind, part.name): part for part in (*later.unloaded, *first.unloaded)}
    return replace(first, unloaded=tuple(unloaded.values()))
