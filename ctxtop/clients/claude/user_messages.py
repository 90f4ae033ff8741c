"""Split a user message into parts, and tell what the user typed from what others wrote."""

import re

from ctxtop.clients.fields import Record, dumped, items, label, label_without_tags, table, text
from ctxtop.clients.media import image_size, pdf_pages
from ctxtop.clients.records import Part, image_part, summary_part
from ctxtop.core.model import Category
from ctxtop.core.paths import basename

# Typical sizes of things whose text is not recorded. They decide how a turn's growth is shared among them.
_SCHEMA_TOKENS = 700
_PDF_PAGE_TOKENS = 3_500

_TAG = re.compile(r"\s*<([a-z][\w-]*)[ >]")
_TAGS: dict[str, tuple[Category, str]] = {
    "task-notification": ("injected", "notification"),
    "teammate-message": ("injected", "notification"),
    "cross-session-message": ("injected", "notification"),
    "ci-monitor-event": ("injected", "notification"),
    "system-reminder": ("injected", "reminder"),
    "ide_opened_file": ("injected", "reminder"),
    "ide_selection": ("injected", "reminder"),
    "user-prompt-submit-hook": ("injected", "hook"),
    "command-name": ("injected", "command"),
    "command-message": ("user", "command"),  # only a command that sets the model to work opens with this
    "local-command-stdout": ("injected", "command"),
    "local-command-stderr": ("injected", "command"),
    "local-command-caveat": ("injected", "command"),
    "bash-input": ("user", "shell"),
    "bash-stdout": ("user", "shell"),
    "bash-stderr": ("user", "shell"),
}
# The client may put one line of its own before a message from another session.
_RELAYED = re.compile(
    r"(?:(?:Another Claude|A peer) session sent a message|Activity was observed in the bound conversation)"
    r"(?: while you were working)?:\s*"
)
_PASTE = re.compile(r'<pasted_content( id="[^"]{0,40}")?>.*?(?:</pasted_content(?(1)\1)>|\Z)', re.DOTALL)
_COMMAND_NAME = re.compile(r"<command-name>/?([^<]{1,200})</command-name>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,10})\b")
_APPROVED_PLAN = "Implement the following plan:\n"
_NOTIFIED_CALL = re.compile(r"<tool-use-id>([^<]{1,200})</tool-use-id>")
_NOTIFIED_SUMMARY = re.compile(r"<summary>([^<]{1,400})")
_NOTIFICATION_WRAPPER_TOKENS = 130
_REMINDER_OPENS, _REMINDER_CLOSES = "<system-reminder>", "</system-reminder>"
_SKILL_OPENING = "Base directory for this skill:"


def user_parts(content: object, record: Record) -> list[Part]:
    parts = []
    for block in content_blocks(content):
        kind = block.get("type")
        if kind == "tool_result":
            parts += _result(block)
        elif kind == "text":
            parts += [user_text(words, record) for words in _apart(text(block.get("text")), record)]
        elif kind == "image":
            size = image_size(block)
            parts.append(image_part(size, opaque=not size[0]))
        elif kind == "document":
            parts.append(Part("user", "document", "", "document", b""))
            _add_document(parts[-1], block)
    return parts


def user_text(words: str, record: Record) -> Part:
    """Return the part for one text of a user message. Only what the user typed has the kind `prompt`."""
    if record.get("isCompactSummary") is True:
        return summary_part(words)
    data = words.encode()
    if relayed := _RELAYED.match(words):
        return _tagged("teammate-message", words[relayed.end() :], data)
    if (opening := _TAG.match(words)) and opening[1] in _TAGS:
        return _tagged(opening[1], words, data)
    if record.get("isMeta") is True:
        source = text(record.get("sourceToolUseID"))
        if not source and not words.startswith(_SKILL_OPENING):
            return Part("injected", "meta", "meta", label(words), data)
        first_line = words[:500].partition("\n")[0]
        name = label(basename(first_line)) if words.startswith(_SKILL_OPENING) else ""
        return Part("memory", "skill", name, name or label(words), data, tool_use_id=source)
    if words.startswith("[Request interrupted"):
        return Part("injected", "meta", "interruption", label(words), data)
    if sender := _sender(record):
        return Part("injected", "notification", sender, label(words), data)
    return Part("user", "prompt", "", label(_without_pastes(words)), data)


def typed_text(words: str) -> str:
    """Return what the user typed of a prompt or a command, with a note in brackets for anything else."""
    if words.startswith(_APPROVED_PLAN):
        return "[approved a plan]"
    if words.lstrip().startswith("<command-") and (name := _COMMAND_NAME.search(words)):
        arguments = _COMMAND_ARGUMENTS.search(words)
        words = f"/{name[1]} {arguments[1] if arguments else ''}".strip()
    return _without_pastes(words)


def _without_pastes(words: str) -> str:
    return _PASTE.sub("[pasted text]", words) if "<pasted_content" in words else words


def _sender(record: Record) -> str:
    """Return who sent a message that the user did not type, such as a timer or a plugin."""
    origin = table(record.get("origin")).get("kind")
    if origin not in (None, "human"):
        return label(text(origin)) or "system"
    if origin is None and record.get("promptSource") == "system" and not record.get("isSidechain"):
        return "system"
    return "task-notification" if record.get("commandMode") == "task-notification" else ""


def _tagged(tag: str, words: str, data: bytes) -> Part:
    """Return the part for a text that the client has wrapped in one of its tags."""
    category, kind = _TAGS[tag]
    part = Part(category, kind, tag, label_without_tags(words), data)
    if tag == "task-notification":
        call, summary = _NOTIFIED_CALL.search(words), _NOTIFIED_SUMMARY.search(words)
        part.tool_use_id = call[1] if call else ""
        part.label = label(summary[1]) if summary else part.label
        part.unseen_tokens = _NOTIFICATION_WRAPPER_TOKENS
    elif tag in ("command-name", "command-message") and _COMMAND_NAME.search(words):
        part.label = label(typed_text(words))
    return part


def _apart(words: str, record: Record) -> list[str]:
    """Split a prompt from any reminders that the client joined to its start or its end."""
    if _REMINDER_OPENS not in words or record.get("isMeta") is True or record.get("isCompactSummary") is True:
        return [words] if words else []
    cut = 0
    if words.lstrip().startswith(_REMINDER_OPENS) and _REMINDER_CLOSES in words:
        cut = words.rindex(_REMINDER_CLOSES) + len(_REMINDER_CLOSES)
    elif words.rstrip().endswith(_REMINDER_CLOSES):
        cut = words.index(_REMINDER_OPENS)
    return [piece for piece in (words[:cut], words[cut:]) if piece.strip()]


def content_blocks(content: object) -> list[Record]:
    """Return a message's content as a list of blocks, whichever of its forms it has."""
    if type(content) is list and len(content) == 1 and type(content[0]) is dict:
        return content
    return [
        block if type(block) is dict else {"type": "text", "text": block}
        for block in (content if type(content) is list else [content])
    ]


def _result(block: Record) -> list[Part]:
    """Return the part for a tool's result, and then one for each schema that it loads."""
    call_id, content = text(block.get("tool_use_id")), block.get("content")
    result = Part("tool_result", "result", "", "", b"", None, None, call_id, block.get("is_error") is True)
    if type(content) is str:
        result.text = content.encode()
        if result.failed and (status := _EXIT_CODE.match(content)):
            result.exit_code = int(status[1])
        return [result]
    parts, pieces = [result], []
    for inner in content_blocks(content) if items(content) or table(content) else ():
        kind = inner.get("type")
        if kind == "text":
            pieces.append(text(inner.get("text")).encode())
        elif kind == "image":
            result.images = [*result.images, image_size(inner)]
            result.opaque |= result.images[-1] == (0, 0)
        elif kind == "document":
            _add_document(result, inner)
        elif kind == "tool_reference":
            name = label(text(inner.get("tool_name")))
            schema = Part("tools", "schema", name, name, b"", tool_use_id=call_id, opaque=True)
            schema.unseen_tokens = _SCHEMA_TOKENS
            parts.append(schema)
        else:
            pieces.append(dumped(inner))
    result.text += b"\n".join(pieces)
    return parts


def _add_document(part: Part, block: Record) -> None:
    source = table(block.get("source"))
    if source.get("type") == "text":
        part.text += text(source.get("data")).encode()
    else:
        part.unseen_tokens += _PDF_PAGE_TOKENS * pdf_pages(block)
        part.opaque = True
