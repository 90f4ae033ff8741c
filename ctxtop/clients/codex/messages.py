"""Turning a message into parts. Codex puts its own text into the user's messages, so each is told apart."""

import re

from ctxtop.clients import fingerprint
from ctxtop.clients.fields import Record, label, label_without_tags, table, tables, text, texts
from ctxtop.clients.media import image_size_at
from ctxtop.clients.records import Part, image_part, summary_part, system_part
from ctxtop.core.model import Category
from ctxtop.core.paths import resolve, within

_TAG = re.compile(r"\s*</?([a-z][\w-]{0,60})[ >]")

# What the client sends in the user's name. Any other tag there was typed.
_USER_TAGS: dict[str, tuple[Category, str]] = {
    "environment_context": ("injected", "reminder"),
    "recommended_plugins": ("injected", "reminder"),
    "goal_context": ("injected", "reminder"),
    "codex_internal_context": ("injected", "reminder"),
    "hook_prompt": ("injected", "hook"),
    "subagent_notification": ("injected", "notification"),
    "heartbeat": ("injected", "notification"),
    "turn_aborted": ("injected", "meta"),
    "image": ("injected", "meta"),
    "user_action": ("injected", "command"),
    "user_shell_command": ("user", "shell"),
}
_INSTRUCTIONS = re.compile(r"# AGENTS\.md instructions(?: for ([^\n]+))?\n|<user_instructions>")
_SKILL_NAME = re.compile(r"<name>([^<]{1,200})</name>")
_SKILL_LINE = re.compile(r"^- ([^\s`]{1,200}): [^\n]*\n", re.MULTILINE)
_SKILLS_OPEN, _SKILLS_CLOSE = "### Available skills\n", "\n#"
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]+\)")  # what the desktop app makes of an address or a mention
_REQUEST_HEADING = "## My request for Codex:"
_SUMMARY_OPENS = "Another language model started to solve this problem"
_ROLE_TOKENS = 4


def message_parts(item: Record, cwd: str) -> list[Part]:
    role, content = item.get("role"), item.get("content")
    blocks = tables(content) or [{"text": words} for words in texts(content)]
    origins = texts(table(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds"))
    parts = []
    for at, block in enumerate(blocks):
        if block.get("type") == "input_image":
            parts.append(image_part(image_size_at(text(block.get("image_url"))), opaque=True))
        elif words := text(block.get("text")):
            origin = origins[at] if len(origins) == len(blocks) else ""
            if role == "assistant":
                parts.append(Part("reply", "reply", "", label(words), words.encode()))
            elif role == "user":
                parts.append(_from_user(words, origin, cwd))
            else:
                parts += _from_client(words, origin)
    if parts:
        parts[0].unseen_tokens += _ROLE_TOKENS
    return parts


def typed_text(prompt: str) -> str:
    """Remove the open files and the selection that an editor puts ahead of what was typed."""
    return prompt.rpartition(_REQUEST_HEADING)[2].strip() or prompt


def _from_user(words: str, origin: str, cwd: str) -> Part:
    data = words.encode()
    if origin == "compaction.summary" or words.startswith(_SUMMARY_OPENS):
        return summary_part(words)
    if not origin.startswith("user.") and (opening := _INSTRUCTIONS.match(words)):
        path = resolve("AGENTS.md", opening[1] or cwd)
        content = fingerprint.of_instructions(words[opening.end() :])
        return Part("memory", "instructions", path, label(within(path, cwd)), data, None, content)
    tag = opening[1] if origin != "user.text" and (opening := _TAG.match(words)) else ""
    if tag == "skill":
        name = label(found[1]) if (found := _SKILL_NAME.search(words, 0, 500)) else ""
        return Part("memory", "skill", name, name or "skill", data)
    if tag in _USER_TAGS:
        category, kind = _USER_TAGS[tag]
        gist = _title(tag) if kind == "reminder" else label_without_tags(words)
        return Part(category, kind, tag, gist or _title(tag), data)
    if origin and origin != "unknown" and not origin.startswith("user."):
        return Part("injected", "reminder", label(origin), label(words), data)
    return Part("user", "prompt", "", label(_LINK.sub(r"\1", typed_text(words)[:1_000])), data)


def _from_client(words: str, origin: str) -> list[Part]:
    if origin == "model.base_instructions":
        return [system_part(words)]
    tag = opening[1] if (opening := _TAG.match(words)) else ""
    if tag == "skills_instructions":
        return _skills(words)
    if not tag:
        return [Part("injected", "meta", "meta", label(words), words.encode())]
    kind = "meta" if tag == "turn_aborted" else "reminder"
    return [Part("injected", kind, tag, _title(tag), words.encode())]


def _skills(words: str) -> list[Part]:
    """Return a part for the rules on using skills, and one for each skill that is listed."""
    before, heading, rest = words.partition(_SKILLS_OPEN)
    listing, closing, after = rest.partition(_SKILLS_CLOSE)
    skills = [
        Part("injected", "skill_listing", line[1], f"skill {line[1]}", line[0].encode())
        for line in _SKILL_LINE.finditer(listing + "\n")
    ]
    rules = before + heading + _SKILL_LINE.sub("", listing + "\n") + closing + after
    return [
        Part("injected", "reminder", "skills_instructions", "skills instructions", rules.encode()),
        *skills,
    ]


def _title(tag: str) -> str:
    return tag.replace("_", " ").replace("-", " ")
