"""A thread's recording, laid out once so that each replay has little left to do."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from ctxtop.levers.replay.sizes import Mark, Sizes
from ctxtop.model import Category, Rates, Thread, Turn

HEAD: tuple[Category, ...] = ("system", "tools", "startup")
"""The categories that stay in the cache through a compaction."""


class Bill(NamedTuple):
    """One priced request. Its prompt is read up to one place, written up to another, then plain input."""

    rates: Rates
    size: int
    read: int
    cached: int
    output: int
    hour_share: float
    """Of what it writes, the share that is kept for an hour."""

    def cost(self, size: int, read: int, cached: int) -> float:
        """Of the same request with another prompt, which may fall under another price."""
        rates = self.rates.at(size)
        return (
            read * rates.read
            + (cached - read) * self.write_price(rates)
            + (size - cached) * rates.input
            + self.output * rates.output
        )

    def write_price(self, rates: Rates) -> float:
        return rates.write_5m + self.hour_share * (rates.write_1h - rates.write_5m)

    @property
    def paid(self) -> float:
        return self.cost(self.size, self.read, self.cached)


class Tape:
    """Lists by turn start at turn 1. With `ttl`, it is the recording as that cache lifetime would have it."""

    def __init__(self, thread: Thread, ttl: int | None = None) -> None:
        self.thread = thread
        self.entry_sizes = [block.spans[0].tokens for block in thread.blocks]
        self.head_end = next((b.index for b in thread.blocks if b.category not in HEAD), len(thread.blocks))
        self.compacted = {event.turn for event in thread.events if event.kind == "compaction"}
        self.changes = _changes(thread)
        """By turn number: the blocks that left, came back or changed size, with their new size."""

        self.bills = [_bill(turn) for turn in thread.turns]
        self.lifetime_savings = [0.0] * len(self.bills)
        if ttl is not None:
            recorded, self.bills = self.bills, list(self._with_lifetime(self.bills, ttl))
            pairs = zip(recorded, self.bills, strict=True)
            self.lifetime_savings = [old.paid - new.paid if old and new else 0.0 for old, new in pairs]
        self.read_prices = [bill.rates.at(bill.size).read if bill else 0.0 for bill in self.bills]
        self.read_marks, self.cached_marks = self._marks(self.bills)
        self.read_blocks = [
            0 if bill and bill.rates.at(bill.size) is not bill.rates else mark[0]
            for bill, mark in zip(self.bills, self.read_marks, strict=True)
        ]
        """How many leading blocks cost just the read price. A premium on long prompts makes it none."""

    def _marks(self, bills: list[Bill | None]) -> tuple[list[Mark], list[Mark]]:
        starts, sizes = list(accumulate(self.entry_sizes, initial=0)), Sizes(self.entry_sizes)
        changed = -1
        read_marks, cached_marks = [], []

        def mark(from_end: int, count: int) -> Mark:
            # Nearly always the place is among the newest blocks, which are still as they entered.
            place = starts[count] - from_end
            index = bisect_right(starts, place, 0, count + 1) - 1
            if index > changed:
                return index, place - starts[index]
            return min(sizes.locate(max(0, sizes.before(count) - from_end)), (count, 0))

        for turn, bill in zip(self.thread.turns, bills, strict=True):
            for index, size in self.changes.get(turn.turn, ()):
                sizes.resize(index, size)
                changed = max(changed, index)
            count = turn.entered.stop
            read_marks.append(mark(bill.size - bill.read if bill else 0, count))
            cached_marks.append(mark(bill.size - bill.cached if bill else 0, count))
        return read_marks, cached_marks

    def _with_lifetime(self, bills: list[Bill | None], ttl: int) -> Iterator[Bill | None]:
        turns = self.thread.turns
        broken = {e.turn for e in self.thread.events if e.kind == "cache-miss" and e.cause != "expired"}
        unchanged = self._unchanged_prefixes()
        for position, (turn, bill) in enumerate(zip(turns, bills, strict=True)):
            if bill is None:
                yield None
                continue
            read, last, last_bill = bill.read, turns[position - 1], bills[position - 1]
            if position and last_bill and turn.started and last.started and turn.model == last.model:
                idle = turn.started - last.started
                if ttl < idle <= last.ttl:
                    read = 0
                elif last.ttl < idle <= ttl and turn.turn not in broken:
                    read = max(read, min(last_bill.cached, bill.cached, unchanged.get(turn.turn, bill.size)))
            yield bill._replace(read=read, hour_share=float(ttl > 300))

    def _unchanged_prefixes(self) -> dict[int, int]:
        """For each turn in which an old block changed, the tokens before the first that did."""
        sizes, prefixes = Sizes(self.entry_sizes), {}
        for turn, changes in sorted(self.changes.items()):
            prefixes[turn] = sizes.before(changes[0][0])
            for index, size in changes:
                sizes.resize(index, size)
        return prefixes


def _changes(thread: Thread) -> dict[int, list[tuple[int, int]]]:
    changes = defaultdict(list)
    for block in thread.blocks:
        left = block.spans[0].last_turn
        if left is None:
            continue
        for span in islice(block.spans, 1, None):
            if left is not None and left + 1 < span.first_turn:
                changes[left + 1].append((block.index, 0))
            changes[span.first_turn].append((block.index, span.tokens))
            left = span.last_turn
        if left is not None:
            changes[left + 1].append((block.index, 0))
    return dict(changes)


def _bill(turn: Turn) -> Bill | None:
    if turn.rates is None or turn.request.cost_usd is None or turn.prompt_tokens is None:
        return None
    usage = turn.request.usages[0]
    written = usage.write_5m + usage.write_1h
    # Counted from the end, since a request of several passes reports more reads than it has prompt.
    cached = max(0, turn.size - usage.input)
    hour_share = usage.write_1h / written if written else float(turn.ttl > 300)
    return Bill(turn.rates, turn.size, max(0, cached - written), cached, usage.output, hour_share)
