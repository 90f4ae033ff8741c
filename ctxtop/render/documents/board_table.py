"""The board's table, for the screen and the printed board alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from ctxtop.core.model import Liveness
from ctxtop.draw import units
from ctxtop.draw.columns import Column, number_column, words_column
from ctxtop.draw.line import Line, cells, clip
from ctxtop.draw.palette import heat
from ctxtop.draw.phrases import COUNTDOWN_SECONDS, duration
from ctxtop.ledger.totals import add_known
from ctxtop.render.documents.shared import project_name
from ctxtop.store.discovery import title_of
from ctxtop.store.summary import SessionSummary
from ctxtop.views.now import NextStep

if TYPE_CHECKING:
    from ctxtop.live.board_report import BoardSession
    from ctxtop.live.running_session import RunningSession


class BoardRow(Struct, frozen=True):
    """A session or a subagent. Its times are in words, so that it changes only when its look does."""

    summary: SessionSummary
    state: Liveness
    doing: Line
    since: str = ""
    cache: Line = []
    pace: str = ""
    advice: NextStep = "go on"
    limit_percent: float | None = None
    member: str = ""
    """What stands in place of the project below a lead's row, such as `└ teammate`."""
    tag: str = ""
    """A part of the session's id, if another session of its project has the same title."""
    is_subagent: bool = False


def _project(row: BoardRow, width: int) -> Line:
    return [(row.member, "dim")] if row.member else [(project_name(row.summary.project), "accent")]


def _title(row: BoardRow, width: int) -> Line:
    style = "" if row.is_subagent or row.state == "ended" else "bold"
    tag = f" {row.tag}" if row.tag else ""
    return [*clip([(title_of(row.summary), style)], width - cells(tag)), (tag, "dim")]


def _fullness(row: BoardRow, width: int) -> Line:
    summary = row.summary
    if summary.size is None or not summary.composition:
        return [(units.UNKNOWN, "dim")]
    share = summary.size / summary.gauge
    return [(units.about(units.percent(share)) if summary.estimated else units.percent(share), heat(share))]


def _limit_share(row: BoardRow) -> str:
    return "" if row.limit_percent is None else share_words(row.limit_percent)


def _advice(row: BoardRow, width: int) -> Line:
    # Beside a wait for permission, "go on" would read as advice to grant it.
    return [] if row.advice == "go on" else [(row.advice, "warn bold")]


BOARD_COLUMNS: dict[str, Column[BoardRow]] = {
    "project": Column("Project", 10, _project, need=1, grow=2, most=16, verbatim=True),
    "client": words_column("Client", lambda row: row.summary.client, style="dim", width=8),
    "session": Column("Session", 18, _title, grow=7, most=60, verbatim=True),
    "doing": Column("Doing", 16, lambda row, _: row.doing, grow=4, verbatim=True),
    "since": number_column("For", lambda row: row.since, need=3, style="dim", width=4),
    "context": Column("Context", 7, _fullness, right=True),
    "cache": Column("Cache", 5, lambda row, _: row.cache, need=5, right=True),
    "pace": number_column("$/h", lambda row: row.pace, need=6, width=8),
    "cost": number_column(
        "Cost", lambda row: units.cost(row.summary.totals, row.summary.lacking), need=2, width=8
    ),
    "limit": number_column("Limit", _limit_share, need=4, width=6),
    "advice": Column("Advice", 7, _advice),
}
"""Each column has a name, by which the screen and the printed board fit it to the room that they have."""


def since_words(since: float | None, now: float) -> str:
    return "" if since is None else _minutes(now - since)


def cache_words(seconds_left: float | None, by_the_second: bool) -> Line:
    """Word the time until a cache expires."""
    if seconds_left is None:
        return []
    if not seconds_left:
        return [("cold", "bad")]
    time = duration(seconds_left) if by_the_second else _minutes(seconds_left)
    return [(time, "good" if seconds_left >= COUNTDOWN_SECONDS else "bad")]


def share_words(percent: float) -> str:
    return "<1%" if percent < 0.5 else f"≈{percent:.0f}%"


def hourly_cost(sessions: "Sequence[BoardSession] | Sequence[RunningSession]", unit: str = "") -> str:
    """Word what some sessions cost an hour, or return nothing while they are all idle."""
    if all(session.usd_per_hour == 0 for session in sessions):
        return ""
    lacking = any(it.usd_per_hour != 0 and it.summary.totals.unpriced_requests for it in sessions)
    return units.at_least(add_known(it.usd_per_hour for it in sessions), lacking) + unit


def _minutes(seconds: float) -> str:
    return "<1m" if seconds < 60 else duration(seconds)
