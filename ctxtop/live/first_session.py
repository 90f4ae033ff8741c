"""Chooses the session that a bare `ctxtop` opens, and reads it while the screen is still being imported."""

import gc
import os
import pickle
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ctxtop.clients.registry import CLIENTS, running
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.model import Session
from ctxtop.store.discovery import discover, newest, project_folders
from ctxtop.store.workers import can_fork, cores

_MAX_SESSIONS_TRIED = 50
_PROBE_BYTES = 1 << 17
_MAX_HEAD_START_BYTES = 16 << 20
"""A larger session is read by the screen, which can show its progress."""


def first_session(roots: list[Path], cwd: Path, context: Context) -> Path | None:
    """Return this project's newest session, or else the newest one that is running or has turns."""
    file = newest(roots, cwd, context.client)
    if file is None:
        return None
    is_here = any(CLIENTS[file.client].ran_in(str(file.path), folder) for folder in project_folders(cwd))
    if is_here or _has_turns(file.path, context) or file.id in running(roots):
        return file.path
    others = (other.path for other in discover(roots, context.client)[:_MAX_SESSIONS_TRIED])
    return next((path for path in others if _has_turns(path, context)), file.path)


def _has_turns(path: Path, context: Context) -> bool:
    from ctxtop.ledger.session import SessionLedger

    with suppress(UserError, OSError):
        ledger, size = SessionLedger(path, context), _PROBE_BYTES
        while ledger.advance(size) and ledger.behind and not ledger.snapshot().main.turns:
            size *= 2
        return bool(ledger.behind or ledger.snapshot().main.turns)
    return False


class FirstSession(Struct, frozen=True):
    path: Path | None
    session: Session | None = None
    """None if it was too large to read in advance."""


class HeadStart:
    """Finds and reads the first session in a forked process. Create it before starting any thread."""

    def __init__(self, roots: list[Path], path: Path | None, context: Context) -> None:
        self._child = 0
        if not can_fork() or cores() == 1:
            return
        self._pipe, writer = os.pipe()
        try:
            self._child = os.fork()
        except OSError:
            os.close(self._pipe)
        else:
            if not self._child:
                os.close(self._pipe)
                _serve(writer, roots, path, context)
        os.close(writer)

    def result(self) -> FirstSession | None:
        """Wait for the process. Return None if there was none, if it failed, or on a second call."""
        child, self._child = self._child, 0
        if not child:
            return None
        with open(self._pipe, "rb") as pipe:
            data = pipe.read()
        found: FirstSession | None = pickle.loads(data) if os.waitpid(child, 0)[1] == 0 else None
        return found


def _serve(writer: int, roots: list[Path], path: Path | None, context: Context) -> None:
    status = 1
    try:
        gc.disable()
        with open(writer, "wb") as pipe:
            pickle.dump(_read_first(roots, path, context), pipe)
        status = 0
    finally:
        os._exit(status)


def _read_first(roots: list[Path], path: Path | None, context: Context) -> FirstSession:
    from ctxtop.ledger.session import SessionLedger

    path = path or first_session(roots, Path.cwd(), context)
    if path is None:
        return FirstSession(None)
    ledger = SessionLedger(path, context)
    ledger.advance(1)
    if ledger.total_bytes > _MAX_HEAD_START_BYTES:
        return FirstSession(path)
    ledger.advance()
    return FirstSession(path, ledger.snapshot())
