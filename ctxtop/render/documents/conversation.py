"""A session's conversation, by prompt, with the same columns as the inspector's pane."""

from collections.abc import Sequence

from msgspec.structs import replace

from ctxtop.core.model import Session
from ctxtop.core.paths import within
from ctxtop.draw import units
from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.render.document import Section, Table
from ctxtop.render.documents.shared import clipped, local_time
from ctxtop.views.conversation import ConversationStep, PromptWork, conversation_of
from ctxtop.views.conversation_columns import CONVERSATION_COLUMNS
from ctxtop.views.prompts import Prompt

_COSTLIEST_SHOWN, _PROMPTS_SHOWN = 5, 100

# The pane has one cell for a prompt's text and its marks. A table that can be sorted gives each a column.
_TIME, _WHAT, _TURNS, *_FIGURES = CONVERSATION_COLUMNS
_PROMPT_COLUMNS: list[Column[PromptWork]] = [
    _TIME,
    name_column("Prompt", lambda work: clipped(work.prompt.text, 150)),
    number_column("Files changed", lambda work: str(len(work.changed_files) or ""), need=MINOR),
    number_column("Failed", lambda work: str(work.failures or ""), need=MINOR),
    _TURNS,
    *_FIGURES,
]
_STEP_COLUMNS: list[Column[ConversationStep]] = [
    words_column("Turn", lambda step: f"{step.turn:,}"),
    _TIME,
    replace(_WHAT, title="Step"),
    *_FIGURES,
]


def section(session: Session, brief: bool) -> Section:
    """Make the conversation's section, with the steps of each prompt. A brief report only names it."""
    title = "The conversation"
    intro = "Each prompt in order, with what its work added to the context, and its cost with subagents."
    if brief:
        return Section(title, intro, folded=True)
    prompts = conversation_of(session).prompts
    day: Column[PromptWork] = words_column("Day", lambda work: local_time(work.time, "%Y-%m-%d"), need=MINOR)
    several_days = len({day.text(work) for work in prompts}) > 1
    table = Table(
        prompts,
        [day, *_PROMPT_COLUMNS] if several_days else _PROMPT_COLUMNS,
        most=_PROMPTS_SHOWN,
        bar=lambda work: work.prompt.totals.cost_usd,
        detail=lambda work: _steps(work, session) if work.steps else None,
    )
    return Section(title, intro, table)


def costliest_prompts(prompts: Sequence[Prompt]) -> Section:
    subagents: Column[Prompt] = number_column(
        "Subagents", lambda it: units.cost(it.subagents) if it.subagents.requests else "", need=MINOR
    )
    columns: list[Column[Prompt]] = [
        name_column("Prompt", lambda it: clipped(it.text)),
        number_column("From turn", lambda it: f"{it.first_turn:,}", need=MINOR),
        number_column("Turns", lambda it: f"{it.last_turn - it.first_turn + 1:,}"),
        *([subagents] if any(prompt.subagents.requests for prompt in prompts) else []),
        number_column("Cost", lambda it: units.cost(it.totals)),
    ]
    table = Table(
        sorted(prompts, key=lambda prompt: -(prompt.totals.cost_usd or 0)),
        columns,
        most=_COSTLIEST_SHOWN,
        bar=lambda it: it.totals.cost_usd,
    )
    intro = "What each of your prompts cost until the next one, subagents included."
    return Section("Costliest prompts", intro, table)


def _steps(work: PromptWork, session: Session) -> Section:
    first, last = work.prompt.first_turn, work.prompt.last_turn
    turns = f"Turns {first:,} to {last:,}" if last > first else f"Turn {first:,}"
    files = ", ".join(f"`{within(path, session.project)}`" for path in work.changed_files)
    table = Table(
        work.steps, _STEP_COLUMNS, hue=lambda step: step.main_block.category if step.blocks else None
    )
    counts = {
        "step": len(work.steps),
        "failed call": work.failures,
        "compaction": sum(event.kind == "compaction" for event in work.events),
        "cache miss": sum(
            event.kind == "cache-miss" and event.cause != "compaction" for event in work.events
        ),
    }
    summary = ", ".join(units.count(number, noun) for noun, number in counts.items() if number)
    return Section(f"{turns}: {summary}", f"Changed {files}." if files else "", table)
