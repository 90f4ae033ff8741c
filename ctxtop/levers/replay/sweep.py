"""One pass over a thread's turns with a plan in force.

The recording says how far each request was read from the cache. The replay reads no further, nor past
the first block that a lever edits in that turn. In most turns nothing changes and all that is gone
lay in the part that was read, so the saving is the gross one and there is nothing to work out.
"""

from collections import defaultdict
from heapq import heappop, heappush
from typing import NamedTuple

from ctxtop.levers.lever import Compaction, Cut, Plan
from ctxtop.levers.replay.sizes import Mark, Sizes
from ctxtop.levers.replay.tape import HEAD, Bill, Tape
from ctxtop.model import Category

KEPT: tuple[Category, ...] = (*HEAD, "memory")
"""The categories that are there again after a compaction."""


class Outcome(NamedTuple):
    """By turn: the tokens removed, and the dollars saved beyond those tokens at the read price."""

    removed: list[int]
    beyond_gross: list[float]


def replay(tape: Tape, plan: Plan, *, wait: bool) -> Outcome:
    """With `wait`, an edit is put off until a turn that writes its block to the cache anyway."""
    if not plan.cuts and not plan.compaction:
        return Outcome([0] * len(tape.bills), tape.lifetime_savings)
    return _Sweep(tape, plan, wait).run()


def worth_compacting(compaction: Compaction, droppable: int) -> bool:
    """Only when at least half of the conversation goes, or a low dial would compact in every turn."""
    return droppable >= 2 * (compaction.summary + compaction.restored)


def compaction_overhead(bill: Bill, compaction: Compaction, old: tuple[int, int], new_size: int) -> float:
    """The call that summarises the `old` prompt (its size, and what is cached), and the re-reading."""
    size, read = old
    summarising = bill._replace(output=compaction.summary).cost(size, read, read)
    return summarising + compaction.requests * bill._replace(output=0).cost(new_size, new_size, new_size)


class _Sweep:
    def __init__(self, tape: Tape, plan: Plan, wait: bool) -> None:
        self._tape, self._compaction, self._wait = tape, plan.compaction, wait
        self._due: dict[int, list[Cut]] = defaultdict(list)
        for cut in plan.cuts:
            self._due[cut.turn].append(cut)
        self._waiting: list[tuple[int, int]] = []
        self._recorded, self._sizes = tape.entry_sizes.copy(), Sizes(tape.entry_sizes)
        self._caps: dict[int, int] = {}
        self._gone = 0
        self._last_cut = -1
        self._floor = tape.head_end
        """Blocks before this one have been compacted away. The summary sits here."""
        self._kept = self._sizes.before(self._floor)
        self._summary = 0
        self._beyond_gross = tape.lifetime_savings.copy()

    def run(self) -> Outcome:
        tape, removed = self._tape, []
        busy = self._due.keys() | tape.changes.keys()
        limit = self._compaction.at if self._compaction else float("inf")
        gone = 0
        for turn, read_blocks in zip(tape.thread.turns, tape.read_blocks, strict=True):
            if turn.turn in busy or read_blocks <= self._last_cut or turn.size - gone >= limit:
                gone = self._send(turn.turn, turn.size, turn.entered.start)
            removed.append(gone)
        return Outcome(removed, self._beyond_gross)

    def _send(self, turn: int, recorded_size: int, first_new: int) -> int:
        tape = self._tape
        if turn in tape.changes:
            self._follow_recording(turn)
        read_mark = tape.read_marks[turn - 1]
        if turn in self._due or self._waiting:
            read_mark = self._make_cuts(turn, first_new, read_mark)
        bill = tape.bills[turn - 1]
        size = recorded_size - self._gone + self._summary
        if self._compaction and size >= self._compaction.at:
            old = size, self._upto(read_mark)
            if self._compact(first_new, self._compaction):
                read_mark = min(read_mark, (tape.head_end, 0))
                read = self._sizes.before(read_mark[0]) + min(read_mark[1], self._sizes.of[read_mark[0]])
                size = recorded_size - self._gone + self._summary
                if bill:
                    self._beyond_gross[turn - 1] -= compaction_overhead(bill, self._compaction, old, size)
                    self._charge(turn, bill, size, read)
                return recorded_size - size
        if bill:
            self._charge(turn, bill, size, self._upto(read_mark))
        return recorded_size - size

    def _charge(self, turn: int, bill: Bill, size: int, read: int) -> None:
        cached = size if bill.cached == bill.size else self._upto(self._tape.cached_marks[turn - 1])
        gross = (bill.size - size) * self._tape.read_prices[turn - 1]
        self._beyond_gross[turn - 1] += bill.paid - bill.cost(size, read, cached) - gross

    def _upto(self, mark: Mark) -> int:
        """The replayed prompt's tokens before a place in the recorded one. A cut takes a block's end."""
        index, inside = mark
        summary = self._summary if index >= self._floor else 0
        return self._sizes.before(index) + min(inside, self._sizes.of[index]) + summary

    def _follow_recording(self, turn: int) -> None:
        recorded, caps, resize = self._recorded, self._caps, self._sizes.resize
        for index, size in self._tape.changes[turn]:
            self._gone += resize(index, min(size, caps.get(index, size))) - (recorded[index] - size)
            recorded[index] = size
        if turn in self._tape.compacted:
            self._summary = 0
        self._summary = min(self._summary, self._gone)

    def _make_cuts(self, turn: int, first_new: int, read_mark: Mark) -> Mark:
        """Returns how far the cache can still be read."""
        for index, keep, _, points_to in self._due.get(turn, ()):
            if points_to is not None and points_to < self._floor:
                continue
            if index >= first_new:
                self._cap(index, keep)
                continue
            if self._wait:
                heappush(self._waiting, (-index, keep))
                self._last_cut = max(self._last_cut, index)
            elif self._cap(index, keep):
                read_mark = min(read_mark, (index, 0))
        self._make_waiting_cuts(read_mark)
        return read_mark

    def _make_waiting_cuts(self, read_mark: Mark) -> None:
        while self._waiting and (-self._waiting[0][0], 0) >= read_mark:
            index, keep = heappop(self._waiting)
            self._cap(-index, keep)

    def _cap(self, index: int, keep: int) -> bool:
        """Returns whether the prompt changed."""
        if keep < self._caps.get(index, keep + 1):
            self._caps[index] = keep
        if index > self._last_cut:
            self._last_cut = index
        if keep >= self._sizes.of[index]:
            return False
        self._gone += self._sizes.resize(index, keep)
        return True

    def _compact(self, first_new: int, compaction: Compaction) -> bool:
        """The last reply and its results stay, as they do in Claude Code."""
        blocks = self._tape.thread.blocks
        conversation = [i for i in range(self._floor, first_new) if blocks[i].category not in KEPT]
        if not worth_compacting(compaction, self._summary + sum(self._sizes.of[i] for i in conversation)):
            return False
        for index in conversation:
            self._cap(index, 0)
        self._floor, self._summary = first_new, compaction.summary + compaction.restored
        self._last_cut = max(self._last_cut, first_new - 1)
        return True
