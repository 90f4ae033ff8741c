"""Shows a report's table in a list, so that the screen and the report have the same columns."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from ctxtop.draw.columns import Column
from ctxtop.draw.gauge import meter
from ctxtop.draw.line import Line, cells, shorten
from ctxtop.render.document import Table, TableRow

_LEAST_FOR_FIRST, _LEAST_FOR_OTHERS = 28, 13
"""The widths below which a column of text is not cut."""
_NEED_OF_BAR = 3
"""The bar gives way before the minor columns at the first four places, and after the later ones."""


def columns_of(table: Table[Any]) -> list[Column[TableRow]]:
    """Size a table's columns for the screen, and add a bar. Minor columns give way from the right."""
    grid = [*(row.cells for row in table.rows), *filter(None, [table.total])]
    columns = []
    for at, column in enumerate(table.columns):
        widest = max(len(column.title), *(cells(texts[at]) for texts in grid), 0)
        if column.right:
            width, grow = widest + 1, 0  # the extra cell keeps neighbouring figures apart
        else:
            width = min(widest, _LEAST_FOR_FIRST if at == 0 else _LEAST_FOR_OTHERS)
            grow = 0 if width == widest else 3 if at == 0 else 1
        cell = partial(_cell, table, at)
        columns.append(replace(column, width=width, cell=cell, need=at if column.need else 0, grow=grow))
    return [*columns, Column("", 8, _bar, need=_NEED_OF_BAR, grow=1)]


def _cell(table: Table[Any], at: int, row: TableRow, width: int) -> Line:
    column, text = table.columns[at], row.cells[at]
    if column.right:
        return [(text, "bold" if at == len(row.cells) - 1 and not column.need else "")]
    return [(shorten(text, width), "dim" if at else row.hue or "")]


def _bar(row: TableRow, width: int) -> Line:
    return meter(abs(row.bar), width, "bad" if row.bar < 0 else row.hue or "accent") if row.bar else []
