"""What Claude Code's present settings do to a session, apart from what the changes in `changes/` say."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ctxtop.clients.claude import compaction_point
from ctxtop.clients.claude.finding import folders
from ctxtop.clients.claude.layout import config_dir_of
from ctxtop.clients.claude.lean_start import NAME_ONLY
from ctxtop.clients.claude.settings import ClientSettings, settings_files
from ctxtop.clients.claude.status import status_path
from ctxtop.clients.fields import table, texts
from ctxtop.core.baseline import Baseline, PresentSettings, Setting
from ctxtop.core.context import Context
from ctxtop.core.pricing.ids import normalise
from ctxtop.core.unchecked import text_of

_LARGEST_WINDOW = 1_000_000
_CHEAPER_MODEL = "claude-sonnet-5-6"
_SKILL_TOKENS_LEFT = {"name-only": NAME_ONLY, "user-invocable-only": 0, "off": 0}
_BEARING_VARIABLES = (
    "ANTHROPIC_MODEL", "CLAUDE_CODE_AUTO_COMPACT_WINDOW", "CLAUDE_CODE_PROMPT_CACHE_TTL",
    "CLAUDE_CODE_SUBAGENT_MODEL", "DISABLE_PROMPT_CACHING", "FORCE_PROMPT_CACHING_5M",
)  # fmt: skip
_BEARING_PLACES = (
    ("model",), ("promptCacheTtl",), ("autoCompactWindow",), ("disableAllHooks",), ("allowManagedHooksOnly",),
    ("enabledPlugins", "ctxtop@ctxtop"), ("pluginConfigs", "ctxtop-mod@ctxtop"),
)  # fmt: skip


def baseline(project: str, models: Iterable[str], version: str, context: Context) -> Baseline:
    """Return the baseline under the settings that `ctxtop setup` changes, wherever the transcript lies."""
    folder = next(filter(os.path.isdir, folders(context.environ)), None) if context.environ else None
    settings = ClientSettings(folder, project, context.environ)
    pulled: dict[str, Setting] = {}
    after_update = frozenset[str]()
    if not settings.compaction_off:
        window = settings.gauge(normalise(next(iter(models), "")))
        pulled["compact-earlier"] = _compacts_at(window, settings.percent)
        if not (window or settings.percent or compaction_point.has_default_gauge(version)):
            after_update = frozenset(pulled)
    instructions = os.path.join(folder, "CLAUDE.md") if folder else ""
    return Baseline(
        pulled=pulled,
        after_update=after_update,
        trimmed=_trimmed(settings),
        cheaper_model=_CHEAPER_MODEL,
        instructions=text_of(instructions),
        instructions_path=instructions,
        settings=_present_settings(folder, settings),
    )


def _present_settings(folder: str | None, settings: ClientSettings) -> PresentSettings:
    path = os.path.join(folder, "settings.json") if folder else ""
    higher = {file: values for file, values in settings.files.items() if file != path and values}
    return PresentSettings(path, own=settings.files.get(path, {}), higher=higher, environ=settings.env)


def stamp(path: Path, project: str, model: str, context: Context, memo: dict[object, Any]) -> object:
    """Sum up the settings that decide a session's window and baseline, as `Client.stamp` describes."""
    # Most projects have no settings of their own, and so share a stamp.
    if (place := (path.parent, project)) not in memo:
        files = settings_files(None, project, context.environ)
        memo[place] = config_dir_of(path), tuple(filter(os.path.isfile, files))
    key = (memo[place], model)
    if key not in memo:
        config = memo[place][0]
        settings = ClientSettings(str(config) if config else None, project, context.environ)
        present = baseline(project, [model], "", context)
        memo[key] = (
            settings.model if "[1m]" in settings.model.lower() else "",
            settings.long_context_off,
            settings.compaction_off,
            settings.percent,
            settings.window(known_model=False),
            settings.gauge(model),
            sorted(present.pulled.items()),
            _bearing_values(present.settings),
        )
    return memo[key], _status_time(context.state_dir, path.stem)


def _status_time(folder: Path | None, session_id: str) -> int | None:
    try:
        return os.stat(status_path(folder, session_id)).st_mtime_ns if folder else None
    except OSError:
        return None


def _bearing_values(settings: PresentSettings) -> list[object]:
    """Return the values by which the changes tell what is in force. The history's figures depend on them."""
    files = (settings.own, *settings.higher.values())
    own_hooks = [str(values.get("hooks")).count("ctxtop") for values in files]
    variables = [settings.value("env", name) for name in _BEARING_VARIABLES]
    return [own_hooks, variables, *(settings.find(*place) for place in _BEARING_PLACES)]


def _compacts_at(window: int | None, percent: int | None) -> int:
    if not percent:
        return compaction_point.compact_at(window or compaction_point.default_gauge(_LARGEST_WINDOW))
    window = window or _LARGEST_WINDOW
    return min(compaction_point.compact_at(window), compaction_point.lowered(window, percent))


def _trimmed(settings: ClientSettings) -> dict[tuple[str, str], int]:
    plugins = table(settings.values.get("enabledPlugins"))
    enabled = {id.partition("@")[0] for id, is_on in plugins.items() if is_on}
    trimmed = {("plugin", name): 0 for id in plugins if (name := id.partition("@")[0]) not in enabled}
    for name, listing in table(settings.values.get("skillOverrides")).items():
        if str(listing) in _SKILL_TOKENS_LEFT:
            trimmed["skill", name] = _SKILL_TOKENS_LEFT[listing]
    for rule in texts(table(settings.values.get("permissions")).get("deny")):
        server = rule.removeprefix("mcp__").removesuffix("__*")
        trimmed[("mcp", server) if rule.startswith("mcp__") else ("tool", rule)] = 0
    return trimmed
