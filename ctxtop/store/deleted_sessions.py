"""Keeps what only the history still has: deleted sessions, and requests that a transcript has lost."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ctxtop.clients import registry
from ctxtop.clients.base import MAIN
from ctxtop.clients.usage import Charge, SessionUsage
from ctxtop.clients.walk import Walk
from ctxtop.core.context import Context
from ctxtop.core.model import GivenTitle
from ctxtop.core.pricing.table import Prices
from ctxtop.store.history import History
from ctxtop.store.history_format import (
    HistoryEntry,
    HistoryRow,
    RowDetails,
    charges_in,
    from_row,
    names_in,
    to_details,
    to_row,
)
from ctxtop.store.spend import recounted, stored_from_usage
from ctxtop.store.stored_session import StoredSession
from ctxtop.store.summary import SessionSummary

_ROWS_AT_ONCE = 100
"""Rows are decoded in batches, so that their JSON is never all in memory."""


def is_deleted(path: Path) -> bool:
    """Tell whether a transcript is known to be absent or empty.

    This is not known if it lies in a folder that cannot be read, or behind a link that leads nowhere.
    """
    try:
        return not registry.stat(path).size
    except (FileNotFoundError, NotADirectoryError):
        return os.path.exists(next((part for part in (path, *path.parents) if os.path.lexists(part)), ""))
    except (OSError, ValueError):
        return False


def read_entries(
    history: History, paths: Sequence[Path], prices: Prices
) -> tuple[dict[Path, HistoryEntry], list[Path]]:
    """Return the entries, and the paths of rows past repair. A damaged row is rebuilt from its requests."""
    found, past_repair = {}, []
    batches = (paths[at : at + _ROWS_AT_ONCE] for at in range(0, len(paths), _ROWS_AT_ONCE))
    for path, row in (pair for batch in batches for pair in history.rows(batch).items()):
        try:
            found[path] = from_row(row)
        except (ValueError, TypeError):
            if (charges := history.charges(path, prices)) is None:
                past_repair.append(path)
            else:
                found[path] = _rebuilt(path, row, charges, prices)
    return found, past_repair


def _rebuilt(path: Path, row: HistoryRow, charges: list[Charge], prices: Prices) -> HistoryEntry:
    name = names_in(row).get
    client = registry.CLIENTS.get(name("client", "")) or registry.client_of(path)
    usage = SessionUsage(charges, name("project", ""), GivenTitle(name("title", "")), name("branch", ""), 0)
    stored, _ = stored_from_usage(path, client.name, usage, prices, modified=0)
    return HistoryEntry(stored.with_summary(id=name("id") or stored.summary.id))


def only_in_history(
    not_found: Iterable[HistoryEntry], walk: Walk, history: History, context: Context, stamp: str
) -> list[StoredSession]:
    """Return the deleted and the unreadable among the sessions that a walk missed, at today's prices."""
    passed_over = {note.rpartition(": ")[0] for note in walk.passed_over}
    sessions = []
    for entry in not_found:
        stored, path = entry.stored, entry.stored.summary.path
        if context.client not in (None, stored.summary.client):
            continue
        deleted = is_deleted(path) or os.path.isdir(path)
        if not (deleted or entry.rebuilt or _is_hidden(path, walk, passed_over)) and registry.exists(path):
            continue  # it was found by another name, or as part of another session
        if entry.priced not in (stamp, "") and (charges := history.charges(path, context.prices)) is not None:
            stored = recounted(stored, charges, context.prices)
            history.revise(to_row(replace(entry, stored=stored, priced=stamp)))
        outdated, unanalysed = entry.analysed != stamp, not entry.analysed
        sessions.append(
            stored.with_summary(deleted=deleted, outdated=outdated, has_unanalysed_requests=unanalysed)
        )
    return sessions


def _is_hidden(path: Path, walk: Walk, passed_over: Collection[str]) -> bool:
    return str(path) in passed_over or any(str(folder) in walk.unreadable for folder in path.parents)


def with_earlier_data(
    before: HistoryEntry, now: HistoryEntry, details: RowDetails, history: History, context: Context
) -> tuple[HistoryEntry, RowDetails]:
    """Add to a session that has just been read whatever only its earlier entry has."""
    old, new = before.stored, now.stored
    old_ids, new_ids = old.outputs().keys(), new.outputs().keys()
    if old.tables and (new.summary.usage_only or (old_ids and not new_ids)):
        # The transcript may be deleted before it is analysed again, and older tables are better than none.
        new = new.with_summary(usage_only=False, project=new.summary.project or old.summary.project)
        new = replace(new, repository=old.repository, tables=old.tables)
        covers_all = old_ids >= new_ids
        now = replace(now, stored=new, analysed=now.analysed or (before.analysed if covers_all else ""))
        path = old.summary.path
        recording = old.compressed_recording or history.recordings([path]).get(path, b"")
        details = replace(details, recording=recording)
    same_files = before.sources.rpartition(" ")[0] == now.sources.rpartition(" ")[0]
    missing = old_ids - new_ids
    if missing and context.settings.keep_deleted and (old.summary.lost_requests or not same_files):
        new, details = _with_lost_requests(old, new, missing, details, history, context.prices)
        now = replace(now, stored=new)
    return now, details


def _with_lost_requests(
    old: StoredSession,
    new: StoredSession,
    missing: Collection[str],
    details: RowDetails,
    history: History,
    prices: Prices,
) -> tuple[StoredSession, RowDetails]:
    earlier = history.charges(old.summary.path, prices)
    if earlier is None:
        return new.with_summary(skipped_lines=len(missing)), details
    charges = charges_in(details, prices)
    if any(charge.request.purpose == "remainder" for charge in charges):
        return new, details  # the client itself keeps the sum of the requests that it has deleted
    # If there is still a request at the same time, another release has only given it another id.
    present = {charge.request.timestamp or charge.request.message_id for charge in charges}
    gone = (charge for charge in earlier if charge.request.id in missing)
    lost = [charge for charge in gone if (charge.request.timestamp or charge.request.id) not in present]
    if not lost:
        return new, details
    new = new.with_summary(
        started=old.summary.started,
        ended=max(old.summary.ended, new.summary.ended if charges else 0),
        lost_requests=len(lost),
        absent_subagents=_still_absent(old.summary, new.summary, lost, charges),
    )
    return recounted(new, lost + charges, prices), to_details(lost + charges, details.recording)


def _still_absent(
    old: SessionSummary, new: SessionSummary, lost: Iterable[Charge], present: Iterable[Charge]
) -> tuple[str, ...]:
    """Leave out the subagents whose transcripts were deleted after they were read, as those still count."""
    counted = {charge.thread for charge in lost} - {charge.thread for charge in present} - {MAIN, "", None}
    newly_absent_first = sorted(new.absent_subagents, key=set(old.absent_subagents).__contains__)
    return tuple(newly_absent_first[len(counted) :])
