"""`ctxtop cost`: what was spent, grouped one way."""

import argparse
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from ctxtop.cli.date_range import DEFAULT_DAYS, add_range, scope_of, since_of
from ctxtop.cli.exporting import add_export_options, chosen_format, commands_of, emit
from ctxtop.cli.options import add_options, context_of, roots_of
from ctxtop.cli.scanning import explain_nothing, survey_of
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.reports.cost import GROUPINGS, PERIODS, Charges, Grouping, cost
from ctxtop.store.discovery import matching, resolve
from ctxtop.store.history import history_path
from ctxtop.store.scan_job import usage_alone
from ctxtop.store.spend import recounted
from ctxtop.store.stored_session import StoredSession


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "session", nargs="?", metavar="SESSION", help="a transcript's path or an id's prefix (default: all)"
    )
    parser.add_argument(
        "--by",
        choices=GROUPINGS,
        metavar="WHAT",
        help=f"{', '.join(GROUPINGS)} (default: day, or prompt for a SESSION)",
    )
    add_range(parser, f"{DEFAULT_DAYS} days, or all of a SESSION", hours=True)
    add_options(parser, window=False, dials=False)
    add_export_options(parser, ("text", "md", "html", "json", "csv"))


def run(args: argparse.Namespace) -> int:
    chosen_format(args)
    scope, since = scope_of(args, None if args.session else DEFAULT_DAYS), since_of(args)
    context = context_of(args)
    by: Grouping = args.by or ("prompt" if args.session else "day")
    with closing(Charges(history_path(), context.prices)) as charges:
        if args.session:
            record = _whole(args, context, charges)
            report = cost([record], (), by, scope, context, charges, since, alone=True)
        else:
            survey, _ = survey_of(args, context, scope, usage_only=True, titles=by not in PERIODS)
            report = cost(survey.records, survey.gaps, by, scope, context, charges, since)
            if not report.rows:
                explain_nothing(survey, scope)
    hours = args.since.strip().lower().removesuffix(" ago") if since else ""
    emit(args, replace(report, hours=hours), commands_of(args, context))
    return 0


def _whole(args: argparse.Namespace, context: Context, charges: Charges) -> StoredSession:
    """Find the session, on disk or else in the history. It keeps any requests that it copied from another."""
    try:
        return usage_alone(resolve(args.session, roots_of(args, context), context.client), context.prices)
    except UserError:
        survey, _ = survey_of(args, context, usage_only=True)
        deleted = [record for record in survey.records if record.summary.deleted]
        ids = {record.summary.path: record.summary.id for record in deleted}
        named = [*matching(args.session, ids), Path(args.session).resolve()]
        if not (copies := [r for r in deleted if r.summary.path in named]):
            raise
    record = replace(max(copies, key=lambda copy: len(copy.outputs())), counted_elsewhere=frozenset())
    return recounted(record, charges.of(record), context.prices)
