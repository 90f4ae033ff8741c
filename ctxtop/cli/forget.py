"""`ctxtop forget`: remove sessions from the history. It never touches a transcript."""

import argparse
import os
from contextlib import closing
from pathlib import Path

from ctxtop.cli.output import remark
from ctxtop.clients.registry import client_of
from ctxtop.core.messages import UserError
from ctxtop.draw.units import count
from ctxtop.store.deleted_sessions import is_deleted
from ctxtop.store.discovery import matching, roots
from ctxtop.store.history import History, history_path
from ctxtop.store.moved_folders import belonging
from ctxtop.store.replay_cache import cache_path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sessions",
        nargs="*",
        metavar="SESSION",
        help="a transcript's path or an id's prefix (default: every session whose transcript is deleted)",
    )
    parser.add_argument("--all", action="store_true", help="every session, and damaged histories set aside")
    parser.add_argument(
        "--dir", action="append", default=[], help="only sessions found in this folder; repeatable"
    )


def run(args: argparse.Namespace) -> int:
    if args.all and args.sessions:
        raise UserError("give --all or some sessions, not both")
    with closing(History(history_path())) as history:
        paths = belonging(history.paths(), roots(args.dir, {})) if args.dir else history.paths()
        _check_history(history)
        ids = {path: client_of(path).session_id(path) for path in paths}
        if args.sessions:
            chosen = {path for name in args.sessions for path in _named(name, ids)}
        else:
            chosen = {path for path in ids if args.all or is_deleted(path)}
        history.forget(chosen)
        _check_history(history)
        _remove(cache_path(history_path()))
        for file in history.set_aside_files() if args.all and not args.dir else ():
            _remove(file)
    on_disk = sum(not is_deleted(path) for path in chosen)
    again = f"; {on_disk} still on disk will be read again" if on_disk else ""
    remark(f"forgot {count(len(chosen), 'session')}{again}")
    return 0


def _named(name: str, ids: dict[Path, str]) -> list[Path]:
    real = os.path.realpath(os.path.expanduser(name))
    if paths := [path for path in ids if os.path.realpath(path) == real] or matching(name, ids):
        return paths
    raise UserError(f"the history has no session {name} (`ctxtop cost --all --by session` lists them)")


def _check_history(history: History) -> None:
    """Stop if the history has failed, or the user would believe that something was forgotten."""
    if history.failed:
        raise UserError(f"nothing was forgotten: {history.notices[-1]}")
    while history.notices:
        remark(history.notices.pop(0))


def _remove(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"cannot remove {file}: {error.strerror}") from error
