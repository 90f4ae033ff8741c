"""The graph over turns, as rows of cells. Where turns share a column it shows the highest."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from math import ceil, floor, log10

from msgspec import Struct

from ctxtop.core.model import CATEGORIES
from ctxtop.draw.bars import EIGHTHS, filled, level
from ctxtop.draw.gauge import solid
from ctxtop.draw.line import Line, Run
from ctxtop.draw.look import Look
from ctxtop.draw.palette import SWATCHES, heat

BLANK: Run = (" ", "")
_LEFT_DOTS, _RIGHT_DOTS = (0, 0x40, 0x44, 0x46, 0x47), (0, 0x80, 0xA0, 0xB0, 0xB8)


class GraphBar(Struct, frozen=True):
    value: int
    kept: int
    """The part of the value that the toggled levers would leave. The rest is dimmed."""
    style: str = ""
    """If this is empty, each cell is coloured by how full the window is at its height."""
    parts: Sequence[int] = ()
    """The tokens of each category, for a stacked graph."""


def columns_per_cell(look: Look, stacked: bool) -> int:
    return 2 if look.glyphs == "braille" and not stacked else 1


def ceiling(peak: int, limit: int) -> int:
    """Return a round number for the top of the graph. It passes `limit` only if the peak does."""
    if peak <= 0:
        return max(limit, 1)
    unit = 10 ** floor(log10(peak))
    top = next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * unit >= peak)
    return ceil(min(top, limit) if peak <= limit else top)


def area(bars: Sequence[GraphBar], top: int, height: int, gauge: int, look: Look) -> list[Line]:
    """Draw the bars as rows from the top down, with one run for each cell."""
    per_cell = columns_per_cell(look, stacked=False)
    steps = 4 if per_cell == 2 else 8
    levels = [level(bar.value, top, height * steps) for bar in bars]
    heats = [heat((row + 0.5) * top / height / gauge) for row in range(height)]
    columns = []
    for at in range(0, len(bars), per_cell):
        left, right = levels[at], levels[at + per_cell - 1]
        bar = max(bars[at : at + per_cell], key=lambda bar: bar.value)
        column = []
        for row in range(ceil(max(left, right) / steps)):
            low, high = filled(left, row, steps), filled(right, row, steps)
            glyph = chr(0x2800 | _LEFT_DOTS[low] | _RIGHT_DOTS[high]) if per_cell == 2 else EIGHTHS[low]
            column.append((glyph, bar.style or heats[row]))
        columns.append(_dim_removed(column, bar, top, height, look))
    return _rows(columns, height)


def stacked(bars: Sequence[GraphBar], top: int, height: int, look: Look) -> list[Line]:
    """Draw the bars in the colours of their categories. One cell can show two categories."""
    columns = []
    for bar in bars:
        reach = level(bar.value, top, height * 8)
        edges = [end * reach / (bar.value or 1) for end in accumulate(bar.parts)]
        column: Line = []
        for base in range(0, reach, 8):
            part = min(reach - base, 8)
            low, high = (bisect_left(edges, base + part * share) for share in (0.2, 0.8))
            if not solid(look):
                category = CATEGORIES[bisect_left(edges, base + part / 2)]
                column.append((SWATCHES[category].pattern, category))
            elif part < 8 or low == high:
                column.append((EIGHTHS[part], CATEGORIES[bisect_left(edges, base + part / 2)]))
            else:
                split = round((edges[low] + edges[high - 1]) / 2 - base)
                column.append((EIGHTHS[split], f"{CATEGORIES[low]} on:{CATEGORIES[high]}"))
        columns.append(_dim_removed(column, bar, top, height, look))
    return _rows(columns, height)


def _dim_removed(column: Line, bar: GraphBar, top: int, height: int, look: Look) -> Line:
    if bar.kept >= bar.value:
        return column
    reach, kept = bar.value * height / top, bar.kept * height / top
    for row, (glyph, style) in enumerate(column):
        if kept < (row + min(row + 1, reach)) / 2:
            column[row] = (glyph if solid(look) else "░", f"{style} faded")
    return column


def _rows(columns: list[Line], height: int) -> list[Line]:
    return [[c[row] if row < len(c) else BLANK for c in columns] for row in reversed(range(height))]
