"""`compact-window`: the size at which Claude Code compacts by itself, even in the middle of a prompt.

It has no `in_force`. Claude Code always compacts somewhere, so the client's own baseline has that point.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from ctxtop.analysis.levers import compact_earlier
from ctxtop.changes import measures
from ctxtop.changes.change import BREAKS_AND_SIZE, Change, Overrule, Typed, entries_for, parse_number
from ctxtop.changes.edits import Edit
from ctxtop.clients.claude.compaction_point import RESERVE
from ctxtop.clients.claude.settings import LARGEST_WINDOW, SMALLEST_WINDOW
from ctxtop.core.baseline import Baseline, Keys, PresentSettings, Setting
from ctxtop.core.model import Turn
from ctxtop.core.numbers import parse_tokens
from ctxtop.core.unchecked import at

_KEY = "autoCompactWindow"


class CompactWindow(Change, frozen=True):
    tokens: int
    may_raise: bool = False
    """Whether it may raise the setting at the top. It may when the user typed the size, and not in a plan."""

    name = "compact-window"
    argument = "N"
    summary = "compact at a smaller size, even in mid-prompt"
    heading = BREAKS_AND_SIZE
    rank = 5
    lever = compact_earlier.LEVER
    places = ((_KEY,),)
    overruled_by = ("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "DISABLE_AUTO_COMPACT", "DISABLE_COMPACT")
    measure = measures.compact_window

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        wanted = "setup compact-window takes a number of tokens from 100k to 1M, as Claude Code does"
        tokens = parse_number(parse_tokens, typed.value, SMALLEST_WINDOW, LARGEST_WINDOW, wanted)
        return cls(int(tokens), may_raise=True)

    @classmethod
    def for_setting(cls, setting: Setting) -> Self | None:
        tokens = int(setting or 0) + RESERVE
        return cls(tokens) if SMALLEST_WINDOW <= tokens <= LARGEST_WINDOW else None

    @property
    def value(self) -> str:
        return str(self.tokens)

    @property
    def setting(self) -> int:
        return self.tokens - RESERVE

    @property
    def how(self) -> str:
        return f"Run `{self.command}`: Claude Code compacts {RESERVE:,} tokens below its setting."

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        kept = dict(self._smaller_windows(settings))
        return Edit({place: self.tokens for place in _places(settings) if place not in kept})

    def _smaller_windows(self, settings: Mapping[str, Any]) -> Iterator[tuple[Keys, int]]:
        """Yield the windows that stay as they are, because they already compact earlier."""
        for place in _places(settings):
            window = at(settings, *place)
            follows_the_top = self.may_raise and window == settings.get(_KEY)
            is_smaller = isinstance(window, int | float) and SMALLEST_WINDOW <= window < self.tokens
            if is_smaller and not follows_the_top:
                yield place, int(window)

    def notes(self, before: Baseline, latest_turn: Callable[[], Turn | None]) -> Iterator[str]:
        for place, window in self._smaller_windows(before.settings.own):
            yield f"The setting {'.'.join(place)} stays at {window:,}, since it already compacts earlier."
        source, percent = before.settings.find("env", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
        if percent:
            yield f"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE is set in {source}, so compaction may come even earlier."

    @classmethod
    def overrules(cls, settings: PresentSettings, model: str = "") -> Iterator[Overrule]:
        yield from super().overrules(settings, model)
        source, enabled = settings.find("autoCompactEnabled")
        if enabled is False:
            yield Overrule(("autoCompactEnabled",), source, enabled)


def _places(settings: Mapping[str, Any]) -> list[Keys]:
    """Return the setting at the top, and each model's own, which overrules it."""
    own = (("modelSettings", name, _KEY) for name in entries_for("", settings))
    return [(_KEY,), *(place for place in own if at(settings, *place) is not None)]
