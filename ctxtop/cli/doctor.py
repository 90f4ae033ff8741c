"""`ctxtop doctor`: where ctxtop looked, what it could not read, and what it does not know."""

import argparse
import os
import platform
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ctxtop import __version__
from ctxtop.cli import options
from ctxtop.clients.walk import Walk
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.settings import settings_path
from ctxtop.draw import units
from ctxtop.draw.text import one_line

_MAX_LISTED = 40


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "session", nargs="?", metavar="SESSION", help="check this session alone (default: all)"
    )
    options.add_options(parser, window=False, dials=False)


def run(args: argparse.Namespace) -> int:
    from ctxtop.store.discovery import discover

    context = options.context_of(args)
    roots = options.roots_of(args, context)
    if args.session:
        paths = [options.session_path(args, context)]
    else:
        paths = [file.path for file in discover(roots, context.client)]
    for lines in (_installation(context), _places(roots, context.client), _transcripts(paths, context)):
        for line in lines:
            print(one_line(line), flush=True)
        print()
    return 0


def _installation(context: Context) -> Iterator[str]:
    from ctxtop.hooks import health
    from ctxtop.store.history import history_path

    yield f"ctxtop {__version__} on Python {platform.python_version()}, {platform.system()}"
    yield f"Prices as of {context.prices.as_of}"
    for name, path in (("Settings", settings_path()), ("History", history_path())):
        yield f"{name}: {path}" + ("" if os.path.exists(path) else " (none yet)")
    yield from (f"Hooks: {line}" for line in health.lines(os.path.abspath(".")))


def _places(roots: list[Path], client: str | None) -> Iterator[str]:
    import humanize

    from ctxtop.store.discovery import discover

    yield "Looked in:"
    for root in roots:
        if not os.path.exists(root):
            yield f"  {root}: not there"
        elif not os.access(root, os.R_OK | os.X_OK if os.path.isdir(root) else os.R_OK):
            yield f"  {root}: cannot be read"
        else:
            files = discover([root], client)
            size = humanize.naturalsize(sum(file.size for file in files))
            yield f"  {root}: {units.count(len(files), 'session')}, {size}"
    if passed := Walk(roots, client).passed_over:
        yield from _listing("Passed over", passed)


def _transcripts(paths: list[Path], context: Context) -> Iterator[str]:
    from ctxtop.ledger.session import read_session

    notices: dict[str, None] = {}
    records, models = Counter[str](), Counter[str]()
    read = skipped = 0
    for path in paths:
        try:
            found = read_session(path, context).diagnostics
        except UserError as error:
            notices[str(error)] = None
            continue
        read, skipped = read + 1, skipped + found.skipped_lines
        notices |= dict.fromkeys(found.notices)
        records.update(found.unknown_records)
        models.update(found.unknown_models)
    yield f"Read {read:,} of {units.count(len(paths), 'session')}; skipped {units.count(skipped, 'line')}."
    yield from _listing("Could not be read whole", notices)
    yield from _listing(
        "Unknown record types", (f"{k}: {units.count(n, 'record')}" for k, n in records.items())
    )
    yield from _listing(
        "Models with no price", (f"{k}: {units.count(n, 'session')}" for k, n in models.items())
    )
    if models:
        yield "  To price them, add them under [prices] or [aliases] in the settings file named above."


def _listing(heading: str, items: Iterable[str]) -> Iterator[str]:
    lines = sorted(items)
    yield f"{heading}:" + ("" if lines else " none")
    yield from (f"  {line}" for line in lines[:_MAX_LISTED])
    if len(lines) > _MAX_LISTED:
        yield f"  and {len(lines) - _MAX_LISTED:,} more"
