"""The page's stacked graph. Only the shapes are SVG, so they stretch to any width and the labels do not."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

import orjson

from ctxtop.draw.palette import SWATCHES
from ctxtop.draw.text import one_line
from ctxtop.export.document import Chart
from ctxtop.export.plot import SIGNS, Bar, Plot, axis, name_of, plot, total_of

_COLUMNS = 300
_HEIGHT = 1000
_MARKS_IN_TIP = 3


def chart_markup(chart: Chart) -> str:
    drawn = plot(chart, _COLUMNS)
    return "".join(_figure(chart, drawn))


def _figure(chart: Chart, drawn: Plot) -> Iterator[str]:
    count, peak = len(drawn.bars), drawn.peak
    summary = f"peak {total_of(chart, peak)}, {name_of(chart, peak.highest)}"
    yield f'<figure><div class="plot" tabindex="0" role="img" aria-label="Graph: {escape(summary)}">'
    for tick in drawn.ticks:
        yield _level("tick", tick / drawn.top, chart.unit(tick))
    yield f'<svg viewBox="0 0 {count} {_HEIGHT}" preserveAspectRatio="none">'
    yield from _layers(chart, drawn) if chart.layers else [_separate_bars(drawn)]
    yield "</svg>"
    if drawn.limit:
        yield _level("limit", drawn.limit[0] / drawn.top, drawn.limit[1])
    left = (drawn.bars.index(peak) + 0.5) / count
    yield f'<i class="peak" style="left:{left:.2%};bottom:{peak.total / drawn.top:.2%}"></i>'
    yield '<i class="cursor" hidden></i><div class="tip" hidden></div></div>'
    for kind in SIGNS:
        if columns := [at for at, bar in enumerate(drawn.bars) if any(m.kind == kind for m in bar.marks)]:
            signs = "".join(f'<i style="left:{(at + 0.5) / count:.1%}"></i>' for at in columns)
            yield f'<div class="marks {_class(kind)}">{signs}</div>'
    yield '<div class="axis">'
    yield from (f'<b style="left:{share:.1%}">{escape(label)}</b>' for share, label in axis(chart))
    yield f"</div><figcaption>{''.join(_legend(chart, drawn, summary))}</figcaption>"
    tips = {
        "layers": [(layer, SWATCHES[layer].label) for layer in chart.layers],
        "bars": [_tip(chart, bar) for bar in drawn.bars],
    }
    data = orjson.dumps(tips).decode().replace("<", "\\u003c")
    yield f'<script type="application/json">{data}</script></figure>'


def _level(kind: str, height: float, label: str) -> str:
    return f'<div class="{kind}" style="bottom:{height:.2%}"><b>{escape(label)}</b></div>'


def _layers(chart: Chart, drawn: Plot) -> Iterator[str]:
    """Each is filled down to the floor and drawn over the one above it, so that no seam shows."""
    stacks = [chart.stacks[bar.highest] for bar in drawn.bars]
    for at, layer in reversed(list(enumerate(chart.layers))):
        if layer in drawn.layers:
            heights = [round(sum(stack[: at + 1]) / drawn.top * _HEIGHT) for stack in stacks]
            yield f'<path class="{layer}" d="{_skyline(heights)}"/>'


def _skyline(heights: Sequence[int]) -> str:
    steps = "".join(f"V{_HEIGHT - height}h{len(list(run))}" for height, run in groupby(heights))
    return f"M0 {_HEIGHT}{steps}V{_HEIGHT}z"


def _separate_bars(drawn: Plot) -> str:
    shapes = "".join(
        f"M{at}.1 {_HEIGHT}v-{max(round(bar.total / drawn.top * _HEIGHT), 4)}h.8V{_HEIGHT}z"
        for at, bar in enumerate(drawn.bars)
        if bar.total
    )
    return f'<path d="{shapes}"/>'


def _legend(chart: Chart, drawn: Plot, summary: str) -> Iterator[str]:
    for layer in drawn.layers:
        yield f'<span class="{layer}"><i class="swatch"></i>{SWATCHES[layer].label}</span>'
    for kind in SIGNS:
        if any(mark.kind == kind for mark in chart.marks):
            yield f'<span class="{_class(kind)}"><i class="sign"></i>{kind}</span>'
    yield f"<span>○ {escape(summary)}</span>"
    if len(drawn.bars) < len(chart.stacks):
        yield f"<span>Where {chart.step}s share a column, the highest is drawn.</span>"


def _tip(chart: Chart, bar: Bar) -> tuple[str, str, list[str], list[str]]:
    heading = name_of(chart, bar.highest)
    if len(bar.positions) > 1:
        heading += f", highest of {len(bar.positions)}"
    stack = chart.stacks[bar.highest] if chart.layers else ()
    marks = list(dict.fromkeys(f"{SIGNS[mark.kind]} {one_line(mark.text)[:80]}" for mark in bar.marks))
    if len(marks) > _MARKS_IN_TIP:
        marks[_MARKS_IN_TIP:] = [f"and {len(marks) - _MARKS_IN_TIP} more"]
    return heading, total_of(chart, bar), [chart.unit(value) if value else "" for value in stack], marks


def _class(kind: str) -> str:
    return kind.replace(" ", "-")
