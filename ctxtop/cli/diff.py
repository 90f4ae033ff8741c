"""`ctxtop diff`: two sessions, or the time before and after a date."""

import argparse
from datetime import date

from msgspec.structs import replace

from ctxtop.cli.date_range import add_range, parse_day, scope_of
from ctxtop.cli.exporting import add_export_options, chosen_format, commands_of, emit
from ctxtop.cli.options import add_options, context_of, roots_of
from ctxtop.cli.scanning import survey_of
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError, message, public
from ctxtop.reports.diff import DiffReport, compare
from ctxtop.reports.fleet import FleetReport, sum_up
from ctxtop.store.discovery import resolve
from ctxtop.store.summary import Scope
from ctxtop.views.days import days_up_to


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", nargs="?", metavar="A", help="a transcript's path or an id's prefix")
    parser.add_argument("b", nargs="?", metavar="B", help="the session to compare with it")
    parser.add_argument("--split", metavar="DATE", help="compare the days before this one with the rest")
    add_range(parser, "all")
    add_options(parser, dials=False)
    add_export_options(parser)


def run(args: argparse.Namespace) -> int:
    chosen_format(args)
    split = parse_day("--split", args.split)
    if (args.a is not None) if split else (args.b is None):
        raise UserError(public("give two sessions, A and B, or --split DATE (see ctxtop diff --help)"))
    if split is None and (args.all or scope_of(args) != Scope()):
        raise UserError(
            public("--since, --until, --all and --project go with --split, not with two sessions")
        )
    context = context_of(args)
    if split:
        report = _around(split, args, context)
    else:
        report = compare(_alone(args.a, args, context), _alone(args.b, args, context))
    emit(args, report, commands_of(args, context))
    return 0


def _alone(name: str, args: argparse.Namespace, context: Context) -> FleetReport:
    """Read a whole session, including any requests that it shares with the other one."""
    from ctxtop.reports.diff import report_alone

    path = resolve(name, roots_of(args, context), context.client)
    report = report_alone(path, context)
    if not report.sessions:
        raise UserError(message("{file} has no request yet, so there is nothing to compare", file=path))
    return report


def _around(split: date, args: argparse.Namespace, context: Context) -> DiffReport:
    scope = scope_of(args)
    if not (scope.since or date.min) < split <= (scope.until or date.max):
        raise UserError(public(f"--split ({split}) must be after --since and no later than --until"))
    survey, _ = survey_of(args, context, scope)
    before = sum_up(survey.records, replace(scope, until=days_up_to(split, 2)), survey.gaps)
    after = sum_up(survey.records, replace(scope, since=split), survey.gaps)
    if not before.sessions or not after.sessions:
        when = "on or after" if before.sessions else "before"
        raise UserError(public(f"no request was made {when} {split}, so there is nothing to compare"))
    return compare(before, after, split)
