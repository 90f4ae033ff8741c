"""The next turn, the cache and the coming compaction, as they stood at one turn. All are estimates.

It looks only at the latest turns, so it is cheap enough for every key and every tick of the clock.
"""

from math import ceil
from typing import Literal

from msgspec import Struct

from ctxtop.analysis.levers.compact_earlier import TERMS, WORTH_COMPACTING_TOKENS, risk
from ctxtop.analysis.recording import HEAD, KEPT, tokens_in
from ctxtop.analysis.replay.priced_thread import TurnBill
from ctxtop.core.model import Risk, Thread, Turn
from ctxtop.ledger.cache import ONE_HOUR
from ctxtop.ledger.forecast import HISTORY, Forecast, forecast

NextStep = Literal["go on", "compact", "clear"]

NEAR_SHARE = 0.9
"""From this share of the compaction point on, one large result can start a compaction."""
FADED_SHARE = 0.6
"""The share of the window at which the attention band ends. The band is a rule of thumb."""
SOON_TURNS = 10
QUICK_PAYBACK = 20


class Cache(Struct, frozen=True):
    """What the provider's cache holds of a thread, and for how long."""

    ttl: int | None
    """The lifetime in seconds, or None if it has no fixed one."""
    seconds_left: float | None
    """This is 0 once the cache has expired, and None if the time or the lifetime is unknown."""
    tokens: int
    lapse_usd: float | None
    """What the next turn costs more if the cache has expired."""

    @property
    def lapsed(self) -> bool:
        return self.seconds_left == 0


class Outlook(Struct, frozen=True):
    """What lies ahead of a thread, and the advice that follows from it."""

    size: int
    """The context that the next turn will send."""
    compact_at: int | None
    forecast: Forecast | None
    """None while there is too little growth to go by, or if automatic compaction is off."""
    next_usd: float | None
    """The cost of the next turn, with a reply of the usual length and the cache as it is now."""
    cache: Cache | None
    """None if the provider does not cache."""
    compact_usd: float | None
    """What compacting now costs: the summary, the new cache, and reading files again."""
    payback_turns: int | None
    """None if the model is unpriced, or compacting would free too little."""
    advice: NextStep
    reason: str
    frees: int = 0
    """The tokens that a compaction now would take out of the context."""

    @property
    def near_compaction(self) -> bool:
        return _near(self.size, self.compact_at, self.forecast)

    @property
    def risk(self) -> Risk:
        """Return the risk of compacting now. A compaction that is due anyway is no worse at a pause."""
        is_cold = self.cache and self.cache.lapsed and self.size >= WORTH_COMPACTING_TOKENS
        return "medium" if self.near_compaction or is_cold else risk(self.size)


def outlook(thread: Thread, turn: int, now: float) -> Outlook:
    """Look ahead from `turn`. For a turn before the last, ignore `now` and everything that came later."""
    turn = min(turn, len(thread.turns))
    if turn < 1:
        size = 0 if thread.turns else sum(thread.upcoming)
        return Outlook(size, thread.window.compact_at, None, None, None, None, None, "go on", "No turn yet.")
    recent = thread.turns[max(0, turn - HISTORY) : turn]
    last, is_latest = recent[-1], turn == len(thread.turns)
    window = thread.window_of(last.model)
    reply = round(sum(t.usage.output for t in recent if t.usage) / len(recent))
    parts = thread.upcoming if is_latest else last.composition
    size = sum(parts) + (last.usage.output if last.usage and not is_latest else 0)
    compacted = is_latest and thread.just_compacted
    ahead = forecast([t.size for t in recent], [t.started for t in recent], window.compact_at, size)

    head, kept = tokens_in(parts, HEAD), tokens_in(parts, KEPT)
    frees_much = TERMS.is_worthwhile(size - kept)
    held = min(_cached(last), head if compacted else size)
    left = cache_seconds_left(thread, now) if is_latest else _seconds_left(last, last.request.timestamp)

    next_usd = lapse_usd = compact_usd = payback = None
    if last.rates and last.usage:
        cached = size if held else 0
        bill = TurnBill(
            last.rates, size, 0 if left == 0 else held, cached, reply, float(last.ttl == ONE_HOUR)
        )
        next_usd, lapse_usd = bill.paid, bill.cost(size, 0, cached) - bill.cost(size, held, cached)
        if frees_much:
            compact_usd, payback = _compacting(bill, head, kept)
    cache = Cache(last.ttl, left, held, lapse_usd) if held else None

    advice: NextStep = "go on"
    if thread.kind == "subagent":
        reason = "A subagent's context is dropped when its task ends."
    elif compacted:
        reason = "It has just been compacted."
    elif not frees_much:
        reason = "Compacting would free little."
    else:
        near = _near(size, window.compact_at, ahead)
        advice, reason = _advise(size, window.gauge, near, bool(cache and cache.lapsed), payback)
    frees = max(size - _size_after_compaction(kept), 0)
    return Outlook(
        size, window.compact_at, ahead, next_usd, cache, compact_usd, payback, advice, reason, frees
    )


def cache_seconds_left(thread: Thread, now: float) -> float | None:
    """Count down from the last turn or ping. Return None if its time or the cache's lifetime is unknown."""
    return _seconds_left(thread.turns[-1], now, thread.pings)


def _size_after_compaction(kept: int) -> int:
    return kept + TERMS.summary + TERMS.restored


def _cached(last: Turn) -> int:
    """Return the tokens in the cache. One with no fixed lifetime holds them all, and reports no write."""
    if last.usage is None:
        return 0
    return last.size if last.ttl is None and last.usage.cache_read else max(0, last.size - last.usage.input)


def _seconds_left(last: Turn, now: float | None, pings: tuple[float, ...] = ()) -> float | None:
    if now is None or last.started is None or last.ttl is None:
        return None
    renewed = max((last.started, *pings[-1:]))
    return min(max(renewed + last.ttl - now, 0.0), last.ttl)


def _compacting(bill: TurnBill, head: int, kept: int) -> tuple[float, int | None]:
    """Return what a compaction costs and after how many turns that is won back, as the lever does."""
    small = _size_after_compaction(kept)

    def warm(size: int) -> float:
        cached = size if bill.cached else 0
        return bill.cost(size, cached, cached)

    first = bill.cost(small, min(head, bill.read), small if bill.cached else 0)
    cost = bill.compacting(TERMS, bill.size, bill.read, small) + first - warm(small)
    # Going on has its own cost in the first turn: writing what is pending, or all of a lapsed cache.
    spared, each_turn = bill.paid - warm(bill.size), warm(bill.size) - warm(small)
    return cost, max(1, ceil((cost - spared) / each_turn)) if each_turn > 0 else None


def _near(size: int, compact_at: int | None, ahead: Forecast | None) -> bool:
    if compact_at is None:
        return False
    return size >= compact_at * NEAR_SHARE or (ahead is not None and ahead.turns.likely <= SOON_TURNS)


def _advise(size: int, gauge: int, near: bool, lapsed: bool, payback: int | None) -> tuple[NextStep, str]:
    """Give the advice and its reason, for a context that a compaction would shrink by much."""
    if lapsed and size >= WORTH_COMPACTING_TOKENS:
        return "clear", "The cache has expired. Going on pays for it all again. In mid-task, compact."
    if near:
        return "compact", "It will soon compact by itself. Do it at a pause instead."
    if payback is not None and payback <= QUICK_PAYBACK and size >= TERMS.at:
        turns = "at once" if payback == 1 else f"in ≈{payback} turns"
        return "compact", f"The context is large, and compacting pays back {turns}."
    if size >= max(gauge * FADED_SHARE, TERMS.at):
        return "compact", "The window is over 60% full. As a rule of thumb, attention fades by then."
    if payback is not None and payback > QUICK_PAYBACK:
        return "go on", f"There is room, and compacting needs ≈{payback} turns to pay back."
    return "go on", "There is room, and a summary would lose detail."
