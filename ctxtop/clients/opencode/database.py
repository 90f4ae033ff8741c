"""Opening opencode's database, and listing the sessions in it.

The database also holds the user's credentials. It is opened read-only, and SQLite is told to refuse every
table that is not named here. Each use opens its own connection, so none outlives a fork or holds a lock.
"""

import errno
import os
import re
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import orjson
from msgspec import Struct

from ctxtop.clients.fields import Record, count, table, text

NEWER = "it has a layout that this ctxtop does not know, perhaps from a newer opencode: update ctxtop"
TYPICAL_MESSAGE_BYTES = 4_000
"""Adding up a session's real size would read all of it, so sizes and progress go by this."""
_READABLE_TABLES = frozenset({
    "sqlite_master", "session", "message", "part", "event", "event_sequence",
    "session_v2", "session_message", "session_part", "instruction_state", "instruction_blob", "kv",
})  # fmt: skip
_ALLOWED_ACTIONS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_TRANSACTION)
_MESSAGE_TABLES = {"session": "message", "session_v2": "session_message"}
"""The table of messages that goes with the table of sessions of 1.x and of 2.x."""
_SESSION_TABLE = re.compile(r"session_v\d+")
_BUSY_SECONDS = 0.5
_REASONS = {
    "SQLITE_BUSY": "another program has locked it: try again in a moment",
    "SQLITE_LOCKED": "another program has locked it: try again in a moment",
    "SQLITE_CORRUPT": "it is damaged",
    "SQLITE_NOTADB": "it is damaged, or is not an SQLite file",
    "SQLITE_ERROR": NEWER,
}


class SessionRow(Struct):
    """A session, from the tables of 1.x, of 2.x, or of both: 2.x copies the older sessions once."""

    id: str
    parent: str
    directory: str
    title: str
    version: str
    created: int
    updated: int
    """Like all times in the database, these are in milliseconds."""
    revert: str
    """JSON that names the first message that the user has undone. The next prompt deletes from there on."""
    messages: int = 0
    in_v1: bool = False
    in_v2: bool = False
    events: int = 0
    """The number of the session's last event, which grows with each change. Some sessions have none."""

    @property
    def size(self) -> int:
        return self.messages * TYPICAL_MESSAGE_BYTES

    @property
    def signature(self) -> str:
        return f"{self.messages}:{self.updated}:{self.events}"


class Database:
    """One read transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.tables = {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    @property
    def is_newer(self) -> bool:
        """Whether it may have sessions in tables that ctxtop does not know."""
        unknown = {name for name in self.tables if _SESSION_TABLE.fullmatch(name)} - _MESSAGE_TABLES.keys()
        return bool(unknown) or (len(self.tables) > 1 and self.tables.isdisjoint(_MESSAGE_TABLES))

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall()

    def sessions(self, condition: str = "1", *values: object) -> list[SessionRow]:
        """Return the sessions that meet an SQL condition, with what 2.x says where both lines have one."""
        has_events = "event_sequence" in self.tables
        events = "(SELECT seq FROM event_sequence WHERE aggregate_id = s.id)" if has_events else "0"
        found: dict[str, SessionRow] = {}
        for sessions, messages in _MESSAGE_TABLES.items():
            if sessions not in self.tables:
                continue
            own = f"FROM {messages} WHERE session_id = s.id"
            query = f"""
                SELECT id, parent_id, directory, title, version, revert, time_created, time_updated,
                    (SELECT time_updated {own} ORDER BY time_created DESC LIMIT 1),
                    (SELECT count(*) {own}), {events}
                FROM {sessions} AS s WHERE {condition}"""
            for *names, created, updated, last_message, size, last_event in self.rows(query, *values):
                id, parent, directory, title, version, revert = map(text, names)
                updated = max(millis(updated), millis(last_message))
                session = SessionRow(id, parent, directory, title, version, millis(created), updated, revert)
                older = found.get(id)
                session.updated = max(updated, older.updated if older else 0)
                session.messages = size + (older.messages if older else 0)
                session.in_v1, session.in_v2 = sessions == "session" or bool(older), sessions != "session"
                session.events = count(last_event)
                found[id] = session
        return list(found.values())

    def session(self, id: str) -> SessionRow | None:
        return next(iter(self.sessions("id = ?", id)), None)

    def children_of(self, id: str) -> list[str]:
        """Return the ids of the subagents that a session started."""
        queries = (
            f"SELECT id FROM {name} WHERE parent_id = ?" for name in _MESSAGE_TABLES if name in self.tables
        )
        return sorted({text(child) for query in queries for (child,) in self.rows(query, id)})

    def root_of(self, id: str) -> str:
        """Return the id of the topmost session above a subagent, or the session's own id."""
        chain, session = [id], self.session(id)
        while session and session.parent not in chain and (session := self.session(session.parent)):
            chain.append(session.id)
        return chain[-1]

    def change_marks(self) -> set[str]:
        """Return for each session its id, a space, and a text that changes when the session does."""
        if "event_sequence" not in self.tables:
            return {f"{session.id} {session.signature}" for session in self.sessions()}
        # One text is several times quicker to fetch than thousands of rows.
        ((joined,),) = self.rows("SELECT group_concat(aggregate_id || ' ' || seq) FROM event_sequence")
        return set(text(joined).split(","))


@contextmanager
def open_database(path: str | Path) -> Iterator[Database]:
    """Open a database for one transaction. Any failure raises OSError, with a reason for the user."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "it is not in a database")
    # SQLite makes two small files beside the database. Where it cannot, no client can be writing either.
    is_frozen = not os.access(os.path.dirname(path) or ".", os.W_OK) and not os.path.exists(f"{path}-wal")
    # SQLite refuses a host in the address, so the server of a Windows share must be part of the path.
    address = re.sub("^file://(?!/)", "file:////", Path(path).absolute().as_uri())
    address += "?immutable=1" if is_frozen else "?mode=ro"
    try:
        with closing(sqlite3.connect(address, _BUSY_SECONDS, uri=True, isolation_level=None)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.set_authorizer(_authorize)
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        raise OSError(
            errno.EIO, f"opencode's database cannot be read: {_REASONS.get(code, error)}"
        ) from error


def parsed(data: object) -> Record:
    """Return the object in a column of JSON. It is empty if the column is damaged."""
    return table(parsed_value(data))


def parsed_value(data: object) -> object:
    if not isinstance(data, str | bytes):
        return None
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # JavaScript can cut a text in the middle of a surrogate pair, which orjson refuses.
        from ctxtop.clients.jsonl.salvage import salvage

        found = salvage(data.encode() if isinstance(data, str) else data)
        return found.records[0] if found.records and not found.lost else None


def is_v2(version: str) -> bool:
    return not version.startswith(("0.", "1."))


def millis(value: object) -> int:
    """Return a time from the database, or 0 if it is not a plausible one."""
    return int(value) if isinstance(value, int | float) and 10**11 < value < 10**13 else 0


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    allowed = table in _READABLE_TABLES if action == sqlite3.SQLITE_READ else action in _ALLOWED_ACTIONS
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
