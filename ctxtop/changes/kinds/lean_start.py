"""`lean-start`: leave out the optional tools and the skill descriptions that no session used."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from ctxtop.changes import measures, plugin
from ctxtop.changes.change import CONTEXT, Change, Pull, StartupUse, Typed
from ctxtop.changes.edits import Edit
from ctxtop.clients.advice import Item
from ctxtop.core.baseline import Baseline, Keys
from ctxtop.core.change_log import LoggedChange
from ctxtop.core.messages import UserError
from ctxtop.core.model import Turn
from ctxtop.core.pricing.table import Prices
from ctxtop.core.unchecked import at, table_at
from ctxtop.draw.units import count


class LeanStart(Change, frozen=True):
    trimmed: tuple[tuple[Item, int], ...] = ()
    """Each item, with the tokens of it that stay."""
    sessions: int = 0
    """The number of sessions that it goes by."""

    name = "lean-start"
    summary = "leave out the tools and skills that you never use"
    heading = CONTEXT
    measure = measures.start_up

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        use = typed.startup_use()
        if not use.sessions:
            raise UserError("lean-start goes by your sessions, and there is none yet")
        if use.why_unknown:
            raise UserError(
                f"lean-start cannot tell what you never use ({use.why_unknown}): "
                "name each item yourself with `ctxtop setup drop`"
            )
        return cls(_without_handled(use.lean, typed.settings), use.sessions)

    @classmethod
    def from_log(cls, value: str) -> None:
        return None

    @classmethod
    def from_use(cls, use: StartupUse, baseline: Baseline) -> Sequence[Self]:
        loaded = {item: stays for item, stays in use.lean.items() if item not in baseline.trimmed}
        change = cls(_without_handled(loaded, baseline.settings.own), use.sessions)
        return [change] if change.trimmed else []

    @property
    def pulls(self) -> tuple[Pull, ...]:
        return self.trimmed

    @property
    def why(self) -> str:
        parts = []
        if tools := self._names("tool"):
            parts.append(f"takes out {count(len(tools), 'built-in tool')}")
        if skills := self._names("skill"):
            parts.append(f"lists {count(len(skills), 'skill')} by name alone")
        return f"It {' and '.join(parts)}. No session used them."

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        skills: dict[Keys, object] = {("skillOverrides", name): "name-only" for name in self._names("skill")}
        return Edit(skills, [(("permissions", "deny"), name) for name in self._names("tool")])

    def notes(self, before: Baseline, latest_turn: Callable[[], Turn | None]) -> Iterator[str]:
        if self.trimmed and self.sessions:
            yield f"`{self.name}` takes out only what none of your {count(self.sessions, 'session')} used."

    def _names(self, kind: str) -> list[str]:
        return [item.name for item, _ in self.trimmed if item.kind == kind]

    @classmethod
    def why_unpriced(cls, made: LoggedChange, prices: Prices) -> str:
        return (
            "" if made.earlier.unloaded else "no session from before it recorded the size of what it took out"
        )


def _without_handled(lean: Mapping[Item, int], settings: Mapping[str, Any]) -> tuple[tuple[Item, int], ...]:
    """Leave out the skills whose listing the user has set, and the tools that the mod defers."""
    deferred = at(settings, *plugin.switch("defer"))
    handled = {Item("skill", name) for name in table_at(settings, "skillOverrides")}
    if isinstance(deferred, list):
        handled |= {Item("tool", str(name)) for name in deferred}
    return tuple((item, stays) for item, stays in lean.items() if item not in handled)
