"""The other side of pane 2: what the context holds at the selected turn."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from ctxtop.core.rule_titles import rule_title
from ctxtop.draw import units
from ctxtop.draw.columns import Column, number_column
from ctxtop.draw.gauge import swatch
from ctxtop.draw.line import Line, join, shorten
from ctxtop.draw.palette import SWATCHES
from ctxtop.draw.phrases import DOT, finding_mark
from ctxtop.live.view import View
from ctxtop.tui.panes.pane import Pane
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.views.holders import Holder, Holdings, narrowed

_LEAST_SHOWN = 4
_OPEN_SHARE = 0.1
"""A category starts open if it holds this much of the window, or less in a tall pane."""
_ORDERS: dict[str, Callable[[Holder], float]] = {
    "size": lambda holder: holder.tokens,
    "waste": lambda holder: holder.waste,
    "cost": lambda holder: holder.cost_usd or 0,
    "age": lambda holder: holder.age,
    "quiet": lambda holder: holder.quiet or 0,
}


class _HolderLine(Struct, frozen=True):
    holder: Holder
    depth: int
    is_open: bool
    hidden: Sequence[Holder] = ()
    """If there are any, this row stands for these children of `holder`, which are not listed."""


class HoldersPane(Pane, ListBox[_HolderLine]):
    """What the context holds at the selected turn: by category, then by tool, file or command. Unfold a row
    to see what is in it, and open a single item to read it.

    Waste is the part that findings show to be repeated, outdated or unused. Age is the turns since it
    entered, and Quiet the turns since its file was last mentioned. Cost is what it has cost to send it again
    at every turn.
    """

    orders = tuple(_ORDERS)
    filterable = True

    def __init__(self, view: View) -> None:
        super().__init__("holders", view)
        self._listed: Holdings | None = None
        self._open: dict[tuple[str, ...], bool] = {}
        self._few = _LEAST_SHOWN
        """How many of a branch's children are listed until it is opened in full."""
        self._whole: set[tuple[str, ...]] = set()

    def sources(self) -> tuple[object, ...]:
        return (self.view.holdings,)

    def update(self) -> None:
        self._listed = self.view.holdings
        self.reload()

    def body(self, width: int, height: int) -> list[Line]:
        if self._few != (few := max(height // 4 - 1, _LEAST_SHOWN)):
            self._few = few
            self.relist()
        return super().body(width, height)

    def load(self) -> list[_HolderLine]:
        if self._listed is None:
            return []
        categories: Sequence[Holder] = self._listed.categories
        if self.search_text:
            categories = narrowed(categories, lambda holder: self.matches(_name(holder)))
        return list(self._rows(categories, 0))

    def identity(self, item: _HolderLine) -> Hashable:
        return item.holder.key, bool(item.hidden)

    def row(self, item: _HolderLine, width: int) -> list[Line]:
        if item.hidden:
            rest = units.about_tokens(sum(holder.tokens for holder in item.hidden))
            return [[(f"{'  ' * item.depth}  … {len(item.hidden):,} more, {rest}", "dim")]]
        return super().row(item, width)

    def footer(self, width: int, height: int) -> list[Line]:
        """Describe the selected row in full, because some columns may not fit."""
        if self.selected is None or height < 11:
            return []
        holder = self.selected.holder
        facts = [
            f"{units.count(holder.age, 'turn')} old",
            "" if holder.quiet is None else f"last mentioned {units.count(holder.quiet, 'turn')} ago",
            f"{_cost(holder)} to carry so far",
        ]
        found = self.view.marks.by_block.get(holder.block.index, ()) if holder.block else ()
        marks = [[finding_mark(finding), (f" {rule_title(finding.rule)}", "warn")] for finding in found]
        details = join([*([(fact, "dim")] for fact in facts if fact), *marks], DOT, width)
        return [divider(width), [(shorten(_name(holder), width), holder.category)], details]

    def empty(self, width: int) -> list[Line]:
        return super().empty(width) if self.search_text else []

    def border(self) -> Border:
        row, held = self.selected, self._listed
        opening = self.hint("inspect", "read" if row and row.holder.block else "unfold or fold")
        turn = f"at turn {held.turn:,}" if held and held.turn <= len(self.view.thread.turns) else "next turn"
        return Border(
            [self.title()], self.list_hints(), self.hints(opening), [[(turn, "dim")]] if held else []
        )

    def can(self, action: str) -> bool:
        return self.selected is not None if action in ("inspect", "toggle") else super().can(action)

    def do_inspect(self) -> None:
        block = self.items[self.cursor].holder.block
        if block:
            self.inspector.read(self.view.thread, [block], block)
        else:
            self.do_toggle()

    def do_toggle(self) -> None:
        row = self.items[self.cursor]
        if row.hidden:
            self._whole.add(row.holder.key)
        elif row.holder.children:
            self._open[row.holder.key] = not row.is_open
            self._whole.discard(row.holder.key)
        self.reload()

    def _rows(
        self, holders: Sequence[Holder], depth: int, parent: Holder | None = None
    ) -> Iterator[_HolderLine]:
        shown, hidden = self._first_few(sorted(holders, key=_ORDERS[self.order], reverse=True), parent)
        for holder in shown:
            is_open = bool(holder.children) and self._open.get(
                holder.key, depth == 0 and self._starts_open(holder)
            )
            yield _HolderLine(holder, depth, is_open)
            if is_open:
                yield from self._rows(holder.children, depth + 1, holder)
        if parent and hidden:
            yield _HolderLine(parent, depth, False, hidden)

    def _first_few(self, holders: list[Holder], parent: Holder | None) -> tuple[list[Holder], list[Holder]]:
        """Split a branch's children into those to list and the rest. A few with waste are always listed."""
        if parent is None or parent.key in self._whole or self.search_text or len(holders) <= self._few + 1:
            return holders, []
        first, later = holders[: self._few], holders[self._few :]
        wasteful = {holder.key for holder in islice((it for it in later if it.waste), self._few)}
        shown = first + [holder for holder in later if holder.key in wasteful]
        return shown, [holder for holder in later if holder.key not in wasteful]

    def _starts_open(self, category: Holder) -> bool:
        assert self._listed
        large = (
            category.tokens >= self._listed.tokens * _OPEN_SHARE * _LEAST_SHOWN / self._few
            and len(category.children) > 1
        )
        return large or bool(self.search_text) or (self.order == "waste" and category.waste > 0)

    def columns(self, width: int) -> list[Column[_HolderLine]]:
        total = max(self._listed.tokens, 1) if self._listed else 1
        any_waste = self._listed is not None and self._listed.waste > 0

        def need(name: str, otherwise: int) -> int:
            """Return a column's need. The column that the list is ordered by is always shown."""
            return 0 if self.order == name else otherwise

        def waste(row: _HolderLine) -> str:
            return units.about_tokens(row.holder.waste) if row.holder.waste else ""

        def quiet(row: _HolderLine) -> str:
            return "" if row.holder.quiet is None else str(row.holder.quiet)

        return [
            Column("In the context", 28, self._label, grow=1),
            number_column(
                "Tokens", lambda row: units.about_tokens(row.holder.tokens, row.holder.measured), width=6
            ),
            number_column(
                "", lambda row: units.percent(row.holder.tokens / total), need=1, style="dim", width=4
            ),
            number_column("Waste", waste, need=need("waste", 2 if any_waste else 6), style="warn", width=6),
            number_column("Age", lambda row: str(row.holder.age), need=need("age", 5), style="dim", width=4),
            number_column("Quiet", quiet, need=need("quiet", 4), style="dim", width=5),
            number_column("Cost", lambda row: _cost(row.holder), need=need("cost", 3), width=8),
        ]

    def _label(self, row: _HolderLine, width: int) -> Line:
        holder = row.holder
        fold = "  " * row.depth + ("▾ " if row.is_open else "▸ " if holder.children else "  ")
        if row.depth == 0:
            return [(fold, "dim"), swatch(holder.category, self.look), (f" {_name(holder)}", "bold")]
        count = f" ×{len(holder.children)}" if holder.children else ""
        if row.depth == 2 and holder.block and holder.block.spans:
            fold += f"{holder.block.first_turn} "
        return [(fold, "dim"), (shorten(holder.name, width - len(fold) - len(count)), ""), (count, "dim")]


def _cost(holder: Holder) -> str:
    return units.about_dollars(holder.cost_usd, holder.measured)


def _name(holder: Holder) -> str:
    return SWATCHES[holder.category].label if len(holder.key) == 1 else holder.name
