"""The periods by which costs are grouped and projected. A week is named by its Monday."""

import time
from datetime import date

from ctxtop.store.summary import Scope
from ctxtop.views.days import MONTH_DAYS, days_up_to, local_day


def period_of(kind: str, day: str) -> str:
    """Return the name of the day, week or month that a day is in."""
    if kind == "week":
        last = date.fromisoformat(day)
        return days_up_to(last, last.isoweekday()).isoformat()
    return day[:7] if kind == "month" else day


def is_incomplete(kind: str, name: str, scope: Scope, since: float | None) -> bool:
    """Say whether a week or a month has not ended, or lies partly outside the range.

    `since` is the time within the range's first day at which it starts, if it has one.
    """
    if kind not in ("week", "month"):
        return False
    from calendar import monthrange  # `fleet` and `plan` use this module too, and need not wait for it

    first = date.fromisoformat(name if kind == "week" else f"{name}-01")
    length = 7 if kind == "week" else monthrange(first.year, first.month)[1]
    if scope.since and (scope.since > first or (scope.since == first and since is not None)):
        return True
    if scope.until and (scope.until - first).days < length - 1:
        return True
    return 0 <= (local_day(time.time()) - first).days < length


def pace_days(scope: Scope, first_ever: date, last_in_range: date, today: date) -> tuple[date, int]:
    """Return the first day and the length of the period that sets the pace: the last 30 days of the range.

    Idle days count, but the days before the user's first request do not. If the range ends in more than 30
    idle days, the period ends with its last request.
    """
    end = max(min(scope.until or today, today), last_in_range)
    if (end - last_in_range).days >= MONTH_DAYS:
        end = last_in_range
    start = max(days_up_to(end, MONTH_DAYS), first_ever, scope.since or first_ever)
    return start, (end - start).days + 1
