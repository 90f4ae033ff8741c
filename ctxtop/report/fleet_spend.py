"""A session's requests, priced and summed by day and model. It needs no transcript."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import astuple

from ctxtop.ledger.totals import Tally
from ctxtop.model import Request, Totals
from ctxtop.pricing.table import Prices
from ctxtop.report.days import local_day
from ctxtop.report.fleet_record import Charge, Spent

_PICO = 1e12


def day_of(charge: Charge, undated: float) -> str:
    return local_day(undated if charge.timestamp is None else charge.timestamp).isoformat()


def spend(
    charges: Iterable[Charge], ceded: Collection[str], prices: Prices, undated: float
) -> tuple[Spent, ...]:
    """`undated` is the time taken for a request that has none."""
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
    turns: Counter[tuple[str, str]] = Counter()
    passes: list[tuple[str, str, Request]] = []
    names: dict[str, str] = {}

    def name(model: str) -> str:
        if model not in names:
            known = prices.model(model)
            names[model] = known.id if known else model or "unknown"
        return names[model]

    for charge in charges:
        if charge.id not in ceded:
            day = day_of(charge, undated)
            main, *others = _shares(charge, prices)
            key = (day, name(charge.model))
            tallies[key].add(main)
            turns[key] += charge.is_turn
            passes += [(day, name(other.usages[0].model), other) for other in others]
    rows = [Spent(*key, turns[key], *astuple(tally.totals())) for key, tally in tallies.items()]
    return (*rows, *_pass_rows(passes))


def _shares(charge: Charge, prices: Prices) -> list[Request]:
    """The request, less an advisor's passes, and then those: they are another model's spend."""
    id, timestamp, usages = charge.id, charge.timestamp, charge.usages
    cost = prices.cost(usages, timestamp)
    if len(usages) < 2:
        return [Request(id, timestamp, usages, cost, charge.complete)]
    return [
        Request(id, timestamp, (u,), None if cost is None else prices.cost((u,), timestamp), charge.complete)
        for u in usages
    ]


def _pass_rows(passes: list[tuple[str, str, Request]]) -> Iterator[Spent]:
    """Tokens and dollars, but no further requests."""
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
    for day, model, request in passes:
        tallies[day, model].add(request)
    for key, tally in tallies.items():
        row = Spent(*key, 0, *astuple(tally.totals()))
        yield row._replace(requests=0, unpriced_requests=0, incomplete_requests=0)


def totals_of(rows: Iterable[Spent]) -> Totals:
    requests = input = output = read = write = unpriced = incomplete = 0
    picodollars = None
    for row in rows:
        requests += row.requests
        input += row.input_tokens
        output += row.output_tokens
        read += row.cache_read_tokens
        write += row.cache_write_tokens
        unpriced += row.unpriced_requests
        incomplete += row.incomplete_requests
        if row.cost_usd is not None:
            picodollars = (picodollars or 0) + round(row.cost_usd * _PICO)
    cost = None if picodollars is None else picodollars / _PICO
    return Totals(requests, input, output, read, write, cost, unpriced, incomplete)
