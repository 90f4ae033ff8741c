"""The answer of `ctxtop fleet`: the stored sessions, cut to a range and added up."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from typing import Annotated, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from ctxtop.core.answers import Answer, Count, Internal, Time
from ctxtop.core.model import Totals
from ctxtop.ledger.totals import Spent, totals_of
from ctxtop.reports.fleet_sums import (
    CategoryTotal,
    CommandTotal,
    FileTotal,
    FleetSums,
    MissTotal,
    RuleTotal,
    ToolTotal,
)
from ctxtop.reports.fleet_verdict import verdict
from ctxtop.reports.identity import SessionIdentity
from ctxtop.reports.periods import pace_days
from ctxtop.store.gaps import gaps_in, gaps_of
from ctxtop.store.report import LeverTotal, Place, StartupRow, TierTotal, tier_total
from ctxtop.store.shared_requests import whole_sessions
from ctxtop.store.spend import costliest_first, grouped, spending_of
from ctxtop.store.stored_session import Counted, StoredSession, in_scope, within
from ctxtop.store.summary import Gap, Scope, SessionSummary
from ctxtop.store.tables import startup
from ctxtop.store.tables.bill import bill_of
from ctxtop.store.tables.saved import lever_totals
from ctxtop.views.bill import BillPart
from ctxtop.views.days import MONTH_DAYS, local_day

_FEWEST_DAYS_FOR_PACE = 7


class Spend(Struct, frozen=True):
    """The requests of one day, model, project or client."""

    name: str
    totals: Totals
    places: Internal[tuple[Place, ...]]
    """One for each session, with the costliest first."""


class DaySpend(Spend, frozen=True):
    name: Annotated[str, "own"] = field(name="day")


class ModelSpend(Spend, frozen=True):
    name: Annotated[str, "model"] = field(name="model")


class ProjectSpend(Spend, frozen=True):
    name: Annotated[str, "project"] = field(name="project")
    """A repository's folder, which stands for its worktrees too."""


class ClientSpend(Spend, frozen=True):
    name: Annotated[str, "own"] = field(name="client")


S = TypeVar("S", bound=Spend)


class FleetSession(SessionIdentity, frozen=True):
    model: Annotated[str, "model"]
    started: Time
    ended: Time
    main_turns: Count = field(name="turns")
    """The turns of the whole session's main thread."""
    peak_tokens: Count | None
    deleted: bool
    """Only the history still has it."""
    outdated: bool
    """Its findings and levers are as last computed."""
    totals: Totals
    """Its requests in the range, less those that count for another session. These add up to the fleet's."""
    summary: Internal[SessionSummary]
    shared_requests: Internal[int]
    """The number of its requests that count for another session, such as those that a fork copied."""
    turns: Internal[int] = field(name="counted_turns")
    """The turns among `totals`, in all its threads."""
    lacking: Internal[bool]
    """`totals` may lack requests."""


class FleetReport(Answer, frozen=True):
    """ctxtop fleet"""

    first_day: date | None
    """The first local day with a request."""
    last_day: date | None
    totals: Totals
    sessions: tuple[FleetSession, ...]
    days: tuple[DaySpend, ...]
    """The days that had a request, in order. Every other table has its costliest row first."""
    models: tuple[ModelSpend, ...]
    projects: tuple[ProjectSpend, ...]
    categories: tuple[CategoryTotal, ...]
    tools: tuple[ToolTotal, ...]
    files: tuple[FileTotal, ...]
    """The 100 costliest, and then others that many sessions read."""
    commands: tuple[CommandTotal, ...]
    """The 100 costliest."""
    findings: tuple[RuleTotal, ...]
    misses: tuple[MissTotal, ...]
    levers: tuple[LeverTotal, ...]
    """The best expected saving comes first."""
    tier_totals: tuple[TierTotal, ...] = field(name="tiers")
    bill: tuple[BillPart, ...]
    """The parts sum to `totals.cost_usd`."""
    startup: tuple[StartupRow, ...]
    clients: tuple[ClientSpend, ...]
    gaps: tuple[Gap, ...]
    """If there are any, the totals are lower bounds."""
    unanalysed_sessions: Count
    """Deleted sessions of which only the usage is known. They are in no table but those of spending."""
    scope: Internal[Scope]
    turns: Internal[int]
    """The requests that are turns of a thread, which leaves out side calls such as compactions."""
    pace: Internal[tuple[date, date] | None]
    """The first and last of the recent days on which `monthly_usd` is based."""
    monthly_usd: Internal[float | None]
    verdict: Internal[tuple[Annotated[str, "own"], ...]]
    """A few plain sentences, which name no path, command, project or tool."""
    habitual_files: Internal[tuple[FileTotal, ...]]
    tiers: Internal[tuple[LeverTotal, ...]] = field(name="tiers_with_places")
    outdated_sessions: Internal[int]


def sum_up(records: Sequence[StoredSession], scope: Scope, gaps: Iterable[Gap] = ()) -> FleetReport:
    """Add up the records in a range. `gaps` are those of the scan that found them."""
    counted, scan_gaps = list(in_scope(records, scope)), tuple(gaps)
    spent = [row for _, rows in counted for row in rows]
    whole = whole_sessions(counted)
    sessions = [_session(record, rows, shared) for record, rows, shared in whole]
    joined = [(record, rows) for record, rows, _ in whole]
    days = tuple(sorted(_spends(DaySpend, joined, lambda _, row: row.day), key=lambda day: day.name))
    first_day, last_day = (date.fromisoformat(days[i].name) if days else None for i in (0, -1))
    span = (last_day - first_day).days + 1 if first_day and last_day else 0
    pace = _pace(records, scope, last_day)
    pace_length = (pace[1] - pace[0]).days + 1 if pace else None
    recent = replace(scope, since=pace[0]) if pace else scope
    recent_usd = totals_of(within(spent, recent)).cost_usd
    totals, gaps = totals_of(spent), gaps_in(scope, scan_gaps, (record for record, _ in counted))
    sums = FleetSums(records, scope)
    categories, findings, habits = sums.categories(), sums.findings(), sums.habitual_files()
    levers, tiers = lever_totals(records, scope)
    return FleetReport(
        first_day=first_day,
        last_day=last_day,
        totals=totals,
        sessions=tuple(sorted(sessions, key=lambda s: (-(s.totals.cost_usd or 0), -s.totals.requests))),
        days=days,
        models=_spends(ModelSpend, joined, lambda _, row: row.model),
        projects=_spends(ProjectSpend, joined, lambda record, _: record.repository),
        categories=categories,
        tools=sums.tools(),
        files=tuple({(row.project, row.name): row for row in (*sums.files(), *habits)}.values()),
        commands=sums.commands(),
        findings=findings,
        misses=sums.misses(),
        levers=tuple(levers),
        tier_totals=tuple(tier_total(tier.name, tier.saving) for tier in tiers),
        bill=bill_of(records, scope, totals.cost_usd),
        startup=startup.items(records, scope, pace, scan_gaps),
        clients=_spends(ClientSpend, joined, lambda record, _: record.summary.client),
        gaps=gaps,
        unanalysed_sessions=sum(session.summary.usage_only for session in sessions),
        scope=scope,
        turns=sum(row.turns for row in spent),
        pace=pace,
        monthly_usd=recent_usd * MONTH_DAYS / pace_length if recent_usd and pace_length else None,
        verdict=verdict(len(sessions), span, totals, categories, findings, levers, gaps),
        habitual_files=habits,
        tiers=tuple(tiers),
        outdated_sessions=sum(session.outdated for session in sessions),
    )


def _pace(records: Sequence[StoredSession], scope: Scope, last_day: date | None) -> tuple[date, date] | None:
    """Return the first and last of the days that set the pace, or None if they are too few to go by."""
    if last_day is None:
        return None
    first_ever = date.fromisoformat(min(row.day for record in records for row in record.spent))
    first, length = pace_days(scope, first_ever, last_day, local_day(time.time()))
    return (first, first + timedelta(length - 1)) if length >= _FEWEST_DAYS_FOR_PACE else None


def _session(record: StoredSession, rows: list[Spent], shared_requests: int) -> FleetSession:
    summary = record.summary
    return FleetSession.of(
        summary,
        model=summary.model,
        started=summary.started,
        ended=summary.ended,
        main_turns=summary.turns,
        peak_tokens=summary.peak,
        deleted=summary.deleted,
        outdated=summary.outdated,
        totals=totals_of(rows),
        summary=summary,
        shared_requests=shared_requests,
        turns=sum(row.turns for row in rows),
        lacking=bool(gaps_of(record)),
    )


def _spends(kind: type[S], counted: Counted, name_of: Callable[[StoredSession, Spent], str]) -> tuple[S, ...]:
    """Return a row for each name, with the costliest first."""
    spends = (
        kind(name, spending_of(parts), costliest_first(_place(record, rows) for record, rows in parts))
        for name, parts in grouped(counted, name_of).items()
    )
    return tuple(sorted(spends, key=lambda s: (-(s.totals.cost_usd or 0), -s.totals.requests, s.name)))


def _place(record: StoredSession, rows: list[Spent]) -> Place:
    totals = totals_of(rows)
    return Place(record.summary, None, None, totals.requests, totals.cost_usd)
