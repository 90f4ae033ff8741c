"""The levers on breaks and size, and the brief that goes with them."""

import pytest

from ctxtop.analysis.levers.brief import TOKENS
from ctxtop.analysis.levers.compact_earlier import TERMS
from ctxtop.analysis.recording import record_threads
from ctxtop.analysis.replay.session import Replayer
from ctxtop.core.baseline import Baseline
from ctxtop.core.settings import Settings
from tests.analysis.levers.pulling import INPUT, OUTPUT, READ, WRITE, WRITE_1H, growing, pull, removed


def with_a_break(reads, seconds):
    t = growing(reads, 0)
    t.reply()
    t.wait(seconds)
    t.user()
    t.idle(20)
    return t


def test_a_warm_compaction_reads_from_the_cache_what_a_cold_one_pays_for_in_full():
    t = with_a_break(22, 900)
    cold, warm = (pull(t, name).expected_usd for name in ("cold-warning", "warm-compaction"))
    assert cold > 0 and warm - cold == pytest.approx(t.thread().turns[23].size * (INPUT - READ))
    assert pull(t, "cold-warning", "warm-compaction").expected_usd == warm
    brief = TOKENS * (INPUT + WRITE + (19 + TERMS.requests) * READ)
    assert cold - pull(t, "cold-warning", "brief").expected_usd == pytest.approx(brief)


@pytest.mark.parametrize(("trigger", "price"), [("auto", INPUT), ("manual", INPUT + WRITE + 4 * READ)])
def test_the_brief_stays_in_the_window_after_a_manual_compaction(trigger, price):
    t = growing(8, 1)
    t.compact(trigger=trigger)
    t.idle(5)
    assert pull(t, "brief").expected_usd == pytest.approx(-TOKENS * price)


@pytest.mark.parametrize(("reads", "seconds"), [(22, 270), (12, 900)])
def test_no_warning_comes_on_a_warm_cache_or_for_under_a_dollar(reads, seconds):
    assert not any(removed(with_a_break(reads, seconds), "cold-warning"))


def test_a_session_that_ends_large_pays_for_a_summary_that_is_never_used():
    t = with_a_break(22, 10)
    summary = t.thread().turns[-1].size * READ + TERMS.summary * OUTPUT
    assert pull(t, "warm-compaction").expected_usd == pytest.approx(-summary)


def away(seconds, reads=10, **options):
    """Return a session on a one-hour cache that has one break, and that is closed at its end."""
    t = growing(reads, 0, ttl="1h", **options)
    t.reply()
    t.wait(seconds)
    t.user()
    t.idle(20)
    t.reply()
    t.user("<command-name>/exit</command-name>")
    return t


def ping(size):
    return size * READ + OUTPUT


@pytest.mark.parametrize(
    ("hours", "dial", "pings", "held"),
    [
        (0.5, 4, 0, False),
        (0.95, 4, 1, False),
        (1.5, 4, 1, True),
        (4.5, 4, 4, True),
        (5, 4, 4, False),
        (2.5, 1, 1, False),
    ],
)
def test_keep_warm_pays_for_every_ping_and_saves_only_a_rewrite_in_reach(hours, dial, pings, held):
    t = away(hours * 3_600)
    size = t.thread().turns[10].size
    spared = size * (WRITE_1H - READ) if held else 0
    assert pull(t, "keep-warm", dial=dial).expected_usd == pytest.approx(spared - pings * ping(size))


def test_pings_stop_at_a_share_of_the_rewrite_and_go_on_after_a_session_that_is_left_open():
    t = growing(10, 0, ttl="1h")
    assert pull(t, "keep-warm", dial=24).expected_usd == pytest.approx(-5 * ping(t.thread().turns[-1].size))


def test_a_five_minute_cache_is_not_pinged_unless_it_is_made_an_hours():
    t = with_a_break(10, 5_400)
    assert pull(t, "keep-warm").expected_usd == 0
    assert pull(t, "cache-ttl", "keep-warm").expected_usd > pull(t, "cache-ttl").expected_usd + 0.5


def test_one_break_is_never_saved_twice():
    t = away(5_400, reads=22)
    alone = {name: pull(t, name).expected_usd for name in ("keep-warm", "cold-warning", "compact-between")}
    assert min(alone.values()) > 1
    # A warm cache brings no warning, and a compaction before the break leaves nothing to ping.
    assert pull(t, "keep-warm", "cold-warning").expected_usd == pytest.approx(alone["keep-warm"])
    everything = pull(t, "compact-between", "keep-warm", "cold-warning", "warm-compaction")
    assert everything.expected_usd == pytest.approx(alone["compact-between"])


def test_compact_between_waits_for_the_reply_to_end_and_reads_a_warm_cache():
    t = growing(22, 10)
    t.reply()
    t.wait(900)
    t.user()
    t.idle(20)
    gone = removed(t, "compact-between")
    assert not any(gone[:33]) and all(gone[33:])
    cold = pull(t, "cold-warning").expected_usd
    warm_read = t.thread().turns[33].size * (INPUT - READ) - TOKENS * INPUT
    assert pull(t, "compact-between").expected_usd == pytest.approx(cold + warm_read)


def test_compact_between_goes_by_the_context_before_the_new_prompt():
    t = growing(15, 0)
    t.reply()
    t.user("A long paste", tokens=60_000)
    t.idle(5)
    assert not any(removed(t, "compact-between"))


def test_the_unused_summary_is_charged_to_the_last_turns_day():
    session = with_a_break(22, 10).session()
    turns = session.main.turns
    days = {turn.request.id: "last" if turn is turns[-1] else "earlier" for turn in turns}
    replayer = Replayer(session, Settings(), record_threads(session, days), Baseline())
    outcomes = replayer.run({"warm-compaction": None})
    assert replayer.saving(outcomes, "earlier").net_usd == 0 > replayer.saving(outcomes, "last").net_usd
