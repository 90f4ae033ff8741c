"""The printed board, and the sentences about usage limits that the screen shares with it."""

from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from ctxtop.clients.registry import CLIENTS
from ctxtop.core.paths import basename
from ctxtop.draw import units
from ctxtop.draw.columns import Column, name_column, number_column, words_column
from ctxtop.draw.line import Line, plain
from ctxtop.draw.phrases import duration
from ctxtop.live.board_report import BoardReport, BoardSession
from ctxtop.live.limits import LimitShare, UsageLimit
from ctxtop.render.commands import Commands
from ctxtop.render.document import Document, Section, Table
from ctxtop.render.documents.board_table import (
    BOARD_COLUMNS,
    BoardRow,
    cache_words,
    hourly_cost,
    share_words,
    since_words,
)
from ctxtop.render.documents.shared import local_time, project_name, sentences
from ctxtop.store.discovery import short_id

_HOW_TO_RECORD = {
    "claude": "To see Claude Code's usage limits here, run `ctxtop setup statusline`.",
    "codex": "Codex's usage limits appear here once it logs them.",
}
_SHARES = (
    "A share is an estimate: the limit's use, divided among the sessions by their cost at list price. "
    "Use from other machines and apps cannot be seen, and so is counted among them."
)
_MOST_SHARES = 5
_NEED_OF_DETAILS = 9
_HOUR, _DAY = 3_600, 86_400
_DETAIL_COLUMNS: list[Column[BoardSession]] = [
    number_column(
        "Turns left",
        lambda it: "" if it.turns_to_compaction is None else f"≈{it.turns_to_compaction:,}",
        need=_NEED_OF_DETAILS,
    ),
    number_column(
        "Lapse",
        lambda it: "" if it.cache_seconds_left is None else units.about_dollars(it.cache_lapse_usd),
        need=_NEED_OF_DETAILS,
    ),
    number_column("Agents", lambda it: str(it.running_subagents + it.teammates or ""), need=_NEED_OF_DETAILS),
]
"""What the screen says of the selected session below its table."""


def document(report: BoardReport, brief: bool, commands: Commands) -> Document:
    """Word the board. Its first line alone suits a status bar."""
    sessions, now = report.sessions, report.now
    # A teammate that is idle waits for its lead, and not for the user.
    waiting = sum(
        it.listed.liveness == "waiting" and not (it.leader and it.wait == "prompt") for it in sessions
    )
    today = today_line(report.today_usd, report.today_is_lower_bound, report.usual_day_usd)
    fullest = sorted(report.limits, key=lambda limit: limit.used_percent)[-1:]
    title = [
        f"{sum(it.leader is None for it in sessions):,} running",
        f"{waiting:,} waiting" if waiting else "",
        hourly_cost(sessions, "/h"),
        *(f"{limit.title} {limit.used_percent:.0f}%" for limit in fullest),
    ]
    running = [Section("Running", table=Table(sessions, _columns(sessions, now)))] if sessions else []
    limits = [_limit_section(limit, report) for limit in report.limits]
    return Document(
        " · ".join(filter(None, title)),
        facts=[plain(today)] if report.today_usd else [],
        sections=[*running, *limits],
        caveat=sentences(
            limits and _SHARES, *unrecorded((it.listed.client for it in sessions), report.limits)
        ),
        next_step=f"`{commands.line('board')}` follows them live."
        if sessions
        else f"`{commands.line('ls')}` lists the ended ones.",
    )


def today_line(usd: float | None, is_lower_bound: bool, usual_usd: float | None) -> Line:
    usual = "" if usual_usd is None else f" (a usual day: {units.dollars(usual_usd)})"
    return [("today ", ""), (units.at_least(usd, is_lower_bound), "bold"), (usual, "dim")]


def unrecorded(clients: Iterable[str], limits: Iterable[UsageLimit]) -> list[str]:
    """Say how to record the usage limits of each of these clients that has none on record."""
    lacking = set(clients) - {limit.client for limit in limits}
    return [how for client, how in _HOW_TO_RECORD.items() if client in lacking]


def _limit_section(limit: UsageLimit, report: BoardReport) -> Section:
    columns: list[Column[LimitShare]] = [
        words_column("Session", lambda share: short_id(share.session)),
        name_column("Project", lambda share: project_name(share.project)),
        name_column("Title", lambda share: share.title),
        number_column("Share", lambda share: share_words(share.percent)),
    ]
    table = Table(limit.shares, columns, most=_MOST_SHARES, bar=lambda share: share.percent)
    facts = ", ".join([f"{limit.used_percent:.0f}% used", *limit_facts(limit, report.now)])
    title = f"{CLIENTS[limit.client].title}'s {limit_name(limit, report.limits)}"
    return Section(title, f"{facts}.", table if limit.shares else None)


def limit_name(limit: UsageLimit, limits: Iterable[UsageLimit]) -> str:
    """Name a limit, with its account if its client has several."""
    accounts = {other.account for other in limits if other.client == limit.client}
    return (
        f"{limit.title} ({basename(limit.account)})" if len(accounts) > 1 and limit.account else limit.title
    )


def limit_facts(limit: UsageLimit, now: float) -> list[str]:
    facts = []
    if limit.full_at and limit.used_percent < 100:
        facts.append(f"full at ≈{_clock(limit.full_at, now)}")
    if limit.resets_at:
        facts.append(f"resets {_clock(limit.resets_at, now)}")
    if limit.recorded_at and now - limit.recorded_at >= _HOUR:
        facts.append(f"as of {duration(now - limit.recorded_at)} ago")
    return facts


def _clock(at: float, now: float) -> str:
    if at - now < _DAY / 2:
        return local_time(at, "%H:%M")
    return local_time(at, "%a %H:%M" if at - now < 6 * _DAY else "%d %b")


def _columns(sessions: Sequence[BoardSession], now: float) -> list[Column[BoardSession]]:
    """Return the board's columns and those of the details, except any that would be empty."""
    shared = dict(BOARD_COLUMNS)
    if len({it.summary.client for it in sessions}) == 1:
        del shared["client"]
    for name in ("since", "cache", "pace"):  # the screen can drop these, because it has room for details
        shared[name] = replace(shared[name], need=0)
    columns = [*(column.of_part(partial(_row, now)) for column in shared.values()), *_DETAIL_COLUMNS]
    return [column for column in columns if any(map(column.text, sessions))]


def _row(now: float, session: BoardSession) -> BoardRow:
    return BoardRow(
        session.summary,
        session.summary.liveness,
        [(session.doing or session.doing_without_names, "")],
        since=since_words(session.since, now),
        cache=cache_words(session.cache_seconds_left, by_the_second=True),
        pace=hourly_cost([session]),
        advice=session.advice_words,
        member="└ teammate" if session.leader else "",
    )
