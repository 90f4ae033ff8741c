"""When a growing prompt will reach a limit. The status line uses this too, so it imports little.

The constants are fitted by `scripts/backtest_forecast.py`.
"""

from collections import namedtuple
from collections.abc import Sequence
from itertools import pairwise
from math import ceil

HISTORY = 60
"""How many of the latest turns a forecast looks at."""
MIN_STEPS = 3
BREAK_SECONDS = 300
"""A longer wait is a break, and counts as this much work."""

Range = namedtuple("Range", ("low", "likely", "high"))
Forecast = namedtuple("Forecast", ("growth", "turns", "minutes"))
"""Tokens a turn lately, and ranges of turns and of minutes of work. `minutes` is None with no clock."""


def forecast(
    sizes: Sequence[int], times: Sequence[float | None], limit: int | None, size: int | None = None
) -> Forecast | None:
    """From the latest prompts and their times, oldest first. None with no limit or too few turns.

    `size` is the next prompt's, where there is an estimate of it.
    """
    steps = [after - before for before, after in pairwise(sizes[-HISTORY:]) if after >= before]
    if limit is None or len(steps) < MIN_STEPS or not any(steps):
        return None
    growth = sum(steps) / len(steps)
    likely = max(0, limit - (sizes[-1] if size is None else size)) / growth
    turns = Range(int(likely * 0.6), ceil(likely), ceil(likely * 2))
    known = [time for time in times[-HISTORY:] if time is not None]
    gaps = [min(max(after - before, 0), BREAK_SECONDS) for before, after in pairwise(known)]
    pace = sum(gaps) / len(gaps) / 60 if gaps else 0
    return Forecast(growth, turns, Range(*(count * pace for count in turns)) if pace else None)
