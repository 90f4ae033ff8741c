"""`ctxtop ls`: the sessions on disk, newest first."""

import argparse
import os
import shutil
import sys
import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from ctxtop.cli.exporting import print_text, terminal_width
from ctxtop.cli.options import add_options, context_of, roots_of
from ctxtop.cli.scanning import ProgressBar, progress_line, survey_of
from ctxtop.core.context import Context
from ctxtop.render import render
from ctxtop.reports.listing import ListingReport, listed_session
from ctxtop.store.gaps import UNREADABLE_FILE, UNREADABLE_FOLDER, lacking
from ctxtop.store.listing import latest, listed, summaries
from ctxtop.store.scan import ScanProgress
from ctxtop.store.summary import Scope, SessionSummary

_NO_DAYS = Scope(since=date.max)
"""A list has no totals, so it need not say what past days lack."""
_REDRAW_SECONDS = 0.2
_BYTES_WORTH_A_PREVIEW = 4_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser, dials=False)
    parser.add_argument("-f", "--format", choices=("text", "json"), default="text", help="default: text")


def run(args: argparse.Namespace) -> int:
    context = context_of(args)
    redraws = os.environ.get("WT_SESSION") if os.name == "nt" else os.environ.get("TERM") != "dumb"
    preview = _Preview(args, context) if args.format == "text" and sys.stdout.isatty() and redraws else None
    survey, roots = survey_of(args, context, _NO_DAYS, preview=preview)
    sessions = summaries(survey, roots)
    unread = [gap for gap in survey.gaps if gap.reason in (UNREADABLE_FILE, UNREADABLE_FOLDER)]
    if args.format == "json":
        sys.stdout.buffer.write(render(ListingReport(list(map(listed_session, sessions)), unread), "json"))
    elif sessions:
        lines = _lines(sessions, terminal_width())
        lines += [f"Sessions may be missing: {reason}." for reason in lacking(unread)]
        print_text("".join(f"{line}\n" for line in lines))
    return 0


class _Preview(ProgressBar):
    """The first screenful from usage alone, filled in as sessions are analysed, and then wiped."""

    def __init__(self, args: argparse.Namespace, context: Context) -> None:
        self._context, self._roots = context, roots_of(args, context)
        self._sessions: dict[Path, SessionSummary] = {}
        self._height, self._drawn_at = 0, 0.0

    def show(self, progress: ScanProgress) -> None:
        if progress.total_bytes < _BYTES_WORTH_A_PREVIEW:
            return
        width, rows = terminal_width(), max(shutil.get_terminal_size().lines - 3, 1)
        if not self._drawn_at:
            self._sessions = {session.path: session for session in latest(self._roots, self._context, rows)}
        for session in progress.sessions:
            # What the history knew of a transcript that has grown since is older than its usage.
            if session.ended >= self._sessions.get(session.path, session).ended:
                self._sessions[session.path] = session
        if time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            lines = _lines(listed(self._sessions.values(), self._roots)[:rows], width)
            bar = progress_line(progress.done_bytes, progress.total_bytes)[: width - 1]
            self._draw("".join(f"{line}\n" for line in (*lines, bar)))

    def _draw(self, line: str) -> None:
        erase = f"\r\x1b[{self._height}A\x1b[J" if self._height else ""
        print_text(erase + line)
        sys.stdout.flush()
        self._height, self._drawn_at = line.count("\n"), time.monotonic()


def _lines(sessions: Sequence[SessionSummary], width: int) -> list[str]:
    from ctxtop.render.documents.listing import listing_lines

    return listing_lines([listed_session(session, with_resume=False) for session in sessions], width)
