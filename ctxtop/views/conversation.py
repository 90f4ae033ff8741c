"""A thread as the user lived it: their prompts, and the replies and calls that each one led to.

The model's reply in one turn, and the results of its calls, enter the context in the next turn. Here they
are listed under the turn that made them, so that a prompt holds all of its own work.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal

from msgspec import Struct

from ctxtop.core.model import Block, Call, Event, Session, Thread, Totals
from ctxtop.draw import units
from ctxtop.ledger.totals import total, totals_of
from ctxtop.views import bill
from ctxtop.views.block_names import call_of
from ctxtop.views.prompts import Prompt, costs_of, typed_before
from ctxtop.views.timeline import entered, unchanged_turns

_MODEL_TEXT = ("reply", "thinking")
_WORK = (*_MODEL_TEXT, "tool_input", "tool_result")
_TURNS_IN_A_STRETCH = 200
_LEAST_LISTED_TOKENS = 500
"""Reminders and thinking come with most turns. They get a step of their own only from this size on."""


class ConversationStep(Struct, frozen=True, gc=False):
    """One thing that happened in a turn. An `input` is text that the client or the user added."""

    kind: Literal["event", "input", "reply", "call"]
    turn: int
    shown_at: int
    """The turn whose context shows it: the one that first sent it, unless that is the next prompt's."""
    time: float | None
    blocks: tuple[Block, ...] = ()
    """A call has its input and then its result. Other steps have the block that names them first."""
    event: Event | None = None
    totals: Totals | None = None
    """The turn's cost, with its subagents. Only the turn's first reply or call has it."""

    @property
    def tokens(self) -> int:
        return sum(block.tokens for block in self.blocks)

    @property
    def call(self) -> Call | None:
        return self.blocks[0].call if self.kind == "call" else None

    @property
    def result(self) -> Block | None:
        """Return a call's result, or None while it has none."""
        last = self.blocks[-1] if self.kind == "call" else None
        return last if last and last.category == "tool_result" else None

    @property
    def main_block(self) -> Block:
        """Return the block to read first: the change that an edit made, or else a call's result."""
        call = self.call
        changes = call is not None and call.action in ("edit", "write") and not self.failed
        return self.blocks[0] if changes else self.result or self.blocks[0]

    @property
    def failed(self) -> bool:
        result = self.result
        return bool(result and result.content and result.content.failed)

    @property
    def seconds(self) -> float | None:
        """Return the time from a call to its result, which includes any wait for permission."""
        result = self.result
        began, ended = (self.blocks[0].time, result.time) if result else (None, None)
        return None if began is None or ended is None else ended - began


class PromptWork(Struct, frozen=True):
    """A prompt with what was done for it."""

    prompt: Prompt
    time: float | None
    growth: int
    """The tokens that it added to the context. What a compaction took out is not subtracted."""
    changed_files: tuple[str, ...]
    failures: int
    events: tuple[Event, ...]
    steps: tuple[ConversationStep, ...]
    largest: ConversationStep | None
    """The step that added most to the context."""

    @property
    def turns(self) -> int:
        return self.prompt.last_turn - self.prompt.first_turn + 1


class _Stretch(Struct, frozen=True):
    """Some consecutive turns of one prompt, summed up. It is the unit in which work is reused."""

    steps: Sequence[ConversationStep]
    growth: int
    changed_files: Sequence[str]
    failures: int
    events: Sequence[Event]
    largest: ConversationStep


class Conversation(Struct, frozen=True):
    session: Session
    thread: Thread
    prompts: tuple[PromptWork, ...]
    """The last one has no turns if it has been typed and not yet answered."""
    subagents: Mapping[tuple[str, int], Totals]
    stretches: Mapping[range, _Stretch]


class CostCause(Struct, frozen=True):
    """One reason for a prompt's cost."""

    label: str
    """Words that follow the amount, such as "for cache misses"."""
    cents: int


def conversation_of(
    session: Session, thread: Thread | None = None, before: Conversation | None = None
) -> Conversation:
    """Build the conversation of a thread, which is the main one by default. It reads no file.

    Given an earlier conversation of the thread, it reuses the work on the turns that have not changed.
    Their blocks then still have the spans that they had at the time.
    """
    thread = thread or session.main
    costs, turns = costs_of(session, thread), len(thread.turns)
    events: dict[int, list[Event]] = defaultdict(list)
    for event in dict.fromkeys(thread.events):  # an error that is retried comes several times
        events[event.turn].append(event)
    prompts = list(costs.prompts) if turns else []
    # A command that waits here, such as /copy, is one that the client has dealt with by itself.
    if (typed := typed_before(thread, turns + 1)) and typed.kind == "prompt":
        prompts.append(Prompt(typed, turns + 1, turns, (), total(()), total(())))

    reusable = _reusable_stretches(before, thread, costs.subagents) if before else {}
    stretches: dict[range, _Stretch] = {}
    work = []
    for prompt in prompts:
        own = {
            numbers: reusable.get(numbers) or _stretch(thread, prompt, numbers, events, costs.subagents)
            for numbers in _split(range(prompt.first_turn, prompt.last_turn + 1))
        }
        stretches |= own
        to_come = events.get(turns + 1, ()) if prompt is prompts[-1] else ()
        work.append(_work(thread, prompt, list(own.values()), to_come))
    return Conversation(session, thread, tuple(work), costs.subagents, stretches)


def cost_causes(session: Session, work: PromptWork) -> list[CostCause]:
    """Split a prompt's cost by cause, costliest first. The causes add up to its cost as that is shown."""
    prompt = work.prompt
    whole, delegated = prompt.totals.cost_usd, prompt.subagents.cost_usd or 0
    if whole is None:
        return []
    own = prompt.requests[: len(prompt.requests) - prompt.subagents.requests]
    amounts = bill.itemised(session, {request.id: "" for request in own})[""]
    misses = [
        it.cause or "unknown" for it in work.events if it.kind == "cache-miss" and it.cause != "compaction"
    ]
    labels = {
        bill.MISSES: f"for {units.count(len(misses), 'cache miss')} ({', '.join(dict.fromkeys(misses))})",
        bill.COMPACTION: "to rebuild the cache after a compaction",
    }
    cents: dict[str, int] = defaultdict(int)
    for line in bill.lines(bill.closed([*amounts.items(), ("subagents", delegated)], whole), whole):
        if line.category:
            cents[f"to send the context in {units.count(work.turns, 'turn')}"] += line.carrying
            cents["to cache new text"] += line.writing
        else:
            cents[labels.get(line.name, f"for {line.name}")] += line.cents
    causes = (CostCause(label, amount) for label, amount in cents.items() if amount)
    return sorted(causes, key=lambda cause: -cause.cents)


def _split(turns: range) -> list[range]:
    return [turns[at : at + _TURNS_IN_A_STRETCH] for at in range(0, len(turns), _TURNS_IN_A_STRETCH)]


def _reusable_stretches(
    before: Conversation, thread: Thread, subagents: Mapping[tuple[str, int], Totals]
) -> dict[range, _Stretch]:
    """Return the stretches that end before the first turn whose blocks, events or subagents have changed."""
    first_change = min(
        unchanged_turns(before.thread.turns, thread.turns),
        *(event.turn for event in {*before.thread.events} ^ {*thread.events}),
        *(turn for (id, turn), _ in before.subagents.items() ^ subagents.items() if id == thread.id),
        len(thread.turns),
    )
    return {turns: stretch for turns, stretch in before.stretches.items() if turns.stop < first_change}


def _stretch(
    thread: Thread,
    prompt: Prompt,
    turns: range,
    events: Mapping[int, Sequence[Event]],
    subagents: Mapping[tuple[str, int], Totals],
) -> _Stretch:
    steps: list[ConversationStep] = []
    growth = 0
    for number in turns:
        request = thread.turns[number - 1].request
        # The first turn of a fork also sends the work that it inherited.
        inputs = [block for block in entered(thread, number) if number == 1 or block.category not in _WORK]
        made = [block for block in entered(thread, number + 1) if block.category in _WORK]
        growth += sum(block.tokens for block in (*inputs, *made))
        steps += (_event_step(event, request.timestamp) for event in events.get(number, ()))
        if listed := _listed_inputs(inputs, prompt.block):
            steps.append(ConversationStep("input", number, number, request.timestamp, listed))
        own, delegated = total([request]), subagents.get((thread.id, number))
        cost: Totals | None = totals_of([own, delegated]) if delegated else own
        for kind, blocks in _replies_and_calls(made):
            shown_at = min(number + 1, prompt.last_turn)
            steps.append(ConversationStep(kind, number, shown_at, request.timestamp, blocks, None, cost))
            cost = None
    return _Stretch(
        steps=steps,
        growth=growth,
        changed_files=[path for step in steps for path in _changed_by(step)],
        failures=sum(step.failed for step in steps),
        events=[step.event for step in steps if step.event],
        largest=max(steps, key=lambda step: step.tokens),
    )


def _work(
    thread: Thread, prompt: Prompt, stretches: Sequence[_Stretch], to_come: Sequence[Event]
) -> PromptWork:
    """Join a prompt's stretches. `to_come` are the events since the thread's last turn."""
    time = prompt.block.time if prompt.block else None
    steps = chain(*(it.steps for it in stretches), (_event_step(event, event.time) for event in to_come))
    largest = (it.largest for it in stretches if it.largest.blocks)
    return PromptWork(
        prompt=prompt,
        time=time or (thread.turns[prompt.first_turn - 1].request.timestamp if stretches else None),
        growth=sum(it.growth for it in stretches),
        changed_files=tuple(dict.fromkeys(chain(*(it.changed_files for it in stretches)))),
        failures=sum(it.failures for it in stretches),
        events=tuple(chain(*(it.events for it in stretches), to_come)),
        steps=tuple(steps),
        largest=max(largest, key=lambda step: step.tokens, default=None),
    )


def _event_step(event: Event, time: float | None) -> ConversationStep:
    return ConversationStep("event", event.turn, event.turn, time, (), event)


def _listed_inputs(inputs: Sequence[Block], typed: Block | None) -> tuple[Block, ...]:
    """Return a turn's inputs, largest first, if they deserve a step. The prompt itself is not among them."""
    others = [block for block in inputs if block is not typed]
    notable = any(block.category == "user" or block.kind == "notification" for block in others)
    if not notable and sum(block.tokens for block in others) < _LEAST_LISTED_TOKENS:
        return ()
    return tuple(sorted(others, key=lambda block: -block.tokens))


def _replies_and_calls(made: Sequence[Block]) -> Iterator[tuple[Literal["reply", "call"], tuple[Block, ...]]]:
    """Group what a turn made. There is at least one group, so that the turn's cost always has a step."""
    calls: dict[str, list[Block]] = defaultdict(list)
    text = []
    for block in made:
        if call := call_of(block):
            calls[call.id].append(block)
        else:
            text.append(block)
    text.sort(key=lambda block: block.category != "reply")
    speaks = bool(text) and text[0].category == "reply"
    if speaks or not calls or sum(block.tokens for block in text) >= _LEAST_LISTED_TOKENS:
        yield "reply", tuple(text)
    for blocks in calls.values():
        yield "call", tuple(blocks)


def _changed_by(step: ConversationStep) -> Sequence[str]:
    call = step.call
    return () if call is None or step.result is None or step.failed else call.written
