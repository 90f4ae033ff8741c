"""Reads the open session off the UI thread, and hands over frozen snapshots of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Protocol

from ctxtop.ledger.context import Context
from ctxtop.ledger.session import SessionLedger
from ctxtop.library.discovery import newest
from ctxtop.library.neighbours import Neighbours
from ctxtop.library.watch import Watcher
from ctxtop.model import Liveness, Session
from ctxtop.report.timeline import Timeline, timeline_of
from ctxtop.transcript.layout import owner_of, session_files
from ctxtop.transcript.processes import liveness
from ctxtop.tui.jobs import Post, describe

_CHUNK_BYTES = 1 << 20
_PROGRESS_SECONDS = 0.3
_CHECK_SECONDS = 5
"""Between looks at what no file's change announces: a killed client, or the status line's report."""
_WRITTEN_LATELY_SECONDS = 60
"""Old clients keep no file of their process, so a transcript that grows is all that shows one running."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    session: Session
    timeline: Timeline
    """Of the thread that was asked for."""
    liveness: Liveness
    loaded: float
    """The share that has been read; 1 once the feed has caught up."""
    request: int
    """Counts the times that a session or a thread was opened."""
    turn: int | None
    """The turn that it was opened at."""
    notice: str


class Listener(Protocol):
    """Called on the UI thread."""

    def fed(self) -> None:
        """`Feed.latest` has changed."""

    def found_nothing(self) -> None: ...
    def paths_changed(self, paths: set[Path]) -> None: ...
    def session_started(self, path: Path, succeeds: bool) -> None: ...
    def tell(self, message: str) -> None: ...
    def failed(self, message: str) -> None: ...
    def tick(self) -> None: ...


class Feed:
    """Its public methods only leave a task for its thread, which quitting does not wait for."""

    def __init__(self, context: Context, roots: list[Path], listener: Listener, post: Post) -> None:
        self.latest: Snapshot | None = None
        self._context, self._roots, self._listener, self._post = context, roots, listener, post
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._watcher = Watcher(roots)
        self._threads = [Thread(target=run, daemon=True) for run in (self._work, self._watch)]
        self._neighbours = Neighbours(roots)
        self._path: Path | None = None
        self._ledger: SessionLedger | None = None
        self._thread_id: str | None = None
        self._turn: int | None = None
        self._request = 0
        self._cwd: Path | None = None
        """Set while the user has chosen no session, so that this folder's newest is the one to show."""
        self._newcomer: Path | None = None
        self._unread = self._loading = self._had_process = False
        self._published = self._checked = self._written = -1e9

    def start(self, path: Path | None) -> None:
        """With no path, the newest session of the working folder's project, or else of all."""
        self._tasks.put(partial(self._open, path) if path else partial(self._open_newest, Path.cwd()))
        self._threads[0].start()

    def watch(self) -> None:
        """Setting a watch up holds every thread for a moment, so this waits for the first frame."""
        if self._threads[1].ident is None:
            self._threads[1].start()
            self._tasks.put(self._neighbours.look)

    def open(
        self, path: Path, thread: str | None = None, turn: int | None = None, *, chosen: bool = True
    ) -> None:
        self._tasks.put(partial(self._open, path, thread, turn, chosen=chosen))

    def step(self, direction: int) -> None:
        """To the next newer session, or with -1 the next older."""
        self._tasks.put(partial(self._step, direction))

    def stop(self) -> None:
        self._watcher.stop()
        self._tasks.put(None)

    def _watch(self) -> None:
        try:
            for paths in self._watcher:
                self._tasks.put(partial(self._changed, paths))
                self._post(partial(self._listener.paths_changed, paths) if paths else self._listener.tick)
        except Exception as error:
            self._post(partial(self._listener.failed, f"no longer watching: {describe(error)}"))

    def _work(self) -> None:
        while True:
            try:
                task = self._tasks.get(block=not self._unread)
            except Empty:
                task = self._read
            if task is None:
                return
            try:
                task()
            except Exception as error:
                self._post(partial(self._listener.failed, describe(error)))

    def _open_newest(self, cwd: Path) -> None:
        self._cwd = cwd
        if found := newest(self._roots, cwd):
            self._open(found.path, chosen=False)
        else:
            self._post(self._listener.found_nothing)

    def _open(
        self, path: Path, thread: str | None = None, turn: int | None = None, *, chosen: bool = True
    ) -> None:
        if path != self._path:
            self._ledger = SessionLedger(path, self._context)
            self._path, self._newcomer, self._had_process, self._written = path, None, False, -1e9
            self._cwd = None if chosen else self._cwd
        self._thread_id, self._turn, self._request = thread, turn, self._request + 1
        self._unread = self._loading = True
        self._published = time.monotonic()

    def _step(self, direction: int) -> None:
        if path := self._neighbours.beside(self._path, direction):
            self._open(path)
        else:
            which = "newer" if direction > 0 else "older"
            self._post(partial(self._listener.tell, f"There is no {which} session."))

    def _read(self) -> None:
        assert self._ledger and self._path
        self._unread, behind = False, self._ledger.behind
        changed = self._ledger.advance(_CHUNK_BYTES)
        self._unread = self._ledger.behind > 0 and (changed or self._ledger.behind != behind)
        if self._unread and time.monotonic() - self._published < _PROGRESS_SECONDS:
            return
        if changed or self._loading or behind:
            self._loading = self._loading and self._unread
            self._publish(self._ledger)
        elif self.latest and (self.latest.liveness, self.latest.notice) != self._state(self.latest.session):
            self._publish(self._ledger)

    def _publish(self, ledger: SessionLedger) -> None:
        session, before = ledger.snapshot(), self.latest
        thread = next((t for t in session.threads if t.id == self._thread_id), session.main)
        same = before is not None and before.request == self._request
        if before and same and before.loaded == 1 and session.totals != before.session.totals:
            self._written = time.monotonic()
        state, notice = self._state(session)
        self.latest = Snapshot(
            session=session,
            timeline=timeline_of(thread, before.timeline if before and same else None),
            liveness=state,
            loaded=min(1 - ledger.behind / max(ledger.total_bytes, 1), 0.99) if self._loading else 1,
            request=self._request,
            turn=self._turn,
            notice=notice,
        )
        self._published = time.monotonic()
        self._post(self._listener.fed)
        if not (
            before and same and before.loaded == 1 and len(before.session.threads) == len(session.threads)
        ):
            self._watcher.follow(session_files(session.path))

    def _state(self, session: Session) -> tuple[Liveness, str]:
        state = liveness([session.path]).get(session.id)
        self._had_process |= state is not None
        growing = not self._had_process and time.monotonic() - self._written < _WRITTEN_LATELY_SECONDS
        return state or ("live" if growing else "ended"), self._watcher.notice

    def _changed(self, paths: set[Path]) -> None:
        now = time.monotonic()
        ours = any(path.suffix == ".json" or owner_of(path) == self._path for path in paths)
        if self._ledger and (ours or now - self._checked > _CHECK_SECONDS):
            self._unread, self._checked = True, now
        started = self._neighbours.started(paths - {self._path} if self._path else paths)
        if self._path is None and self._cwd and (paths or self._neighbours.known):
            self._open_newest(self._cwd)
        elif started or (self._newcomer and paths):
            self._consider(started or self._newcomer, first=started is not None)

    def _consider(self, path: Path | None, *, first: bool) -> None:
        """After /clear the same process writes a new transcript; which file shows that first is chance."""
        if path is None or self._path is None or self.latest is None:
            return
        beside = path.parent == self._path.parent
        succeeds = self.latest.session.id not in liveness([self._path]) and (
            (beside and (self._had_process or self._cwd is not None))
            or (
                self._cwd is not None
                and (found := newest(self._roots, self._cwd)) is not None
                and found.path == path
            )
        )
        self._newcomer = path if beside and not succeeds and self._had_process else None
        if succeeds or (first and beside):
            self._post(partial(self._listener.session_started, path, succeeds))
