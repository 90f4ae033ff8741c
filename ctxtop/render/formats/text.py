"""Plain text that fits a terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from ctxtop.draw.bars import EIGHTHS, filled, level
from ctxtop.draw.columns import Column, Layout
from ctxtop.draw.line import cells, clip_text, plain, shorten, wrap
from ctxtop.draw.text import one_line
from ctxtop.render.document import Chart, Document, Figure, Section, Table, TableRow
from ctxtop.render.plot import SIGNS, name_of, plot, total_at
from ctxtop.render.terms import terms_in

MARGIN = 9
"""The room beside a graph, for a label as long as `≥$999.99` and a space."""
_GAP = "  "
_COMMAND_OR_WORD = re.compile(r"\(?`ctxtop [^`]*`\S*|\S+")
_PROSE_ROOM = 100
_LEAST_FOR_NAME = 24
"""Minor columns are left out before a column of names is cut to less than this."""
_WIDEST_TURN, _WIDEST_PERIOD = 3, 10


def render(document: Document, width: int) -> bytes:
    blocks = ("".join(f"{line}\n" for line in block) for block in _blocks(document, width))
    return "\n".join(filter(None, blocks)).encode()


def _blocks(document: Document, width: int) -> Iterator[Iterable[str]]:
    yield chain(*(_wrap(line, width) for line in (document.title, *document.fact_lines)))
    yield from (_wrap(paragraph, width) for paragraph in (*document.notices, document.verdict))
    room = max((len(figure.label) for figure in document.figures), default=0)
    yield (line for figure in document.figures for line in _figure(figure, room, width))
    if document.chart:
        yield (_heading(document.chart_title, width), *graph(document.chart, min(width, _PROSE_ROOM)))
    shown = [section for section in document.sections if not section.folded]
    yield from (_section(section, width) for section in shown)
    if folded := ", ".join(section.title for section in document.sections if section.folded):
        yield _wrap(f"More with `--full`: {folded}.", width)
    terms = (_wrap(f"{term}: {meaning}", width) for term, meaning in terms_in(shown, brief=True))
    yield chain(*terms, _wrap(document.caveat, width))
    yield _wrap(document.next_step, width, "Next: ")


def _figure(figure: Figure, room: int, width: int) -> Iterator[str]:
    text = f"{figure.value} ({figure.notes[0]})" if figure.notes else figure.value
    yield from _wrap(text, width, figure.label.ljust(room) + _GAP)
    for note in figure.notes[1:]:
        yield from _wrap(note, width, " " * room + _GAP * 2)


def _section(section: Section, width: int) -> Iterator[str]:
    if section.title:
        yield _heading(section.title, width)
    yield from _wrap(section.intro, width)
    if section.table and section.table.items:
        yield from table(section.table, width, say_cuts=True)
    yield from (f"    {one_line(line)}".rstrip() for line in section.code)
    yield from _wrap(section.outro, width)


def table(content: Table[Any], width: int, say_cuts: bool = False) -> Iterator[str]:
    """Yield a table's lines. To fit `width`, minor columns go first, and then names are cut."""
    rows = [*content.shown, TableRow(content.total)] if content.total else content.shown
    columns = [_measured(column, at, rows) for at, column in enumerate(content.columns)]
    layout = Layout(columns, width, len(_GAP))
    yield clip_text(plain(layout.heading()).rstrip(), width)
    for row in rows:
        yield clip_text(plain(layout.row(row)).rstrip(), width)
        for note in row.notes:
            yield from _wrap(note, width, "    ")
    left_out = ", ".join(column.title for column in columns if column not in layout.shown)
    yield from _wrap(
        f"{content.cut} No room for: {left_out}." if left_out and say_cuts else content.cut, width
    )


def _measured(column: Column[Any], at: int, rows: Sequence[TableRow]) -> Column[TableRow]:
    """Return a column that shows the text which each row already holds, and is as wide as that needs."""
    widest = max([cells(column.title), *(cells(row.cells[at]) for row in rows)])
    return Column(
        column.title,
        min(widest, _LEAST_FOR_NAME) if column.verbatim else widest,
        lambda row, room: [(shorten(row.cells[at], room), "")],
        need=column.need,
        right=column.right,
        grow=1 if column.verbatim else 0,
        most=widest,
    )


def graph(chart: Chart, width: int, height: int = 6) -> Iterator[str]:
    """Yield a graph's rows, then a line of marks if there are any, then its legend."""
    drawn = plot(chart, max(width - MARGIN, 1))
    widest = _WIDEST_TURN if chart.step == "turn" else _WIDEST_PERIOD
    stretch = min(widest, max(width - MARGIN, 1) // len(drawn.bars))
    ink, peak = stretch - 1 if chart.step != "turn" and stretch > 1 else stretch, drawn.peak
    levels = [level(bar.total, peak.total, height * 8) for bar in drawn.bars]
    for row in reversed(range(height)):
        label = total_at(chart, peak.highest) if row == height - 1 else "" if row else "0"
        bars = "".join((EIGHTHS[filled(reach, row)] * ink).ljust(stretch) for reach in levels)
        yield clip_text(f"{label:>{MARGIN - 1}} {bars}".rstrip(), width)
    kinds = [bar.mark_kinds for bar in drawn.bars]
    signs = [next((sign for kind, sign in SIGNS.items() if kind in here), " ") for here in kinds]
    if any(kinds):
        yield (" " * MARGIN + "".join(sign.ljust(stretch) for sign in signs)).rstrip()
    legend = [f"{sign} {kind}" for kind, sign in SIGNS.items() if sign in signs]
    yield from _wrap(" · ".join([f"{name_of(chart, 0)} to {chart.labels[-1]}", *legend]), width, " " * MARGIN)


def _heading(title: str, width: int) -> str:
    return clip_text(f"── {one_line(title)} ".ljust(min(width, _PROSE_ROOM), "─"), width)


def _wrap(text: str, width: int, lead: str = "") -> Iterator[str]:
    """Wrap a paragraph that starts with `lead`, and indent its later lines past that.

    A command stays on one line, even if that is too long, so that it can be pasted.
    """
    room = min(width, _PROSE_ROOM) - len(lead)
    lines: list[str] = []
    for word in _COMMAND_OR_WORD.findall(one_line(text)):
        if lines and cells(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines += [word] if " " in word else map(plain, wrap(word, room))
    for at, line in enumerate(lines):
        indented = (" " * len(lead) if at else lead) + line
        yield indented if cells(line) > room and " " in line else clip_text(indented, width)
