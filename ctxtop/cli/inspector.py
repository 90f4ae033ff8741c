"""`ctxtop` with no command: the board if several sessions run, and otherwise the inspector."""

import argparse
import gc
import os
import sys
from pathlib import Path

from ctxtop.cli.options import (
    add_options,
    add_session,
    context_of,
    refuse_sessions_with_demo,
    roots_of,
    session_path,
)
from ctxtop.clients.registry import CLIENTS, stat
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.settings import SettingsError, settings_path

_PROBE_BYTES = 1 << 14


def configure(parser: argparse.ArgumentParser) -> None:
    add_session(parser)
    parser.add_argument("--turn", type=int, metavar="N", help="open SESSION at this turn")
    parser.add_argument("--thread", metavar="ID", help="open this subagent of SESSION")
    playing = parser.add_mutually_exclusive_group()
    playing.add_argument("--demo", action="store_true", help="play generated sessions; needs no transcripts")
    playing.add_argument("--replay", action="store_true", help="play SESSION from its start, as if live")
    add_options(parser)


def run(args: argparse.Namespace) -> int:
    refuse_sessions_with_demo(args)
    placed = args.turn is not None or args.thread is not None
    if placed and (args.demo or args.replay):
        raise UserError("--turn and --thread do not go with --demo or --replay")
    if args.turn is not None and args.turn < 1:
        raise UserError(f"--turn counts from 1, so it cannot be {args.turn}")
    context = context_of(args)
    path = session_path(args, context) if args.session or args.replay or placed else None
    if path:
        _require_transcript(path, context, may_be_empty=not args.replay)
        if args.thread is not None:
            args.thread = _thread_id(path, args.thread, context)
    return show(args, context, path)


def show(args: argparse.Namespace, context: Context, path: Path | None, *, on_board: bool = False) -> int:
    """Run the screens until the user leaves, and return the exit status."""
    from ctxtop.live.first_session import HeadStart

    roots, playing = roots_of(args, context), args.demo or args.replay
    in_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    instead = "`ctxtop board -f text`" if on_board else "`ctxtop report` or `ctxtop ls`"
    head_start = None
    if in_terminal:
        _favour_the_screen()
        head_start = None if playing or on_board else HeadStart(roots, path, context)
        on_board = on_board or (not (path or playing) and _several_run(roots, context))

    from ctxtop.live.snapshot import Wanted
    from ctxtop.tui.app import Inspector

    try:
        app = Inspector(
            context, roots, path,
            wanted=Wanted(args.thread, args.turn), on_board=on_board, greets=True,
            settings_file=settings_path(), head_start=head_start,
        )  # fmt: skip
    except SettingsError as error:
        raise error.within(settings_path()) from error
    if not in_terminal:
        raise UserError(
            f"the {'board' if on_board else 'inspector'} needs a terminal; for text, use {instead}"
        )
    with app.resources:
        if playing:
            from ctxtop import demo

            app.play(app.resources.enter_context(demo.play_replay(path) if path else demo.play_demo()))
        gc.freeze()
        app.run()
    return app.return_code or 0


def _several_run(roots: list[Path], context: Context) -> bool:
    """Tell whether two or more sessions run. A team counts as one."""
    clients = (client for name, client in CLIENTS.items() if context.client in (None, name))
    return sum(not it.lead for client in clients for it in client.running(roots).values()) >= 2


def _require_transcript(path: Path, context: Context, *, may_be_empty: bool) -> None:
    """Refuse a file that is no transcript, reading no more than it takes to tell.

    An empty file may be about to be written.
    """
    from ctxtop.ledger.session import SessionLedger

    if os.path.exists(path) and not path.is_file():
        raise UserError(f"{path} is not a transcript: it is no plain file")
    if may_be_empty and path.suffix == ".jsonl" and not stat(path).size:
        return
    ledger = SessionLedger(path, context)
    while ledger.advance(_PROBE_BYTES) and ledger.problem():
        pass
    if problem := ledger.problem():
        raise UserError(problem)


def _thread_id(path: Path, typed: str, context: Context) -> str:
    """Return the id of the one thread of the session that is `typed`, or that starts with it."""
    from ctxtop.ledger.session import read_session

    ids = [thread.id for thread in read_session(path, context).threads]
    matches = [typed] if typed in ids else [id for id in ids if id.startswith(typed)]
    if len(matches) != 1:
        problem = "matches several threads" if matches else "is no thread of this session"
        raise UserError(f"--thread {typed} {problem}; choose from {', '.join(matches or ids)}")
    return matches[0]


def _favour_the_screen() -> None:
    """Keep keys quick: make workers yield to the UI thread sooner, and collect garbage less often."""
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000, 10, 10)
