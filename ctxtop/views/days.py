"""The user's local days. Times are kept in UTC, and every view asks here which day one falls on."""

import time
from collections.abc import Mapping
from datetime import date

MONTH_DAYS = 30
"""The days of a month, wherever one is projected."""
_USUAL_DAYS = 30
_MIN_USUAL_DAYS = 3


def local_day(timestamp: float) -> date:
    try:
        return date.fromtimestamp(timestamp)
    except (OverflowError, OSError, ValueError):
        return date.min if timestamp < 86_400 else date.max


def zone() -> str:
    """Return a text that changes when the local time zone does."""
    return f"{time.timezone} {time.altzone} {time.tzname}"


def last_days(count: int, now: float) -> date:
    """Return the first of `count` days that end with today."""
    return days_up_to(local_day(now), count)


def days_up_to(last: date, count: int) -> date:
    """Return the first of `count` days that end with `last`."""
    return date.fromordinal(max(1, last.toordinal() - count + 1))


def usual_day(costs: Mapping[date, float], day: date) -> float | None:
    """Return the median cost of the last 30 days with any cost before `day`, or None if there are under 3."""
    from statistics import median  # slow to import, and most commands do not need it

    earlier = [cost for other, cost in sorted(costs.items()) if other < day and cost > 0]
    return median(earlier[-_USUAL_DAYS:]) if len(earlier) >= _MIN_USUAL_DAYS else None
