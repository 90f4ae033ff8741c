"""Finds the transcripts that changed, by the system's notifications, or by `stat` where those fail."""

import os
import platform
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from threading import Event

from msgspec import Struct

from ctxtop.clients.registry import watched
from ctxtop.live.watch_poll import SUFFIXES, Poller

_MIN_LOOK_SECONDS, _MAX_LOOK_SECONDS = 0.01, 0.2
_LOOKS_PER_QUIET_SPELL = 100
"""The time between two looks at the notifications is this fraction of the time since the last change."""


class Pace(Struct, frozen=True):
    """Seconds between the checks that do not wait for a notification."""

    tick: float = 1.0
    """The followed files are checked this often."""
    poll: float = 0.25
    """Without notifications, the followed and the recent files are checked this often."""
    walk: float = 2.0
    """The watched folders are checked this often, and without notifications searched for new files."""
    sweep: float = 300.0
    """Every file is checked this often."""


class _WatchedFolder(Struct, frozen=True):
    """A folder's identity, which changes when it is replaced or its link points elsewhere."""

    path: str
    real: str
    inode: int


class _Every:
    """A timer that is due once in so many seconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._last = time.monotonic()

    def due(self) -> bool:
        now = time.monotonic()
        if now - self._last < self._seconds * 0.9:
            return False
        self._last = now
        return True


class _PacingStop:
    """The stop event, which also does watchfiles' sleeping.

    watchfiles cannot block until something changes. It asks this object, and then looks for changes, which
    it reports after a second look. So this sleeps before every other look. Lines come in bursts, so the
    sleep is short after a change, and grows while all is quiet.
    """

    def __init__(self, stopped: Event) -> None:
        self.last_change = time.monotonic()
        self._stopped = stopped
        self._sleeps = cycle((True, False))

    def is_set(self) -> bool:
        if next(self._sleeps):
            pause = (time.monotonic() - self.last_change) / _LOOKS_PER_QUIET_SPELL
            self._stopped.wait(min(max(pause, _MIN_LOOK_SECONDS), _MAX_LOOK_SECONDS))
        return self._stopped.is_set()


class Watcher:
    """The changes under some roots. Iterate over it in one thread, and call its methods from any other.

    Each item is a set of files that were written, made or removed, spelled as the roots were. They
    are hints: a file can be named twice for one change. An empty set comes when watching has begun,
    and then once a tick.
    """

    def __init__(self, roots: Iterable[Path], pace: Pace | None = None) -> None:
        self.notice = ""
        """Why changes may show late; empty while notifications work."""
        self._roots = [os.fspath(root) for root in roots]
        self._pace = pace or Pace()
        self._followed: tuple[str, ...] = ()
        self._single_files: tuple[str, ...] = ()
        self._missing: set[str] = set()
        self._stopped = Event()
        self._poller = Poller(self._stopped)

    def follow(self, files: Iterable[Path]) -> None:
        """Check these files directly once a tick, whether or not they lie under the roots."""
        self._followed = tuple(map(os.fspath, files))

    def stop(self) -> None:
        self._stopped.set()

    def __iter__(self) -> Iterator[set[Path]]:
        before: list[_WatchedFolder] | None = None
        while not self._stopped.is_set():
            folders = self._folders()
            for number, changed in enumerate(self._watch(folders)):
                if number == 0 and before is not None:
                    changed |= self._missed(before, folders)
                before = folders
                yield {Path(file) for file in changed}
            before = before or []

    def _missed(self, before: list[_WatchedFolder], folders: list[_WatchedFolder]) -> set[str]:
        """Return the files that changed between the end of one watch and the start of the next."""
        changed = self._poller.check_all() | self._poller.walk(f.path for f in {*before, *folders})
        return changed.union(*(self._poller.files_in(f.path) for f in folders if f not in before))

    def _folders(self) -> list[_WatchedFolder]:
        """Return the folders to watch that exist now, and note the single files to poll."""
        found = []
        wanted = [watched(root) for root in self._roots]
        self._single_files = tuple(file for one in wanted for file in one.files)
        for path in (folder for one in wanted for folder in one.folders):
            with suppress(OSError):
                found.append(_WatchedFolder(path, os.path.realpath(path), os.stat(path).st_ino))
        return found

    def _watch(self, folders: list[_WatchedFolder]) -> Iterator[set[str]]:
        """Yield changes until the watcher is stopped or the folders to watch change."""
        tick, walk, sweep = _Every(self._pace.tick), _Every(self._pace.walk), _Every(self._pace.sweep)
        begun = False
        for changed in self._source(folders):
            ticked = tick.due()
            if ticked:
                changed |= self._poller.check(self._followed) | self._newly_missing()
            if sweep.due():
                changed |= self._poller.check_all() | self._poller.walk(f.path for f in folders)
            if changed or ticked or not begun:
                begun = True
                yield changed
            if walk.due() and self._folders() != folders:
                return

    def _newly_missing(self) -> set[str]:
        """Return the followed files that went before the poller had seen them, so that it cannot tell."""
        before, self._missing = self._missing, self._poller.unknown(self._followed)
        return self._missing - before

    def _source(self, folders: list[_WatchedFolder]) -> Iterator[set[str]]:
        self.notice = ""
        if "microsoft" in platform.release().lower():
            self.notice = "polling for changes: WSL does not report them reliably"
        elif folders:
            try:
                yield from self._notified(folders)
                return
            except (OSError, RuntimeError) as error:
                if self._folders() != folders:
                    return
                self.notice = f"polling for changes: {str(error).partition(' about ')[0].rstrip('.')}"
        yield from self._polled(folders)

    def _notified(self, folders: list[_WatchedFolder]) -> Iterator[set[str]]:
        import watchfiles

        tops = {folder.real for folder in folders}
        inside = tuple(folder.path + os.sep for folder in folders)
        pacing = _PacingStop(self._stopped)
        for events in watchfiles.watch(
            *tops,
            watch_filter=None,
            step=0,
            debounce=0,
            stop_event=pacing,
            rust_timeout=max(1, round(self._pace.poll * 1000)),
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=False,
        ):
            # A folder made anew can have the old one's inode, and is no longer watched.
            if any((watchfiles.Change.deleted, top) in events for top in tops):
                return
            changed = set()
            for change, real in events:
                for path in _spellings(real, folders):
                    if path.endswith(SUFFIXES):
                        changed.add(path)
                    elif change == watchfiles.Change.deleted:
                        changed |= self._poller.walk([path])
                    elif change == watchfiles.Change.added and os.path.isdir(path):
                        # Files written at once into a new folder are there before its watch is.
                        changed |= self._poller.files_in(path)
            if changed:
                pacing.last_change = time.monotonic()
            self._poller.check(changed)
            outside = (file for file in self._followed if not file.startswith(inside))
            yield changed | self._poller.check((*outside, *self._single_files))

    def _polled(self, folders: list[_WatchedFolder]) -> Iterator[set[str]]:
        paths = [folder.path for folder in folders]
        walk = _Every(self._pace.walk)
        yield self._poller.walk(paths)
        recent = self._poller.recent()
        while not self._stopped.wait(self._pace.poll):
            changed = self._poller.check((*self._followed, *self._single_files, *recent))
            if walk.due():
                changed |= self._poller.walk(paths)
                recent = self._poller.recent()
            yield changed


def _spellings(real: str, folders: list[_WatchedFolder]) -> list[str]:
    return [f.path + real[len(f.real) :] for f in folders if real.startswith(f.real + os.sep)]
