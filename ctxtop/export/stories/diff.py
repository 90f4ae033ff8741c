"""Whether a change helped: two sessions, or before and after a date."""

from collections.abc import Iterator
from typing import cast

from ctxtop.draw.units import UNKNOWN, count, dollars, tokens
from ctxtop.export.document import Column, Document, Figure, Row, Section, Table
from ctxtop.export.stories import shared
from ctxtop.model import Category
from ctxtop.report.diff import DiffReport, Group, Measure, Pair, Side, Unit

_GROUPS: dict[Group, tuple[str, Column, str]] = {
    "totals": ("Totals", Column("Measure", "words"), ""),
    "categories": ("What filled the window", Column("Category", "words"), "In token-turns, all estimates."),
    "tools": ("Tools", Column("Tool", "name"), "In token-turns, all estimates."),
    "findings": ("Findings", Column("Rule", "words"), "Their cost, all estimates."),
    "misses": ("Cache misses", Column("Cause", "words"), ""),
}
_FIGURES = {"cost": "Cost a turn", "prompt": "Mean prompt", "output": "Output a turn"}


def story(report: DiffReport, brief: bool) -> Document:
    names = ("Before", "After") if report.split else ("A", "B")
    return Document(
        title=f"Before and after {report.split}" if report.split else "Two sessions compared",
        facts=[f"{name}: {_described(side)}" for name, side in zip(names, (report.a, report.b), strict=True)],
        verdict=" ".join(report.verdict),
        figures=[
            Figure(_FIGURES[m.name], _change(m.per_turn), " → ".join(_amounts(m.per_turn, m.unit)))
            for m in report.measures
            if m.group == "totals" and m.name in _FIGURES and m.per_turn
        ],
        chart_title="",
        chart=None,
        sections=list(_sections(report, names)),
        method=(
            "The two sides did different work, so a difference is no proof that a change caused it. Figures "
            "for a turn take out the difference in length, but a longer session also has larger prompts.",
            shared.SIZES,
            shared.CARRYING,
            shared.COSTS,
        ),
        caveat=shared.CAVEAT,
    )


def _described(side: Side) -> str:
    one = side.session
    parts = [
        f"{shared.short_id(one.id)} {one.title}".strip() if one else count(side.sessions, "session"),
        shared.span(side.first_day, side.last_day),
        f"{count(side.unpriced_requests, 'request')} unpriced" if side.unpriced_requests else "",
        f"findings of {count(side.outdated_sessions, 'session')} outdated" if side.outdated_sessions else "",
    ]
    return ", ".join(part for part in parts if part)


def _sections(report: DiffReport, names: tuple[str, str]) -> Iterator[Section]:
    figures = (
        *(Column(name, minor=True) for name in names),
        Column("Change", minor=True),
        *(Column(f"{name} / turn") for name in names),
        Column("Change / turn"),
    )
    for group, (title, name, intro) in _GROUPS.items():
        if measures := [measure for measure in report.measures if measure.group == group]:
            shown = measures[: shared.ROWS] if group == "tools" else measures
            intro = f"{intro} {shared.more(len(shown), len(measures), 'tool')}".strip()
            table = Table((name, *figures), [_row(measure) for measure in shown])
            yield Section(
                title, intro, table, headline=6 if group in ("categories", "tools", "findings") else None
            )


def _row(measure: Measure) -> Row:
    hue = cast(Category, measure.name) if measure.group == "categories" else None
    cells = [shared.category_label(hue) if hue else measure.name]
    for pair in (measure.total, measure.per_turn):
        cells += [*_amounts(pair, measure.unit), _change(pair)] if pair else ["", "", ""]
    return Row(tuple(cells), hue=hue)


def _amounts(pair: Pair, unit: Unit) -> list[str]:
    return [_amount(pair.a, unit), _amount(pair.b, unit)]


def _amount(value: float | None, unit: Unit) -> str:
    if value is None:
        return UNKNOWN
    if unit == "usd":
        # A turn's cost is a few cents, which two decimals would not tell apart.
        return f"${value:.4f}" if 0.00005 <= value < 0.1 else dollars(value)
    return tokens(value) if unit == "tokens" else f"{value:,.0f}"


def _change(pair: Pair) -> str:
    if pair.change is not None:
        return f"{pair.change:+,.0%}" if abs(pair.change) >= 0.005 else "0%"
    return UNKNOWN if pair.a is None or pair.b is None else "new" if pair.b else "0%"
