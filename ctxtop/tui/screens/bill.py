"""A session's bill: where its dollars went."""

from collections.abc import Sequence
from functools import partial

from ctxtop.core.model import Session
from ctxtop.draw.columns import Column
from ctxtop.draw.line import Line, restyle
from ctxtop.draw.phrases import paragraph
from ctxtop.render.document import Section, TableRow
from ctxtop.render.documents.bill import parts_section
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.tui.widgets.table import columns_of
from ctxtop.views.bill import bill_of
from ctxtop.views.missing_data import uncounted, unread
from ctxtop.views.session import SessionAnalysis


class BillList(ListBox[TableRow]):
    """Where the session's dollars went, at list price and with its subagents. The rows add up to the total.
    For the cost of each prompt, see the conversation."""

    has_cursor = False

    def __init__(self, report: SessionAnalysis) -> None:
        super().__init__()
        self._report = report
        self._section: Section | None = None
        self._columns: Sequence[Column[TableRow]] = ()
        self._missing: list[str] = []

    def on_mount(self) -> None:
        self.report_changed(self._report)

    def report_changed(self, report: SessionAnalysis) -> None:
        self._report = report
        self.shell.quick.submit("bill", partial(_bill, report.session), self._show)

    def _show(self, bill: tuple[Section, list[str]]) -> None:
        self._section, self._missing = bill
        self._columns = columns_of(self._section.table) if self._section.table else ()
        self.reload()

    def load(self) -> Sequence[TableRow]:
        return self._section.table.rows if self._section and self._section.table else ()

    def columns(self, width: int) -> Sequence[Column[TableRow]]:
        return self._columns

    def empty(self, width: int) -> list[Line]:
        return [[("Nothing in this session has a known price." if self._section else "Adding up…", "dim")]]

    def footer(self, width: int, height: int) -> list[Line]:
        section = self._section
        if not (section and section.table and self.items):
            return []
        lines = [divider(width), restyle(self.row(TableRow(section.table.total), width)[0], "bold")]
        if self._missing:
            lines += paragraph(f"It may be too low: {', '.join(self._missing)}.", width, "warn")
        if height >= 16:
            lines += paragraph(f"{section.intro} {section.outro}", width, "dim")
        return lines

    def border(self) -> Border:
        title = [self.heading("bill"), [(self._report.session.title, "dim")]]
        return Border(title, [], [], [self.scroll_hint()])


def _bill(session: Session) -> tuple[Section, list[str]]:
    """Return the bill's section of the report, and the reasons why its total may be too low."""
    missing = unread(session)
    return parts_section(bill_of(session), session.totals, missing), missing + uncounted(session.totals)
