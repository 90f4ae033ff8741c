"""Many sessions in words: where their tokens and dollars went, and what would save most."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ctxtop.draw.units import about_dollars, count
from ctxtop.render.commands import Commands
from ctxtop.render.document import Chart, Document, Figure, Section
from ctxtop.render.documents import shared
from ctxtop.render.documents.fleet_tables import Tables, client_titles
from ctxtop.render.formats.csv import rows_with
from ctxtop.render.formats.json import json_object
from ctxtop.reports.fleet import FleetReport
from ctxtop.store.gaps import lacking

_SHEET_KEYS = (
    "id", "project", "title", "path", "model", "started", "ended", "turns", "peak_tokens", "deleted",
    "outdated", *shared.TOTALS_KEYS, "client",
)  # fmt: skip


def sheet(report: FleetReport) -> Iterator[Sequence[object]]:
    """Yield a row for each session."""
    return rows_with(_SHEET_KEYS, (json_object(it) | json_object(it.totals) for it in report.sessions))


def document(report: FleetReport, brief: bool, commands: Commands) -> Document:
    facts = [shared.span(report.first_day, report.last_day), count(len(report.sessions), "session")]
    if report.scope.project:
        facts.append(f"projects that match {report.scope.project}")
    return Document(
        title=f"{' and '.join(client_titles(report)) or 'No'} sessions",
        facts=[fact for fact in facts if fact],
        verdict=" ".join(report.verdict),
        figures=list(_figures(report)) if report.sessions else [],
        chart_title="Cost by day",
        chart=days_chart(report),
        sections=shared.filled(_sections(report, brief, commands)) if report.sessions else [],
        method=(
            shared.SIZES,
            f"{shared.COSTS} A request that forks or resumed sessions share counts once. Days are local.",
        ),
        caveat=shared.CAVEAT,
        next_step=_next_step(report, commands),
    )


def days_chart(report: FleetReport) -> Chart | None:
    return shared.cost_chart("day", {day.name: day.totals for day in report.days})


def _figures(report: FleetReport) -> Iterator[Figure]:
    yield shared.cost_figure(report.totals, lacking(report.gaps))
    if report.pace and report.monthly_usd is not None:
        basis = f"a month, going by {shared.span(*report.pace)}"
        yield Figure("At this pace", about_dollars(report.monthly_usd), basis)
    yield Figure("Turns", f"{report.turns:,}", f"with subagents, in {count(len(report.projects), 'project')}")
    yield shared.cache_figure(report.totals)


def _sections(report: FleetReport, brief: bool, commands: Commands) -> Iterator[Section]:
    tables = Tables(report, shared.most_rows(brief), brief, commands)
    yield from (tables.changes(), tables.bill(), tables.sessions(), tables.start_up(), tables.findings())
    if report.clients[1:]:
        yield tables.clients()
    yield from (tables.models(), tables.projects())
    for details in (tables.misses, tables.tools, tables.files, tables.habits, tables.commands):
        yield replace(details(), folded=brief)
    yield from (tables.categories(), tables.all_levers(), tables.tiers())


def _next_step(report: FleetReport, commands: Commands) -> str:
    if not report.sessions:
        every_day, doctor = commands.line("fleet", "--all"), commands.line("doctor")
        return f"`{every_day}` takes in every day, and `{doctor}` says where ctxtop looked."
    top = next((session for session in report.sessions if not session.deleted), None)
    opens = commands.on_session("report", top.id, top.path) if top else ""
    plan = f"`{commands.line('plan')}` finds the changes that would save most."
    return f"{plan} `{opens}` opens the costliest session on disk." if opens else plan
