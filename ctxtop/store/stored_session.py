"""A session as the history keeps it: numbers and names by local day, with no text of the conversation.

The history stores the rows of a table as JSON arrays, so a new field goes last and has a default.
"""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Protocol, TypeVar

import msgspec
from msgspec import Struct

from ctxtop.core.context import Context
from ctxtop.core.model import Finding, Session
from ctxtop.core.paths import spelled
from ctxtop.ledger.totals import Spent
from ctxtop.store.summary import Scope, SessionSummary

if TYPE_CHECKING:
    from ctxtop.analysis.recording import SessionRecording, ThreadRecording


class Dated(Protocol):
    @property
    def day(self) -> str: ...


DatedRow = TypeVar("DatedRow", bound=Dated)


class TableSource(Struct, frozen=True):
    """What a module of `tables` makes its rows from."""

    session: Session
    context: Context
    findings: Sequence[Finding]
    repository: str
    days: Mapping[str, str]
    """The local day of each request that counts for this session, by request id."""
    recordings: "Sequence[ThreadRecording]"


class StoredSession(Struct, frozen=True, gc=False):
    summary: SessionSummary
    repository: str
    encoded_outputs: bytes
    """What `outputs` decodes. As objects, the ids would be the largest part of a history in memory."""
    counted_elsewhere: frozenset[str]
    """The requests that count for another session. They are in neither `spent` nor `tables`."""
    spent: tuple[Spent, ...]
    tables: Mapping[str, bytes]
    """Each table stays JSON until it is asked for, since most commands need few of them or none."""
    prompt_at: tuple[int, int] | None = None
    """Where the first prompt is, if it stands in for a title. The prompt itself is never stored."""
    remote: str = ""
    """A digest of the URL of the session's git repository, if the client logs one."""
    compressed_recording: bytes = b""
    """What `recording` decodes. A scan loads it only for a caller that replays."""

    def outputs(self) -> dict[str, int]:
        """Return each request's output tokens by its id.

        If several sessions hold a request, these decide which session it counts for.
        """
        return msgspec.json.decode(self.encoded_outputs, type=dict[str, int])

    def recording(self) -> "SessionRecording | None":
        """Return what a replay needs, or None if the transcript was deleted before it was recorded."""
        return decoded_recording(self.compressed_recording)

    def table(self, name: str, row: type[DatedRow]) -> list[DatedRow] | None:
        """Return a table's rows, or None if the session was never analysed in a way that gives them."""
        try:
            return msgspec.json.decode(self.tables.get(name, b""), type=list[row])  # type: ignore[valid-type]
        except msgspec.DecodeError:
            return None

    def in_project(self, text: str | None) -> bool:
        return in_project(text, self.summary.project, self.repository)

    def with_summary(self, **changes: object) -> "StoredSession":
        return msgspec.structs.replace(self, summary=msgspec.structs.replace(self.summary, **changes))


Counted = list[tuple[StoredSession, list[Spent]]]
"""Some sessions, each with the part of its spending that counts."""


def decoded_recording(compressed: bytes) -> "SessionRecording | None":
    from ctxtop.analysis.recording import SessionRecording

    try:
        return msgspec.json.decode(zlib.decompress(compressed), type=SessionRecording)
    except (zlib.error, msgspec.DecodeError):
        return None


def in_project(text: str | None, project: str, repository: str) -> bool:
    """Tell whether a session's folder or repository contains the text of `--project`."""
    if not text:
        return True
    wanted = text.replace("\\", "/").casefold()
    folders = (project.replace("\\", "/"), spelled(project), repository)
    return any(wanted in f"{folder}/".casefold() for folder in folders)


def within(rows: Iterable[DatedRow], scope: Scope) -> list[DatedRow]:
    """Return the rows whose day is in the range."""
    first, last = (scope.since or date.min).isoformat(), (scope.until or date.max).isoformat()
    return [row for row in rows if first <= row.day <= last]


def in_scope(sessions: Iterable[StoredSession], scope: Scope) -> Iterator[tuple[StoredSession, list[Spent]]]:
    """Yield each session that has spent something in the range, with that spending, in a fixed order."""
    for stored in sorted(sessions, key=lambda stored: str(stored.summary.path)):
        if (spent := within(stored.spent, scope)) and stored.in_project(scope.project):
            yield stored, spent


def parts(
    sessions: Iterable[StoredSession], scope: Scope, name: str, row: type[DatedRow]
) -> list[tuple[SessionSummary, list[DatedRow] | None]]:
    """Return each session's rows of one table that are in the range."""
    tables = ((stored.summary, stored.table(name, row)) for stored, _ in in_scope(sessions, scope))
    return [(summary, rows and within(rows, scope)) for summary, rows in tables]


def encoded(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # A file name that is not UTF-8 leaves lone surrogates in a session's id, which JSON cannot hold.
        import json

        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")
