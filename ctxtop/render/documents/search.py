"""Where a text came up, in words. The latest match comes first."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ctxtop.core.paths import basename
from ctxtop.draw import units
from ctxtop.draw.columns import MINOR, Column, name_column, words_column
from ctxtop.render.commands import Commands
from ctxtop.render.document import Document, Section, Table
from ctxtop.render.documents import shared
from ctxtop.render.formats.csv import rows_with
from ctxtop.render.formats.json import json_object
from ctxtop.reports.search import SearchMatch, SearchReport
from ctxtop.reports.search_pattern import SearchPattern
from ctxtop.store.discovery import short_id
from ctxtop.store.gaps import lacking

SAID = {
    "user": "prompt", "reply": "reply", "thinking": "thinking", "tool_input": "call", "tool_result": "result",
    "summary": "summary", "injected": "notice",
}  # fmt: skip
_SHEET_KEYS = (
    "session", "thread", "turn", "category", "label", "excerpt", "in_window", "time", "client", "project",
    "title", "path",
)  # fmt: skip
_SESSIONS_IN_TERMINAL, _MATCHES_IN_TERMINAL = 12, 4


def place(match: SearchMatch) -> str:
    return str(match.turn) if match.thread == "main" else f"{match.turn} of {short_id(match.thread)}"


def no_match(report: SearchReport) -> str:
    return f"No match in {units.count(report.searched, 'session')} on disk."


def may_be_missing(report: SearchReport) -> str:
    """Say why some matches may be missing, or nothing if every session could be searched."""
    return " ".join(f"Some may be missing: {reason}." for reason in lacking(report.gaps))


_TIME: Column[SearchMatch] = words_column(
    "Time", lambda match: shared.local_time(match.time, "%Y-%m-%d %H:%M")
)
_SESSION: Column[SearchMatch] = name_column("Session", lambda match: _session_name(match), need=MINOR)
_MATCH_COLUMNS: list[Column[SearchMatch]] = [
    words_column("Turn", place, need=MINOR),
    words_column("In a", lambda match: SAID[match.category], need=MINOR),
    words_column("Window", lambda match: "in" if match.in_window else "out", need=MINOR),
    name_column("Match", lambda match: match.excerpt or match.label),
]


def sheet(report: SearchReport) -> Iterator[Sequence[object]]:
    return rows_with(_SHEET_KEYS, map(json_object, report.matches))


def document(report: SearchReport, brief: bool, commands: Commands) -> Document:
    """List a few matches of each session for a terminal, and one table of them all for a page."""
    sessions = [list(matches) for _, matches in groupby(report.matches, lambda match: match.session)]
    title, missed = f"Search for {report.text}", may_be_missing(report)
    if not sessions:
        verdict = shared.sentences(no_match(report), missed)
        return Document(
            title, verdict=verdict, next_step="Try fewer words: they are looked for as one phrase."
        )
    matches = "1 match" if len(report.matches) == 1 else f"{len(report.matches):,} matches"
    is_cut = brief and len(sessions) > _SESSIONS_IN_TERMINAL
    verdict = shared.sentences(
        f"{matches} in {len(sessions):,} of {units.count(report.searched, 'session')}.",
        is_cut and f"These are the latest {_SESSIONS_IN_TERMINAL}: `-f md` has all.",
        missed,
    )
    if not brief:
        return Document(title, verdict=verdict, sections=[_all_matches(report, commands)])
    opens = "The command under a session opens its latest match; `--turn` takes any other."
    return Document(
        title,
        verdict=verdict,
        sections=[_one_session(matches, commands) for matches in sessions[:_SESSIONS_IN_TERMINAL]],
        next_step=opens if commands.names_sessions else "",
    )


def _latest_first(matches: Sequence[SearchMatch]) -> list[SearchMatch]:
    return sorted(matches, key=lambda match: match.time or 0)[::-1]


def _all_matches(report: SearchReport, commands: Commands) -> Section:
    table = Table(
        _latest_first(report.matches),
        [_TIME, _SESSION, *_MATCH_COLUMNS],
        notes=lambda match: [f"`{command}`"] if (command := _opening(match, commands)) else [],
        find_match=SearchPattern(" ".join(report.text.split())).parted,
    )
    intro = shared.sentences(
        "The latest comes first. Window says whether the text is still in its thread's context.",
        commands.names_sessions and "The command under a match opens it.",
    )
    return Section("", intro, table)


def _one_session(matches: Sequence[SearchMatch], commands: Commands) -> Section:
    session, latest = matches[0].session, _latest_first(matches)
    return Section(
        " · ".join(filter(None, (short_id(session.id), basename(session.project), session.title))),
        table=Table(latest, [_TIME, *_MATCH_COLUMNS], most=_MATCHES_IN_TERMINAL),
        code=list(filter(None, [_opening(latest[0], commands)])),
    )


def _session_name(match: SearchMatch) -> str:
    session = match.session
    return " · ".join(
        filter(None, (basename(session.project), shared.clipped(session.title, 40) or short_id(session.id)))
    )


def _opening(match: SearchMatch, commands: Commands) -> str:
    thread = () if match.thread == "main" else ("--thread", match.thread)
    return commands.on_session("", match.session.id, match.session.path, *thread, "--turn", str(match.turn))
