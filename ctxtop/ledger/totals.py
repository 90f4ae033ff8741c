"""Add up tokens and dollars."""

from collections.abc import Iterable
from math import fsum

from msgspec import Struct

from ctxtop.core.model import Request, Session, Totals

_PICODOLLARS = 1e12
"""Dollars are added as whole picodollars, so that their order never changes the sum."""


class Spent(Struct, frozen=True, array_like=True, gc=False):
    """One model's requests on one day. The fields from `requests` on are named as in `Totals`."""

    day: str
    model: str
    turns: int
    requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None
    unpriced_requests: int
    incomplete_requests: int
    thread: str | None = None
    """None in a history of format 1."""
    branch: str = ""


def requests_of(session: Session) -> list[Request]:
    """Return each of the session's requests once. A forked subagent repeats its parent's replies."""
    found: dict[str, Request] = {}
    for request in (*(t.request for thread in session.threads for t in thread.turns), *session.side_requests):
        if request.id not in found or output_of(request) > output_of(found[request.id]):
            found[request.id] = request
    return list(found.values())


def output_of(request: Request) -> int:
    """Return the output tokens, or -1 without usage. Of two copies of a request, the larger is final."""
    return request.usages[0].output if request.usages else -1


def total(requests: Iterable[Request]) -> Totals:
    tally = Tally()
    for request in requests:
        tally.add(request)
    return tally.totals()


def totals_of(rows: Iterable[Spent | Totals]) -> Totals:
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
            picodollars = (picodollars or 0) + round(row.cost_usd * _PICODOLLARS)
    cost = None if picodollars is None else picodollars / _PICODOLLARS
    return Totals(requests, input, output, read, write, cost, unpriced, incomplete)


def add_known(amounts: Iterable[float | None]) -> float | None:
    """Return the sum of the amounts that are known, or None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return fsum(known) if known else None


class Tally:
    """Running totals of requests, from which one can also be taken back."""

    def __init__(self) -> None:
        self._requests = self._input = self._output = self._read = self._write = 0
        self._picodollars = self._unpriced = self._incomplete = 0

    def add(self, request: Request, times: int = 1) -> None:
        """Add a request, or with `times` of -1 take one back."""
        self._requests += times
        for usage in request.usages:
            self._input += times * usage.input
            self._output += times * usage.output
            self._read += times * usage.cache_read
            self._write += times * (usage.write_5m + usage.write_1h)
        if request.cost_usd is None:
            self._unpriced += times
        else:
            self._picodollars += times * round(request.cost_usd * _PICODOLLARS)
        if not request.complete:
            self._incomplete += times

    def totals(self) -> Totals:
        cost = self._picodollars / _PICODOLLARS if self._requests > self._unpriced else None
        return Totals(
            self._requests, self._input, self._output, self._read, self._write,
            cost, self._unpriced, self._incomplete,
        )  # fmt: skip
