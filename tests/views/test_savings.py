from types import SimpleNamespace

import pytest

from ctxtop.analysis.recording import record_threads
from ctxtop.core.model import Saving
from ctxtop.core.settings import Settings
from ctxtop.views.savings import LeverReplays, curve, price, price_together
from ctxtop.views.session import analyse
from tests.analysis.levers.pulling import begin, growing, removed


def busy(**options):
    t = begin(**options)
    for _ in range(3):
        t.bash("cat a.py", "\n".join(f"line {n} of the file" for n in range(500)), tokens=4_030)
        t.bash("make", tokens=2_030)
        t.idle(5)
    return t


def by_name(savings):
    return {lever.lever: lever for lever in savings.levers} | {tier.tier: tier for tier in savings.tiers}


def test_levers_are_ranked_by_expected_saving_with_their_share_of_the_cost():
    session = busy().session()
    savings = price(session, Settings())
    nets = [lever.saving.expected_usd for lever in savings.levers]
    assert nets == sorted(nets, reverse=True)
    assert savings.levers[0].share == nets[0] / session.totals.cost_usd
    assert savings.token_turns == sum(turn.size for turn in session.main.turns)
    assert (
        savings.reach == sum(t.parts.get("tool_result", 0) for t in session.main.turns) / savings.token_turns
    )


def test_a_tier_counts_no_token_twice():
    # At the end, one capped copy of each output is left, and the other two are pointers.
    assert removed(busy(), "balanced")[-1] == (4_030 + 2_030) * 3 - 2 * (512 + 2 * 30)
    assert removed(busy(), "aggressive")[-1] == (4_030 + 2_030) * 3 - 2 * (256 + 2 * 30)


def test_a_tier_follows_the_users_dial_unless_it_fixes_its_own():
    session = busy().session()
    usual, tuned = (by_name(price(session, Settings(dials=dials))) for dials in ({}, {"bash-cap": 1_000}))
    assert tuned["balanced"].saving.token_turns < usual["balanced"].saving.token_turns
    assert tuned["aggressive"] == usual["aggressive"]


def test_a_loss_is_warned_of_and_not_recommended():
    levers = by_name(price(busy().session(), Settings()))
    assert levers["supersede"].saving.eager_usd < 0 < levers["bash-cap"].saving.eager_usd
    assert not levers["cache-ttl"].pays and levers["cache-ttl"].how.startswith("Leave it")


def test_the_verdict_names_the_peak_and_never_a_what_if():
    t = busy()
    peak = t.turns
    t.compact()
    t.idle(2)
    report = analyse(t.session(), Settings())
    assert report.savings.levers[0].command is None and report.savings.best is None
    assert report.verdict.startswith(f"At its peak, turn {peak},") and report.verdict.endswith(
        "would pay here."
    )
    assert "Compact at 200k would have saved" in analyse(growing(25, 99).session(), Settings()).verdict


def test_no_lever_saves_nothing():
    assert price_together(busy().session(), Settings(), []).saving == Saving(0, 0, 0, 0, 0)


def test_an_unknown_model_is_unpriced_and_ranked_by_tokens():
    savings = price(busy(model="glm-4.7").session(), Settings())
    best = savings.levers[0]
    assert best.saving == Saving(max(lever.saving.token_turns for lever in savings.levers), None, None, None)
    assert best.share is None and best.saving.token_turns > 0


def test_a_session_with_no_turn():
    savings = price(begin().session(), Settings())
    assert savings.reach is None
    assert {lever.saving for lever in savings.levers} == {Saving(0, None, None, None)}


def test_subagents_are_replayed_too():
    t = begin()
    t.reply()
    agent = t.subagent("a1")
    agent.user("Build it")
    agent.bash("make", tokens=1_512)
    agent.idle(4)
    assert price_together(t.session(subagents=[agent]), Settings(), ["bash-cap"]).saving.token_turns == 4_000


def test_parts_add_up_to_the_whole_and_skipped_requests_are_left_out():
    session = busy().session()
    days = {turn.request.id: "monday" if turn.turn < 10 else "tuesday" for turn in session.main.turns}
    replays = LeverReplays(session, Settings(), record_threads(session, days))
    monday, tuesday = (
        by_name(SimpleNamespace(levers=replays.levers(day), tiers=replays.tiers(day)))
        for day in ("monday", "tuesday")
    )
    for name, lever in by_name(price(session, Settings())).items():
        halves = monday[name].saving, tuesday[name].saving
        assert sum(half.token_turns for half in halves) == lever.saving.token_turns
        assert sum(half.eager_usd for half in halves) == pytest.approx(lever.saving.eager_usd)
    only_tuesday = {id: day for id, day in days.items() if day == "tuesday"}
    one_day = LeverReplays(session, Settings(), record_threads(session, only_tuesday))
    assert one_day.levers("tuesday") == replays.levers("tuesday")
    assert not any(lever.saving.token_turns for lever in one_day.levers("monday"))


def test_a_curve_holds_the_stops_and_the_users_own_setting():
    session, settings = busy().session(), Settings(dials={"bash-cap": 700})
    points = dict(curve(session, settings, "bash-cap"))
    assert list(points) == [128, 256, 512, 700, 1_000, 2_000, 4_000, 8_000]
    assert points[700] == by_name(price(session, settings))["bash-cap"].saving
    assert points[128].net_usd > points[4_000].net_usd > points[8_000].net_usd == 0
    assert curve(session, settings, "supersede") == ()


def test_on_real_sessions_compacting_wins_and_naive_age_out_loses_more_than_the_bill(corpus):
    from ctxtop.analysis.recording import record_threads
    from ctxtop.analysis.replay.priced_thread import PricedThread
    from ctxtop.core.context import Context
    from ctxtop.ledger.session import read_session

    [path] = corpus.glob("projects/*/6b6f4218-*.jsonl")
    session = read_session(path, Context())
    savings = price(session, Settings(dials={"age-out": 100}))
    age_out = by_name(savings)["age-out"].saving
    assert savings.levers[0].lever == "compact-earlier"
    assert age_out.eager_usd < -savings.cost_usd and age_out.net_usd >= 0
    assert sum(PricedThread.of(record_threads(session, {})[0]).paid) == pytest.approx(
        sum(t.request.cost_usd for t in session.main.turns), rel=0.01
    )
