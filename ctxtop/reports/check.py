"""The answer of `ctxtop check`. A limit passes only if nothing that went unread can have broken it."""

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.analysis import rules
from ctxtop.core.answers import Answer, Count, Internal, TurnNumber
from ctxtop.core.model import Finding, Session, Totals
from ctxtop.core.settings import Settings
from ctxtop.draw.units import count, dollars
from ctxtop.ledger.totals import requests_of
from ctxtop.reports.ceilings import Ceilings
from ctxtop.reports.identity import SessionIdentity
from ctxtop.views.bill import BillPart, bill_of
from ctxtop.views.missing_data import uncounted, unread

CheckState = Literal["ok", "fail", "unknown"]


class CheckLimits(Struct, frozen=True):
    peak_tokens: int | None
    cost_usd: float | None
    rules: Sequence[str]


class CheckOutcome(Struct, frozen=True):
    limit: str
    """`peak`, `cost` or a rule. A rule has a row for each of its findings."""
    state: CheckState
    value: float | None
    """Tokens, dollars or findings."""
    maximum: float
    lower_bound: bool
    lacks: Sequence[str]
    """Why the value is only a lower bound."""
    thread: str | None
    turn: TurnNumber | None
    message: str
    fix: str | None


class CheckReport(Answer, frozen=True):
    """ctxtop check"""

    state: CheckState
    """The exit code is 0, 1 or 2, in this order: ok, fail, unknown."""
    passed: bool
    session: SessionIdentity
    totals: Totals
    skipped_lines: Count
    checks: Sequence[CheckOutcome]
    turns: Internal[int]
    bill: Internal[Sequence[BillPart]]
    unread: Internal[Sequence[str]]


def findings_of(session: Session, settings: Settings, names: Sequence[str]) -> Sequence[Finding]:
    """Run the named rules, even those that the settings mute."""
    return rules.find(session, replace(settings, muted=frozenset(rules.RULES) - set(names)))


def check(
    session: Session, findings: Sequence[Finding], limits: CheckLimits, ceilings: Ceilings
) -> CheckReport:
    """Check a session against its limits. The messages quote it, so redact it before this and not after."""
    outcomes = []
    if limits.peak_tokens is not None:
        outcomes.append(_check_peak(session, limits.peak_tokens, ceilings.peak_tokens))
    if limits.cost_usd is not None:
        outcomes.append(_check_cost(session, limits.cost_usd, ceilings.cost_usd))
    for rule in limits.rules:
        outcomes += _check_rule(session, rule, findings)
    states = {outcome.state for outcome in outcomes}
    state: CheckState = "fail" if "fail" in states else "unknown" if "unknown" in states else "ok"
    return CheckReport(
        state=state,
        passed=state == "ok",
        session=SessionIdentity.of(session),
        totals=session.totals,
        skipped_lines=session.diagnostics.skipped_lines,
        checks=outcomes,
        turns=len(session.main.turns),
        bill=bill_of(session),
        unread=unread(session),
    )


def _outcome(
    limit: str,
    state: CheckState,
    value: float | None,
    maximum: float,
    message: str,
    lacks: Sequence[str] = (),
    place: tuple[str, int] | None = None,
    fix: str | None = None,
) -> CheckOutcome:
    if lacks:
        message += f"; a lower bound: {', '.join(lacks)}"
    thread, turn = place or (None, None)
    return CheckOutcome(limit, state, value, maximum, bool(lacks), lacks, thread, turn, message, fix)


def _check_peak(session: Session, limit: int, ceiling: float) -> CheckOutcome:
    turns = [(thread, turn) for thread in session.threads for turn in thread.turns]
    thread, peak = max(turns, key=lambda pair: pair[1].size)
    size = f"{'≈' if peak.prompt_tokens is None else ''}{peak.size:,} tokens"
    found, place = f"{size} in {_where(session, thread.id, peak.turn)}", (thread.id, peak.turn)
    lacks = unread(session)
    if peak.size > limit:
        first = next(turn.turn for turn in thread.turns if turn.size > limit)
        since = "" if first == peak.turn else f" (first passed in turn {first})"
        message = f"{found}, over the limit of {limit:,}{since}"
        return _outcome("peak", "fail", peak.size, limit, message, lacks, place)
    unmeasured = sum(turn.prompt_tokens is None for _, turn in turns)
    if unmeasured == len(turns):
        message = f"no request reports its usage; the estimate is {size}"
        return _outcome("peak", "unknown", None, limit, message)
    if unmeasured:
        lacks.append(f"{count(unmeasured, 'request')} with no usage")
    if ceiling > limit:
        message = f"{found}, but what is missing could be over the limit of {limit:,}"
        return _outcome("peak", "unknown", peak.size, limit, message, lacks, place)
    return _outcome("peak", "ok", peak.size, limit, f"{found}, within the limit of {limit:,}", lacks, place)


def _check_cost(session: Session, limit: float, ceiling: float) -> CheckOutcome:
    cost, unpriced = session.totals.cost_usd, session.totals.unpriced_requests
    if cost is None or (unpriced and cost <= limit):
        models = ", ".join(session.diagnostics.unknown_models)
        reason = f"add prices for {models} to your settings" if models else "no usage is reported"
        message = f"{count(unpriced, 'request')} with no price ({reason})"
        return _outcome("cost", "unknown", None, limit, message)
    lacks = uncounted(session.totals) + unread(session)
    spent, allowed = f"{'≥' if lacks else ''}{_exact(cost, limit)}", _exact(limit, cost)
    if cost > limit:
        place = _crossing(session, limit)
        since = f" (passed in {_where(session, *place)})" if place else ""
        message = f"{spent}, over the limit of {allowed}{since}"
        return _outcome("cost", "fail", cost, limit, message, lacks, place)
    if lacks and isfinite(ceiling):
        spent += f" and at most {dollars(ceiling)}"
    if ceiling > limit:
        message = f"{spent}, so it could be over the limit of {allowed}"
        return _outcome("cost", "unknown", cost, limit, message, lacks)
    return _outcome("cost", "ok", cost, limit, f"{spent}, within the limit of {allowed}", lacks)


def _check_rule(session: Session, rule: str, findings: Sequence[Finding]) -> Iterator[CheckOutcome]:
    fired = [finding for finding in findings if finding.rule == rule]
    for finding in fired:
        place = finding.thread, finding.turn
        message = f"{_where(session, *place)}: {finding.message}"
        yield _outcome(rule, "fail", 1, 0, message, (), place, finding.fix)
    if fired:
        return
    if lacks := unread(session):
        yield _outcome(rule, "unknown", 0, 0, "no finding, but what is missing could hold one", lacks)
    else:
        yield _outcome(rule, "ok", 0, 0, "no finding")


def _where(session: Session, thread_id: str, turn: int) -> str:
    return f"turn {turn}" + ("" if thread_id == session.main.id else f" of subagent {thread_id}")


def _crossing(session: Session, limit: float) -> tuple[str, int] | None:
    """Return the thread and turn by which all requests, in order of time, had cost more than the limit."""
    places = {t.request.id: (thread.id, t.turn) for thread in reversed(session.threads) for t in thread.turns}
    spent = 0.0
    for request in sorted(requests_of(session), key=lambda request: request.timestamp or 0):
        spent += request.cost_usd or 0
        if spent > limit and request.id in places:
            return places[request.id]
    return None


def _exact(amount: float, other: float) -> str:
    """Write dollars with more digits than cents where they would otherwise read the same as `other`."""
    return f"${amount:,.4f}" if abs(amount - other) < 0.01 or amount < 0.01 else f"${amount:,.2f}"
