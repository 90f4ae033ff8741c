"""Following one session in the database, and finding a block's text in it again."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ctxtop.clients.base import LineFinder
from ctxtop.clients.fields import text
from ctxtop.clients.opencode import messages, parts
from ctxtop.clients.opencode.database import (
    TYPICAL_MESSAGE_BYTES,
    Database,
    SessionRow,
    open_database,
    parsed,
)
from ctxtop.clients.opencode.messages import MessageKey, StoredMessage
from ctxtop.clients.opencode.rows import INSTRUCTIONS, SLOTS, OpencodeDecoder, parts_at
from ctxtop.clients.reading import Replaced
from ctxtop.clients.records import Part, Row
from ctxtop.core.messages import message as sentence
from ctxtop.core.messages import public

_TRANSACTION_BYTES = 2**22
"""A long transaction would keep opencode from emptying its write-ahead log."""


class OpencodeReader:
    """Reads each message once, when it is finished. Only the last reply can still change."""

    def __init__(self, path: Path) -> None:
        self.decoder = OpencodeDecoder()
        self.error: str | None = None
        self.size = self.position = 0
        self._path = path
        self._done: list[MessageKey] = []
        self._session: SessionRow | None = None
        """The session's row as it was when the last read reached its end."""
        self._revert: str | None = None
        self._pruned_since = 0
        self._is_waiting = False
        """Whether the last read stopped at a reply that is not finished."""

    @property
    def skipped_lines(self) -> int:
        return self.decoder.unusable

    @property
    def partial(self) -> bool:
        return self.error is not None

    @property
    def unread_bytes(self) -> int | None:
        return None if self.error else self.skipped_lines * TYPICAL_MESSAGE_BYTES

    def problem(self) -> str | None:
        if self.decoder.recognised and (self._done or not self.error):
            return None
        if self._path.is_file():
            return sentence("{file} holds many sessions: give the id of one (try ctxtop ls)", file=self._path)
        return sentence("{file}: {reason}", file=self._path, reason=public(self.error or "it was not read"))

    def notices(self) -> list[str]:
        skipped = self.skipped_lines
        damage = f"damaged rows in the database, skipped: {skipped:,}" if skipped else ""
        return [f"{self._path.name}: {notice}" for notice in (damage, self.error) if notice]

    def read(self, max_bytes: int | None = None) -> Iterator[Row]:
        stop = math.inf if max_bytes is None else self.position + max_bytes
        while True:
            rows: list[Row] = []
            try:
                with open_database(self._path.parent) as database:
                    self._read(database, min(stop, self.position + _TRANSACTION_BYTES), rows)
            except OSError as error:
                self.error = "the session is gone" if isinstance(error, FileNotFoundError) else error.strerror
                self.size = self.position
            else:
                self.error = None
            yield from rows
            if self.position >= min(stop, self.size):
                return

    def _read(self, database: Database, stop: float, rows: list[Row]) -> None:
        """Add the new rows to `rows`, from the messages up to the position `stop`."""
        session = database.session(self._path.name)
        if session is None:
            raise FileNotFoundError
        if session == self._session and (session.events or not self._is_waiting):
            return
        keys = messages.message_keys(database, session)
        if keys[: len(self._done)] != self._done or self._revert not in (None, session.revert):
            raise Replaced
        self.decoder.describe(session)
        if self._revert is None:
            for deleted in messages.deleted_messages(database, session):
                rows += self.decoder.undone_rows(deleted)
        self._revert, undone_from = session.revert, _first_undone(session, keys)
        self._refresh(database, session, keys)
        while len(self._done) < len(keys) and self.position < stop:
            key, number = keys[len(self._done)], len(self._done) + 1
            message = messages.read_message(database, session, key)
            if number > undone_from:
                rows += self.decoder.undone_rows(message)
            elif message.finished or _has_later_reply(database, session, keys[number:]):
                rows += self.decoder.rows(message, number, key.in_v1)
            else:
                rows += self.decoder.early_rows(message, number)
                self._reach_end(database, session, rows, is_waiting=True)
                return
            self._done.append(key)
            self.position += message.size + 1
        self.size = self.position + (len(keys) - len(self._done)) * TYPICAL_MESSAGE_BYTES
        if self.position == self.size:
            rows += self.decoder.clearings(before=math.inf)
            self._reach_end(database, session, rows, is_waiting=False)

    def _refresh(self, database: Database, session: SessionRow, keys: Sequence[MessageKey]) -> None:
        """Read what opencode changes outside the new messages. That cannot happen within a reply."""
        if self._is_waiting and len(keys) == len(self._done) + 1:
            return
        self.decoder.instructions = messages.instruction_values(database, session)
        if self._session:
            self.decoder.prunings |= messages.pruned_calls(database, session, self._pruned_since)
        self._pruned_since = session.updated

    def _reach_end(self, database: Database, session: SessionRow, rows: list[Row], is_waiting: bool) -> None:
        if session.in_v2 and session != self._session:
            rows += self.decoder.remainder_rows(session, *messages.session_totals(database, session))
        self._session, self._is_waiting = session, is_waiting
        self.size = self.position = self.position + len(rows)


def read_parts(path: Path, offset: int) -> list[Part]:
    """Return the parts at an offset, or none if they cannot be read."""
    with suppress(OSError), open_database(path.parent) as database:
        if session := database.session(path.name):
            if offset == INSTRUCTIONS:
                values = messages.instruction_values(database, session)
                return parts.instruction_parts(values, session.directory)
            if message := _message_at(database, session, offset):
                return parts_at(message, offset % SLOTS, session.directory)
    return []


def read_diff(path: Path, offset: int, call_id: str) -> str | None:
    with suppress(OSError), open_database(path.parent) as database:
        if (session := database.session(path.name)) and (message := _message_at(database, session, offset)):
            tools = (item.tool for item in message.items if item.tool and item.tool.id == call_id)
            return next(map(parts.tool_diff, tools), None)
    return None


def search(path: Path, find: LineFinder) -> list[tuple[int, list[Part]]]:
    """Return the offset and parts of each slot of the messages whose JSON `find` does not rule out."""
    found = []
    with open_database(path.parent) as database:
        if (session := database.session(path.name)) is None:
            return []
        for number, key in enumerate(messages.message_keys(database, session), 1):
            if any(True for _ in find("\n".join(messages.stored_json(database, key)).encode())):
                message = messages.read_message(database, session, key)
                slots = range(2 * len(message.items))
                found += [(number * SLOTS + at, parts_at(message, at, session.directory)) for at in slots]
    return found


def _message_at(database: Database, session: SessionRow, offset: int) -> StoredMessage | None:
    keys, number = messages.message_keys(database, session), offset // SLOTS
    return messages.read_message(database, session, keys[number - 1]) if 0 < number <= len(keys) else None


def _first_undone(session: SessionRow, keys: Sequence[MessageKey]) -> int:
    """Return how many messages stay. A revert to a part of a message leaves that message in place."""
    revert = parsed(session.revert)
    first = next((at for at, key in enumerate(keys) if key.id == text(revert.get("messageID"))), len(keys))
    return first + 1 if revert.get("partID") else first


def _has_later_reply(database: Database, session: SessionRow, later: Sequence[MessageKey]) -> bool:
    """Return whether the session went on, as after a client was killed. A queued prompt is no sign."""
    roles = (messages.read_message(database, session, key).role for key in later)
    return any(role in ("assistant", "compaction") for role in roles)
