"""`ctxtop check`: fail a CI job when a session passed a limit, and say which and where."""

import argparse
from collections.abc import Callable

from ctxtop.cli import options
from ctxtop.cli.exporting import add_export_options, chosen_format, commands_of, write
from ctxtop.core.messages import UserError, message, public
from ctxtop.core.numbers import AmbiguousNumber, parse_decimal, parse_tokens
from ctxtop.core.settings import SettingsError, plain_name, require_known
from ctxtop.draw.text import one_line
from ctxtop.render.commands import Commands


def configure(parser: argparse.ArgumentParser) -> None:
    tokens = _typed(parse_tokens, "a number of tokens, such as 150k")
    dollars = _typed(lambda text: parse_decimal(text.strip().strip("$")), "dollars, such as 2.50")
    options.add_session(parser)
    add = parser.add_argument
    add("--max-peak", type=tokens, metavar="N", help="the largest context of any thread, such as 150k")
    add(
        "--max-cost", type=dollars, metavar="USD", help="the session's cost at list price, subagents included"
    )
    add(
        "--fail-on", action="append", default=[], metavar="RULE", help="a rule that must not fire; repeatable"
    )
    add_export_options(parser, ("text", "md", "json"))
    options.add_options(parser, dials=False)


def run(args: argparse.Namespace) -> int:
    from ctxtop.ledger.session import read_session
    from ctxtop.render import render
    from ctxtop.render.documents.check import plain_lines
    from ctxtop.reports.ceilings import ceilings_of
    from ctxtop.reports.check import CheckLimits, check, findings_of
    from ctxtop.views.redaction.redact import redact

    names, format = _rule_names(args.fail_on), chosen_format(args)
    if args.max_peak is None and args.max_cost is None and not names:
        raise UserError(public("check needs a limit: --max-peak, --max-cost or --fail-on"))
    context = options.context_of(args)
    session = read_session(options.session_path(args, context), context)
    if not any(thread.turns for thread in session.threads):
        raise UserError(message("{file} holds no request, so there is nothing to check", file=session.path))

    findings, ceilings = findings_of(session, context.settings, names), ceilings_of(session, context.prices)
    if args.redact:
        session, findings = redact((session, findings))
    report = check(session, findings, CheckLimits(args.max_peak, args.max_cost, names), ceilings)
    commands = Commands(names_sessions=False) if args.redact else commands_of(args, context)
    if format == "text":
        lines = plain_lines(report, commands)
        write(args, "".join(f"{one_line(line)}\n" for line in lines).encode())
    else:
        write(args, render(report, format, commands=commands))
    if report.state == "unknown":
        unknown = next(outcome for outcome in report.checks if outcome.state == "unknown")
        # With --redact, this was worded from the redacted session.
        raise UserError(public(f"cannot check {unknown.limit}: {unknown.message}"))
    return 0 if report.passed else 1


def _rule_names(given: list[str]) -> list[str]:
    from ctxtop.analysis.rules import RULES

    typed = (plain_name(name) for listed in given for name in listed.replace(",", " ").split() or [""])
    names = list(dict.fromkeys(typed))
    try:
        require_known("", names, RULES)
    except SettingsError as error:
        raise UserError("--fail-on {} {}".format(*error.args)) from error
    return names


def _typed(parse: Callable[[str], float], wanted: str) -> Callable[[str], float]:
    def parsed(text: str) -> float:
        try:
            return parse(text)
        except ValueError as error:
            cause = str(error) if isinstance(error, AmbiguousNumber) else f"takes {wanted}, not {text!r}"
            raise argparse.ArgumentTypeError(cause) from error

    return parsed
