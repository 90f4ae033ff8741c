"""Find teammates that run in a pane of their own. Each has a main transcript, but often no process record.

Teammates that run inside their lead's process are written as its subagents.
"""

import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

import orjson
from msgspec.structs import replace

from ctxtop.clients.activity import Activity
from ctxtop.clients.claude.layout import HEAD_RECORDS, first_records
from ctxtop.clients.fields import Record, table, text

_NO_PANE = ("", "in-process", "leader")


def teammates(config_dir: Path, leads: Container[str]) -> Iterator[tuple[str, Activity]]:
    """Yield the session id and activity of each member of the teams that these sessions lead."""
    for file in config_dir.glob("teams/*/config.json") if (config_dir / "teams").is_dir() else ():
        with suppress(OSError, ValueError):
            team = table(orjson.loads(file.read_bytes())) if file.is_file() else {}
            lead, members = text(team.get("leadSessionId")), team.get("members")
            for member in map(table, members) if lead in leads and isinstance(members, list) else ():
                if text(member.get("tmuxPaneId")) in _NO_PANE:
                    continue
                if session := _session_of(config_dir, text(team.get("name")), member):
                    activity = Activity("live", folder=text(member.get("cwd")), lead=lead)
                    if member.get("isActive") is False:
                        activity = replace(activity, state="waiting", waiting_for="prompt")
                    yield session, activity


def _session_of(config_dir: Path, team: str, member: Record) -> str:
    """Return a member's session id: that of the latest transcript whose rows bear the member's name."""
    joined = member.get("joinedAt")
    since = joined / 1000 if isinstance(joined, int | float) else 0
    folder = config_dir / "projects" / re.sub("[^A-Za-z0-9]", "-", text(member.get("cwd")))
    written = ((os.path.getmtime(path), path) for path in folder.glob("*.jsonl"))
    for _, path in sorted((file for file in written if file[0] >= since), reverse=True):
        with suppress(LookupError):
            if _names(path) == (team, member.get("name")):
                return path.stem
    return ""


@lru_cache(maxsize=1_000)
def _names(path: Path) -> tuple[str, str]:
    """Return the team and the agent. Raises LookupError if there is no row yet, so that is not cached."""
    for row in islice(first_records(path), HEAD_RECORDS):
        if "parentUuid" in row:
            return text(row.get("teamName")), text(row.get("agentName"))
    raise LookupError(path)
