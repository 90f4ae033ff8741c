"""Searches the text of every session on disk."""

import time
from collections.abc import Hashable, Sequence
from functools import partial

from textual import events

from ctxtop.draw import units
from ctxtop.draw.gauge import meter
from ctxtop.draw.line import Line, spread, wrap
from ctxtop.render.documents.search import SAID, may_be_missing, no_match, place
from ctxtop.render.documents.shared import project_name
from ctxtop.reports.search import SearchMatch, SearchReport, in_order, search
from ctxtop.reports.search_pattern import SearchPattern
from ctxtop.store.summary import Scope
from ctxtop.tui.widgets.box import Border
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.views.days import local_day

_REPORT_EVERY = 0.25


class SearchBox(ListBox[SearchMatch]):
    """This searches the prompts, replies, calls and results of every session on disk, in any letter case.
    Each match says whether it is still in its context, and opens at its turn. Nothing is indexed or stored.
    """

    row_height = 2
    filterable = True

    def __init__(self, text: str = "") -> None:
        """Start searching for `text` at once, or wait for the user to type one."""
        super().__init__()
        self.search_text, self.typing = text, not text
        self.report: SearchReport | None = None
        self._wanted, self._done = "", 0.0
        self._matches: Sequence[SearchMatch] = ()

    def on_mount(self) -> None:
        if self.search_text:
            self._start()

    def load(self) -> Sequence[SearchMatch]:
        return self._matches

    def identity(self, item: SearchMatch) -> Hashable:
        return id(item) if self.cursor else None

    def header(self, width: int) -> list[Line]:
        typed = self.search_text if self.typing else self._wanted
        return [[("Find: ", "dim"), (typed[8 - width :], "bold @filter"), *self.caret()], []]

    def row(self, item: SearchMatch, width: int) -> list[Line]:
        session, day = item.session, f"{local_day(item.time)} " if item.time else ""
        where = [(day, "dim"), (project_name(session.project), "accent"), (f" {session.title}", "")]
        state = ("in the context", "good") if item.in_window else ("no longer in the context", "dim")
        what = [(f" {SAID[item.category]}, turn {place(item)}, ", "dim"), state]
        before, match, after = SearchPattern(self._wanted).parted(item.excerpt)
        before = before if len(before) <= width // 3 + 1 else "…" + before[-(width // 3) :]
        return [spread(where, what, width), [("  " + before, "dim"), (match, "bold warn"), (after, "dim")]]

    def empty(self, width: int) -> list[Line]:
        if self.report:
            return wrap(no_match(self.report), width, "dim")
        return [] if self._wanted else wrap("Type a word or a phrase, then press enter.", width, "dim")

    def footer(self, width: int, height: int) -> list[Line]:
        return wrap(may_be_missing(self.report), width, "warn") if self.report else []

    def border(self) -> Border:
        state: Line = []
        if self.report:
            state = [(f"in {units.count(len({m.session for m in self.items}), 'session')}", "dim")]
        elif self._wanted:
            state = [("searching ", "dim"), *meter(self._done, 10, "accent")]
        keys = [self.hint("inspect", "open at its turn"), self.hint("filter", "search again")]
        return Border([self.heading("search")], [state], () if self.typing else keys, [self.position()])

    def typed(self, event: events.Key) -> bool:
        if self.typing and event.key == "escape" and not self._wanted:
            return False
        starts = self.typing and event.key == "enter"
        if starts and not self.search_text.strip():
            return True
        taken = super().typed(event)
        if starts:
            self._start()
        return taken

    def _start(self) -> None:
        self._wanted, self.report, self._done, self._matches = self.search_text, None, 0.0, ()
        self.jobs.forget()
        self.jobs.submit("search", partial(self._search, self.search_text), self._finished)
        self.reload()

    def can(self, action: str) -> bool:
        return bool(self.items) if action == "inspect" else action != "back" and super().can(action)

    def do_inspect(self) -> None:
        if match := self.selected:
            self.shell.open_session(match.session.path, thread=match.thread, turn=match.turn)

    def on_blur(self, event: events.Blur | None = None) -> None:
        """Keep taking text until there has been a search, because there is nothing else to do here."""
        if event and not self._wanted:
            event.prevent_default()

    def on_unmount(self) -> None:
        self._wanted = ""

    def _search(self, text: str) -> SearchReport:
        found: list[Sequence[SearchMatch]] = []
        reported = time.monotonic()

        def progress(done: int, total: int, matches: Sequence[SearchMatch]) -> None:
            nonlocal reported
            found.append(matches)
            if time.monotonic() - reported > _REPORT_EVERY:
                self.shell.post(partial(self._advance, text, done / total, in_order(found)))
                reported = time.monotonic()

        shell = self.shell
        return search(text, shell.roots, shell.context, Scope(), None, progress, lambda: self._wanted != text)

    def _advance(self, text: str, done: float, matches: Sequence[SearchMatch]) -> None:
        if text == self._wanted and not self.report:
            self._done, self._matches = done, matches
            self.reload()

    def _finished(self, report: SearchReport) -> None:
        self.report, self._matches = report, report.matches
        self.reload()

    def job_failed(self, problem: str) -> None:
        self._wanted = ""
        self.shell.failed(problem)
        self.redraw()
