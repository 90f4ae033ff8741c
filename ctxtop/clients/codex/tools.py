"""Turns tool calls and their results into parts. Reads and searches are shell commands; edits are patches."""

import re
import shlex
import sys
from zlib import crc32

import orjson
from msgspec.structs import replace

from ctxtop.clients import fingerprint
from ctxtop.clients.codex.rollout import unwrap
from ctxtop.clients.codex.script import calls_in
from ctxtop.clients.diffs import PATCH_OPENS, patch_diff, patch_size, patched_files
from ctxtop.clients.fields import Record, count, dumped, label, table, tables, text, texts
from ctxtop.clients.media import image_size_at
from ctxtop.clients.parts import bounded_name, shell_call, subject_in
from ctxtop.clients.records import Part
from ctxtop.core.model import Action, Call
from ctxtop.core.paths import resolve, within

SPAWN = "spawn_agent"
_SHELLS = frozenset({"exec_command", "shell_command", "shell", "local_shell", "container.exec"})
_ACTIONS: dict[str, Action] = {SPAWN: "agent", "tool_search": "tool_search", "grep_files": "search"}
_PROCESS_KEYS = {"write_stdin": "session_id", "wait": "cell_id"}
_SUBJECT_KEYS = ("task_name", "query", "url", "pattern", "path", "message", "explanation", "objective")

_BYTES_PER_TOKEN = 4  # Codex counts tokens in this way
_LIMIT_TOKENS = 12_000
_HEADINGS = (b"Chunk ID: ", b"Command: ", b"Script ", b"Exit code: ", b"Wall time")
_TIMED, _HEADING_ENDS = b"Wall time", b"\nOutput:\n"
_EXIT_CODE = re.compile(rb'(?:exited with code |Exit code: |"exit_code": ?)(-?\d{1,10})')
_REFUSALS = re.compile(rb"\w+ (?:verification )?failed|failed to parse|aborted by user|collab spawn failed")
_EDGE_BYTES = 200


def call_part(item: Record, tool: str, cwd: str) -> tuple[Part, str]:
    """Return a call's part, and the name of the process that it polls, if any, such as `session_id 7`."""
    if (namespace := text(item.get("namespace"))).startswith("mcp__"):
        tool = f"{namespace.rstrip('_')}__{tool.lstrip('_')}"
    written, arguments = _input(item)
    call_id = text(item.get("call_id")) or text(item.get("id")) or f"unnamed-{crc32(written.encode()):08x}"
    inner = _inner_calls(tool, written, arguments)
    # A script that calls one tool, however often, is a call of that tool.
    tool = bounded_name(inner[0][0] if len({name for name, _ in inner}) == 1 else tool)
    commands, patches = _commands_and_patches(inner)
    changes = [(verb, resolve(path, cwd)) for patch in patches for verb, path in patched_files(patch)]
    paths = tuple(dict.fromkeys(sys.intern(path) for _, path in changes))
    digest, content, process = hash((tool, written)), None, ""
    if commands:
        call = _shell_call(call_id, tool, commands, paths, cwd)
    elif patches:
        whole = len(paths) == 1 and changes[-1][0] == "Add File"
        subject = label(", ".join(within(path, cwd) for path in paths[:8]))
        call = Call(call_id, tool, "write" if whole else "edit", subject, digest, paths)
        content = fingerprint.of_file(_added(patches[-1])) if whole else None
    else:
        name, given = inner[0]
        if key := _PROCESS_KEYS.get(name):
            # Each answer holds only what is new, so no two such calls are alike.
            process, digest = f"{key} {given.get(key)}", hash(call_id)
        call = _other_call(call_id, tool, name, given, digest)
    if patches:
        added, removed = map(sum, zip(*map(patch_size, patches), strict=True))
        call = replace(call, lines_added=added, lines_removed=removed)
    part = Part("tool_input", "call", call.tool, call.subject or call.tool, written.encode(), call, content)
    return part, process


def call_diff(record: Record) -> str | None:
    """Return the patches that a record's call applies, as a unified diff."""
    _, item = unwrap(record)
    _, patches = _commands_and_patches(_inner_calls(text(item.get("name")), *_input(item)))
    return "\n".join(map(patch_diff, patches)) or None


def _inner_calls(tool: str, written: str, arguments: Record) -> list[tuple[str, Record]]:
    """Return the calls that a script makes, or else the call itself."""
    return (calls_in(written) if tool == "exec" else None) or [(tool, arguments)]


def _commands_and_patches(calls: list[tuple[str, Record]]) -> tuple[list[tuple[str, Record]], list[str]]:
    """Return the shell lines with their arguments, and the patches. A shell line can apply a patch too."""
    commands = [(line, given) for name, given in calls if name in _SHELLS and (line := _command(given))]
    patches = [text(given.get("input")) for name, given in calls if name == "apply_patch"]
    patches += [line for line, _ in commands if line.startswith("apply_patch") and PATCH_OPENS in line]
    return [command for command in commands if command[0] not in patches], patches


def _input(item: Record) -> tuple[str, Record]:
    """Return a call's input as the model wrote it, and its arguments by name."""
    given = item.get("arguments", item.get("action"))
    if type(given) is dict:
        return dumped(given).decode(), given
    if type(given) is not str:
        return text(item.get("input")), {"input": item.get("input")}
    try:
        return given, table(orjson.loads(given))
    except ValueError:
        return given, {}


def _command(arguments: Record) -> str:
    """Return the command line. The oldest tools take a list of words, most often a shell and its script."""
    words = texts(arguments.get("cmd", arguments.get("command")))
    if len(words) == 3 and words[1] in ("-c", "-lc"):
        return words[2]
    return words[0] if len(words) == 1 else shlex.join(words)


def _shell_call(
    call_id: str, tool: str, commands: list[tuple[str, Record]], patched: tuple[str, ...], cwd: str
) -> Call:
    """Describe shell commands. Those of one script share one result, so they count as one line."""
    runs = [(line, resolve(text(given.get("workdir")) or ".", cwd)) for line, given in commands]
    line, folder = runs[0]
    if len(runs) > 1:
        line = "\n".join(f"cd {shlex.quote(where)}\n{command}" for command, where in runs)
    call = shell_call(call_id, tool, hash((folder, line, patched)), line, folder)
    if patched and call.shell:
        call = replace(call, shell=replace(call.shell, writes=(*patched, *call.shell.writes)))
    return replace(call, subject=label("; ".join(command for command, _ in runs[:8])))


def _other_call(call_id: str, tool: str, name: str, arguments: Record, digest: int) -> Call:
    """Describe any other call. `name` is the tool itself, or the first tool that its script calls."""
    questions = (question.get("question") for question in tables(arguments.get("questions")))
    subject = subject_in(arguments, _SUBJECT_KEYS, questions)
    if name.startswith("mcp__"):
        return Call(call_id, bounded_name(name), "mcp", subject, digest)
    subject = subject if name == tool else label(f"{name} {subject}")
    scope = label(text(arguments.get("agent_type")))
    return Call(call_id, tool, _ACTIONS.get(name, "other"), subject, digest, scope=scope)


def _added(patch: str) -> bytes:
    return "\n".join(line[1:] for line in patch.split("\n") if line.startswith("+")).encode()


def result_part(item: Record, metadata: Record) -> Part:
    """Return a tool's output as the model was sent it: with Codex's heading, and after Codex has cut it."""
    output = item.get("output")
    if type(output) is dict:
        output = output.get("content", output.get("body", dumped(output).decode()))
    part = Part("tool_result", "result", "", "", b"", tool_use_id=text(item.get("call_id")))
    blocks = tables(output)
    pieces = [text(block.get("text")) for block in blocks] if blocks else [text(output)]
    limit = count(metadata.get("fallback_token_limit_override")) or _LIMIT_TOKENS
    part.text = data = _as_sent(pieces, limit * _BYTES_PER_TOKEN)
    urls = (text(block.get("image_url")) for block in blocks if block.get("type") == "input_image")
    part.images = [image_size_at(url) for url in urls]
    part.opaque = bool(part.images) or any("encrypted_content" in block for block in blocks)
    if data.startswith(_HEADINGS):
        end = data.find(_HEADING_ENDS, max(0, data.find(_TIMED)))
        part.header = end + len(_HEADING_ENDS) if end >= 0 else 0
        part.exit_code = _exit_code(data[: part.header])
        part.failed = bool(part.exit_code) or data.startswith(b"Script failed", 0, part.header)
    elif data.startswith(b'{"output":'):
        part.exit_code = _exit_code(data[-_EDGE_BYTES:])
        part.failed = bool(part.exit_code)
    else:
        part.failed = bool(_REFUSALS.match(data)) or table(item.get("output")).get("success") is False
    return part


def _exit_code(wrapper: bytes) -> int | None:
    return int(found[1]) if (found := _EXIT_CODE.search(wrapper)) else None


def _as_sent(pieces: list[str], room: int) -> bytes:
    """Cut output as Codex does: the piece that passes the limit loses its middle, and the rest go."""
    sent = []
    for piece in pieces:
        data = piece.encode()
        if len(data) > room:
            cut = -(-(len(data) - room) // _BYTES_PER_TOKEN)
            head, tail = data[: room // 2], data[len(data) - (room - room // 2) :]
            sent += [head, f"…{cut} tokens truncated…".encode(), tail]
            break
        room -= len(data)
        sent.append(data if not sent or sent[-1][-1:] in b"\n" else b"\n" + data)
    return b"".join(sent)
