"""The plan: the changes that would cut the bill."""

from collections.abc import Hashable
from functools import partial
from typing import Literal

from msgspec.structs import replace

from ctxtop.core.baseline import RISK_WORDS
from ctxtop.draw import units
from ctxtop.draw.gauge import progress_line
from ctxtop.draw.line import Line, fit, fit_height, restyle, wrap
from ctxtop.draw.phrases import paragraph
from ctxtop.planning.plan import RISKS, Planner, Wishes, dials_of, planner_for
from ctxtop.render.documents.plan import (
    given_up,
    monthly_parts,
    step_name,
    trade_off,
    verdict,
    worth_of_tips,
)
from ctxtop.reports.plan import PlanReport, PlanStep, Tip, plan_of, step_of
from ctxtop.store.history import history_path
from ctxtop.store.scan import ScanProgress, ScanResult, scan
from ctxtop.store.stored_session import in_scope
from ctxtop.store.summary import Scope
from ctxtop.tui.screens.plan_review import PlanReview
from ctxtop.tui.widgets.box import Border, BoxScreen, divider
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.views.days import MONTH_DAYS, last_days

PlanItem = PlanStep | Tip | Literal["target", "risk"]

_TARGETS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.75, None)
_DIALS = {
    "target": "With a target, the plan takes the safest changes that reach it.",
    "risk": "The most risk to the quality of the work that a change may have. Quality is not priced.",
}
_RISK_STYLES = {"none": "good", "low": "good", "medium": "warn", "high": "bad"}
_FIGURE_WIDTH, _RISK_WIDTH, _WIDEST_ROW = 11, 13, 90


class PlanList(ListBox[PlanItem]):
    """The changes that would cut your bill, by a replay of your last 30 days at the models that you run now.
    Each figure is what a change adds to those above it, in dollars a month.

    Leave a change out or turn its dial, and the plan is worked out again. Enter shows the diff of your
    settings, and nothing is changed until you agree to it. `ctxtop setup --remove` undoes every change.
    """

    edge = "edge-savings"

    def __init__(self) -> None:
        super().__init__()
        self.report: PlanReport | None = None
        self.wishes = Wishes()
        self._status = progress_line((0, 0))
        """What the border says while the plan is being worked out."""
        self._planner: Planner | None = None
        self._left_out: dict[str, PlanStep] = {}
        self._stopped = False

    def on_mount(self) -> None:
        self.wishes = Wishes(dials=dials_of(self.shell.context.settings))
        self._read_again()

    def on_unmount(self) -> None:
        self._stopped = True

    # Working the plan out

    def _read_again(self) -> None:
        self.report, self._planner, self._status, self._left_out = None, None, progress_line((0, 0)), {}
        self.jobs.submit("read", self._read, self._start)
        self.reload()

    def _read(self) -> Planner:
        shell, now = self.shell, self.shell.clock()
        history, stopped = None if shell.playing else history_path(), lambda: self._stopped

        def preview(so_far: ScanResult) -> None:
            planner = Planner(so_far, _scope(so_far, now), shell.context, now)
            shell.post(partial(self._preview, plan_of(planner, self.wishes)))

        found = scan(
            shell.roots, shell.context, history,
            newest_first=True, on_progress=self._progress, on_partial=preview, cancelled=stopped,
        )  # fmt: skip
        if shell.playing:  # a demo's plan must not read the user's own sessions
            return Planner(found, _scope(found, now), shell.context, now)
        return planner_for(found, shell.roots, _scope(found, now), shell.context, now)

    def _preview(self, report: PlanReport) -> None:
        """Show a plan from the sessions that have been read so far. It cannot be changed or applied."""
        if self._planner is None and report.baseline_usd:
            self.report = report
            self.reload()

    def _progress(self, progress: ScanProgress) -> None:
        self._status = progress_line((progress.done_bytes, progress.total_bytes))
        self.shell.post(self.redraw)

    def _start(self, planner: Planner) -> None:
        self._planner = planner
        for remark in planner.remarks:
            self.shell.notify(remark, severity="warning")
        self._wish()

    def _wish(self, **changes: object) -> None:
        assert self._planner
        self.wishes, self._status = replace(self.wishes, **changes), [("replaying…", "dim")]
        self.jobs.submit(
            "plan", partial(plan_of, self._planner, self.wishes), partial(self._show, self.wishes)
        )
        self.redraw()

    def _show(self, wishes: Wishes, report: PlanReport) -> None:
        if wishes is self.wishes:
            self.report, self._status = report, []
            self.reload()

    def job_failed(self, problem: str) -> None:
        self._status = [("failed", "bad")]
        self.shell.failed(problem)
        self.redraw()

    # Drawing

    def load(self) -> list[PlanItem]:
        if not (self.report and self.report.baseline_usd):
            return []
        taken = {step.action for step in self.report.steps}
        left_out = (step for name, step in self._left_out.items() if name not in taken)
        steps = sorted((*self.report.steps, *left_out), key=lambda step: not step.lossless)
        return [*steps, "target", "risk", *self.report.tips]

    def identity(self, item: PlanItem) -> Hashable:
        return (item.client, item.action) if isinstance(item, PlanStep) else item

    def section_of(self, item: PlanItem) -> str:
        if isinstance(item, PlanStep):
            return "Changes that lose nothing" if item.lossless else "Changes that trade something away"
        return f"Tips for {item.file}, which are in no total" if isinstance(item, Tip) else "Your limits"

    def header(self, width: int) -> list[Line]:
        if self.report is None:
            return []
        return [*paragraph(verdict(self.report), width, "bold"), *paragraph(given_up(self.report), width), []]

    def empty(self, width: int) -> list[Line]:
        return [] if self.report else paragraph("Replaying your sessions…", width, "dim")

    def height_of(self, item: PlanItem, width: int) -> int:
        return len(self.row(item, width))

    def row(self, item: PlanItem, width: int) -> list[Line]:
        if isinstance(item, PlanStep):
            return self._step_lines(item, width)
        if isinstance(item, Tip):
            return [[(f"  {item.line}", "dim")]]
        target = units.percent(self.wishes.target) if self.wishes.target else "as much as can be"
        setting = target if item == "target" else f"up to {self.wishes.risk}"
        return [[(f"  {item:<8}", "dim"), (setting, "bold")]]

    def _step_lines(self, step: PlanStep, width: int) -> list[Line]:
        """Draw a change. A title that is too long for one line is wrapped, and never cut."""
        assert self.report
        taken = step in self.report.steps
        if step.is_for_idle_client:
            figure = "not in use"
        elif taken:
            figure = monthly_parts(self.report)[self.report.steps.index(step)]
        else:
            figure = "left out" if step.action in self.wishes.skipped else "not needed"
        title = step_name(self.report, step)
        room = max(min(width, _WIDEST_ROW) - 2 - _FIGURE_WIDTH - _RISK_WIDTH, 12)
        first, *others = wrap(title if step.written else f"{title} [up to you]", room)
        lines: list[Line] = [
            [
                ("✓ ", "good") if taken else ("· ", ""),
                *fit(first, room),
                (figure.rjust(_FIGURE_WIDTH), "bold"),
                ("" if step.lossless else f"  {RISK_WORDS[step.risk]}", _RISK_STYLES[step.risk]),
            ],
            *([("  ", ""), *line] for line in others),
        ]
        return lines if taken else [restyle(line, "dim") for line in lines]

    def footer(self, width: int, height: int) -> list[Line]:
        item = self.selected
        if item is None or self.report is None:
            return []
        if isinstance(item, PlanStep):
            lines = paragraph(trade_off(item), width, "warn")
            lines += paragraph(item.why, width)
            if not item.written:
                lines += paragraph("This screen leaves it to you:", width, "dim")
                lines += [line for text in item.lines_to_copy for line in wrap(text, width, "accent")]
        elif isinstance(item, Tip):
            most = worth_of_tips([item])
            lines = wrap(item.line, width, "accent")
            lines += wrap(f"It saves at most {most}. Nobody knows how often a model obeys it.", width)
        else:
            lines = paragraph(_DIALS[item], width)
        return [divider(width), *fit_height(lines, max(min(len(lines), height // 3), 3))]

    def border(self) -> Border:
        labels = {"inspect": "review and apply", "toggle": "take or leave", "copy": "copy"}
        hints = [self.hint(action, label) for action, label in labels.items() if self.can(action)]
        if self.can("dial_up"):
            hints.append([*self.hint("dial_down", ""), *self.hint("dial_up", "dial")])
        if self.can("explain"):
            hints.append(self.hint("explain", "explain"))
        facts = [self._status]
        if self.report and self.report.baseline_usd:
            facts.append([(f"dollars a month, from {units.count(self.report.sessions, 'session')}", "dim")])
            facts.append([(f"{self.report.days[0]} to {self.report.days[-1]}", "dim")])
        return Border([self.heading("plan")], facts, hints)

    # Keys

    def can(self, action: str) -> bool:
        item = self.selected if self._planner else None
        if action in ("dial_up", "dial_down"):
            return isinstance(item, str) or (isinstance(item, PlanStep) and isinstance(item.setting, int))
        if action == "inspect":  # never while the list still shows the plan of earlier wishes
            return self.report is not None and not self._status and any(self.report.to_write())
        if action in ("explain", "toggle"):
            return isinstance(item, PlanStep)
        return isinstance(item, PlanStep | Tip) if action == "copy" else super().can(action)

    def do_inspect(self) -> None:
        assert self.report
        if self.shell.playing:
            self.shell.notify("This is a demo or a replay, so its plan cannot be applied.")
        else:
            self.shell.push_screen(BoxScreen(PlanReview(self.report, self._read_again)))

    def do_toggle(self) -> None:
        if isinstance(step := self.selected, PlanStep):
            self._left_out[step.action] = step
            self._wish(skipped=sorted({*self.wishes.skipped} ^ {step.action}))

    def do_copy(self) -> None:
        item = self.selected
        if isinstance(item, PlanStep | Tip):
            self.shell.copy(item.line if isinstance(item, Tip) else "\n".join(item.lines_to_copy))

    def do_explain(self) -> None:
        if isinstance(step := self.selected, PlanStep):
            self.shell.explain(step.action.split()[0], *filter(None, (step.why, step.trades)))

    def do_dial_up(self) -> None:
        self._turn_dial(+1)

    def do_dial_down(self) -> None:
        self._turn_dial(-1)

    def _turn_dial(self, direction: int) -> None:
        item, wishes = self.selected, self.wishes
        if item == "target":
            self._wish(target=_TARGETS[(_TARGETS.index(wishes.target) + direction) % len(_TARGETS)])
        elif item == "risk":
            self._wish(risk=RISKS[min(max(RISKS.index(wishes.risk) + direction, 1), len(RISKS) - 1)])
        elif isinstance(item, PlanStep) and self._planner:
            own = (it for it in self._planner.candidates if it.key == (item.client, item.action))
            options = {it.change.setting: it for it in own}
            stops = sorted(stop for stop in options if isinstance(stop, int))
            now = wishes.dials.get(item.action, item.setting)
            if now in stops and 0 <= (at := stops.index(now) + direction) < len(stops):
                chosen = options[stops[at]]
                self._left_out[item.action] = step_of(chosen)
                risk = max(wishes.risk, chosen.change.risk, key=RISKS.index)
                self._wish(dials={**wishes.dials, item.action: stops[at]}, risk=risk)


def _scope(found: ScanResult, now: float) -> Scope:
    """Return the last month, or all time if nothing ran in it: that says more than an empty screen."""
    month = Scope(last_days(MONTH_DAYS, now))
    return month if any(rows for _, rows in in_scope(found.records, month)) else Scope()
