"""Turns running sessions, their subagents and ended sessions into rows of the board's table."""

from functools import cache, cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.analysis.levers.compact_earlier import WORTH_COMPACTING_TOKENS
from ctxtop.core.model import Thread, Window
from ctxtop.draw import units
from ctxtop.draw.columns import Column, Layout
from ctxtop.draw.gauge import gauge
from ctxtop.draw.line import Line, fit
from ctxtop.draw.look import Look
from ctxtop.draw.phrases import COUNTDOWN_SECONDS, STATE_MARKS
from ctxtop.ledger.totals import total
from ctxtop.live.running_session import RunningSession, open_call_words
from ctxtop.render.documents.board_table import (
    BOARD_COLUMNS,
    BoardRow,
    cache_words,
    hourly_cost,
    since_words,
)
from ctxtop.store.summary import SessionSummary
from ctxtop.views.timeline import moment

_WIDTH_FOR_QUESTIONS = 150
"""On a narrower board, a question gets a line of its own, because its column would cut it."""
_WIDTH_FOR_GAUGES, _WIDTH_FOR_ADVICE, _WIDTH_FOR_CLIENTS = 96, 120, 130


class BoardEntry(Struct, frozen=True, dict=True):
    """A session, or a subagent of one."""

    summary: SessionSummary
    running: RunningSession | None = None
    """This is None once the session has ended."""
    subagent: Thread | None = None
    twig: str = ""
    """The line that leads to a subagent or a teammate from the row above."""
    unfolded: bool = False

    @cached_property
    def own_summary(self) -> SessionSummary:
        """The summary, with a subagent's title, context and cost in place of its session's."""
        if self.subagent is None:
            return self.summary
        now = moment(self.subagent, None)
        return replace(
            self.summary,
            title=self.subagent.title or self.subagent.id,
            totals=total(turn.request for turn in self.subagent.turns),
            size=now.size,
            estimated=now.estimated,
            composition=now.composition,
            gauge=now.window.gauge,
            skipped_lines=0,
            absent_subagents=(),
        )


def who_asks(entry: BoardEntry) -> RunningSession | None:
    """Return the session, or else the teammate of it, that cannot go on without the user."""
    team = entry.running.team if entry.running and not entry.subagent else ()
    return next((it for it in team if it.activity.held_up), None)


def question_line(entry: BoardEntry, width: int) -> str:
    """Return what a row's second line says, if it has one."""
    asking = who_asks(entry)
    if asking is None or not asking.question:
        return ""
    if asking is not entry.running:
        return "" if entry.unfolded else f"a teammate {asking.doing}"
    return asking.doing if width < _WIDTH_FOR_QUESTIONS else ""


def row_of(entry: BoardEntry, width: int, now: float, limit_percent: float | None, tag: str) -> BoardRow:
    summary, session = entry.own_summary, entry.running
    if session is None:
        doing = [(f"ended, {units.count(summary.turns, 'turn')}", "dim")]
        since = since_words(summary.ended, now)
        return BoardRow(summary, summary.liveness, doing, since, limit_percent=limit_percent, tag=tag)
    if subagent := entry.subagent:
        works = any(subagent is other for other in session.subagents)
        doing = [((open_call_words(subagent) or "working") if works else "done", "dim")]
        member = f"{entry.twig} {subagent.agent_type or 'subagent'}"
        return BoardRow(summary, "live" if works else "ended", doing, member=member, is_subagent=True)
    return BoardRow(
        summary,
        "waiting" if who_asks(entry) else summary.liveness,
        _doing(entry, session, width),
        since=since_words(session.since, now),
        cache=cache_left(session, now),
        pace=hourly_cost(session.team),
        advice=session.ahead.advice,
        limit_percent=limit_percent,
        member=f"{entry.twig} teammate" if entry.twig else "",
        tag=tag,
    )


def counts_seconds(session: RunningSession, now: float, margin: float = 0) -> bool:
    """Tell whether a large cache is about to expire while its session waits."""
    held = session.ahead.cache
    if session.activity.state != "waiting" or held is None or held.tokens < WORTH_COMPACTING_TOKENS:
        return False
    return 0 < (session.cache_seconds_left(now) or 0) < COUNTDOWN_SECONDS + margin


def cache_left(session: RunningSession, now: float) -> Line:
    return cache_words(session.cache_seconds_left(now), counts_seconds(session, now))


@cache
def layout_of(width: int, look: Look, several_clients: bool, has_limits: bool) -> Layout[BoardRow]:
    """Fit the board's columns to the screen, with a mark for the state and a gauge for the context."""
    columns = dict(BOARD_COLUMNS)
    if not several_clients or width < _WIDTH_FOR_CLIENTS:
        del columns["client"]
    if not has_limits:
        del columns["limit"]
    if width < _WIDTH_FOR_ADVICE:
        del columns["advice"]
    if width >= _WIDTH_FOR_GAUGES:
        columns["context"] = replace(columns["context"], width=15, cell=partial(_gauge, look), right=False)
    if width >= _WIDTH_FOR_QUESTIONS:
        columns["session"] = replace(columns["session"], grow=columns["doing"].grow)
    mark: Column[BoardRow] = Column("", 1, lambda row, _: [STATE_MARKS[row.state]])
    return Layout([mark, *columns.values()], width)


def _doing(entry: BoardEntry, session: RunningSession, board_width: int) -> Line:
    if session.trouble:
        return [("cannot be read", "bad")]
    if session.activity.held_up:
        has_own_line = bool(question_line(entry, board_width))
        return [(session.activity.describe() if has_own_line else session.doing, "bad bold")]
    fold = ("▾ " if entry.unfolded else "▸ ", "dim")
    if session.held_up:
        return [fold, ("teammate waits", "bad bold")]
    doing = (session.doing, "warn" if session.activity.state == "waiting" else "")
    if not (members := len(session.teammates) + len(session.subagents)):
        return [doing]
    noun = "subagent" if not session.teammates else "agent" if session.subagents else "teammate"
    team = [fold, (units.count(members, noun), "accent")]
    only_waits_for_them = any(it.title and it.title in session.call for it in session.subagents)
    if session.activity.state == "waiting":
        return [doing, (" ", ""), *team]
    return [*team, (f" {session.call}", "")] if session.call and not only_waits_for_them else team


def _gauge(look: Look, row: BoardRow, width: int) -> Line:
    summary, percent = row.summary, BOARD_COLUMNS["context"].cell(row, width)
    if summary.size is None or not summary.composition:
        return fit(percent, width, right=True)
    window = Window(summary.gauge, summary.gauge, None, "")
    return [*gauge(summary.composition, window, width - 5, look, glyph="■"), *fit(percent, 5, right=True)]
