"""The answer of `ctxtop board` when it is printed: the running sessions at one moment."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.analysis import rules
from ctxtop.clients.activity import Wait
from ctxtop.core.answers import Answer, Count, Inline, Internal, Time, json_property
from ctxtop.core.context import Context
from ctxtop.live.board import read_board
from ctxtop.live.limits import UsageLimit
from ctxtop.live.running_session import RunningSession
from ctxtop.reports.listing import ListedSession, listed_session
from ctxtop.store.analysed_session import summary_of
from ctxtop.store.summary import SessionSummary
from ctxtop.views.now import NextStep


class BoardSession(Struct, frozen=True):
    listed: Inline[ListedSession]
    call: Annotated[str | None, "call"]
    """The tool call that is under way, or that waits for permission."""
    question: str | None
    """What the session asks, or wants permission for."""
    since: Time
    """When it began to wait, or made that call, or began to work."""
    turns_to_compaction: Count | None
    """An estimate. Null if there is too little to go by, or if automatic compaction is off."""
    cache_seconds_left: Count | None
    """0 once the cache has expired. Null where it has no fixed lifetime."""
    cache_lapse_usd: float | None
    usd_per_hour: float | None
    """Over the last ten minutes, with its subagents."""
    running_subagents: Count
    summary: Internal[SessionSummary]
    wait: Internal[Wait | None]
    doing: Internal[str]
    doing_without_names: Internal[Annotated[str, "own"]]
    teammates: Internal[int]
    leader: Internal[ListedSession | None]
    advice_words: Internal[NextStep]

    @json_property
    def waiting_for(self) -> Literal["prompt", "permission"] | None:
        """A question to the user counts as a prompt."""
        return "prompt" if self.wait == "question" else self.wait

    @json_property
    def lead(self) -> str | None:
        """For a teammate, the id of the session that leads its team."""
        return self.leader.id if self.leader else None

    @json_property
    def advice(self) -> Literal["go-on", "compact", "clear"]:
        return "go-on" if self.advice_words == "go on" else self.advice_words


class BoardReport(Answer, frozen=True):
    """ctxtop board"""

    now: Internal[float]
    sessions: Sequence[BoardSession]
    """The running sessions. Those that need the user come first, and each teammate follows its lead."""
    limits: Sequence[UsageLimit]
    today_usd: float | None
    """Today's cost of all sessions, including those that have ended."""
    usual_day_usd: float | None
    """The median cost of the last 30 days that had any. Null with fewer than three such days."""
    today_is_lower_bound: Internal[bool]


def board_now(
    roots: list[Path], context: Context, now: float, usual_day_usd: float | None = None
) -> tuple[BoardReport, list[str]]:
    """Read the board once. Also return a remark about each running session that could not be read."""
    board, problems = read_board(roots, context, now)
    sessions = []
    for row in board.rows:
        lead = _session(row, None, context, now)
        sessions += [
            lead,
            *(_session(mate, lead.listed, context, now) for mate in row.team if mate is not row),
        ]
    report = BoardReport(
        now, sessions, board.limits, board.today_usd, usual_day_usd, board.today_is_lower_bound
    )
    return report, problems


def _session(row: RunningSession, leader: ListedSession | None, context: Context, now: float) -> BoardSession:
    findings = rules.find(row.session, context.settings)
    summary = replace(
        summary_of(row.session, findings, row.summary.ended, context.prices), liveness=row.activity.state
    )
    seconds_left = row.cache_seconds_left(now)
    return BoardSession(
        listed=listed_session(summary),
        call=row.call or None,
        question=row.question or None,
        since=row.since,
        turns_to_compaction=row.turns_to_compaction,
        cache_seconds_left=None if seconds_left is None else round(seconds_left),
        cache_lapse_usd=row.ahead.cache.lapse_usd if row.ahead.cache else None,
        usd_per_hour=row.usd_per_hour,
        running_subagents=len(row.subagents),
        summary=summary,
        wait=row.activity.waiting_for,
        doing=row.doing,
        doing_without_names=row.activity.describe(),
        teammates=len(row.teammates),
        leader=leader,
        advice_words=row.ahead.advice,
    )
