"""Compact on coming back to a large context whose cache has expired.

Going on would write all of it to the cache again, and then carry it. A compaction reads it once at the
plain price. The warning comes when that rewrite costs over a dollar, and it saves only if you then
compact. The figure assumes that you do, on 100,000 tokens or more.
"""

from msgspec.structs import replace

from ctxtop.analysis.levers.compact_earlier import TERMS, WORTH_COMPACTING_TOKENS
from ctxtop.analysis.levers.lever import Effect, Lever, PolicyInput, has_lifetime

_WARNS_AT_USD = 1


def policy(given: PolicyInput, _: None) -> Effect:
    thread = given.thread
    for turn in reversed(thread.turns if thread.main else ()):
        if (rates := thread.tariffs[turn.tariff].rates) and (price := rates.write(turn.ttl)):
            at = max(WORTH_COMPACTING_TOKENS, round(_WARNS_AT_USD / price))
            return Effect(cold=replace(TERMS, at=at)) if thread.peak >= at else Effect()
    return Effect()


LEVER = Lever(
    __name__,
    __doc__,
    "Warn after a long break",
    risk="medium",
    policy=policy,
    fits=has_lifetime,
    plan_only=True,
    goes_with="brief",
    habit="compact when warned",
    why="It warns before a prompt rewrites a large expired cache. It saves this only if you then compact.",
)
