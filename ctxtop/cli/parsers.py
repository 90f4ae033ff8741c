"""The commands, in the order in which they are used, and each one's parser."""

import argparse
import importlib
from typing import Any, NoReturn

from ctxtop import __version__
from ctxtop.core.messages import UserError

# Each is a module of this package with `configure(parser)` and `run(args)`.
STEPS = {
    "see": {"board": "show every running session at a glance", "ls": "list sessions, newest first"},
    "understand": {
        "report": "say what fills one session, and what it cost",
        "fleet": "sum up many sessions: bill, waste and start-up",
        "cost": "total the cost by day, project, model and more",
        "search": "find the sessions in which something came up",
    },
    "plan": {"plan": "find the changes that would save you most"},
    "apply": {
        "setup": "show, make or undo a change to Claude Code",
        "brief": "print what a compaction or a new session needs",
    },
    "prove": {
        "saved": "show what each change has really saved",
        "diff": "compare two sessions, or before and after a date",
        "check": "fail when a session passes a limit, for CI",
    },
    "more": {
        "explain": "explain a rule or a lever",
        "doctor": "say where ctxtop looked, and what went wrong",
        "forget": "remove sessions from the history",
        "completion": "print tab completion for bash, zsh or fish",
    },
}
HOOKS = {
    "statusline": "print one line for Claude Code's status line",
    "guard": "fold the noise in shell output, as a Claude Code hook",
    "hook": "answer Claude Code's other hooks: the brief, the hand-off and the cold warning",
}
"""What `setup` has the client run. Nobody types them, so the help leaves them out."""
COMMANDS = {name: summary for step in STEPS.values() for name, summary in step.items()} | HOOKS


class _Parser(argparse.ArgumentParser):
    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        """Add an argument whose choices may be typed in any letter case."""
        if "choices" in options:
            options.setdefault("type", lambda typed: typed.strip().lower())
        return super().add_argument(*names, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see {self.prog} --help)")


def build_parser(command: str | None) -> argparse.ArgumentParser:
    """Return the parser of a command, or of the inspector for None."""
    if command:
        parser = _Parser(prog=f"ctxtop {command}", description=COMMANDS[command], allow_abbrev=False)
    else:
        parser = _Parser(
            prog="ctxtop",
            usage="ctxtop [SESSION | COMMAND] [options]",
            description=_overview(),
            epilog="Run `ctxtop` to see a session, then `ctxtop plan`. Each command has --help.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        parser.add_argument("--version", action="version", version=f"ctxtop {__version__}")
    module = importlib.import_module(f"ctxtop.cli.{command or 'inspector'}")
    module.configure(parser)
    parser.set_defaults(run=module.run)
    return parser


def _overview() -> str:
    steps = STEPS | {"see": {"(none)": "open the inspector: one session's window, live"} | STEPS["see"]}
    lines = [
        f"  {'' if position else step:<12}{name:<12}{summary}".rstrip()
        for step, commands in steps.items()
        for position, (name, summary) in enumerate(commands.items())
    ]
    title = "A memory profiler for the context window of Claude Code, Codex and opencode."
    return "\n".join([title, "", *lines])
