"""The table of `ctxtop ls`."""

import time
from collections.abc import Sequence

from ctxtop.core.paths import basename
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.draw.line import clip_text
from ctxtop.draw.units import UNKNOWN, about, cost, percent, tokens
from ctxtop.render.document import Table
from ctxtop.render.documents.shared import local_time
from ctxtop.render.formats import text
from ctxtop.reports.listing import ListedSession
from ctxtop.store.discovery import short_ids

_NARROW, _TINY = 72, 50


def listing_lines(sessions: Sequence[ListedSession], width: int) -> list[str]:
    ids = short_ids({session.id for session in sessions})
    mixed = len({session.client for session in sessions}) > 1
    # Whole columns go before an id or a date is cut, which would leave it useless.
    if_narrow, if_tiny = (MINOR if width < least else 0 for least in (_NARROW, _TINY))
    # The table would give the project as much room as the title, which says more.
    project_room = max(width // 7, 10)
    client: Column[ListedSession] = words_column("Client", lambda it: it.client, need=if_narrow)
    columns: list[Column[ListedSession]] = [
        words_column("Session", lambda it: ids[it.id]),
        words_column("Last turn", _last_turn, need=if_tiny),
        number_column("Context", lambda it: _context(it, as_share=False), need=MINOR if mixed else if_narrow),
        number_column("Full", lambda it: _context(it, as_share=True)),
        number_column("Cost", lambda it: cost(it.totals, it.lacking)),
        *([client] if mixed else []),
        name_column("Project", lambda it: clip_text(basename(it.project), project_room), need=if_narrow),
        name_column("Title", lambda it: it.title),
        number_column("Turns", lambda it: f"{it.turns:,}", need=MINOR),
        words_column(
            "Top finding",
            lambda it: rule_title(it.top_finding.rule) if it.top_finding else _pending(it),
            need=MINOR,
        ),
    ]
    return list(text.table(Table(sessions, columns), width))


def _pending(session: ListedSession) -> str:
    """Return an ellipsis for a session that has not been analysed yet."""
    return "…" if session.context_tokens is None and session.turns else ""


def _context(session: ListedSession, as_share: bool) -> str:
    if (size := session.context_tokens) is None:
        return _pending(session) or UNKNOWN
    figure = percent(size / session.gauge) if as_share else tokens(size)
    return about(figure) if session.context_estimated else figure


def _last_turn(session: ListedSession) -> str:
    if session.liveness != "ended":
        return session.liveness
    day = local_time(session.ended, "%Y-%m-%d")
    return local_time(session.ended, "%H:%M") if day == local_time(time.time(), "%Y-%m-%d") else day
