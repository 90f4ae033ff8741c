"""`ctxtop saved`: what each change of `ctxtop setup` has really saved."""

import argparse

from ctxtop.cli.exporting import add_export_options, chosen_format, commands_of, emit
from ctxtop.cli.options import add_options, context_of, roots_of
from ctxtop.cli.scanning import ProgressBar
from ctxtop.core.messages import UserError, public
from ctxtop.reports.saved import saved


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser, dials=False)
    add_export_options(parser, formats=("text", "md", "html", "json", "csv"))


def run(args: argparse.Namespace) -> int:
    if args.client not in (None, "claude"):
        raise UserError(public(f"setup changes only Claude Code, so saved takes no --client {args.client}"))
    chosen_format(args)
    context = context_of(args)
    with ProgressBar() as bar:
        report = saved(context, roots_of(args, context), bar.show)
    emit(args, report, commands_of(args, context))
    return 0
