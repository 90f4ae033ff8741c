"""One pass over a thread's turns with the levers' effect in force.

The recording says how far each request was read from the cache. The replay reads no further, nor past
the first block that a lever edits in that turn. In most turns nothing changes, and all that is gone lay
in the part that was read. The saving is then the read price of those tokens, and the turn is skipped.

With no effect, a replay gives the recorded cost. Recorded cache misses and compactions stay in every
replay, and are paid for. A premium on long contexts follows the replayed size.
"""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import accumulate, count
from operator import mul, sub

from msgspec import Struct

from ctxtop.analysis.levers.lever import CompactionTerms, Effect
from ctxtop.analysis.recording import Cut, RecordedTurn
from ctxtop.analysis.replay.priced_thread import PricedThread, Resize
from ctxtop.analysis.replay.sizes import BlockPosition

REFETCH_OUTPUT = 150
"""The output tokens of a request that only fetches something again."""
_NEVER = 1 << 60
_NEAR_BLOCKS = 64
"""Up to this many blocks are quicker to sum than to look up."""


class Outcome(Struct, frozen=True):
    """The result of a replay. The first two lists have one item for each turn."""

    removed: list[int]
    """The tokens by which the context is smaller."""
    beyond_gross: list[float]
    """The dollars saved, apart from those tokens at the read price."""
    compactions: dict[int, bool] = {}
    """Maps the first turn after each added compaction to whether that interrupts a prompt."""

    def sums(self, priced: PricedThread, turns: slice) -> tuple[int, float, float]:
        """Return the token-turns removed, their value at the read price, and all the dollars saved."""
        removed = self.removed[turns]
        token_turns = sum(removed)
        gross = sum(map(mul, removed, priced.read_prices[turns])) if any(removed) else 0.0
        return token_turns, gross, gross + sum(self.beyond_gross[turns])


def replay(original: PricedThread, effect: Effect, *, wait: bool, regret: bool = False) -> Outcome:
    """Send a thread's turns again under an effect.

    With `wait`, an edit is put off until a turn that writes its block to the cache anyway. With `regret`,
    each cut gives back its regret's share of the tokens, and costs that share of a request.
    """
    priced = original
    if effect.tariffs:
        priced = priced.with_tariffs(effect.tariffs)
    if effect.ttl or effect.keep_warm_hours:
        priced = priced.with_cache(effect.ttl, effect.keep_warm_hours)
    saved = [0.0] * len(original.paid) if priced is original else list(map(sub, original.paid, priced.paid))
    pings = dict(priced.pings)
    if effect.cuts or effect.compacts:
        outcome = _Sweep(priced, effect, wait, regret, saved, pings).run()
    else:
        outcome = Outcome([0] * len(saved), saved)
    if effect.tariffs:
        for at, price in enumerate(priced.read_prices):
            saved[at] += outcome.removed[at] * (price - original.read_prices[at])
    for turn, times in pings.items():
        if bill := priced.bills[turn - 1]:
            saved[turn - 1] -= times * bill.again(bill.size - outcome.removed[turn - 1], output=1)
    for turn, tokens in effect.unwritten.items():
        if bill := priced.bills[turn - 1]:
            saved[turn - 1] += tokens * bill.rates.at(bill.size - outcome.removed[turn - 1]).output
    if effect.added or (effect.brief and priced.layout.compactions):
        _price_additions(priced, effect, outcome)
    return outcome


def _price_additions(priced: PricedThread, effect: Effect, outcome: Outcome) -> None:
    """Charge for the tokens added to the start-up, and for the brief of each recorded compaction."""
    compactions, saved, added = priced.layout.compactions, outcome.beyond_gross, effect.added
    for at, bill in enumerate(priced.bills):
        if not bill:
            continue
        rates, compaction = bill.rates.at(bill.size - outcome.removed[at]), compactions.get(at + 1)
        if compaction:
            saved[at] -= effect.brief * rates.input
            added = effect.added if compaction.automatic else effect.added + effect.brief
        if bill.read and at and not compaction:
            saved[at] -= added * rates.read
        else:
            saved[at] -= bill.cost(added, 0, added if bill.cached else 0, output=0)


class _Sweep:
    """The state of one replay. It adds to `beyond_gross`, and removes the `pings` that are not sent."""

    def __init__(
        self,
        priced: PricedThread,
        effect: Effect,
        wait: bool,
        regret: bool,
        beyond_gross: list[float],
        pings: dict[int, int],
    ) -> None:
        self._priced, self._effect, self._wait, self._regret = priced, effect, wait, regret
        self._beyond_gross, self._pings, self._places = beyond_gross, pings, priced.places
        self._breaks = priced.breaks if effect.cold or effect.warm else {}
        self._compacts = effect.compacts
        self._compactions: dict[int, bool] = {}
        self._due: dict[int, list[Cut]] = defaultdict(list)
        for cut in effect.cuts:
            self._due[cut.turn].append(cut)
        self._waiting: list[tuple[int, int, float]] = []
        """A heap of (negated block, tokens to keep, regret), so that the latest block is on top."""
        self._sizes = priced.layout.entry_sizes.copy()
        self._caps: dict[int, int] = {}
        self._gone = 0
        self._last_cut = -1
        self._floor = 0
        """Blocks before this one have been compacted away. The summary sits here."""
        self._summary = 0
        self._fetches = 0.0
        """The requests that this turn's cuts are expected to cause."""

    def run(self) -> Outcome:
        effect, layout, turns = self._effect, self._priced.layout, self._priced.thread.turns
        busy = layout.resizes.keys() | self._due.keys() | self._breaks.keys()
        if between := effect.between:
            busy |= {n for n, turn in enumerate(turns, 1) if turn.size >= between.at and not turn.results}
        limit = effect.compaction.at if effect.compaction else _NEVER
        steps, gone, last_cut, full = [0] * len(turns), 0, -1, limit
        for number, size, cheap_blocks in zip(count(1), layout.turn_sizes, self._places.cheap_blocks):
            if cheap_blocks <= last_cut or number in busy or size >= full:
                if number in layout.resizes:
                    self._follow(layout.resizes[number], number in layout.compactions)
                steps[number - 1] = self._send(number, turns[number - 1]) - gone
                gone, last_cut = gone + steps[number - 1], self._last_cut
                full = limit + gone
        if turns:
            self._leave(gone)
        return Outcome(list(accumulate(steps)), self._beyond_gross, self._compactions)

    def _leave(self, gone: int) -> None:
        """Pay for the summary of a session that ends large. Nobody comes back to use it."""
        effect, bill, turns = self._effect, self._priced.bills[-1], len(self._priced.bills)
        if not bill or turns + 1 in self._priced.layout.compactions:
            return
        size = bill.size - gone
        if terms := next((one for one in (effect.between, effect.warm) if one and size >= one.at), None):
            self._beyond_gross[-1] -= bill.cost(size + effect.brief, size, size, terms.summary)
            self._compactions[turns + 1] = False
            self._pings.pop(turns, None)

    def _send(self, number: int, turn: RecordedTurn) -> int:
        """Price one turn, and return by how many tokens its context is smaller."""
        priced, places, effect, at = self._priced, self._places, self._effect, number - 1
        read_place, self._fetches = places.read[at], 0.0
        if self._waiting or number in self._due:
            read_place = self._make_cuts(number, turn, read_place)
        bill, extra, size = priced.bills[at], 0.0, turn.size - self._gone + self._summary
        terms = self._due_compaction(number, turn, size) if self._compacts else None
        if places.cheap_blocks[at] > self._last_cut and read_place is places.read[at] and not terms:
            return turn.size - size
        read = self._tokens_before(read_place, turn)
        if terms and self._compact(turn, terms):
            self._compactions[number] = terms is effect.compaction and turn.results > 0
            summary_read = read
            if terms is effect.between or terms is effect.warm:
                # It is made before the break, on a warm cache, and no ping follows a compaction.
                summary_read = size
                if self._pings.pop(at, None):
                    read = min(read, turn.read)
            new_size = turn.size - self._gone + self._summary
            extra = bill.compacting(terms, size + effect.brief, summary_read, new_size) if bill else 0.0
            size, read = new_size, min(read, self._sizes.before(priced.thread.head_end))
        gone = turn.size - size
        if bill:
            place = places.cached[at]
            cached = bill.cached - gone if place[0] > self._last_cut else self._tokens_before(place, turn)
            if self._fetches:
                extra += self._fetches * bill.again(size, REFETCH_OUTPUT)
            saved = priced.paid[at] - bill.cost(size, read, cached) - extra
            self._beyond_gross[at] += saved - gone * priced.read_prices[at]
        return gone

    def _due_compaction(self, number: int, turn: RecordedTurn, size: int) -> CompactionTerms | None:
        """Return the terms of the compaction that comes first before this turn, if any is due."""
        effect = self._effect
        between = None if turn.results else effect.between
        if between and self._summary + self._sizes.before(turn.first_block) >= between.at:
            return between
        if number in self._breaks:
            if effect.warm and size >= effect.warm.at:
                return effect.warm
            if effect.cold and size >= effect.cold.at and self._breaks[number]:
                return effect.cold
        return effect.compaction if effect.compaction and size >= effect.compaction.at else None

    def _tokens_before(self, place: BlockPosition, turn: RecordedTurn) -> int:
        """Count the replayed tokens before a place in the recorded context. A cut takes a block's end."""
        (index, inside), sizes, end = place, self._sizes.of, turn.end_block
        near_end = end - index < _NEAR_BLOCKS
        tokens = turn.size - self._gone - sum(sizes[index:end]) if near_end else self._sizes.before(index)
        if inside:
            tokens += inside if inside < sizes[index] else sizes[index]
        return tokens + self._summary if index >= self._floor else tokens

    def _follow(self, resize: Resize, compacted: bool) -> None:
        """Apply the recorded changes of size. A block that comes back keeps its cap."""
        caps, sizes = self._caps, resize.sizes
        capped = {index: caps[index] for index in sizes.keys() & caps.keys() if sizes[index] > caps[index]}
        self._gone += self._sizes.resize_all(sizes | capped if capped else sizes) - resize.shrank
        # A summary is never larger than what is left of the conversation that it replaced.
        self._summary = 0 if compacted else min(self._summary, self._gone)

    def _make_cuts(self, number: int, turn: RecordedTurn, read_place: BlockPosition) -> BlockPosition:
        """Make the cuts that are due, and return how far the cache can still be read."""
        waiting = self._waiting
        for cut in self._due.get(number, ()):
            if cut.points_to is not None and cut.points_to < self._floor:
                continue
            if (index := cut.block) > self._last_cut:
                self._last_cut = index
            if self._wait and index < turn.first_block:
                heappush(waiting, (-index, cut.keep, cut.regret))
            # A new block that was read from the cache came from another thread, which has the same cut.
            elif self._cap(index, cut.keep, cut.regret) and index <= min(read_place[0], turn.first_block - 1):
                read_place = index, 0
        while waiting and (-waiting[0][0], 0) >= read_place:
            index, keep, regret = heappop(waiting)
            self._cap(-index, keep, regret)
        return read_place

    def _cap(self, index: int, keep: int, regret: float) -> bool:
        """Limit a block's size, and tell whether that changed the context."""
        size = self._sizes.of[index]
        if regret and self._regret and size > keep:
            keep += int(regret * (size - keep))
            self._fetches += regret
        if self._caps.setdefault(index, keep) > keep:
            self._caps[index] = keep
        if keep >= size:
            return False
        self._gone += self._sizes.resize(index, keep)
        return True

    def _compact(self, turn: RecordedTurn, terms: CompactionTerms) -> bool:
        """Compact if enough would go. The last reply and its results stay, as they do in a real one."""
        sizes, first_new = self._sizes, turn.first_block
        if not terms.is_worthwhile(self._summary + sizes.before(first_new) - turn.kept_tokens):
            return False
        kept = self._priced.layout.kept
        emptied = {index: 0 for index in range(self._floor, first_new) if index not in kept}
        self._caps |= emptied
        self._gone += sizes.resize_all(emptied)
        self._floor, self._summary = first_new, terms.summary + terms.restored
        if terms is self._effect.cold:  # The user types this one, so the brief stays in the context.
            self._summary += self._effect.brief
        self._last_cut = max(self._last_cut, first_new - 1)
        return True
