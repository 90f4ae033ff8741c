"""What a compaction kept, put back and lost, and which of the lost files were read again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from ctxtop.core.model import Block, Category, Event, Thread
from ctxtop.views.timeline import entered

# The last reply and its results can be preserved without having been sent before.
_PRESERVED: tuple[Category, ...] = ("reply", "thinking", "tool_input", "tool_result")
_SAME_LINES = 0.5
"""A read counts as a repeat if this share of its lines had been lost."""


class BlockGroup(Struct, frozen=True):
    """The blocks of one file, command or kind."""

    category: Category
    tool: str
    label: str
    tokens: int
    blocks: tuple[Block, ...]
    """The largest comes first."""


class BlockGroups(Struct, frozen=True):
    items: tuple[BlockGroup, ...]
    """The largest comes first."""
    tokens: int


class CompactionReview(Struct, frozen=True):
    event: Event
    before: tuple[int, ...]
    after: tuple[int, ...]
    """The context by category, in the turns on either side of the compaction."""
    sent: bool
    """False until a request has followed: `after` and what was put back are then estimates."""
    rebuild: Event | None
    """The cache miss that it caused."""
    lost: BlockGroups
    kept: BlockGroups
    put_back: BlockGroups
    """The summary, and what the client added again. Older clients do not record all of that."""
    read_again: BlockGroups
    """The lost files that the model read again before the next compaction."""


def examine(thread: Thread, turn: int) -> CompactionReview | None:
    """Review the compaction that came just before `turn`, if there is one."""
    events = {event.kind: event for event in thread.events if event.turn == turn}
    if "compaction" not in events:
        return None
    now = len(thread.turns)
    sent = turn <= now
    stayed, left = [], []
    for block in thread.blocks:
        if size := block.tokens_at(turn - 1):
            remains = block.tokens_at(turn)
            if remains:
                stayed.append((block, remains))
            if size > remains:
                left.append((block, size - remains))
    new = entered(thread, turn)
    stayed += [(block, block.tokens) for block in new if block.category in _PRESERVED]
    put_back = [block for block in new if block.category not in (*_PRESERVED, "user")]
    lost = list(_not_replaced(left, put_back))
    until = next((later for later in thread.compactions() if later > turn), now + 1)
    later_blocks = (block for block in thread.blocks if turn < block.first_turn < until)
    again = _read_again((block for block, _ in lost), later_blocks)
    return CompactionReview(
        events["compaction"],
        before=thread.turns[turn - 2].composition if turn > 1 else (),
        after=thread.turns[turn - 1].composition if sent else thread.upcoming,
        sent=sent,
        rebuild=events.get("cache-miss"),
        lost=_grouped(lost),
        kept=_grouped(stayed),
        put_back=_grouped((block, block.tokens) for block in put_back),
        read_again=_grouped((block, block.tokens) for block in again),
    )


def _not_replaced(left: list[tuple[Block, int]], put_back: list[Block]) -> Iterator[tuple[Block, int]]:
    """Leave out the blocks that came straight back, such as instruction files: they were not lost."""
    copies = Counter(
        (block.kind, block.name) for block in put_back if block.category not in ("summary", "unexplained")
    )
    for block, tokens in left:
        if copies[block.kind, block.name] > 0:
            copies[block.kind, block.name] -= 1
        else:
            yield block, tokens


def _read_again(lost: Iterable[Block], later: Iterable[Block]) -> Iterator[Block]:
    lost_lines: dict[str, set[int]] = defaultdict(set)
    for block in lost:
        for path in _paths_read(block):
            lost_lines[path].update(block.content.lines if block.content else ())
    for block in later:
        known = [lost_lines[path] for path in _paths_read(block) if path in lost_lines]
        lines = block.content.lines if block.content else ()
        if known and sum(any(line in had for had in known) for line in lines) >= len(lines) * _SAME_LINES:
            # Reading it a second time since is the session's doing, not the compaction's.
            for had in known:
                had.difference_update(lines)
            yield block


def _paths_read(block: Block) -> tuple[str, ...]:
    read = block.category == "tool_result" and block.content and not block.content.failed
    return block.call.paths if read and block.call and block.call.action == "read" else ()


def _grouped(sized: Iterable[tuple[Block, int]]) -> BlockGroups:
    groups: dict[tuple[Category, str, str], list[tuple[Block, int]]] = defaultdict(list)
    for block, tokens in sized:
        groups[_group_key(block)].append((block, tokens))
    items = []
    for key, group in groups.items():
        blocks, sizes = zip(*sorted(group, key=lambda pair: -pair[1]), strict=True)
        items.append(BlockGroup(*key, sum(sizes), blocks))
    items.sort(key=lambda item: -item.tokens)
    return BlockGroups(tuple(items), sum(item.tokens for item in items))


def _group_key(block: Block) -> tuple[Category, str, str]:
    if block.call:
        return block.category, block.call.tool, block.call.subject
    return block.category, "", "" if block.category in ("reply", "thinking") else block.label
