"""Which opencode sessions are running, and what each is doing.

The database says that a session is busy even after its client was killed, and it does not say that an idle
session is open. So a session counts only while a client runs that started before the session last changed.
"""

import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.clients.activity import Activity, period
from ctxtop.clients.opencode.database import Database, SessionRow, millis, open_database
from ctxtop.clients.opencode.messages import message_keys, read_message
from ctxtop.core.paths import same_folder

_MAX_BUSY_SECONDS = 86_400
_MAX_IDLE_SECONDS = 1_800
"""An idle session is taken to be open for this long."""
_CLOCK_SLACK_SECONDS = 2
_MAX_ANSWER_DELAY_SECONDS = 60
"""1.x stores nothing between a prompt and the start of its reply."""
_LAST_MESSAGES = 8
_REPLIES = ("assistant", "compaction")


class _ClientProcess(Struct, frozen=True):
    pid: int
    started: float
    folder: str | None


def running(database: Path) -> dict[str, Activity]:
    """Return the activity of each running session of a database, by session id."""
    now = time.time()
    recent = {
        id: (activity, changed)
        for id, activity, changed in _recent_sessions(database, _files_stamp(database))
        if now - changed < (_MAX_IDLE_SECONDS if activity.waiting_for == "prompt" else _MAX_BUSY_SECONDS)
    }
    processes = _clients_of(database) if recent else []
    found = {}
    for id, (activity, changed) in recent.items():
        if older := [one for one in processes if one.started - _CLOCK_SLACK_SECONDS <= changed]:
            here = [one for one in older if same_folder(one.folder, activity.folder)]
            found[id] = replace(activity, pid=here[0].pid) if len(here) == 1 else activity
    return found


def activity_of(database: Database, session: SessionRow) -> Activity:
    """Return what a session with at least one message is doing, if its client is still running."""
    keys = message_keys(database, session, last=_LAST_MESSAGES)
    latest = [read_message(database, session, keys[-1])]
    for key in reversed(keys[:-1]):
        if latest[-1].role not in _REPLIES:  # a prompt can be queued behind the reply that is under way
            latest.append(read_message(database, session, key))
    reply = latest[-1] if latest[-1].role in _REPLIES else None
    if not keys[-1].in_v1:
        query = "SELECT time_suspended FROM session_v2 WHERE id = ?"  # despite its name, it marks a busy one
        is_busy = any(millis(time) for (time,) in database.rows(query, session.id))
    else:
        is_answering = reply is not None and (not reply.finished or (reply.goes_on and not reply.error))
        is_new = _seconds_since(latest[0].created) < _MAX_ANSWER_DELAY_SECONDS
        is_busy = is_answering or (latest[0].role == "user" and is_new)
    if not is_busy:
        return Activity("waiting", "prompt", session.updated / 1000, session.directory)
    for item in reply.items if reply and not reply.finished else ():
        if item.tool and item.tool.status == "running":
            if item.tool.name == "question":
                return Activity("waiting", "question", item.time / 1000, session.directory)
            # A wait for permission is not stored. On 1.x a command gets its metadata when it really starts.
            has_not_started = item.tool.name == "bash" and not item.tool.metadata
            if has_not_started and _seconds_since(item.time) > _CLOCK_SLACK_SECONDS:
                return Activity("waiting", "permission", item.time / 1000, session.directory)
    return Activity("live", folder=session.directory)


def _files_stamp(database: Path) -> tuple[tuple[int, int], ...]:
    """Return a value that changes with every write. It also expires, since a commit shows after its write."""
    stamps = [(period(), 0)]
    for path in (database, f"{database}-wal"):
        with suppress(OSError):
            status = os.stat(path)
            stamps.append((status.st_mtime_ns, status.st_size))
    return tuple(stamps)


@lru_cache(maxsize=8)
def _recent_sessions(path: Path, stamp: object) -> list[tuple[str, Activity, float]]:
    """Return the id, the activity and the time of the last change of each session of the last day."""
    since = (time.time() - _MAX_BUSY_SECONDS) * 1000
    with suppress(OSError), open_database(path) as database:
        sessions = database.sessions("time_updated > ? AND parent_id IS NULL", since)
        return [(one.id, activity_of(database, one), one.updated / 1000) for one in sessions if one.messages]
    return []


def _seconds_since(stored_time: int) -> float:
    return time.time() - stored_time / 1000


def _clients_of(database: Path) -> list[_ClientProcess]:
    """Return the opencode processes that have the database open, or all if the system cannot tell."""
    holders = _lock_holders(database)
    return _client_processes(holders, period()) if holders != () else []


def _lock_holders(database: Path) -> tuple[int, ...] | None:
    """Return the processes that hold a lock on the database, or None if the system does not list locks."""
    try:
        inode = f":{os.stat(database).st_ino}"
        locks = map(str.split, Path("/proc/locks").read_text(encoding="ascii").splitlines())
        return tuple(sorted({int(lock[4]) for lock in locks if lock[1] != "->" and lock[5].endswith(inode)}))
    except (OSError, ValueError, IndexError):
        return None


@lru_cache(maxsize=8)
def _client_processes(pids: tuple[int, ...] | None, stamp: int) -> list[_ClientProcess]:
    import psutil

    found = []
    for pid in psutil.pids() if pids is None else pids:
        with suppress(psutil.Error, OSError, ValueError):
            if "opencode" in (process := psutil.Process(pid)).name().lower():
                folder = process.as_dict(["cwd"])["cwd"]  # None if the system refuses to say
                found.append(_ClientProcess(pid, process.create_time(), folder))
    return found
