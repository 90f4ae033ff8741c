"""How a session is named in any list of them."""

from ctxtop.draw.line import Line
from ctxtop.report.fleet import SessionSummary
from ctxtop.report.projects import repository
from ctxtop.transcript.paths import basename


def project_cell(folder: str) -> Line:
    return [(basename(repository(folder)) or folder, "accent")]


def title_of(session: SessionSummary) -> str:
    return session.title or session.id[:8]
