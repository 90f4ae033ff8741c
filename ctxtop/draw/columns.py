"""The columns of a table, for screens and reports alike, and their layout at any width.

Most columns are made by `number_column`, `words_column` or `name_column`, from a title and a function that
gives an item's text. A cell that needs more, such as a bar or several colours, is a `Column` of its own.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Generic, Literal, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.draw.line import Line, fit, plain, shorten

T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)

MINOR = 1
"""The `need` of a column that a narrow terminal or a phone can do without."""

_ENDLESS = 1_000_000
_READABLE = 10


class Column(Struct, Generic[T_contra], frozen=True):
    title: str
    width: int
    """The least width on a screen. A report measures its own."""
    cell: Callable[[T_contra, int], Line]
    """A function that draws an item at the column's width."""
    need: int = 0
    """0 means always shown. When room is short, the column with the highest number goes first."""
    right: bool = False
    grow: int = 0
    """The column's share of the spare room."""
    most: int = _ENDLESS
    """The width at which it stops growing."""
    verbatim: bool = False
    """Its cells hold a transcript's own text, which a report shows as code."""

    @property
    def holds(self) -> Literal["number", "name", "words"]:
        if self.right:
            return "number"
        return "name" if self.verbatim else "words"

    @property
    def minor(self) -> bool:
        return self.need > 0

    def text(self, item: T_contra) -> str:
        """Return an item's whole text, without styles."""
        return plain(self.cell(item, _ENDLESS))

    def of_part(self, part: Callable[[T], T_contra]) -> "Column[T]":
        """Return this column for a table of other items, from each of which `part` gets what to show."""
        return cast("Column[T]", replace(self, cell=lambda item, width: self.cell(part(item), width)))


def number_column(
    title: str, text: Callable[[T], str], *, need: int = 0, style: str = "", width: int = 0
) -> Column[T]:
    """Make a column of figures, which line up on the right and are never cut."""
    return Column(title, width, lambda item, _: [(text(item), style)], need, right=True)


def words_column(
    title: str, text: Callable[[T], str], *, need: int = 0, style: str = "", width: int = 0
) -> Column[T]:
    """Make a column of ctxtop's own words, dates or ids."""
    return Column(title, width, lambda item, _: [(text(item), style)], need)


def name_column(
    title: str, text: Callable[[T], str], *, need: int = 0, style: str = "", width: int = 0
) -> Column[T]:
    """Make a column of text from a transcript. It takes the spare room, and is cut first."""

    def cell(item: T, room: int) -> Line:
        return [(shorten(text(item), room), style)]

    return Column(title, width, cell, need, grow=1, verbatim=True)


class Layout(Generic[T]):
    """The columns that fit `width`, at least `gap` apart. Among equals, the rightmost goes first."""

    def __init__(self, columns: Sequence[Column[T]], width: int, gap: int = 1) -> None:
        self.shown = shown = list(columns)
        while (spare := width - sum(column.width for column in shown) - sum(_gaps(shown, gap))) < 0:
            least = max(reversed(shown), key=lambda column: column.need)
            if not least.need:
                break
            shown.remove(least)
        self._gaps = _gaps(shown, gap)
        self._sizes = _widened(shown, spare) if spare >= 0 else _narrowed(shown, -spare)

    def heading(self) -> Line:
        return self._line(lambda column, _: [(column.title, "dim")])

    def row(self, item: T) -> Line:
        return self._line(lambda column, size: column.cell(item, size))

    def _line(self, cell: Callable[[Column[T], int], Line]) -> Line:
        line: Line = []
        for gap, column, size in zip(self._gaps, self.shown, self._sizes, strict=False):
            line += [(" " * gap, ""), *fit(cell(column, size), size, right=column.right)]
        return line


def _gaps(shown: Sequence[Column[T]], gap: int) -> list[int]:
    """Return the gap before each column. Text that follows a figure always gets two cells."""
    return [0, *(2 if before.right and not after.right else gap for before, after in pairwise(shown))]


def _widened(shown: Sequence[Column[T]], spare: int) -> list[int]:
    """Share out the spare room. A column that stops growing leaves the rest of its share to the others."""
    sizes, shares = [column.width for column in shown], sum(column.grow for column in shown)
    growing = [(at, column) for at, column in enumerate(shown) if column.grow]
    for at, column in sorted(growing, key=lambda pair: pair[1].most):
        extra = min(spare * column.grow // shares, column.most - column.width)
        sizes[at] += extra
        spare, shares = spare - extra, shares - column.grow
    return sizes


def _narrowed(shown: Sequence[Column[T]], lacking: int) -> list[int]:
    """Take cells from the widest text, starting with the columns that grow. A figure is never cut."""
    sizes = [column.width for column in shown]
    texts = [at for at, column in enumerate(shown) if column.grow or not column.right]
    for cuttable, least in (([at for at in texts if shown[at].grow], _READABLE), (texts, 1)):
        while lacking and cuttable and sizes[widest := max(cuttable, key=sizes.__getitem__)] > least:
            sizes[widest] -= 1
            lacking -= 1
    return sizes
