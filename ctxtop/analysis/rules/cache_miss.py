"""The prompt cache was lost, and the context was paid for in full again.

What it spots: A cache miss that no compaction caused, of {tokens}+ tokens. It adds no token-turns. Its cost
is what the miss cost beyond a cache read, less the price of the fix: the dearer writes of a longer
lifetime, the pings, or a compaction before the break. It is certain only where a setting would have
prevented it with no foresight and no loss: an hour's lifetime that clearly pays in a conversation with
several such pauses, or pings that keep an hour's cache warm.

Why it costs: Writing a token costs 12 to 80 times as much as reading it, so one miss can cost as much as
dozens of turns.

What to do: Use a longer cache lifetime or `keep-warm` if you often pause, and compact or clear before a
long break. Change the model and the settings when the context is small.

When it is fine: When the pause or the change was worth the price, or was the client's own doing.
"""

from collections.abc import Iterator
from math import ceil

from ctxtop.analysis.rules._scan import Hit, Limits, Scan, Waste
from ctxtop.analysis.rules._words import ASK_THE_PLAN, tokens
from ctxtop.core.breaks import PING_AFTER
from ctxtop.core.model import Event, Turn
from ctxtop.draw.units import about_dollars, count
from ctxtop.ledger.cache import FIVE_MINUTES, ONE_HOUR

HEADING = "Cache"
THRESHOLDS = {"tokens": 5_000}

_DEFAULT_PINGS = 4
"""How many pings `keep-warm` sends in one break, unless the user sets its hours."""
_CLEAR_GAIN = 0.25
"""An hour's lifetime clearly pays if this share of the misses' cost is left after its dearer writes."""
SUMMARY, RESTORED = 4_500, 18_200
"""The tokens that a compaction writes, and those that come back after it (scripts/backtest_compaction.py)."""
_SMALL = "when the context is small, as after `{clear}` or `{compact}`."
_CAUSES = {
    "model-changed": ("when the model changed", f"Each model has its own cache: switch {_SMALL}"),
    "tools-changed": ("when the list of tools changed", "Connect servers and load tools at the start."),
    "tools-loaded": ("when a search added tools", "Have the tools that a task needs loaded at its start."),
    "system-changed": ("when the system prompt changed", f"Restart, or change plugins and modes, {_SMALL}"),
    "messages-changed": ("when an earlier message changed", f"Restart, or change settings, {_SMALL}"),
    "lifetime-changed": ("when the cache's lifetime flipped", "Set the lifetime, so that it stays the same."),
    "speed-changed": ("when fast mode was switched", f"Switch it {_SMALL}"),
    "effort-changed": ("when the effort changed", f"Change it {_SMALL}"),
    "thinking-changed": ("when the thinking setting changed", f"Change it {_SMALL}"),
    "account-changed": ("after a new login", f"Each account has its own cache: log in {_SMALL}"),
    "upgraded": ("when the client was upgraded", f"Restart into a new version {_SMALL}"),
    "resumed": ("when the session was resumed", "Keep a large session open, or `{compact}` before leaving."),
    "thinking-dropped": ("when a new prompt had the earlier thinking dropped", ""),
    "uncached": ("because a request did not cache them", "If it recurs, see whether a proxy stops caching."),
    "unknown": ("for a reason that the transcript does not give", "If it recurs, look for a proxy."),
}


def check(scan: Scan, limits: Limits) -> Iterator[Hit]:
    misses = [e for e in scan.thread.events if e.kind == "cache-miss" and e.cause != "compaction"]
    turns = scan.thread.turns
    held = [e for e in misses if e.cause == "expired" and _an_hour_would_hold(*turns[e.turn - 2 : e.turn])]
    net = _net_share_of_an_hour(scan, held)
    hour_is_certain = scan.thread.kind == "main" and len(held) > 1 and net >= _CLEAR_GAIN
    for event in misses:
        cause, waste = event.cause or "unknown", Waste(event.tokens or 0, 0, event.cost_usd)
        if waste.tokens < limits["tokens"]:
            continue
        before, turn = scan.thread.turns[event.turn - 2 : event.turn]
        if cause == "expired":
            why = _pause_in_words(before, turn)
            if net > 0 and event in held and (fix := _longer_lifetime(scan)):
                certain, waste = hour_is_certain, waste.saving(net)
            else:
                fix, certain, waste = _expiry(scan, before, turn, waste)
        else:
            why, fix = _CAUSES.get(cause, _CAUSES["unknown"])
            certain = False
            if not fix or (cause == "unknown" and turn.ttl is None):
                fix, waste = "None is known on your side.", waste.saving(0)
            if cause == "lifetime-changed":
                why += f" from {_duration(before.ttl or 0)} to {_duration(turn.ttl or 0)}"
        wrote = turn.usage and turn.usage.cache_write * 2 > waste.tokens and cause != "uncached"
        what = "written to the cache" if wrote else "paid for in full"
        price = f" ({about_dollars(event.cost_usd)})" if event.cost_usd else ""
        message = f"{tokens(waste.tokens)}{price} were {what} again {why}."
        fix = fix.format(clear=scan.advice.clear, compact=scan.advice.compact)
        yield Hit(cause, [], message, fix, certain, waste, event.turn)


def _longer_lifetime(scan: Scan) -> str:
    """Return the fix that makes the cache last an hour, or nothing if the client has no such setting."""
    if scan.thread.kind == "main":
        if scan.advice.longer_cache:
            return f"The 1-hour cache (`cache-ttl 1h`) would have held, and paid here. {ASK_THE_PLAN}"
    elif setting := scan.advice.longer_subagent_cache:
        return f"The 1-hour cache (`{setting}`) would have paid here, but it holds for all subagents."
    return ""


def _expiry(scan: Scan, before: Turn, turn: Turn, waste: Waste) -> tuple[str, bool, Waste]:
    """Return the fix for an expiry that a longer lifetime would not mend, its certainty and its saving."""
    main = scan.thread.kind == "main"
    rates = before.rates.at(before.size) if before.rates else None
    one_read = before.size * rates.read if rates else 0.0
    pause = _pause(before, turn)
    stayed_open = all(first != turn.turn for first, _ in scan.thread.launches)
    in_reach = before.ttl == ONE_HOUR and pause <= ONE_HOUR + _DEFAULT_PINGS * PING_AFTER
    if main and scan.advice.longer_cache and stayed_open and in_reach and not scan.thread.pings:
        pinged = waste.saving(1, min(pause // PING_AFTER, _DEFAULT_PINGS) * one_read)
        if pinged.cost_usd != 0:
            return f"`keep-warm` would have held the cache through this pause. {ASK_THE_PLAN}", True, pinged
    if not main or turn.turn not in scan.prompted:
        fix = "The wait was in mid-task: keep such waits short, and answer requests for permission soon."
        return fix, False, waste
    gone = min(waste.tokens, before.size - scan.thread.turns[0].size) - SUMMARY - RESTORED
    waste = waste.saving(gone / waste.tokens, one_read + SUMMARY * rates.output if rates else 0.0)
    if gone <= 0 or waste.cost_usd == 0:
        fix = "Compacting so small a context would have saved nothing. `{clear}` if the task is new."
        return fix, False, waste
    return "`{compact}` or `{clear}` before a long break, while the cache is still warm.", False, waste


def _net_share_of_an_hour(scan: Scan, held: list[Event]) -> float:
    """Return the share of these misses' cost that is left once every write has paid for an hour's cache."""
    turns, spared = scan.thread.turns, sum(event.cost_usd or 0 for event in held)
    if not spared:
        return 1.0 if held else 0.0
    unwritten = {event.turn: event.tokens or 0 for event in held}
    premium = 0.0
    for turn in turns:
        if turn.usage and turn.rates:
            rates = turn.rates.at(turn.size)
            written = max(0, turn.usage.write_5m - unwritten.get(turn.turn, 0))
            premium += written * (rates.write_1h - rates.write_5m)
    return 1 - premium / spared


def _an_hour_would_hold(before: Turn, turn: Turn) -> bool:
    return before.ttl == FIVE_MINUTES and _pause(before, turn) <= ONE_HOUR


def _pause(before: Turn, turn: Turn) -> float:
    """Return the time between the requests, or between the replies if only that explains the expiry."""
    sent = turn.started - before.started if turn.started and before.started else 0.0
    then, now = before.request.timestamp, turn.request.timestamp
    return now - then if then and now and sent <= (before.ttl or 0) else sent


def _pause_in_words(before: Turn, turn: Turn) -> str:
    lasts = f"lasts {_duration(before.ttl)}" if before.ttl else "has no fixed lifetime"
    return f"after a pause of {_duration(_pause(before, turn))}; the cache {lasts}"


def _duration(seconds: float) -> str:
    if seconds >= 48 * ONE_HOUR:
        return count(round(seconds / (24 * ONE_HOUR)), "day")
    if seconds >= 2 * ONE_HOUR or seconds == ONE_HOUR:
        return count(round(seconds / ONE_HOUR), "hour")
    return count(ceil(seconds / 60), "minute")
