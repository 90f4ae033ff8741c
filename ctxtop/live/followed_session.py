"""One session, read a piece at a time as it grows, and followed if its transcript moves."""

import glob
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ctxtop.clients.registry import client_of, exists
from ctxtop.core.context import Context
from ctxtop.core.files import open_shared
from ctxtop.core.model import Session

if TYPE_CHECKING:
    from ctxtop.ledger.session import SessionLedger

_CHUNK_BYTES = 1 << 20
_PROGRESS_SECONDS = 0.3
_HEAD_BYTES = 1_024


class FollowedSession:
    """The ledger of one session, and the latest `Session` that it has given."""

    def __init__(self, path: Path, context: Context) -> None:
        self.path, self._context = path, context
        client = client_of(path)
        self.id, self.client = client.session_id(path), client.name
        self.session: Session | None = None
        self.loaded = 0.0
        """The share of the transcripts that `session` covers, from 0 to 1."""
        self.unread = True
        """Whether `advance` has something to do."""
        self.grew: float | None = None
        """When a request was last added, by the monotonic clock."""
        self.trouble = ""
        """Why `session` may be out of date."""
        self._ledger: SessionLedger | None = None
        self._head = b""
        self._shown = time.monotonic()

    def adopt(self, session: Session) -> None:
        """Show a session that another process has read, until there is something new to read."""
        self.session, self.loaded, self.unread, self._head = session, 1, False, _head_of(self.path)

    def move_to(self, path: Path) -> None:
        self.path, self._ledger, self.unread = path, None, True

    def advance(self, *, progress: bool = False) -> None:
        """Read one piece, and replace `session` if it changed. With `progress`, do so while it loads too."""
        # After a head start, the first frame needs none of the ledger.
        from ctxtop.ledger.session import SessionLedger

        if not exists(self.path):
            if moved := self._moved():
                self.move_to(moved)
            elif self.session:
                self.unread, self.trouble = False, "Its transcript has gone. This is how it last stood."
                return
        self.unread, self.trouble = False, ""
        ledger = self._ledger = self._ledger or SessionLedger(self.path, self._context)
        behind, before = ledger.behind, self.session if self.loaded == 1 else None
        changed = ledger.advance(_CHUNK_BYTES)
        self.unread = ledger.behind > 0 and (changed or ledger.behind != behind)
        if not self.unread:
            if changed or behind or before is None:
                self.session, self.loaded = ledger.snapshot(), 1
                self._head = self._head or _head_of(self.path)
                if before and self.session.totals != before.totals:
                    self.grew = time.monotonic()
        elif progress and before is None and time.monotonic() - self._shown >= _PROGRESS_SECONDS:
            self.session, self.loaded = ledger.snapshot(), min(1 - ledger.behind / ledger.total_bytes, 0.99)
            self._shown = time.monotonic()

    def _moved(self) -> Path | None:
        """Look for the file in the other projects' folders, where it goes when it enters a worktree."""
        with suppress(OSError):
            alike = self.path.absolute().parent.parent.glob(f"*/{glob.escape(self.path.name)}")
            same = (path for path in alike if path.is_file() and _head_of(path).startswith(self._head))
            return max(same, key=os.path.getmtime, default=None)
        return None


def _head_of(path: Path) -> bytes:
    with suppress(OSError), open_shared(path) as file:
        return file.read(_HEAD_BYTES)
    return b""
