"""Converts what earlier releases stored to today's formats. The functions work on plain data.

A hook loads this module, so slow imports stand inside the functions. What an earlier release installed in
Claude Code's own folder is not converted here: `setup guard` and `setup plugin` replace it.
"""

from __future__ import annotations

import json
import os
import re
import zlib
from collections import defaultdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from pathlib import Path
    from sqlite3 import Connection
    from typing import Any

# The set-up record, format 1

_TOP_LEVEL_SETTINGS = {
    "compact-window": "autoCompactWindow",
    "cache-ttl": "promptCacheTtl",
    "effort": "effortLevel",
    "statusline": "statusLine",
}
_EMPTY_CONTAINERS = {"hooks": (["hooks"], "{}"), "PostToolUse": (["hooks", "PostToolUse"], "[]")}


def setup_record_entry(key: str, stored: object) -> Mapping[str, Any]:
    """Convert an entry that has one setting at its top, or that lists empty containers by name alone."""
    import msgspec

    entry = msgspec.convert(stored, dict)
    values, empties, names = (
        msgspec.convert(entry.get(k, []), list) for k in ("values", "empties", "existing")
    )
    if "before" in entry and key in _TOP_LEVEL_SETTINGS:
        written = {"before": entry["before"], "written": entry.get("written")}
        values = [([_TOP_LEVEL_SETTINGS[key]], written), *values]
    named = [container for name, container in _EMPTY_CONTAINERS.items() if name in names]
    return {**entry, "values": values, "empties": [*named, *empties]}


def log_line(key: str, file: str, entry: Mapping[str, Any], written_at: float) -> dict[str, Any]:
    """Return a line of the change log for an entry of the record, since release 0.1 kept no log.

    `written_at` is the time of the record's last write. The change was made then, or earlier.
    """
    line = {"at": written_at, "file": file, "change": key, "by_then": True, "undo": entry}
    if key not in ("compact-window", "cache-ttl") or not entry.get("values"):
        return line
    place, value = entry["values"][0]
    try:
        before = json.loads(value["before"] or "null")
    except ValueError:
        return line
    return line | {"value": str(value["written"]), "replaced": [{"place": place, "before": before}]}


# The hooks' files, up to release 0.2


def status_account(session_id: str, roots: Iterable[Path]) -> str:
    """Return the account of a status line's record that names none: the folder that has its transcript."""
    from glob import escape

    for root in roots:
        folder = next((above.parent for above in (root, *root.parents) if above.name == "projects"), root)
        if any(folder.glob(f"projects/*/{escape(session_id)}.jsonl")):
            return os.path.realpath(folder)
    return ""


def handoff_name(project_crc: str) -> str:
    """Return the name that a project's hand-off had when all Claude Code folders shared it."""
    return f"handoff-{project_crc}.ctxtop.txt"


# The history, formats 1 and 2

HISTORY_COLUMNS_ADDED = {"tables": "TEXT NOT NULL DEFAULT ''", "recording": "BLOB NOT NULL DEFAULT x''"}
"""Format 2 added the first column, and format 3 the second."""

_CHECKED_COLUMNS = (
    "path, sources, analysed, priced, repository, summary, outputs, ceded, spent, sums, saved, tables"
)
_SUMMARY, _TABLES, _CHECKSUM = 5, 11, 12
_HOOK_NAME = rb'"hook", ?"SessionStart(?:[^"\\]|\\.)*"'
_FORK_TITLE = rb'"title": ?"(?:[^"\\]|\\.)*\((?:Branch|Fork)(?: \d+)?\) *"'

SessionRequests = tuple[float, float, "Mapping[str, int]"]
"""When a session started and ended, and the output tokens of each of its requests by id."""


def missing_history_columns(db: Connection) -> list[str]:
    """Tell an older format by its columns, since a file that was dumped and loaded has lost its version."""
    present = {column[1] for column in db.execute("PRAGMA table_info(sessions)").fetchall()}
    return [name for name in HISTORY_COLUMNS_ADDED if name.encode() not in present]


def upgrade_history(db: Connection) -> None:
    """Bring the file to format 3, inside the caller's transaction. The connection must give text as bytes."""
    for name in missing_history_columns(db):
        db.execute(f"ALTER TABLE sessions ADD COLUMN {name} {HISTORY_COLUMNS_ADDED[name]}")
    update = "UPDATE sessions SET summary = CAST(? AS TEXT), tables = CAST(? AS TEXT), checksum = ?"
    for number, *old in db.execute(f"SELECT rowid, {_CHECKED_COLUMNS}, checksum FROM sessions").fetchall():
        if (row := history_row(old)) != old:
            db.execute(f"{update} WHERE rowid = ?", (row[_SUMMARY], row[_TABLES], row[_CHECKSUM], number))
    db.execute("PRAGMA user_version = 3")


def history_row(columns: Sequence[Any]) -> list[Any]:
    """Take a transcript's text out of the two places in which an older row can hold it.

    A start-up hook's name has the first words that it printed. A fork's title, as Claude Code makes it,
    is the start of the first prompt followed by "(Branch)".
    """
    row = list(columns)
    if all(type(column) is bytes for column in row[:_CHECKSUM]):
        was_sound = zlib.crc32(b"".join(row[:_CHECKSUM])) == row[_CHECKSUM]
        row[_SUMMARY] = re.sub(_FORK_TITLE, b'"title":""', row[_SUMMARY])
        row[_TABLES] = re.sub(_HOOK_NAME, b'"hook","SessionStart"', row[_TABLES])
        if was_sound:
            row[_CHECKSUM] = zlib.crc32(b"".join(row[:_CHECKSUM]))
    return row


def bill_in_sums(sums: bytes) -> list[tuple[str, str, float]]:
    """Return the parts of the bill that a row of format 1 has among its sums, each with its day and cost."""
    parts = []
    for day, kind, name, _, _, _, usd, *_ in json.loads(sums or "[]"):
        if kind == "category":
            parts.append((day, f"carrying {name}", usd or 0))
        elif kind == "miss":
            cause = "compaction" if name == "compaction" else "cache misses"
            parts.append((day, f"rewrites after {cause}", usd or 0))
    return parts


def tools_in_sums(sums: bytes) -> set[str]:
    """Return the tools that were called. That is all that a row of format 1 tells of its start-up."""
    return {name for _, kind, name, *_ in json.loads(sums or "[]") if kind == "tool"}


def later_request_ids(
    old: Sequence[SessionRequests], every: Iterable[SessionRequests]
) -> list[dict[str, str]]:
    """Map the request ids of each `old` session, which is of format 1, to today's ids.

    Format 1 has bare message ids. Today an id that may not be unique has more after a space, so it is
    looked up in the sessions that ran at the same time.
    """
    longer: dict[tuple[str, int], list[tuple[float, float, str]]] = defaultdict(list)
    for started, ended, outputs in every:
        for id, output in outputs.items():
            if " " in id:
                longer[id.partition(" ")[0], output].append((started, ended, id))

    def later(started: float, ended: float, id: str, output: int) -> str:
        holders = longer.get((id, output), ())
        return next((new for first, last, new in holders if first <= ended and started <= last), id)

    return [{id: later(start, end, id, n) for id, n in outputs.items()} for start, end, outputs in old]


# The settings

REMOVED_KEY_ACTIONS = ("map", "limits")
"""A settings file may still give keys to these actions, whose screens are gone. Such keys are ignored."""
