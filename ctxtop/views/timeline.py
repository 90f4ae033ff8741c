"""A thread turn by turn: its sizes and events, what each turn added, and the context at one turn."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from ctxtop.core.model import Block, Event, Thread, Turn, Window


class Timeline(Struct, frozen=True):
    """What the graph shows of a thread. Each list has an entry for each turn, so turn `n` is at `n - 1`."""

    thread: Thread
    sizes: list[int]
    added: list[int]
    """The growth since the turn before. Where the context shrank, it is the size of what entered."""
    events: Mapping[int, Sequence[Event]]
    """The events of each turn that has any."""


def timeline_of(thread: Thread, before: Timeline | None = None) -> Timeline:
    """Build the timeline. Given an earlier one, work out only the turns that are new or changed."""
    kept = unchanged_turns(before.thread.turns, thread.turns) if before else 0
    sizes, added = (before.sizes[:kept], before.added[:kept]) if before else ([], [])
    for turn in thread.turns[kept:]:
        growth = turn.size - (sizes[-1] if sizes else 0)
        sizes.append(turn.size)
        added.append(growth if growth >= 0 else sum(block.tokens for block in entered(thread, turn.turn)))
    events = defaultdict(list)
    for event in thread.events:
        events[event.turn].append(event)
    return Timeline(thread, sizes, added, dict(events))


def entered(thread: Thread, turn: int) -> Sequence[Block]:
    """Return the blocks that a turn sent for the first time. The turn still to come has the pending ones."""
    if turn > len(thread.turns):
        return thread.pending
    span = thread.turns[turn - 1].entered
    return thread.blocks[span.start : span.stop]


def unchanged_turns(old: tuple[Turn, ...], new: tuple[Turn, ...]) -> int:
    """Count the turns that both start with. Only the last few turns are ever revised in place."""
    kept = max(min(len(old), len(new)) - 4, 0)
    return kept if old[:kept] == new[:kept] else 0


class Moment(Struct, frozen=True):
    """The context at one turn, or as the next turn will send it."""

    turn: int
    """This is one past the last turn when the moment is an estimate of what the next turn will send."""
    model: str
    window: Window
    composition: tuple[int, ...]
    estimated: bool
    """Whether the size is ctxtop's estimate, and not the API's figure."""
    pending: int
    """Tokens on top of it that are written but not yet sent."""
    cached: float | None
    """The share of the context that was read from the cache."""

    @property
    def size(self) -> int:
        return sum(self.composition)

    @property
    def share(self) -> float:
        return self.size / self.window.gauge


def moment(thread: Thread, cursor: int | None) -> Moment:
    """Return the context at turn `cursor`, or now if that is None.

    Straight after a compaction the last turn says nothing of what is left, so now is then an estimate.
    """
    if not thread.turns or (cursor is None and thread.just_compacted):
        model = thread.turns[-1].model if thread.turns else ""
        return Moment(len(thread.turns) + 1, model, thread.window, thread.upcoming, True, 0, None)
    turn = thread.turns[(cursor or len(thread.turns)) - 1]
    usage, size = turn.usage, turn.prompt_tokens
    return Moment(
        turn=turn.turn,
        model=turn.model,
        window=thread.window_of(turn.model),
        composition=turn.composition,
        estimated=size is None,
        pending=sum(block.tokens for block in thread.pending) if cursor is None else 0,
        cached=min(usage.cache_read / size, 1) if usage and size else None,
    )
