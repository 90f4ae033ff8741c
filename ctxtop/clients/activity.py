"""What a running session is doing, according to its client."""

import time
from typing import Literal

from msgspec import Struct

Wait = Literal["prompt", "question", "permission"]

_PERIOD_SECONDS = 5


def period() -> int:
    """Return a number that changes every few seconds, as a cache key for slow searches of the system."""
    return int(time.monotonic() // _PERIOD_SECONDS)


class Activity(Struct, frozen=True):
    state: Literal["live", "waiting"]
    waiting_for: Wait | None = None
    """None while the session works, and when the client does not say what it waits for."""
    since: float | None = None
    """When the session began to work or to wait."""
    folder: str = ""
    """The session's working folder."""
    lead: str = ""
    """For a teammate that has its own transcript, the id of the session that leads its team."""
    pid: int | None = None
    """The process that runs the session, if this machine can see it."""
    started: float | None = None
    """When that process started."""
    confirmed: bool = True
    """False if `state` is a guess. The board then goes by the end of the transcript."""

    @property
    def held_up(self) -> bool:
        """Whether the session cannot go on without an answer from the user."""
        return self.waiting_for in ("permission", "question")

    def describe(self, subject: str = "") -> str:
        """Say what the session is doing. `subject` is its question, or else the call that is under way."""
        match self.state, self.waiting_for:
            case "live", _:
                return subject or "working"
            case _, "permission":
                return f"wants to run: {subject}" if subject else "needs permission"
            case _, "question":
                return f"asks: {subject}" if subject else "has a question"
            case _, "prompt":
                return "idle" if self.lead else "your turn"
        return "waiting"
