"""`ctxtop report`: one session's report."""

import argparse
from pathlib import Path

from ctxtop.cli.exporting import add_export_options, add_full_option, chosen_format, commands_of, emit
from ctxtop.cli.options import add_options, add_session, context_of, refuse_sessions_with_demo, session_path
from ctxtop.core.context import Context
from ctxtop.core.model import Session
from ctxtop.render.commands import Commands


def configure(parser: argparse.ArgumentParser) -> None:
    add_session(parser)
    parser.add_argument("--demo", action="store_true", help="report on a generated session")
    add_export_options(parser)
    add_full_option(parser)
    add_options(parser)


def run(args: argparse.Namespace) -> int:
    from ctxtop.ledger.session import read_session
    from ctxtop.planning.recommended import recommended
    from ctxtop.views.session import analyse

    refuse_sessions_with_demo(args)
    chosen_format(args)
    context = context_of(args)
    if args.demo:
        emit(args, analyse(_demo_session(context), context.settings), Commands(names_sessions=False))
    else:
        session, commands = read_session(session_path(args, context), context), commands_of(args, context)
        emit(args, analyse(session, context.settings, recommended(context, commands.roots)), commands)
    return 0


def _demo_session(context: Context) -> Session:
    from tempfile import TemporaryDirectory

    from ctxtop.demo import write_demo
    from ctxtop.ledger.session import read_session

    # The user's own Claude Code settings say nothing about a generated session.
    with TemporaryDirectory(prefix="ctxtop-demo-") as folder:
        return read_session(write_demo(Path(folder))[0], Context(context.settings, context.prices))
