"""`ctxtop explain`: what a rule or a lever is about, in its own words."""

import argparse
import shutil
import textwrap
from collections.abc import Mapping
from difflib import get_close_matches

from ctxtop.cli.options import add_options, context_of
from ctxtop.core.messages import UserError
from ctxtop.core.settings import plain_name

_WIDEST = 100
_NAME_COLUMN = 19


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", type=plain_name, metavar="RULE|LEVER", help="which one (default: list them all)"
    )
    add_options(parser, dirs=False, window=False)


def run(args: argparse.Namespace) -> int:
    from ctxtop.analysis.levers import LEVERS, TIERS
    from ctxtop.analysis.rules import HEADINGS, RULES
    from ctxtop.views.explanation import STEPS, explanation

    context = context_of(args)
    settings, known = context.settings, [*RULES, *LEVERS, *TIERS, *STEPS]
    width = max(40, min(_WIDEST, shutil.get_terminal_size().columns - 1))
    name = args.name
    if name is None:
        parts = []
        for heading in HEADINGS:
            rules = {
                rule.name: f"{rule.summary} (muted)" if rule.name in settings.muted else rule.summary
                for rule in RULES.values()
                if rule.heading == heading
            }
            parts.append(_listing(f"Rules: {heading.lower()}", rules, width))
        parts.append(_listing("Levers", {name: lever.summary for name, lever in LEVERS.items()}, width))
        parts += [_fill(", ".join(TIERS), width, "Tiers: "), "For more: ctxtop explain NAME"]
    elif name in known:
        parts = [_fill(paragraph, width) for paragraph in explanation(name, settings, context.client)]
    else:
        near = get_close_matches(name, known, 1)
        hint = f"did you mean {near[0]}?" if near else "ctxtop explain lists them"
        raise UserError(f"{name!r} is not a rule or a lever ({hint})")
    if (args.set or args.client) and name not in LEVERS:
        raise UserError("--set and --client change only a lever's explanation, so name a lever")
    print("\n\n".join(parts))
    return 0


def _listing(title: str, summaries: Mapping[str, str], width: int) -> str:
    column = max(_NAME_COLUMN, *(4 + len(name) for name in summaries))
    rows = (_fill(text, width, f"  {name}".ljust(column)) for name, text in summaries.items())
    return "\n".join((title, *rows))


def _fill(text: str, width: int, label: str = "") -> str:
    return textwrap.fill(
        text,
        width,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )
