"""Turns a transcript and its subagents' files into a script that writes an exact copy of them."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

import orjson

from ctxtop.clients.jsonl.client import JsonlClient
from ctxtop.clients.jsonl.tail import open_transcript, text_size
from ctxtop.clients.registry import client_of
from ctxtop.core.messages import UserError
from ctxtop.demo.player import Cue, Script, process_cue

_SPEED = 8
_CHUNK = 1 << 16
_LONGEST_OPENING = 500


def replay_script(path: Path) -> Script:
    """Return the script. It opens at the first reply, so that the screen has a context to show."""
    try:
        client = client_of(path)
        if not isinstance(client, JsonlClient):
            raise UserError(f"--replay cannot play {client.title}'s sessions, which are in a database")
        files, inherited = [], []
        for transcript in client.transcripts(path):
            files += [*(piece.path for piece in transcript.earlier if not piece.copied), transcript.path]
            inherited += [piece.path for piece in transcript.earlier if piece.copied]
        path, folder = files[0], "projects/replay" if client.name == "claude" else "replay"
        size = sum(text_size(file, file.stat()) for file in files)
        start = next(filter(None, map(_time, _lines(path))), None) or path.stat().st_mtime
        cues = heapq.merge(
            *(_cues(file, _copy_of(file, path, folder), start) for file in files), key=attrgetter("at")
        )
        main = _copy_of(path, path, folder)
        opening, session_id = [Cue(start, main)], client.session_id(path)
        opening += [
            Cue(start, _copy_of(file, path, folder), b"".join(_lines(file)))
            for file in {*inherited} - {*files}
        ]
        for cue in cues:
            opening.append(cue)
            if len(opening) > _LONGEST_OPENING or _is_reply(cue.data):
                break
    except OSError as error:
        raise UserError(f"cannot read {error.filename or path}: {error.strerror}") from error
    rest = _then_ended(cues, opening[-1].at, session_id)
    return Script(main, [*opening, process_cue(start, session_id, "busy")], rest, size, _SPEED)


def _then_ended(cues: Iterator[Cue], at: float, session_id: str) -> Iterator[Cue]:
    for cue in cues:
        at = cue.at
        yield cue
    yield process_cue(at, session_id, "ended")


def _copy_of(file: Path, main: Path, folder: str) -> str:
    inside = file.is_relative_to(main.parent)
    name = file.relative_to(main.parent).as_posix() if inside else file.name
    return f"{folder}/{name.removesuffix('.zst')}"


def _is_reply(line: bytes) -> bool:
    return _record(line).get("type") == "assistant" or b'"last_token_usage"' in line


def _cues(path: Path, file: str, at: float) -> Iterator[Cue]:
    """Yield a cue for each line. A line with no time takes the time of the line before it."""
    meta_file = file.removesuffix(".jsonl") + ".meta.json"
    meta_path = path.with_name(Path(meta_file).name)
    meta = meta_path.read_bytes() if meta_path.is_file() else None
    at = next(filter(None, map(_time, _lines(path))), at)
    if meta is not None:
        unfinished = {key: value for key, value in _record(meta).items() if key != "finished"}
        yield Cue(at, meta_file, orjson.dumps(unfinished), "replace")
    for line in _lines(path):
        at = _time(line) or at
        yield Cue(at, file, line)
    if meta is not None:
        yield Cue(at, meta_file, meta, "replace")


def _lines(path: Path) -> Iterator[bytes]:
    """Yield the lines without keeping the file open, since a session can have thousands of subagents."""
    offset = 0
    while True:
        with open_transcript(path) as file:
            file.seek(offset)
            lines = file.readlines(-1 if path.suffix == ".zst" else _CHUNK)  # a seek would unpack it again
            offset = file.tell()
        if not lines:
            return
        yield from lines


def _record(line: bytes) -> dict[str, Any]:
    try:
        record = orjson.loads(line)
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def _time(line: bytes) -> float | None:
    try:
        return max(0.0, datetime.fromisoformat(_record(line)["timestamp"]).timestamp())
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        return None
