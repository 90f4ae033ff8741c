"""One session in words: how full its window got, what would help, what it cost, and what was waste."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ctxtop.clients.registry import CLIENTS
from ctxtop.core.model import CATEGORIES, Session
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw import units
from ctxtop.draw.units import about_tokens, count, dollars, percent, tokens
from ctxtop.render.commands import Commands
from ctxtop.render.document import Chart, ChartMark, Document, Figure, Section
from ctxtop.render.documents import bill, conversation, findings, levers, shared
from ctxtop.render.documents import session_tables as tables
from ctxtop.render.formats.csv import rows_with
from ctxtop.render.formats.json import json_object
from ctxtop.reports.session import SessionReport
from ctxtop.store.discovery import short_id
from ctxtop.views.jumps import jump_at
from ctxtop.views.missing_data import unread
from ctxtop.views.overview import Overview, overview
from ctxtop.views.prompts import Costs, costs_of
from ctxtop.views.session import SessionAnalysis
from ctxtop.views.timeline import moment

_SHEET_KEYS = (
    "thread", "turn", "message_id", "timestamp", "model", "prompt_tokens", "cache_read_tokens",
    "cache_write_tokens", "output_tokens", "cost_usd", *CATEGORIES, "subagents_usd",
)  # fmt: skip


def sheet(report: SessionReport) -> Iterator[Sequence[object]]:
    """Yield a row for each turn."""
    rows = (
        json_object(turn)
        | {"thread": thread.id}
        | {name: turn.composition.get(name, 0) for name in CATEGORIES}
        for thread in report.threads
        for turn in thread.turns
    )
    return rows_with(_SHEET_KEYS, rows)


def document(report: SessionReport, brief: bool, commands: Commands) -> Document:
    session = report.analysis.session
    main, client, window = session.main, CLIENTS[session.client], session.main.window
    sums, costs = overview(session), costs_of(session)
    facts = (
        shared.folder_name(session.project),
        session.branch,
        client.title,
        main.turns[-1].model if main.turns else "",
        shared.span(sums.first_day, sums.last_day),
        short_id(session.id) if session.title else "",
    )
    compacts = f"compacts at {tokens(window.compact_at)}" if window.compact_at else "never compacts by itself"
    whose = "main thread's context" if session.threads[1:] else "context"
    sections = _sections(report, sums, costs, brief) if session.totals.requests else ()
    return Document(
        title=shared.clipped(session.title or session.id),
        facts=[fact for fact in facts if fact],
        verdict=report.analysis.verdict,
        figures=list(_figures(session, sums)),
        chart_title=f"The {whose}, turn by turn",
        chart=_chart(report.analysis, costs) if main.turns else None,
        sections=shared.filled([*sections, tables.reading(session)]),
        method=(
            shared.SIZES,
            f"The model's window is {tokens(window.tokens)} tokens. {client.title} measures against "
            f"{tokens(window.gauge)} and {compacts} (source: {window.source}).",
            shared.COSTS,
        ),
        caveat=shared.CAVEAT,
        next_step=_next_step(session, brief, commands),
    )


def _next_step(session: Session, brief: bool, commands: Commands) -> str:
    plan = f"`{commands.line('plan')}` finds the changes that would save most over all your sessions."
    by_tool = "" if brief else commands.on_session("cost", session.id, session.path, "--by", "tool")
    return f"`{by_tool}` shows what each tool cost. {plan}" if by_tool and session.totals.cost_usd else plan


def _figures(session: Session, sums: Overview) -> Iterator[Figure]:
    main, agents = session.main, session.threads[1:]
    if sums.peak:
        peak, now = moment(main, sums.peak.turn), moment(main, None)
        for label, it in ((f"Peak, turn {peak.turn:,}", peak), ("Context now", now)):
            size = about_tokens(it.size, exact=not it.estimated)
            note = f"{percent(it.share)} of {tokens(it.window.gauge)}"
            yield Figure(label, size, f"{note}, main thread" if agents else note)
        note = count(len(main.compactions()), "compaction")
        if agents:
            more = count(sum(len(agent.turns) for agent in agents), "more turn")
            more += f" in {count(len(agents), 'subagent')}"
            yield Figure("Turns", f"{len(main.turns):,}", f"main thread, {note}", [more])
        else:
            yield Figure("Turns", f"{len(main.turns):,}", note)
    if session.totals.requests:
        cost, cache = shared.cost_figure(session.totals, unread(session)), shared.cache_figure(session.totals)
        yield replace(cost, note=f"with subagents, {cost.note}") if agents else cost
        yield replace(cache, note=f"{cache.note}, with subagents") if agents else cache


def _chart(analysis: SessionAnalysis, costs: Costs) -> Chart:
    main = analysis.session.main
    marks = []
    for event in main.events:
        if event.kind == "compaction":
            marks.append(ChartMark(event.turn - 1, "compaction", "compaction"))
        elif event.kind == "cache-miss" and event.cause != "compaction":
            text = f"cache miss, {event.cause}: {dollars(event.cost_usd)}"
            marks.append(ChartMark(event.turn - 1, "cache miss", text))
    marks += [
        ChartMark(finding.turn - 1, "finding", f"{rule_title(finding.rule)}: {finding.subject}")
        for finding in analysis.findings
        if finding.thread == main.id and finding.rule != "cache-miss"
    ]

    def total(position: int) -> str:
        turn = main.turns[position]
        return about_tokens(turn.size, exact=turn.prompt_tokens is not None)

    def details(position: int) -> tuple[str, ...]:
        jump, below = jump_at(main, position + 1), costs.subagents.get((main.id, position + 1))
        figures = f"growth {shared.signed_tokens(jump.growth)}"
        if jump.turn.follows != position:
            figures += f" since turn {jump.turn.follows:,}" if jump.turn.follows else " from nothing"
        figures += f" · cost {units.at_least(jump.turn.request.cost_usd, not jump.turn.request.complete)}"
        if below:
            figures += f", and {units.cost(below)} in subagents"
        return figures, *(f"{about_tokens(it.tokens)} {shared.clipped(it.name)}" for it in jump.causes)

    point = main.window.compact_at
    return Chart(
        step="turn",
        labels=[f"{turn.turn:,}" for turn in main.turns],
        stacks=[turn.composition for turn in main.turns],
        layers=CATEGORIES,
        unit=tokens,
        marks=marks,
        limit=(point, f"compacts at {tokens(point)}") if point else None,
        total=total,
        details=details,
        follows=lambda at: main.turns[at].follows - 1 if main.turns[at].follows else None,
    )


def _sections(report: SessionReport, sums: Overview, costs: Costs, brief: bool) -> Iterator[Section]:
    session, savings, most = report.analysis.session, report.analysis.savings, shared.most_rows(brief)
    changes, all_levers, tiers = levers.of_session(savings, session.client, brief)
    yield changes
    yield bill.parts_section(report.bill, session.totals, unread(session))
    if savings.cost_usd is not None:
        yield conversation.costliest_prompts(costs.prompts)
    yield conversation.section(session, brief)
    yield tables.jumps(session.main)
    yield from findings.sections(report.analysis, examples=1 if brief else 3)
    yield shared.misses(sums.misses, lambda row: row.times, session.totals)
    if sums.peak:
        yield tables.holders(sums, most)
    yield shared.categories(sums.categories, session.totals)
    yield tables.subagents(session, most)
    yield from (all_levers, tiers)
