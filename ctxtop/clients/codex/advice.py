"""Codex's words for a fix, which levers its settings pull already, and what to paste for the others."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from ctxtop.clients.advice import NEAREST_WITH_AGENTS_MD, Advice, Directions, Item
from ctxtop.clients.codex.settings import COMPACT_AT, EFFORT, RESULT_CAP, effective_settings, instruction_file
from ctxtop.clients.fields import count, dumped, table, tables, text
from ctxtop.clients.settings_files import read_text
from ctxtop.core.baseline import Baseline, PresentSettings, Setting
from ctxtop.core.model import Block
from ctxtop.core.unchecked import at

_CHEAPER_MODEL = "gpt-6.1-terra"
_RESULT_CAPS = range(1_000, 12_000)
_SENT_PER_LIMIT_TOKEN = 1.2
"""Codex sends this many tokens of an output for each token of its limit."""
_KEYS = {
    "compact-earlier": COMPACT_AT,
    "result-cap": RESULT_CAP,
    "main-model": "model",
    "subagent-model": "agents.default_subagent_model",
    "lower-effort": EFFORT,
}
"""The dotted key in config.toml that pulls each lever."""
_EFFECTS = {
    "compact-earlier": "Codex then compacts at that size",
    "result-cap": "Codex then cuts the middle out of any output over 1.2 times that, a file's too",
    "main-model": "new sessions start on that model",
    "subagent-model": "subagents then start on that model",
    "lower-effort": "the model then thinks less",
}
_NEAREST = NEAREST_WITH_AGENTS_MD | {
    "age-out": "The nearest is `/compact` after a break, when the cache is cold.",
    "bash-cap": f"`{RESULT_CAP}` in ~/.codex/config.toml cuts every tool's output, reads too.",
    "trim-startup": "Move sections of AGENTS.md behind links, and turn off the skills that you never use.",
}

_SKILL_FOLDER = re.compile(r"([^/\s]{1,100})/SKILL\.md")

_PUBLIC_NAMES = frozenset({
    "apply_patch", "close_agent", "exec", "exec_command", "followup_task", "interrupt_agent", "list_agents",
    "list_mcp_resources", "local_shell", "request_user_input", "send_input", "send_message", "shell_command",
    "spawn_agent", "tool_search", "update_plan", "view_image", "wait", "wait_agent", "web__run", "web_search",
    "write_stdin", "shell", "image_generation", "list_agent_models", "create_goal", "get_goal", "update_goal",
    "agent_message", "app-context", "apps_instructions", "collaboration_mode", "environment_context",
    "model_instructions", "model_switch", "multi_agent_mode", "multi_agent_role", "permissions",
    "plugins_instructions", "recommended_plugins", "skills_instructions", "subagent_notification",
    "turn_aborted", "user_action", "user_shell_command",
})  # fmt: skip
"""Codex's own tools, and the wrappers of what it inserts. Any other name may be the user's."""


def baseline(home: Path | None, project: str, model: str) -> Baseline:
    """Return the baseline under the present settings in `home`, the user's own Codex folder."""
    settings = effective_settings(home, project)
    values = {lever: at(settings.values, *key.split(".")) for lever, key in _KEYS.items()}
    pulled: dict[str, Setting] = {lever: None for lever, value in values.items() if value == _CHEAPER_MODEL}
    if size := count(values["compact-earlier"]):
        pulled["compact-earlier"] = size
    if limit := count(values["result-cap"]):
        pulled["result-cap"] = round(limit * _SENT_PER_LIMIT_TOKEN)
    settled = {lever for lever, key in _KEYS.items() if settings.overruled_by(key)}
    if settings.effort(model) in ("none", "minimal", "low"):
        settled.add("lower-effort")
    skills = tables(table(settings.values.get("skills")).get("config"))
    instructions = instruction_file(home) if home else None
    return Baseline(
        pulled=pulled,
        settled=frozenset(settled),
        trimmed={("skill", text(skill.get("name"))): 0 for skill in skills if skill.get("enabled") is False},
        cheaper_model=_CHEAPER_MODEL,
        instructions=read_text(instructions) if instructions else "",
        instructions_path=str(instructions or ""),
        settings=PresentSettings(text=settings.user_text),
    )


def _by_hand(lever: str, setting: Setting, present: PresentSettings) -> Directions | None:
    if lever in _NEAREST:
        return Directions(f"No setting exists. {_NEAREST[lever]}")
    if lever not in _KEYS:
        return None
    value = '"low"' if lever == "lower-effort" else setting or f'"{_CHEAPER_MODEL}"'
    if lever == "result-cap":
        if not (isinstance(setting, int) and setting in _RESULT_CAPS):
            low, high = _RESULT_CAPS.start, _RESULT_CAPS.stop
            return Directions(
                f"Codex cuts at about {high:,} already, and below {low:,} it can hardly read a file."
            )
        value = round(round(setting / _SENT_PER_LIMIT_TOKEN), -1)
    line, where = _fitted(_KEYS[lever], str(value), present.text)
    return Directions(f"Set `{line}` {where}: {_EFFECTS[lever]}.", line)


def _fitted(dotted_key: str, value: str, config: str) -> tuple[str, str]:
    """Return a line and where to put it, so that the user's config.toml still parses afterwards."""
    file, line = "~/.codex/config.toml", f"{dotted_key} = {value}"
    values = _parsed(config)
    if values is None or _parsed(f"{line}\n{config}") is not None:
        return line, f"at the top of {file}"
    table_name, _, key = dotted_key.rpartition(".")
    where = f"in the `[{table_name}]` table of {file}" if table_name else f"in {file}"
    if at(values, *dotted_key.split(".")) is not None:
        where += f", in place of the present `{key}`"
    return f"{key} = {value}", where


def _parsed(config: str) -> dict[str, object] | None:
    try:
        return tomllib.loads(config)
    except (ValueError, RecursionError):
        return None


def _items_used(block: Block) -> Iterator[Item]:
    """Yield the skills whose file a call reads, or whose text came in because a prompt named them."""
    if block.kind == "skill":
        yield Item("skill", block.name)
    elif block.kind == "call" and (call := block.call) and call.shell:
        for words in (*call.paths, call.subject):
            if "SKILL.md" in words:
                for name in _SKILL_FOLDER.findall(words):
                    yield Item("skill", name)
                    yield from (Item("skill", f"{folder}:{name}") for folder in words.split("/"))


def _removal(item: Item) -> str:
    if item.kind != "skill":
        return ""
    name = dumped(item.name).decode()
    return (
        f"Add a `[[skills.config]]` table with `name = {name}` and `enabled = false` to ~/.codex/config.toml."
    )


ADVICE = Advice(
    instruction_file="AGENTS.md",
    compact="/compact",
    clear="/new",
    edit_tool="apply_patch",
    todo_tools=frozenset({"update_plan"}),
    wait_tools=frozenset({"write_stdin", "wait", "wait_agent"}),
    public_names=_PUBLIC_NAMES,
    items_used=_items_used,
    removal=_removal,
    by_hand=_by_hand,
)
