"""The answer of `ctxtop ls`: the sessions on disk, one by one."""

from collections.abc import Sequence
from typing import Annotated

from ctxtop.core.answers import Answer, Count, Internal, Time
from ctxtop.core.model import Liveness, Totals
from ctxtop.reports.identity import SessionIdentity
from ctxtop.store.listing import resume_command
from ctxtop.store.summary import Gap, SessionSummary, TopFinding


class ListedSession(SessionIdentity, frozen=True):
    branch: str
    model: Annotated[str, "model"]
    liveness: Liveness
    started: Time
    ended: Time
    turns: Count
    subagents: Count
    context_tokens: Count | None
    """What the window holds now."""
    context_estimated: bool
    peak_tokens: Count | None
    gauge: Count
    """The window that the client works with, which may be smaller than the model's."""
    compact_at: Count | None
    totals: Totals
    top_finding: TopFinding | None
    skipped_lines: Count
    absent_subagents: Count
    """The subagents that have no transcript. With these or skipped lines, `totals` may lack requests."""
    resume: str | None
    """The command that resumes the session. Null while it runs."""
    lacking: Internal[bool]


class ListingReport(Answer, frozen=True):
    """ctxtop ls"""

    sessions: Sequence[ListedSession]
    """The newest comes first."""
    gaps: Sequence[Gap]


def listed_session(summary: SessionSummary, *, with_resume: bool = True) -> ListedSession:
    """Describe a session. A table shows no resume command, and leaving that out saves disk access."""
    return ListedSession.of(
        summary,
        branch=summary.branch,
        model=summary.model,
        liveness=summary.liveness,
        started=summary.started,
        ended=summary.ended,
        turns=summary.turns,
        subagents=summary.subagents,
        context_tokens=summary.size,
        context_estimated=summary.estimated,
        peak_tokens=summary.peak,
        gauge=summary.gauge,
        compact_at=summary.compact_at,
        totals=summary.totals,
        top_finding=summary.top_finding,
        skipped_lines=summary.skipped_lines,
        absent_subagents=len(summary.absent_subagents),
        resume=resume_command(summary) if with_resume else None,
        lacking=summary.lacking,
    )
