"""Lists every session under some roots. What the history no longer describes is read on every core."""

import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.clients.base import SessionFile
from ctxtop.clients.walk import Walk
from ctxtop.core.context import Context
from ctxtop.core.messages import message
from ctxtop.core.model import Session
from ctxtop.store import moved_folders
from ctxtop.store.deleted_sessions import is_deleted, only_in_history, with_earlier_data
from ctxtop.store.gaps import DAMAGED_ROW, STILL_READING, unreadable
from ctxtop.store.history import History
from ctxtop.store.history_format import HistoryEntry, HistoryRow, RowDetails, from_row, to_row
from ctxtop.store.scan_job import USAGE_SPEED_UP, JobResult, JobRunner, ScanJob, Stamps, titled
from ctxtop.store.shared_requests import likely_parents, shared_requests
from ctxtop.store.spend import spend
from ctxtop.store.stored_session import StoredSession
from ctxtop.store.summary import Gap, SessionSummary

_SAVE_SECONDS = 1.0
_FIRST_PARTIAL_SECONDS = 0.4
_MAX_PROBLEMS_NAMED = 4


class ScanProgress(Struct, frozen=True):
    done_bytes: int = 0
    total_bytes: int = 0
    sessions: tuple[SessionSummary, ...] = ()
    """The sessions that were read since the last report. The first report has those already known."""


class ScanResult(Struct, frozen=True):
    records: tuple[StoredSession, ...]
    """The sessions on disk, newest first, then those that only the history has. No request counts twice."""
    notices: tuple[str, ...]
    entries: Mapping[Path, HistoryEntry]
    """What a later scan need not read again."""
    gaps: tuple[Gap, ...] = ()
    history: Path | None = None
    """The file that the scan used, if it used one."""


def scan(
    roots: Sequence[Path],
    context: Context,
    history: Path | None,
    *,
    usage_only: bool = False,
    recordings: bool = True,
    titles: bool = True,
    previous: ScanResult | None = None,
    held: Callable[[Path], Session | None] = lambda path: None,
    skip: Container[Path] = (),
    newest_first: bool = False,
    on_progress: Callable[[ScanProgress], None] = lambda progress: None,
    on_partial: Callable[[ScanResult], None] | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> ScanResult:
    """Read the sessions and update the history. Once `cancelled`, save and return what has been read.

    With `usage_only` the requests are up to date, and the rest is whatever the history has. Without
    `recordings`, what a replay needs is not loaded. Without `titles`, a session that has no title does not
    get its first prompt as one, which saves opening its transcript. `held` gives a session that the caller
    has read already. The sessions in `skip` stay as the history has them.
    The largest sessions are read first, which keeps every core busy to the end, unless `newest_first`.
    During a long scan, `on_partial` gets the sessions that have been read so far, at growing intervals.
    """
    with closing(History(history)) as opened:
        runner = JobRunner(context, Stamps(context), usage_only)
        loads_recordings = recordings and not usage_only
        scanner = _Scanner(runner, opened, loads_recordings, titles, held, on_progress, on_partial, cancelled)
        try:
            result = scanner.run(roots, previous.entries if previous else {}, skip, newest_first)
            return replace(result, history=history)
        finally:
            opened.save()  # what was read before an interrupt


class _Scanner:
    def __init__(
        self,
        runner: JobRunner,
        history: History,
        loads_recordings: bool,
        reads_titles: bool,
        held: Callable[[Path], Session | None],
        on_progress: Callable[[ScanProgress], None],
        on_partial: Callable[[ScanResult], None] | None,
        cancelled: Callable[[], bool],
    ) -> None:
        self._runner, self._history, self._held = runner, history, held
        self._loads_recordings, self._reads_titles = loads_recordings, reads_titles
        self._context, self._stamps = runner.context, runner.stamps
        self._on_progress, self._on_partial, self._cancelled = on_progress, on_partial, cancelled
        self._began, self._partial_after = time.monotonic(), _FIRST_PARTIAL_SECONDS
        self._files: dict[Path, SessionFile] = {}
        self._entries: dict[Path, HistoryEntry] = {}
        self._problems: dict[Path, str] = {}
        self._done_bytes = self._total_bytes = 0

    def run(
        self,
        roots: Sequence[Path],
        remembered: Mapping[Path, HistoryEntry],
        skip: Container[Path],
        newest_first: bool,
    ) -> ScanResult:
        history, context = self._history, self._context
        # The history comes first, so that a session that another process has just stored is found on disk.
        paths, walk = self._stored_paths(), Walk(roots, context.client)
        known = moved_folders.history_of(
            roots, history, paths, (it.path for it in walk.found), context.prices
        )
        files = self._files = {
            it.path: it for it in walk.found if it.main_size or (it.size and it.path not in known.entries)
        }
        if self._loads_recordings:
            for path, recording in history.recordings(known.entries).items():
                known.entries[path] = _with_recording(known.entries[path], recording)
        moved_folders.follow_links(known.entries, files, history, context.prices)

        stale = [it for it in files.values() if not self._recall(it, known.entries, remembered)]
        stale = [file for file in stale if file.path not in skip]
        self._total_bytes = sum(file.size for file in stale)
        self._report(*(entry.stored for entry in self._entries.values()))
        jobs = self._jobs(stale, guess_forks=not newest_first) if stale and not self._cancelled() else []
        self._read(jobs if newest_first else _largest_first(jobs))

        not_found = (entry for path, entry in known.entries.items() if path not in files)
        others = only_in_history(not_found, walk, history, context, self._stamps.analysis)
        sessions = moved_folders.with_worktrees_joined(self._counted_once(others))
        history.save()

        problems = {Path(path): f"{path}: {why}" for path, why in walk.unreadable.items()} | self._problems
        gaps = unreadable(problems)
        gaps += [Gap(DAMAGED_ROW, str(path)) for path in known.past_repair if path not in files]
        gaps += moved_folders.left_out(known.elsewhere, sessions, roots, context)
        notices = (*history.notices, *_skipped(sorted(problems.values())))
        return ScanResult(sessions, notices, self._entries, (*history.gaps(), *gaps))

    def _stored_paths(self) -> list[Path]:
        paths = self._history.paths()
        if self._context.settings.keep_deleted:
            return paths
        deleted = set(filter(is_deleted, paths))
        self._history.forget(deleted)
        return [path for path in paths if path not in deleted]

    def _recall(self, file: SessionFile, *sources: Mapping[Path, HistoryEntry]) -> bool:
        """Take the best entry that is known for a session, and return whether it is still current."""
        entries = [entry for source in sources if (entry := source.get(file.path))]
        current = [entry for entry in entries if self._is_current(entry, file)]
        if entries:
            self._entries[file.path] = self._titled((current or entries)[0])
        return bool(current)

    def _is_current(self, entry: HistoryEntry, file: SessionFile) -> bool:
        stamps, summary = self._stamps, entry.stored.summary
        if self._runner.usage_only:
            return entry.priced == stamps.analysis and entry.sources.startswith(stamps.files(file))
        if self._loads_recordings and not entry.stored.compressed_recording:
            return False
        return entry.analysed == stamps.analysis and entry.sources == stamps.sources(file, summary)

    def _jobs(self, stale: list[SessionFile], *, guess_forks: bool) -> list[ScanJob]:
        """Have each job leave out the same requests as last time, or else those of its likely parents.

        Guessing the parents saves work in all, but it delays the first result on a large history.
        """
        known = {path: entry.stored for path, entry in self._entries.items()}
        new = [file.path for file in stale if file.path not in known or not known[file.path].tables]
        parents: dict[Path, list[Path]] = {}
        if new and guess_forks and not self._runner.usage_only:
            guessed = likely_parents(self._files.values(), known)
            parents = {path: guessed.get(path, []) for path in new}
        ceded = {path: stored.counted_elsewhere for path, stored in known.items()}
        return [ScanJob(it, ceded.get(it.path, frozenset()), parents.get(it.path, ())) for it in stale]

    def _counted_once(self, others: list[StoredSession]) -> list[StoredSession]:
        """Return the sessions on disk and the `others`, with each shared request counted for only one."""
        ceded = shared_requests([*self._on_disk(), *others])
        if not self._runner.usage_only:
            # A session whose tables were made before it was known to be a fork is analysed again.
            again = [
                ScanJob(self._files[path], ceded[path])
                for path, entry in self._entries.items()
                if ceded[path] != entry.stored.counted_elsewhere and path not in self._problems
                if len(ceded[path]) < len(entry.stored.outputs())
            ]
            self._total_bytes += sum(job.file.size for job in again)
            self._read(_largest_first(again))
        return [self._without(stored, ceded[stored.summary.path]) for stored in (*self._on_disk(), *others)]

    def _on_disk(self) -> list[StoredSession]:
        return [self._entries[path].stored for path in self._files if path in self._entries]

    def _report(self, *sessions: StoredSession) -> None:
        summaries = tuple(stored.summary for stored in sessions)
        self._on_progress(ScanProgress(self._done_bytes, self._total_bytes, summaries))

    def _read(self, jobs: list[ScanJob]) -> None:
        saved_at = time.monotonic()
        for job, result in self._results(jobs) if jobs and not self._cancelled() else ():
            file = job.file
            self._done_bytes += file.size
            if isinstance(result, tuple):
                self._take(file, *result)
            elif not is_deleted(file.path) or file.size > file.main_size:
                self._problems[file.path] = result or f"{file.path}: the process that read it was killed"
            if time.monotonic() - saved_at > _SAVE_SECONDS:
                self._history.save()
                saved_at = time.monotonic()
            if self._on_partial and time.monotonic() - self._began > self._partial_after:
                self._on_partial(self._partial_result())
                self._partial_after = 2 * (time.monotonic() - self._began)

    def _partial_result(self) -> ScanResult:
        ceded = shared_requests(read := self._on_disk())
        sessions = tuple(self._without(stored, ceded[stored.summary.path]) for stored in read)
        return ScanResult(sessions, (), dict(self._entries), (Gap(STILL_READING, ""),))

    def _results(self, jobs: list[ScanJob]) -> Iterator[tuple[ScanJob, JobResult | None]]:
        from ctxtop.store.workers import each

        unread = []
        for job in jobs:
            if session := self._held(job.file.path):
                yield job, self._runner.run(job, session)
            else:
                unread.append(job)
        size = sum(job.file.size for job in unread) // (USAGE_SPEED_UP if self._runner.usage_only else 1)
        yield from each(self._runner.run, unread, size, self._cancelled)

    def _take(self, file: SessionFile, row: HistoryRow, details: RowDetails) -> None:
        entry = from_row(row)
        if before := self._entries.get(file.path):
            merged, details = with_earlier_data(before, entry, details, self._history, self._context)
            if merged is not entry:
                entry, row = merged, to_row(merged)
        self._entries[file.path] = entry = self._titled(_with_recording(entry, details.recording))
        self._history.add(row, details)
        self._report(entry.stored)

    def _titled(self, entry: HistoryEntry) -> HistoryEntry:
        return replace(entry, stored=titled(entry.stored)) if self._reads_titles else entry

    def _without(self, stored: StoredSession, ceded: frozenset[str]) -> StoredSession:
        """Take the requests that count elsewhere out of a session's spending. Its tables are not redone."""
        if ceded == stored.counted_elsewhere:
            return stored
        if ceded.issuperset(stored.outputs()):
            return replace(stored, counted_elsewhere=ceded, spent=(), tables={}, compressed_recording=b"")
        prices = self._context.prices
        if (charges := self._history.charges(stored.summary.path, prices)) is None:
            return stored
        spent = spend(charges, ceded, stored.summary.started, prices)
        stored = replace(stored, counted_elsewhere=ceded, spent=spent)
        if (entry := self._entries.get(stored.summary.path)) and not stored.tables:
            self._history.revise(to_row(replace(entry, stored=stored)))
        return stored


def _largest_first(jobs: list[ScanJob]) -> list[ScanJob]:
    return sorted(jobs, key=lambda job: -job.file.size)


def _skipped(problems: list[str]) -> list[str]:
    named = problems if len(problems) <= _MAX_PROBLEMS_NAMED else problems[: _MAX_PROBLEMS_NAMED - 1]
    notices: list[str] = [message("skipped: {unreadable}", unreadable=problem) for problem in named]
    if more := len(problems) - len(named):
        notices.append(message("skipped: {more} more that could not be read", more=more))
    return notices


def _with_recording(entry: HistoryEntry, recording: bytes) -> HistoryEntry:
    return replace(entry, stored=replace(entry.stored, compressed_recording=recording))
