"""The columns of a conversation's table, for the screen and the reports. A row is a prompt or a step."""

import time

from ctxtop.draw import units
from ctxtop.draw.columns import Column, number_column, words_column
from ctxtop.draw.line import Line, clip, join, shorten, width_of
from ctxtop.draw.phrases import EVENT_MARKS, duration, event_mark, event_words
from ctxtop.views.block_names import subject_of, tool_of
from ctxtop.views.conversation import ConversationStep, PromptWork

ConversationRow = PromptWork | ConversationStep

SLOW_SECONDS = 10
"""A call that takes this long shows its time."""
_ROOM_FOR_WORDS = 56
"""In a narrower cell, a prompt's notes are cut down to marks and numbers."""


def clock_time(row: ConversationRow, pattern: str = "%H:%M") -> str:
    try:
        return "" if row.time is None else time.strftime(pattern, time.localtime(row.time))
    except (OverflowError, OSError, ValueError):
        return units.UNKNOWN


def step_name(step: ConversationStep, width: int) -> Line:
    """Say what a step is: its tool and subject, the start of a reply, or an event."""
    if step.event:
        glyph, style = event_mark(step.event)
        return [(f"{glyph} {event_words(step.event)}", style)]
    if not step.blocks:
        return [("reply ", "reply"), ("(not kept in the context)", "dim")]
    block = step.result or step.blocks[0]
    if step.kind == "input" and step.turn == 1:
        return [("start-up ", "startup"), ("system prompt, tools and instructions", "dim")]
    tool = f"{tool_of(block):<5} "
    subject = "" if block.category == "thinking" else subject_of(block)
    return [(tool, block.category), (shorten(subject, width - len(tool)), "")]


def _step_notes(step: ConversationStep) -> list[Line]:
    notes: list[Line] = []
    call, result = step.call, step.result
    if step.failed:
        code = result.content.exit_code if result and result.content else None
        notes.append([("✗ failed" if code is None else f"✗ exit {code}", "bad")])
    elif call and call.lines_added is not None:
        removed = "" if call.lines_removed is None else f" -{call.lines_removed:,}"
        notes.append([(f"+{call.lines_added:,}", "good"), (removed, "bad")])
    if (seconds := step.seconds) and seconds >= SLOW_SECONDS:
        notes.append([(duration(seconds), "warn")])
    return notes


def _prompt_notes(work: PromptWork, width: int) -> list[Line]:
    roomy, kinds = width >= _ROOM_FOR_WORDS, {event.kind for event in work.events}
    notes: list[Line] = [[mark] for kind, mark in EVENT_MARKS.items() if kind in kinds]
    if work.failures:
        notes.append([(f"✗ {work.failures:,} failed" if roomy else f"✗{work.failures:,}", "bad")])
    if work.changed_files:
        files = units.count(len(work.changed_files), "file")
        notes.append([(f"{files} changed" if roomy else files, "dim")])
    return notes


def _what(row: ConversationRow, width: int) -> Line:
    notes = join(_prompt_notes(row, width) if isinstance(row, PromptWork) else _step_notes(row), (" ", ""))
    room = width - width_of(notes) - 2 if notes else width
    if isinstance(row, PromptWork):
        name = [(row.prompt.text, "bold" if row.prompt.block else "dim")]
    else:
        name = [("  ", ""), *step_name(row, room - 2)]
    return join([clip(name, room), notes])


def _turns(row: ConversationRow) -> str:
    return f"{row.turns:,}" if isinstance(row, PromptWork) and row.turns else ""


def _added(row: ConversationRow) -> str:
    tokens = row.growth if isinstance(row, PromptWork) else row.tokens
    return f"+{units.tokens(tokens)}" if tokens else ""


def _cost(row: ConversationRow, width: int) -> Line:
    if isinstance(row, PromptWork):
        return [(units.cost(row.prompt.totals), "bold")] if row.turns else []
    return [(units.cost(row.totals), "dim")] if row.totals else []


CONVERSATION_COLUMNS: tuple[Column[ConversationRow], ...] = (
    words_column("Time", clock_time, need=1, style="dim", width=5),
    Column("Prompt", 20, _what, grow=1, verbatim=True),
    number_column("Turns", _turns, need=2, width=5),
    number_column("≈Added", _added, width=6),
    Column("Cost", 7, _cost, right=True),
)
