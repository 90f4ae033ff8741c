"""Prices a session's requests, and sums them by day and model. This needs no transcript."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from ctxtop.clients.base import MAIN
from ctxtop.clients.registry import CLIENTS
from ctxtop.clients.usage import Charge, SessionUsage
from ctxtop.core.model import Request, Totals
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger.totals import Spent, Tally, output_of, total, totals_of
from ctxtop.store.report import Place
from ctxtop.store.stored_session import Counted, StoredSession, encoded
from ctxtop.store.summary import SessionSummary
from ctxtop.views.days import local_day
from ctxtop.views.projects import repository_on_disk

K = TypeVar("K")

_Key = tuple[str, str, str | None, str]
"""A day, a model, a thread and a branch."""

_TREND_POINTS = 32


def stored_from_usage(
    path: Path,
    client: str,
    usage: SessionUsage,
    prices: Prices,
    modified: float,
    counted_elsewhere: frozenset[str] = frozenset(),
) -> tuple[StoredSession, list[Charge]]:
    """Build the part of a stored session that needs no ledger. `modified` dates one with no timestamp."""
    charges = each_once(usage.charges)
    times = [c.request.timestamp for c in charges if c.request.timestamp is not None] or [modified]
    turns = [c for c in usage.charges if c.is_turn and c.thread in (MAIN, None)]
    sizes = [c.request.usages[0].context for c in turns if c.request.usages]
    outputs = _outputs(charges)
    ceded = counted_elsewhere.intersection(outputs)
    spent = spend(charges, ceded, min(times), prices)
    summary = SessionSummary(
        id=CLIENTS[client].session_id(path),
        path=path,
        project=usage.project,
        title=usage.title,
        named=bool(usage.title),
        branch=usage.branch,
        model=turns[-1].model if turns else "",
        started=min(times),
        ended=max(times),
        turns=len(turns),
        subagents=len({charge.thread for charge in charges} - {MAIN, "", None}),
        totals=total(charge.request for charge in charges) if ceded else totals_of(spent),
        peak=max(sizes, default=None),
        trend=trend(sizes),
        client=client,
        skipped_lines=usage.skipped_lines,
        absent_subagents=usage.absent_subagents,
        usage_only=True,
    )
    repository, remote = repository_on_disk(usage.project), CLIENTS[client].remote(path)
    stored = StoredSession(summary, repository, encoded(outputs), ceded, spent, {}, usage.prompt_at, remote)
    return stored, charges


def recounted(stored: StoredSession, charges: Sequence[Charge], prices: Prices) -> StoredSession:
    """Return the session with its totals and spending made from these requests. Its tables stay."""
    return replace(
        stored.with_summary(totals=total(charge.request for charge in charges)),
        encoded_outputs=encoded(_outputs(charges)),
        spent=spend(charges, stored.counted_elsewhere, stored.summary.started, prices),
    )


def _outputs(charges: Iterable[Charge]) -> dict[str, int]:
    return {charge.request.id: output_of(charge.request) for charge in charges}


def each_once(charges: Iterable[Charge]) -> list[Charge]:
    """Keep each request's copy with the largest output. A forked subagent repeats its parent's replies."""
    found: dict[str, Charge] = {}
    for charge in charges:
        known = found.setdefault(charge.request.id, charge)
        if known is not charge and output_of(charge.request) > output_of(known.request):
            is_turn = charge.is_turn or known.is_turn
            found[charge.request.id] = Charge(charge.request, charge.model, is_turn, charge.thread)
    return list(found.values())


def trend(sizes: Sequence[int]) -> tuple[int, ...]:
    count, points = len(sizes), min(len(sizes), _TREND_POINTS)
    return tuple(max(sizes[n * count // points : (n + 1) * count // points]) for n in range(points))


def days_of(charges: Iterable[Charge], counted_elsewhere: Container[str], undated: float) -> dict[str, str]:
    """Return the day of each request that counts here. One with no time is given the time `undated`."""
    day_of_minute: dict[float, str] = {}
    days = {}
    for charge in charges:
        request = charge.request
        if request.id not in counted_elsewhere:
            minute = (undated if request.timestamp is None else request.timestamp) // 60
            if minute not in day_of_minute:
                day_of_minute[minute] = local_day(minute * 60).isoformat()
            days[request.id] = day_of_minute[minute]
    return days


def spend(
    charges: Sequence[Charge], counted_elsewhere: Container[str], undated: float, prices: Prices
) -> tuple[Spent, ...]:
    """Sum the requests that count here by day, model, thread and branch.

    An extra pass within a request, such as an advisor's, adds its tokens and cost to its own model's
    row, but does not count as a request there.
    """
    days = days_of(charges, counted_elsewhere, undated)
    tallies: dict[_Key, Tally] = defaultdict(Tally)
    turns, passes, unpriced_passes = Counter[_Key](), Counter[_Key](), Counter[_Key]()
    for charge in charges:
        request = charge.request
        if day := days.get(request.id):
            own, *extras = _split_by_pass(request, prices) if len(request.usages) > 1 else (request,)
            key = day, charge.model, charge.thread, request.branch
            tallies[key].add(own)
            turns[key] += charge.is_turn
            for extra in extras:
                key = day, extra.usages[0].model, charge.thread, request.branch
                tallies[key].add(extra)
                passes[key] += 1
                unpriced_passes[key] += extra.cost_usd is None

    def row(key: _Key, sums: Totals) -> Spent:
        day, model, thread, branch = key
        known = prices.model(model)
        return Spent(
            day=day,
            model=known.id if known else model or "unknown",
            turns=turns[key],
            requests=sums.requests - passes[key],
            input_tokens=sums.input_tokens,
            output_tokens=sums.output_tokens,
            cache_read_tokens=sums.cache_read_tokens,
            cache_write_tokens=sums.cache_write_tokens,
            cost_usd=sums.cost_usd,
            unpriced_requests=sums.unpriced_requests - unpriced_passes[key],
            incomplete_requests=sums.incomplete_requests,
            thread=thread,
            branch=branch,
        )

    return tuple(row(key, tally.totals()) for key, tally in tallies.items())


def _split_by_pass(request: Request, prices: Prices) -> list[Request]:
    """Return one request for each pass, the main one first. Their costs add up to that of the whole."""
    first, *others = request.usages
    rest, extras = request.cost_usd, []
    for usage in others:
        cost = None
        if rest is not None:
            cost = round(prices.cost([usage], request.timestamp) or 0, 12)
            rest = round(rest, 12) - cost
        extras.append(replace(request, usages=(usage,), cost_usd=cost, complete=True))
    return [replace(request, usages=(first,), cost_usd=rest), *extras]


def grouped(counted: Counted, key_of: Callable[[StoredSession, Spent], K]) -> dict[K, Counted]:
    """Divide each session's spending among keys, such as its days or its models."""
    groups: dict[K, Counted] = defaultdict(list)
    for record, rows in counted:
        own: dict[K, list[Spent]] = defaultdict(list)
        for row in rows:
            own[key_of(record, row)].append(row)
        for key, part in own.items():
            groups[key].append((record, part))
    return groups


def spending_of(counted: Counted) -> Totals:
    return totals_of(row for _, rows in counted for row in rows)


def costs_by_day(sessions: Iterable[StoredSession]) -> dict[date, float]:
    """Return the cost of each day that has a priced request."""
    days = grouped([(stored, list(stored.spent)) for stored in sessions], lambda _, row: row.day)
    costs = {date.fromisoformat(day): spending_of(counted).cost_usd for day, counted in days.items()}
    return {day: cost for day, cost in costs.items() if cost is not None}


def costliest_first(places: Iterable[Place]) -> tuple[Place, ...]:
    return tuple(sorted(places, key=lambda place: (-(place.cost_usd or 0), -place.count)))
