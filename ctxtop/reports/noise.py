"""Tests whether two ranges of days differ in cost per turn by more than their sessions differ by chance.

Turns of one session rise and fall together, so it is whole sessions that are resampled.
"""

from collections.abc import Mapping
from math import exp, log, sqrt
from random import Random
from statistics import pstdev
from typing import Literal

from msgspec import Struct

from ctxtop.core.answers import Internal

NoiseVerdict = Literal["lower", "higher", "within-noise"]
_SessionCosts = Mapping[str, tuple[float, int]]
"""Each session's dollars and turns."""

FEWEST_SESSIONS = 3
_RESAMPLES = 500


class Noise(Struct, frozen=True):
    """The 95% interval of the change in cost per turn, as shares of a, from resampling sessions."""

    verdict: Internal[NoiseVerdict]
    low: float | None = None
    high: float | None = None


def noise(
    a: _SessionCosts, b: _SessionCosts, slack_a: float = 1, slack_b: float = 1, stated: float | None = None
) -> Noise:
    """Estimate the interval, if each side has enough priced sessions.

    A slack says how many times its recorded cost a side may really have cost. `stated` is the change that
    the report gives, which also counts unpriced turns. The interval includes it, so the two cannot disagree.
    """
    a, b = ({name: both for name, both in side.items() if all(both)} for side in (a, b))
    if min(len(a), len(b)) < FEWEST_SESSIONS:
        return Noise("within-noise")
    # A session that spans the date is drawn for both sides at once.
    groups: list[list[tuple[float, ...]]] = [
        sorted((*a.get(name, (0, 0)), *b.get(name, (0, 0))) for name in names)
        for names in (a.keys() - b.keys(), b.keys() - a.keys(), a.keys() & b.keys())
    ]
    draw = Random(0).choices
    changes = [
        _change([row for rows in groups for row in draw(rows, k=len(rows))]) for _ in range(_RESAMPLES)
    ]
    margin = pstdev(changes) * _widening(min(_effective(a), _effective(b)))
    change = _change([row for rows in groups for row in rows])
    low, high = exp(change - margin) / slack_a - 1, exp(change + margin) * slack_b - 1
    if stated is not None:
        low, high = min(low, stated), max(high, stated)
    return Noise("higher" if low > 0.005 else "lower" if high < -0.005 else "within-noise", low, high)


def _change(rows: list[tuple[float, ...]]) -> float:
    cost_a, turns_a, cost_b, turns_b = map(sum, zip(*rows, strict=True))
    return log(cost_b / turns_b / (cost_a / turns_a))


def _effective(sessions: _SessionCosts) -> float:
    """Return how many sessions of equal length would tell as much. One long session can outweigh the rest."""
    lengths = [turns for _, turns in sessions.values()]
    return sum(lengths) ** 2 / sum(turns * turns for turns in lengths)


def _widening(count: float) -> float:
    """Approximate Student's t at 95%, widened for the spread that resampling a few sessions misses."""
    freedom = max(count - 1, 1)
    return (1.96 + 2.4 / freedom + 3 / freedom**2) * sqrt(1 + 1 / freedom)
