"""The open session as the screen gets it: frozen, with the thread that was asked for."""

from msgspec import Struct

from ctxtop.clients.activity import Activity
from ctxtop.core.model import Liveness, Session
from ctxtop.live.followed_session import FollowedSession
from ctxtop.views.timeline import Timeline, timeline_of


class Wanted(Struct, frozen=True, eq=False):
    """The place at which to open a session, by default its end. No two are equal: each is a new request."""

    thread: str | None = None
    turn: int | None = None


class Snapshot(Struct, frozen=True):
    session: Session
    timeline: Timeline
    activity: Activity | None
    loaded: float
    """The share of the transcripts that has been read, from 0 to 1."""
    wanted: Wanted

    @property
    def liveness(self) -> Liveness:
        return self.activity.state if self.activity else "ended"

    @property
    def not_found(self) -> str:
        """What to say if the place that was wanted is not there."""
        thread, wanted = self.timeline.thread, self.wanted
        if wanted.thread not in (None, thread.id):
            return f"This session has no thread {wanted.thread}, so this is the main one."
        turns = len(thread.turns)
        return f"This thread ends at turn {turns:,}." if (wanted.turn or 0) > turns + 1 else ""


def snapshot_of(
    followed: FollowedSession, wanted: Wanted, activity: Activity | None, last: Snapshot | None
) -> Snapshot | None:
    """Return a new snapshot, or `last` itself if nothing has changed."""
    session, same = followed.session, last if last and last.wanted is wanted else None
    if session is None or (same and same.session is session and same.activity == activity):
        return last
    thread = next((thread for thread in session.threads if thread.id == wanted.thread), session.main)
    return Snapshot(
        session, timeline_of(thread, same.timeline if same else None), activity, followed.loaded, wanted
    )
