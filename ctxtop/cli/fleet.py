"""`ctxtop fleet`: the sessions of a date range, summed up."""

import argparse

from ctxtop.cli.date_range import DEFAULT_DAYS, add_range, scope_of
from ctxtop.cli.exporting import (
    add_export_options,
    add_full_option,
    chosen_format,
    commands_of,
    emit,
    rendered,
    write,
)
from ctxtop.cli.options import add_options, context_of
from ctxtop.cli.output import remark
from ctxtop.cli.scanning import explain_nothing, survey_of
from ctxtop.core.messages import UserError, public
from ctxtop.reports.fleet import sum_up


def configure(parser: argparse.ArgumentParser) -> None:
    add_range(parser, f"{DEFAULT_DAYS} days")
    add_options(parser)
    add_export_options(parser)
    add_full_option(parser)
    parser.add_argument(
        "--pages",
        choices=("redacted", "full", "none"),
        help="HTML carries its costliest sessions' reports: redacted (default), or with prompts and commands",
    )


def run(args: argparse.Namespace) -> int:
    format, scope, context = chosen_format(args), scope_of(args, DEFAULT_DAYS), context_of(args)
    if args.pages and format != "html":
        raise UserError(public("--pages says what an HTML file carries, so it needs -f html"))
    survey, _ = survey_of(args, context, scope)
    report, commands = sum_up(survey.records, scope, survey.gaps), commands_of(args, context)
    if not report.sessions:
        explain_nothing(survey, scope)
    if format != "html" or args.pages == "none":
        emit(args, report, commands)
        return 0
    from ctxtop.render.pages import disclosure, pages_of

    pages, whole = list(pages_of(report, context)), args.pages == "full"
    write(args, rendered(args, report, commands=commands, pages=pages, whole_pages=whole))
    if whole and not args.redact:
        remark(disclosure(len(pages)))
    return 0
