"""`effort`: how much the model thinks."""

import re
from collections.abc import Mapping
from typing import Any, Self

from ctxtop.analysis.levers import lower_effort
from ctxtop.changes.change import MODELS, Change, Pull, Typed, entries_for
from ctxtop.changes.edits import Edit
from ctxtop.core.baseline import Keys, PresentSettings
from ctxtop.core.change_log import LoggedChange
from ctxtop.core.messages import UserError
from ctxtop.core.pricing.ids import normalise
from ctxtop.core.pricing.table import Prices
from ctxtop.core.unchecked import at

_KEY = "effortLevel"
_LEVELS = ("low", "medium", "high", "xhigh")
_FAMILIES = ("opus", "sonnet", "haiku", "fable")
"""Each of these names stands for the newest model of its family."""
_OLDER_MODEL = re.compile(r"claude-(3-.*|\w+-4.*|\w+-5|fable-5-1)")
"""Only these models follow the setting at the top. Later ones need an entry under `modelSettings`."""
_PINNED_MODELS = ("claude-opus-5-5", "claude-sonnet-5-5")
"""These models need an entry, and no family name stands for them any more."""


class Effort(Change, frozen=True):
    level: str = "low"

    name = "effort"
    argument = "LEVEL"
    summary = "set how much the model thinks: low to xhigh"
    heading = MODELS
    lever = lower_effort.LEVER
    places = ((_KEY,),)
    overruled_by = ("CLAUDE_CODE_EFFORT_LEVEL", "lockedEffortLevel")

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        if typed.value.lower() not in _LEVELS:
            raise UserError("setup effort takes a level: low, medium, high or xhigh")
        return cls(typed.value.lower())

    @property
    def value(self) -> str:
        return self.level

    @property
    def pulls(self) -> tuple[Pull, ...]:
        return super().pulls if self.level == "low" else ()

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        models = dict.fromkeys([*entries_for("", settings), *_FAMILIES, *_PINNED_MODELS])
        places: list[Keys] = [(_KEY,), *(("modelSettings", model, _KEY) for model in models)]
        return Edit(dict.fromkeys(places, self.level))

    @classmethod
    def adds_nothing(cls, settings: PresentSettings, model: str) -> bool:
        levels = [at(settings.own, "modelSettings", name, _KEY) for name in entries_for(model, settings.own)]
        if _OLDER_MODEL.fullmatch(normalise(model)):
            levels.append(settings.own.get(_KEY))
        is_low = "low" in (next(filter(None, levels), None), settings.value("maxEffortLevel"))
        return is_low or super().adds_nothing(settings, model)

    @classmethod
    def why_unpriced(cls, made: LoggedChange, prices: Prices) -> str:
        return "no transcript shows how much more the model would have thought"
