"""The options that several commands share, and what they resolve to."""

import argparse
import os
from pathlib import Path

from msgspec.structs import replace

from ctxtop.clients.registry import CLIENTS
from ctxtop.core.context import Context
from ctxtop.core.folders import state_dir
from ctxtop.core.messages import UserError, message, public
from ctxtop.core.pricing.table import Prices
from ctxtop.core.settings import (
    Settings,
    SettingsError,
    load_settings,
    parse_window,
    plain_name,
    settings_path,
)


def add_session(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "session",
        nargs="?",
        metavar="SESSION",
        help="a transcript's path or an id's prefix (default: this project's newest, or the newest of all)",
    )


def add_options(
    parser: argparse.ArgumentParser, *, dirs: bool = True, window: bool = True, dials: bool = True
) -> None:
    """Add the shared options. A command leaves out each option that could not change its answer."""
    parser.set_defaults(dir=[], window=None, set=[])
    if dirs:
        where = "a folder of transcripts; repeatable (default: each client's own folder)"
        parser.add_argument("--dir", action="append", help=where)
    parser.add_argument("--client", choices=CLIENTS, help="only this client's sessions")
    if window:
        parser.add_argument("--window", metavar="N", help="the auto-compact window in tokens, such as 200k")
    if dials:
        example = "set a lever's dial, such as bash-cap=256; repeatable"
        parser.add_argument("--set", action="append", metavar="LEVER=VALUE", help=example)


def refuse_sessions_with_demo(args: argparse.Namespace) -> None:
    given = {"SESSION": args.session, "--dir": args.dir, "--client": args.client}
    for name, value in given.items():
        if args.demo and value:
            raise UserError(public(f"--demo makes its own sessions, so it takes no {name}"))


def users_context() -> Context:
    """Load and check the settings file, and return the context of a command that has no options."""
    path = settings_path()
    settings = load_settings(path)
    try:
        _check_names(settings)
        prices = Prices(settings)
    except SettingsError as error:
        raise error.within(path) from error
    return Context(settings, prices, dict(os.environ), Path(state_dir()))


def context_of(args: argparse.Namespace) -> Context:
    """Return the user's context, with the command line's options over the settings file."""
    context = users_context()
    return replace(context, settings=_with_options(context.settings, args), client=args.client)


def roots_of(args: argparse.Namespace, context: Context) -> list[Path]:
    from ctxtop.store.discovery import roots

    return roots(args.dir or context.settings.dirs, context.environ, context.client)


def session_path(args: argparse.Namespace, context: Context) -> Path:
    from ctxtop.store.discovery import newest, resolve

    roots = roots_of(args, context)
    if args.session:
        return resolve(args.session, roots, context.client)
    try:
        found = newest(roots, Path.cwd(), context.client)
    except FileNotFoundError as error:
        problem = public("the working folder no longer exists: leave it, or name a SESSION's path")
        raise UserError(problem) from error
    if found is None:
        template = "no transcripts in {folders} (try --dir, or see `ctxtop --demo`)"
        folders = ", ".join(map(str, roots))
        raise UserError(message(template, folders=folders))
    return found.path


def _with_options(settings: Settings, args: argparse.Namespace) -> Settings:
    dials = {}
    for pair in args.set:
        lever, _, value = pair.partition("=")
        if not value:
            raise UserError(f"--set takes LEVER=VALUE, such as bash-cap=256, not {pair!r}")
        dials[plain_name(lever)] = value.strip()
    try:
        _check_names(Settings(dials=dials))
        window = settings.window if args.window is None else parse_window("--window", args.window)
    except SettingsError as error:
        key, problem = error.args
        raise UserError(f"{key.replace('levers.', '--set ', 1)} {problem}") from error
    return replace(settings, window=window, dials={**settings.dials, **dials})


def _check_names(settings: Settings) -> None:
    """Check the names of rules and levers. They are slow to import, so that happens only if one is named."""
    if settings.muted or settings.thresholds:
        from ctxtop.analysis import rules

        rules.check_settings(settings)
    if settings.dials:
        from ctxtop.analysis import levers

        levers.check_settings(settings)
