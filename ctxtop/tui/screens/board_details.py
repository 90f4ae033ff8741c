"""The lines below the board's table, which describe the selected session."""

from collections.abc import Sequence

from ctxtop.core.rule_titles import rule_title
from ctxtop.draw import units
from ctxtop.draw.line import Line, cells, flow, wrap
from ctxtop.draw.phrases import DOT, paragraph
from ctxtop.live.limits import UsageLimit
from ctxtop.live.running_session import RunningSession
from ctxtop.render.documents.board_table import hourly_cost, share_words
from ctxtop.store.discovery import short_id, title_of
from ctxtop.store.summary import SessionSummary
from ctxtop.tui.screens.board_rows import BoardEntry, cache_left, question_line

_FURTHEST_FORECAST = 999


def details(entry: BoardEntry, limits: Sequence[UsageLimit], now: float, width: int, room: int) -> list[Line]:
    """Say where a session is, what it does, and what it has used. The advice is shortened to fit `room`."""
    summary, session = entry.summary, entry.running
    place = (short_id(summary.id), summary.project, summary.branch, summary.model)
    names: list[Line] = [[(title_of(summary), "bold")], *([(text, "dim")] for text in place if text)]
    lines = flow(names, width, DOT)[:1]
    if session and (problem := _problem(session)):
        lines += paragraph(problem, width, "bad", 1)
    elif session and (session.question or session.call) and not _row_says_it_all(entry, width):
        lines += wrap(session.doing, width, "accent")[:2]
    facts = _running_facts(session, now) if session else _ended_facts(summary)
    for limit in limits:
        own = (share.percent for share in limit.shares if share.session == summary.id)
        facts += [[(f"{share_words(percent)} of the {limit.title}", "")] for percent in own]
    lines += flow(facts, width, DOT)[:2]
    if session and summary.turns:
        advice = f"Advice on its context: {session.ahead.advice}."
        explained = paragraph(f"{advice} {session.ahead.reason}", width)
        lines += explained if len(lines) + len(explained) <= room else [[(advice, "")]]
    return lines


def _row_says_it_all(entry: BoardEntry, width: int) -> bool:
    """Tell whether a session's question has a line of its own on which it fits."""
    return 0 < cells(question_line(entry, width)) < width - 4


def _problem(session: RunningSession) -> str:
    skipped = session.session.diagnostics.skipped_lines
    unread = f"{units.count(skipped, 'unreadable line')} skipped." if skipped else ""
    return f"{session.trouble} {unread}".strip()


def _running_facts(session: RunningSession, now: float) -> list[Line]:
    facts: list[Line] = []
    if pace := hourly_cost(session.team, "/h"):
        facts.append([(pace, "")])
    if left := cache_left(session, now):
        extra = session.ahead.cache.lapse_usd if session.ahead.cache else None
        when_cold = "" if extra is None else f" (cold adds {units.about_dollars(extra)})"
        facts.append([("cache ", ""), *left, (when_cold, "")])
    if session.ahead.frees:
        facts.append([(f"compacting frees {units.about_tokens(session.ahead.frees)}", "")])
    if (turns := session.turns_to_compaction) is not None and turns <= _FURTHEST_FORECAST:
        style = "bad" if session.ahead.near_compaction else ""
        facts.append([(f"auto-compact in ≈{units.count(turns, 'turn')}", style)])
    return facts


def _ended_facts(summary: SessionSummary) -> list[Line]:
    facts: list[Line] = [[(units.count(summary.turns, "turn"), "")]]
    if summary.subagents:
        facts.append([(units.count(summary.subagents, "subagent"), "")])
    if summary.peak:
        facts.append([(f"peak {units.tokens(summary.peak)} of {units.tokens(summary.gauge)}", "")])
    if top := summary.top_finding:
        name = f"▲ {rule_title(top.rule)} ×{top.count:,}"
        facts.append([(name, "warn @next"), (f" {units.about_dollars(top.cost_usd)}", "@next")])
    return facts
