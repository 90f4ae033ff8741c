"""`ctxtop board`: every running session, on the screen or printed once."""

import argparse
import time

from ctxtop.cli.exporting import add_export_options, chosen_format, commands_of, emit
from ctxtop.cli.options import add_options, context_of, refuse_sessions_with_demo, roots_of
from ctxtop.cli.output import remark
from ctxtop.core.messages import UserError, message, public


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With -f, -o or --redact it prints the running sessions once. Otherwise it is a live screen."
    )
    parser.add_argument("--demo", action="store_true", help="play generated sessions; needs no transcripts")
    parser.set_defaults(session=None, turn=None, thread=None, replay=False)  # The inspector's own options.
    add_options(parser)
    add_export_options(parser, formats=("text", "json"))


def run(args: argparse.Namespace) -> int:
    refuse_sessions_with_demo(args)
    if not (args.format or args.output or args.redact):
        from ctxtop.cli.inspector import show

        return show(args, context_of(args), None, on_board=True)
    from ctxtop.cli.scanning import ProgressBar, check_dirs
    from ctxtop.live.board_report import board_now
    from ctxtop.store.history import history_path
    from ctxtop.store.scan import scan
    from ctxtop.store.spend import costs_by_day
    from ctxtop.views.days import local_day, usual_day

    if args.set:
        raise UserError(public("--set is only for the live screen: the printed board shows no lever"))
    chosen_format(args)
    check_dirs(args, ())
    context = context_of(args)
    if args.demo:
        from ctxtop.demo import play_demo, stage

        with play_demo() as player:
            report, problems = board_now([player.root], stage(context, player), player.clock())
    else:
        roots = roots_of(args, context)
        with ProgressBar() as bar:
            stored = scan(roots, context, history_path(), usage_only=True, on_progress=bar.show).records
        now = time.time()
        report, problems = board_now(roots, context, now, usual_day(costs_by_day(stored), local_day(now)))
    for problem in problems:
        remark(message("skipped: {unreadable}", unreadable=problem))
    emit(args, report, commands_of(args, context))
    return 0
