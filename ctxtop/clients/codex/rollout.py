"""Reads a rollout's name, its head and a few other records, without decoding the whole of it."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from zlib import crc32

import orjson
from msgspec import Struct, structs

from ctxtop.clients.fields import Record, count, label, table, text
from ctxtop.clients.jsonl.tail import COMPRESSED, open_transcript
from ctxtop.core.files import open_shared

_MAX_LINE_BYTES = 2**24
END_BYTES = (2**16, 2**20, 2**24)
"""How far back from the end of a file `last_records` looks, step by step."""

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FILE_NAME = re.compile(rf"rollout-[\dT-]{{10,19}}-({_ID})(?:_({_ID}))?\.jsonl(?:\.zst)?")
_VERSION = re.compile(r"(\d{1,4})\.(\d{1,4})")
_LOGS_TIER_SINCE, _RECENT_SINCE = (0, 144), (0, 177)
_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
_IMPORTED_TURN = "external-import-turn-"
_URL_START = re.compile(r"^(?:[a-z+]+://)?(?:[^/]*@)?")


def unwrap(record: Record) -> tuple[str, Record]:
    """Return a record's kind and what it holds. The kind of an event is the event's own type."""
    kind, payload = record.get("type"), record.get("payload")
    if type(payload) is dict:
        return text(payload.get("type") if kind == "event_msg" else kind), payload
    # The earliest clients wrote a heading, notes of their state, and bare items.
    if kind is None and "record_type" in record:
        return "world_state", record
    if kind is None and "id" in record and "timestamp" in record:
        return "session_meta", record
    return "response_item", record


def records_with(path: str | Path, marker: bytes = b"") -> Iterator[Record]:
    """Yield the records whose lines hold the marker, from the start of the file. A damaged one is empty."""
    with suppress(OSError), open_transcript(path) as file:
        while line := file.readline(_MAX_LINE_BYTES):
            if marker in line:
                yield _parsed(line)


def last_records(path: str | Path, *markers: bytes, after: int = 0) -> Iterator[Record]:
    """Yield the records near the end whose lines hold one of the markers, the last one first.

    It looks no further back than the byte `after`. A compressed rollout is long idle, and gives none."""
    if os.fspath(path).endswith(COMPRESSED):
        return
    with suppress(OSError), open_shared(path) as file:
        size = end = os.fstat(file.fileno()).st_size
        for length in END_BYTES:
            start = file.seek(min(size, max(after, size - length)))
            lines = file.read(end - start).split(b"\n")
            end = start + len(lines.pop(0)) if start > after else start
            yield from (_parsed(line) for line in reversed(lines) if any(one in line for one in markers))


def _parsed(line: bytes) -> Record:
    try:
        return table(orjson.loads(line.removeprefix(b"\xef\xbb\xbf")))
    except ValueError:
        return {}


class RolloutHead(Struct, frozen=True):
    """What a rollout's `session_meta` says."""

    thread: str = ""
    cwd: str = ""
    version: tuple[int, int] = (0, 0)
    remote: str = ""
    """A digest of the git repository's URL."""
    parent: str = ""
    """The thread that started this one, if it is a subagent."""
    role: str = ""
    task: str = ""
    is_fork: bool = False
    base: str = ""
    """The id of the file whose first `base_bytes` are the start of this thread's history."""
    base_bytes: int = 0
    is_import: bool = False
    """Whether it begins as a copy of another client's session. Only `head_of` can tell."""

    @property
    def recent(self) -> bool:
        """Whether its client writes a usage record for each request, and holds a lock while it runs."""
        return self.version >= _RECENT_SINCE

    @property
    def logs_tier_late(self) -> bool:
        """Whether its client logs the service tier only from the second turn on."""
        return _LOGS_TIER_SINCE <= self.version < _RECENT_SINCE


def read_head(meta: Record) -> RolloutHead:
    source = table(meta.get("source")).get("subagent")
    spawn, base = table(table(source).get("thread_spawn")), table(meta.get("history_base"))
    version = _VERSION.match(text(meta.get("cli_version")))
    return RolloutHead(
        thread=text(meta.get("id")),
        cwd=text(meta.get("cwd")),
        version=(int(version[1]), int(version[2])) if version else (0, 0),
        remote=_url_digest(text(table(meta.get("git")).get("repository_url"))),
        parent=text(spawn.get("parent_thread_id")) or text(meta.get("parent_thread_id")),
        role=label(text(spawn.get("agent_role")) or text(table(source).get("other")) or text(source)),
        task=label(text(spawn.get("agent_path")).rpartition("/")[2]),
        is_fork=bool(meta.get("forked_from_id")),
        base=text(base.get("thread_id")),
        base_bytes=count(base.get("end_byte_offset")),
    )


def head_of(path: str | Path) -> RolloutHead:
    """Return a rollout's head, which is empty while the file has no whole first record."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return RolloutHead()
    if not stat.S_ISREG(status.st_mode):
        return RolloutHead()
    return _cached_head(str(path), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=50_000)
def _cached_head(path: str, modified: int, size: int) -> RolloutHead:
    records = map(unwrap, records_with(path))
    kind, meta = next(records, ("", {}))
    if kind != "session_meta":
        return RolloutHead()
    _, second = next(records, ("", {}))
    return structs.replace(read_head(meta), is_import=text(second.get("turn_id")).startswith(_IMPORTED_TURN))


def is_rollout(path: str) -> bool:
    if _FILE_NAME.fullmatch(os.path.basename(path)):
        return True
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(status.st_mode) and _starts_like_a_rollout(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=20_000)  # Each command asks about the same files several times.
def _starts_like_a_rollout(path: str, size: int, modified: int) -> bool:
    return any(
        (record.get("type") in _ENVELOPES and "payload" in record) or record.get("record_type") == "state"
        for record in islice(records_with(path), 3)
    )


def thread_id(path: str | Path) -> str:
    named = _FILE_NAME.fullmatch(os.path.basename(path))
    return named[1] if named else label(head_of(path).thread) or Path(path).stem


def file_id(path: str | Path) -> str:
    """Return the thread's id for its first file, and the file's own id for one that a revert started."""
    named = _FILE_NAME.fullmatch(os.path.basename(path))
    return named[2] or named[1] if named else thread_id(path)


def _url_digest(url: str) -> str:
    """Return the same digest for a repository's SSH and HTTPS URLs. Credentials in a URL are left out."""
    place = _URL_START.sub("", url.strip().lower()).replace(":", "/").rstrip("/").removesuffix(".git")
    return f"{crc32(place.encode(errors='replace')):08x}" if place else ""
