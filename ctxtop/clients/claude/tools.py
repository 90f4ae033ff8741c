"""Split an assistant message into parts, and describe what each of its tool calls does."""

import sys

from ctxtop.clients.claude.public_names import AGENT_TOOLS
from ctxtop.clients.claude.user_messages import content_blocks
from ctxtop.clients.diffs import replacement_diff, replacement_size
from ctxtop.clients.fields import Record, dumped, label, table, tables, text
from ctxtop.clients.parts import bounded_name, call_part, search_scope, shell_call, subject_in
from ctxtop.clients.records import Part
from ctxtop.core.model import Action, Call
from ctxtop.core.paths import resolve, within

_ACTIONS: dict[str, Action] = {
    "Read": "read", "NotebookRead": "read",
    "Grep": "search", "Glob": "search",
    "Write": "write",
    "Edit": "edit", "MultiEdit": "edit", "NotebookEdit": "edit",
    "Bash": "shell", "PowerShell": "shell",
    **dict.fromkeys(AGENT_TOOLS, "agent"),
    "ToolSearch": "tool_search",
    "Skill": "skill",
}  # fmt: skip
_SUBJECT_KEYS = ("description", "query", "skill", "url", "subject", "summary", "command", "path", "prompt")
_RANGE_KEYS = ("offset", "limit", "pages")


def assistant_parts(content: object, cwd: str) -> list[Part]:
    parts = []
    for block in content_blocks(content):
        kind = block.get("type")
        if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
            parts.append(_call_part(block, cwd))
        elif kind == "text":
            if words := text(block.get("text")):
                parts.append(Part("reply", "reply", "", label(words), words.encode()))
        elif kind in ("thinking", "redacted_thinking"):
            words = text(block.get("thinking"))
            part = Part("thinking", "thinking", "", label(words) or "thinking", words.encode())
            part.signature_bytes = len(text(block.get("signature")) or text(block.get("data")))
            part.opaque = not words
            parts.append(part)
        elif type(kind) is str and kind.endswith("_tool_result"):
            part = Part("tool_result", "result", "", label(kind), dumped(block.get("content")), opaque=True)
            part.tool_use_id = text(block.get("tool_use_id"))
            parts.append(part)
    return parts


def _call_part(block: Record, cwd: str) -> Part:
    arguments = block.get("input")
    if type(arguments) is not dict:
        arguments = {} if arguments is None else {"input": arguments}
    call = describe_call(text(block.get("id")), text(block.get("name")) or "unknown", arguments, cwd)
    return call_part(call, arguments)


def describe_call(call_id: str, tool: str, arguments: Record, cwd: str) -> Call:
    """Return what a call does, in terms that do not depend on the name of the tool."""
    tool = bounded_name(tool)
    action = _ACTIONS.get(tool) or ("mcp" if tool.startswith("mcp__") else "other")
    get = arguments.get
    if action == "shell":
        # A shell call's description is a caption for people: it does not change what runs.
        digest = hash((tool, cwd, dumped({k: v for k, v in arguments.items() if k != "description"})))
        return shell_call(call_id, tool, digest, text(get("command")), cwd, powershell=tool == "PowerShell")
    digest = hash((tool, dumped(arguments)))
    if action in ("read", "write", "edit"):
        paths = (sys.intern(resolve(path, cwd)),) if (path := _path(arguments)) else ()
        subject = label(within(paths[0], cwd)) if paths else ""
        if action == "read":
            ranged = any(get(key) is not None for key in _RANGE_KEYS)
            return Call(call_id, tool, action, subject, digest, paths, ranged)
        added, removed = _changed_lines(arguments)
        return Call(call_id, tool, action, subject, digest, paths, lines_added=added, lines_removed=removed)
    if action == "search":
        scope = search_scope(text(get("path")), (get("glob"), get("type")), cwd)
        return Call(call_id, tool, action, label(text(get("pattern"))), digest, scope=scope)
    questions = " ".join(text(one.get("question")) for one in tables(get("questions")))
    subject = subject_in(arguments, _SUBJECT_KEYS, [questions])
    return Call(call_id, tool, action, subject, digest, scope=label(text(get("subagent_type"))))


def call_diff(record: Record, call_id: str) -> str | None:
    """Return the change that an edit or a write in this record asks for, as a unified diff."""
    for block in content_blocks(table(record.get("message")).get("content")):
        if text(block.get("id")) == call_id and _ACTIONS.get(text(block.get("name"))) in ("edit", "write"):
            arguments, cwd = table(block.get("input")), text(record.get("cwd"))
            path = within(resolve(_path(arguments), cwd), cwd)
            return "\n".join(replacement_diff(path, old, new) for old, new in _replacements(arguments))
    return None


def _path(arguments: Record) -> str:
    return text(arguments.get("file_path")) or text(arguments.get("notebook_path"))


def _changed_lines(arguments: Record) -> tuple[int, int | None]:
    """Return the lines that an edit adds and removes. A write does not say what it removes."""
    if "old_string" not in arguments and "edits" not in arguments:
        return len(_replacements(arguments)[0][1].splitlines()), None
    sizes = [replacement_size(old, new) for old, new in _replacements(arguments)]
    return sum(added for added, _ in sizes), sum(removed for _, removed in sizes)


def _replacements(arguments: Record) -> list[tuple[str, str]]:
    """Return the old and the new text of each change in the input of an edit or a write."""
    return [
        (
            text(edit.get("old_string")),
            text(edit.get("new_string") or edit.get("content") or edit.get("new_source")),
        )
        for edit in tables(arguments.get("edits")) or [arguments]
    ]
