"""`plugin`: the guard, the brief, the cold warning and the `/ctxtop` command, in one plugin.

With `--mod` it also defers the tools that the user never calls, and compacts when the user has left.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

from ctxtop.changes import measures, plugin
from ctxtop.changes.change import OTHER, Change, ModChange, Pull, SetupOption, Typed
from ctxtop.changes.edits import Edit
from ctxtop.changes.kinds.brief import CompactionBrief
from ctxtop.changes.kinds.cold_warning import ColdWarning
from ctxtop.changes.kinds.compact_on_leaving import CompactOnLeaving
from ctxtop.changes.kinds.guard import Guard
from ctxtop.changes.measures import Measure
from ctxtop.clients.advice import Item
from ctxtop.core.baseline import Keys, PresentSettings
from ctxtop.core.change_log import LoggedChange
from ctxtop.core.pricing.table import Prices
from ctxtop.core.unchecked import at


class Plugin(ModChange, frozen=True):
    with_mod: bool = False
    deferred: tuple[str, ...] = ()
    """The built-in tools whose definitions the mod loads only when the model asks for them."""

    name = "plugin"
    summary = "install guard, brief, cold-warning and /ctxtop"
    heading = OTHER
    option = SetupOption("--mod", "also defer the tools that you never call, and compact when you walk away")
    always_includes = (Guard(), CompactionBrief(), ColdWarning())
    switch = plugin.switch("defer")

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        if not (typed.option or _has_mod(typed.settings)):
            return cls()
        return cls(True, tuple(item.name for item in typed.startup_use().lean if item.kind == "tool"))

    @classmethod
    def from_log(cls, value: str) -> None:
        return None

    @property
    def value(self) -> str:
        return "--mod" if self.with_mod else ""

    @property
    def includes(self) -> tuple[Change, ...]:
        return (*self.always_includes, CompactOnLeaving()) if self.with_mod else self.always_includes

    @property
    def pulls(self) -> tuple[Pull, ...]:
        included = (pull for change in self.includes for pull in change.pulls)
        return *included, *((Item("tool", name), 0) for name in self.deferred)

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        values: dict[Keys, object] = {plugin.PLUGIN_SWITCH: True}
        if self.with_mod:
            values |= {**CompactOnLeaving().edit(settings).values, self.switch: list(self.deferred)}
        return Edit(values)

    @classmethod
    def in_force(cls, settings: PresentSettings) -> tuple[Pull, ...]:
        if not settings.value(*plugin.PLUGIN_SWITCH) or any(cls.overrules(settings)):
            return ()
        deferred = cls.switched_to(settings)
        tools = tuple(map(str, deferred)) if isinstance(deferred, list) else ()
        return cls(_mod_has_defaults(settings.own), tools).pulls

    @classmethod
    def measures(cls, made: LoggedChange, others: Collection[str]) -> tuple[Measure, ...]:
        """Leave out the parts that are also set up by themselves, so that no dollar counts twice."""
        parts = (type(change) for change in cls(bool(made.value)).includes if change.name not in others)
        found = tuple(measure for part in parts for measure in part.measures(made, others))
        return (*found, measures.start_up) if made.value else found

    @classmethod
    def why_unpriced(cls, made: LoggedChange, prices: Prices) -> str:
        return ""


def _has_mod(settings: Mapping[str, Any]) -> bool:
    return at(settings, *Plugin.switch) is not None or _mod_has_defaults(settings)


def _mod_has_defaults(settings: Mapping[str, Any]) -> bool:
    """Return whether the mod runs its parts with no switches, as a copy from an earlier release does."""
    folder = at(settings, "extraKnownMarketplaces", "ctxtop", "source", "path")
    has_list = isinstance(folder, str) and Path(folder, "ctxtop-mod", plugin.DEFAULT_TOOLS_FILE).exists()
    return has_list and at(settings, *plugin.MOD_SWITCH) is True
