"""What a report says, apart from how it looks. Text, Markdown, HTML and PNG all draw one `Document`.

Any string here may come from a transcript. Each format makes it harmless in its own way.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from ctxtop.core.model import Category
from ctxtop.draw.columns import Column

T = TypeVar("T")

MarkKind = Literal["compaction", "cache miss", "finding"]

_QUOTED = re.compile(r"(?<![^\s(])`(\S(?:.{0,2000}?\S)??)`(?![^\s).,;:!?])")


class TableRow(Struct, frozen=True):
    cells: tuple[str, ...]
    notes: tuple[str, ...] = ()
    """Sentences to show under the row."""
    hue: Category | None = None
    bar: float | None = None
    """The share of a full bar. It is negative for a loss."""
    link: str = ""
    """The name of one of the document's `pages`, to which the first cell leads."""
    position: int | None = None
    """The place in the chart to which the first cell leads."""
    subject: object = None
    """The item that the row shows, which a screen can open."""
    detail: "Section | None" = None
    """What the row unfolds into on an HTML page."""


class Table(Struct, Generic[T], frozen=True, dict=True):
    """Items and their columns. A row is worded only when a format shows it.

    `notes`, `hue`, `link`, `position` and `detail` each give an item's value for that field of `TableRow`.
    """

    items: Sequence[T]
    columns: Sequence[Column[T]]
    most: int | None = None
    """How many rows to show. An HTML page can unfold the others."""
    total: tuple[str, ...] = ()
    """The cells of a last row that sums the others."""
    bar: Callable[[T], float | None] = lambda item: None
    """A function that gives the amount that a row's bar stands for."""
    notes: Callable[[T], Iterable[str]] = lambda item: ()
    hue: Callable[[T], Category | None] = lambda item: None
    link: Callable[[T], str] = lambda item: ""
    position: Callable[[T], int | None] = lambda item: None
    detail: Callable[[T], "Section | None"] = lambda item: None
    rest: Callable[[int], str] | None = None
    """A function that sums the rows from a given one on, so that a PNG card still adds up."""
    find_match: Callable[[str], tuple[str, str, str]] | None = None
    """A function that splits the last cell around the text to highlight, as `str.partition` does."""

    @cached_property
    def shown(self) -> list[TableRow]:
        """The first `most` rows."""
        return [self._row(item) for item in self.items[: self.most]]

    @cached_property
    def rows(self) -> list[TableRow]:
        """All the rows, for a page or a screen."""
        return self.shown + [self._row(item) for item in self.items[len(self.shown) :]]

    @property
    def cut(self) -> str:
        """A sentence that says how many rows are shown, or nothing if all are."""
        shown, every = len(self.shown), len(self.items)
        return f"The first {shown:,} of {every:,} rows." if shown < every else ""

    @cached_property
    def _full_bar(self) -> float:
        return max(abs(self.bar(item) or 0) for item in self.items)

    def _row(self, item: T) -> TableRow:
        amount = self.bar(item)
        return TableRow(
            cells=tuple([column.text(item) for column in self.columns]),
            notes=tuple(self.notes(item)),
            hue=self.hue(item),
            bar=amount / self._full_bar if amount is not None and self._full_bar else None,
            link=self.link(item),
            position=self.position(item),
            subject=item,
            detail=self.detail(item),
        )


class ChartMark(Struct, frozen=True):
    position: int
    kind: MarkKind
    text: str


class Chart(Struct, frozen=True):
    """Stacked values over turns or over time. A position is an index into `labels` and `stacks`."""

    step: Literal["turn", "day", "week", "month"]
    labels: Sequence[str]
    stacks: Sequence[Sequence[float]]
    layers: Sequence[Category]
    """The category of each value in a stack. It is empty if a stack has only one value."""
    unit: Callable[[float], str]
    marks: Sequence[ChartMark] = ()
    limit: tuple[float, str] | None = None
    """The height and the name of a line across the chart."""
    total: Callable[[int], str] | None = None
    """A function that words a position's total, where it may be an estimate, a lower bound or unknown."""
    details: Callable[[int], Sequence[str]] | None = None
    """A function that gives more figures for a position, and then any further lines about it."""
    incomplete: Collection[int] = ()
    """The positions of periods that the range covers only in part."""
    follows: Callable[[int], int | None] | None = None
    """A function that gives the position that another goes on from, where that may not be the one before."""


class Section(Struct, frozen=True):
    title: str
    intro: str = ""
    table: Table[Any] | None = None
    outro: str = ""
    headline: Column[Any] | None = None
    """The column that sums up a row. Only a table that has one appears on a PNG card."""
    code: Sequence[str] = ()
    """Lines to paste, under the table. They are never wrapped or cut."""
    folded: bool = False
    """It is one click away on a page. A terminal shows it only with `--full`."""


class Figure(Struct, frozen=True):
    label: str
    value: str
    note: str = ""
    further_notes: Sequence[str] = ()
    """Each of these gets a line of its own where there is room."""

    @property
    def notes(self) -> list[str]:
        return [note for note in (self.note, *self.further_notes) if note]


class Document(Struct, frozen=True):
    title: str
    facts: Sequence[str] = ()
    verdict: str = ""
    figures: Sequence[Figure] = ()
    chart_title: str = ""
    chart: Chart | None = None
    sections: Sequence[Section] = ()
    method: Sequence[str] = ()
    caveat: str = ""
    """The method in one line, for the formats that have no room for more."""
    next_step: str = ""
    """A sentence with a command in backticks. The report ends with it, after `Next: `."""
    pages: Sequence[tuple[str, "Document"]] = ()
    """Further documents that an HTML file carries, each with its name."""
    notices: Sequence[str] = ()
    """What a reader should know first, such as that the report is redacted."""

    @property
    def fact_lines(self) -> Sequence[str]:
        """The facts, on one line unless all of them are long."""
        return self.facts if all(len(fact) > 30 for fact in self.facts) else [" · ".join(self.facts)]


def pieces(sentence: str) -> Iterator[tuple[str, bool]]:
    """Split a sentence at its backticks. Yield each piece, and whether it is code."""
    for position, piece in enumerate(_QUOTED.split(sentence)):
        if piece:
            yield piece, position % 2 == 1


def without_backticks(sentence: str) -> str:
    return "".join(piece for piece, _ in pieces(sentence))
