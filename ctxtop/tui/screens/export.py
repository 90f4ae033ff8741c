"""The export dialog."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from textual import events

from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.draw.line import Line, cells, fit, fit_height, join, wrap
from ctxtop.render import FORMATS, Report, kind_of, render
from ctxtop.render.pages import pages_of
from ctxtop.render.saving import check_target, default_name, format_of, save
from ctxtop.reports.fleet import FleetReport
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox

_USES = {
    "html": "one offline page, with graphs",
    "md": "for a pull request",
    "png": "a card for a chat",
    "text": "for a terminal",
    "json": "every number, for programs",
    "csv": "for a spreadsheet",
}


class ExportBox(ListBox[str]):
    """Writes a report into the working folder. It asks before it replaces a file.

    A redacted report has placeholders for every path, command, prompt, title and name.
    """

    DEFAULT_CSS = "ExportBox { width: 62; max-width: 100%; height: 14; max-height: 100%; }"

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report
        self.redacted = False
        self._name_typed: str | None = None
        self._asking = self._may_replace = self._busy = False
        self._problem = ""
        self.reload()

    @property
    def file_name(self) -> str:
        if self._name_typed is not None:
            return self._name_typed
        return default_name(self.report, self.items[self.cursor], self.redacted)

    @property
    def target(self) -> str:
        return os.path.expanduser(self.file_name)

    def load(self) -> Sequence[str]:
        return sorted(FORMATS, key=list(_USES).index)

    def row(self, item: str, width: int) -> list[Line]:
        return [[*fit([(FORMATS[item].label, "bold")], 10), (_USES[item], "dim")]]

    def footer(self, width: int, height: int) -> list[Line]:
        name = self.file_name
        while cells(name) > max(width - 12, 1):
            name = "…" + name[2:]
        file = [*fit(self.hint("filter", "name"), 10), (name, "@filter"), *self.caret()]
        redact = [
            *fit(self.hint("redact", "redact"), 10),
            ("on: placeholders for all names", "good @redact") if self.redacted else ("off", "dim @redact"),
        ]
        remark = fit_height(self._remark(width), 2)
        return [divider(width), file, redact, [], *remark] if height > 11 else [file, redact, *remark]

    def _remark(self, width: int) -> list[Line]:
        if self._problem:
            return wrap(self._problem, width, "bad")
        if self._asking:
            yes = [("y", "key @replace"), (" replace", "@replace")]
            no = [("n", "key @keep"), (" keep it", "@keep")]
            return [[("That file exists. Replace it?", "warn bold")], join([yes, no])]
        return [[("Writing…", "dim")]] if self._busy else []

    def border(self) -> Border:
        title = [self.heading("export"), [(f"the {kind_of(self.report)}'s report", "dim")]]
        return Border(title, (), [self.hint("inspect", "write"), self.hint("back", "cancel")])

    def can(self, action: str) -> bool:
        return action not in ("back", "order") and not self._busy

    def move(self, index: int) -> None:
        if not self._busy:
            super().move(index)

    def moved(self) -> None:
        if self._name_typed and format_of(self._name_typed):
            suffix = FORMATS[self.items[self.cursor]].suffixes[0]
            self._name_typed = os.path.splitext(self._name_typed)[0] + suffix
        self._changed()

    def typed(self, event: events.Key) -> bool:
        if self._asking and event.key == "y":
            self.do_replace()
        elif self._asking and event.key in ("n", "enter", "escape"):
            self.do_keep()  # Enter keeps the file, because it may only have been pressed twice
        elif not self.typing:
            return False
        elif event.key in ("enter", "escape"):
            self.typing = False
            self._name_typed = (self._name_typed or None) if event.key == "enter" else None
            if typed_format := format_of(self.file_name):
                self.cursor = self.items.index(typed_format)
            self.redraw()
        elif event.key in ("backspace", "ctrl+u") or event.is_printable:
            edits = {"backspace": self.file_name[:-1], "ctrl+u": ""}
            self._name_typed = edits.get(event.key, self.file_name + (event.character or ""))
            self._changed()
        else:
            return False
        return True

    def do_redact(self) -> None:
        self.redacted = not self.redacted
        self._changed()

    def do_keep(self) -> None:
        self._changed()

    def do_replace(self) -> None:
        self._asking, self._may_replace = False, True
        self.do_inspect()

    def do_inspect(self) -> None:
        self.typing, self._problem = False, ""
        if self._may_write():
            self._busy = True
            work = partial(_rendered, self.report, self.items[self.cursor], self.redacted, self.shell.context)
            self.jobs.submit("render", work, self._write)
        self.redraw()

    def _write(self, data: bytes) -> None:
        """Write the file. This is not part of the worker's job, so that a cancelled export writes nothing."""
        self._busy = False
        try:
            if self._may_write():
                save(self.target, data)
                self.shell.notify(str(Path(self.target).absolute()), title="Report written", timeout=10)
                self.shell.do_back()
        except UserError as error:
            self._problem = str(error)
        self.redraw()

    def job_failed(self, problem: str) -> None:
        self._busy, self._problem = False, problem
        self.redraw()

    def _may_write(self) -> bool:
        try:
            check_target(self.target)
        except UserError as error:
            self._problem = str(error)
            return False
        self._asking = os.path.lexists(self.target) and not self._may_replace
        return not self._asking

    def _changed(self) -> None:
        self._asking = self._may_replace = False
        self._problem = ""
        self.redraw()


def _rendered(report: Report, format: str, redacted: bool, context: Context) -> bytes:
    """Render a report. The fleet's HTML page includes the pages of its costliest sessions."""
    pages = list(pages_of(report, context)) if format == "html" and isinstance(report, FleetReport) else []
    return render(report, format, redacted=redacted, pages=pages)
