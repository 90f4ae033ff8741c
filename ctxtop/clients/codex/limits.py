"""Reads the usage limits that Codex logs with each request. They belong to the account."""

from collections import deque

from msgspec.structs import replace

from ctxtop.clients.fields import Record, count, moment, table
from ctxtop.core.model import RateLimit

_MAIN_BUCKETS = (None, "", "codex")
"""Any other `limit_id` names a separate allowance for one model, which ctxtop leaves out."""
_NAMES = {300: "five_hour", 10_080: "seven_day"}
_MAX_SAMPLES = 64
_DRIFT_SECONDS = 120
"""Codex reports the time of one reset a little differently in each request."""


class LimitEvents:
    """The `rate_limits` of one rollout's events, each with the event's timestamp."""

    def __init__(self) -> None:
        self._changes: deque[tuple[Record, object]] = deque(maxlen=_MAX_SAMPLES)
        self._used: object = None
        self._latest: tuple[Record, object] | None = None

    def note(self, reported: object, stamp: object) -> None:
        if type(reported) is not dict or reported.get("limit_id") not in _MAIN_BUCKETS:
            return
        if reported.get("primary") or reported.get("secondary"):
            self._latest = (reported, stamp)
            used = [table(reported.get(key)).get("used_percent") for key in ("primary", "secondary")]
            if used != self._used:
                self._used = used
                self._changes.append(self._latest)

    def reported(self, account: str) -> tuple[float, tuple[RateLimit, ...]] | None:
        """Return the time of the last report, and its limits with their changes since they were reset."""
        if self._latest is None or (at := moment(self._latest[1])) is None:
            return None
        changes = ((reported, moment(stamp)) for reported, stamp in self._changes)
        earlier = [limit for reported, then in changes if then for limit in _parse(reported, then)]
        latest = _parse(self._latest[0], at)
        return at, tuple(replace(it, samples=_samples(it, earlier), account=account) for it in latest)


def _samples(limit: RateLimit, earlier: list[RateLimit]) -> tuple[tuple[float, float], ...]:
    samples: list[tuple[float, float]] = []
    for old in earlier:
        same = old.name == limit.name and abs((old.resets_at or 0) - (limit.resets_at or 0)) < _DRIFT_SECONDS
        if same and (not samples or samples[-1][1] != old.used_percent):
            samples.append((old.reported_at or 0, old.used_percent))
    return tuple(samples)


def _parse(reported: Record, at: float) -> list[RateLimit]:
    """Name each limit by its length, since subscriptions differ in which one is `primary`."""
    limits = []
    for limit in map(table, map(reported.get, ("primary", "secondary"))):
        used, minutes = limit.get("used_percent"), count(limit.get("window_minutes"))
        if isinstance(used, int | float) and 0 <= used < 1_000 and minutes:
            wait = count(limit.get("resets_in_seconds"))
            resets_at = count(limit.get("resets_at")) or (at + wait if wait else None)
            name = _NAMES.get(round(minutes, -1), f"{minutes}_minutes")
            limits.append(RateLimit(name, used, resets_at, reported_at=at))
    return limits
