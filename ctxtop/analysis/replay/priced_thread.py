"""A recorded thread with the bill of each turn, laid out once so that each replay has little left to do."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.analysis.levers.lever import CompactionTerms
from ctxtop.analysis.recording import RecordedTurn, Tariff, ThreadRecording
from ctxtop.analysis.replay.sizes import BlockPosition, Sizes
from ctxtop.core.breaks import PING_AFTER, PING_TTL, max_pings
from ctxtop.core.model import Rates
from ctxtop.ledger.cache import FIVE_MINUTES, ONE_HOUR

_ABOUT_TO_EXPIRE = 0.8
"""The share of the cache's lifetime after which a pause counts as a break."""


class TurnBill(Struct, frozen=True, gc=False):
    """What a turn costs. Its context is read up to `read`, written up to `cached`, and then plain input."""

    rates: Rates
    size: int
    read: int
    cached: int
    output: int
    hour_share: float
    """The share of its cache writes that last an hour."""

    def cost(self, size: int, read: int, cached: int, output: int | None = None) -> float:
        """Price the same request with another context, or another reply."""
        rates = self.rates.at(size) if self.rates.above else self.rates
        write = rates.write_5m + self.hour_share * (rates.write_1h - rates.write_5m)
        context = read * rates.read + (cached - read) * write + (size - cached) * rates.input
        return context + (self.output if output is None else output) * rates.output

    @property
    def paid(self) -> float:
        return self.cost(self.size, self.read, self.cached)

    def again(self, size: int, output: int) -> float:
        """Price one more request on a context that has just been sent."""
        rates = self.rates.at(size)
        return size * (rates.read if self.cached else rates.input) + output * rates.output

    def compacting(self, terms: CompactionTerms, size: int, read: int, new_size: int) -> float:
        """Price the request that summarises `size` tokens, and the requests that read files again."""
        return self.cost(size, read, read, terms.summary) + terms.requests * self.again(new_size, 0)


class Resize(Struct, frozen=True):
    """The old blocks that left, came back or changed size in one turn."""

    sizes: dict[int, int]
    shrank: int
    unchanged: int
    """The tokens before the first of these blocks."""


class CachePlaces(Struct, frozen=True):
    """For each turn, the places up to which its context was read from the cache, and cached afterwards."""

    read: list[BlockPosition]
    cached: list[BlockPosition]
    cheap_blocks: list[int]
    """How many leading blocks cost just the read price. A premium on long contexts makes it none."""


class BlockLayout:
    """Where a thread's blocks lay, whatever was paid for them."""

    def __init__(self, thread: ThreadRecording) -> None:
        self.entry_sizes = Sizes(thread.block_sizes)
        self.turn_sizes = [turn.size for turn in thread.turns]
        self.kept = set(thread.kept_blocks)
        self.compactions = {compaction.turn: compaction for compaction in thread.compactions}
        self.resizes: dict[int, Resize] = {}
        sizes = self.entry_sizes.copy()
        for turn, resized in thread.resized.items():
            unchanged = sizes.before(min(resized))
            self.resizes[turn] = Resize(resized, sizes.resize_all(resized), unchanged)


class PricedThread:
    """A recording with its bills. Lists have one item for each turn, so turn `n` is at `n - 1`."""

    def __init__(
        self,
        thread: ThreadRecording,
        layout: BlockLayout,
        bills: list[TurnBill | None],
        ttl: int | None = None,
        pings: Mapping[int, int] | None = None,
    ) -> None:
        self.thread, self.layout, self.bills, self.ttl = thread, layout, bills, ttl
        self.pings = pings or {}
        """For each turn that a break follows, how many pings a replay sends in that break."""
        self.paid = [bill.cost(bill.size, bill.read, bill.cached) if bill else 0.0 for bill in bills]
        self._variants: dict[object, PricedThread] = {}

    @classmethod
    def of(cls, thread: ThreadRecording) -> "PricedThread":
        return cls(thread, BlockLayout(thread), _bills(thread, thread.tariffs))

    def with_tariffs(self, tariffs: Sequence[Tariff]) -> "PricedThread":
        """Return the recorded turns as billed at other tariffs, which replace their own in order."""
        if (key := tuple(tariffs)) not in self._variants:
            self._variants[key] = PricedThread(self.thread, self.layout, _bills(self.thread, tariffs))
        return self._variants[key]

    def with_cache(self, ttl: int | None, keep_warm_hours: int = 0) -> "PricedThread":
        """Return the thread as billed with another cache lifetime, and with pings in its breaks."""
        if (key := (ttl, keep_warm_hours)) not in self._variants:
            pings = self._pings(ttl, keep_warm_hours) if keep_warm_hours else {}
            bills = self._bills_with(ttl, pings)
            self._variants[key] = PricedThread(self.thread, self.layout, bills, ttl, pings)
        return self._variants[key]

    def first_turn(self, block: int) -> int:
        return bisect_right(self.thread.turns, block, key=lambda turn: turn.end_block) + 1

    def carried(self, weights: Iterable[tuple[int, int]]) -> list[int]:
        """Sum, for each turn, the weights of those blocks that it sends at half of their size or more."""
        steps, sizes = [0] * (len(self.bills) + 1), self.thread.block_sizes
        for block, weight in weights:
            steps[self.first_turn(block) - 1] += weight
            present = True
            for turn, resized in self.thread.resized.items():
                if block in resized and present != (2 * resized[block] >= sizes[block]):
                    present = not present
                    steps[turn - 1] += weight if present else -weight
        return list(accumulate(steps[:-1]))

    @cached_property
    def breaks(self) -> dict[int, bool]:
        """Map each prompt that came after a break to whether the cache had expired by then."""
        found = {}
        for number, (last, turn) in enumerate(pairwise(self.thread.turns), 2):
            lifetime = self.ttl or last.ttl
            if (
                turn.prompted
                and lifetime
                and (idle := idle_seconds(last, turn)) > _ABOUT_TO_EXPIRE * lifetime
            ):
                reach = self._reach(number, lifetime, self.pings)
                found[number] = idle > reach and not (number in self.thread.pinged and turn.read)
        return found

    @cached_property
    def read_prices(self) -> list[float]:
        return [bill.rates.at(bill.size).read if bill else 0.0 for bill in self.bills]

    @cached_property
    def places(self) -> CachePlaces:
        sizes, resizes = self.layout.entry_sizes.copy(), self.layout.resizes
        starts, changed, places = list(accumulate(sizes.of, initial=0)), -1, CachePlaces([], [], [])

        def place(from_end: int, count: int) -> BlockPosition:
            # Nearly always the place is among the newest blocks, which are still as they entered.
            offset = starts[count] - from_end
            index = bisect_right(starts, offset, 0, count + 1) - 1
            if index > changed:
                return index, offset - starts[index]
            return min(sizes.locate(max(0, sizes.before(count) - from_end)), (count, 0))

        for number, (turn, bill) in enumerate(zip(self.thread.turns, self.bills, strict=True), 1):
            if number in resizes:
                sizes.resize_all(resizes[number].sizes)
                changed = max(changed, *resizes[number].sizes)
            count = turn.end_block
            read = place(bill.size - bill.read, count) if bill else (count, 0)
            places.read.append(read)
            places.cached.append(place(bill.size - bill.cached, count) if bill else read)
            premium = bill and bill.rates.above and bill.size > bill.rates.above[0]
            places.cheap_blocks.append(0 if premium else read[0])
        return places

    def _pings(self, ttl: int | None, hours: int) -> dict[int, int]:
        """Count the pings after each turn. They go on after the last turn, until the session is closed."""
        turns, pings = self.thread.turns, {}
        left_open = hours * ONE_HOUR if self.thread.open_for is None else self.thread.open_for
        for number, (turn, bill) in enumerate(zip(turns, self.bills, strict=True), 1):
            idle = idle_seconds(turn, turns[number]) if number < len(turns) else left_open
            if idle >= PING_AFTER and bill and bill.cached and (ttl or turn.ttl) == PING_TTL:
                most = max_pings(hours, bill.rates.read, bill.rates.write_1h)
                pings[number] = min(most, int(idle // PING_AFTER))
        return pings

    def _bills_with(self, ttl: int | None, pings: Mapping[int, int]) -> list[TurnBill | None]:
        bills = self.bills.copy()
        if ttl:
            share = float(ttl > FIVE_MINUTES)
            bills = [bill and replace(bill, hour_share=share) for bill in bills]
        for at in range(1, len(bills)) if ttl else [at for at in pings if at < len(bills)]:
            lifetime = ttl or self.thread.turns[at - 1].ttl or 0
            reach = self._reach(at + 1, lifetime, pings)
            if (bill := bills[at]) and (read := self._read_with(at, reach)) is not None:
                bills[at] = replace(bill, read=read)
        return bills

    def _reach(self, turn: int, lifetime: int, pings: Mapping[int, int]) -> int:
        """Return for how many seconds the cache lasts in the break before this turn."""
        if turn in self.thread.resumed:
            return lifetime
        return lifetime + pings.get(turn - 1, 0) * PING_AFTER

    def _read_with(self, at: int, reach: float) -> int | None:
        """Return what a turn reads from a cache that lasts `reach` seconds, or None if it is as recorded."""
        thread, number = self.thread, at + 1
        last, turn = thread.turns[at - 1], thread.turns[at]
        if not (last.ttl and self.bills[at - 1]) or thread.model(last) != thread.model(turn):
            return None
        idle = idle_seconds(last, turn)
        if reach < last.ttl:
            had_lasted = idle <= last.ttl or number in thread.pinged
            return 0 if reach < idle and had_lasted else None
        # The row before a reply can be much older than the request, so the times of the replies count too.
        longest = max(idle, (turn.replied or 0) - last.replied if last.replied else 0)
        if not last.ttl < longest <= reach or number in thread.broken:
            return None
        resize = self.layout.resizes.get(number)
        return max(turn.read, min(last.cached, turn.cached, resize.unchanged if resize else turn.size))


def _bills(thread: ThreadRecording, tariffs: Sequence[Tariff]) -> list[TurnBill | None]:
    return [
        TurnBill(rates, turn.size, turn.read, turn.cached, turn.output, turn.hour_share)
        if (rates := tariffs[turn.tariff].rates)
        else None
        for turn in thread.turns
    ]


def idle_seconds(last: RecordedTurn, turn: RecordedTurn) -> float:
    """Return the time between the starts of two requests, or 0 if it is unknown."""
    return 0.0 if last.started is None or turn.started is None else turn.started - last.started
