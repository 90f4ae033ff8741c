"""Why one day cost what it did, against a usual day."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta

from ctxtop.core.model import Totals
from ctxtop.core.paths import basename
from ctxtop.draw import units
from ctxtop.draw.line import clip_text
from ctxtop.reports.fleet import FleetReport, sum_up
from ctxtop.store.discovery import title_of
from ctxtop.store.spend import grouped, spending_of
from ctxtop.store.stored_session import StoredSession, in_scope
from ctxtop.store.summary import Scope
from ctxtop.views.bill import MISSES
from ctxtop.views.days import usual_day
from ctxtop.views.projects import repository

_NOTABLE_RATIO = 1.15
"""A figure is called higher or lower than usual from this factor on."""
_NOTABLE_SHARE = 0.05


def review_day(records: Sequence[StoredSession], project: str | None, day: date, today: date) -> str:
    """Compare a day's cost with a usual day's, name the main cause, and say where most of it went."""
    counted = list(in_scope(records, Scope(until=day, project=project)))
    by_day = grouped(counted, lambda _, row: date.fromisoformat(row.day))
    days = {day: totals for day, parts in by_day.items() if (totals := spending_of(parts)).cost_usd}
    name = {today: "Today so far", today - timedelta(1): "Yesterday"}.get(day, str(day))
    if day not in days:
        return f"{name} has no request with a known price."
    return " ".join((*_comparison(name, days, day), *_where(sum_up(records, Scope(day, day, project)))))


def _comparison(name: str, days: Mapping[date, Totals], day: date) -> Iterator[str]:
    def against_usual(measure: Callable[[Totals], float]) -> tuple[float, float]:
        values = {other: measure(totals) for other, totals in days.items()}
        return values[day], usual_day(values, day) or 0

    cost, usual = against_usual(lambda totals: totals.cost_usd or 0)
    said = f"{name} cost {units.cost(days[day])}"
    if not usual:
        yield f"{said}. There are too few days before it to say what is usual."
        return
    if 1 / _NOTABLE_RATIO < cost / usual < _NOTABLE_RATIO:
        yield f"{said}, about as much as a usual day ({units.dollars(usual)})."
        return
    more = cost > usual
    difference = f"{units.dollars(abs(cost - usual))} {'more' if more else 'less'}"
    yield f"{said}, {difference} than a usual day ({units.dollars(usual)})."

    requests, usual_requests = against_usual(lambda totals: totals.requests)
    each, usual_each = against_usual(lambda totals: (totals.cost_usd or 0) / totals.requests)
    if (requests / usual_requests > each / usual_each) == more:
        work = "more" if more else "less"
        yield f"The main cause is {work} work: {requests:,.0f} requests against {usual_requests:,.0f}."
    else:
        context, usual_context = against_usual(_mean_context)
        yield (
            f"The main cause is {'dearer' if more else 'cheaper'} requests: ${each:.3f} each against "
            f"${usual_each:.3f}, with a mean context of {units.tokens(context)} against "
            f"{units.tokens(usual_context)}."
        )


def _mean_context(totals: Totals) -> float:
    return totals.sent_tokens / totals.requests


def _where(report: FleetReport) -> Iterator[str]:
    """Name the costliest session and model of a day, and its cache misses if they matter."""
    whole, session, model = report.totals.cost_usd or 0, report.sessions[0], report.models[0]
    title = clip_text(title_of(session.summary), 40)
    project = basename(repository(session.summary.project))
    yield f'The costliest session was "{title}" in {project}, at {units.cost(session.totals)}.'
    misses = sum(part.cost_usd for part in report.bill if part.part == MISSES)
    if misses >= whole * _NOTABLE_SHARE:
        yield f"Cache misses cost {units.dollars(misses)}."
    if len(report.models) > 1:
        yield f"{units.percent((model.totals.cost_usd or 0) / whole)} went on {model.name}."
