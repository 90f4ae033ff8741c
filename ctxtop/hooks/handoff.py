"""Leave a hand-off for a project's next session, and give it to that session as it starts.

A hand-off is a file among the guard's saved outputs, and expires with them. Its first line holds the
project's path, and the rest is the text. A second file lists the transcripts of the sessions that were
given it. The client starts some sessions that never run, so it is spent only once one of those has run.
"""

from __future__ import annotations

import os
import zlib

from ctxtop.core import migrations
from ctxtop.core.files import write_atomically
from ctxtop.core.unchecked import text_of
from ctxtop.filters.commands import SAVED_SUFFIX
from ctxtop.hooks import folders, outputs
from ctxtop.hooks.event import is_attended, project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any


def leave(project: str, text: str, transcript: Path | None = None) -> str:
    """Store a hand-off for the Claude Code folder that holds `transcript`. Return what to tell the user.

    Raise OSError if it cannot be stored.
    """
    from ctxtop.changes.plugin import PLUGIN_ID
    from ctxtop.hooks import installed

    if not project:
        raise OSError("the session names no folder, so there is no project to leave a hand-off for")
    claude_dir = _claude_dir_of(transcript)
    outputs.expire()
    replaced = _waiting(project, claude_dir)
    folders.make_private(outputs.folder())
    paths = _paths(project, claude_dir)
    for path in paths:
        _delete(path)
    stored = f"{_resolved(project)!r}\n{text}".encode(errors="replace")
    write_atomically(paths[0], stored, private=True)

    files = installed.settings_by_file(claude_dir, project)
    if installed.has_hook(files, "SessionStart") or installed.is_enabled(files, PLUGIN_ID):
        said = f"Left for the next session in {project}: type /clear, or start a new one."
    else:
        said = f"Left for the next session in {project}. "
        said += "It is delivered only after you run: ctxtop setup brief --write"
    if replaced and replaced[1] != text:
        return f"This replaces an earlier hand-off that no session had used. {said}"
    return said


def pick_up(event: dict[str, Any]) -> dict[str, Any] | None:
    """Return the SessionStart hook's reply. A script's run leaves the hand-off to the user."""
    if event.get("source") not in ("startup", "clear") or not is_attended():
        return None
    outputs.expire()
    for project in filter(None, (project_of(event), event.get("cwd"))):
        if waiting := _waiting(project, folders.claude_dir()):
            path, text = waiting
            if transcript := event.get("transcript_path"):
                with open(_receivers_path(path), "a", encoding="utf-8") as file:
                    print(transcript, file=file)
            else:
                _delete(path)
            return {
                "systemMessage": "ctxtop: this session was given the hand-off that you left.",
                "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text},
            }
    return None


def _waiting(project: str, claude_dir: str) -> tuple[str, str] | None:
    """Return the path and the text of the project's hand-off. Delete one that is spent."""
    for path in _paths(project, claude_dir):
        owner, _, text = text_of(path).partition("\n")
        if owner != repr(_resolved(project)):
            continue
        from ctxtop.clients.claude.recent_usage import has_run

        if not any(map(has_run, text_of(_receivers_path(path)).splitlines())):
            return path, text
        _delete(path)
    return None


def _paths(project: str, claude_dir: str) -> list[str]:
    """Return the files in which the project's hand-off may be. A new one goes into the first."""
    names = (
        f"handoff-{_crc(project)}-{_crc(claude_dir)}{SAVED_SUFFIX}",
        migrations.handoff_name(_crc(project)),
    )
    return [os.path.join(outputs.folder(), name) for name in names]


def _crc(folder: str) -> str:
    """Return a CRC, because importing hashlib is slow. A file's first line settles it if two collide."""
    return f"{zlib.crc32(_resolved(folder).encode(errors='replace')):08x}"


def _receivers_path(path: str) -> str:
    return f"{path.removesuffix(SAVED_SUFFIX)}-given{SAVED_SUFFIX}"


def _delete(path: str) -> None:
    for file in (path, _receivers_path(path)):
        try:
            os.unlink(file)
        except FileNotFoundError:
            continue


def _claude_dir_of(transcript: Path | None) -> str:
    """Return the folder that holds a transcript as `projects/NAME/ID.jsonl`, or else the current one."""
    projects = transcript.absolute().parent.parent if transcript else None
    return str(projects.parent) if projects and projects.name == "projects" else folders.claude_dir()


def _resolved(folder: str) -> str:
    return os.path.normcase(os.path.realpath(folder))
