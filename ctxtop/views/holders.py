"""What is in the context at a turn, as a tree: category, then tool, file or command, then block."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from ctxtop.core.model import Block, Category, Thread
from ctxtop.ledger.carry import Carry
from ctxtop.ledger.totals import add_known
from ctxtop.views.block_names import block_name, call_of, tool_name

_NAMELESS = ("reply", "thinking", "unexplained")
_KINDS = {
    "definition": "tool definitions",
    "schema": "loaded schemas",
    "skill_listing": "the list of skills",
    "mcp_instructions": "MCP servers' instructions",
    "hook": "hook output",
    "prompt": "your prompts",
    "reply": "replies",
}


class Holder(Struct, frozen=True):
    """Something that takes up room in the context: a category, a tool, file or command, or one block."""

    key: tuple[str, ...]
    """Its path in the tree, the same at every turn."""
    category: Category
    name: str
    tokens: int
    measured: bool
    age: int
    """Turns since its oldest block entered."""
    quiet: int | None
    """Turns since its file was last mentioned; None for anything but a file."""
    cost_usd: float | None
    """What it has cost to send it again at every turn, up to this one."""
    waste: int
    """Its tokens that a finding calls waste."""
    block: Block | None = None
    """Only a leaf has one."""
    children: tuple["Holder", ...] = ()
    """The largest comes first."""


class Holdings(Struct, frozen=True):
    """The whole tree at one turn."""

    turn: int
    categories: tuple[Holder, ...]
    """The largest comes first."""

    @property
    def tokens(self) -> int:
        return sum(category.tokens for category in self.categories)

    @property
    def waste(self) -> int:
        return sum(category.waste for category in self.categories)

    @property
    def biggest(self) -> Holder | None:
        """Return the largest single thing, such as a file. Replies and thinking come last."""
        holders = (holder for category in self.categories for holder in category.children)
        return max(holders, key=lambda h: (h.category not in _NAMELESS, h.tokens), default=None)


def holdings(thread: Thread, turn: int, carry: Carry, waste: Mapping[int, int]) -> Holdings:
    """Build the tree for a turn. `waste` has the wasted tokens by block index.

    The turn after the last one stands for the context that the next turn will send.
    """
    tree: dict[Category, dict[str, list[Holder]]] = defaultdict(lambda: defaultdict(list))
    files: dict[tuple[str, ...], str] = {}
    for block, tokens in _resident(thread, turn):
        name, call = _holder_name(block), call_of(block)
        if call and call.paths and not call.shell:  # a file is spelled from the folder of the moment
            name = files.setdefault((call.tool, *call.paths), name)
        tree[block.category][name].append(
            Holder(
                key=(block.category, name, str(block.index)),
                category=block.category,
                name=block_name(block),
                tokens=tokens,
                measured=block.basis == "measured",
                age=turn - block.first_turn if block.spans else 0,
                quiet=_quiet(thread, block, turn),
                cost_usd=carry.cost(block, last=turn),
                waste=min(waste.get(block.index, 0), tokens),
                block=block,
            )
        )
    categories = []
    for category, named in tree.items():
        children = [_branch((category, name), own) if len(own) > 1 else own[0] for name, own in named.items()]
        categories.append(_branch((category,), children))
    return Holdings(turn, _largest_first(categories))


def narrowed(holders: Sequence[Holder], wanted: Callable[[Holder], bool]) -> list[Holder]:
    """Keep the wanted holders and the branches that lead to them, and sum those branches again."""
    found = []
    for holder in holders:
        if wanted(holder):
            found.append(holder)
        elif children := narrowed(holder.children, wanted):
            found.append(_branch(holder.key, children))
    return found


def _resident(thread: Thread, turn: int) -> Iterator[tuple[Block, int]]:
    """Yield each block that is in the context at a turn, with its size then."""
    if turn > len(thread.turns):
        yield from ((b, b.spans[-1].tokens) for b in thread.blocks if b.spans[-1].last_turn is None)
        yield from ((block, block.tokens) for block in thread.pending)
        return
    for block in thread.blocks[: thread.turns[turn - 1].entered.stop]:
        if (block.spans[-1].last_turn or turn) >= turn and (tokens := block.tokens_at(turn)):
            yield block, tokens


def _holder_name(block: Block) -> str:
    if not (call := call_of(block)):
        return _KINDS.get(block.kind) or (block.label if block.name else block.kind.replace("_", " "))
    if call.shell:
        program = call.shell.program or call.tool
        return f"{program} {call.paths[0].rpartition('/')[2]}" if len(call.paths) == 1 else program
    return f"{call.tool} {call.subject}" if call.paths else tool_name(call)


def _quiet(thread: Thread, block: Block, turn: int) -> int | None:
    if block.category != "tool_result" or block.call is None or block.call.action != "read":
        return None
    mentions = (thread.mentions.get(path, ()) for path in block.call.paths)
    latest = [turns[at - 1] for turns in mentions if (at := bisect_right(turns, turn))]
    return turn - max(latest) if latest else None


def _branch(key: tuple[str, ...], children: list[Holder]) -> Holder:
    quiet = [child.quiet for child in children if child.quiet is not None]
    return Holder(
        key=key,
        category=children[0].category,
        name=key[-1],
        tokens=sum(child.tokens for child in children),
        measured=all(child.measured for child in children),
        age=max(child.age for child in children),
        quiet=min(quiet) if len(quiet) == len(children) and len(key) > 1 else None,
        cost_usd=add_known(child.cost_usd for child in children),
        waste=sum(child.waste for child in children),
        children=_largest_first(children),
    )


def _largest_first(holders: list[Holder]) -> tuple[Holder, ...]:
    return tuple(sorted(holders, key=lambda holder: -holder.tokens))
