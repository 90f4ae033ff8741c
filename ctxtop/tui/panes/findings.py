"""Pane 3: the waste that the rules have found, under a few headings."""

from collections.abc import Hashable
from operator import attrgetter
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.core.model import Finding
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw import units
from ctxtop.draw.columns import MINOR, Column
from ctxtop.draw.line import Line, plain, restyle, shorten, width_of
from ctxtop.draw.phrases import finding_mark, paragraph, sentence
from ctxtop.live.view import Analysis, View
from ctxtop.tui.panes.pane import Pane
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.views.marks import seen_at

if TYPE_CHECKING:
    from ctxtop.views.findings import FindingGroup

_LEAST_ROWS = 5
"""The details of the selected finding leave at least this many lines to the list."""


class _FindingLine(Struct, frozen=True):
    heading: str
    finding: Finding
    group: "FindingGroup | None" = None
    """This is set on the row that stands for all of a rule's findings, of which `finding` is the worst."""

    def subject(self) -> "Finding | FindingGroup":
        return self.group or self.finding


class FindingsPane(Pane, ListBox[_FindingLine]):
    """A finding is one case of waste. Each row is a rule that found some, with what its fix would have
    saved. ▲ could have been avoided, and △ may have had a good reason.

    Findings overlap, so their figures do not add up. Those that come after the selected turn are dimmed.
    Unfold a rule to see each of its findings, and open one to read the text at fault.
    """

    edge = "edge-findings"
    filterable = True

    def __init__(self, view: View) -> None:
        super().__init__("findings", view)
        self._listed: Analysis | None = None
        self._unfolded: set[str] = set()

    def sources(self) -> tuple[object, ...]:
        return self.view.whole, self.view.cursor, self.view.snapshot is None

    def update(self) -> None:
        if self._listed is not self.view.whole:
            self._listed = self.view.whole
            if not self.cursor and not self.has_focus:
                self.items = ()  # the cursor stays on the worst finding, whichever that now is
            self.reload()
        else:
            self.redraw()

    def load(self) -> list[_FindingLine]:
        """List the headings in the order of their worst findings."""
        if self._listed is None:
            return []
        from ctxtop.analysis.rules import RULES  # by now a worker has loaded them

        sections: dict[str, list[_FindingLine]] = {}
        for group in self._listed.report.groups:
            heading = RULES[group.rule].heading
            rows = sections.setdefault(heading, [])
            if not self.search_text:
                rows.append(_FindingLine(heading, group.worst, group))
            if self.search_text or (group.rule in self._unfolded and group.count > 1):
                found = (it for it in group.findings if self.matches(it.rule, it.subject, it.message))
                rows += (_FindingLine(heading, finding) for finding in found)
        return [row for rows in sections.values() for row in rows]

    def identity(self, item: _FindingLine) -> Hashable:
        finding = item.finding
        return finding.rule if item.group else (finding.rule, finding.thread, finding.turn, finding.subject)

    def section_of(self, item: _FindingLine) -> str:
        return item.heading

    def reveal(self, finding: Finding) -> None:
        self._unfolded, self.search_text = {finding.rule}, ""
        self.items = self.load()
        self.place(max(at for at, row in enumerate(self.items) if row.finding is finding))

    def columns(self, width: int) -> list[Column[_FindingLine]]:
        """Take the report's figures, except its minor ones. In a narrow pane only the last stays."""
        from ctxtop.render.documents.findings import FIGURES  # the first frame has no findings to show

        *others, last = (column.of_part(_FindingLine.subject) for column in FIGURES if not column.minor)
        return [Column("", 34, self._name_cell, grow=1), *(replace(it, need=MINOR) for it in others), last]

    def _name_cell(self, row: _FindingLine, width: int) -> Line:
        finding = row.finding
        if row.group or self.search_text:
            count = f" ×{row.group.count:,}" if row.group and row.group.count > 1 else ""
            name: Line = [finding_mark(finding), (f" {rule_title(finding.rule)}", "bold"), (count, "")]
        else:
            name = [("  ", ""), finding_mark(finding), (f" turn {finding.turn:,}", "")]
        return [*name, (f"  {shorten(finding.subject, width - width_of(name) - 2)}", "dim")]

    def row(self, item: _FindingLine, width: int) -> list[Line]:
        [line] = super().row(item, width)
        thread = self.view.thread
        first = min(item.group.findings, key=attrgetter("turn")) if item.group else item.finding
        comes_later = first.thread == thread.id and seen_at(first, thread) > self.view.turn
        return [restyle(line, "faded") if comes_later else line]

    def footer(self, width: int, height: int) -> list[Line]:
        """Give the selected finding's fix in full, after as much of its evidence as there is room for."""
        if self.selected is None:
            return []
        finding = self.selected.finding
        room = height - 2 - (_LEAST_ROWS if self.has_focus else self.height_needed(width))
        fix = paragraph(f"Fix: {finding.fix}", width, "good", max(room, 1))
        evidence = f"{finding.message} ({self._place(finding)})"
        lines = paragraph(evidence, width, most=max(room - len(fix), 0)) + fix
        return [divider(width), *lines] if room >= 2 else []

    def _place(self, finding: Finding) -> str:
        assert self._listed
        if finding.thread == self.view.thread.id:
            return f"turn {finding.turn:,}"
        is_main = finding.thread == self._listed.report.session.main.id
        return f"turn {finding.turn:,} of {'the main thread' if is_main else 'a subagent'}"

    def empty(self, width: int) -> list[Line]:
        if self.search_text:
            return super().empty(width)
        return [[("No waste found." if self._listed else "Looking…", "dim")]] if self.view.snapshot else []

    def border(self) -> Border:
        row = self.selected
        if row is None:
            return Border([self.title()], self.list_hints() if self.typing or self.search_text else [])
        hints = [self.hint("next", "next"), self.hint("explain", "explain")]
        if self.has_focus:
            hints = [self.hint("inspect", "read"), hints[1], self.hint("copy", "copy the fix")]
            if row.group and row.group.count > 1:
                hints.insert(1, self.hint("toggle", "fold" if row.group.rule in self._unfolded else "unfold"))
        total = units.count(len(self._listed.report.findings) if self._listed else 0, "finding")
        return Border([self.title()], [*self.list_hints(), [(total, "dim")]], hints)

    def can(self, action: str) -> bool:
        if action in ("inspect", "toggle", "explain", "copy"):
            return self.selected is not None
        return super().can(action)

    def do_toggle(self) -> None:
        rule = self.items[self.cursor].finding.rule
        self._unfolded ^= {rule}
        self.items = self.load()
        self.place(next(at for at, row in enumerate(self.items) if row.finding.rule == rule))

    def do_inspect(self) -> None:
        assert self._listed
        finding, session = self.items[self.cursor].finding, self._listed.report.session
        thread = next(thread for thread in session.threads if thread.id == finding.thread)
        if thread.id == self.view.thread.id:
            self.view.select(seen_at(finding, thread))
        if blocks := [thread.blocks[index] for index in finding.blocks]:
            self.inspector.read(thread, blocks, blocks[0])
        elif thread.id == self.view.thread.id:
            self.inspector.show("conversation")
        else:
            self.shell.open_session(session.path, thread=thread.id, turn=finding.turn)

    def do_explain(self) -> None:
        self.shell.explain_finding(self.items[self.cursor].finding)

    def do_copy(self) -> None:
        self.shell.copy(plain(sentence(self.items[self.cursor].finding.fix)))
