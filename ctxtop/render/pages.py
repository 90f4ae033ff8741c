"""A fleet's HTML page, with the reports of its costliest sessions inside it.

People pass this page on as a page of sums. So unless they ask for whole pages, it holds no prompt, not even
as a session's title, and the reports that it carries are redacted.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.draw.units import count
from ctxtop.ledger.session import read_session
from ctxtop.render import REDACTED
from ctxtop.render.commands import Commands
from ctxtop.render.document import Document
from ctxtop.render.documents import fleet, session
from ctxtop.render.documents.fleet_tables import counted_part
from ctxtop.render.documents.shared import ROWS
from ctxtop.reports.fleet import FleetReport, FleetSession
from ctxtop.reports.session import SessionReport
from ctxtop.views.redaction.redact import redact
from ctxtop.views.session import SessionAnalysis, analyse


def pages_of(report: FleetReport, context: Context) -> Iterator[SessionAnalysis]:
    """Analyse the costliest sessions whose transcripts are still there."""
    for row in report.sessions[:ROWS]:
        with suppress(UserError):
            yield analyse(read_session(row.path, context), context.settings)


def fleet_page(
    report: FleetReport, pages: Sequence[SessionAnalysis], commands: Commands, *, whole: bool, redacted: bool
) -> Document:
    if not whole:
        rows = (row if row.summary.named else replace(row, title="") for row in report.sessions)
        report = replace(report, sessions=tuple(rows))
    listed = {row.path: row for row in report.sessions}
    carried = [
        (str(page.session.path), _carried(page, listed[page.session.path], commands, whole, redacted))
        for page in pages
    ]
    notices = [disclosure(len(pages))] if whole and not redacted else []
    return replace(fleet.document(report, False, commands), pages=carried, notices=notices)


def disclosure(pages: int) -> str:
    return f"The file also holds the reports of {count(pages, 'session')}, with their prompts and commands."


def _carried(
    page: SessionAnalysis, row: FleetSession, commands: Commands, whole: bool, redacted: bool
) -> Document:
    notices = [REDACTED] if redacted else []
    if not (whole or redacted):
        # It keeps the names under which the fleet's own table lists it.
        page = redact(page)
        named = replace(page.session, id=row.id, title=row.title, project=row.project, path=row.path)
        page = replace(page, session=named)
        notices.append(
            "This page is redacted: below its heading, it leaves out prompts, commands and file names. "
            f"`{commands.on_session('report', row.id, row.path)}` has them."
        )
    if part := counted_part(row):
        notices.append(f"This page covers the whole session. {part}")
    return replace(session.document(SessionReport(page), False, commands), notices=notices)
