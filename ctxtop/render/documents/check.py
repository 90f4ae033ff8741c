"""A session against its limits, short enough for a comment on a pull request."""

from msgspec.structs import replace

from ctxtop.draw.columns import Column, words_column
from ctxtop.draw.units import count
from ctxtop.render import REDACTED
from ctxtop.render.commands import Commands
from ctxtop.render.document import Document, Section, Table
from ctxtop.render.documents import bill, shared
from ctxtop.reports.check import CheckOutcome, CheckReport
from ctxtop.store.discovery import short_id

_RESULTS = {"ok": "ok", "fail": "FAIL", "unknown": "unknown"}
_TITLES = {"ok": "passed", "fail": "failed", "unknown": "could not be completed"}
_ROWS = 25
_COLUMNS: tuple[Column[CheckOutcome], ...] = (
    words_column("Limit", lambda outcome: outcome.limit),
    words_column("Result", lambda outcome: _RESULTS[outcome.state]),
    words_column("Detail", lambda outcome: outcome.message),
)


def document(report: CheckReport, brief: bool, commands: Commands) -> Document:
    # Each limit's first row comes before any second one, so that cutting the table hides no limit.
    firsts = {outcome.limit: outcome for outcome in reversed(report.checks)}
    ranked = sorted(report.checks, key=lambda outcome: outcome is not firsts[outcome.limit])
    first_with_fix = {outcome.fix: outcome for outcome in reversed(ranked) if outcome.fix}

    def fix(outcome: CheckOutcome) -> list[str]:
        if outcome.fix and first_with_fix[outcome.fix] is outcome:
            return [f"Fix for turn {outcome.turn}: {outcome.fix}"]
        return []

    table = Table(ranked, _COLUMNS, notes=fix, most=_ROWS)
    costs = replace(bill.parts_section(report.bill, report.totals, report.unread), folded=True)
    return Document(
        title=f"ctxtop check {_TITLES[report.state]}",
        facts=[f"session {short_id(report.session.id)}", count(report.turns, "turn")],
        notices=() if commands.names_sessions else (REDACTED,),
        figures=[shared.cost_figure(report.totals, report.unread)],
        sections=shared.filled([Section("", table=table), costs]),
        next_step=_next_step(report, commands),
    )


def plain_lines(report: CheckReport, commands: Commands) -> list[str]:
    """Return one line for each outcome, however long, for `grep`."""
    outcomes = (f"{_RESULTS[it.state]:<8}{it.limit}: {it.message}" for it in report.checks)
    return [f"session {report.session.id}", *outcomes, f"Next: {_next_step(report, commands)}"]


def _next_step(report: CheckReport, commands: Commands) -> str:
    command = commands.on_session("report", report.session.id, report.session.path)
    opens = f"`{command}`" if command else "The session's own report"
    return f"{opens} shows what filled the context, and what would help."
