"""Work out what an attachment puts into the context.

Current clients record the text as `rendered`. For older ones it is rebuilt from the attachment's fields.
"""

import re

from ctxtop.clients import fingerprint
from ctxtop.clients.claude.user_messages import user_parts, user_text
from ctxtop.clients.fields import Record, dumped, items, label, table, tables, text, texts
from ctxtop.clients.media import image_size
from ctxtop.clients.parts import instruction_part
from ctxtop.clients.records import Part, system_part
from ctxtop.core.paths import basename, resolve, within

# For older clients: the field that is sent, and the tokens of the wording around it, as usage shows them.
_SENT: dict[str, tuple[str, int]] = {
    "agent_listing_delta": ("addedLines", 80),
    "agent_mention": ("agentType", 50),
    "auto_mode": ("", 400),
    "compact_file_reference": ("filename", 60),
    "date_change": ("newDate", 55),
    "deferred_tools_delta": ("addedLines", 90),
    "diagnostics": ("files", 55),
    "directory": ("content", 80),
    "edited_text_file": ("snippet", 150),
    "file": ("content", 100),
    "hook_additional_context": ("content", 18),
    "hook_blocking_error": ("blockingError", 30),
    "instructions": ("files", 80),
    "invoked_skills": ("skills", 60),
    "mcp_instructions_delta": ("addedBlocks", 45),
    "nested_memory": ("content", 40),
    "opened_file_in_ide": ("filename", 45),
    "output_style": ("style", 27),
    "plan_mode": ("", 1_200),
    "plan_mode_exit": ("planFilePath", 60),
    "plan_mode_reentry": ("planFilePath", 300),
    "queued_command": ("prompt", 70),
    "selected_lines_in_ide": ("content", 70),
    "skill_listing": ("content", 30),
    "task_reminder": ("content", 130),
    "todo_reminder": ("content", 130),
}
_NEVER_SENT = frozenset({
    "command_permissions", "goal_status", "hook_cancelled", "hook_error_during_execution",
    "hook_non_blocking_error", "hook_system_message", "session_context",
})  # fmt: skip
_SKILL_ENTRY = re.compile(r"^(?=- [\w:./@-]+(?:: |$))", re.MULTILINE)
_WRAPPER = ("<system-reminder>\n", "\n</system-reminder>")
_PROSE_BYTES_PER_TOKEN = 3.5
_LINE_NUMBER_TOKENS = 2


def attachment_parts(attachment: Record, record: Record, cwd: str) -> list[Part]:
    kind = label(text(attachment.get("type"))) or "attachment"
    if "rendered" not in record:
        parts = [] if kind in _NEVER_SENT else _rebuilt(kind, attachment, cwd)
        for part in parts:
            part.unrendered = True
        return parts
    sent, images = _rendering(record)
    if not sent and not images:
        return []
    listed = _itemised(kind, attachment, cwd)
    spare = len(sent.encode()) - sum(len(part.text) for part in listed)
    if listed and spare >= 0:
        return [_preamble(kind, round(spare / _PROSE_BYTES_PER_TOKEN)), *listed]
    part = _whole(kind, attachment, sent, cwd)
    part.images = images
    return [part]


def system_parts(sections: object) -> list[Part]:
    """Return the part for a recorded system prompt."""
    pieces = [text(table(one).get("text", one)) for one in items(sections)] or [text(sections)]
    words = "\n".join(piece for piece in pieces if piece)
    return [system_part(words)] if words else []


def tool_parts(definitions: object, kind: str = "definition") -> list[Part]:
    """Return a part for each recorded tool. A deferred tool is left out until a ToolSearch loads it."""
    wire = [_as_sent(tool) for tool in tables(definitions)]
    return [
        Part("tools", kind, label(text(tool.get("name"))), label(text(tool.get("name"))), dumped(tool))
        for tool in wire
        if kind == "schema" or not tool.get("defer_loading")
    ]


def _as_sent(tool: Record) -> Record:
    """Return the definition as it was sent. A snapshot wraps it in `schema`."""
    inner = table(tool.get("schema"))
    return {k: v for k, v in (inner if "name" in inner else tool).items() if k != "cache_control"}


def _rendering(record: Record) -> tuple[str, list[tuple[int, int]]]:
    """Return the recorded text, and the size of each image."""
    pieces, images = [], []
    for message in tables(record["rendered"]):
        content = message.get("content")
        pieces += texts(content) + [text(block.get("text")) for block in tables(content)]
        images += [image_size(block) for block in tables(content) if block.get("type") == "image"]
    if record.get("renderedRole") == "system":
        pieces = [piece.removeprefix(_WRAPPER[0]).removesuffix(_WRAPPER[1]) for piece in pieces]
    return "\n".join(pieces), images


def _rebuilt(kind: str, attachment: Record, cwd: str) -> list[Part]:
    """Return the parts of an attachment whose text an older client did not record."""
    if kind not in _SENT:
        words = _words(attachment.get("content") or attachment.get("stdout") or attachment.get("text"))
        part = _whole(kind, attachment, words, cwd)
        # What a start-up hook prints as plain text is always sent.
        part.optional = not (attachment.get("hookEvent") == "SessionStart" and attachment.get("content"))
        return [part] if words else []
    field, wrapper = _SENT[kind]
    if listed := _itemised(kind, attachment, cwd):
        return [_preamble(kind, wrapper), *listed]
    value = attachment.get(field)
    if kind == "queued_command" and items(value):
        return user_parts(value, attachment)
    if kind == "plan_mode" and attachment.get("reminderType") == "sparse":
        wrapper //= 10
    words = _file_text(attachment) if kind == "file" else _words(value)
    part = _whole(kind, attachment, words, cwd)
    part.unseen_tokens = wrapper + (_LINE_NUMBER_TOKENS * words.count("\n") if kind == "file" else 0)
    return [part]


def _itemised(kind: str, attachment: Record, cwd: str) -> list[Part]:
    """Return a part for each file, skill, agent, server or hook, if the attachment is a list of them."""
    if kind in ("instructions", "nested_memory"):
        files = tables(attachment.get("files")) or [table(attachment.get("content")) or attachment]
        found = [
            (text(file.get("path") or attachment.get("path")), text(file.get("content"))) for file in files
        ]
        return [instruction_part(path, words, cwd) for path, words in found if words]
    if kind == "invoked_skills":
        found = [
            (label(text(s.get("name"))), text(s.get("content"))) for s in tables(attachment.get("skills"))
        ]
        return [Part("memory", "skill", name, name, words.encode()) for name, words in found]
    if kind == "skill_listing":
        entries = [entry for entry in _SKILL_ENTRY.split(text(attachment.get("content"))) if entry]
        found = [
            (label(entry.removeprefix("- ").partition("\n")[0].partition(": ")[0]), entry)
            for entry in entries
        ]
        return [Part("injected", kind, name, f"skill {name}", entry.encode()) for name, entry in found]
    if kind == "mcp_instructions_delta":
        names = map(label, texts(attachment.get("addedNames")))
        return [
            Part("injected", "mcp_instructions", name, f"instructions of {name}", block.encode())
            for name, block in zip(names, texts(attachment.get("addedBlocks")), strict=False)
        ]
    if kind == "agent_listing_delta":
        names = map(label, texts(attachment.get("addedTypes")))
        return [
            Part("injected", "agent_listing", name, f"agent {name}", line.encode())
            for name, line in zip(names, texts(attachment.get("addedLines")), strict=False)
        ]
    if kind == "deferred_tools_delta":
        return _deferred_tools(texts(attachment.get("addedLines")))
    if kind == "hook_additional_context" and attachment.get("hookEvent") == "SessionStart":
        return [_whole(kind, attachment, words, cwd) for words in texts(attachment.get("content"))]
    return []


def _deferred_tools(lines: list[str]) -> list[Part]:
    """Return a part for the listed tools of each MCP server, and one for the client's own."""
    by_server: dict[str, list[str]] = {}
    for line in lines:
        server = label(line.split("__")[1]) if line.startswith("mcp__") else ""
        by_server.setdefault(server, []).append(line)
    parts = []
    for server, tools in by_server.items():
        title = f"deferred tools of {server or 'the client'}"
        parts.append(Part("injected", "deferred_tools", server, title, "\n".join(tools).encode()))
    return parts


def _preamble(kind: str, tokens: int) -> Part:
    return Part("injected", "reminder", kind, f"{_title(kind)} preamble", b"", unseen_tokens=tokens)


def _whole(kind: str, attachment: Record, words: str, cwd: str) -> Part:
    """Return one part for the whole attachment."""
    data = words.encode()
    if kind == "queued_command":
        part = user_text(text(attachment.get("prompt")) or words, attachment)
        part.text, part.unseen_tokens = data, 0
        return part
    if kind in ("instructions", "nested_memory"):
        return instruction_part(text(attachment.get("path")), words, cwd)
    if kind.startswith("hook_"):
        name = label(text(attachment.get("hookName")) or text(attachment.get("hookEvent"))) or kind
        # Start-up hooks all have one name, and only their words tell them apart.
        said = f": {_words(attachment.get('content'))[:200]}" if name.startswith("SessionStart") else ""
        return Part("injected", "hook", name, label(f"hook {name}{said}"), data)
    path = text(attachment.get("filename"))
    if kind == "file" and path:
        path = resolve(path, cwd)
        content = fingerprint.of_file(_file_text(attachment).encode())
        return Part("user", "file", path, label(within(path, cwd)), data, None, content)
    if kind == "edited_text_file" and path:
        return Part(
            "injected", kind, kind, label(f"notice of a change to {within(resolve(path, cwd), cwd)}"), data
        )
    return Part("injected", kind, kind, label(f"{_title(kind)} {basename(path)}"), data)


def _title(kind: str) -> str:
    return kind.removesuffix("_delta").replace("_", " ")


def _file_text(attachment: Record) -> str:
    content = attachment.get("content")
    return text(content) or text(table(table(content).get("file")).get("content"))


def _words(value: object) -> str:
    if not value:
        return ""
    return "\n".join(texts(value)) or "\n".join(_leaves(value, 6)) or dumped(value).decode()


def _leaves(value: object, depth: int) -> list[str]:
    """Return the strings inside a structure. The client sends those, and not the keys."""
    if type(value) is str:
        return [value]
    children = [v for k, v in table(value).items() if k != "description"] or items(value)
    return [leaf for child in children for leaf in _leaves(child, depth - 1)] if depth else []
