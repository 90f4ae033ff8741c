"""Turning the items of a message into parts, and describing what each tool call does."""

import re
import sys

from msgspec.structs import replace

from ctxtop.clients import diffs
from ctxtop.clients.fields import Record, count, dumped, input_text, label, tables, text
from ctxtop.clients.media import image_size_at
from ctxtop.clients.opencode.messages import MessageItem, StoredMessage, ToolUse
from ctxtop.clients.parts import (
    bounded_name,
    call_part,
    instruction_part,
    search_scope,
    shell_call,
    subject_in,
)
from ctxtop.clients.records import Part, image_part, summary_part
from ctxtop.core.model import Action, Call
from ctxtop.core.paths import resolve, within

ACTIONS: dict[str, Action] = {
    "read": "read",
    "grep": "search", "glob": "search",
    "write": "write",
    "edit": "edit", "multiedit": "edit", "apply_patch": "edit", "patch": "edit",
    "bash": "shell", "shell": "shell",
    "task": "agent", "subagent": "agent",
    "skill": "skill",
}  # fmt: skip
OTHER_TOOLS = frozenset({
    "question", "todowrite", "todoread", "webfetch", "websearch", "codesearch", "list", "lsp", "batch",
    "execute", "invalid", "plan_enter", "plan_exit", "list_mcp_resources", "read_mcp_resource",
})  # fmt: skip
_SUBJECT_KEYS = ("description", "name", "id", "query", "url", "path", "prompt")
_FILE_WRAPPER = re.compile(rb"<path>[^\n]*\n(?:<type>[^\n]*\n)?<content>\n?|Read file [^\n]*\n")
_SUBAGENT_NOTE = "You are a subagent spawned by another session."
_ROLE_TOKENS = 4


def item_part(message: StoredMessage, item: MessageItem, cwd: str) -> Part | None:
    """Return what an item puts into the context. For a tool that is its call, without the result."""
    data, name = item.text.encode(), label(item.name)
    if item.tool:
        return call_part(_describe(item.tool, cwd), item.tool.input)
    if item.kind == "reasoning":
        # A provider may be sent a signature in place of the text, or the text may be a summary.
        return Part("thinking", "thinking", "", label(item.text) or "thinking", data, opaque=not data)
    if item.kind == "file":
        return _file_part(item.text, name)
    if not data:
        return None
    if message.role == "compaction":
        return summary_part(item.text)
    if item.kind == "text":
        return Part("reply", "reply", "", label(item.text), data)
    if item.kind == "skill":
        return Part("memory", "skill", name, name or "skill", data)
    if item.kind == "shell":
        return Part("user", "shell", "", label(item.text), data)
    if item.kind == "inserted":
        return Part("injected", "reminder", name or "synthetic", label(item.text), data)
    typed = label(item.text.removeprefix(_SUBAGENT_NOTE))
    return Part("user", "prompt", "", typed, data, unseen_tokens=_ROLE_TOKENS)


def result_part(tool: ToolUse) -> Part:
    part = Part("tool_result", "result", "", "", tool.output.encode(), tool_use_id=tool.id)
    if type(code := tool.metadata.get("exit")) is int:
        part.exit_code = code
    part.failed = tool.status != "completed" or bool(part.exit_code)
    part.images = [image_size_at(url) for url in tool.attachments if url.startswith("data:image/")]
    part.opaque = bool(tool.attachments)
    if tool.name == "read" and (wrapper := _FILE_WRAPPER.match(part.text)):
        part.header = wrapper.end()
    return part


def instruction_parts(values: Record, cwd: str) -> list[Part]:
    """Return the instruction files and the skills that 2.x lists in its system prompt."""
    files = tables(values.get("core/instructions"))
    parts = [instruction_part(text(file.get("path")), text(file.get("content")), cwd) for file in files]
    for skill in tables(values.get("core/skill-guidance")):
        name = label(text(skill.get("id")))
        parts.append(Part("injected", "skill_listing", name, f"skill {name}", input_text(skill)))
    return parts


def tool_diff(tool: ToolUse) -> str | None:
    if patch := text(tool.input.get("patchText")):
        return diffs.patch_diff(patch)
    return "\n".join(diffs.replacement_diff(_path_in(tool), *pair) for pair in _replacements(tool)) or None


def subagent_of(tool: ToolUse) -> str:
    """Return the id of the session that a call started, once opencode has noted it."""
    started = text(tool.metadata.get("sessionId")) or text(tool.metadata.get("sessionID"))
    return started if _action_of(tool) == "agent" else ""


def _file_part(url: str, name: str) -> Part | None:
    """Return an attached file. 1.x sends a text file as inserted text, and not as this item."""
    if url.startswith("data:image/"):
        return image_part(image_size_at(url), opaque=True)
    return Part("user", "document", "", name or "file", b"", opaque=True) if url.startswith("data:") else None


def _action_of(tool: ToolUse) -> Action:
    action = ACTIONS.get(tool.name, "other")
    if action == "agent" and (tool.input.get("task_id") or tool.input.get("sessionID")):
        return "other"  # it goes on with a subagent that an earlier call started
    return action


def _describe(tool: ToolUse, cwd: str) -> Call:
    name, action, get = bounded_name(tool.name or "unknown"), _action_of(tool), tool.input.get
    if action == "shell":
        command, folder = text(get("command")), resolve(text(get("workdir")) or ".", cwd)
        return shell_call(tool.id, name, hash((folder, command)), command, folder)
    call = Call(tool.id, name, action, "", hash((name, dumped(tool.input))))
    if action in ("read", "write", "edit"):
        return _with_files(call, tool, cwd)
    if action == "search":
        scope = search_scope(text(get("path")), [get("include")], cwd)
        return replace(call, subject=label(text(get("pattern"))), scope=scope)
    questions = (question.get("question") for question in tables(get("questions")))
    scope = label(text(get("subagent_type")) or text(get("agent")))
    return replace(call, subject=subject_in(tool.input, _SUBJECT_KEYS, questions), scope=scope)


def _with_files(call: Call, tool: ToolUse, cwd: str) -> Call:
    patch = text(tool.input.get("patchText"))
    names = [path for _, path in diffs.patched_files(patch)] if patch else [_path_in(tool)]
    paths = tuple(dict.fromkeys(sys.intern(resolve(name, cwd)) for name in names if name))
    call = replace(call, paths=paths, subject=label(", ".join(within(path, cwd) for path in paths[:8])))
    if call.action == "read":
        return replace(call, ranged=count(tool.input.get("offset")) > 1 or "limit" in tool.input)
    sizes = (
        [diffs.patch_size(patch)] if patch else [diffs.replacement_size(*one) for one in _replacements(tool)]
    )
    removed = None if call.action == "write" else sum(removed for _, removed in sizes)
    return replace(call, lines_added=sum(added for added, _ in sizes), lines_removed=removed)


def _path_in(tool: ToolUse) -> str:
    return text(tool.input.get("filePath")) or text(tool.input.get("path"))


def _replacements(tool: ToolUse) -> list[tuple[str, str]]:
    """Return the old and the new text of each change that an edit or a write asks for."""
    if tool.name == "write":
        return [("", text(tool.input.get("content")))]
    edits = tables(tool.input.get("edits")) or [tool.input]
    return [
        (text(edit.get("oldString")), text(edit.get("newString"))) for edit in edits if "newString" in edit
    ]
