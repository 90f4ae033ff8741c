"""A card to post in a chat: the verdict, the figures, the graph and the first rows of the main tables."""

from io import BytesIO
from itertools import takewhile

from msgspec.structs import replace

from ctxtop.draw.palette import SWATCHES
from ctxtop.render.document import Chart, Document, Section, without_backticks
from ctxtop.render.formats.canvas import Canvas
from ctxtop.render.plot import SIGNS, Plot, axis, plot

_WIDTH, _MARGIN = 1200, 48
_ROOM = _WIDTH - 2 * _MARGIN
_GROUND, _PANEL, _LINE, _INK, _QUIET = "#13151d", "#1c1f2b", "#2b3040", "#dfe3ee", "#949cb2"
_NEUTRAL, _LOSS = "#7f8db0", "#ff6b7d"
_MARKS = {"compaction": "#c79bf5", "cache miss": _LOSS, "finding": "#f2b45c"}
_GRAPH_HEIGHT, _AXIS_WIDTH = 210, 56
_ROWS = 4


def render(document: Document) -> bytes:
    canvas = Canvas(_WIDTH, 1400, _GROUND)
    y = _figures(canvas, document, _heading(canvas, document))
    if document.chart:
        canvas.text(_MARGIN, y, document.chart_title, 17, _INK, bold=True)
        y = _chart(canvas, document.chart, y + 32)
    y = _lists(canvas, document, y)
    if document.next_step:
        canvas.text(_MARGIN, y, f"Next: {without_backticks(document.next_step)}", 16, _INK, room=_ROOM)
        y += 28
    canvas.text(_MARGIN, y, document.caveat, 13, _QUIET, room=_ROOM)
    file = BytesIO()
    canvas.cropped(y + 46).save(file, "PNG")
    return file.getvalue()


def _heading(canvas: Canvas, document: Document) -> float:
    canvas.text(_MARGIN, 36, document.title, 30, _INK, bold=True, room=_ROOM - 110)
    canvas.text(_MARGIN + _ROOM, 44, "ctxtop", 20, _QUIET, bold=True, align="r")
    y = 78.0
    for facts in (*document.fact_lines, *document.notices):
        y = _paragraph(canvas, _MARGIN, y, facts, 16, _QUIET, _ROOM, 2)
    return _paragraph(canvas, _MARGIN, y + 16, without_backticks(document.verdict), 21, _INK, _ROOM, 6) + 16


def _paragraph(
    canvas: Canvas, x: float, y: float, text: str, size: int, ink: str, room: float, most: int
) -> float:
    for line in canvas.wrap(text, size, room, most):
        canvas.text(x, y, line, size, ink, room=room)
        y += size * 1.4
    return y


def _figures(canvas: Canvas, document: Document, y: float) -> float:
    if not document.figures:
        return y
    width = (_ROOM + 12) / len(document.figures) - 12
    height = 78 + 20 * max(
        len(canvas.wrap("; ".join(figure.notes), 14, width - 24, 4)) for figure in document.figures
    )
    for number, figure in enumerate(document.figures):
        x = _MARGIN + number * (width + 12)
        canvas.box(x, y, width, height, _PANEL, radius=10)
        canvas.text(x + 16, y + 11, figure.label, 14, _QUIET, room=width - 24)
        canvas.text(x + 16, y + 31, figure.value, 30, _INK, bold=True, room=width - 24)
        _paragraph(canvas, x + 16, y + 69, "; ".join(figure.notes), 14, _QUIET, width - 24, 4)
    return y + height + 24


def _chart(canvas: Canvas, chart: Chart, y: float) -> float:
    left, width, floor = _MARGIN + _AXIS_WIDTH, _ROOM - _AXIS_WIDTH, y + _GRAPH_HEIGHT
    drawn = plot(chart, width // 2)
    scale, step = _GRAPH_HEIGHT / drawn.top, width / len(drawn.bars)
    for tick in drawn.ticks:
        canvas.box(left, floor - tick * scale, width, 1, _LINE)
        canvas.text(left - 8, floor - tick * scale - 8, chart.unit(tick), 13, _QUIET, align="r")
    hues = [SWATCHES[layer].dark for layer in chart.layers] or [_NEUTRAL]
    gap = 0 if chart.layers else step * 0.1
    for column, bar in enumerate(drawn.bars):
        x, top = left + column * step, floor
        for hue, value in zip(hues, chart.stacks[bar.highest], strict=True):
            top -= value * scale
            canvas.box(x + gap, top, step - 2 * gap, value * scale, hue)
        for kind in reversed(SIGNS):
            if kind in bar.mark_kinds:
                _sign(canvas, kind, x + step / 2, floor + 11)
    if drawn.limit:
        height = floor - drawn.limit[0] * scale
        for x in range(left, left + width, 10):
            canvas.box(x, height, 5, 1, _LOSS)
        canvas.text(left + 4, height - 18, drawn.limit[1], 13, _LOSS)
    foot = floor + (22 if chart.marks else 8)
    for share, label in axis(chart):
        align = "l" if share == 0 else "r" if share == 1 else "m"
        canvas.text(left + share * width, foot, label, 13, _QUIET, align=align)
    return _legend(canvas, chart, drawn, foot + 26)


def _legend(canvas: Canvas, chart: Chart, drawn: Plot, y: float) -> float:
    entries: list[tuple[str, str | None]] = [(SWATCHES[c].label, SWATCHES[c].dark) for c in drawn.layers]
    entries += [(kind, None) for kind in SIGNS if any(mark.kind == kind for mark in chart.marks)]
    x: float = _MARGIN
    for label, hue in entries:
        width = canvas.length(label, 13) + 15
        if x + width > _MARGIN + _ROOM:
            x, y = _MARGIN, y + 22
        if hue:
            canvas.box(x, y + 3, 10, 10, hue, radius=2)
        else:
            _sign(canvas, label, x + 5, y + 8)
        canvas.text(x + 15, y, label, 13, _QUIET)
        x += width + 13
    return y + (42 if entries else 12)


def _sign(canvas: Canvas, kind: str, x: float, y: float) -> None:
    """Draw a mark as a shape, since a font may lack its glyph."""
    outlines = {
        "compaction": [[(0, -6), (6, 0), (0, 6), (-6, 0)]],
        "cache miss": [[(-5, -3), (-3, -5), (5, 3), (3, 5)], [(5, -3), (3, -5), (-5, 3), (-3, 5)]],
        "finding": [[(0, -4), (4, 4), (-4, 4)]],
    }
    for outline in outlines[kind]:
        canvas.polygon([(x + across, y + down) for across, down in outline], _MARKS[kind])


def _lists(canvas: Canvas, document: Document, y: float) -> float:
    chosen = [s for s in document.sections if s.headline and s.table and s.table.items][:3]
    width = (_ROOM + 40) / max(len(chosen), 2) - 40
    ends = [
        _list(canvas, section, _MARGIN + at * (width + 40), y, width) for at, section in enumerate(chosen)
    ]
    return max(ends, default=y) + 16


def _list(canvas: Canvas, section: Section, x: float, y: float, width: float) -> float:
    assert section.table and section.headline
    canvas.text(x, y, section.title, 17, _INK, bold=True, room=width - 100)
    canvas.text(x + width, y + 4, section.headline.title, 13, _QUIET, align="r")
    y += 30
    worded = [it.title.lower() for it in takewhile(lambda it: it.holds == "words", section.table.columns[1:])]
    for row in replace(section.table, most=_ROWS).shown:
        value = row.cells[section.table.columns.index(section.headline)]
        canvas.text(x, y, row.cells[0], 16, _INK, room=width - canvas.length(value, 16) - 16)
        canvas.text(x + width, y, value, 16, _INK, align="r")
        canvas.box(x, y + 23, width, 3, _LINE)
        if row.bar:
            hue = SWATCHES[row.hue].dark if row.hue else _LOSS if row.bar < 0 else _NEUTRAL
            canvas.box(x, y + 23, max(width * min(abs(row.bar), 1), 2), 3, hue)
        if aside := " · ".join(
            f"{title}: {cell}" for title, cell in zip(worded, row.cells[1:], strict=False)
        ):
            canvas.text(x, y + 29, aside, 13, _QUIET, room=width)
            y += 22
        y += 35
    if (more := len(section.table.items) - _ROWS) > 0:
        canvas.text(x, y, f"and {more:,} more", 16, _QUIET)
        if section.table.rest:
            canvas.text(x + width, y, section.table.rest(_ROWS), 16, _QUIET, align="r")
        y += 24
    return y
