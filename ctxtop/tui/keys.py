"""The one table of keys. It feeds the bindings, the hints in borders, the help and the manual.

An action is carried out by the first `do_ACTION` method on the focused widget, its screen or the app.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ctxtop.draw.line import Line
from ctxtop.settings import SettingsError, require_known


class Action(NamedTuple):
    keys: str
    """Separated by spaces. Hints show the first."""
    help: str


ACTIONS = {
    "up": Action("up k", "move up"),
    "down": Action("down j", "move down"),
    "page_up": Action("pageup", "move up a page"),
    "page_down": Action("pagedown", "move down a page"),
    "first": Action("home", "go to the first"),
    "last": Action("end", "go to the last"),
    "left": Action("left", "step back a turn, or a tab"),
    "right": Action("right", "step on a turn, or a tab"),
    "inspect": Action("enter", "open what is selected"),
    "back": Action("escape", "go back, or clear the filter"),
    "toggle": Action("space", "toggle a lever, or fold a branch"),
    "dial_up": Action("+ =", "turn the lever's dial up"),
    "dial_down": Action("-", "turn the lever's dial down"),
    "explain": Action("x", "explain what is selected"),
    "copy": Action("c", "copy the fix, the command or the text"),
    "filter": Action("/", "filter or search"),
    "order": Action("o", "change the order"),
    "range": Action("r", "change the range of dates"),
    "earlier": Action("{", "move the range of dates back"),
    "later": Action("}", "move the range of dates on"),
    "project": Action("P", "limit to one project"),
    "redact": Action("R", "leave names out of the export"),
    "next": Action("n", "next finding or match"),
    "previous": Action("N", "previous finding or match"),
    "previous_compaction": Action("<", "previous compaction"),
    "next_compaction": Action(">", "next compaction"),
    "follow": Action("f", "follow the live end"),
    "holders": Action("h", "switch between turns and holders"),
    "graph": Action("g", "change the kind of graph"),
    "zoom": Action("z", "zoom the graph"),
    "context_pane": Action("1", "go to the context pane"),
    "turns_pane": Action("2", "go to the turns and holders pane"),
    "findings_pane": Action("3", "go to the findings pane"),
    "savings_pane": Action("4", "go to the savings pane"),
    "now_pane": Action("5", "go to the now pane"),
    "next_pane": Action("tab", "next pane"),
    "previous_pane": Action("shift+tab", "previous pane"),
    "previous_session": Action("[", "the session before this one"),
    "next_session": Action("]", "the session after this one"),
    "sessions": Action("s", "list all sessions"),
    "fleet": Action("F", "sum up a range of dates"),
    "agents": Action("a", "list the subagents"),
    "map": Action("m", "show the window as a map"),
    "export": Action("e", "export a report"),
    "demo": Action("d", "play the demo, when there is no session"),
    "pause": Action("p", "pause or resume a replay"),
    "slower": Action(",", "slow a replay down"),
    "faster": Action(".", "speed a replay up"),
    "theme": Action("t", "change the theme"),
    "palette": Action(": ctrl+p", "search all commands"),
    "help": Action("? f1", "help"),
    "quit": Action("q", "quit"),
}

_SHOWN = {
    "up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "esc", "pageup": "pgup", "pagedown": "pgdn",
}  # fmt: skip
_NAMED = r"up|down|left|right|pageup|pagedown|home|end|enter|escape|space|tab|backspace|delete|insert|f\d\d?"
_KEY = re.compile(rf"\S|((ctrl|alt|shift)\+)*({_NAMED})|((ctrl|alt|shift)\+)+[a-z0-9]")


class Keymap:
    """The table with the user's changes. A key that they assign is taken from the action that had it."""

    def __init__(self, remapped: Mapping[str, str]) -> None:
        require_known("keys.", remapped, ACTIONS)
        chosen: dict[str, str] = {}
        for action, keys in remapped.items():
            for key in keys.split():
                if not _KEY.fullmatch(key) or not key.isprintable():
                    raise SettingsError(
                        f"keys.{action}", f"must be keys such as K, f2 or ctrl+r, not {key!r}"
                    )
                if chosen.setdefault(key, action) != action:
                    raise SettingsError(f"keys.{action}", f"has {key}, which keys.{chosen[key]} has too")
        defaults = {k: name for name, a in ACTIONS.items() if name not in remapped for k in a.keys.split()}
        self._actions = defaults | chosen | {"ctrl+c": "quit"}
        self._keys = {
            name: [k for k in remapped.get(name, action.keys).split() if self._actions[k] == name]
            for name, action in ACTIONS.items()
        }

    def action(self, key: str) -> str | None:
        return self._actions.get(key)

    def keys(self, action: str) -> list[str]:
        """As they are shown."""
        return [_SHOWN.get(key, key) for key in self._keys[action]]

    def hint(self, action: str, label: str, style: str = "") -> Line:
        """A label that can be clicked, with its key lit inside it or else before it."""
        key, click = "".join(self.keys(action)[:1]), f"@{action}"
        rest = f"{style} {click}"
        if len(key) == 1 and label.startswith(key):
            return [(key, f"key {click}"), (label[1:], rest)]
        return [(key, f"key {click}"), (f" {label}" if key and label else label, rest)]
