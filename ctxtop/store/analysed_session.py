"""Reduces a session from the ledger to what the history keeps of it."""

import zlib
from collections.abc import Sequence

from msgspec.structs import replace

from ctxtop.analysis import rules
from ctxtop.analysis.recording import record_threads
from ctxtop.analysis.replay.recorder import record_session
from ctxtop.clients.registry import CLIENTS
from ctxtop.clients.usage import Charge, SessionUsage
from ctxtop.core.context import Context
from ctxtop.core.model import Finding, Session
from ctxtop.core.pricing.table import Prices
from ctxtop.store.spend import days_of, stored_from_usage, trend
from ctxtop.store.stored_session import StoredSession, TableSource, encoded
from ctxtop.store.summary import SessionSummary, TopFinding
from ctxtop.store.tables import makers
from ctxtop.views.agents import absent_agents
from ctxtop.views.findings import group


def stored_from_session(
    session: Session, context: Context, modified: float, counted_elsewhere: frozenset[str] = frozenset()
) -> tuple[StoredSession, list[Charge]]:
    """Run the rules and make the tables. `modified` dates a session that has no timestamp."""
    findings = rules.find(session, context.settings)
    stored, charges = stored_from_usage(
        session.path, session.client, usage_of(session), context.prices, modified, counted_elsewhere
    )
    days = days_of(charges, counted_elsewhere, stored.summary.started)
    threads = record_threads(session, days)
    source = TableSource(session, context, findings, stored.repository, days, threads)
    tables = {name: encoded(list(rows(source))) for name, rows in makers().items()}
    summary = _analysed(stored.summary, session, findings)
    recording = record_session(session, threads, findings, days, context.settings)
    stored = replace(
        stored,
        summary=summary,
        tables=tables,
        prompt_at=_prompt_at(session),
        compressed_recording=zlib.compress(encoded(recording), level=1),
    )
    return stored, charges


def summary_of(
    session: Session, findings: Sequence[Finding], modified: float, prices: Prices
) -> SessionSummary:
    """Return the session's line in a list. If it has no title, its first prompt stands in."""
    stored, _ = stored_from_usage(session.path, session.client, usage_of(session), prices, modified)
    return replace(_analysed(stored.summary, session, findings), title=session.title)


def usage_of(session: Session) -> SessionUsage:
    """Return the same as `Client.usage` does without a ledger."""
    charges = [
        Charge(turn.request, turn.usage.model if turn.usage else turn.model, True, thread.id)
        for thread in session.threads
        for turn in thread.turns
    ]
    charges += [Charge(r, r.usages[0].model if r.usages else "", False, "") for r in session.side_requests]
    skipped, absent = session.diagnostics.damaged_lines, absent_agents(session)
    title = session.given_title
    return SessionUsage(charges, session.project, title, session.branch, skipped, absent_subagents=absent)


def _analysed(summary: SessionSummary, session: Session, findings: Sequence[Finding]) -> SessionSummary:
    main = session.main
    last, sizes = main.turns[-1] if main.turns else None, [turn.size for turn in main.turns]
    composition = main.upcoming if main.just_compacted or last is None else last.composition
    return replace(
        summary,
        subagents=len(session.threads) - 1,
        size=sum(composition) if last else None,
        estimated=main.just_compacted or last is None or last.prompt_tokens is None,
        composition=composition,
        peak=max(sizes, default=None),
        gauge=main.window.gauge,
        compact_at=main.window.compact_at,
        trend=trend(sizes),
        top_finding=_top_finding(findings),
        usage_only=False,
    )


def _prompt_at(session: Session) -> tuple[int, int] | None:
    for block in () if session.given_title else (*session.main.blocks, *session.main.pending):
        is_typed = block.category == "user" and block.kind in ("prompt", "command")
        if is_typed and block.label == session.title and block.offset >= 0:
            labels = CLIENTS[session.client].labels_at(session.path, block.offset)
            return (block.offset, labels.index(block.label)) if block.label in labels else None
    return None


def _top_finding(findings: Sequence[Finding]) -> TopFinding | None:
    if not findings:
        return None
    top = group(findings)[0]
    return TopFinding(top.rule, top.count, top.tokens, top.cost_usd, top.worst.thread, top.worst.turn)
