"""Claude Code's words for a fix, and what its start-up is made of."""

import re
import shlex
from functools import lru_cache
from pathlib import Path

from ctxtop.clients.advice import Advice, Directions, Item, PasteableCommand
from ctxtop.clients.claude.lean_start import BUILT_IN_SKILLS, OPTIONAL_TOOLS, lean_start
from ctxtop.clients.claude.plugins import NOT_FOUND, PluginKind, plugin_kind
from ctxtop.clients.claude.public_names import PUBLIC_NAMES
from ctxtop.core.baseline import PresentSettings, Setting
from ctxtop.core.model import Block

_ALL_BUILT_IN_SKILLS = BUILT_IN_SKILLS | {
    "artifact-capabilities", "artifact-design", "deep-research", "init", "review", "schedule",
    "security-review", "verify",
}  # fmt: skip
_NOT_IN_TOOL_NAMES = re.compile(r"[^\w-]", re.ASCII)
_TYPED = re.compile(r"(?<!\S)/([\w:.-]+)")
_OWN_FOLDER = re.compile(r"/plugins/cache/[^/ ]+/([^/ ]+)/|/skills/([^/ ]+)/")
_TASK_LIST = "It repeats the task list: keep that short, and delete finished tasks."
_NEAREST = {
    "age-out": "No setting exists. The nearest is `/compact` after a break, when the cache is cold.",
    "bash-cap": "No setting exists. `ctxtop setup guard` cuts only what is known to be noise.",
    "compact-earlier": "No setting exists for this size. Type `/compact` at {0:,} tokens.",
    "ranged-read": "No setting exists. Ask in CLAUDE.md to search a large file and then read a range. "
    "`CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS=10000` cuts a longer read to one page.",
    "read-dedup": "No setting exists. Ask in CLAUDE.md not to read again a file that has not changed.",
    "result-cap": "No setting exists. `CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS={0}` caps reads, and "
    "`MAX_MCP_OUTPUT_TOKENS={0}` MCP replies.",
    "supersede": "No setting exists. Give loops of tests or screenshots to a subagent.",
    "trim-startup": "No setting exists. `ctxtop plan` names what no session uses. Move sections of CLAUDE.md "
    "behind plain links (an `@import` still loads).",
}
"""The nearest thing to each lever that no change pulls. `{0}` stands for the lever's setting."""

_plugin_kind = lru_cache(maxsize=256)(plugin_kind)


def in_tool_names(server: str) -> str:
    """Return an MCP server's name as the names of its tools spell it."""
    return _NOT_IN_TOOL_NAMES.sub("_", server)


def _item_of(block: Block) -> Item | None:
    match block.kind:
        case "skill_listing":
            return _skill(block.name)
        case "agent_listing" if ":" in block.name:
            return _skill(block.name)
        case "mcp_instructions" | "deferred_tools" if block.name:
            return _server(block.name)
        case "definition":
            return _tool(block.name)
        case "hook" if block.name.startswith("SessionStart"):
            # Only its output tells one such hook from another, and that can hold a secret.
            return Item("hook", "SessionStart")
    return None


def _items_used(block: Block) -> list[Item]:
    if block.kind == "skill":
        return [_skill(block.name)]
    if block.kind == "command":
        typed = _TYPED.findall(block.label) or block.label.split()
        is_name = typed and block.name in ("command-name", "command-message")
        return [_tool(typed[0]) if typed[0].startswith("mcp__") else _skill(typed[0])] if is_name else []
    if (call := block.call) is None:
        return []
    used = [_tool(call.tool)]
    if call.shell or call.paths:
        places = f"{' '.join(call.paths)} {call.subject}"
        if "/skills/" in places or "/plugins/" in places:
            used += (Item("plugin", a) if a else Item("skill", b) for a, b in _OWN_FOLDER.findall(places))
    elif call.action == "skill":
        used.append(_skill(call.subject))
    elif ":" in call.scope and call.action == "agent":
        used.append(_skill(call.scope))
    elif "McpResource" in call.tool:
        used.append(_server(call.subject))
    return used


@lru_cache(maxsize=1024)
def _tool(name: str) -> Item:
    return _server(name.split("__")[1]) if name.startswith("mcp__") else Item("tool", name)


def _server(name: str) -> Item:
    """Return an MCP server, or the plugin that brings it."""
    name = in_tool_names(name)
    return Item("plugin", name.split("_")[1]) if name.startswith("plugin_") else Item("mcp", name)


@lru_cache(maxsize=1024)
def _skill(typed: str) -> Item:
    name = typed.lstrip("/").partition(" ")[0]
    return Item("plugin", name.partition(":")[0]) if ":" in name else Item("skill", name)


def _installed_as(plugin: Item, transcript: Path) -> PluginKind:
    """Go by the installed plugin. A transcript shows that some plugin's hook ran, but not whose."""
    folders = transcript.parents
    return _plugin_kind(plugin.name, folders[2]) if len(folders) > 2 else "not-installed"


def _removal_caution(item: Item, transcript: Path) -> str:
    return NOT_FOUND if item.kind == "plugin" and _installed_as(item, transcript) == "not-installed" else ""


def _by_hand(lever: str, setting: Setting, settings: PresentSettings) -> Directions | None:
    return Directions(_NEAREST[lever].format(setting)) if lever in _NEAREST else None


def _removal(item: Item) -> str:
    if item.kind == "hook":
        return "Find it under SessionStart in `/hooks`, and have it print a pointer to a file instead."
    if item.kind == "file" or (item.kind == "tool" and item.name not in OPTIONAL_TOOLS):
        return ""
    return PasteableCommand(f"ctxtop setup drop {shlex.quote(f'{item.kind}:{item.name}')}")


ADVICE = Advice(
    instruction_file="CLAUDE.md",
    compact="/compact",
    clear="/clear",
    takes_brief=True,
    edit_tool="Edit",
    rewind="/rewind",
    guard=True,
    longer_cache=True,
    longer_subagent_cache="subagentPromptCacheTtl",
    batch_prefix="select:",
    public_names=PUBLIC_NAMES,
    todo_tools=frozenset({"TodoWrite", "TaskCreate", "TaskUpdate"}),
    wait_tools=frozenset({"BashOutput", "TaskOutput"}),
    reminders={
        "edited_text_file": "Files change after they are read: use Edit, not the shell, and format last.",
        "diagnostics": "The editor's diagnostics are sent after edits: fix or silence the standing warnings.",
        "task_reminder": _TASK_LIST,
        "todo_reminder": _TASK_LIST,
    },
    file_reminder="edited_text_file",
    team_notice="teammate-message",
    built_in_skills=_ALL_BUILT_IN_SKILLS,
    item_of=_item_of,
    items_used=_items_used,
    works_unasked=lambda item, transcript: _installed_as(item, transcript) == "may-run-unasked",
    lean_start=lean_start,
    removal=_removal,
    removal_caution=_removal_caution,
    by_hand=_by_hand,
)
