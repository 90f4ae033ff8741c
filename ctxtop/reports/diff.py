"""The answer of `ctxtop diff`: two sessions, or two ranges of days, in total and per turn."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Struct

from ctxtop.clients.registry import stat
from ctxtop.core.answers import Answer, Count, Internal, json_property
from ctxtop.core.context import Context
from ctxtop.draw.palette import CATEGORY_NOUNS
from ctxtop.reports.fleet import FleetReport, sum_up
from ctxtop.reports.identity import SessionIdentity
from ctxtop.reports.noise import FEWEST_SESSIONS, Noise, NoiseVerdict, noise
from ctxtop.store.report import NameTotal
from ctxtop.store.summary import Gap, Scope

if TYPE_CHECKING:
    from ctxtop.views.redaction.names import Names

MeasureGroup = Literal["totals", "categories", "tools", "findings", "misses"]
MeasureUnit = Literal["count", "tokens", "usd"]

_OUTPUT_SHARE = 0.1
"""Roughly what a request's output costs, as a share of the rest of its cost."""
_MOST_SLACK = 1.1
"""A figure is not compared if the true one may be more than this many times as large."""


class DiffSide(Struct, frozen=True):
    session: SessionIdentity | None
    """Null when the side is a range of days."""
    first_day: date | None
    last_day: date | None
    sessions: Count
    turns: Count
    unpriced_requests: Count
    incomplete_requests: Count
    models: tuple[Annotated[str, "model"], ...]
    """The costliest comes first."""
    gaps: Sequence[Gap]
    outdated_sessions: Internal[int]


class Pair(Struct, frozen=True):
    a: float | None
    b: float | None
    a_at_least: bool = False
    """The figure is a lower bound. The same goes for `b_at_least`."""
    b_at_least: bool = False
    comparable: Internal[bool] = True

    @json_property
    def change(self) -> float | None:
        """The change as a share of a: -0.25 is a quarter less. Null where a or b may lack over a tenth."""
        return (self.b - self.a) / self.a if self.a and self.b is not None and self.comparable else None


class DiffMeasure(Struct, frozen=True):
    group: MeasureGroup
    name: str
    """A fixed word for a total. Otherwise the category, tool, rule or cause."""
    unit: MeasureUnit
    """Categories and tools are in token-turns, so for a turn they are tokens of the mean context."""
    total: Pair
    per_turn: Pair | None
    """Null for the number of turns."""

    @property
    def shift(self) -> float:
        """How much it changed for a turn, or 0 if that is unknown."""
        pair = self.per_turn
        return 0 if pair is None or pair.a is None or pair.b is None else pair.b - pair.a

    def redacted_name(self, names: "Names") -> str:
        return names.by_noun({"tools": "tool", "misses": "cause"}.get(self.group, "own"), self.name)


class DiffReport(Answer, frozen=True):
    """ctxtop diff"""

    split: date | None
    """The first day of b. Null when two sessions are compared."""
    a: DiffSide
    b: DiffSide
    measures: Sequence[DiffMeasure]
    """They are ordered by group. In every group but `totals`, what changed most for a turn comes first."""
    verdict: NoiseVerdict | None
    """How the cost per turn changed. Null when two sessions are compared."""
    noise: Noise | None
    """Null also with fewer than three priced sessions on a side."""
    sentences: Internal[Sequence[Annotated[str, "own"]]]
    """The answer in plain words, which name no path, command, project or tool."""


def compare(a: FleetReport, b: FleetReport, split: date | None = None) -> DiffReport:
    """Compare the days before and after `split`. Without `split`, each report holds one session."""
    measures = tuple(_measures(a, b))
    band = None
    if split:
        cost = next(it.per_turn for it in measures if (it.group, it.name) == ("totals", "cost"))
        stated = cost.change if cost else None
        band = noise(_sessions(a), _sessions(b), _slack(a, "cost"), _slack(b, "cost"), stated)
    return DiffReport(
        split=split,
        a=_side(a, split),
        b=_side(b, split),
        measures=measures,
        verdict=band.verdict if band else None,
        noise=band if band and band.low is not None else None,
        sentences=(*_verdict(measures, split, band), *_cautions(a, b)),
    )


def _sessions(report: FleetReport) -> dict[str, tuple[float, int]]:
    return {str(s.summary.path): (s.totals.cost_usd or 0, s.turns) for s in report.sessions}


def _slack(report: FleetReport, name: str) -> float:
    """Return how many times as large a total would be, if the requests that it lacks were like the others."""
    t = report.totals
    if name == "cost":
        priced = max(t.requests - t.unpriced_requests, 1)
        return max(t.requests / priced, 1) * (1 + _OUTPUT_SHARE * min(t.incomplete_requests / priced, 1))
    return max(t.requests / max(t.requests - t.incomplete_requests, 0.5), 1) if name == "output" else 1


def _side(report: FleetReport, split: date | None) -> DiffSide:
    return DiffSide(
        session=SessionIdentity.of(report.sessions[0].summary) if split is None and report.sessions else None,
        first_day=report.first_day,
        last_day=report.last_day,
        sessions=len(report.sessions),
        turns=report.turns,
        unpriced_requests=report.totals.unpriced_requests,
        outdated_sessions=report.outdated_sessions,
        incomplete_requests=report.totals.incomplete_requests,
        models=tuple(model.name for model in report.models),
        gaps=report.gaps,
    )


def _measures(a: FleetReport, b: FleetReport) -> Iterator[DiffMeasure]:
    def measure(
        group: MeasureGroup, name: str, unit: MeasureUnit, in_a: float | None, in_b: float | None
    ) -> DiffMeasure:
        slack_a, slack_b = (_slack(side, name) if group == "totals" else 1 for side in (a, b))
        comparable = max(slack_a, slack_b) <= _MOST_SLACK
        total = Pair(in_a, in_b, slack_a > 1 or bool(a.gaps), slack_b > 1 or bool(b.gaps), comparable)
        each_a, each_b = _per_turn(in_a, a, group), _per_turn(in_b, b, group)
        each = Pair(each_a, each_b, slack_a > 1, slack_b > 1, comparable)
        return DiffMeasure(group, name, unit, total, each)

    yield DiffMeasure("totals", "turns", "count", Pair(a.turns, b.turns, bool(a.gaps), bool(b.gaps)), None)
    yield measure("totals", "cost", "usd", a.totals.cost_usd, b.totals.cost_usd)
    for (name, in_a), (_, in_b) in zip(_token_totals(a), _token_totals(b), strict=True):
        yield measure("totals", name, "tokens", in_a, in_b)
    tables: tuple[tuple[MeasureGroup, MeasureUnit], ...] = (
        ("categories", "tokens"), ("tools", "tokens"), ("findings", "usd"), ("misses", "usd"),
    )  # fmt: skip
    none_a, none_b = (None if side.unanalysed_sessions == len(side.sessions) else 0 for side in (a, b))
    for group, unit in tables:
        of_a, of_b = _by_name(getattr(a, group), unit), _by_name(getattr(b, group), unit)
        rows = [
            measure(group, name, unit, of_a.get(name, none_a), of_b.get(name, none_b)) for name in of_a | of_b
        ]
        yield from sorted(rows, key=lambda row: (-abs(row.shift), row.name))


def _token_totals(report: FleetReport) -> list[tuple[str, int | None]]:
    t = report.totals
    counts = {
        "prompt": t.sent_tokens,
        "input": t.input_tokens,
        "cache read": t.cache_read_tokens,
        "cache write": t.cache_write_tokens,
        "output": t.output_tokens,
    }
    # If no tokens were sent at all, the provider reported no usage.
    return [(name, count if t.sent_tokens else None) for name, count in counts.items()]


def _by_name(rows: Sequence[NameTotal], unit: MeasureUnit) -> dict[str, float | None]:
    return {row.name: row.cost_usd if unit == "usd" else row.token_turns for row in rows}


def _per_turn(total: float | None, report: FleetReport, group: MeasureGroup) -> float | None:
    turns = report.turns
    if group != "totals" and report.unanalysed_sessions:
        turns -= sum(session.turns for session in report.sessions if session.summary.usage_only)
    return total / turns if total is not None and turns else None


def _verdict(measures: tuple[DiffMeasure, ...], split: date | None, band: Noise | None) -> Iterator[str]:
    where, than = (f"From {split} on", "before") if split else ("In B", "in A")
    per_turn = {m.name: m.per_turn.change for m in measures if m.group == "totals" and m.per_turn}
    if (cost := per_turn["cost"]) is not None:
        yield f"{where}, a turn costs {_compared(cost, 'more', 'less')} {than}."
    if band and cost is not None:
        yield _against_noise(band)
    if (prompt := per_turn["prompt"]) is not None:
        yield f"The mean context is {_compared(prompt, 'larger', 'smaller')} {than}."
    if cost is None:
        yield "Too many requests are unpriced to compare the cost."
    moved = next((m for m in measures if m.group == "categories"), None)
    if moved and (shift := round(moved.shift)):
        direction = "up" if shift > 0 else "down"
        yield f"What moved most is {CATEGORY_NOUNS[moved.name]}: {direction} ≈{abs(shift):,} tokens a turn."


def _against_noise(band: Noise) -> str:
    if band.low is None or band.high is None:
        return f"That may be noise: it takes {FEWEST_SESSIONS} sessions on each side to tell."
    where = "within" if band.verdict == "within-noise" else "beyond"
    return f"That is {where} the noise between sessions: likely {band.low:+,.0%} to {band.high:+,.0%}."


def _cautions(a: FleetReport, b: FleetReport) -> Iterator[str]:
    if a.models and b.models and a.models[0].name != b.models[0].name:
        yield "The two sides mostly used different models, which may explain the cost."
    if max(_slack(a, "output"), _slack(b, "output")) > _MOST_SLACK:
        yield "Much of the output was never recorded, so it is not compared."


def _compared(change: float, up: str, down: str) -> str:
    return "the same as" if abs(change) < 0.005 else f"{abs(change):.0%} {up if change > 0 else down} than"


def report_alone(path: Path, context: Context) -> FleetReport:
    """Return one whole session as a fleet of its own, which is how two sessions are compared."""
    from ctxtop.ledger.session import read_session
    from ctxtop.store.analysed_session import stored_from_session

    session = read_session(path, context)
    record, _ = stored_from_session(session, context, stat(path).modified)
    return sum_up([record.with_summary(title=session.title)], Scope())
