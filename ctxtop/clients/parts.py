"""Builds the parts and calls that are the same in every client: tool calls and instruction files."""

import re
import sys
from collections.abc import Iterable
from itertools import chain

from ctxtop import shell
from ctxtop.clients import fingerprint
from ctxtop.clients.fields import Record, input_text, label, text
from ctxtop.clients.records import Part
from ctxtop.core.model import Call
from ctxtop.core.paths import resolve, within

_MAX_NAME_CHARS = 128
_WINDOWS_FOLDER = re.compile(r"[A-Za-z]:[\\/]")


def bounded_name(written: str) -> str:
    """Return a tool's name, cut short if it is very long. The model writes it, so it can be any text."""
    return sys.intern(written[:_MAX_NAME_CHARS])


def call_part(call: Call, arguments: Record) -> Part:
    part = Part("tool_input", "call", call.tool, call.subject or call.tool, input_text(arguments), call)
    if call.action == "write":
        part.content = fingerprint.of_file(text(arguments.get("content")).encode())
    elif call.action == "agent":
        # Some subagents are known only by their first prompt, which is this one.
        part.content = fingerprint.of_file(text(arguments.get("prompt")).encode())
    return part


def shell_call(
    call_id: str, tool: str, digest: int, line: str, folder: str, powershell: bool | None = None
) -> Call:
    """Describe a shell line. If the shell is not known, a line in a Windows folder is PowerShell's."""
    if powershell is None:
        powershell = bool(_WINDOWS_FOLDER.match(folder))
    does = shell.describe(line, folder, powershell=powershell)
    return Call(call_id, tool, does.action, label(line), digest, does.paths, does.ranged, does)


def search_scope(path: str, filters: Iterable[object], cwd: str) -> str:
    """Return the folder to which a search is limited, followed by its filters, such as a glob."""
    folder = within(resolve(path, cwd) + "/", cwd).rstrip("/") if path else ""
    return label(" ".join(filter(None, (folder, *map(text, filters)))))


def subject_in(arguments: Record, best_keys: Iterable[str], questions: Iterable[object]) -> str:
    """Return the first text among a call's questions, the arguments under `best_keys`, and all others."""
    candidates = chain(questions, map(arguments.get, best_keys), arguments.values())
    return label(next(filter(None, map(text, candidates)), ""))


def instruction_part(path: str, words: str, cwd: str) -> Part:
    path = resolve(path, cwd) if path else ""
    name, content = label(within(path, cwd)) or "instructions", fingerprint.of_instructions(words)
    return Part("memory", "instructions", path, name, words.encode(errors="replace"), content=content)
