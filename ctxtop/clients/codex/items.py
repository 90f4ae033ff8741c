"""Turning each kind of response item into parts."""

from collections.abc import Sequence

from ctxtop.clients.codex.messages import message_parts
from ctxtop.clients.codex.rollout import unwrap
from ctxtop.clients.codex.tools import call_part, result_part
from ctxtop.clients.fields import Record, dumped, label, table, tables, text
from ctxtop.clients.records import Part, summary_part, system_part

CALLS = {
    "function_call": "unknown",
    "custom_tool_call": "unknown",
    "local_shell_call": "local_shell",
    "tool_search_call": "tool_search",
    "web_search_call": "web_search",
    "image_generation_call": "image_generation",
}
"""The tool of each kind of call, where the item does not name it."""
_RESULTS = ("function_call_output", "custom_tool_call_output")
# These texts are not logged. The ledger shares the measured growth among them in these proportions.
_SUMMARY_TOKENS, _WEB_RESULT_TOKENS, _ENCRYPTED_MESSAGE_TOKENS = 2_500, 4_000, 200


def record_parts(record: Record) -> list[Part]:
    """Return what one record puts into the context, without regard to the records before it."""
    kind, payload = unwrap(record)
    if kind == "session_meta":
        words = text(table(payload.get("base_instructions")).get("text"))
        return [system_part(words)] if words else []
    if kind == "compacted":
        return history_parts(payload, "")[0]
    return (item_parts(payload, table(record.get("metadata")), "") or []) if kind == "response_item" else []


def item_parts(item: Record, metadata: Record, cwd: str) -> list[Part] | None:
    """Return an item's parts, or None if its type is unknown."""
    kind = text(item.get("type"))
    if kind in _RESULTS:
        return [result_part(item, metadata)]
    if kind in CALLS:
        return call_parts(item, cwd)[0]
    if kind == "message":
        return message_parts(item, cwd)
    if kind == "reasoning":
        words = "\n".join(text(one.get("text")) for one in tables(item.get("summary")))
        return [thinking_part(words, len(text(item.get("encrypted_content"))))]
    if kind == "agent_message":
        return [_agent_message(item)]
    if kind in ("compaction", "compaction_summary", "context_compaction"):
        return [_encrypted_summary()]
    if kind == "additional_tools":
        return _definitions(item, "definition")
    if kind == "tool_search_output":
        result = Part("tool_result", "result", "", "", b"", tool_use_id=text(item.get("call_id")))
        return [result, *_definitions(item, "schema")]
    return [] if kind == "ghost_snapshot" else None


def call_parts(item: Record, cwd: str) -> tuple[list[Part], str]:
    """Return a call's parts, and the name of the process that it waits for, if any."""
    part, process = call_part(item, text(item.get("name")) or CALLS[item["type"]], cwd)
    if item["type"] != "web_search_call":
        return [part], process
    found = Part("tool_result", "web_result", part.name, part.label, b"", opaque=True)
    found.unseen_tokens = _WEB_RESULT_TOKENS
    return [part, found], process


def thinking_part(summary: str = "", encrypted_bytes: int = 0) -> Part:
    gist = label(summary.replace("**", "")) or "thinking"
    return Part(
        "thinking", "thinking", "", gist, summary.encode(), signature_bytes=encrypted_bytes, opaque=True
    )


def history_parts(compacted: Record, cwd: str) -> tuple[list[Part], list[list[Part]]]:
    """Return what a compaction sends afresh, and the parts of each typed message that it keeps.

    The system prompt and the tools are left out, since they stay.
    """
    fresh: list[Part] = []
    typed = []
    for item in tables(compacted.get("replacement_history")):
        parts = item_parts(item, {}, cwd) or []
        if is_typed(parts):
            typed.append(parts)
        else:
            fresh += (part for part in parts if part.kind not in ("system", "definition"))
    if not any(part.kind == "summary" for part in fresh):
        words = text(compacted.get("message"))
        fresh.append(summary_part(words) if words else _encrypted_summary())
    return fresh, typed


def is_typed(parts: Sequence[Part]) -> bool:
    return any(part.kind in ("prompt", "image") for part in parts)


def _encrypted_summary() -> Part:
    part = summary_part("")
    part.unseen_tokens = _SUMMARY_TOKENS
    return part


def _agent_message(item: Record) -> Part:
    blocks = tables(item.get("content"))
    words = "\n".join(text(block.get("text")) for block in blocks)
    gist = label(f"message from {text(item.get('author')) or 'an agent'}")
    part = Part("injected", "notification", "agent_message", gist, words.encode())
    if any("encrypted_content" in block for block in blocks):
        part.opaque, part.unseen_tokens = True, _ENCRYPTED_MESSAGE_TOKENS
    return part


def _definitions(item: Record, kind: str) -> list[Part]:
    parts, call_id = [], text(item.get("call_id"))
    for entry in tables(item.get("tools")):
        group = text(entry.get("name")).rstrip("_") if entry.get("type") == "namespace" else ""
        for tool in tables(entry.get("tools")) if group else [entry]:
            name = text(tool.get("name")) or text(tool.get("type"))
            name = label(f"{group}__{name.lstrip('_')}" if group.startswith("mcp__") else name)
            if kind == "schema" or not tool.get("defer_loading"):
                parts.append(Part("tools", kind, name, name, dumped(tool), tool_use_id=call_id))
    return parts
