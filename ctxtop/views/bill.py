"""Where the dollars went, in parts that sum to the total.

Every token of a context costs at least the cache-read price, which is its category's carrying. A token that
was not read from the cache cost more. The difference is writing if the token was new, or else a rewrite.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import floor, fsum
from typing import Annotated

from msgspec import Struct

from ctxtop.core.model import CATEGORIES, Category, Event, Request, Session, Thread, Turn
from ctxtop.ledger.totals import requests_of

OUTPUT, MISSES, COMPACTION = "output", "rewrites after cache misses", "rewrites after compaction"
RESENT, PASSES, SEARCHES = "sent again uncached", "extra passes", "web searches"
SIDE_CALLS, REST = "side calls", "not itemised"
_WRITING = {category: f"writing {category}" for category in CATEGORIES}
_CARRYING = {category: f"carrying {category}" for category in CATEGORIES}
_CATEGORY = {part: category for parts in (_WRITING, _CARRYING) for category, part in parts.items()}
_DUST = 1e-9


class BillPart(Struct, frozen=True):
    part: Annotated[str, "own"]
    """`writing` or `carrying` and a category, `output`, `rewrites after cache misses`, or another name."""
    cost_usd: float


class BillLine(Struct, frozen=True):
    """A line of the displayed bill, in whole cents: a category's two parts, or one other part."""

    name: str
    category: Category | None
    writing: int
    carrying: int
    cents: int


def bill_of(session: Session) -> tuple[BillPart, ...]:
    days = itemised(session, {request.id: "" for request in requests_of(session)})
    return closed(days[""].items(), session.totals.cost_usd)


def closed(amounts: Iterable[tuple[str, float]], total: float | None) -> tuple[BillPart, ...]:
    """Sum the amounts by part, with the costliest first. One more part holds what they lack of the total."""
    sums: dict[str, float] = defaultdict(float)
    for part, cost in amounts:
        sums[part] += cost
    if abs(rest := (total or 0) - fsum(sums.values())) > 1e-6:
        sums[REST] += rest
    parts = (BillPart(part, cost) for part, cost in sums.items() if abs(cost) > _DUST)
    return tuple(sorted(parts, key=lambda part: (-part.cost_usd, part.part)))


def lines(bill: Sequence[BillPart], total: float) -> list[BillLine]:
    """Return the lines of at least a cent, with the costliest first. They sum to the total as displayed."""
    amounts = in_cents([part.cost_usd for part in bill], total)
    cents = {part.part: amount for part, amount in zip(bill, amounts, strict=True)}
    found = [BillLine(part, None, 0, 0, amount) for part, amount in cents.items() if part not in _CATEGORY]
    for category in CATEGORIES:
        writing, carrying = cents.get(_WRITING[category], 0), cents.get(_CARRYING[category], 0)
        found.append(BillLine(category, category, writing, carrying, writing + carrying))
    return sorted((line for line in found if line.cents), key=lambda line: -line.cents)


def in_cents(amounts: Sequence[float], total: float) -> list[int]:
    """Round each amount down, and then round up those that lost most, until they sum to the total."""
    cents = [floor(amount * 100) for amount in amounts]
    lacking = round(round(total, 2) * 100) - sum(cents)
    for at in sorted(range(len(cents)), key=lambda at: cents[at] - amounts[at] * 100)[:lacking]:
        cents[at] += 1
    return cents


def itemised(session: Session, days: Mapping[str, str]) -> dict[str, dict[str, float]]:
    """Return dollars by day and part. `days` gives the day, or any other key, of each request to count."""
    book: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    unclaimed = {r.id: r for r in requests_of(session) if r.cost_usd and r.id in days}
    carried: dict[tuple[str, float], list[tuple[int, ...]]] = defaultdict(list)
    for thread in session.threads:
        misses = {event.turn: event for event in thread.events if event.kind == "cache-miss"}
        for turn in thread.turns:
            if turn.rates and (request := unclaimed.pop(turn.request.id, None)):
                day = days[request.id]
                if price := _add_turn(book[day], thread, turn, request, misses.get(turn.turn)):
                    carried[day, price].append(turn.composition)
    for (day, price), compositions in carried.items():
        for part, tokens in zip(_CARRYING.values(), zip(*compositions, strict=True), strict=True):
            book[day][part] += sum(tokens) * price
    for request in unclaimed.values():
        book[days[request.id]][SIDE_CALLS] += request.cost_usd or 0
    return book


def _add_turn(
    parts: dict[str, float], thread: Thread, turn: Turn, request: Request, miss: Event | None
) -> float:
    """Add every part of a turn's cost but the carrying, and return the price of carrying one token."""
    assert turn.rates and request.cost_usd
    usage = request.usages[0]
    rates, unread = turn.rates.at(usage.context), usage.input + usage.write_5m + usage.write_1h
    sent = usage.cache_read + unread
    written = usage.input * rates.input + usage.write_5m * rates.write_5m + usage.write_1h * rates.write_1h
    premium, output = written - unread * rates.read, usage.output * rates.output
    # The composition may be an estimate, if no usage was reported.
    price = rates.read if sent >= turn.size else rates.read * sent / turn.size
    parts[OUTPUT] += output
    if abs(rest := request.cost_usd - output - premium - turn.size * price) > _DUST:
        one_pass = len(request.usages) == 1
        searches = rest - max(sent - turn.size, 0) * price if usage.web_searches and one_pass else 0.0
        parts[SEARCHES] += searches
        parts[PASSES] += rest - searches
    if miss:
        unread -= miss.tokens or 0
        rewritten = min(miss.cost_usd or 0, premium) if unread > 0 else premium
        parts[COMPACTION if miss.cause == "compaction" else MISSES] += rewritten
        premium -= rewritten
    if unread > 0:
        each = premium / unread
        # A cache holds the start of the context, so the tokens that were not read are at its end.
        for at in reversed(turn.entered):
            block = thread.blocks[at]
            tokens = block.tokens if block.tokens < unread else unread
            parts[_WRITING[block.category]] += tokens * each
            unread -= tokens
        parts[PASSES if sent > turn.size else RESENT] += unread * each
    return price
