"""A list in a box, a page of text and a list with tabs. They draw only the rows that are in sight."""

from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import Generic, TypeVar

from textual import events

from ctxtop.draw.columns import Column, Layout
from ctxtop.draw.line import Line, cells, fit, fit_height, restyle
from ctxtop.tui.widgets.box import Box

T = TypeVar("T")


class ListBox(Box, Generic[T]):
    """Subclasses write `load`, and either `columns` or `row`. They call `reload` when their data changes."""

    row_height = 1
    """The lines that each row takes, unless `height_of` says otherwise."""
    orders: tuple[str, ...] = ()
    """The orders that the user can step through. `load` reads the chosen one from `order`."""
    filterable = False
    """Whether `/` takes a filter. `load` applies it with `matches`."""
    has_cursor = True
    """A list with no cursor scrolls like a page of text."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.items: Sequence[T] = ()
        self.cursor = 0
        self.order = self.orders[0] if self.orders else ""
        self.search_text = ""
        self.typing = False
        self.top = 0
        self._page = 1
        self._header_height = self._room = 0
        self._at_line: list[int] = []

    def load(self) -> Sequence[T]:
        """Return the items, filtered and in order."""
        raise NotImplementedError

    def columns(self, width: int) -> Sequence[Column[T]]:
        """Return the columns, if the list is a table."""
        return ()

    def row(self, item: T, width: int) -> list[Line]:
        """Draw an item in at most `height_of(item)` lines."""
        return [Layout(self.columns(width), width).row(item)]

    def height_of(self, item: T, width: int) -> int:
        return self.row_height

    def section_of(self, item: T) -> str:
        """Return the heading that an item is listed under, if the list has headings."""
        return ""

    def header(self, width: int) -> list[Line]:
        """Return the lines above the rows. For a table they are the titles of its columns."""
        columns = self.columns(width) if self.items else ()
        return [Layout(columns, width).heading()] if columns else []

    def footer(self, width: int, height: int) -> list[Line]:
        """Return the lines below the rows, such as details of the selected one. `height` is the body's."""
        return []

    def empty(self, width: int) -> list[Line]:
        words = "Nothing matches. Press Escape to clear the search." if self.search_text else "Nothing here."
        return [[(words, "dim")]]

    def identity(self, item: T) -> Hashable:
        """Return what keeps the cursor on an item through a reload. With None it keeps its position."""
        return None

    def moved(self) -> None:
        """React to the user moving the cursor."""

    @property
    def selected(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def matches(self, *texts: str) -> bool:
        text = " ".join(texts).casefold()
        return all(word in text for word in self.search_text.casefold().split())

    def reload(self) -> None:
        self.relist()
        self.place(self.cursor)

    def relist(self) -> None:
        """Load the items again without redrawing. Use this while painting."""
        held = self.identity(self.items[self.cursor]) if self.items else None
        self.items = self.load()
        if held is not None:
            places = (at for at, item in enumerate(self.items) if self.identity(item) == held)
            self.cursor = next(places, self.cursor)
        self.cursor = max(min(self.cursor, len(self.items) - 1), 0)

    def place(self, index: int) -> None:
        """Put the cursor there, without calling `moved`."""
        self.cursor = max(min(index, len(self.items) - (1 if self.has_cursor else self._page)), 0)
        self.redraw()

    def move(self, index: int) -> None:
        self.place(index)
        if self.items:
            self.moved()

    def list_hints(self) -> list[Line]:
        """Return the border's hints for the search and the order."""
        hints = []
        if self.typing:
            hints.append([("/", "key"), (self.search_text[-24:], "bold"), *self.caret()])
        elif self.filterable and (self.has_focus or self.search_text):
            hints.append(
                self.hint("filter", self.search_text[-24:] or "search", "warn" if self.search_text else "")
            )
        if self.orders and (self.has_focus or self.order != self.orders[0]):
            hints.append(self.hint("order", f"order: {self.order}"))
        return hints

    def caret(self) -> Line:
        return [(" ", "reverse")] if self.typing else []

    def position(self) -> Line:
        """Return the cursor's position for the border, such as `3/214`."""
        return [(f"{self.cursor + 1:,}/{len(self.items):,}", "dim")] if self.items else []

    def body(self, width: int, height: int) -> list[Line]:
        header, footer = self.header(width), self.footer(width, height)
        if height - len(header) - len(footer) < self.row_height:
            header, footer = header if height > len(header) else [], []
        room = self._room = max(height - len(header) - len(footer), 0)
        last_top = self._top_for(len(self.items) - 1, width)
        if not self.has_cursor:
            self.top = self.cursor = min(self.cursor, last_top)
        self.top = min(max(self.top, self._top_for(self.cursor, width)), self.cursor, last_top)
        lines, self._at_line = [] if self.items else self.empty(width), []
        for at in range(self.top, len(self.items)):
            tall, heading = self.height_of(self.items[at], width), self._heading_above(at)
            if lines and len(lines) + len(heading) + tall > room:
                break
            row = self.row(self.items[at], width)[:tall]
            if at == self.cursor and self.has_cursor:
                row = [
                    restyle(fit(line, width), "on:cursor" if self.has_focus else "on:band") for line in row
                ]
            lines += heading + fit_height(row, tall)
            self._at_line += [at] * (len(heading) + tall)
        self._header_height, self._page = len(header), max(len(set(self._at_line)), 1)
        return header + fit_height(lines, room) + footer

    def _heading_above(self, at: int) -> list[Line]:
        section = self.section_of(self.items[at])
        starts = section and self._room > 1 and (at == 0 or section != self.section_of(self.items[at - 1]))
        return [[(section, "accent")]] if starts else []

    def height_needed(self, width: int) -> int:
        """Return the lines that all rows and headings take. Use this only for a short list."""
        sections = {self.section_of(item) for item in self.items} - {""}
        return len(sections) + sum(self.height_of(item, width) for item in self.items)

    def _top_for(self, last: int, width: int) -> int:
        """Return the first item of the page that ends with item `last`."""
        used = 0
        for at in range(min(last, len(self.items) - 1), -1, -1):
            used += self.height_of(self.items[at], width) + len(self._heading_above(at))
            if used > self._room:
                return min(at + 1, last)
        return 0

    def thumb(self) -> range:
        hidden, track = len(self.items) - self._page, self._room
        if hidden <= 0:
            return range(0)
        length = max(track * self._page // len(self.items), 1)
        start = self._header_height + round((track - length) * min(self.top / hidden, 1))
        return range(start, start + length)

    def typed(self, event: events.Key) -> bool:
        if not self.typing:
            return False
        if event.key in ("enter", "escape"):
            self.typing = False
            self._set_search_text(self.search_text if event.key == "enter" else "")
        elif event.key == "backspace":
            self._set_search_text(self.search_text[:-1])
        elif event.is_printable and event.character:
            self._set_search_text(self.search_text + event.character)
        else:
            return False
        return True

    def rearranged(self) -> None:
        """React to the user changing the search or the order."""
        self.items = self.load()
        self.move(0)

    def row_at(self, y: int) -> int | None:
        """Return the row at a line of the widget, counted from the first row in sight."""
        line = y - 1 - self._header_height
        return self._at_line[line] - self.top if 0 <= line < len(self._at_line) else None

    def clicked(self, x: int, y: int, double: bool) -> None:
        row = self.row_at(y)
        if row is None:
            return
        if x == self.size.width - 1 and self.thumb():
            self.move(round(row * (len(self.items) - 1) / max(self._page - 1, 1)))
        elif self.has_cursor:
            # The first click may have moved the rows, by giving the box the focus.
            if double:
                self.shell.call_later(self.shell.perform, "inspect", self)
            else:
                self.move(self.top + row)

    def scroll_hint(self) -> Line:
        """Return the hint for a page that has more lines than fit."""
        return [*self.hint("up", ""), *self.hint("down", "more")] if self.thumb() else []

    def can(self, action: str) -> bool:
        """Tell whether a `do_` method applies just now. If not, the action goes on to the screen."""
        able = {"filter": self.filterable, "order": self.orders, "back": self.search_text}
        return bool(able.get(action, True))

    def on_mouse_scroll_down(self) -> None:
        self.move(self.cursor + (1 if self.has_cursor else 3))

    def on_mouse_scroll_up(self) -> None:
        self.move(self.cursor - (1 if self.has_cursor else 3))

    def on_paste(self, event: events.Paste) -> None:
        if self.typing and self.filterable:
            self._set_search_text(self.search_text + " ".join(event.text.split()))

    def on_blur(self) -> None:
        self.typing = False

    def do_up(self) -> None:
        self.move(self.cursor - 1)

    def do_down(self) -> None:
        self.move(self.cursor + 1)

    def do_page_up(self) -> None:
        self.top = max(self.top - self._page, 0)
        self.move(self.cursor - self._page)

    def do_page_down(self) -> None:
        self.top += self._page
        self.move(self.cursor + self._page)

    def do_first(self) -> None:
        self.move(0)

    def do_last(self) -> None:
        self.move(len(self.items))

    def do_filter(self) -> None:
        self.typing = True
        self.redraw()

    def do_order(self) -> None:
        self.order = self.orders[(self.orders.index(self.order) + 1) % len(self.orders)]
        self.rearranged()

    def do_back(self) -> None:
        self._set_search_text("")

    def _set_search_text(self, search_text: str) -> None:
        if search_text == self.search_text:
            self.redraw()
        else:
            self.search_text = search_text
            self.rearranged()


class Page(ListBox[Line]):
    """Text that scrolls when there is more than fits. Subclasses write `lines`."""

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


class TabbedList(ListBox[T]):
    """A list with tabs, each of which remembers its place.

    Subclasses set `tabs` and begin their `header` with `tab_line`. `load` reads the chosen one from `tab`.
    """

    tabs: tuple[str, ...]

    def __init__(self) -> None:
        super().__init__()
        self.tab = self.tabs[0]
        self._cursors: dict[str, int] = {}
        self._ends: list[tuple[int, str]] = []

    def tab_label(self, tab: str) -> str:
        return tab

    def tab_line(self, width: int) -> Line:
        """Draw the tabs, scrolled so that the chosen one is in sight."""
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
