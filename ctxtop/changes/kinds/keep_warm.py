"""`keep-warm`: the part of the mod that refreshes a one-hour cache while the user is away."""

import re
from collections.abc import Callable, Iterator
from typing import Self

from ctxtop.analysis.levers import cache_ttl, keep_warm, warm_compaction
from ctxtop.changes import measures, plugin
from ctxtop.changes.change import BREAKS_AND_SIZE, ModChange, Typed, parse_number
from ctxtop.core import breaks
from ctxtop.core.baseline import Baseline, Setting
from ctxtop.core.messages import UserError
from ctxtop.core.model import Turn
from ctxtop.core.numbers import parse_decimal
from ctxtop.core.pricing.table import Prices
from ctxtop.draw import units

_EXAMPLE_TOKENS, _EXAMPLE_MODEL = 100_000, "claude-opus-5-6"


class KeepWarm(ModChange, frozen=True):
    hours: int = 4

    name = "keep-warm"
    argument = "[HOURS]"
    summary = "keep the cache warm over breaks of up to 4 hours"
    heading = BREAKS_AND_SIZE
    rank = 1
    lever = keep_warm.LEVER
    measure = measures.keep_warm
    by_name_only = True
    switch = plugin.switch("keepWarm")
    oldest_client = "2.1.345"
    overruled_by = ("FORCE_PROMPT_CACHING_5M", "DISABLE_PROMPT_CACHING")
    stops_at_once = True

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        if not typed.value:
            return cls()
        wanted = f"setup keep-warm takes a whole number of hours from 1 to 24, not {typed.value!r}"
        number = re.sub(r" *h(ours?)?$", "", typed.value.lower())
        hours = parse_number(parse_decimal, number, 1, 24, wanted)
        if hours % 1:
            raise UserError(wanted)
        return cls(int(hours))

    @classmethod
    def for_setting(cls, setting: Setting) -> Self:
        return cls(int(setting)) if setting else cls()

    @property
    def setting(self) -> int:
        return self.hours

    def notes(self, before: Baseline, latest_turn: Callable[[], Turn | None]) -> Iterator[str]:
        turn = latest_turn()
        yield self._most_cost(turn)
        yield (
            "Pings are sent while you are away. Anthropic's API documentation recommends such "
            "requests, but nothing published settles whether a subscription allows them."
        )
        lifetime = cache_ttl.SECONDS.get(str(before.pulled.get(cache_ttl.LEVER.name)), turn and turn.ttl)
        if lifetime and lifetime != breaks.PING_TTL:
            yield "Your cache lasts five minutes, so `keep-warm` will send nothing without `cache-ttl 1h`."
        if warm_compaction.LEVER.name in before.pulled:
            size = units.tokens(breaks.LARGE_CONTEXT_TOKENS)
            yield f"Contexts from {size} are compacted when you leave, so only smaller ones are kept warm."

    def _most_cost(self, turn: Turn | None) -> str:
        model, rates = (turn.model, turn.rates) if turn and turn.rates else (_EXAMPLE_MODEL, None)
        rates = rates or Prices().rates(model, None)
        assert rates
        size = units.tokens(_EXAMPLE_TOKENS)
        pings = breaks.max_pings(self.hours, rates.read, rates.write_1h)
        most, rewrite = (
            units.about_dollars(price * _EXAMPLE_TOKENS) for price in (pings * rates.read, rates.write_1h)
        )
        return (
            f"A break costs at most {units.count(pings, 'ping')}: {most} for each {size} "
            f"of context on {model}, to spare a rewrite of {rewrite}. A ping that finds the cache gone "
            "costs that rewrite, and is the last one."
        )
