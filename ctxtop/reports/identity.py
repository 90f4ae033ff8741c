"""The fields by which an answer says which session it is about."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from msgspec import Struct

from ctxtop.core.model import Session
from ctxtop.store.summary import SessionSummary

if TYPE_CHECKING:
    from ctxtop.views.redaction.names import Names


class SessionIdentity(Struct, frozen=True):
    id: str
    project: Annotated[str, "project"]
    """The working folder."""
    title: str
    path: Path
    client: Annotated[str, "own"]

    @classmethod
    def of(cls, session: Session | SessionSummary, /, **more: Any) -> Self:
        """Take these fields from a session, and a subclass's own fields from `more`."""
        return cls(session.id, session.project, session.title, session.path, session.client, **more)

    def redacted_id(self, names: "Names") -> str:
        return names.of("session", str(self.path))

    def redacted_path(self, names: "Names") -> Path:
        return Path(f"{self.redacted_id(names)}.jsonl")
