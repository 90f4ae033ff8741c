"""Decides which of the history's rows belong to which folders, though folders move or are deleted."""

import os
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.clients import registry
from ctxtop.core.context import Context
from ctxtop.core.paths import basename
from ctxtop.core.pricing.table import Prices
from ctxtop.store import discovery
from ctxtop.store.deleted_sessions import read_entries
from ctxtop.store.gaps import DAMAGED_ROW, MOVED_FOLDER
from ctxtop.store.history import History
from ctxtop.store.history_format import HistoryEntry, to_details, to_row
from ctxtop.store.stored_session import StoredSession, encoded
from ctxtop.store.summary import Gap
from ctxtop.views.days import local_day
from ctxtop.views.projects import is_outside_worktree


class HistoryOfRoots(Struct, frozen=True):
    entries: dict[Path, HistoryEntry]
    elsewhere: list[HistoryEntry]
    """The entries of other folders whose transcripts are gone."""
    past_repair: list[Path]


def history_of(
    roots: Sequence[Path], history: History, paths: Sequence[Path], on_disk: Iterable[Path], prices: Prices
) -> HistoryOfRoots:
    """Read the roots' rows. One with a damaged path counts too, if the history knows no other folder."""
    own = set(belonging(paths, roots, on_disk))
    wanted = [path for path in paths if path in own or not _is_there(path)]
    found, past_repair = read_entries(history, wanted, prices)
    misplaced = {path for path, entry in found.items() if entry.rebuilt and not _has_plausible_path(entry)}
    if own.union(misplaced, past_repair).issuperset(paths):
        own |= misplaced
    elsewhere = [found.pop(path) for path in list(found) if path not in own]
    return HistoryOfRoots(found, elsewhere, past_repair)


def _is_there(path: Path) -> bool:
    return registry.exists(path) and not os.path.isdir(path)


def _has_plausible_path(entry: HistoryEntry) -> bool:
    summary = entry.stored.summary
    return summary.id in summary.path.name and os.path.exists(summary.path.parent)


def follow_links(
    known: dict[Path, HistoryEntry], on_disk: Collection[Path], history: History, prices: Prices
) -> None:
    """Give a transcript that is found under a new name its old row, which may have requests that it lost."""
    old = [entry for path, entry in known.items() if path not in on_disk and _is_there(path)]
    new = {os.path.realpath(path): path for path in on_disk if path not in known} if old else {}
    for entry in sorted(old, key=lambda entry: len(entry.stored.outputs())):
        old_path = entry.stored.summary.path
        path = new.get(os.path.realpath(old_path))
        if path and (charges := history.charges(old_path, prices)):
            known[path] = HistoryEntry(entry.stored.with_summary(path=path), sources="to be read")
            history.add(to_row(known[path]), to_details(charges))


def left_out(
    elsewhere: Iterable[HistoryEntry],
    counted: Iterable[StoredSession],
    roots: Sequence[Path],
    context: Context,
) -> list[Gap]:
    """Return gaps for the stored sessions that may belong to these roots, though nothing shows that they do.

    A folder that has vanished may be where the user's sessions used to be. With `--dir` it does not matter.
    """
    are_usual = list(roots) == discovery.roots(context.settings.dirs, context.environ, context.client)
    last_days: dict[tuple[str, Path], date] = {}
    ids = cache(lambda: {id for stored in counted for id in stored.outputs()})
    for entry in elsewhere:
        summary = entry.stored.summary
        # The nearest folder is skipped, because clients remove a project's empty folder themselves.
        gone = [folder for folder in summary.path.parents[1:] if not os.path.lexists(folder)]
        if entry.rebuilt or (are_usual and gone):
            key = (DAMAGED_ROW, summary.path) if entry.rebuilt else (MOVED_FOLDER, gone[-1])
            if context.client in (None, summary.client) and not ids().issuperset(entry.stored.outputs()):
                last_days[key] = max(last_days.get(key, date.min), local_day(summary.ended))
    return [Gap(reason, str(path), day) for (reason, path), day in last_days.items()]


def belonging(stored: Collection[Path], roots: Sequence[Path], on_disk: Iterable[Path] = ()) -> list[Path]:
    """Return the paths that are under the roots, or under a folder that has since been moved to one."""
    tops = {str(root) for root in roots}

    @cache
    def inside(folder: str) -> bool:
        above = os.path.dirname(folder)
        return folder in tops or (above != folder and inside(above)) or os.path.realpath(folder) in tops

    if outside := {path for path in stored if not inside(os.path.dirname(path))}:
        tops |= _former_roots(outside, roots, {*on_disk, *stored} - outside)
        inside.cache_clear()
    return [path for path in stored if inside(os.path.dirname(path))]


def _former_roots(outside: Iterable[Path], roots: Sequence[Path], inside: Iterable[Path]) -> set[str]:
    """Return the folders that are gone, and that held a transcript at the same place as a root now does."""
    tops = [root.parts for root in roots]
    places = {path.parts[len(top) :] for path in inside for top in tops if path.parts[: len(top)] == top}
    splits = ((old.parts[:at], old.parts[at:]) for old in outside for at in range(1, len(old.parts)))
    return {
        str(Path(*former))
        for former, place in splits
        if place in places and not os.path.lexists(Path(*former, *place[:-1][:1]))
    }


def with_worktrees_joined(sessions: Sequence[StoredSession]) -> tuple[StoredSession, ...]:
    """Give the sessions of a deleted worktree the repository of another session with the same git remote."""
    checkouts: dict[str, set[str]] = {}
    for stored in sessions:
        if stored.remote and stored.repository and not is_outside_worktree(stored.repository):
            checkouts.setdefault(stored.remote, set()).add(stored.repository)

    def joined(stored: StoredSession) -> StoredSession:
        if stored.remote not in checkouts or not is_outside_worktree(stored.repository):
            return stored
        name = basename(stored.repository)
        repository = min(checkouts[stored.remote], key=lambda it: (basename(it) != name, len(it), it))
        # In the tables, a file's name is a JSON string that starts with the repository.
        old, new = (encoded(f"{it}/").removesuffix(b'"') for it in (stored.repository, repository))
        tables = {table: rows.replace(old, new) for table, rows in stored.tables.items()}
        return replace(stored, repository=repository, tables=tables)

    return tuple(map(joined, sessions))
