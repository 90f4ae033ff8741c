"""Reads every session in the background for the fleet screen, and keeps up with changes."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from ctxtop.core.context import Context
from ctxtop.core.model import Session
from ctxtop.draw.gauge import progress_line
from ctxtop.draw.line import Line
from ctxtop.live.jobs import Jobs, Post
from ctxtop.store.history import history_path
from ctxtop.store.scan import ScanProgress, ScanResult, scan

REPORT_SECONDS = 0.2
"""A scan reports its progress to the screen at most this often."""
_MIN_REST_SECONDS = 1.0
_REST_RATIO = 4
"""A changed session is analysed again, so the next scan waits this many times as long as the last took."""


class ScanHost(Protocol):
    """The app. It says where to look, and keeps the result from one screen to the next."""

    roots: list[Path]
    context: Context
    playing: bool
    survey: ScanResult | None

    def notify(self, message: str, **options: Any) -> None: ...

    def session_of(self, path: Path) -> Session | None:
        """Return the session if it is being followed, so that it need not be read again."""


class ScanWorker:
    """A thread that scans the sessions for a screen. Its methods and `changed` run on the UI thread."""

    def __init__(self, host: ScanHost, post: Post, changed: Callable[[], object]) -> None:
        self.progress: ScanProgress | None = ScanProgress()
        """None while there is no progress to show."""
        self._host, self._post, self._changed = host, post, changed
        self._jobs = Jobs(post, self._failed)
        self._stopped = False

    def progress_line(self) -> Line:
        progress = self.progress
        return progress_line((progress.done_bytes, progress.total_bytes) if progress else None)

    def stop(self) -> None:
        self._stopped = True
        self._jobs.stop()

    @property
    def _history(self) -> Path | None:
        """The history's file, or None during a replay, whose sessions are not to be kept."""
        return None if self._host.playing else history_path()

    def _warn(self, notices: Iterable[str]) -> None:
        for notice in notices:
            self._host.notify(notice, severity="warning")

    def _failed(self, problem: str) -> None:
        self.progress = None
        self._host.notify(problem, title="Could not read the sessions", severity="error")
        self._changed()


class BackgroundScan(ScanWorker):
    """The scan that keeps `host.survey` up to date. Only its first run shows progress."""

    def __init__(self, host: ScanHost, post: Post, changed: Callable[[], object]) -> None:
        super().__init__(host, post, changed)
        self._rested_at = self._reported_at = 0.0

    def refresh(self) -> None:
        self._jobs.submit("scan", self._scan, self._scanned, max(self._rested_at - time.monotonic(), 0))

    def _scan(self) -> ScanResult:
        host, began = self._host, time.monotonic()
        survey = scan(
            host.roots,
            host.context,
            self._history,
            previous=host.survey,
            held=host.session_of,
            newest_first=True,
            on_progress=self._collect,
            on_partial=self._collect_partial if self.progress else None,
            cancelled=lambda: self._stopped,
        )
        # The first scan reads everything, which says nothing of what the next will take.
        took = 0 if self.progress else time.monotonic() - began
        self._rested_at = time.monotonic() + max(_MIN_REST_SECONDS, took * _REST_RATIO)
        return survey

    def _collect(self, progress: ScanProgress) -> None:
        if self.progress and time.monotonic() - self._reported_at > REPORT_SECONDS:
            self._post(partial(self._advance, progress))
            self._reported_at = time.monotonic()

    def _collect_partial(self, survey: ScanResult) -> None:
        self._post(partial(self._show_partial, survey))

    def _show_partial(self, survey: ScanResult) -> None:
        if not self._stopped:
            self._host.survey = survey
            self._changed()

    def _advance(self, progress: ScanProgress) -> None:
        if not self._stopped:
            self.progress = progress
            self._changed()

    def _scanned(self, survey: ScanResult) -> None:
        if self._stopped:
            return
        known = self._host.survey.notices if self._host.survey else ()
        self._warn(notice for notice in survey.notices if notice not in known)
        self._host.survey, self.progress = survey, None
        self._changed()
