"""What each turn and each of the user's prompts cost, with the subagents that it set to work."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

from msgspec import Struct

from ctxtop.core.model import Block, Request, Session, Thread, Totals
from ctxtop.ledger.totals import requests_of, total
from ctxtop.views.agents import agent_tree
from ctxtop.views.timeline import entered

_TYPED = ("prompt", "command", "shell", "image", "document")


class Prompt(Struct, frozen=True):
    """Something that the user typed, with all the turns that followed until they typed again."""

    block: Block | None
    """What was typed. This is None for the turns before any prompt."""
    first_turn: int
    last_turn: int
    requests: Sequence[Request]
    """The requests of those turns and of their subagents, and the side calls of that time."""
    totals: Totals
    subagents: Totals

    @property
    def text(self) -> str:
        """Return the start of what was typed. A command starts at its slash, without the client's remarks."""
        if self.block is None:
            return "(before any prompt)"
        label = self.block.label
        return label[f" {label}".find(" /") :] if self.block.kind == "command" and " /" in label else label


class Costs(Struct, frozen=True):
    """A session's cost, divided among one thread's prompts."""

    prompts: Sequence[Prompt]
    """The prompts in order. Those of the main thread add up to the session's totals."""
    subagents: Mapping[tuple[str, int], Totals]
    """For each thread id and turn, the sums of the subagents that the turn set to work, and of theirs."""


def costs_of(session: Session, thread: Thread | None = None) -> Costs:
    """Give each request to one prompt of `thread`, which is the main thread by default."""
    main, unclaimed = session.main, {request.id: request for request in requests_of(session)}
    subagents = agent_tree(session)[1:] if len(session.threads) > 1 else []
    own = {
        (each.id, turn.turn): [unclaimed.pop(turn.request.id)]
        for each in (main, *(agent.thread for agent in subagents))
        for turn in each.turns
        if turn.request.id in unclaimed
    }
    clocks = {each.id: _TurnClock(each) for each in session.threads}
    below: dict[tuple[str, int], list[Request]] = defaultdict(list)
    for agent in reversed(subagents):
        assert agent.parent
        subagent, clock, caller = agent.thread, clocks[agent.parent.id], agent.called_in
        for turn in subagent.turns:
            key = subagent.id, turn.turn
            # A subagent that is told something more works for the turn that tells it.
            if caller is None or (turn.turn > 1 and key in own and typed_before(subagent, turn.turn)):
                caller = max(caller or 1, clock.turn_at(turn.request.timestamp))
            below[agent.parent.id, caller] += (*own.get(key, ()), *below.get(key, ()))
    for request in unclaimed.values():
        own.setdefault((main.id, clocks[main.id].turn_at(request.timestamp)), []).append(request)

    thread = thread or main
    starts = {block.first_turn for block in thread.blocks if block.kind in _TYPED}
    firsts = sorted({1, *starts}) if session.totals.requests else []
    prompts = []
    for first, end in zip(firsts, (*firsts[1:], max(len(thread.turns), 1) + 1), strict=False):
        delegated = [request for n in range(first, end) for request in below.get((thread.id, n), ())]
        requests = [request for n in range(first, end) for request in own.get((thread.id, n), ())] + delegated
        typed = typed_before(thread, first) if first in starts else None
        prompts.append(Prompt(typed, first, end - 1, requests, total(requests), total(delegated)))
    return Costs(prompts, {key: total(requests) for key, requests in below.items() if requests})


def typed_before(thread: Thread, turn: int) -> Block | None:
    """Return what the user typed just before a turn, if anything.

    If a command and a prompt were sent together, it is the prompt. Of a command's parts, it is the name.
    """
    typed = (block for block in entered(thread, turn) if block.kind in _TYPED)
    return min(typed, key=lambda block: (_TYPED.index(block.kind), "/" not in block.label), default=None)


class _TurnClock:
    def __init__(self, thread: Thread) -> None:
        self._starts = list(accumulate((turn.started or 0 for turn in thread.turns), max))

    def turn_at(self, timestamp: float | None) -> int:
        """Return the turn that was under way, or the last one if the time is unknown."""
        return max(len(self._starts) if timestamp is None else bisect_right(self._starts, timestamp), 1)
