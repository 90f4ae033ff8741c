import pytest
from msgspec.structs import replace

from ctxtop.core.settings import Settings
from ctxtop.views.now import outlook
from ctxtop.views.savings import price
from tests.analysis.levers.pulling import READ, WRITE, begin, pull
from tests.rollout import Rollout


def grown(tokens, **options):
    """In steps of 5,000 tokens, and then a little more slowly."""
    t = begin(**options)
    while t.size < tokens:
        t.read(f"{t.turns}.py", tokens=5_000)
    t.idle(5)
    return t


def look(t, after=0):
    thread = t.thread()
    return outlook(thread, len(thread.turns), thread.turns[-1].started + after)


def test_the_next_request_costs_what_it_turns_out_to():
    t = grown(100_000)
    t.read("big.py", tokens=8_000)
    said = look(t)
    t.idle(1)
    assert said.next_usd == pytest.approx(t.thread().turns[-1].request.cost_usd, rel=0.1)


@pytest.mark.parametrize(("ttl", "left"), [("5m", 200), ("1h", 3_500)])
def test_the_cache_counts_down_from_the_start_of_the_request(ttl, left):
    assert look(grown(50_000, ttl=ttl), after=100).cache.seconds_left == left


def test_a_cache_that_a_ping_renewed_is_still_warm():
    thread = grown(120_000, ttl="1h").thread()
    turn, sent = len(thread.turns), thread.turns[-1].started
    pinged = replace(thread, pings=(sent + 3_000,))
    cold, warm = (outlook(it, turn, sent + 4_000) for it in (thread, pinged))
    assert (cold.cache.seconds_left, cold.advice) == (0, "clear")
    assert (warm.cache.seconds_left, warm.advice) == (2_600, "go on")
    assert warm.next_usd == outlook(thread, turn, sent).next_usd
    assert outlook(pinged, turn - 1, sent + 4_000) == outlook(thread, turn - 1, sent + 4_000)


def test_a_lapse_costs_the_write_less_the_read():
    t = grown(120_000)
    warm, cold = look(t), look(t, after=301)
    assert warm.cache.lapse_usd == pytest.approx(t.thread().turns[-1].size * (WRITE - READ))
    assert cold.cache.lapsed and cold.next_usd == pytest.approx(warm.next_usd + warm.cache.lapse_usd)


def test_compacting_pays_back_in_the_turn_that_the_replay_says():
    t = grown(150_000)
    said = look(t)
    dial = t.thread().turns[-1].size + 1
    t.idle(said.payback_turns - 1)
    assert pull(t, "compact-earlier", dial=dial).net_usd < 0
    t.idle(1)
    assert pull(t, "compact-earlier", dial=dial).net_usd > 0


def test_on_a_lapsed_cache_compacting_costs_more_and_pays_back_sooner():
    t = grown(300_000, ttl="1h")
    warm, cold = look(t), look(t, after=4_000)
    assert cold.compact_usd > warm.compact_usd > 0
    assert cold.payback_turns == 1 < warm.payback_turns


@pytest.mark.parametrize(
    ("tokens", "after", "advice", "because"),
    [
        (40_000, 0, "go on", "free little"),
        (40_000, 900, "go on", "free little"),
        (120_000, 0, "go on", "lose detail"),
        (120_000, 900, "clear", "expired"),
        (210_000, 0, "compact", "pays back"),
        (345_000, 0, "compact", "soon"),
    ],
)
def test_advice(tokens, after, advice, because):
    said = look(grown(tokens), after)
    assert said.advice == advice and because in said.reason


@pytest.mark.parametrize("window", [200_000, 400_000])
def test_it_never_urges_a_compaction_of_high_risk(window):
    thread = grown(window - 40_000).thread(Settings(window=window))
    said = [outlook(thread, turn.turn, turn.started) for turn in thread.turns]
    assert {it.risk for it in said if it.advice == "compact"} == {"medium"}
    assert {it.risk for it in said if it.size < 100_000} == {"high"}


def test_a_cache_with_no_fixed_lifetime_has_no_countdown_and_no_lever(tmp_path):
    r = Rollout()
    r.user()
    for name in "abc":
        r.shell(f"cat {name}.py", tokens=4_000)
    session = r.session(tmp_path)
    said, levers = outlook(session.main, 3, now=2e9), price(session, Settings()).levers
    assert (said.cache.seconds_left, said.cache.lapsed, said.advice) == (None, False, "go on")
    assert "cache-ttl" not in [lever.lever for lever in levers]
    assert not any(word in lever.how for lever in levers for word in ("ctxtop setup", "CLAUDE", "Claude"))


def test_just_after_a_compaction_it_speaks_of_the_new_prompt():
    t = grown(345_000)
    t.compact()
    said = look(t)
    assert (said.advice, said.payback_turns) == ("go on", None)
    assert said.size < 30_000 and said.cache.tokens <= 20_100 and not said.near_compaction


def test_a_past_turn_knows_nothing_of_later_ones():
    t = grown(100_000)
    t.reply()
    turn = t.turns
    t.user()
    t.reply()
    early = outlook(t.thread(), turn, now=0)
    t.read("flood.py", tokens=150_000)
    t.compact(trigger="manual")
    t.idle(3)
    assert outlook(t.thread(), turn, now=2e9) == early
    assert not early.cache.lapsed and early.forecast.turns.low > 10


def test_an_unknown_model_is_unpriced():
    said = look(grown(120_000, model="glm-4.7"))
    assert (said.next_usd, said.cache.lapse_usd, said.compact_usd, said.payback_turns) == (None,) * 4


def test_a_provider_that_never_caches_has_no_countdown():
    t = begin()
    t.reply(usage={"input_tokens": 20_000, "cache_creation_input_tokens": 0, "cache_creation": {}})
    assert look(t).cache is None
    assert look(t).next_usd > 20_000 * 5e-6


def test_before_the_first_request():
    said = outlook(begin().thread(), 0, now=0)
    assert (said.forecast, said.next_usd, said.cache, said.advice) == (None, None, None, "go on")
