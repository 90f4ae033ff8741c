"""What each built-in tool, MCP server, skill and plugin cost in one session.

A turn's input cost is shared among the blocks that it sent. The tokens that the cache did not supply go first
to the blocks that were new in that turn, and then evenly to the older ones. A call also bears the cost of the
output that wrote it. So the shares of a request never add up to more than it cost.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.clients.advice import Advice, Item
from ctxtop.clients.registry import CLIENTS
from ctxtop.core.model import Block, Session, Thread, Turn
from ctxtop.views.timeline import entered

ToolPart = Literal["definition", "calls", "results"]

_DEFINITIONS = ("definition", "schema")


class Attributed(Struct, frozen=True):
    """Dollars and tokens that count for something. Shares of a token are kept until the end."""

    usd: float = 0
    input: float = 0
    cache_write: float = 0
    cache_read: float = 0
    output: float = 0

    def plus(self, other: "Attributed", times: float = 1) -> "Attributed":
        return Attributed(
            self.usd + other.usd * times,
            self.input + other.input * times,
            self.cache_write + other.cache_write * times,
            self.cache_read + other.cache_read * times,
            self.output + other.output * times,
        )


class ToolCost(Struct):
    """How often one tool was called, and what its definition, its calls and its results came to."""

    calls: int = 0
    parts: dict[ToolPart, Attributed] = {}

    def add(self, part: ToolPart, amount: Attributed) -> None:
        self.parts[part] = self.parts.get(part, Attributed()).plus(amount)


def tool_costs(session: Session, request_ids: Collection[str]) -> dict[Item, ToolCost]:
    """Return each tool's share of the given requests."""
    costs: dict[Item, ToolCost] = defaultdict(ToolCost)
    advice, unclaimed = CLIENTS[session.client].advice, set(request_ids)
    for thread in session.threads:
        # A forked subagent repeats its parent's requests, which count once.
        counted = [turn.request.id in unclaimed for turn in thread.turns]
        unclaimed -= {turn.request.id for turn in thread.turns}
        for block, amount, is_new_call in _shares(thread, counted):
            if (is_new_call or amount != Attributed()) and (item := _owner(block, advice)):
                costs[item].calls += is_new_call
                costs[item].add(_part(block), amount)
    return dict(costs)


def _shares(thread: Thread, counted: list[bool]) -> Iterator[tuple[Block, Attributed, bool]]:
    """Yield each block with its share of the counted turns, and whether one of them made it as a call."""
    nothing = Attributed(), Attributed()
    per_token = [_per_token(thread, turn) if counted[turn.turn - 1] else nothing for turn in thread.turns]
    carried = list(accumulate((old for _, old in per_token), Attributed.plus, initial=Attributed()))
    for number in range(1, len(thread.turns) + 2):
        blocks = entered(thread, number)
        author = thread.turns[number - 2] if number > 1 and counted[number - 2] else None
        written = sum(block.tokens for block in blocks if block.kind == "call")
        for block in blocks:
            amount = Attributed()
            for first, last, tokens in block.stretches(1, len(thread.turns)):
                if first == number:
                    amount = amount.plus(per_token[first - 1][0], tokens)
                    first += 1
                amount = amount.plus(carried[last].plus(carried[first - 1], -1), tokens)
            if author and block.kind == "call":
                yield block, amount.plus(_output_token(author, written), block.tokens), True
            else:
                yield block, amount, False


def _per_token(thread: Thread, turn: Turn) -> tuple[Attributed, Attributed]:
    """Return what one new token and one old token came to in this turn."""
    usage = turn.usage
    sent = usage.input + usage.cache_write + usage.cache_read if usage else 0
    if not (usage and sent and turn.size):
        return Attributed(), Attributed()
    unread, read_price, unread_usd = sent - usage.cache_read, 0.0, 0.0
    if turn.rates and turn.request.cost_usd:
        rates = turn.rates.at(usage.context)
        read_price = rates.read
        unread_usd = (
            usage.input * rates.input + usage.write_5m * rates.write_5m + usage.write_1h * rates.write_1h
        )
    all_unread = Attributed(unread_usd, input=usage.input, cache_write=usage.cache_write)
    one_read = Attributed(read_price, cache_read=1)
    # The context's size may be an estimate, which can be larger than what was billed.
    scale = min(sent / turn.size, 1)

    def token(unread_tokens: float, among: int) -> Attributed:
        share = unread_tokens / among if among else 0
        written = Attributed().plus(all_unread, scale * share / (unread or 1))
        return written.plus(one_read, scale * (1 - share))

    new = min(sum(block.tokens_at(turn.turn) for block in entered(thread, turn.turn)), turn.size)
    unread_tokens = turn.size * unread / sent
    return token(min(unread_tokens, new), new), token(max(unread_tokens - new, 0), turn.size - new)


def _output_token(author: Turn, written: int) -> Attributed:
    """Return what one token of a call came to as output. The recorded output may be less than the calls."""
    if author.usage is None or not written:
        return Attributed()
    share = min(author.usage.output / written, 1)
    price = author.rates.at(author.usage.context).output if author.rates and author.request.cost_usd else 0
    return Attributed(share * price, output=share)


def _part(block: Block) -> ToolPart:
    if block.kind == "call":
        return "calls"
    return "results" if block.kind == "skill" or (block.call and block.kind != "schema") else "definition"


def _owner(block: Block, advice: Advice) -> Item | None:
    if block.kind in _DEFINITIONS:
        return _tool(block, block.name, advice)
    if block.kind == "skill" or (block.call and block.call.action == "skill"):
        return next((item for item in advice.items_used(block) if item.kind != "tool"), None)
    if block.call:
        return _tool(block, block.call.tool, advice)
    item = advice.item_of(block) if block.category == "injected" else None
    return item if item and item.kind not in ("file", "hook") else None


def _tool(block: Block, name: str, advice: Advice) -> Item:
    """Return the built-in tool of this name, or the server or plugin that provides it."""
    if item := advice.item_of(replace(block, kind="definition", name=name)):
        return item
    return Item("mcp", name.split("__")[1]) if name.startswith("mcp__") else Item("tool", name)
