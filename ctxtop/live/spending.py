"""What each session has spent lately, whether or not it runs, for today's cost and the usage limits."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.clients.registry import CLIENTS
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.model import Request, Session
from ctxtop.ledger.totals import output_of, requests_of
from ctxtop.live.limits import LimitShare, UsageLimit
from ctxtop.live.running_session import requests_after
from ctxtop.store.discovery import discover

_REVISED_SECONDS = 900
"""Recent requests are taken again, since a cost changes until the reply is whole."""
_SUBAGENT_LAG_SECONDS = 86_400
"""A subagent can go on writing after its main transcript has stopped, but not for longer than this."""


class Payment(Struct, frozen=True, gc=False):
    """One request's time and cost."""

    at: float
    usd: float
    session: str
    client: str
    exact: bool = True
    """False if the request is unpriced or its usage is incomplete."""
    output: int = 0
    """The copy of a request that has the most output tokens is the one that counts."""


class SessionPayments(Struct, frozen=True):
    """One session's recent requests, by their ids."""

    session: LimitShare
    by_request: Mapping[str, Payment]


def payments_since(roots: list[Path], context: Context, start: float) -> list[SessionPayments]:
    """Read the sessions that were written since `start`, oldest first, so a parent precedes its fork."""
    found = []
    for file in reversed(discover(roots, context.client)):
        client = CLIENTS[file.client]
        # Copying a folder renews the times of its files, but not of their records.
        if file.modified < start or client.last_time(file) < start - _SUBAGENT_LAG_SECONDS:
            continue
        with suppress(UserError, OSError):
            usage = client.usage(file.path, context.prices)
            offset, block = usage.prompt_at or (-1, 0)
            labels = client.labels_at(file.path, offset) if offset >= 0 and not usage.title else []
            title = usage.title or "".join(labels[block : block + 1])
            requests = (it.request for it in usage.charges if (it.request.timestamp or 0) >= start)
            found.append(
                _payments(LimitShare(file.id, file.path, usage.project, title), file.client, requests)
            )
    return found


def _payments(session: LimitShare, client: str, requests: Iterable[Request]) -> SessionPayments:
    by_request = {}
    for it in sorted(requests, key=output_of):
        exact = it.complete and it.cost_usd is not None
        at, usd = it.timestamp or 0, it.cost_usd or 0
        by_request[it.id] = Payment(at, usd, session.session, client, exact, output_of(it))
    return SessionPayments(session, by_request)


class RecentSpending:
    """Counts each request once. A fork's copy counts for the session in which it was first seen."""

    def __init__(self) -> None:
        self._payments: dict[str, Payment] = {}
        self._inexact: dict[str, float] = {}
        self._sessions: dict[str, LimitShare] = {}
        self._taken_until: dict[str, float] = {}
        self._sums: dict[tuple[float, str], dict[str, float]] = {}

    def add(self, payments: SessionPayments) -> None:
        self._sessions[payments.session.session] = payments.session
        for request, payment in payments.by_request.items():
            known = self._payments.get(request)
            if known and (known.output, known.exact) > (payment.output, payment.exact):
                continue
            if known:
                payment = replace(payment, at=known.at, session=known.session)
            self._payments[request] = payment
            if payment.exact:
                self._inexact.pop(request, None)
            else:
                self._inexact[request] = payment.at
            for (start, client), sums in self._sums.items():
                if payment.at >= start and client in ("", payment.client):
                    sums[payment.session] += payment.usd - (known.usd if known else 0)

    def add_new_requests(self, session: Session, start: float) -> None:
        """Add what a session that is being followed has spent since it was last added."""
        if any(request.purpose == "remainder" for request in session.side_requests):
            self._drop_deleted_requests(session)
        since = max(start, self._taken_until.get(session.id, 0) - _REVISED_SECONDS)
        named = LimitShare(session.id, session.path, session.project, session.title)
        payments = _payments(named, session.client, requests_after(session, since))
        self.add(payments)
        if payments.by_request:
            self._taken_until[session.id] = max(payment.at for payment in payments.by_request.values())

    def _drop_deleted_requests(self, session: Session) -> None:
        """Drop the requests that the client has deleted, since their sum is now a request of its own."""
        present = {request.id for request in requests_of(session)}
        for id, payment in list(self._payments.items()):
            if payment.session == session.id and id not in present:
                del self._payments[id]
                self._sums.clear()

    def shares(self, limit: UsageLimit) -> tuple[LimitShare, ...]:
        """Divide a limit's use among its account's sessions, in proportion to their cost at list price."""
        spent = [
            (self._sessions[id], usd)
            for id, usd in self.by_session(limit.began or 0, limit.client).items()
            if usd > 0 and _belongs_to(limit.account, self._sessions[id].path)
        ]
        spent.sort(key=lambda pair: -pair[1])
        whole = sum(usd for _, usd in spent)
        return tuple(replace(session, percent=limit.used_percent * usd / whole) for session, usd in spent)

    def by_session(self, start: float, client: str = "") -> dict[str, float]:
        """Return each session's dollars since `start`. `add` keeps the sums current, so this is cheap."""
        if (start, client) not in self._sums:
            sums = self._sums[start, client] = defaultdict(float)
            for payment in self._payments.values():
                if payment.at >= start and client in ("", payment.client):
                    sums[payment.session] += payment.usd
        return self._sums[start, client]

    def is_lower_bound(self, start: float) -> bool:
        return any(at >= start for at in self._inexact.values())

    def forget_before(self, start: float) -> None:
        self._payments = {request: paid for request, paid in self._payments.items() if paid.at >= start}
        self._inexact = {request: at for request, at in self._inexact.items() if at >= start}
        self._taken_until = {session: at for session, at in self._taken_until.items() if at >= start}
        self._sessions = {paid.session: self._sessions[paid.session] for paid in self._payments.values()}
        self._sums.clear()

    def keep_sums_since(self, starts: Iterable[float]) -> None:
        """Stop updating the sums of periods that have ended."""
        wanted = set(starts)
        self._sums = {key: sums for key, sums in self._sums.items() if key[0] in wanted}


@lru_cache(maxsize=4_096)
def _belongs_to(account: str, transcript: Path) -> bool:
    spellings = transcript, Path(os.path.realpath(transcript))
    return not account or any(path.is_relative_to(account) for path in spellings)
