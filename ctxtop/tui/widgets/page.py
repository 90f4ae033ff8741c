"""Text in a box, which scrolls when there is more than fits."""

from collections.abc import Sequence

from ctxtop.draw.line import Line
from ctxtop.tui.widgets.listbox import ListBox


class Page(ListBox[Line]):
    has_cursor = False

    def lines(self, width: int) -> Sequence[Line]:
        raise NotImplementedError

    def load(self) -> Sequence[Line]:
        return self.items

    def row(self, item: Line, width: int) -> list[Line]:
        return [item]

    def empty(self, width: int) -> list[Line]:
        return []

    def body(self, width: int, height: int) -> list[Line]:
        self.items = self.lines(width)
        return super().body(width, height)
