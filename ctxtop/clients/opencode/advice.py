"""opencode's words for a fix, which levers its settings pull already, and what to paste for the others."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson
from msgspec import Struct, convert, to_builtins

from ctxtop.clients.advice import NEAREST_WITH_AGENTS_MD, Advice, Directions, Item
from ctxtop.clients.fields import count, table
from ctxtop.clients.opencode import settings
from ctxtop.clients.opencode.database import is_v2
from ctxtop.clients.opencode.parts import ACTIONS, OTHER_TOOLS
from ctxtop.clients.opencode.settings import ModelLimits, OpencodeSettings
from ctxtop.clients.settings_files import read_text
from ctxtop.core.baseline import Baseline, PresentSettings, Setting
from ctxtop.core.context import Context
from ctxtop.core.model import Block
from ctxtop.core.unchecked import at

_FILE = "~/.config/opencode/opencode.json"
_PLAN = "ctxtop plan --client opencode --risk high"
_CHEAPER_MODELS = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-6.1-terra"}
"""Other providers spell these names in their own ways, so ctxtop proposes no model for them."""
_SUBAGENTS = ("general", "explore")
_USUAL_OUTPUT_LIMIT = 32_000
_NEAREST = NEAREST_WITH_AGENTS_MD | {
    "age-out": 'The nearest is `"compaction": {"prune": true}`, with which 1.x clears old tool output.',
    "bash-cap": f"The nearest is `tool_output.max_bytes` in {_FILE}, which also cuts failures.",
    "result-cap": f"The nearest is `tool_output.max_bytes` in {_FILE}, which does not cut reads.",
    "trim-startup": "Move sections of AGENTS.md behind links, and turn off MCP servers that you never use.",
}


class _Situation(Struct, frozen=True):
    """What a line to paste depends on. It travels in `PresentSettings.own`."""

    model: str = ""
    limits: ModelLimits = ModelLimits()
    is_v2: bool = False
    compaction: dict[str, object] = {}


def baseline(
    project: str, models: Iterable[str], version: str, context: Context, database: Path | None
) -> Baseline:
    """Return the baseline under the user's present settings, for the model that the session used last."""
    model, found = next(iter(models), ""), settings.effective_settings(context.environ, project)
    limits = settings.model_limits(model, found, context.environ, database)
    if not limits.context and (info := context.prices.model(model)):
        limits = ModelLimits(info.window, limits.input, limits.output)
    compaction, cheaper = table(found.values.get("compaction")), _cheaper_model(model)
    pulled: dict[str, Setting] = {}
    point = found.compaction_point(limits, is_v2(version))
    if point and limits.context and (found.limits(model).input or compaction.keys() & {"buffer", "reserved"}):
        pulled["compact-earlier"] = point
    if cheaper and found.values.get("model") == cheaper:
        pulled["main-model"] = None
    if cheaper and all(at(found.values, "agent", agent, "model") == cheaper for agent in _SUBAGENTS):
        pulled["subagent-model"] = None
    instructions = settings.config_folder(context.environ) / "AGENTS.md" if context.environ else None
    return Baseline(
        pulled=pulled,
        settled=frozenset(() if point and limits.context else ["compact-earlier"]),
        cheaper_model=cheaper,
        instructions=read_text(instructions) if instructions else "",
        instructions_path=str(instructions or ""),
        settings=PresentSettings(own=to_builtins(_Situation(model, limits, is_v2(version), compaction))),
    )


def _by_hand(lever: str, setting: Setting, present: PresentSettings) -> Directions | None:
    if lever in _NEAREST:
        return Directions(f"No setting does exactly this. {_NEAREST[lever]}")
    situation = convert(present.own, _Situation)
    cheaper = _cheaper_model(situation.model)
    if lever in ("main-model", "subagent-model") and not situation.model:
        return Directions(f"Set a cheaper model in {_FILE}. `{_PLAN}` gives the line.", _PLAN)
    if lever == "main-model" and cheaper:
        return _directions("model", cheaper, "new sessions start on that model")
    if lever == "subagent-model" and cheaper:
        agents = {agent: {"model": cheaper} for agent in _SUBAGENTS}
        return _directions("agent", agents, "the built-in subagents then run on that model")
    if lever == "compact-earlier":
        return _lower_input_limit(count(setting), situation)
    return None


def _lower_input_limit(point: int, situation: _Situation) -> Directions:
    """Return the line that compacts one model sooner. `compaction.buffer` would move every model's point."""
    limits, (provider, _, name) = situation.limits, situation.model.partition("/")
    if not (point and limits.context and name):
        how = f"Lower your model's `limit.input` in {_FILE}. `{_PLAN}` gives the line, if it would pay."
        return Directions(how, _PLAN)
    present = OpencodeSettings({"compaction": situation.compaction}, [])
    lowered = {
        "context": limits.context,
        "input": present.input_limit_for(point, limits, situation.is_v2),
        "output": limits.output or _USUAL_OUTPUT_LIMIT,
    }
    value = {provider: {"models": {name: {"limit": lowered}}}}
    return _directions("provider", value, f"opencode then compacts that model at about {point:,} tokens")


def _directions(key: str, value: object, effect: str) -> Directions:
    line = f'"{key}": {orjson.dumps(value).decode()},'
    where = f"at the top of the object in {_FILE}, or merge it into the `{key}` that is there"
    return Directions(f"Put `{line}` {where}: {effect}.", line)


def _cheaper_model(model: str) -> str:
    provider = model.partition("/")[0]
    return f"{provider}/{_CHEAPER_MODELS[provider]}" if provider in _CHEAPER_MODELS else ""


def _items_used(block: Block) -> Iterator[Item]:
    if block.kind == "skill":
        yield Item("skill", block.name)
    elif block.kind == "call" and block.call and block.call.action == "skill":
        yield Item("skill", block.call.subject)


ADVICE = Advice(
    instruction_file="AGENTS.md",
    compact="/compact",
    clear="/new",
    edit_tool="edit",
    rewind="/undo",
    todo_tools=frozenset({"todowrite"}),
    public_names=frozenset({*ACTIONS, *OTHER_TOOLS, "system", "synthetic"}),
    items_used=_items_used,
    by_hand=_by_hand,
)
