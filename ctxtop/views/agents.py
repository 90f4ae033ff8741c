"""A session's threads as a tree, with what each subagent cost against what it handed back."""

from collections import defaultdict

from msgspec import Struct

from ctxtop.clients.usage import without_transcript
from ctxtop.core.model import Block, Request, Session, Thread, Totals
from ctxtop.ledger.carry import Carry
from ctxtop.ledger.totals import add_known, requests_of, total


class Agent(Struct, frozen=True):
    """One thread of a session, with its place in the tree of subagents."""

    thread: Thread
    parent: Thread | None
    branch: tuple[bool, ...]
    """For drawing the tree: at each level below the main thread, whether this is under the last child."""
    totals: Totals
    """The sums of its own requests. Those that a fork repeats count for its parent."""
    gathered: int
    """The tokens that entered its context after its first turn."""
    called_in: int | None
    """The parent's turn that started it. This and the fields below are unknown if that call is missing."""
    reports: tuple[Block, ...]
    """The call's result and any notifications, which are blocks of the parent's context."""
    handed_back: int | None
    carry_usd: float | None
    """What it cost to keep the reports in the parent's context."""
    inline_usd: float | None
    """An estimate of what it would have cost to keep all that it gathered there instead."""


class _Caller:
    """A thread that starts subagents, with its blocks grouped by the call that they belong to."""

    def __init__(self, thread: Thread) -> None:
        self.carry = Carry(thread)
        self.blocks: dict[str | None, list[Block]] = defaultdict(list)
        for block in (*thread.blocks, *thread.pending):
            if block.call:
                self.blocks[block.call.id].append(block)


def agent_tree(session: Session) -> list[Agent]:
    """List each thread once, after its parent. A thread with no known parent goes under the main one."""
    unclaimed = {request.id: request for request in requests_of(session)}
    children = _children(session)
    callers = {thread.id: _Caller(thread) for thread in session.threads if children[thread.id]}
    agents = []
    waiting: list[tuple[Thread, Thread | None, tuple[bool, ...]]] = [(session.main, None, ())]
    while waiting:
        thread, parent, branch = waiting.pop()
        own = {t.turn: unclaimed.pop(t.request.id) for t in thread.turns if t.request.id in unclaimed}
        agents.append(_agent(thread, parent, branch, own, callers[parent.id] if parent else None))
        below = children.pop(thread.id, [])
        waiting += [(child, thread, (*branch, child is below[-1])) for child in reversed(below)]
    return agents


def absent_agents(session: Session) -> tuple[str, ...]:
    """Return the ids of the requests that started subagents whose transcripts are missing."""
    started = {}
    for thread in session.threads:
        for block in (*thread.blocks, *thread.pending):
            if block.call and block.call.action == "agent" and block.category == "tool_result":
                turn = block.first_turn - 1 if block.spans else len(thread.turns)
                # A result that no turn precedes was inherited from the session that it was forked from.
                if turn and not (block.content and block.content.failed):
                    started[block.call.id] = thread.turns[turn - 1].request.id
    return without_transcript(started, [thread.parent_tool_use_id for thread in session.threads[1:]])


def _children(session: Session) -> dict[str, list[Thread]]:
    parents = {thread.id: thread.parent_id for thread in session.threads[1:]}
    children = defaultdict(list)
    for thread in sorted(session.threads[1:], key=_start):
        # Damaged records can name parents in a circle. Such a thread goes under the main one.
        ancestor, seen = thread.parent_id, {thread.id}
        while ancestor in parents and ancestor not in seen:
            seen.add(ancestor)
            ancestor = parents[ancestor]
        nested = thread.parent_id in parents and ancestor not in parents
        children[thread.parent_id if nested and thread.parent_id else session.main.id].append(thread)
    return children


def _start(thread: Thread) -> float:
    return (thread.turns[0].request.timestamp if thread.turns else None) or float("inf")


def _agent(
    thread: Thread,
    parent: Thread | None,
    branch: tuple[bool, ...],
    own: dict[int, Request],
    caller: _Caller | None,
) -> Agent:
    first = min(own, default=len(thread.turns))
    gathered = sum(block.tokens for block in thread.blocks if block.first_turn > first)
    blocks = caller.blocks.get(thread.parent_tool_use_id, []) if caller else []
    reports = tuple(block for block in blocks if block.category != "tool_input")
    called_in = carry_usd = inline_usd = None
    if parent and caller and blocks:
        now = len(parent.turns)
        called_in = max(1, blocks[0].first_turn - 1 if blocks[0].spans else now)
        if sent := [block for block in reports if block.spans]:
            carry_usd = add_known(caller.carry.cost(block) for block in sent)
            inline_usd = caller.carry.of(gathered, sent[-1].first_turn, sent[-1].last_turn(now))
    handed_back = sum(block.tokens for block in reports) if reports else None
    totals = total(own.values())
    return Agent(
        thread, parent, branch, totals, gathered, called_in, reports, handed_back, carry_usd, inline_usd
    )
