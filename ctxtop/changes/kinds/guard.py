"""`guard`: the part of the mod that folds noise in shell output."""

from collections.abc import Mapping
from typing import Any, Self

from ctxtop.analysis.levers import bash_cap, guard
from ctxtop.changes import launcher, measures, plugin
from ctxtop.changes.change import CONTEXT, ModChange, SetupOption, Typed
from ctxtop.changes.edits import Edit, SettingsHook
from ctxtop.core.change_log import Undo
from ctxtop.core.messages import UserError

_RETIRED_HOOK = SettingsHook("PostToolUse", "guard")
"""Earlier releases installed the guard as this hook, which now does nothing."""


class Guard(ModChange, frozen=True):
    cap: int | None = None
    """Output up to this many tokens passes whole. With None, the guard follows ctxtop's own settings."""

    name = "guard"
    summary = "fold the noise in shell output"
    heading = CONTEXT
    option = SetupOption(
        "--set", "the tokens of output that pass whole (default: your settings)", "bash-cap=N"
    )
    lever = guard.LEVER
    switch = plugin.switch("guard")
    measure = measures.guard

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        return cls(_parse_cap(str(typed.option)) if typed.option else None)

    @classmethod
    def from_log(cls, value: str) -> Self:
        return cls.parse(Typed(option=value))

    @property
    def value(self) -> str:
        return f"bash-cap={self.cap}" if self.cap else ""

    @property
    def words(self) -> list[str]:
        return [self.name, "--set", self.value] if self.cap else [self.name]

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        return Edit({self.switch: self.cap or _retired_cap(settings) or True})

    def apply(self, text: str, settings: Mapping[str, Any], undo: Undo) -> tuple[str, Undo]:
        return super().apply(_RETIRED_HOOK.uninstall(text, undo), settings, undo)

    @classmethod
    def undo(cls, text: str, undo: Undo) -> str:
        return _RETIRED_HOOK.uninstall(super().undo(text, undo), undo)


def _parse_cap(typed: str) -> int:
    name, _, size = typed.partition("=")
    try:
        if name.strip().lower().replace("_", "-") == bash_cap.LEVER.name:
            return int(bash_cap.DIAL.parse(size.strip()))
        wanted = "a number of tokens"
    except ValueError as error:
        wanted = str(error)
    raise UserError(f"--set takes bash-cap=N, where N is {wanted}, not {typed!r}")


def _retired_cap(settings: Mapping[str, Any]) -> int | None:
    """Return the cap that the user gave to the guard of an earlier release, if any."""
    for command in _RETIRED_HOOK.commands_in(settings):
        found = launcher.invocation(command)
        size = found.options[-1].rpartition("=")[2] if found and found.options else ""
        if size.isdecimal():
            return int(size)
    return None
