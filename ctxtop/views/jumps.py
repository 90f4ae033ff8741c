"""How much each turn added to the context, and the largest things that came in with it."""

from heapq import nlargest

from msgspec import Struct

from ctxtop.clients.registry import CLIENTS
from ctxtop.core.model import Block, Thread, Turn
from ctxtop.views.block_names import block_name, call_of
from ctxtop.views.timeline import entered

_MOST_CAUSES = 3
_PREFIXES = {"tool_input": "input of ", "user": "you: ", "reply": "reply: "}


class JumpCause(Struct, frozen=True):
    """Something that entered the context. The client's notices of edited files count as one thing."""

    name: str
    tokens: int
    block: Block
    """The largest of its blocks."""


class Jump(Struct, frozen=True):
    """One turn's growth of the context."""

    turn: Turn
    growth: int
    """The change since the turn that this one goes on from, which after a rewind is not the one before."""
    causes: list[JumpCause]
    """The largest thing that entered, and up to two more that are at least a tenth of its size."""


def jump_at(thread: Thread, number: int) -> Jump:
    turn = thread.turns[number - 1]
    causes = nlargest(_MOST_CAUSES, _causes(thread, number), key=lambda cause: cause.tokens)
    return Jump(turn, thread.growth(turn), [it for it in causes if it.tokens * 10 >= causes[0].tokens])


def jumps_of(thread: Thread, most: int) -> list[Jump]:
    """Return the biggest jumps. A turn that goes on from no other is not one: its context is the start-up."""
    turns = nlargest(most, (turn for turn in thread.turns if turn.follows), key=thread.growth)
    return [jump for turn in turns if (jump := jump_at(thread, turn.turn)).growth > 0 and jump.causes]


def _causes(thread: Thread, number: int) -> list[JumpCause]:
    blocks, notice = entered(thread, number), CLIENTS[thread.client].advice.file_reminder
    causes = [
        JumpCause(_name(block, thread, number), block.tokens, block)
        for block in blocks
        if block.kind != notice
    ]
    if edited := sorted((block for block in blocks if block.kind == notice), key=lambda block: -block.tokens):
        name = f"{edited[0].label}, and {len(edited) - 1} more" if len(edited) > 1 else edited[0].label
        causes.append(JumpCause(name, sum(block.tokens for block in edited), edited[0]))
    return causes


def _name(block: Block, thread: Thread, number: int) -> str:
    name = block_name(block)
    if (call := call_of(block)) and call.shell:
        name = f"{call.tool} {name}"
    if block.category == "unexplained":
        results = (other for other in entered(thread, number) if other.category == "tool_result")
        last = max(results, key=lambda other: other.tokens, default=None)
        return (
            f"not in the transcript, after {_name(last, thread, number)}" if last else "not in the transcript"
        )
    return name if name == block.kind else _PREFIXES.get(block.category, "") + name
