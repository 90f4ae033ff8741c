"""Reads one session for the history, and stamps it with what it depends on. Worker processes run this."""

import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from ctxtop import __version__
from ctxtop.clients.base import SessionFile
from ctxtop.clients.registry import CLIENTS, client_of
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.model import Session
from ctxtop.core.pricing.table import Prices
from ctxtop.store.history_format import HistoryEntry, HistoryRow, RowDetails, to_details, to_row
from ctxtop.store.spend import stored_from_usage
from ctxtop.store.stored_session import StoredSession
from ctxtop.store.summary import SessionSummary
from ctxtop.views.days import zone

USAGE_SPEED_UP = 8
"""Reading only a session's usage is about this many times faster than analysing it."""

JobResult = tuple[HistoryRow, RowDetails] | str
"""The session as it will be stored, or why it could not be read."""


class Stamps:
    """Makes short texts that change whenever something does that a stored session depends on."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._memo: dict[object, object] = {}
        settings = context.settings
        tables = (settings.thresholds, settings.dials, settings.prices, settings.aliases)
        chosen = (settings.window, sorted(settings.muted), [sorted(it.items()) for it in tables], zone())
        self.analysis = f"{__version__} {_code_checksum()} {_digest(repr(chosen))}"
        """This covers the release, its code and price table, and the user's settings and time zone."""

    def files(self, file: SessionFile) -> str:
        """Stamp the session's files. The result of `sources` starts with this."""
        return f"{file.size} {_digest(file.signature)} "

    def sources(self, file: SessionFile, summary: SessionSummary) -> str:
        """Stamp the session's files, and the client's settings that decide its window and its baseline."""
        client = CLIENTS[file.client]
        settings = client.stamp(file.path, summary.project, summary.model, self._context, self._memo)
        return self.files(file) + _digest(repr(settings))


class ScanJob(Struct, frozen=True):
    file: SessionFile
    counted_elsewhere: frozenset[str]
    likely_parents: Sequence[Path] = ()
    """The requests of these sessions are assumed to count elsewhere too."""


class JobRunner(Struct, frozen=True):
    context: Context
    stamps: Stamps
    usage_only: bool

    def run(self, job: ScanJob, session: Session | None = None) -> JobResult:
        """Read the job's session, unless it is given."""
        try:
            return self._read_usage(job) if self.usage_only else self._analyse(job, session)
        except UserError as error:
            return str(error)
        except Exception as error:  # one session must not cost the user all the others
            return f"{job.file.path}: {type(error).__name__}: {error}"

    def _read_usage(self, job: ScanJob) -> JobResult:
        file, prices = job.file, self.context.prices
        usage = CLIENTS[file.client].usage(file.path, prices)
        stored, charges = stored_from_usage(
            file.path, file.client, usage, prices, file.modified, job.counted_elsewhere
        )
        entry = HistoryEntry(stored, self.stamps.files(file), priced=self.stamps.analysis)
        return to_row(entry), to_details(charges)

    def _analyse(self, job: ScanJob, session: Session | None) -> JobResult:
        from ctxtop.ledger.session import read_session
        from ctxtop.store.analysed_session import stored_from_session

        file, ceded, stamps = job.file, job.counted_elsewhere, self.stamps
        for parent in job.likely_parents:
            with suppress(UserError):
                usage = CLIENTS[file.client].usage(parent, self.context.prices)
                ceded |= {charge.request.id for charge in usage.charges}
        session = session or read_session(file.path, self.context)
        stored, charges = stored_from_session(session, self.context, file.modified, ceded)
        entry = HistoryEntry(stored, stamps.sources(file, stored.summary), stamps.analysis, stamps.analysis)
        return to_row(entry), to_details(charges, stored.compressed_recording)


def usage_alone(path: Path, prices: Prices) -> StoredSession:
    """Read the usage of one whole session, including any history that it copied from another."""
    client = client_of(path)
    usage = client.usage(path, prices)
    stored, _ = stored_from_usage(path, client.name, usage, prices, client.stat(path).modified)
    return titled(stored)


def titled(stored: StoredSession) -> StoredSession:
    """Give a session that has no title its first prompt, which is read from the transcript."""
    summary = stored.summary
    if summary.title or stored.prompt_at is None:
        return stored
    offset, block = stored.prompt_at
    labels = CLIENTS[summary.client].labels_at(summary.path, offset)
    return stored.with_summary(title=labels[block]) if block < len(labels) else stored


@cache
def _code_checksum(folder: str = os.path.dirname(os.path.dirname(__file__))) -> str:
    """Return a checksum of the whole package, so nobody has to decide which changes affect the history."""
    checksum = 0
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".toml")) and entry.is_file():
            with open(entry, "rb", buffering=0) as file:
                checksum = zlib.crc32(file.readall(), checksum)
        elif entry.name != "__pycache__" and entry.is_dir():
            checksum = zlib.crc32(_code_checksum(entry.path).encode(), checksum)
    return f"{checksum:08x}"


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
