"""The board's list of ended sessions. They are scanned once, and then updated one at a time."""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.clients import registry
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.live.background_scan import REPORT_SECONDS, ScanHost, ScanWorker
from ctxtop.live.jobs import Post
from ctxtop.store.scan import ScanProgress, scan
from ctxtop.store.spend import costs_by_day
from ctxtop.store.summary import SessionSummary
from ctxtop.views.days import local_day, usual_day

_SESSIONS_WORTH_A_PROCESS = 500
"""A scan of 5,000 sessions takes 70 MB that Python never gives back, and their summaries only take 10."""
_SESSIONS_WORTH_A_SCAN = 20
_SETTLE_SECONDS = 1


class _ScanRequest(Struct, frozen=True):
    roots: list[Path]
    context: Context
    history: Path | None
    skip: frozenset[Path]


class _ScanUpdate(Struct, frozen=True):
    progress: ScanProgress
    notices: tuple[str, ...] | None = None
    """Only the last update has these, and the costs."""
    costs_by_day: Mapping[date, float] = {}


class EndedSessions(ScanWorker):
    """The summary of each session on disk, and the cost of each day."""

    def __init__(self, host: ScanHost, post: Post, changed: Callable[[], object]) -> None:
        super().__init__(host, post, changed)
        self.sessions: dict[Path, SessionSummary] = {}
        """A new dictionary replaces this one at every change."""
        self._costs_by_day: Mapping[date, float] = {}
        self._stale: set[Path] = set()
        self._begun = False

    def usual_day_usd(self, now: float) -> float | None:
        """Return what a usual day costs, or None until the scan has ended or if there are too few days."""
        return usual_day(self._costs_by_day, local_day(now))

    def note(self, paths: Iterable[Path]) -> None:
        """Take note that these main transcripts have changed."""
        self._stale.update(paths)

    def ended(self, summary: SessionSummary) -> None:
        """List a session that has just ended, in its last known state until it has been analysed."""
        self.sessions = self.sessions | {summary.path: summary}
        self._stale.add(summary.path)

    def catch_up(self, running: Collection[Path], count: int) -> None:
        """Update all but the running sessions, which have their own rows. `count` is the number on disk."""
        stale, host = self._stale.difference(running), self._host
        if self._begun and not stale:
            return
        self._stale = set(running)
        is_many = len(stale) > _SESSIONS_WORTH_A_SCAN
        if is_many or not self._begun:
            request = _ScanRequest(host.roots, host.context, self._history, frozenset(running))
            run = _scan_in_a_process if count >= _SESSIONS_WORTH_A_PROCESS else _scan
            delay = _SETTLE_SECONDS if self._begun else 0
            self._jobs.submit("scan", partial(run, request, self._pass_on), lambda _: None, delay)
        for path in stale if self._begun else ():
            # A scan does not report the sessions that have gone.
            if not is_many or not registry.exists(path):
                work = partial(self._summary, path)
                self._jobs.submit(str(path), work, partial(self._keep, path), _SETTLE_SECONDS)
        self._begun = True

    def _pass_on(self, report: _ScanUpdate) -> bool:
        """Pass an update from the worker's thread to the UI thread, and return whether to go on."""
        self._post(partial(self._take, report))
        return not self._stopped

    def _take(self, report: _ScanUpdate) -> None:
        self.sessions = self.sessions | {summary.path: summary for summary in report.progress.sessions}
        self.progress = replace(report.progress, sessions=()) if report.notices is None else None
        self._costs_by_day = report.costs_by_day or self._costs_by_day
        self._warn(report.notices or ())
        self._changed()

    def _summary(self, path: Path) -> SessionSummary | None:
        from ctxtop.analysis import rules
        from ctxtop.ledger.session import read_session
        from ctxtop.store.analysed_session import summary_of

        context = self._host.context
        with suppress(UserError, OSError):
            if registry.is_session(path, context.client):
                session = self._host.session_of(path) or read_session(path, context)
                findings = rules.find(session, context.settings)
                return summary_of(session, findings, registry.stat(path).modified, context.prices)
        return None

    def _keep(self, path: Path, summary: SessionSummary | None) -> None:
        self.sessions = dict(self.sessions)
        if summary:
            self.sessions[path] = summary
        else:
            self.sessions.pop(path, None)
        self._changed()


def _scan(request: _ScanRequest, hear: Callable[[_ScanUpdate], bool]) -> None:
    """Scan, and give `hear` the updates for as long as it returns True."""
    unreported: list[SessionSummary] = []
    reported_at, wanted = 0.0, True

    def collect(progress: ScanProgress) -> None:
        nonlocal reported_at, wanted
        unreported.extend(progress.sessions)
        if time.monotonic() - reported_at > REPORT_SECONDS:
            wanted = hear(_ScanUpdate(replace(progress, sessions=tuple(unreported))))
            reported_at = time.monotonic()
            unreported.clear()

    scan_roots = partial(scan, request.roots, request.context, request.history, cancelled=lambda: not wanted)
    scanned = scan_roots(recordings=False, skip=request.skip, newest_first=True, on_progress=collect)
    # The running sessions were skipped, but their earlier days count towards a usual day.
    with_running = scan_roots(usage_only=True, previous=scanned) if request.skip else scanned
    last = ScanProgress(sessions=tuple(unreported))
    hear(_ScanUpdate(last, scanned.notices, costs_by_day(with_running.records)))


def _scan_in_a_process(request: _ScanRequest, hear: Callable[[_ScanUpdate], bool]) -> None:
    """Scan in another process, which ends when it is done or when nobody reads its updates."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:
        assert child.stdin and child.stdout
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            child.stdin.write(pickle.dumps(request))
            child.stdin.close()
            while hear(report := pickle.load(child.stdout)) and report.notices is None:
                pass
            return
    _scan(request, hear)  # which also names the cause, if it was not the process


def serve() -> None:
    """Be the other process: take a request on standard input, and write the updates to standard output."""

    def tell(report: _ScanUpdate) -> bool:
        try:
            sys.stdout.buffer.write(pickle.dumps(report))
            sys.stdout.buffer.flush()
        except OSError:
            return False
        return True

    _scan(pickle.load(sys.stdin.buffer), tell)
