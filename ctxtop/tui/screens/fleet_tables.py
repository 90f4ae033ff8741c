"""The two boxes of the fleet screen: the sums, and the tables."""

from collections.abc import Callable, Hashable, Sequence
from datetime import date
from functools import partial
from typing import Any

from ctxtop.draw import units
from ctxtop.draw.columns import Column
from ctxtop.draw.line import Line, fit_height, join, wrap
from ctxtop.draw.phrases import DOT, paragraph
from ctxtop.render.document import Section, Table, TableRow
from ctxtop.render.documents.fleet import days_chart
from ctxtop.render.documents.fleet_tables import Tables
from ctxtop.render.formats.text import MARGIN, graph
from ctxtop.reports.day_review import review_day
from ctxtop.reports.fleet import FleetReport, FleetSession
from ctxtop.store.gaps import lacking
from ctxtop.store.report import Place
from ctxtop.tui.screens.fleet_places import PlaceList, visit
from ctxtop.tui.widgets.box import Border, Box, BoxScreen, divider
from ctxtop.tui.widgets.listbox import TabbedList
from ctxtop.tui.widgets.table import columns_of
from ctxtop.views.days import local_day
from ctxtop.views.missing_data import uncounted

TABLES: dict[str, tuple[Callable[[Tables], Section], str]] = {
    "days": (Tables.days, "Cost"),
    "files read again": (Tables.habits, "≈Carrying"),
    "sessions": (Tables.sessions, "Cost"),
    "projects": (Tables.projects, "Cost"),
    "models": (Tables.models, "Cost"),
    "bill": (Tables.bill, "Cost"),
    "findings": (Tables.findings, "Fix saves"),
    "start-up": (Tables.start_up, "≈Carrying"),
    "tools": (Tables.tools, "≈Carrying"),
    "commands": (Tables.commands, "≈Carrying"),
    "files": (Tables.files, "≈Carrying"),
}
"""Each tab's table, and what its dollars are called in the list of a row's sessions."""
_QUALIFIERS = ("project", "kind", "client")
"""The fields that tell apart two rows of the same name."""


class SumsBox(Box, can_focus=False):
    edge = "edge-context"

    def __init__(self) -> None:
        super().__init__()
        self.report: FleetReport | None = None
        self.labels = Border()
        self.instead = ""
        """What to say where the range has no request."""

    def body(self, width: int, height: int) -> list[Line]:
        report = self.report
        if report is None or not report.totals.requests:
            return wrap(self.instead, width, "dim")
        lacks = "; ".join((*lacking(report.gaps), *uncounted(report.totals)))
        sums = [
            _sums(report, width),
            *(paragraph(f"A lower bound: {lacks}.", width, "warn", most=3) if lacks else ()),
        ]
        return [*sums, *_chart(report, width, height - len(sums) - 1)]

    def border(self) -> Border:
        return self.labels


def _sums(report: FleetReport, width: int) -> Line:
    totals, monthly = report.totals, report.monthly_usd
    parts: list[Line] = [
        [(units.cost(totals, bool(report.gaps)), "bold"), (" at list price", "dim")],
        [(units.count(len(report.sessions), "session"), "")],
        [(units.count(totals.requests, "request"), "")],
        [] if monthly is None else [(units.about_dollars(monthly), ""), (" a month", "dim")],
    ]
    return join(parts, DOT, width)


def _chart(report: FleetReport, width: int, rows: int) -> list[Line]:
    chart = days_chart(report)
    if chart is None or len(chart.labels) < 2 or rows < 2 or width < 40:
        return []
    *bars, legend = graph(chart, width, rows)
    return [*([(row[:MARGIN], "dim"), (row[MARGIN:], "accent")] for row in bars), [(legend, "dim")]]


class FleetList(TabbedList[TableRow]):
    """What all your sessions cost in a range of days, at list price, with each request counted once. On the
    first tab, select a day to see why it cost more or less than usual.

    Open a row to list its sessions, and a session to see the turn. Carrying is what it cost to send some
    tokens again at every turn while they stayed in the context.
    """

    tabs = tuple(TABLES)
    filterable = True

    def __init__(self) -> None:
        super().__init__()
        self.report: FleetReport | None = None
        self._section = Section("")
        self._columns: list[Column[TableRow]] = []
        self._built: tuple[FleetReport | None, str] = None, ""
        self._reviews: dict[str, str] = {}
        """Why each day of the report cost what it did, for the days that have been selected."""

    def load(self) -> Sequence[TableRow]:
        report = self.report
        if report and (report is not self._built[0] or self.tab != self._built[1]):
            build, tables = TABLES[self.tab][0], Tables(report, None, brief=True)
            self._section = build(tables) if report.sessions else Section("")
            self._built, self._columns, self._reviews = (report, self.tab), columns_of(self._table), {}
        found = [row for row in self._table.rows if self.matches(*row.cells[:3])]
        return [*found, TableRow(self._table.total)] if found and self._table.total else found

    @property
    def _table(self) -> Table[Any]:
        return self._section.table or Table((), ())

    def identity(self, item: TableRow) -> Hashable:
        return item.link or (item.cells[0], *(getattr(item.subject, name, "") for name in _QUALIFIERS))

    def header(self, width: int) -> list[Line]:
        return [self.tab_line(width), *fit_height(super().header(width), 1)]

    def columns(self, width: int) -> list[Column[TableRow]]:
        return self._columns

    def footer(self, width: int, height: int) -> list[Line]:
        if self.tab == "days" and self.selected and height > 8:
            room = 4 if width < 110 else 3
            review = wrap(self._review(self.selected.cells[0]), width)
            return [divider(width), *fit_height(review, max(room, min(len(review), height // 2)))]
        notes = self.selected.notes if self.selected else ()
        intro = paragraph(self._section.intro, width, "dim") if height > 8 and self._table.rows else []
        return [*(line for note in notes for line in paragraph(note, width)), *intro]

    def _review(self, day: str) -> str:
        """Return why a day cost what it did. The first time, ask a worker and return nothing."""
        shell, report = self.shell, self.report
        if day not in self._reviews and report and shell.survey:
            today = local_day(shell.clock())
            work = partial(
                review_day, shell.survey.records, report.scope.project, date.fromisoformat(day), today
            )
            shell.quick.submit("day", work, partial(self._show_review, self._reviews, day))
        return self._reviews.get(day, "")

    def _show_review(self, reviews: dict[str, str], day: str, review: str) -> None:
        reviews[day] = review
        self.redraw()

    def empty(self, width: int) -> list[Line]:
        if self._section.intro and not self._section.table:
            return wrap(self._section.intro, width, "dim")
        return super().empty(width) if self.report else []

    def border(self) -> Border:
        labels = {"inspect": "open" if self.tab == "sessions" else "its sessions", "explain": "explain"}
        hints = [
            self.tab_hint(),
            *(self.hint(action, words) for action, words in labels.items() if self.can(action)),
        ]
        return Border([self.heading(self.tab)], self.list_hints(), hints, [self.position()])

    def can(self, action: str) -> bool:
        if action == "explain":
            return self.selected is not None and self.tab == "findings"
        if action == "inspect":
            return self.selected is not None and self.tab != "bill"
        return super().can(action)

    def do_explain(self) -> None:
        self.shell.explain(getattr(self.items[self.cursor].subject, "name", ""))

    def do_inspect(self) -> None:
        row = self.selected
        if row and isinstance(row.subject, FleetSession):
            visit(self.shell, Place(row.subject.summary, None, None, 0, None))
        elif row and (places := getattr(row.subject, "places", None)) is not None:
            self.shell.push_screen(BoxScreen(PlaceList(row.cells[0], places, TABLES[self.tab][1])))
