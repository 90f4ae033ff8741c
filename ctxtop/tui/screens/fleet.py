"""The screen of all sessions' costs, which `ctxtop fleet` prints as a report."""

from datetime import timedelta
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.screen import Screen

from ctxtop.core.paths import basename
from ctxtop.draw import units
from ctxtop.live.background_scan import BackgroundScan
from ctxtop.reports.fleet import FleetReport, sum_up
from ctxtop.store.scan import ScanResult
from ctxtop.store.summary import Scope
from ctxtop.tui.screens.export import ExportBox
from ctxtop.tui.screens.fleet_places import ProjectList
from ctxtop.tui.screens.fleet_tables import FleetList, SumsBox
from ctxtop.tui.widgets.box import Border, Dialog, KeyBar
from ctxtop.views.days import last_days

_RANGES = (30, 90, None, 1, 7)
"""The lengths in days that the range key steps through. None is all time."""


class FleetScreen(Screen[None]):
    DEFAULT_CSS = "FleetScreen SumsBox { height: 30%; min-height: 3; max-height: 12; }"

    def __init__(self) -> None:
        super().__init__()
        self.sums, self.list = SumsBox(), FleetList()
        self.days: int | None = _RANGES[0]
        self.ranges_back = 0
        self.project = ""
        self._summed: tuple[ScanResult | None, Scope | None] = None, None

    def compose(self) -> ComposeResult:
        yield self.sums
        yield self.list
        yield KeyBar({"back": "back", "plan": "plan", "export": "export", "help": "help", "quit": "quit"})

    def on_mount(self) -> None:
        self.background_scan = BackgroundScan(self.list.shell, self.call_later, self._sum_up)
        self.background_scan.refresh()
        self._sum_up()

    def on_unmount(self) -> None:
        self.background_scan.stop()

    def paths_changed(self, paths: set[Path]) -> None:
        self.background_scan.refresh()

    def scope(self) -> Scope:
        # With the slash, `app` does not take in `app-docs`.
        project = f"{self.project}/" if self.project else None
        if self.days is None:
            return Scope(project=project)
        since = last_days(self.days * (self.ranges_back + 1), self.list.shell.clock())
        return Scope(since, since + timedelta(self.days - 1), project)

    def can(self, action: str) -> bool:
        able = {"earlier": self.days, "later": self.ranges_back, "export": self.list.report}
        return bool(able.get(action, True))

    def do_range(self) -> None:
        self.days, self.ranges_back = _RANGES[(_RANGES.index(self.days) + 1) % len(_RANGES)], 0
        self._sum_up()

    def do_earlier(self) -> None:
        self.ranges_back += 1
        self._sum_up()

    def do_later(self) -> None:
        self.ranges_back -= 1
        self._sum_up()

    def do_project(self) -> None:
        survey = self.list.shell.survey
        projects = dict.fromkeys(record.repository for record in survey.records) if survey else {}
        self.app.push_screen(Dialog(ProjectList(list(filter(None, projects)), self._limit_to)))

    def do_export(self) -> None:
        if self.list.report:
            self.app.push_screen(Dialog(ExportBox(self.list.report)))

    def _limit_to(self, project: str) -> None:
        self.project = project
        self._sum_up()

    def _sum_up(self) -> None:
        survey, scope = self.list.shell.survey, self.scope()
        if survey and (survey is not self._summed[0] or scope != self._summed[1]):
            self._summed = survey, scope
            self.list.jobs.submit("sum", partial(sum_up, survey.records, scope, survey.gaps), self._show)
        self._label()

    def _show(self, report: FleetReport) -> None:
        if not (self.list.report or report.totals.requests) and self.days == _RANGES[0]:
            self.days = None  # with nothing recent, it opens on all time and not on an empty screen
            self._sum_up()
            return
        self.sums.report = self.list.report = report
        self.list.reload()
        self._label()

    def _label(self) -> None:
        sums, survey = self.sums, self.list.shell.survey
        steps = [*sums.hint("earlier", ""), *sums.hint("later", "earlier, later")] if self.days else []
        sums.labels = Border(
            [sums.heading("all sessions")],
            [
                sums.hint("range", f"range: {self._range_name()}"),
                sums.hint("project", f"project: {basename(self.project) or 'all'}"),
            ],
            [steps],
            [self.background_scan.progress_line()],
        )
        if survey is None or sums.report is None:
            sums.instead = "Reading every session. Next time, only those that changed are read."
        elif survey.records:
            others = units.count(len(survey.records), "session")
            sums.instead = f"Nothing was spent here. Change the range or the project to see your {others}."
        else:
            sums.instead = f"No sessions yet in {', '.join(map(str, sums.shell.roots))}."
        sums.redraw()

    def _range_name(self) -> str:
        scope = self.scope()
        if self.ranges_back:
            return str(scope.since) if self.days == 1 else f"{scope.since} to {scope.until}"
        return {None: "all", 1: "today"}.get(self.days, f"{self.days} days")
