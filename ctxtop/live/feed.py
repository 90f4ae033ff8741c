"""Watches and reads sessions on threads of its own, and tells the app what is new."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any, Protocol

from ctxtop.clients.activity import Activity
from ctxtop.clients.registry import changed_sessions, client_of
from ctxtop.core.context import Context
from ctxtop.core.model import Session
from ctxtop.live.first_session import HeadStart, first_session
from ctxtop.live.followed_session import FollowedSession
from ctxtop.live.jobs import Jobs, Post, describe
from ctxtop.live.roster import Roster, SessionOrder
from ctxtop.live.snapshot import Snapshot, Wanted, snapshot_of
from ctxtop.live.watch import Watcher
from ctxtop.store.discovery import newest

if TYPE_CHECKING:
    from ctxtop.live.alerts import Alarm, Alert
    from ctxtop.live.board import Board, BoardBuilder

_CHECK_SECONDS = 10
"""How often to check what no watched file shows: the clock, a killed client, the status line's report."""


class Listener(Protocol):
    """The app. `clock` and `counts_seconds` are used from any thread, and the rest from the UI thread."""

    clock: Callable[[], float]

    @property
    def counts_seconds(self) -> bool:
        """Whether `tick` is wanted every second."""

    def fed(self) -> None:
        """Show `Feed.latest`, which has changed."""

    def tick(self) -> None:
        """Redraw, because time has passed or `Feed.board` has changed."""

    def paths_changed(self, paths: set[Path]) -> None:
        """Take note of the main transcripts of the sessions that were written, created or removed."""

    def alerted(self, alerts: "list[Alert]") -> None: ...
    def found_nothing(self) -> None: ...
    def session_started(self, path: Path, succeeds: bool) -> None: ...
    def tell(self, message: str) -> None: ...
    def failed(self, message: str) -> None: ...


class Feed:
    """The app's source of sessions. Its methods queue a task for a thread that quitting does not wait for."""

    def __init__(self, context: Context, roots: list[Path], listener: Listener, post: Post) -> None:
        self.latest: Snapshot | None = None
        """The open session."""
        self.board: Board | None = None
        """The running sessions, which are read once the watch has begun."""
        self.watcher = Watcher(roots)
        self._context, self._roots, self._listener, self._post = context, roots, listener, post
        self._tasks: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._worker = Thread(target=self._work, name="feed", daemon=True)
        self._watch_thread = Thread(target=self._watch, name="watch", daemon=True)
        self._slow = Jobs(self._tasks.put, self._fail)
        self._roster, self._order = Roster(roots, context), SessionOrder(roots, context.client)
        self._board_builder: BoardBuilder | None = None
        self._alarm: Alarm | None = None
        self._wanted = Wanted()
        self._cwd: Path | None = None
        """Set while the user has chosen no session, so that this folder's newest is the one to show."""
        self._possible_successor: Path | None = None
        self._began = time.time()

    def start(
        self, path: Path | None, head_start: HeadStart | None = None, wanted: Wanted | None = None
    ) -> None:
        """Open a session. With no path, open the newest of the working folder's project, or else of all."""
        self._tasks.put(partial(self._begin, path, head_start, wanted or Wanted()))
        self._worker.start()

    def watch(self) -> None:
        """Start watching. Call this after the first frame, because it stalls every thread for a moment."""
        if self._watch_thread.ident is None:
            self._watch_thread.start()

    def open(self, path: Path, thread: str | None = None, turn: int | None = None) -> None:
        self._tasks.put(partial(self._choose, path, Wanted(thread, turn)))

    def move_on(self, path: Path) -> None:
        """Open the session that succeeds the open one. This does not count as the user's choice."""
        self._tasks.put(partial(self._open, path, Wanted()))

    def step(self, direction: int) -> None:
        """Open the next newer session, or with -1 the next older."""
        self._tasks.put(partial(self._step, direction))

    def session_of(self, path: Path) -> Session | None:
        """Return a session that is being followed, after reading its new lines. This method blocks."""
        answer: Future[Session | None] = Future()
        self._tasks.put(partial(self._answer, path, answer))
        return answer.result()

    def stop(self) -> None:
        self.watcher.stop()
        self._slow.stop()
        self._tasks.put(None)
        # A thread that is still inside watchfiles when Python exits aborts the process.
        if self._watch_thread.is_alive():
            self._watch_thread.join(0.3)

    def _watch(self) -> None:
        next_check = time.monotonic() + _CHECK_SECONDS
        try:
            for batch, paths in enumerate(self.watcher):
                if not batch:
                    self._tasks.put(self._find_running)
                if paths:
                    self._tasks.put(partial(self._changed, paths))
                if time.monotonic() >= next_check or (self._alarm and self._alarm.holds_back_alert):
                    next_check = time.monotonic() + _CHECK_SECONDS
                    self._tasks.put(self._check)
                elif not paths and self._listener.counts_seconds:
                    self._post(self._listener.tick)
        except Exception as error:
            self._fail(f"no longer watching: {describe(error)}")

    def _work(self) -> None:
        while self._work_once():
            pass

    def _work_once(self) -> bool:
        """Run a task, or else read one piece, so that leaving a long session never waits for it to load."""
        followed = self._roster.next_unread()
        try:
            task = self._tasks.get(block=followed is None)
        except Empty:
            task = partial(self._read, followed) if followed else None
        try:
            if task:
                task()
        except Exception as error:
            self._fail(describe(error))
        return task is not None

    def _fail(self, message: str) -> None:
        self._post(partial(self._listener.failed, message))

    def _begin(self, path: Path | None, head_start: HeadStart | None, wanted: Wanted) -> None:
        self._cwd = None if path else _working_folder()
        found = head_start.result() if head_start else None
        if found:
            path = found.path
        elif self._cwd:
            path = first_session(self._roots, self._cwd, self._context)
        if path:
            followed = self._open(path, wanted)
            if found and found.session:
                followed.adopt(found.session)
                self._publish()
        else:
            self._post(self._listener.found_nothing)

    def _newest(self) -> Path | None:
        found = newest(self._roots, self._cwd, self._context.client) if self._cwd else None
        return found.path if found else None

    def _open(self, path: Path, wanted: Wanted) -> FollowedSession:
        self._wanted, self._possible_successor = wanted, None
        followed = self._roster.open(path)
        self._publish()
        return followed

    def _choose(self, path: Path, wanted: Wanted) -> None:
        if self._roster.opened is None or self._roster.opened.path != path:
            self._cwd = None
        self._open(path, wanted)

    def _step(self, direction: int) -> None:
        opened = self._roster.opened
        if path := self._order.beside(opened.path if opened else None, direction):
            self._choose(path, Wanted())
        else:
            which = "newer" if direction > 0 else "older"
            self._post(partial(self._listener.tell, f"There is no {which} session."))

    def _read(self, followed: FollowedSession) -> None:
        """Read one piece. Only the open session's trouble is announced; another's shows in its row."""
        session, trouble, is_open = followed.session, followed.trouble, followed is self._roster.opened
        try:
            followed.advance(progress=is_open)
        except Exception as error:
            followed.trouble = describe(error)
        if is_open and followed.trouble not in ("", trouble):
            self._fail(followed.trouble)
        if followed.session is not session or followed.trouble != trouble:
            self._publish()
            self._update_board()

    def _answer(self, path: Path, answer: "Future[Session | None]") -> None:
        followed = self._roster.followed_at(path)
        try:
            if followed and followed.loaded == 1:
                followed.unread = True
                while followed.unread:
                    self._read(followed)
        finally:
            is_current = followed and followed.loaded == 1 and not followed.trouble
            answer.set_result(followed.session if followed and is_current else None)

    def _publish(self) -> None:
        if followed := self._roster.opened:
            activity = self._roster.activity(followed, self._listener.clock())
            snapshot = snapshot_of(followed, self._wanted, activity, self.latest)
            if snapshot is not self.latest:
                self.latest = snapshot
                self._post(self._listener.fed)
        self._follow_files()

    def _follow_files(self) -> None:
        """Have the followed sessions' files polled, as macOS reports no write to a file that stays open."""
        paths = {followed.path for followed in self._roster.followed}
        for session in filter(None, (followed.session for followed in self._roster.followed)):
            paths.update(thread.path for thread in session.threads if not thread.finished)
        self.watcher.follow(paths)

    def _update_board(self, *, afresh: bool = False) -> None:
        if self._board_builder and self._alarm:
            now = self._listener.clock()
            self.board = self._board_builder.board(self._roster, now, afresh=afresh)
            self._post(self._listener.tick)
            if alerts := self._alarm.news(self.board, now):
                self._post(partial(self._listener.alerted, alerts))

    def _run_slowly(self, name: str, work: Callable[[], Any], done: Callable[[Any], object]) -> None:
        def finish(result: object) -> None:
            done(result)
            self._update_board()

        self._slow.submit(name, work, finish)

    def _check(self) -> None:
        self._roster.check()
        self._roster.look_again()
        self._publish()
        self._update_board(afresh=True)

    def _changed(self, paths: set[Path]) -> None:
        mains = changed_sessions(paths)
        if self._roster.changed(mains):
            self._publish()
            self._update_board()
        if mains:
            self._post(partial(self._listener.paths_changed, mains))
        followed = self._roster.opened
        if followed is None:
            if path := self._newest():
                self._order.refresh()  # so that it does not count as started once it has been left
                self._open(path, Wanted())
        elif (started := self._order.newly_started(mains)) and started.name != followed.path.name:
            self._offer_successor(followed, started, announce=True)
        elif self._possible_successor:
            self._offer_successor(followed, self._possible_successor, announce=False)

    def _find_running(self) -> None:
        """Find the running sessions, and any session that began just before the watch was in place."""
        from ctxtop.live.alerts import Alarm
        from ctxtop.live.board import BoardBuilder

        files, followed = self._order.refresh(), self._roster.opened
        self._roster.found(files)
        self._board_builder = BoardBuilder(self._roots, self._context, self._run_slowly)
        self._alarm = Alarm(self._context.settings)
        self._update_board()
        if not files:
            return
        if followed is None:
            self._changed({files[0].path})
        elif files[0].path.name != followed.path.name and files[0].modified > self._began:
            self._offer_successor(followed, files[0].path, announce=False)

    def _offer_successor(self, followed: FollowedSession, path: Path, *, announce: bool) -> None:
        """Tell the app of a new session, and whether it succeeds the open one, as it does after /clear.

        The new transcript can appear before the process file changes, so the question may come up again.
        """
        client = client_of(path)
        activity = self._roster.activities.get(client.session_id(path)) or Activity("live")
        if activity.lead:
            return
        project = followed.session.project if followed.session else ""
        elsewhere = (
            activity.folder
            and client.ran_in(str(path), activity.folder)
            and not client.ran_in(str(path), project)
        )
        beside = path.parent == followed.path.parent and not elsewhere
        in_line = beside and (followed.id in self._roster.had_process or self._cwd is not None)
        succeeds = followed.id not in self._roster.activities and (in_line or self._newest() == path)
        self._possible_successor = path if in_line and not succeeds else None
        if succeeds or (announce and beside):
            self._post(partial(self._listener.session_started, path, succeeds))


def _working_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:  # a worktree can be removed under its shell
        return Path(os.sep)
