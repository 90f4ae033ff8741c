"""`statusline`: the context and the cache's countdown, under Claude Code's prompt."""

from collections.abc import Mapping
from typing import Any, Self

from ctxtop.changes import edits, json_text, launcher
from ctxtop.changes.change import OTHER, Change, SetupOption, Typed
from ctxtop.changes.edits import Edit
from ctxtop.core.change_log import Undo
from ctxtop.core.messages import UserError
from ctxtop.core.unchecked import at

_PLACE = ("statusLine",)
_COMMAND = (*_PLACE, "command")
_REPAINT_SECONDS = 10
"""Without an interval Claude Code repaints only on events, and the countdown stands still."""


class StatusLine(Change, frozen=True):
    replace: bool = False

    name = "statusline"
    summary = "show the context and the cache under the prompt"
    heading = OTHER
    option = SetupOption("--replace", "take the place of another status line")
    places = (_PLACE,)
    runs_ctxtop = True
    is_saving = False

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        return cls(bool(typed.option))

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        if at(settings, *_PLACE) and not self.replace:
            raise UserError("another status line is already set: add --replace to take its place")
        command = launcher.command("statusline")
        return Edit({_PLACE: {"type": "command", "command": command, "refreshInterval": _REPAINT_SECONDS}})

    def apply(self, text: str, settings: Mapping[str, Any], undo: Undo) -> tuple[str, Undo]:
        if _is_ours(text):
            return json_text.put(text, _COMMAND, launcher.command("statusline")), undo
        return super().apply(text, settings, undo)

    @classmethod
    def undo(cls, text: str, undo: Undo) -> str:
        """Go by the command alone, since the user may have changed the line's padding or interval."""
        recorded = dict(undo.values).get(_PLACE)
        return (
            edits.restore(text, _PLACE, recorded.before if recorded else None, undo)
            if _is_ours(text)
            else text
        )


def _is_ours(text: str) -> bool:
    return launcher.runs(json_text.value_at(text, _COMMAND), "statusline")
