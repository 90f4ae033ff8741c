"""`ctxtop plan`: the changes that would cut the bill. With `--write`, it makes them."""

import argparse
import sys
import time
import unicodedata
from typing import TYPE_CHECKING, TextIO

from msgspec.structs import replace

from ctxtop.cli.date_range import DEFAULT_DAYS, add_range, scope_of
from ctxtop.cli.exporting import add_export_options, chosen_format, commands_of, emit
from ctxtop.cli.options import add_options, context_of
from ctxtop.cli.output import remark
from ctxtop.cli.scanning import explain_nothing, survey_of
from ctxtop.core.messages import UserError, message, public
from ctxtop.core.numbers import AmbiguousNumber, parse_decimal
from ctxtop.core.settings import plain_name

if TYPE_CHECKING:
    from ctxtop.planning.setup import Setup
    from ctxtop.reports.plan import PlanReport


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", metavar="PERCENT", help="the share to save, such as 30%% (default: as much as can be)"
    )
    parser.add_argument(
        "--risk",
        choices=("low", "medium", "high"),
        default="medium",
        help="the most risk to the quality of the work (default: medium)",
    )
    parser.add_argument(
        "--skip", action="append", default=[], metavar="NAME", help="leave this change out; repeatable"
    )
    parser.add_argument("--write", action="store_true", help="show one diff, and make the changes")
    add_range(parser, f"{DEFAULT_DAYS} days")
    add_options(parser)
    add_export_options(parser, formats=("text", "md", "html", "json"))


def run(args: argparse.Namespace) -> int:
    from ctxtop.analysis.levers import LEVERS
    from ctxtop.planning.plan import Wishes, dials_of, planner_for
    from ctxtop.planning.setup import Setup
    from ctxtop.reports.plan import plan_of
    from ctxtop.views.explanation import STEPS

    format, scope, context = chosen_format(args), scope_of(args, DEFAULT_DAYS), context_of(args)
    target = _target(args.target)
    survey, folders = survey_of(args, context, scope, recordings=True)
    planner = planner_for(survey, folders, scope, context, time.time())
    for text in planner.remarks:
        remark(text)
    if not (planner.workload.sessions or planner.workload.left_out or planner.workload.unchangeable):
        explain_nothing(survey, scope)
    known = {*LEVERS, *STEPS, *(candidate.name for candidate in planner.candidates)}
    report = plan_of(
        planner, Wishes(target, args.risk, dials_of(context.settings), _skipped(args.skip, known))
    )
    emit(args, replace(report, writing=args.write), commands_of(args, context))
    if args.write:
        out = sys.stdout if format == "text" and not args.redact else sys.stderr
        _write(report, Setup(context, folders), out)
    return 0


def _skipped(typed: list[str], known: set[str]) -> list[str]:
    """Accept each change by its name in the JSON, or by its name in `ctxtop setup`."""
    from ctxtop.changes.catalog import CHANGES

    steps = {spelling: name for name in sorted(known) for spelling in (name, name.removeprefix("drop "))}
    steps |= {name: kind.lever.name for name, kind in CHANGES.items() if kind.lever}
    return [_step(name.strip(), steps) for text in typed for name in text.split(",")]


def _step(typed: str, steps: dict[str, str]) -> str:
    """Return the name that was meant. The closest spelling wins: `my_db` and `my-db` can be two skills."""
    for spell in (str, str.lower, plain_name):
        for spelling, name in steps.items():
            if spell(spelling) == spell(typed):
                return name
    raise UserError(message("--skip takes a step's name, such as guard, not {name}", name=repr(typed)))


def _target(text: str | None) -> float | None:
    if text is None:
        return None
    typed = unicodedata.normalize("NFKC", text).strip().lower()
    number = typed.removesuffix("percent").removesuffix("%")
    try:
        percent = parse_decimal(number)
    except AmbiguousNumber as error:
        raise UserError(f"--target {error}") from None
    except ValueError:
        percent = 0
    if not 0 < percent <= 100:
        raise UserError(f"--target takes a percentage above 0 and up to 100, such as 30%, not {text!r}")
    if percent < 1 and number == typed:
        raise UserError(f"--target {number} can be read two ways: type {percent * 100:g}% or {percent:g}%")
    return percent / 100


def _write(report: "PlanReport", setup: "Setup", out: TextIO) -> None:
    from ctxtop.cli.setup import show_and_write

    if not (wanted := list(report.to_write())):
        remark(public("this plan has no change that --write makes, so nothing was changed"))
        return
    for change, expected in wanted:
        try:
            setup.add(change, expected)
        except UserError as error:
            remark(f"left out: {error}")
    sys.stdout.flush()
    show_and_write(setup, out, write=True)
