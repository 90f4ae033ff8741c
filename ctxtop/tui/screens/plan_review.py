"""The diff that a plan would make in the settings, and the question whether to make it."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from textual import events

from ctxtop.core.messages import UserError
from ctxtop.draw.highlight import diff_lines
from ctxtop.draw.line import Line
from ctxtop.draw.phrases import paragraph
from ctxtop.planning.setup import Setup
from ctxtop.reports.plan import PlanReport
from ctxtop.tui.shell import AppShell
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import Page


class _DraftedPlan(Struct, frozen=True):
    setup: Setup
    diff: Sequence[str]
    notes: Sequence[str]


class PlanReview(Page):
    """This is the diff that the plan would make in your settings. Nothing is changed until you press y.

    `ctxtop setup --remove` undoes every change, and `ctxtop saved` later checks each against your real cost.
    """

    edge = "edge-savings"

    def __init__(self, report: PlanReport, applied: Callable[[], object]) -> None:
        super().__init__()
        self._report, self._applied = report, applied
        self._draft: _DraftedPlan | None = None
        self._outcome: Sequence[str] = ()
        """What to say once the changes have been made, or have failed."""
        self._writing = False

    def on_mount(self) -> None:
        self.jobs.submit("draft", partial(_draft, self.shell, self._report), self._show)

    def _show(self, draft: _DraftedPlan) -> None:
        self._draft = draft
        self.redraw()

    def job_failed(self, problem: str) -> None:
        self._finish([f"It did not work: {problem}"])

    def _finish(self, outcome: Sequence[str]) -> None:
        self._outcome, self._writing = outcome or ["Done."], False
        self.place(0)

    def _written(self, outcome: Sequence[str]) -> None:
        self._finish([f"{sentence[:1].upper()}{sentence[1:]}" for sentence in outcome])
        self._applied()

    def header(self, width: int) -> list[Line]:
        if not self.can("apply"):
            return []
        question: Line = [("Make these changes to your settings?  ", "warn bold")]
        return [
            [*question, ("y", "key @apply"), (" yes  ", "@apply"), *self.hint("back", "no")],
            divider(width),
        ]

    def lines(self, width: int) -> list[Line]:
        if self._outcome:
            return [line for text in self._outcome for line in (*paragraph(text, width), [])]
        if self._draft is None or self._writing:
            return [[("Making the changes…" if self._writing else "Working out the diff…", "dim")]]
        notes = [line for note in self._draft.notes for line in paragraph(f"- {note}", width, "warn")]
        if not self._draft.diff:
            return [*notes, [("There is nothing to change in your settings.", "")]]
        return notes + [
            [(text[at : at + width], style)]
            for ((text, style),) in diff_lines("\n".join(self._draft.diff))
            for at in range(0, len(text) or 1, width)
        ]

    def border(self) -> Border:
        return Border([self.heading("apply the plan")], [], [], [self.scroll_hint()])

    def can(self, action: str) -> bool:
        if action == "apply":
            return self._draft is not None and bool(self._draft.diff) and not (self._writing or self._outcome)
        return self._writing if action in ("back", "quit") else super().can(action)

    def typed(self, event: events.Key) -> bool:
        """Take `y` as consent. Enter is not, because it may only have been pressed twice."""
        if event.key == "y" and self.can("apply"):
            self.do_apply()
            return True
        return False

    def do_apply(self) -> None:
        assert self._draft
        self._writing = True
        self.jobs.submit("write", self._draft.setup.write, self._written)
        self.place(0)

    def do_back(self) -> None:
        """Stay while the changes are being made, so that the user sees how it went."""

    do_quit = do_back


def _draft(shell: AppShell, report: PlanReport) -> _DraftedPlan:
    setup, left_out = Setup(shell.context, shell.roots), []
    for change, expected in report.to_write():
        try:
            setup.add(change, expected)
        except UserError as error:
            left_out.append(f"Left out: {error}")
    return _DraftedPlan(setup, setup.diff(), [*left_out, *setup.notes()])
