"""Whether a change helped: two sessions, or before and after a date."""

from collections.abc import Iterator, Sequence
from typing import cast

from ctxtop.core.model import Category
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.draw.units import UNKNOWN, about, count, dollars, tokens
from ctxtop.render.commands import Commands
from ctxtop.render.document import Document, Figure, Section, Table
from ctxtop.render.documents import shared
from ctxtop.reports.diff import DiffMeasure, DiffReport, DiffSide, MeasureGroup, Pair
from ctxtop.store.discovery import short_id
from ctxtop.store.gaps import lacking
from ctxtop.views.missing_data import INCOMPLETE

_MOST_MODELS = 3
_RENAMED = {("totals", "prompt"): "context", ("misses", "compaction"): "no miss: after a compaction"}


def _name(measure: DiffMeasure) -> str:
    if measure.group == "categories":
        return shared.category_label(measure.name)
    if measure.group == "findings":
        return rule_title(measure.name)
    return _RENAMED.get((measure.group, measure.name), measure.name)


_GROUPS: dict[MeasureGroup, tuple[str, Column[DiffMeasure], str]] = {
    "categories": ("What filled the context", words_column("Category", _name), "In token-turns."),
    "tools": ("Tools", name_column("Tool", _name), "In token-turns."),
    "findings": ("Findings", words_column("Finding", _name), "By what the fix saves."),
    "misses": ("Cache misses", words_column("Cause", _name), "By their cost."),
}
_FIGURES = {"cost": "Cost a turn", "prompt": "Mean context", "output": "Output a turn"}


def sheet(report: DiffReport) -> Iterator[Sequence[object]]:
    """Yield a row for each measure."""
    names = ("a", "b", "change")
    yield ("group", "name", "unit", *(f"{of}_{name}" for of in ("total", "per_turn") for name in names))
    for it in report.measures:
        cells = (pair and getattr(pair, name) for pair in (it.total, it.per_turn) for name in names)
        yield (it.group, it.name, it.unit, *cells)


def document(report: DiffReport, brief: bool, commands: Commands) -> Document:
    names = ("Before", "After") if report.split else ("A", "B")
    b = report.b.session
    opens = commands.on_session("report", b.id, b.path) if b else ""
    saved = f"`{commands.line('saved')}` shows what each change of settings saved."
    return Document(
        title=f"Before and after {report.split}" if report.split else "Two sessions compared",
        facts=[f"{name}: {_described(side)}" for name, side in zip(names, (report.a, report.b), strict=True)],
        verdict=" ".join(report.sentences),
        figures=list(_figures(report, names)),
        sections=list(_sections(report, names)),
        method=(
            "The two sides did different work, so a difference is no proof that a change caused it. Figures "
            "for a turn take out the difference in length, but a longer session also has a larger context. "
            "Subagents are included.",
            shared.SIZES,
            shared.COSTS,
        ),
        caveat=shared.CAVEAT,
        next_step=f"`{opens}` opens B." if opens else saved,
    )


def _described(side: DiffSide) -> str:
    one, others = side.session, len(side.models) - _MOST_MODELS
    parts = (
        shared.sentences(short_id(one.id), shared.clipped(one.title))
        if one
        else count(side.sessions, "session"),
        shared.span(side.first_day, side.last_day),
        " + ".join(side.models[:_MOST_MODELS]) + (f" + {others} more" if others > 0 else ""),
    )
    return ", ".join(filter(None, parts))


def _lacks(name: str, side: DiffSide) -> str:
    parts = [
        side.unpriced_requests and f"{count(side.unpriced_requests, 'request')} unpriced",
        side.incomplete_requests and f"{count(side.incomplete_requests, 'request')} {INCOMPLETE}",
        *lacking(side.gaps),
        side.outdated_sessions and f"the findings of {count(side.outdated_sessions, 'session')} are outdated",
    ]
    return f"{name}: {'; '.join(str(part) for part in parts if part)}." if any(parts) else ""


def _figures(report: DiffReport, names: tuple[str, str]) -> Iterator[Figure]:
    """Lead with what the verdict is about: the cost of a turn, or the context if costs cannot be compared."""
    totals = {measure.name: measure for measure in report.measures if measure.group == "totals"}

    def figure(label: str, name: str, per_turn: bool) -> Figure:
        a, b, change = _cells(totals[name], per_turn)
        noisy = per_turn and name == "cost" and report.verdict == "within-noise"
        return Figure(
            label, change, f"{names[0]} {a} → {names[1]} {b}", ["within the noise"] if noisy else ()
        )

    for_a_turn = [figure(label, name, per_turn=True) for name, label in _FIGURES.items()]
    yield from sorted(for_a_turn, key=lambda it: it.value == UNKNOWN)
    yield from (figure(f"{name.capitalize()} in all", name, per_turn=False) for name in ("cost", "turns"))


def _sections(report: DiffReport, names: tuple[str, str]) -> Iterator[Section]:
    def figures(per_turn: bool) -> list[Column[DiffMeasure]]:
        return [_column(title, at, per_turn) for at, title in enumerate((*names, "Change"))]

    a, b, change = figures(per_turn=True)
    totals = [measure for measure in report.measures if measure.group == "totals"]
    name = words_column("Measure", _name)
    yield Section("For a turn", table=Table([it for it in totals if it.per_turn], [name, a, b, change]))
    yield Section("Totals", table=Table(totals, [name, *figures(per_turn=False)]))
    if lacks := shared.sentences(*map(_lacks, names, (report.a, report.b))):
        yield Section("What the figures lack", lacks)
    in_all = [_column(f"{side} in all", at, False, MINOR) for at, side in enumerate(names)]
    for group, (title, name, unit) in _GROUPS.items():
        if measures := [measure for measure in report.measures if measure.group == group]:
            table = Table(
                measures,
                [name, a, b, change, *in_all],
                most=shared.ROWS if group == "tools" else None,
                bar=lambda it: abs(it.shift),
                hue=lambda it: cast(Category, it.name) if it.group == "categories" else None,
            )
            yield Section(
                title, f"{unit} For a turn, and what moved most comes first.", table, headline=change
            )


def _column(title: str, at: int, per_turn: bool, need: int = 0) -> Column[DiffMeasure]:
    return number_column(title, lambda measure: _cells(measure, per_turn)[at], need=need)


def _cells(measure: DiffMeasure, per_turn: bool) -> tuple[str, str, str]:
    """Word A, B and the change. A turn costs a few cents, so its dollars have four decimals."""
    pair = measure.per_turn if per_turn else measure.total
    assert pair

    def amount(value: float | None, at_least: bool) -> str:
        if value is None:
            return UNKNOWN
        if measure.unit == "usd":
            text = f"${value:,.4f}" if per_turn and value else dollars(value)
        else:
            text = tokens(value) if measure.unit == "tokens" else f"{value:,.0f}"
        if measure.group not in ("totals", "misses"):
            return about(text)
        return f"≥{text}" if at_least else text

    return amount(pair.a, pair.a_at_least), amount(pair.b, pair.b_at_least), _change(pair)


def _change(pair: Pair) -> str:
    if pair.change is not None:
        text = f"{pair.change:+,.0%}" if abs(pair.change) >= 0.005 else "0%"
        return f"≈{text}" if pair.a_at_least or pair.b_at_least else text
    if pair.a is None or pair.b is None or not pair.comparable:
        return UNKNOWN
    return "new" if pair.b else "0%"
