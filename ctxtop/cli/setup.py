"""`ctxtop setup`: show a change to Claude Code's settings, make it, or undo it."""

import argparse
import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any, TextIO

from ctxtop.changes.catalog import CHANGES
from ctxtop.changes.change import HEADINGS, Change, StartupUse, Typed
from ctxtop.changes.draft import SettingsDraft, kind_of
from ctxtop.changes.settings_file import backups
from ctxtop.cli.options import users_context
from ctxtop.cli.output import remark
from ctxtop.cli.scanning import ProgressBar
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.draw.text import one_line
from ctxtop.hooks import health
from ctxtop.planning.setup import Setup, working_folder
from ctxtop.store import discovery


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(_listing(list(CHANGES.values())))
    parser.add_argument(
        "change",
        nargs="?",
        choices=CHANGES,
        metavar="CHANGE",
        help="one of the changes below (default: list what is set up)",
    )
    parser.add_argument("values", nargs="*", metavar="VALUE", help="what the change takes, such as 200k")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--write", action="store_true", help="make the change, after a backup")
    action.add_argument(
        "--remove", action="store_true", help="undo the change; with no CHANGE, undo them all"
    )
    for kind in CHANGES.values():
        if option := kind.option:
            takes: dict[str, Any] = (
                {"metavar": option.metavar} if option.metavar else {"action": "store_true"}
            )
            parser.add_argument(option.flag, dest=kind.name, help=f"{kind.name}: {option.help}", **takes)


def run(args: argparse.Namespace) -> int:
    kind = CHANGES.get(args.change)
    _check(args, kind)
    setup = _setup()
    if args.remove:
        return _remove(setup, kind, args.values)
    if kind is None:
        print(*map(one_line, _overview(setup.draft)), sep="\n")
        return 0
    for value in args.values or [""]:
        option = getattr(args, kind.name, None)
        typed = Typed(value.strip(), option, setup.draft.values, partial(_read_sessions, setup))
        setup.add(kind.parse(typed))
    show_and_write(setup, sys.stdout, write=args.write)
    return 0


def show_and_write(setup: Setup, out: TextIO, *, write: bool) -> None:
    if diff := setup.diff():
        print(*diff, sep="\n", file=out, flush=True)
    for note in setup.notes():
        remark(note)
    if not diff:
        remark(f"{setup.draft.path} already has this, so there is nothing to do")
    elif not write:
        remark("nothing was changed: add --write to make this change")
    else:
        if setup.unpriced and sys.stderr.isatty():
            _read_sessions(setup)  # This fills the history, so that the wait has a progress bar.
        for sentence in setup.write():
            remark(sentence)


def _read_sessions(setup: Setup) -> StartupUse:
    with ProgressBar() as bar:
        return setup.startup_use(bar.show)


def _setup() -> Setup:
    """Use the usual folders. A mistake in ctxtop's own settings must not stop a user from undoing."""
    try:
        context = users_context()
    except UserError as error:
        context = Context(environ=dict(os.environ))
        remark(f"going on without ctxtop's own settings: {error}")
    return Setup(context, discovery.roots(context.settings.dirs, context.environ))


def _check(args: argparse.Namespace, kind: type[Change] | None) -> None:
    for owner in CHANGES.values():
        if owner.option is None or getattr(args, owner.name) in (None, False):
            continue
        flag, command = owner.option.flag, f"setup {owner.name}"
        if owner is not kind:
            raise UserError(f"{flag} is only for `{command}`")
        if args.remove:
            raise UserError(f"{flag} does not go with --remove: `ctxtop {command} --remove` undoes all of it")
    if kind is None:
        if args.write:
            raise UserError("name the change to make: `ctxtop setup` lists them")
    elif args.values and not kind.argument:
        raise UserError(f"setup {kind.name} takes no value, not {args.values[0]!r}")
    elif len(args.values) > 1 and not kind.takes_many:
        raise UserError(f"setup {kind.name} takes one value, not {len(args.values)}")


def _remove(setup: Setup, kind: type[Change] | None, values: list[str]) -> int:
    draft = setup.draft
    if values and kind:
        keys = [kind.key_for(value) for value in values]
    else:
        keys = [key for key in draft.known() if kind in (None, kind_of(key))]
    setup.remove(keys)
    if draft.drafted:
        show_and_write(setup, sys.stdout, write=True)
    lost = [key for key in draft.lost() if key in keys]
    kept = backups(draft.path)
    hint = f"; the newest backup is {kept[-1]}" if kept else ""
    if lost:
        raise UserError(
            f"the record of how to undo {', '.join(lost)} is damaged: edit {draft.path} by hand{hint}"
        )
    if not draft.drafted:
        what = kind.name if kind else "change"
        remark(f"{draft.path} holds no {what} that ctxtop set up, so there is nothing to do{hint}")
    return 0


def _overview(draft: SettingsDraft) -> Iterator[str]:
    held, values = draft.held(), {made.change: made.value for made in draft.in_force()}
    yield f"Set up in {draft.path}:" if held else f"Nothing is set up in {draft.path}."
    for key in held:
        line = f"  {key} {values.get(key, '')}".rstrip()
        yield f"{line}  (out of date: set it up again)" if draft.is_outdated(key) else line
    for repair in health.repairs(str(draft.path.parent), working_folder()):
        yield f"  Note: {repair}"
    had = {*held, *(part.name for key in held if (kind := kind_of(key)) for part in kind.always_includes)}
    yield ""
    yield from _listing([kind for kind in CHANGES.values() if kind.name not in had])
    yield ""
    yield "`ctxtop setup CHANGE` shows a diff. Add --write to make it, or --remove to undo it."
    yield "Next: `ctxtop plan` says which of them would pay for you."


def _listing(kinds: list[type[Change]]) -> Iterator[str]:
    for heading in HEADINGS:
        if group := [kind for kind in kinds if kind.heading == heading]:
            group.sort(key=lambda kind: kind.rank)
            yield f"{heading}:"
            yield from (f"  {f'{kind.name} {kind.argument}':<26}{kind.summary}" for kind in group)
