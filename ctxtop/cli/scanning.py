"""Scans the sessions for a command, shows the progress, and says what went wrong."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from ctxtop.cli.options import roots_of
from ctxtop.cli.output import real_stderr, remark
from ctxtop.clients.registry import holds_sessions, is_session
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError, message, public
from ctxtop.store.gaps import DAMAGED_HISTORY, DAMAGED_ROW, MOVED_FOLDER, gaps_in
from ctxtop.store.history import history_path
from ctxtop.store.scan import ScanProgress, ScanResult, scan
from ctxtop.store.summary import Scope

_BAR_CELLS = 20
_WHAT_TO_DO = {
    DAMAGED_HISTORY: "totals up to {until} are marked as lower bounds until you delete {path}",
    DAMAGED_ROW: "the history's row of {path} is past repair: `ctxtop forget` with that path drops it",
    MOVED_FOLDER: "{path} is gone: give it as --dir here to count its sessions, or to `forget` to drop them",
}


def survey_of(
    args: argparse.Namespace,
    context: Context,
    scope: Scope | None = None,
    *,
    usage_only: bool = False,
    recordings: bool = False,
    titles: bool = True,
    preview: "ProgressBar | None" = None,
) -> tuple[ScanResult, list[Path]]:
    """Scan, and return the result with its roots. Say on standard error what went wrong in `scope`."""
    roots = roots_of(args, context)
    with preview or ProgressBar() as bar:
        survey = scan(
            roots,
            context,
            history_path(),
            usage_only=usage_only,
            recordings=recordings,
            titles=titles,
            newest_first=bool(preview),
            on_progress=bar.show,
        )
    check_dirs(args, [record.summary.path for record in survey.records])
    for notice in survey.notices:
        remark(notice)
    for gap in gaps_in(scope or Scope(), survey.gaps, ()):
        if gap.reason in _WHAT_TO_DO and not any(gap.path in notice for notice in survey.notices):
            remark(message(_WHAT_TO_DO[gap.reason], path=gap.path, until=gap.until))
    if not survey.records:
        remark(message("no sessions in {folders} (try --dir)", folders=", ".join(map(str, roots))))
    return survey, roots


def check_dirs(args: argparse.Namespace, known: Sequence[Path]) -> None:
    """Refuse a `--dir` that is neither a folder nor a database, unless the history has sessions of it."""
    for folder in args.dir:
        real = Path(os.path.realpath(os.path.expanduser(folder)))
        is_database = real.is_file() and holds_sessions(real) and not is_session(real)
        if not (os.path.isdir(real) or is_database or any(real in path.parents for path in known)):
            raise UserError(message("--dir {folder} is not a folder", folder=folder))


def explain_nothing(survey: ScanResult, scope: Scope) -> None:
    """Say why a range has no request, although there are sessions."""
    if days := [row.day for r in survey.records if r.in_project(scope.project) for row in r.spent]:
        remark(public(f"nothing in this range: requests run from {min(days)} to {max(days)} (try --all)"))
    elif survey.records and scope.project:
        remark(message("no session's folder contains {text}", text=scope.project))


def progress_line(done: int, total: int) -> str:
    bar = "#" * (done * _BAR_CELLS // total)
    return f"reading [{bar:<{_BAR_CELLS}}] {done * 100 // total:3}% of {total / 1e6:,.1f} MB"


class ProgressBar:
    """One line on a terminal, redrawn in place."""

    def __init__(self) -> None:
        self._drawn = ""
        self._wanted = real_stderr().isatty() and os.environ.get("TERM") != "dumb"

    def show(self, progress: ScanProgress) -> None:
        self.advance(progress.done_bytes, progress.total_bytes)

    def advance(self, done: int, total: int) -> None:
        if self._wanted and total:
            self._draw(progress_line(done, total))

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *error: object) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        if line != self._drawn:
            real_stderr().write(f"\r{line:<{len(self._drawn)}}\r")
            real_stderr().flush()
            self._drawn = line
