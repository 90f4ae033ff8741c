"""`drop`: stop loading one MCP server, plugin, skill, built-in tool or instruction file."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

from ctxtop.changes import measures
from ctxtop.changes.change import CONTEXT, Change, ManualChange, Pull, StartupUse, Typed
from ctxtop.changes.edits import Edit
from ctxtop.changes.kinds.lean_start import LeanStart
from ctxtop.clients.advice import Item, ItemKind
from ctxtop.clients.claude.advice import in_tool_names
from ctxtop.clients.claude.lean_start import OPTIONAL_TOOLS
from ctxtop.clients.claude.plugins import NOT_FOUND, PluginKind, plugin_kind
from ctxtop.core.baseline import Baseline, PresentSettings
from ctxtop.core.change_log import LoggedChange
from ctxtop.core.messages import UserError
from ctxtop.core.model import Turn
from ctxtop.core.pricing.table import Prices
from ctxtop.core.unchecked import at, table_at
from ctxtop.draw.units import count

MIN_IDLE_SESSIONS = 3
"""A plan drops nothing that fewer sessions have loaded, since it may just not have been needed yet."""

_NOUNS = {"mcp": "MCP server", "plugin": "plugin", "skill": "skill", "tool": "built-in tool", "file": "file"}
_DENIED = ("permissions", "deny")
_CONNECTOR = "claude_ai_"
_ESSENTIAL_TOOLS = ("Bash", "Read", "Edit", "Write")
_UNSEEN_SETTINGS = ("hooks", "agent", "outputStyle", "statusLine")


class Drop(Change, frozen=True):
    item: Item
    idle_sessions: int = 0
    """The number of sessions that loaded the item and did not use it. Only a plan knows this."""

    name = "drop"
    argument = "KIND:NAME..."
    takes_many = True
    summary = "unload an mcp, plugin, skill, tool or file"
    heading = CONTEXT
    measure = measures.start_up

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        kind, _, name = (part.strip() for part in typed.value.partition(":"))
        if (kind := kind.lower()) not in _NOUNS or not name:
            kinds = "mcp:, plugin:, skill:, tool: or file:"
            raise UserError(f"setup drop takes {kinds} and a name, not {typed.value!r}")
        if kind == "file":
            name = os.path.abspath(os.path.expanduser(name)).replace(os.sep, "/")
        elif "," in name:
            raise UserError(f"{typed.value!r} is a list: give each as KIND:NAME, with spaces between them")
        return cls(Item(cast(ItemKind, kind), name.lstrip("/") if kind == "skill" else name))

    @classmethod
    def from_log(cls, value: str) -> None:
        return None

    @classmethod
    def key_for(cls, value: str) -> str:
        return cls.parse(Typed(value)).key

    @classmethod
    def from_use(cls, use: StartupUse, baseline: Baseline) -> Sequence[Self | ManualChange]:
        found = (
            cls(item, sessions)._proposal(baseline.settings)
            for item, sessions in use.idle.items()
            if sessions >= MIN_IDLE_SESSIONS and item not in use.lean and item not in baseline.trimmed
        )
        return [change for change in found if change]

    def _proposal(self, settings: PresentSettings) -> Self | ManualChange | None:
        """Return what a plan may propose for an unused item, or None if it may be at work unseen."""
        kind, name = self.item.kind, self.item.name
        if _is_named_by_unseen_setting(name, settings):
            return None
        if kind != "plugin":
            return self if kind in ("mcp", "skill") or (kind == "tool" and name in OPTIONAL_TOOLS) else None
        # The history judged the plugin as it was then. It may have gained a hook since.
        installed = _installed_as(name, settings)
        if installed == "may-run-unasked":
            return None
        if installed == "not-installed":
            how = NOT_FOUND
        elif _is_own_plugin(name, settings):
            return self
        else:
            how = "Your own settings do not decide it, so run this in the project where it is on."
        why = f"{count(self.idle_sessions, 'session')} loaded this plugin, and none called it. {how}"
        lines = (f"/plugin disable {name}",)
        return ManualChange(self.client, self.plan_name, self.title, lines, how, why, self.risk, self.pulls)

    @property
    def title(self) -> str:
        return f"Drop the {_NOUNS[self.item.kind]} {self.item.name}"

    @property
    def words(self) -> list[str]:
        return [self.name, f"{self.item.kind}:{self.item.name}"]

    @property
    def key(self) -> str:
        return " ".join(self.words)

    @property
    def pulls(self) -> tuple[Pull, ...]:
        """The pull of its item, which is named as transcripts spell it."""
        kind, name = self.item.kind, self.item.name
        listed = {"mcp": in_tool_names(name), "plugin": name.partition("@")[0]}.get(kind, name)
        return ((Item(kind, listed), 0),)

    @property
    def why(self) -> str:
        sessions, noun = count(self.idle_sessions, "session"), _NOUNS[self.item.kind]
        return f"{sessions} loaded this {noun}, and none used any part of it."

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        edit_of = {"mcp": _server, "plugin": _plugin, "skill": _skill, "file": _file, "tool": _tool}
        return edit_of[self.item.kind](self.item.name, settings)

    def notes(self, before: Baseline, latest_turn: Callable[[], Turn | None]) -> Iterator[str]:
        if self.item.kind == "plugin" and _installed_as(self.item.name, before.settings) != "only-called":
            yield f"The plugin {self.item.name} may have hooks or other unseen parts, and they stop too."

    @classmethod
    def why_unpriced(cls, made: LoggedChange, prices: Prices) -> str:
        return LeanStart.why_unpriced(made, prices)


def _installed_as(plugin: str, settings: PresentSettings) -> PluginKind:
    name = plugin.partition("@")[0]
    return plugin_kind(name, Path(settings.path).parent) if settings.path else "not-installed"


def _is_named_by_unseen_setting(name: str, settings: PresentSettings) -> bool:
    """Return whether the settings may use it with no call, as a hook does that runs an MCP server's tool."""
    files = (settings.own, *settings.higher.values())
    text = json.dumps([values.get(key) for values in files for key in _UNSEEN_SETTINGS], ensure_ascii=False)
    return f" {_words(name)} " in f" {_words(text)} "


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _plugin_ids(name: str, settings: Mapping[str, Any]) -> list[str]:
    return [id for id in table_at(settings, "enabledPlugins") if name in (id, id.partition("@")[0])]


def _is_own_plugin(name: str, settings: PresentSettings) -> bool:
    """Return whether the user's own settings enable the plugin, and no stronger file names it."""
    is_named_above = any(_plugin_ids(name, values) for values in settings.higher.values())
    return bool(_plugin_ids(name, settings.own)) and not is_named_above


def _server(name: str, settings: Mapping[str, Any]) -> Edit:
    # Denying only its tools would leave its instructions. The second list takes the name as it is shown.
    shown = name.replace("_", " ").replace(" ", ".", 1) if name.startswith(_CONNECTOR) else name
    tools = f"mcp__{in_tool_names(name)}"
    return Edit(entries=[(_DENIED, tools), (("deniedMcpServers",), {"serverName": shown})])


def _plugin(name: str, settings: Mapping[str, Any]) -> Edit:
    if not (ids := _plugin_ids(name, settings)):
        raise UserError(f"your own settings enable no plugin {name}: turn it off in /plugin instead")
    return Edit({("enabledPlugins", id): False for id in ids})


def _skill(name: str, settings: Mapping[str, Any]) -> Edit:
    if ":" in name:
        raise UserError(
            f"Claude Code hides no single skill of a plugin: drop plugin:{name.partition(':')[0]}"
        )
    place = ("skillOverrides", name)
    return Edit() if at(settings, *place) == "off" else Edit({place: "user-invocable-only"})


def _file(path: str, settings: Mapping[str, Any]) -> Edit:
    if not os.path.isfile(path):
        raise UserError(f"no such file: {path}")
    pattern = re.sub(r"[][(){}*?!+@|]", r"\\\g<0>", path)
    return Edit(entries=[(("claudeMdExcludes",), pattern)])


def _tool(name: str, settings: Mapping[str, Any]) -> Edit:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise UserError(f"{name!r} is not the name of a tool")
    if name.capitalize() in _ESSENTIAL_TOOLS:
        raise UserError(f"Claude Code cannot work without {name}: to forbid it, use /permissions")
    return Edit(entries=[(_DENIED, name)])
