"""How the user works now. A plan looks forward, so it prices all the recorded work in that way."""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from ctxtop.analysis.recording import SessionRecording, Tariff
from ctxtop.analysis.repricing import on_model
from ctxtop.core.pricing.table import Prices

_DAY = 86_400
LATELY_SECONDS = 14 * _DAY
"""The sessions that ended within this time of the newest show how the user works now."""
_UPDATED_WITHIN = 60 * _DAY
"""A client updates itself, so one that last ran longer ago than this is taken to be today's."""


class Habits(Struct, frozen=True):
    """What one client's latest sessions have in common."""

    models: dict[str, str]
    """For each family of models that is in use, such as Opus, the member that was used last."""
    main_families: frozenset[str]
    """The families that main threads run on."""
    main_model: str
    """The model that main threads run on most."""
    ttl: int | None
    """The usual lifetime of the main thread's cache."""
    idle_compaction: bool
    """The client compacts a large context by itself during a break."""
    version: str
    """The client's version, or "" if it has not run for so long that it will have updated itself."""

    def tariff_now(self, tariff: Tariff, main: bool, prices: Prices) -> Tariff:
        """Return today's price of the same work. A main thread leaves a family that is no longer in use."""
        family = family_of(tariff.model, prices)
        model = self.models.get(family, tariff.model)
        if main and family not in self.main_families:
            model = self.main_model
        return on_model(tariff, model, prices) or tariff


def habits_of(latest: Iterable[SessionRecording], prices: Prices, now: float) -> Habits:
    """Read the habits from those of one client's sessions that ended lately, which are given oldest first."""
    last_used: dict[str, float] = {}
    main_turns: Counter[str] = Counter()
    lifetimes: Counter[int | None] = Counter()
    idle_compaction, version = False, ""
    for session in latest:
        idle_compaction |= any(made.idle for made in session.main.compactions)
        version = session.version if session.ended > now - _UPDATED_WITHIN else ""
        for thread, turn in ((it, turn) for it in session.threads for turn in it.turns):
            tariff = thread.tariffs[turn.tariff]
            if tariff.rates:
                last_used[tariff.model] = max(last_used.get(tariff.model, 0), turn.started or 0)
                if thread.main:
                    main_turns[tariff.model] += 1
                    lifetimes[turn.ttl] += 1
    models = {family_of(model, prices): model for model in sorted(last_used, key=last_used.__getitem__)}
    usual = max(main_turns, key=main_turns.__getitem__, default="")
    return Habits(
        models=models,
        main_families=frozenset(family_of(model, prices) for model in main_turns),
        main_model=models.get(family_of(usual, prices), ""),
        ttl=max(lifetimes, key=lifetimes.__getitem__, default=None),
        idle_compaction=idle_compaction,
        version=version,
    )


def family_of(model: str, prices: Prices) -> str:
    """Return a model's id without its numbers, so that `claude-opus-4-6` gives `claude-opus`."""
    known = prices.model(model)
    return "-".join(re.findall(r"[a-z]{2,}", known.id if known else model))
