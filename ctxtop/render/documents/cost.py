"""What was spent, grouped one way, in words."""

from collections.abc import Callable, Iterator, Sequence

from ctxtop.core.model import Totals
from ctxtop.core.paths import basename
from ctxtop.draw import units
from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.draw.line import clip_text
from ctxtop.draw.units import UNKNOWN, about, percent, tokens
from ctxtop.render.commands import Commands
from ctxtop.render.document import Chart, Document, Section, Table
from ctxtop.render.documents import shared
from ctxtop.render.formats.csv import rows_with
from ctxtop.render.formats.json import json_object
from ctxtop.reports.cost import PERIODS, CostReport, CostRow, ToolCostRow
from ctxtop.store.discovery import short_ids
from ctxtop.store.gaps import lacking
from ctxtop.views.bill import in_cents
from ctxtop.views.missing_data import uncounted

_MOST_ROWS = 40
_LONGEST_NAME = 100
_SHEET_KEYS = ("key", *shared.TOTALS_KEYS, "sessions", "session", "title", "client", "turn")
_MORE_SHEET_KEYS = {
    "week": ("incomplete",),
    "month": ("incomplete",),
    "tool": ("kind", "calls", "definition_usd", "calls_usd", "results_usd"),
}
_TOOLS = (
    "What each tool's definition, calls and results cost, from the turn that first sent them until they left "
    "the context. A definition is ? where the transcripts do not record it. Everything else includes those "
    "definitions, the system prompt, prompts, replies, thinking and deleted sessions."
)


def sheet(report: CostReport) -> Iterator[Sequence[object]]:
    return rows_with((*_SHEET_KEYS, *_MORE_SHEET_KEYS.get(report.by, ())), map(json_object, report.rows))


def document(report: CostReport, brief: bool, commands: Commands) -> Document:
    title = f"Cost by {report.by}"
    if one := report.session:
        title += f" of {shared.clipped(one.title or one.id)}"
    if not report.rows:
        return Document(
            title, verdict=shared.sentences("No request was made in this range.", _bounds(report))
        )
    incomplete = any(row.incomplete for row in report.rows)
    outro = shared.sentences(
        "Recorded usage at list price.",
        _bounds(report),
        incomplete and f"An incomplete {report.by} has not ended, or lies partly outside the range.",
    )
    # One session's few days say little, unless they are what was asked for.
    has_trend = len(report.trend) > 1 and (report.by in PERIODS or not report.session)
    chart = _chart(report) if has_trend and not brief else None
    return Document(
        title,
        _facts(report),
        figures=[]
        if brief
        else [shared.cost_figure(report.totals, lacking(report.gaps)), shared.cache_figure(report.totals)],
        chart_title=f"Cost by {chart.step}" if chart else "",
        chart=chart,
        sections=[
            Section(
                f"By {report.by}" if chart else "",
                _TOOLS if report.by == "tool" else "",
                _table(report, brief),
                outro,
            )
        ],
        next_step=_next_step(report, commands),
    )


def _facts(report: CostReport) -> list[str]:
    deleted = f", {report.deleted_sessions:,} of them deleted" if report.deleted_sessions else ""
    return [
        f"the last {report.hours}" if report.hours else shared.span(report.first_day, report.last_day),
        units.count(report.sessions, "session") + deleted,
    ]


def _chart(report: CostReport) -> Chart | None:
    step = report.by if report.by == "week" or report.by == "month" else "day"
    incomplete = {row.name for row in report.trend if row.incomplete}
    return shared.cost_chart(step, {row.name: row.totals for row in report.trend}, incomplete)


def _table(report: CostReport, brief: bool) -> Table[CostRow]:
    whole = report.totals.cost_usd
    amounts = in_cents([row.totals.cost_usd or 0 for row in report.rows], whole or 0)
    total = CostRow(report.by, "", report.totals, report.sessions, lacking=bool(report.gaps))
    cents = {
        id(row): amount for row, amount in zip((*report.rows, total), (*amounts, sum(amounts)), strict=True)
    }

    def cost(row: CostRow) -> str:
        totals = row.totals
        if totals.cost_usd is None or (totals.cost_usd and not cents[id(row)]):
            return UNKNOWN if totals.cost_usd is None else "<$0.01"
        text = units.cents(cents[id(row)])
        if report.by == "tool" and row is not total:
            return about(text)
        return f"≥{text}" if row.lacking or totals.unpriced_requests or totals.incomplete_requests else text

    names = _name_columns(report)
    figures: list[Column[CostRow]] = [
        number_column("Cost", cost),
        number_column("Share", lambda row: percent(shared.ratio(row.totals.cost_usd, whole)), need=MINOR),
        *(_TOOL_COLUMNS if report.by == "tool" else _USAGE_COLUMNS),
    ]
    shows_all = report.by in PERIODS or report.session is not None
    return Table(
        report.rows,
        [*names, *figures],
        most=None if shows_all or not brief else _MOST_ROWS,
        bar=lambda row: row.totals.cost_usd,
        total=("Total", *[""] * (len(names) - 1), *(column.text(total) for column in figures)),
    )


def _if_reported(totals: Totals, figure: str) -> str:
    counts = totals.input_tokens, totals.output_tokens, totals.cache_read_tokens, totals.cache_write_tokens
    return figure if any(counts) else UNKNOWN


_USAGE_COLUMNS: list[Column[CostRow]] = [
    number_column("Requests", lambda it: f"{it.totals.requests:,}", need=MINOR),
    number_column("Output", lambda it: _if_reported(it.totals, shared.output_tokens(it.totals)), need=MINOR),
    number_column(
        "Cache write", lambda it: _if_reported(it.totals, tokens(it.totals.cache_write_tokens)), need=MINOR
    ),
    number_column(
        "Cache read", lambda it: _if_reported(it.totals, tokens(it.totals.cache_read_tokens)), need=MINOR
    ),
    number_column("Input", lambda it: _if_reported(it.totals, tokens(it.totals.input_tokens)), need=MINOR),
]


def _tool_column(title: str, text: Callable[[ToolCostRow], str]) -> Column[CostRow]:
    return number_column(title, lambda row: text(row) if isinstance(row, ToolCostRow) else "", need=MINOR)


_TOOL_COLUMNS = [
    _tool_column("Calls", lambda row: f"{row.calls:,}"),
    _tool_column("Definition", lambda row: units.about_dollars(row.definition_usd)),
    _tool_column("Its calls", lambda row: units.about_dollars(row.calls_usd)),
    _tool_column("Its results", lambda row: units.about_dollars(row.results_usd)),
]


def _name_columns(report: CostReport) -> list[Column[CostRow]]:
    ids = short_ids({row.summary.id for row in report.rows if row.summary})

    def title(row: CostRow) -> str:
        text = clip_text(row.title or "", _LONGEST_NAME)
        return f"(deleted) {text}" if row.summary and row.summary.deleted else text

    session: Column[CostRow] = words_column("Session", lambda row: ids[row.session or ""])
    owner = [] if report.session else [session]
    match report.by:
        case "day" | "week" | "month":
            heading = "Week of" if report.by == "week" else report.by.capitalize()
            return [
                words_column(heading, lambda row: f"{row.name} (incomplete)" if row.incomplete else row.name)
            ]
        case "session":
            project: Column[CostRow] = name_column(
                "Project", lambda row: basename(row.summary.project) if row.summary else "", need=MINOR
            )
            return [session, project, name_column("Title", title)]
        case "thread":
            return [*owner, name_column("Thread", lambda row: clip_text(row.name, _LONGEST_NAME))]
        case "prompt":
            turn: Column[CostRow] = number_column("Turn", lambda row: str(row.turn or ""))
            return [*owner, turn, name_column("Prompt", lambda row: clip_text(row.name, _LONGEST_NAME))]
    return [name_column(report.by.capitalize(), lambda row: row.name)]


def _bounds(report: CostReport) -> str:
    reasons = uncounted(report.totals) + lacking(report.gaps)
    return f"≥ marks a lower bound: {'; '.join(reasons)}." if reasons else ""


def _next_step(report: CostReport, commands: Commands) -> str:
    plan = f"`{commands.line('plan')}` says how to spend less."
    if one := report.session:
        opens = "" if one.deleted else commands.on_session("report", one.id, one.path)
        return f"`{opens}` shows what filled it." if opens else plan
    if report.by != "session":
        return f"`{commands.in_range('cost', '--by', 'session')}` finds the costliest; {plan}"
    top = next((row.summary for row in report.rows if row.summary and not row.summary.deleted), None)
    by_prompt = commands.on_session("cost", top.id, top.path) if top else ""
    return f"`{by_prompt}` breaks it down by prompt; {plan}" if by_prompt else plan
