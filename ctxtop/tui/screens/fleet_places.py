"""The two lists that the fleet screen opens: the sessions behind a row, and the projects to choose from."""

from collections.abc import Callable, Sequence

from ctxtop.draw import units
from ctxtop.draw.columns import Column, number_column, words_column
from ctxtop.draw.gauge import meter
from ctxtop.draw.line import Line, shorten
from ctxtop.render.documents.shared import project_name
from ctxtop.store.discovery import title_of
from ctxtop.store.report import Place
from ctxtop.tui.shell import AppShell
from ctxtop.tui.widgets.box import Border
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.views.days import local_day


def visit(shell: AppShell, place: Place) -> None:
    if place.session.deleted:
        shell.notify(
            "This session cannot be opened, because its transcript has been deleted.", severity="warning"
        )
    else:
        shell.open_session(place.session.path, thread=place.thread, turn=place.turn)


class PlaceList(ListBox[Place]):
    """Each session's part in the row that you opened. Open a session to go to the turn that shows it best."""

    filterable = True

    def __init__(self, subject: str, places: Sequence[Place], dollars: str) -> None:
        super().__init__()
        self._subject, self._places = subject, places
        top = max((place.cost_usd or 0 for place in places), default=0) or 1
        self._columns: list[Column[Place]] = [
            Column("Session", 26, _title, grow=3),
            words_column(
                "Project", lambda p: project_name(p.session.project), need=1, style="accent", width=14
            ),
            words_column(
                "Last day", lambda p: str(local_day(p.session.ended)), need=3, style="dim", width=10
            ),
            number_column("Count", lambda p: f"{p.count:,}" if p.count else "", need=4, width=6),
            number_column("At turn", lambda p: f"{p.turn:,}" if p.turn else "", need=2, width=7),
            number_column(dollars, lambda p: units.dollars(p.cost_usd), style="bold", width=9),
            Column("", 8, lambda p, width: meter((p.cost_usd or 0) / top, width, "accent"), need=5, grow=1),
        ]
        self.reload()

    def load(self) -> Sequence[Place]:
        return [p for p in self._places if self.matches(p.session.title, p.session.project, p.session.id)]

    def columns(self, width: int) -> list[Column[Place]]:
        return self._columns

    def border(self) -> Border:
        title = [self.heading(self._subject), [(f"in {units.count(len(self._places), 'session')}", "dim")]]
        return Border(title, self.list_hints(), [self.hint("inspect", "open")], [self.position()])

    def do_inspect(self) -> None:
        if self.selected:
            visit(self.shell, self.selected)


def _title(place: Place, width: int) -> Line:
    session = place.session
    return [("deleted ", "dim"), (title_of(session), "dim")] if session.deleted else [(title_of(session), "")]


class ProjectList(ListBox[str]):
    """Choose one repository, with its worktrees. The most recently used come first."""

    DEFAULT_CSS = "ProjectList { width: 70; max-width: 100%; height: 16; max-height: 100%; }"

    filterable = True

    def __init__(self, projects: Sequence[str], choose: Callable[[str], object]) -> None:
        super().__init__()
        self._projects, self._choose = ("", *projects), choose
        self.reload()

    def load(self) -> Sequence[str]:
        return [project for project in self._projects if self.matches(project)]

    def row(self, item: str, width: int) -> list[Line]:
        return [[(shorten(item, width), "") if item else ("all projects", "bold")]]

    def border(self) -> Border:
        hints = [self.hint("inspect", "choose"), self.hint("back", "cancel")]
        return Border([self.heading("project")], self.list_hints(), hints, [self.position()])

    def do_inspect(self) -> None:
        if self.selected is not None:
            self._choose(self.selected)
            self.shell.do_back()
