"""The command palette, which offers every action and every explanation by name."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from textual.command import CommandPalette, Provider, SimpleCommand, SimpleProvider

from ctxtop.analysis.levers import LEVERS
from ctxtop.analysis.rules import RULES
from ctxtop.tui.keys import ACTIONS
from ctxtop.tui.shell import AppShell

_NOT_IN_PALETTE = ("up", "down", "page_up", "page_down", "back", "palette")


def command_palette(shell: AppShell) -> CommandPalette:
    """Offer the actions that apply just now, with their keys."""
    commands = [
        _command(ACTIONS[action].help.capitalize(), shell.perform, action, shell.keymap.keys(action))
        for action in shell.available()
        if action not in _NOT_IN_PALETTE
    ]
    commands += [_command(f"Explain {name}", shell.explain, name, ()) for name in (*RULES, *LEVERS)]
    # Textual calls a provider to make one, and a SimpleProvider answers that call with itself.
    provider = cast(type[Provider], SimpleProvider(shell.screen, list(commands)))
    return CommandPalette([provider], placeholder="Search for a command")


def _command(title: str, run: Callable[[str], object], name: str, keys: Sequence[str]) -> SimpleCommand:
    note = "key: " + " or ".join(keys).replace("[", "\\[") if keys else None
    return SimpleCommand(title, partial(run, name), note)
