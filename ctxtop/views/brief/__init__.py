"""What must outlast a compaction or a fresh start: the brief, and the hand-off."""

from ctxtop.core.model import Session, Thread
from ctxtop.views.brief.text import brief_text, handoff_text
from ctxtop.views.brief.work import work_at


def brief(session: Session, thread: Thread | None = None, turn: int | None = None) -> str:
    """Return the instructions for a compaction, from what was known at `turn` and nothing later."""
    return brief_text(work_at(session, thread, turn))


def handoff(session: Session, thread: Thread | None = None, turn: int | None = None) -> str:
    """Return what a fresh session needs to go on, in Markdown."""
    return handoff_text(work_at(session, thread, turn))
