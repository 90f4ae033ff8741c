"""A hook or a reminder keeps adding text to the window.

What it spots: One hook, or one type of the client's reminders, that has added {tokens}+ tokens.

Why it costs: Each insertion is small and out of sight, but all of them stay, and most repeat the last.

What to do: Make a hook print only when it has news, and briefly. For a reminder, remove its cause: a long
task list, or a formatter that changes files behind Claude's back.

When it is fine: When each insertion says something new that Claude acts on.
"""

from collections.abc import Iterator

from ctxtop.model import Block
from ctxtop.rules._scan import Hit, Limits, Scan
from ctxtop.rules._words import code, plural, size

THRESHOLDS = {"tokens": 5_000}

# Injected too, but asked for or needed: reports of subagents, commands, attached files and listings.
_NOT_NOISE = frozenset(
    {"notification", "command", "meta", "file", "queued_command", "plan_file_reference", "invoked_skills"}
    | {"skill_listing", "mcp_instructions", "deferred_tools_delta", "agent_listing_delta"}
)
_TASKS = "It repeats the whole task list: keep the list short, and delete finished tasks."
_FIXES = {
    "hook": "Make the hook print only when it has news, and briefly, or narrow its matcher.",
    "task_reminder": _TASKS,
    "todo_reminder": _TASKS,
    "edited_text_file": "Files keep changing outside Claude's edits: run formatters once, at the end.",
    "diagnostics": "The editor's diagnostics are sent after edits: fix or silence the standing warnings.",
}


def check(scan: Scan, limits: Limits) -> Iterator[Hit]:
    sources: dict[tuple[str, str], list[Block]] = {}
    for block in scan.thread.blocks:
        if block.category == "injected" and block.kind not in _NOT_NOISE:
            name = block.name if block.kind in ("hook", "reminder") else ""
            sources.setdefault((block.kind, name or block.kind), []).append(block)
    for (kind, name), blocks in sources.items():
        if sum(block.tokens for block in blocks) >= limits["tokens"]:
            yield Hit(
                turn=blocks[0].first_turn,
                subject=name,
                blocks=blocks,
                waste=scan.waste(*blocks),
                message=f"The {code(name)} {'hook' if kind == 'hook' else 'reminder'} has added "
                f"{size(*blocks)} in {plural(len(blocks), 'insertion')}.",
                fix=_FIXES.get(kind)
                or _FIXES.get(name, "Claude Code adds it by itself; `/compact` clears it."),
            )
