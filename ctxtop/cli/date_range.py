"""The options that choose a range of days and a project, and the dates that they accept."""

import argparse
import re
import time
from contextlib import suppress
from datetime import date

from ctxtop.core.messages import UserError, message, public
from ctxtop.store.summary import Scope
from ctxtop.views.days import days_up_to, last_days, local_day

DEFAULT_DAYS = 30
_DAYS_AGO = r"([1-9][0-9]{0,7}) ?(d(?:ays?)?|w(?:eeks?|ks?)?)(?: ago)?"
_HOURS_AGO = r"([0-9]{1,8}(?:\.[0-9]{1,8})?) ?(h(?:ours?|rs?)?|min(?:utes?|s)?)(?: ago)?"
_DATES = ("%Y-%m-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%Y-%b-%d")


def add_range(parser: argparse.ArgumentParser, default: str, hours: bool = False) -> None:
    span, metavar = ("days or hours", "30d|5h|DATE") if hours else ("days", "30d|DATE")
    parser.set_defaults(takes_hours=hours)
    parser.add_argument(
        "--since", metavar=metavar, help=f"the last so many {span}, or the first day (default: {default})"
    )
    parser.add_argument("--until", metavar="DATE", help="the last day, as YYYY-MM-DD in local time")
    parser.add_argument("--all", action="store_true", help="every day")
    parser.add_argument("--project", metavar="TEXT", help="only sessions whose folder contains this text")


def scope_of(args: argparse.Namespace, default_days: int | None = None) -> Scope:
    """Return the range. With neither `--since` nor `--all`, it is `default_days` up to `--until`."""
    if args.all and args.since:
        raise UserError(message("--all does not go with --since"))
    moment, until = since_of(args), parse_day("--until", args.until)
    since = parse_day("--since", args.since) if moment is None else local_day(moment)
    if since and until and since > until:
        raise UserError(message("--since ({since}) is after --until ({until})", since=since, until=until))
    if default_days and not (since or args.all):
        since = days_up_to(until or local_day(time.time()), default_days)
    return Scope(since, until, args.project or None)


def since_of(args: argparse.Namespace) -> float | None:
    """Return the time that `--since 5h` names, or None if `--since` names no hours or minutes."""
    ago = re.fullmatch(_HOURS_AGO, (args.since or "").strip().lower())
    if not ago or not float(ago[1]):
        return None
    unit, seconds = ("h", 3_600) if ago[2][0] == "h" else ("min", 60)
    if not args.takes_hours:
        raise UserError(
            public(f"this command sums whole days: try --since 1d, or ctxtop cost --since {ago[1]}{unit}")
        )
    return time.time() - float(ago[1]) * seconds


def parse_day(option: str, text: str | None) -> date | None:
    """Parse `2026-03-14`, or `7d` or `1w` for the first of the seven days that end with today."""
    if text is None:
        return None
    typed = {"today": "1d", "yesterday": "2d"}.get(text.strip().lower(), text.strip().lower())
    if ago := re.fullmatch(_DAYS_AGO, typed):
        return last_days(int(ago[1]) * (7 if ago[2][0] == "w" else 1), time.time())
    if re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}", typed):
        raise _bad_day(
            "{option} takes the year first, as in 2026-03-14: {text!r} has no one reading everywhere",
            option,
            text,
        )
    with suppress(ValueError):
        return date.fromisoformat(typed.upper())
    for spelling in _DATES:
        with suppress(ValueError):
            return date(*time.strptime(re.sub("[/., ]+", "-", typed), spelling)[:3])
    if ":" in typed:
        raise _bad_day(
            "{option} takes a whole day, such as 2026-03-14, with no time: not {text!r}", option, text
        )
    raise _bad_day(
        "{option} takes a date, such as 2026-03-14, or days, such as 30d, not {text!r}", option, text
    )


def _bad_day(template: str, option: str, text: str) -> UserError:
    return UserError(message(template, option=public(option), text=text))
