"""A subscription's usage limits: how full each is, when it will be full, and which sessions used it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.core.answers import Internal, Time, json_property
from ctxtop.core.model import RateLimit

if TYPE_CHECKING:
    from ctxtop.views.redaction.names import Names

_Sample = tuple[float, float]
"""A time, and the percentage that was reported then."""

_HOUR, _DAY = 3_600, 86_400
_TITLES_AND_LENGTHS = {"five_hour": ("5-hour limit", 5 * _HOUR), "seven_day": ("weekly limit", 7 * _DAY)}
_SAME_RESET_SECONDS = 120
_MIN_PACE_SECONDS = 300
_MAX_SAMPLES = 256
_JITTER_PERCENT = 2
"""Requests that overlap can report out of order. A larger fall means that the limit was cleared."""


class LimitShare(Struct, frozen=True):
    """One session's estimated part of a usage limit."""

    session: str
    path: Internal[Path]
    project: Internal[Annotated[str, "project"]]
    title: Internal[str]
    percent: Internal[float] = 0

    @json_property
    def estimated_percent(self) -> float:
        return round(self.percent, 2)

    def redacted_session(self, names: "Names") -> str:
        return names.of("session", str(self.path))


class UsageLimit(Struct, frozen=True):
    client: Annotated[str, "own"]
    name: Annotated[str, "own"]
    title: Internal[Annotated[str, "own"]]
    used_percent: float
    """The figure that came with the latest request."""
    recorded_at: Internal[float | None]
    began: Internal[float | None]
    """When the limit was last reset or cleared."""
    resets_at: Time
    full_at: Time
    """An estimate at the present pace. Unknown if the limit will reset first, or there is no pace."""
    shares: tuple[LimitShare, ...] = ()
    """`used_percent`, divided among the sessions by their cost at list price. The largest comes first."""
    account: Annotated[str, "file"] = ""
    """The client's folder, which stands for one login. Empty if it is unknown."""


class LimitReports:
    """The newest report of each limit of each account, whichever session received it."""

    def __init__(self) -> None:
        self._newest: dict[tuple[str, str, str], RateLimit] = {}

    def add(self, client: str, reports: Iterable[RateLimit]) -> None:
        for report in reports:
            if report.resets_at and report.resets_at < _time_of(report):
                continue  # a copy of an old report under a new date, as a fork writes
            key = client, report.account, report.name
            if (known := self._newest.setdefault(key, report)) != report:
                self._newest[key] = _merged(*sorted((known, report), key=_time_of))

    def limits(self, now: float) -> list[UsageLimit]:
        """Return the limits that have not been reset since their last report."""
        with_account = {(client, name) for client, account, name in self._newest if account}
        return [
            _limit(client, report, now)
            for (client, account, name), report in sorted(self._newest.items(), key=lambda item: item[0])
            if report.resets_at is None or report.resets_at > now
            if account or (client, name) not in with_account
        ]


def _time_of(report: RateLimit) -> float:
    return report.reported_at or (report.samples[-1][0] if report.samples else 0)


def _merged(older: RateLimit, newer: RateLimit) -> RateLimit:
    """Return the newer report, with the older one's samples if both are of the same period."""
    if abs((newer.resets_at or 0) - (older.resets_at or 0)) > _SAME_RESET_SECONDS:
        return newer
    changes: list[_Sample] = []
    for at, used in sorted({*older.samples, *newer.samples}):
        if not changes or used != changes[-1][1]:
            changes.append((at, used))
    return replace(newer, samples=tuple(changes[-_MAX_SAMPLES:]), reported_at=_time_of(newer) or None)


def _limit(client: str, report: RateLimit, now: float) -> UsageLimit:
    title, length = _title_and_length(report.name)
    began = report.resets_at - length if report.resets_at and length else None
    samples = report.samples
    falls = [n for n in range(1, len(samples)) if samples[n][1] < samples[n - 1][1] - _JITTER_PERCENT]
    if falls:
        began, samples = samples[falls[-1] - 1][0], samples[falls[-1] :]
    pace = _pace(report.used_percent, samples, began, _HOUR if (length or 0) < _DAY else _DAY, now)
    full_at = now + max(100 - report.used_percent, 0) / pace if pace > 0 else None
    if full_at and report.resets_at and full_at >= report.resets_at:
        full_at = None
    return UsageLimit(
        client=client,
        name=report.name,
        title=title,
        used_percent=report.used_percent,
        recorded_at=_time_of(report) or None,
        began=began,
        resets_at=report.resets_at,
        full_at=full_at,
        account=report.account,
    )


def _title_and_length(name: str) -> tuple[str, int | None]:
    minutes, _, unit = name.partition("_")
    if unit == "minutes" and minutes.isdecimal() and len(minutes) < 9:
        seconds = int(minutes) * 60
        length = f"{seconds / _DAY:g}-day" if seconds >= _DAY else f"{seconds / _HOUR:g}-hour"
        return f"{length} limit", seconds
    return _TITLES_AND_LENGTHS.get(name, (name.replace("_", " "), None))


def _pace(used: float, samples: tuple[_Sample, ...], began: float | None, span: float, now: float) -> float:
    """Return percent a second over the last `span` seconds, or else since the first sample or the reset."""
    if old := [percent for at, percent in samples if at <= now - span]:
        return (used - old[-1]) / span
    if len(samples) > 1 and now - samples[0][0] >= _MIN_PACE_SECONDS:
        return (used - samples[0][1]) / (now - samples[0][0])
    return used / (now - began) if began and now - began >= _MIN_PACE_SECONDS else 0
