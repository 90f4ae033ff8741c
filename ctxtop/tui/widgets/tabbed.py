"""A list with tabs above it, each of which remembers its place."""

from itertools import accumulate
from typing import TypeVar

from ctxtop.draw.line import Line, cells
from ctxtop.tui.widgets.listbox import ListBox

T = TypeVar("T")


class TabbedList(ListBox[T]):
    """Subclasses set `tabs`, and begin their `header` with `tab_line`. `load` reads `tab`."""

    tabs: tuple[str, ...]

    def __init__(self) -> None:
        super().__init__()
        self.tab = self.tabs[0]
        self._cursors: dict[str, int] = {}
        self._ends: list[tuple[int, str]] = []

    def tab_label(self, tab: str) -> str:
        return tab

    def tab_line(self, width: int) -> Line:
        """Scrolled so that the current tab is in sight."""
        labels = {tab: f" {self.tab_label(tab)} " for tab in self.tabs}
        shown = list(self.tabs)
        while (
            shown[0] != self.tab and sum(cells(labels[t]) for t in shown[: shown.index(self.tab) + 2]) > width
        ):
            shown.pop(0)
        self._ends = list(zip(accumulate(cells(labels[tab]) for tab in shown), shown, strict=True))
        return [(labels[tab], "accent bold reverse" if tab == self.tab else "") for tab in shown]

    def tab_hint(self) -> Line:
        return [*self.hint("left", ""), *self.hint("right", "tabs")]

    def show_tab(self, tab: str) -> None:
        self._cursors[self.tab], self.tab = self.cursor, tab
        self.items, self.top = self.load(), 0
        self.place(self._cursors.get(tab, 0))

    def clicked(self, x: int, y: int, double: bool) -> None:
        if y != 1:
            super().clicked(x, y, double)
        elif tab := next((tab for end, tab in self._ends if x - 2 < end), None):
            self.show_tab(tab)

    def do_left(self) -> None:
        self.show_tab(self.tabs[self.tabs.index(self.tab) - 1])

    def do_right(self) -> None:
        self.show_tab(self.tabs[(self.tabs.index(self.tab) + 1) % len(self.tabs)])
