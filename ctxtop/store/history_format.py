"""Converts a session to one row of the history, and back.

The table `sessions` has one row for each transcript, and `PRAGMA user_version` gives the format. Every later
release must open what a released one wrote: `core.migrations` converts the older formats, and `tests/store`
keeps a file of each. The columns of format 3 are:

    path, repository            The transcript, as the file system's bytes, and its project.
    sources, analysed, priced   The stamps that `HistoryEntry` describes.
    summary                     `SessionSummary` as a JSON object, with `prompt_at` and `remote`.
    outputs, ceded              Output tokens by request id, and the ids that count for another session.
    spent                       Rows of `Spent`.
    sums, saved, tables         The rows of each module in `store.tables`; in `tables`, by the module's name.
    checksum                    The CRC-32 of the columns above.
    requests, requests_checksum Rows of `_StoredRequest`, and their CRC-32.
    recording                   `SessionRecording` as JSON, compressed with zlib.

A row is a JSON array of its Struct's fields, so a new field goes last and has a default.
"""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, convert, json
from msgspec.structs import astuple, replace

from ctxtop.clients.usage import Charge
from ctxtop.core.model import Purpose, Request, Usage
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger.totals import Spent
from ctxtop.store.stored_session import StoredSession, encoded
from ctxtop.store.summary import SessionSummary

_UNSTORED = ("path", "named", "liveness", "deleted", "outdated", "has_unanalysed_requests")
_SUMMARY_FIELDS = [name for name in SessionSummary.__struct_fields__ if name not in _UNSTORED]


class HistoryRow(Struct, frozen=True, gc=False):
    """The columns that every command reads. `HistoryEntry` and `StoredSession` explain them."""

    path: bytes
    sources: bytes
    analysed: bytes
    priced: bytes
    repository: bytes
    summary: bytes
    outputs: bytes
    ceded: bytes
    spent: bytes
    sums: bytes
    saved: bytes
    tables: bytes
    """All tables other than `sums` and `saved`, which have had their own columns since format 1."""
    checksum: int
    """SQLite keeps no checksum, so a changed digit would otherwise be believed."""

    def expected_checksum(self) -> int:
        checksum = 0
        for column in astuple(self)[:-1]:
            checksum = zlib.crc32(column, checksum)
        return checksum


class RowDetails(Struct, frozen=True, gc=False):
    """The large columns, which are read only when the sums by day are not enough."""

    requests: bytes
    requests_checksum: int
    recording: bytes = b""
    """What a replay needs, compressed with zlib, which adds its own checksum. Empty if there is none."""


class HistoryEntry(Struct, frozen=True, gc=False):
    """A stored session, with the stamps that tell whether it is still current."""

    stored: StoredSession
    sources: str = ""
    """The state of the session's files, and of the client's settings for it, when it was read."""
    analysed: str = ""
    """The stamp under which the tables were made. Empty if they lack the latest requests."""
    priced: str = ""
    """The stamp under which `spent` and the totals were made."""

    @property
    def rebuilt(self) -> bool:
        """Whether it was made from the requests of a damaged row, so that its names may be wrong."""
        return not self.sources


class _StoredRequest(Struct, array_like=True, gc=False):
    id: str
    timestamp: float | None
    model: str
    is_turn: bool
    complete: bool
    usages: list[list[Any]]
    thread: str | None = None
    branch: str = ""
    purpose: Purpose = "turn"


def to_row(entry: HistoryEntry) -> HistoryRow:
    stored, tables = entry.stored, dict(entry.stored.tables)
    summary = {name: getattr(stored.summary, name) for name in _SUMMARY_FIELDS}
    summary |= {"prompt_at": stored.prompt_at, "remote": stored.remote}
    if not stored.summary.named:
        summary["title"] = ""
    row = HistoryRow(
        path=os.fsencode(stored.summary.path),
        sources=entry.sources.encode(errors="replace"),
        analysed=entry.analysed.encode(errors="replace"),
        priced=entry.priced.encode(errors="replace"),
        repository=stored.repository.encode(errors="replace"),
        summary=encoded(summary),
        outputs=stored.encoded_outputs,
        ceded=encoded(sorted(stored.counted_elsewhere)),
        spent=encoded(stored.spent),
        sums=tables.pop("sums", b""),
        saved=tables.pop("saved", b""),
        tables=encoded({name: Raw(rows) for name, rows in tables.items()}),
        checksum=0,
    )
    return replace(row, checksum=row.expected_checksum())


def from_row(row: HistoryRow) -> HistoryEntry:
    """Decode a row. Raises ValueError or TypeError if it is damaged."""
    if row.expected_checksum() != row.checksum:
        raise ValueError("wrong checksum")
    summary = json.decode(row.summary)
    unstored = {"path": Path(os.fsdecode(row.path)), "named": bool(summary["title"])}
    tables = {"sums": row.sums, "saved": row.saved, **json.decode(row.tables or b"{}", type=dict[str, Raw])}
    stored = StoredSession(
        summary=convert(summary | unstored, SessionSummary),
        repository=row.repository.decode(),
        encoded_outputs=row.outputs,
        counted_elsewhere=json.decode(row.ceded, type=frozenset[str]),
        spent=json.decode(row.spent, type=tuple[Spent, ...]),
        tables={name: bytes(rows) for name, rows in tables.items() if rows},
        prompt_at=summary["prompt_at"] and tuple(summary["prompt_at"]),
        remote=summary.get("remote", ""),
    )
    return HistoryEntry(stored, row.sources.decode(), row.analysed.decode(), row.priced.decode())


def names_in(row: HistoryRow) -> dict[str, str]:
    """Return the texts that are left in a damaged row's summary. Its numbers cannot be trusted."""
    try:
        return {key: text for key, text in json.decode(row.summary, type=dict).items() if type(text) is str}
    except (ValueError, TypeError):
        return {}


def to_details(charges: Iterable[Charge], recording: bytes = b"") -> RowDetails:
    rows = []
    for charge in charges:
        request, usages = charge.request, [astuple(usage) for usage in charge.request.usages]
        head = request.id, request.timestamp, charge.model, charge.is_turn, request.complete
        rows.append((*head, usages, charge.thread, request.branch, request.purpose))
    text = encoded(rows)
    return RowDetails(text, zlib.crc32(text), recording)


def charges_in(details: RowDetails, prices: Prices) -> list[Charge]:
    """Decode the requests, and price them. Raises ValueError or TypeError if they are damaged."""
    if zlib.crc32(details.requests) != details.requests_checksum:
        raise ValueError("wrong checksum")
    charges = []
    for row in json.decode(details.requests, type=list[_StoredRequest]):
        usages = tuple([Usage(*usage) for usage in row.usages])
        cost = prices.cost(usages, row.timestamp)
        request = Request(row.id, row.timestamp, usages, cost, row.complete, row.branch, row.purpose)
        charges.append(Charge(request, row.model, row.is_turn, row.thread))
    return charges
