"""Find the files that make up a session."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

import orjson

from ctxtop.clients.base import MAIN, Transcript
from ctxtop.clients.fields import Record, table, text
from ctxtop.core.files import open_shared

_CALLS_FILE = "calls.jsonl.record"
_COARSEST_CLOCK_SECONDS = 3
_HEAD_BYTES = 2**23
HEAD_RECORDS = 20
"""The first row of the conversation is expected within this many records."""


def transcripts(path: Path) -> list[Transcript]:
    found = {MAIN: path}
    side = []
    for file in _session_files(path)[1:]:
        # A compaction's calls cost money, and have no window worth showing.
        if file.name == _CALLS_FILE or file.name.startswith("agent-acompact-"):
            side.append(Transcript("", file))
        else:
            name = file.stem.removeprefix("agent-")
            found[f"{file.parent.name}/{name}" if name in found else name] = file
    return [*(Transcript(name, file) for name, file in found.items()), *side]


def _session_files(path: Path) -> list[Path]:
    """Return the main transcript, then its subagents' files and its records of side requests."""
    if is_agent_file(path):
        return [path]
    found = [
        Path(folder, name)
        for folder, _, names in os.walk(path.with_suffix("") / "subagents")
        for name in names
        if _is_agent_name(name) or name == _CALLS_FILE
    ]
    found += [file for file in _agents_beside(path.parent) if _session_of(file) == path.stem]
    return [path, *sorted(found)]


def owner_of(path: Path) -> Path:
    """Return the main transcript that a file belongs to, or the file itself if there is none."""
    for folder in path.parents:
        if folder.name == "subagents" and folder.parent.name:
            main = folder.parent.with_name(folder.parent.name + ".jsonl")
            if os.path.isfile(main):
                return main
    if is_agent_file(path) and (session := _session_of(path)):
        main = path.parent / f"{session}.jsonl"
        if main.parent == path.parent and os.path.isfile(main):
            return main
    return path


def config_dir_of(path: Path) -> Path | None:
    """Return the Claude Code folder that a transcript lies in, if it lies in one."""
    grandparent = os.path.dirname(os.path.dirname(os.path.abspath(path)))
    above, found, _ = f"{grandparent}{os.sep}".rpartition(f"{os.sep}projects{os.sep}")
    return Path(above + os.sep) if found else None


def agent_note(path: Path) -> Record:
    """Return what the client wrote beside a subagent's transcript, if anything."""
    try:
        return table(orjson.loads(path.with_suffix(".meta.json").read_bytes()))
    except (OSError, ValueError):
        return {}


def is_agent_file(path: Path) -> bool:
    return _is_agent_name(path.name)


def _is_agent_name(name: str) -> bool:
    return name.startswith("agent-") and name.endswith(".jsonl")


def _agents_beside(folder: Path) -> list[Path]:
    """Return the subagents' files in a project folder, where clients 2.0 kept them."""
    try:
        changed = os.stat(folder).st_mtime
        # A file made within the clock's resolution of a listing would leave the folder's time as it was.
        settled = time.time() - changed > _COARSEST_CLOCK_SECONDS
        return (_list_agents if settled else _list_agents.__wrapped__)(folder, changed)
    except OSError:
        return []


@lru_cache(maxsize=64)
def _list_agents(folder: Path, changed: float) -> list[Path]:
    return [folder / name for name in os.listdir(folder) if _is_agent_name(name)]


def _session_of(path: Path) -> str:
    try:
        return _recorded_session(path)
    except LookupError:
        return ""


@lru_cache(maxsize=20_000)
def _recorded_session(path: Path) -> str:
    """Return the session id in a file. Raises LookupError if there is none yet, so that is not cached."""
    for record in islice(first_records(path), HEAD_RECORDS):
        if session := text(record.get("sessionId")):
            return session
    raise LookupError(path)


def first_records(path: Path) -> Iterator[Record]:
    """Yield the records at the start of a file, for choosing among many files without reading them."""
    left = _HEAD_BYTES
    with suppress(OSError), open_shared(path) as file:
        while left and (line := file.readline(left)):
            left -= len(line)
            with suppress(ValueError):
                yield table(orjson.loads(line.removeprefix(b"\xef\xbb\xbf").strip(b"\0")))
