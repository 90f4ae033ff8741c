"""The tables of one session."""

from collections.abc import Iterator

from ctxtop.core.model import Session, Thread
from ctxtop.draw import units
from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.draw.units import about, about_tokens, count, percent, tokens
from ctxtop.render.document import Section, Table
from ctxtop.render.documents.shared import category_label, clipped, ratio, sentences
from ctxtop.views.agents import Agent, absent_agents, agent_tree
from ctxtop.views.holders import Holder
from ctxtop.views.jumps import Jump, jumps_of
from ctxtop.views.overview import Overview

_JUMPS_SHOWN, _MOST_JUMPS = 5, 50
_MOST_HOLDERS = 1_000


def _growth(jump: Jump) -> str:
    growth = f"+{tokens(jump.growth)}"
    return about(growth) if jump.turn.prompt_tokens is None else growth


JUMP_COLUMNS: list[Column[Jump]] = [
    words_column("Turn", lambda jump: f"{jump.turn.turn:,}"),
    number_column("Growth", _growth),
    name_column("Largest part", lambda jump: clipped(jump.causes[0].name)),
    number_column("Called in", lambda jump: f"{jump.turn.follows:,}" if jump.causes[0].block.call else ""),
    number_column("Its size", lambda jump: about_tokens(jump.causes[0].tokens), need=MINOR),
    number_column("Context", lambda jump: tokens(jump.turn.size), need=MINOR),
]

SUBAGENT_COLUMNS: list[Column[Agent]] = [
    name_column("Subagent", lambda agent: clipped(agent.thread.title or agent.thread.id)),
    name_column("Type", lambda agent: agent.thread.agent_type, need=MINOR),
    number_column("Turns", lambda agent: f"{len(agent.thread.turns):,}"),
    number_column("Gathered", lambda agent: about_tokens(agent.gathered), need=MINOR),
    number_column("Handed back", lambda agent: about_tokens(agent.handed_back)),
    number_column("Cost", lambda agent: units.cost(agent.totals)),
]


def jumps(main: Thread) -> Section:
    def notes(jump: Jump) -> Iterator[str]:
        if jump.turn.follows != jump.turn.turn - 1:
            yield f"After a rewind, this turn goes on from turn {jump.turn.follows:,}."
        if jump.causes[0].tokens * 2 < jump.growth and jump.causes[1:]:
            others = (f"`{clipped(cause.name)}` ({about_tokens(cause.tokens)})" for cause in jump.causes[1:])
            yield f"Also {' and '.join(others)}."

    table = Table(
        jumps_of(main, _MOST_JUMPS),
        JUMP_COLUMNS,
        most=_JUMPS_SHOWN,
        bar=lambda jump: jump.growth,
        notes=notes,
        hue=lambda jump: jump.causes[0].block.category,
        position=lambda jump: jump.turn.turn - 1,
    )
    intro = "The turns at which the main thread's context grew most. A result enters one turn after its call."
    return Section("Biggest jumps", intro, table)


def holders(sums: Overview, most: int) -> Section:
    peak = sums.peak
    assert peak

    def marked(holder: Holder, figure: str) -> str:
        return figure if holder.measured else about(figure)

    columns: list[Column[Holder]] = [
        name_column(
            "What", lambda it: clipped(f"input of {it.name}" if it.category == "tool_input" else it.name)
        ),
        number_column("Tokens", lambda it: marked(it, tokens(it.tokens))),
        number_column("Share", lambda it: marked(it, percent(ratio(it.tokens, peak.size)))),
        words_column("Category", lambda it: category_label(it.category), need=MINOR),
        number_column("Age", lambda it: f"{it.age:,}", need=MINOR),
        number_column("Carrying", lambda it: units.about_dollars(it.cost_usd), need=MINOR),
    ]
    intro = (
        f"The largest things in the main thread's turn {peak.turn:,}, "
        "with their age in turns and their cost until then."
    )
    largest = sums.holders[:_MOST_HOLDERS]
    table = Table(largest, columns, most=most, bar=lambda it: it.tokens, hue=lambda it: it.category)
    return Section("The context at its peak", intro, table)


def subagents(session: Session, most: int | None = None) -> Section:
    agents = sorted(agent_tree(session)[1:], key=lambda agent: -(agent.totals.cost_usd or 0))
    absent = len(absent_agents(session))
    intro = sentences(
        agents and "What entered each one's own context, and how much of that reached its caller.",
        absent and f"No figure includes the {count(absent, 'subagent')} whose transcript is not here.",
    )
    table = Table(agents, SUBAGENT_COLUMNS, most=most, bar=lambda agent: agent.totals.cost_usd)
    return Section("Subagents", intro, table if agents else None)


def reading(session: Session) -> Section:
    found = session.diagnostics
    unknown = sum(found.unknown_records.values())
    remarks = sentences(
        *(notice.removesuffix(".") + "." for notice in found.notices),
        unknown and f"Ignored {count(unknown, 'record')} of unknown types.",
        found.unknown_models and f"No price is known for {', '.join(found.unknown_models)}.",
    )
    return Section("Reading the transcript", remarks)
