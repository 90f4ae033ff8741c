"""A session as it stood at an earlier turn, so that rules and levers know nothing that came later."""

from bisect import bisect_right

from msgspec.structs import replace

from ctxtop.core.model import Block, Request, Session, Span, Thread
from ctxtop.ledger.totals import requests_of, total


def rewound(session: Session, thread: Thread, turn: int) -> Session:
    """Cut `thread` after `turn`, and the other threads at the time of that turn."""
    moment = thread.turns[turn - 1].request.timestamp

    def came_before(request: Request) -> bool:
        return moment is None or request.timestamp is None or request.timestamp <= moment

    def turns_by_then(other: Thread) -> int:
        if other.id == thread.id:
            return turn
        return next((t.turn - 1 for t in other.turns if not came_before(t.request)), len(other.turns))

    main, *agents = (_cut(other, turns_by_then(other)) for other in session.threads)
    earlier = replace(
        session,
        threads=(main, *(agent for agent in agents if agent.turns)),
        side_requests=tuple(filter(came_before, session.side_requests)),
    )
    return replace(earlier, totals=total(requests_of(earlier)))


def _cut(thread: Thread, turn: int) -> Thread:
    if turn == len(thread.turns):
        return thread
    last = thread.turns[turn - 1] if turn else None
    return replace(
        thread,
        window=thread.window_of(last.model) if last else thread.window,
        turns=thread.turns[:turn],
        blocks=tuple(_until(block, turn) for block in thread.blocks[: last.entered.stop if last else 0]),
        events=tuple(event for event in thread.events if event.turn <= turn),
        pending=(),
        upcoming=last.composition if last else (0,) * len(thread.upcoming),
        mentions={path: turns[: bisect_right(turns, turn)] for path, turns in thread.mentions.items()},
    )


def _until(block: Block, turn: int) -> Block:
    """Return the block as it stood at that turn."""
    if (block.spans[-1].last_turn or turn) < turn:
        return block
    spans = (
        span if (span.last_turn or turn) < turn else Span(span.first_turn, None, span.tokens)
        for span in block.spans
        if span.first_turn <= turn
    )
    return replace(block, spans=tuple(spans))
