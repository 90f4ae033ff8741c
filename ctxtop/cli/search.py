"""`ctxtop search`: the sessions in which something came up."""

import argparse

from ctxtop.cli.date_range import add_range, scope_of, since_of
from ctxtop.cli.exporting import add_export_options, chosen_format, commands_of, emit
from ctxtop.cli.options import add_options, context_of, roots_of
from ctxtop.cli.output import remark
from ctxtop.cli.scanning import ProgressBar, check_dirs
from ctxtop.core.messages import UserError, message, public
from ctxtop.reports.search import search


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text",
        nargs="+",
        metavar="TEXT",
        help="as it is, in any letter case; put -- before one that starts with -",
    )
    add_range(parser, "all", hours=True)
    add_options(parser, window=False, dials=False)
    add_export_options(parser, ("text", "md", "html", "json", "csv"))


def run(args: argparse.Namespace) -> int:
    chosen_format(args)
    if not (text := " ".join(args.text)).strip():
        raise UserError(public("give some TEXT to look for"))
    scope, context = scope_of(args), context_of(args)
    check_dirs(args, ())
    roots = roots_of(args, context)
    with ProgressBar() as bar:
        report = search(
            text, roots, context, scope, since_of(args), lambda done, total, _: bar.advance(done, total)
        )
    for gap in report.gaps[:4]:
        remark(message("skipped: {file}: {reason}", file=gap.path, reason=public(gap.reason)))
    if not report.searched and not scope.since:
        remark(message("no sessions in {folders} (try --dir)", folders=", ".join(map(str, roots))))
    emit(args, report, commands_of(args, context))
    return 0
