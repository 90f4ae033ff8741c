"""A thread replayed with a change taken back: the same work, with the contexts that it would have had.

A lever's replay takes tokens out. This one puts them back, so each figure is what a turn would have
cost beyond what it did.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec import Struct

from ctxtop.analysis.levers.compact_earlier import TERMS
from ctxtop.analysis.recording import RecordedCompaction
from ctxtop.analysis.replay.priced_thread import PricedThread, TurnBill, idle_seconds


class Undone(Struct, frozen=True):
    """What a change did to the cost of each turn, in dollars."""

    saved: Sequence[float]
    """The saving before anything was fetched again."""
    refetch: Sequence[float] = ()


def with_tokens(priced: PricedThread, extra: Sequence[int], *, leading: bool = False) -> list[float]:
    """Price so many more tokens in each turn: among its messages, or with `leading` among its tools."""
    dollars = [0.0] * len(extra)
    for at, (tokens, bill) in enumerate(zip(extra, priced.bills, strict=True)):
        if not (tokens and bill):
            continue
        if leading:
            read = tokens if bill.read else 0
        else:
            sent_before = min(tokens, extra[at - 1]) if at else 0
            read = round(sent_before * _share_read(priced, at))
        dollars[at] = _cost_with(bill, tokens, bill.read + read) - bill.paid
    return dollars


def with_blocks(priced: PricedThread, blocks: Collection[int]) -> list[float]:
    """Price a second copy of these blocks, which is what they cost."""
    return with_tokens(priced, priced.carried((block, priced.thread.block_sizes[block]) for block in blocks))


def refetching(priced: PricedThread, results: Collection[int], extra: Sequence[int]) -> list[float]:
    """Price these results, and the turns that did nothing but ask for them.

    Such a turn is in both replays, so it is charged at the larger context, which has `extra` tokens more.
    """
    dollars = with_blocks(priced, results)
    for turn, again in Counter(map(priced.first_turn, results)).items():
        if turn > 1 and again >= priced.thread.turns[turn - 1].results and (bill := priced.bills[turn - 2]):
            size = bill.size + extra[turn - 2]
            cached = size if bill.cached else 0
            dollars[turn - 2] += bill.cost(size, cached, cached)
    return dollars


def without_compactions(
    priced: PricedThread, undone: Collection[int], point: int | None, *, made_warm: bool = False
) -> Undone:
    """Leave out the compactions before the `undone` turns, and compact whenever a context reaches `point`.

    `made_warm` says that they were made before the cache expired, however late the next turn came.
    """
    turns, compactions = priced.thread.turns, priced.layout.compactions
    saved, extra, restart = [0.0] * len(turns), 0, None
    extras: list[int] = []
    for at, (turn, bill) in enumerate(zip(turns, priced.bills, strict=True)):
        last = priced.bills[at - 1] if at else None
        compaction = compactions.get(at + 1)
        if bill and last:
            read = bill.read + round(extra * _share_read(priced, at))
            if compaction and compaction.turn not in undone:
                saved[at], extra, read = extra * priced.read_prices[at], 0, bill.read
            elif compaction:
                lifetime = priced.ttl or turns[at - 1].ttl
                warm = not lifetime or idle_seconds(turns[at - 1], turn) <= lifetime
                if warm:
                    read = max(bill.read, last.cached + extra)
                extra += compaction.size_before - turn.size
                saved[at], restart = -summary_usd(priced, compaction, warm or made_warm), turn.size
            # Until a compaction is left out, the recording is what would have happened anyway.
            if point and restart and turn.size + extra >= point > restart:
                warm = 2 * read > last.cached + extras[-1]
                saved[at] += _summary_request(last, extras[-1], TERMS.summary, warm)
                extra, read = restart - turn.size, min(read, turn.head_tokens)
            saved[at] += _cost_with(bill, extra, read) - bill.paid
        extras.append(extra)
    if len(turns) + 1 in undone and (unused := compactions.get(len(turns) + 1)):
        saved[-1] -= summary_usd(priced, unused, made_warm)
    rereads = [block for turn in undone for block in priced.thread.notes.rereads.get(turn, ())]
    return Undone(saved, refetching(priced, rereads, extras))


def summary_usd(priced: PricedThread, compaction: RecordedCompaction, warm: bool) -> float:
    """Return what the request for a summary cost, or an estimate where the transcript does not say."""
    if compaction.usd is not None:
        return compaction.usd
    bill = priced.bills[compaction.turn - 2]
    return _summary_request(bill, 0, compaction.summary or TERMS.summary, warm) if bill else 0.0


def _summary_request(last: TurnBill, extra: int, summary: int, warm: bool) -> float:
    """Price a request that sends the last context again, and writes nothing to the cache."""
    read = last.cached + extra if warm and last.cached else 0
    return last.cost(last.size + extra, read, read, summary)


def _cost_with(bill: TurnBill, extra: int, read: int) -> float:
    size = max(bill.size + extra, 0)
    cached = max(bill.cached + extra, 0) if bill.cached else 0
    return bill.cost(size, min(max(read, 0), cached), cached)


def _share_read(priced: PricedThread, at: int) -> float:
    """Return the share of the messages cached by the last request that this one read."""
    bill, last = priced.bills[at], priced.bills[at - 1] if at else None
    if not (bill and last) or at + 1 in priced.layout.compactions:
        return 0.0
    if bill.read >= last.cached:
        return float(bill.read > 0)
    head = priced.thread.turns[at].head_tokens
    return max(bill.read - head, 0) / max(last.cached - head, 1)
