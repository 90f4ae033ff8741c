"""The edits that changes make to the text of Claude Code's settings, and the reverse of each."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ctxtop.changes import json_text, launcher
from ctxtop.changes.json_text import ValuePath, value_at
from ctxtop.core.baseline import Keys
from ctxtop.core.change_log import Undo, WrittenValue
from ctxtop.core.messages import UserError
from ctxtop.core.unchecked import at


class SettingsHook(Struct, frozen=True):
    """A hook in the settings that runs a subcommand of ctxtop."""

    event: str
    subcommand: str
    matcher: str = ""
    timeout: int = 10
    options: tuple[str, ...] = ()

    def commands_in(self, values: Any) -> list[str]:
        """Return the installed commands that run this subcommand on this event, whatever their options."""
        return [entry["command"] for _, entry in self._find(at(values, "hooks", self.event))]

    def install(self, text: str) -> str:
        """Add the hook. One that is there already is brought up to date where it stands."""
        wanted = launcher.hook_entry(self.subcommand, *self.options)
        entry = {**wanted, "timeout": self.timeout}
        places = self._places(text)
        for double in reversed(places[1:]):
            text = _delete_hook(text, double)
        if places:
            place, group = places[0], value_at(text, places[0][:3])
            for key, value in wanted.items():
                text = json_text.put(text, [*place, key], value)
            if group.get("matcher", "") == self.matcher:
                return text
            if len(group["hooks"]) == 1:
                return json_text.put(text, [*place[:3], "matcher"], self.matcher)
            # The user's own hooks share the matcher, so this hook moves to a group of its own.
            entry, text = value_at(text, place), _delete_hook(text, place)
        groups = _container(text, ("hooks", self.event), list)
        matcher = {"matcher": self.matcher} if self.matcher else {}
        return json_text.put(text, ["hooks", self.event, len(groups)], {**matcher, "hooks": [entry]})

    def uninstall(self, text: str, undo: Undo) -> str:
        for place in reversed(self._places(text)):
            text = _delete_if_empty(_delete_hook(text, place), place[:2], undo)
        return text

    def _places(self, text: str) -> list[ValuePath]:
        return [place for place, _ in self._find(_container(text, ("hooks", self.event), list))]

    def _find(self, groups: object) -> list[tuple[ValuePath, Any]]:
        return [
            (("hooks", self.event, g, "hooks", h), entry)
            for g, group in enumerate(groups if isinstance(groups, list) else ())
            if isinstance(at(group, "hooks"), list)
            for h, entry in enumerate(group["hooks"])
            if launcher.runs(at(entry, "command"), self.subcommand)
        ]


class Edit(Struct, frozen=True):
    """What a change puts into the settings."""

    values: Mapping[Keys, object] = field(default_factory=dict)
    entries: Sequence[tuple[Keys, object]] = ()
    """Entries to add to lists, each with the place of its list."""
    hooks: Sequence[SettingsHook] = ()

    def apply(self, text: str, undo: Undo) -> tuple[str, Undo]:
        """Return the edited text and the way back.

        `undo` comes from the last time that this change was made, so the way back leads to the first state.
        """
        written, added = dict(undo.values), list(undo.entries)
        for place, value in self.values.items():
            current = value_at(text, place)
            if current == value:
                continue
            is_ours = place in written and written[place].written == current
            before = written[place].before if is_ours else json_text.source_at(text, place)
            text, written[place] = put(text, place, value), WrittenValue(before, value)
        for place, entry in self.entries:
            if entry not in (listed := _container(text, place, list)):
                text = json_text.put(text, [*place, len(listed)], entry)
                added.append((place, entry))
        for hook in self.hooks:
            text = hook.install(text)
        return text, replace(undo, values=tuple(written.items()), entries=tuple(added))


def revert(text: str, undo: Undo) -> str:
    """Take out the recorded values and entries. A value that the user has changed since stays."""
    for place, entry in reversed(undo.entries):
        if isinstance(listed := value_at(text, place), list) and entry in listed:
            text = delete(text, [*place, listed.index(entry)], undo)
    for place, value in reversed(undo.values):
        if value_at(text, place) == value.written:
            text = restore(text, place, value.before, undo)
    return text


def without_step(undo: Undo, removed: Undo) -> Undo:
    """Return a change's way back after another change is removed.

    Where it had replaced the removed change's value, it now leads to the value before both.
    """
    under, values = dict(removed.values), []
    for place, value in undo.values:
        first = under.get(place)
        covers_it = first is not None and value.before == json.dumps(first.written)
        values.append((place, WrittenValue(first.before, value.written) if first and covers_it else value))
    return replace(undo, values=tuple(values))


def put(text: str, place: Keys, value: object) -> str:
    """Set a value, or raise `UserError` if one of its parents is not an object."""
    _container(text, place[:-1], dict)
    return json_text.put(text, place, value)


def restore(text: str, place: ValuePath, before: str | None, undo: Undo) -> str:
    """Put back a value as it was spelled, or remove it if there was none."""
    return delete(text, place, undo) if before is None else json_text.replace_source(text, place, before)


def delete(text: str, place: ValuePath, undo: Undo) -> str:
    """Remove the value and any parents that become empty. Keep the parents that were empty before."""
    if json_text.source_at(text, place) is None:
        return text
    return _delete_if_empty(json_text.delete(text, place), place[:-1], undo)


def _delete_if_empty(text: str, place: ValuePath, undo: Undo) -> str:
    if not place or value_at(text, place):
        return text
    as_it_was = next((source for empty, source in undo.empties if empty == tuple(place)), None)
    return restore(text, place, as_it_was, undo)


def _delete_hook(text: str, place: ValuePath) -> str:
    """Remove a hook, and its group if it was the only one there."""
    is_alone = len(value_at(text, place[:-1])) == 1
    return json_text.delete(text, place[:-2] if is_alone else place)


def _container(text: str, place: Keys, kind: type) -> Any:
    """Return the list or object at this place, or an empty one if nothing is there."""
    if not place:
        return {}
    _container(text, place[:-1], dict)
    found = kind() if json_text.source_at(text, place) is None else value_at(text, place)
    if not isinstance(found, kind):
        wanted = "a list" if kind is list else "an object"
        raise UserError(
            f"{'.'.join(place)} in Claude Code's settings is not {wanted}, so nothing was changed"
        )
    return found
