"""The inspector's screen: its panes, and the keys that move through a session's turns."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.geometry import Region, Size
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget

from ctxtop.core.model import Block, Thread
from ctxtop.draw import units
from ctxtop.draw.line import Line
from ctxtop.live.view import View
from ctxtop.tui.layout import Arrangement, Mode, mode_of, places
from ctxtop.tui.panes.context import ContextPane
from ctxtop.tui.panes.conversation import ConversationPane
from ctxtop.tui.panes.findings import FindingsPane
from ctxtop.tui.panes.holders import HoldersPane
from ctxtop.tui.panes.now import NowPane
from ctxtop.tui.panes.pane import LISTINGS, Pane
from ctxtop.tui.panes.savings import SavingsPane
from ctxtop.tui.shell import AppShell
from ctxtop.tui.widgets.box import BoxScreen, Dialog, KeyBar
from ctxtop.views.timeline import entered

if TYPE_CHECKING:
    from ctxtop.views.session import SessionAnalysis

_BAR = {
    "back": "board", "terminal": "go to its terminal", "help": "help", "quit": "quit", "next_pane": "panes",
    "plan": "plan", "fleet": "costs by day", "palette": "commands",
}  # fmt: skip
_EMPTY_BAR = {"help": "help", "quit": "quit", "demo": "demo", "theme": "theme"}
_NEED_A_TURN = (
    "left", "right", "up", "down", "first", "last", "page_up", "page_down", "inspect", "follow", "copy",
    "next", "previous", "next_compaction", "previous_compaction", "graph", "zoom",
)  # fmt: skip
_PAGE = 20
_NOTICED_SECONDS = 0.3
"""The user is told of a wait that is longer than this."""


class InspectorScreen(Screen[None]):
    AUTO_FOCUS = ""

    class Resumed(Message):
        """The inspector is in sight again."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self.focus_id = self.listing = "conversation"
        self.nothing_found = False
        self.context, self.conversation = ContextPane(view), ConversationPane(view)
        self.findings, self.savings, self.now = FindingsPane(view), SavingsPane(view), NowPane(view)
        panes = (self.context, self.conversation, HoldersPane(view), self.findings, self.savings, self.now)
        self.panes: dict[str, Pane] = {pane.id or "": pane for pane in panes}
        self._arrangement = Arrangement(self._places, panes)
        self._bar = KeyBar(_BAR)
        self._was_tiny = False
        self._arranged_for = (self.focus_id, self.nothing_found)

    @property
    def shell(self) -> AppShell:
        return cast(AppShell, self.app)

    @property
    def mode(self) -> Mode:
        return mode_of(*self.app.size)

    def compose(self) -> ComposeResult:
        yield self._arrangement
        yield self._bar

    def on_mount(self) -> None:
        self._fit()
        self.show(self.focus_id)
        self.watch(self, "focused", self._follow_focus, init=False)
        self.sync()

    def on_resize(self) -> None:
        self._fit()

    def on_screen_resume(self) -> None:
        self.post_message(self.Resumed())
        self.sync()

    def sync(self) -> None:
        snapshot = self.view.snapshot
        if snapshot and self.nothing_found:
            self.nothing_found = False
            self.show("context" if self.mode == "gauge" else self.listing)
        if self.is_attached:
            self._bar.labels = self._key_labels()
            self._bar.remark = self._remark()
            self._bar.redraw()
            for pane in self.panes.values():
                pane.sync()

    def tick(self) -> None:
        self.context.tick()
        self.now.redraw()
        self._bar.redraw()

    def show(self, name: str) -> None:
        """Give a pane the focus, and the place that goes with it."""
        if name in LISTINGS:
            self.listing = name
        self.focus_id = name
        self.set_focus(self.panes[name], scroll_visible=False)
        if self._arranged_for != (name, self.nothing_found):
            self._arranged_for = (name, self.nothing_found)
            self._arrangement.rearrange()
            self.context.redraw()
            self.now.redraw()

    def show_nothing(self) -> None:
        self.nothing_found = True
        self.sync()
        self.show("context")

    def read(self, thread: Thread, blocks: Sequence[Block], first: Block, search: str = "") -> None:
        """Show the full text of some blocks, starting with `first`."""
        from ctxtop.tui.screens.block_text import BlockText

        findings = self.view.whole.report.findings if self.view.whole else ()
        # The conversation keeps blocks as they once were, and they may have left the context since.
        latest = [thread.blocks[it.index] if it.index < len(thread.blocks) else it for it in blocks]
        self.app.push_screen(BoxScreen(BlockText(thread, latest, blocks.index(first), findings, search)))

    def review_compaction(self, turn: int) -> None:
        from ctxtop.tui.screens.compaction import CompactionList

        self.app.push_screen(BoxScreen(CompactionList(self.view.thread, turn)))

    def _key_labels(self) -> dict[str, str]:
        snapshot = self.view.snapshot
        if self.nothing_found:
            return _EMPTY_BAR
        labels = dict(_BAR)
        if snapshot and snapshot.liveness == "ended":
            labels["terminal"] = "resume command"
        if snapshot and self.view.thread.kind != "main":
            labels["back"] = "main thread"
        return labels

    def _open_with_report(
        self, screen: Callable[["SessionAnalysis"], Screen[Any]], *, fresh: bool = False
    ) -> None:
        """Open a screen that needs the analysis, which may lag a little unless it must be `fresh`."""
        if self.view.whole and not fresh:
            self.app.push_screen(screen(self.view.whole.report))
            return

        def open_if_in_sight(report: "SessionAnalysis") -> None:
            if self.is_active:
                self.app.push_screen(screen(report))

        self.view.when_analysed(open_if_in_sight)
        if self.is_active and (self.view.whole is None or self.view.whole.seconds > _NOTICED_SECONDS):
            self.notify("Analysing the session first…", timeout=2)

    def can(self, action: str) -> bool:
        if action in _NEED_A_TURN:
            return self.view.snapshot is not None and bool(self.view.thread.turns)
        if action in ("agents", "bill", "export", "terminal"):
            return self.view.snapshot is not None
        return not self.nothing_found

    def _places(self, size: Size) -> dict[str, Region]:
        if self.nothing_found:
            return {"context": size.region}
        return places(size.width, size.height + 1, self.focus_id, self.listing)

    def _fit(self) -> None:
        """Move the focus if the terminal has become too small for two panes, or large enough again."""
        is_tiny = self.mode == "gauge"
        if is_tiny and not self._was_tiny:
            self.show("context")
        elif self._was_tiny and not is_tiny and self.focus_id == "context" and not self.nothing_found:
            self.show(self.listing)
        self._was_tiny = is_tiny

    def _follow_focus(self, focused: Widget | None) -> None:
        if isinstance(focused, Pane) and focused is self.focused and focused.id != self.focus_id:
            self.show(focused.id or "")

    def _remark(self) -> Line:
        if self.view.snapshot is None:
            return []
        diagnostics = self.view.snapshot.session.diagnostics
        if diagnostics.skipped_lines:
            return [(f"{units.count(diagnostics.skipped_lines, 'unreadable line')} skipped", "warn @help")]
        if diagnostics.notices:
            return [(f"{units.count(len(diagnostics.notices), 'note')} in the help", "warn @help")]
        return [("≈ marks an estimate", "dim")]

    def _step_among(self, turns: Sequence[int], direction: int, what: str) -> int | None:
        here = self.view.turn
        at = bisect_right(turns, here) if direction > 0 else bisect_left(turns, here) - 1
        if not turns:
            self.notify(f"There is no {what} in this thread.")
            return None
        self.view.select(turn := turns[at % len(turns)])
        return turn

    def _step_finding(self, direction: int) -> None:
        by_turn = self.view.marks.by_turn
        if self.view.whole and (turn := self._step_among(sorted(by_turn), direction, "finding")):
            self.findings.reveal(by_turn[turn][0])

    def _step_compaction(self, direction: int) -> None:
        if self._step_among(self.view.thread.compactions(), direction, "compaction"):
            self.show("conversation" if self.mode != "gauge" else self.focus_id)

    def _step_pane(self, direction: int) -> None:
        order = ("context", self.listing, "findings", "savings", "now")
        self.show(order[(order.index(self.focus_id) + direction) % len(order)])

    def do_inspect(self) -> None:
        """Open what the selected turn added, from a pane that has no rows of its own."""
        thread, turn = self.view.thread, self.view.moment.turn
        if turn in thread.compactions():
            self.review_compaction(turn)
        elif blocks := entered(thread, turn):
            self.read(thread, blocks, max(blocks, key=lambda block: block.tokens))

    def do_agents(self) -> None:
        from ctxtop.tui.screens.agents import AgentList

        self._open_with_report(lambda report: BoxScreen(AgentList(report)))

    def do_bill(self) -> None:
        from ctxtop.tui.screens.bill import BillList

        self._open_with_report(lambda report: BoxScreen(BillList(report)))

    def do_terminal(self) -> None:
        from ctxtop.store.analysed_session import summary_of

        snapshot = self.view.snapshot
        assert snapshot
        summary = summary_of(snapshot.session, (), self.shell.clock(), self.shell.context.prices)
        self.shell.go_to_terminal(replace(summary, liveness=snapshot.liveness))

    def do_export(self) -> None:
        from ctxtop.tui.screens.export import ExportBox

        self._open_with_report(lambda report: Dialog(ExportBox(report)), fresh=True)

    def do_copy(self) -> None:
        from ctxtop.tui.screens.brief import copy_brief

        assert self.view.snapshot
        session = self.view.snapshot.session
        copy_brief(self.shell, lambda: session)

    def do_back(self) -> None:
        if self.view.snapshot and self.view.thread.kind != "main":
            self.shell.open_session(self.view.snapshot.session.path)
        else:
            self.shell.show_board()

    def do_left(self) -> None:
        self.view.select(self.view.moment.turn - 1)

    def do_right(self) -> None:
        self.view.select(self.view.moment.turn + 1)

    do_up, do_down = do_left, do_right

    def do_page_up(self) -> None:
        self.view.select(self.view.turn - _PAGE)

    def do_page_down(self) -> None:
        self.view.select(self.view.turn + _PAGE)

    def do_first(self) -> None:
        self.view.select(1)

    def do_follow(self) -> None:
        self.view.select(None)

    do_last = do_follow

    def do_next(self) -> None:
        self._step_finding(+1)

    def do_previous(self) -> None:
        self._step_finding(-1)

    def do_next_compaction(self) -> None:
        self._step_compaction(+1)

    def do_previous_compaction(self) -> None:
        self._step_compaction(-1)

    def do_graph(self) -> None:
        self.context.graph.next_kind()
        self.context.redraw()

    def do_zoom(self) -> None:
        self.context.graph.next_zoom()
        self.context.redraw()

    def do_holders(self) -> None:
        in_sight = self.mode == "sides" or self.focus_id == self.listing
        self.show("conversation" if self.listing == "holders" and in_sight else "holders")

    def do_context_pane(self) -> None:
        self.show("context")

    def do_turns_pane(self) -> None:
        self.show("conversation")

    def do_findings_pane(self) -> None:
        self.show("findings")

    def do_savings_pane(self) -> None:
        self.show("savings")

    def do_now_pane(self) -> None:
        self.show("now")

    def do_next_pane(self) -> None:
        self._step_pane(+1)

    def do_previous_pane(self) -> None:
        self._step_pane(-1)

    def do_explain(self) -> None:
        """Explain the nearest finding, from a pane that has nothing of its own to explain."""
        here = self.view.marks.by_turn.get(self.view.turn, ()) if self.view.snapshot else ()
        if finding := next(iter(here), None) or (self.findings.selected and self.findings.selected.finding):
            self.shell.explain_finding(finding)
        else:
            self.shell.call_later(self.shell.perform, "help")
