"""A table's columns at any width: the least needed are left out, and one takes the spare room."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

from ctxtop.draw.line import Line, fit

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Column(Generic[T]):
    title: str
    width: int
    """The least, for a column that grows."""
    cell: Callable[[T, int], Line]
    """From an item and the column's width."""
    need: int = 0
    """0 is always shown. The highest is the first to go."""
    right: bool = False
    grow: int = 0
    """Its share of the spare room."""


def number(title: str, width: int, text: Callable[[T], str], need: int = 0, style: str = "") -> Column[T]:
    return Column(title, width, lambda item, _: [(text(item), style)], need, right=True)


def heading(columns: Sequence[Column[T]], width: int) -> Line:
    return _line([(column, size, [(column.title, "dim")]) for column, size in _sized(columns, width)])


def row(columns: Sequence[Column[T]], item: T, width: int) -> Line:
    return _line([(column, size, column.cell(item, size)) for column, size in _sized(columns, width)])


def _sized(columns: Sequence[Column[T]], width: int) -> list[tuple[Column[T], int]]:
    shown = list(columns)
    while (spare := width - sum(column.width for column in shown) - sum(_gaps(shown))) < 0:
        least = max(shown, key=lambda column: column.need)
        if not least.need:
            break
        shown.remove(least)
    shares = sum(column.grow for column in shown)
    sized = []
    for column in shown:
        extra = spare * column.grow // shares if column.grow else 0
        spare, shares = spare - extra, shares - column.grow
        sized.append((column, max(column.width + extra, 1)))
    return sized


def _gaps(shown: Sequence[Column[T]]) -> list[int]:
    """Before each. Two that lean towards each other would touch, so they get more."""
    return [0, *(2 if before.right and not after.right else 1 for before, after in pairwise(shown))]


def _line(cells: list[tuple[Column[T], int, Line]]) -> Line:
    line: Line = []
    for gap, (column, size, cell) in zip(_gaps([column for column, _, _ in cells]), cells, strict=True):
        line += [(" " * gap, ""), *fit(cell, size, right=column.right)]
    return line
