import subprocess
import sys
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtop.ledger.forecast import HISTORY, forecast

STEADY = list(range(20_000, 80_001, 2_000))
EVERY_MINUTE = [60.0 * n for n in range(len(STEADY))]


def test_steady_growth_is_taken_at_its_word():
    ahead = forecast(STEADY, EVERY_MINUTE, 180_000)
    assert (ahead.growth, ahead.turns.likely, ahead.minutes.likely) == (2_000, 50, 50)
    assert ahead.turns.low < 50 < ahead.turns.high


def test_one_flood_is_not_taken_for_a_trend():
    sizes = list(accumulate([20_000, *[1_000] * 10, 60_000, *[1_000] * 10]))
    ahead = forecast(sizes, [], 200_000)
    assert ahead.turns.likely > 2 * 100_000 / ahead.growth


def test_a_compaction_is_no_growth_and_a_break_is_no_work():
    times = [time + (86_400 if at > 9 else 0) for at, time in enumerate(EVERY_MINUTE)]
    ahead = forecast([300_000, *STEADY[1:]], times, 180_000)
    assert ahead.turns.likely == 50
    assert ahead.minutes.likely == pytest.approx(50, rel=0.15)


@pytest.mark.parametrize(("sizes", "limit"), [(STEADY, None), (STEADY[:3], 10**6), ([5] * 9, 10), ([], 10)])
def test_with_nothing_to_go_by_there_is_no_forecast(sizes, limit):
    assert forecast(sizes, EVERY_MINUTE, limit) is None


def test_with_no_clock_the_minutes_are_unknown():
    assert forecast(STEADY, [None] * len(STEADY), 180_000).minutes is None


@given(st.lists(st.integers(1, 50_000), min_size=4, max_size=90), st.integers(0, 10**6))
def test_a_range_is_ordered_and_looks_at_the_latest_turns_only(steps, limit):
    sizes = list(accumulate(steps))
    ahead = forecast(sizes, sizes, limit)
    assert 0 <= ahead.turns.low <= ahead.turns.likely <= ahead.turns.high
    assert (ahead.turns.high == 0) == (sizes[-1] >= limit)
    assert ahead == forecast(sizes[-HISTORY:], sizes[-HISTORY:], limit)


def test_it_stays_light_enough_for_the_status_line():
    code = "import sys, ctxtop.ledger.forecast; print('dataclasses' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
