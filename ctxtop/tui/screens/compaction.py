"""What one compaction lost, kept and put back."""

from collections.abc import Hashable, Sequence
from functools import partial

from ctxtop.core.model import Thread
from ctxtop.draw import units
from ctxtop.draw.columns import Column, number_column
from ctxtop.draw.gauge import gauge, legend, meter, swatch
from ctxtop.draw.line import Line, join, shorten, wrap
from ctxtop.draw.palette import SWATCHES
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import TabbedList
from ctxtop.views.compaction import BlockGroup, BlockGroups, CompactionReview, examine
from ctxtop.views.session import SessionAnalysis

_MEANINGS = {
    "lost": "These left the context. The model knows of them only what the summary says.",
    "kept": "These stayed in the context word for word.",
    "put back": "The summary, and what the client sent again beside it.",
    "read again": "Lines of lost files that the model went on to read again, up to the next compaction.",
}


class CompactionList(TabbedList[BlockGroup]):
    """A compaction replaces the conversation by a summary.

    The tabs list what was lost, what was kept, what was put back, and which of the lost files the model
    then read again. Open a row to read its largest item.
    """

    tabs = tuple(_MEANINGS)
    filterable = True

    def __init__(self, thread: Thread, turn: int) -> None:
        super().__init__()
        self.thread, self.turn = thread, turn
        self._show(examine(thread, turn))

    def report_changed(self, report: SessionAnalysis) -> None:
        for thread in report.session.threads:
            if thread.id == self.thread.id and thread is not self.thread:
                self._study(thread, self.turn)

    def _study(self, thread: Thread, turn: int) -> None:
        self.thread, self.turn = thread, turn
        self.shell.quick.submit("compaction", partial(examine, thread, turn), self._show)

    def _show(self, compaction: CompactionReview | None) -> None:
        self._turns, self._compaction = self.thread.compactions(), compaction
        self.reload()

    def load(self) -> Sequence[BlockGroup]:
        items = self._part(self.tab).items
        return [item for item in items if self.matches(SWATCHES[item.category].label, item.tool, item.label)]

    def identity(self, item: BlockGroup) -> Hashable:
        return item.category, item.tool, item.label

    def tab_label(self, tab: str) -> str:
        return f"{tab} {units.about_tokens(self._part(tab).tokens)}"

    def header(self, width: int) -> list[Line]:
        if self.size.height < 18:
            return [self.tab_line(width)]
        meaning = wrap(_MEANINGS[self.tab], width, "dim")
        return [self.tab_line(width), *meaning, [], *super().header(width)]

    def columns(self, width: int) -> list[Column[BlockGroup]]:
        return [
            Column("What", 14, self._kind),
            Column("", 28, lambda item, room: [(shorten(item.label, room), "")], grow=3),
            number_column("Items", lambda item: f"{len(item.blocks):,}", need=2, style="dim", width=6),
            number_column("Tokens", self._tokens, width=7),
            Column("", 8, self._meter, need=1, grow=2),
        ]

    def footer(self, width: int, height: int) -> list[Line]:
        review = self._compaction
        if review is None or not review.before:
            return []
        gauges = [
            self._gauge("before", review.before, "", width),
            self._gauge("after", review.after, "" if review.sent else "≈", width),
        ]
        if height < 14:
            return gauges
        return [divider(width), *gauges, join(legend(review.before, self.look), width=width)]

    def border(self) -> Border:
        review = self._compaction
        title = [self.heading("compaction"), [(f"before turn {self.turn:,}", "")]]
        if review and review.event.cause:
            title.append([("automatic" if review.event.cause == "auto" else review.event.cause, "dim")])
        cost: Line = []
        if review and review.rebuild:
            cost = [("rebuilding the cache cost ", "dim"), (units.dollars(review.rebuild.cost_usd), "")]
        hints = [self.hint("inspect", "read"), self.tab_hint()]
        if any(turn < self.turn for turn in self._turns):
            hints.append(self.hint("previous_compaction", "earlier one"))
        if any(turn > self.turn for turn in self._turns):
            hints.append(self.hint("next_compaction", "later one"))
        return Border(title, self.list_hints(), hints, [cost])

    def do_inspect(self) -> None:
        if self.selected:
            self.shell.inspect_block(self.thread, self.selected.blocks[0])

    def do_previous_compaction(self) -> None:
        self._study(self.thread, max((turn for turn in self._turns if turn < self.turn), default=self.turn))

    def do_next_compaction(self) -> None:
        self._study(self.thread, min((turn for turn in self._turns if turn > self.turn), default=self.turn))

    def _part(self, tab: str) -> BlockGroups:
        review = self._compaction
        if review is None:
            return BlockGroups((), 0)
        return {
            "lost": review.lost,
            "kept": review.kept,
            "put back": review.put_back,
            "read again": review.read_again,
        }[tab]

    def _kind(self, item: BlockGroup, width: int) -> Line:
        tool = "mcp" if item.tool.startswith("mcp__") else item.tool
        name = f"{tool} call" if item.category == "tool_input" else tool or SWATCHES[item.category].label
        return [swatch(item.category, self.look), (f" {name}", "")]

    def _tokens(self, item: BlockGroup) -> str:
        return units.about_tokens(item.tokens, all(block.basis == "measured" for block in item.blocks))

    def _meter(self, item: BlockGroup, width: int) -> Line:
        return meter(item.tokens / max(self.items[0].tokens, 1), width, item.category)

    def _gauge(self, name: str, composition: Sequence[int], mark: str, width: int) -> Line:
        size = f"{mark}{units.tokens(sum(composition))}"
        bar = gauge(composition, self.thread.window, max(width - 13, 1), self.look, glyph="■")
        return [(f"{name:<6}", "dim"), (f"{size:>6} ", "bold"), *bar]
