"""`ctxtop explain`: what a rule or a lever is about, in its own words."""

import argparse
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from ctxtop.cli.options import add_options, context_of
from ctxtop.model import UserError
from ctxtop.settings import Settings

_WIDEST = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="RULE|LEVER", help="which one (default: list them all)")
    add_options(parser)


def run(args: argparse.Namespace) -> int:
    from ctxtop.levers import LEVERS
    from ctxtop.rules import RULES

    settings = context_of(args).settings
    width = max(40, min(_WIDEST, shutil.get_terminal_size().columns - 1))
    name = args.name
    if name is None:
        rules = {n: rule.summary + (" (muted)" if n in settings.muted else "") for n, rule in RULES.items()}
        levers = {n: lever.summary for n, lever in LEVERS.items()}
        parts = [_listing("Rules", rules, width), _listing("Levers", levers, width)]
        parts.append("For more: ctxtop explain NAME")
    elif name in RULES or name in LEVERS:
        paragraphs = _rule(name, settings) if name in RULES else _lever(name, settings)
        parts = [_fill(paragraph, width) for paragraph in paragraphs]
    else:
        near = get_close_matches(name, [*RULES, *LEVERS], 1)
        hint = f"did you mean {near[0]}?" if near else "ctxtop explain lists them"
        raise UserError(f"{name!r} is no rule or lever ({hint})")
    print("\n\n".join(parts))
    return 0


def _listing(title: str, summaries: Mapping[str, str], width: int) -> str:
    column = 4 + max(map(len, summaries))
    rows = (_fill(text, width, f"  {name}".ljust(column)) for name, text in summaries.items())
    return "\n".join((title, *rows))


def _rule(name: str, settings: Settings) -> Iterator[str]:
    from ctxtop.rules import RULES

    rule = RULES[name].tuned(settings)
    yield f"{name}: {rule.summary}"
    yield from rule.explanation.split("\n\n")
    thresholds = ", ".join(f"{key} = {value}" for key, value in rule.thresholds.items())
    muting = "It is muted by" if name in settings.muted else "To mute it, add it to"
    yield f"Settings: under [rules.{name}], {thresholds}. {muting} `muted` under [rules]."


def _lever(name: str, settings: Settings) -> Iterator[str]:
    from ctxtop.levers import LEVERS

    lever = LEVERS[name]
    yield from f"{name}: {lever.explanation}".split("\n\n")
    setting = None
    if dial := lever.dial:
        setting = dial.parse(settings.dials[name]) if name in settings.dials else dial.default
        yield f"Dial ({dial.unit}): {setting}. Turn it with `--set {name}=VALUE`."
        if dial.resolve and name not in settings.dials:
            setting = dial.stops[-1]
    yield f"Risk to the quality of the work, which is not priced: {lever.risk}."
    yield f"How to pull it: {lever.how(setting)}"


def _fill(text: str, width: int, label: str = "") -> str:
    return textwrap.fill(
        " ".join(text.split()),
        width,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )
