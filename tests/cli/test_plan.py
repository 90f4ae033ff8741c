import json
import os
import re
import shlex
import subprocess
import sys
import time

import pytest
from msgspec.structs import replace

from ctxtop.analysis.levers.compact_earlier import TERMS
from ctxtop.analysis.rules.todo_turn import INSTRUCTION
from ctxtop.changes.kinds.compact_window import CompactWindow
from ctxtop.core.context import Context
from ctxtop.core.settings import Settings
from ctxtop.planning.plan import Planner, Wishes, expected_of
from ctxtop.planning.recommended import recommended
from ctxtop.render.documents.plan import worth_of_tips
from ctxtop.reports.plan import Tip, plan_of
from ctxtop.store.scan import scan
from ctxtop.store.summary import Gap, Scope
from ctxtop.views.savings import price
from tests.analysis.levers.pulling import INPUT, OUTPUT, READ, WRITE, begin, pull
from tests.builder import START, filler
from tests.render.samples import checked
from tests.rollout import Rollout

DAY = 86_400


def long_session(name="long", peak=300_000, server=None, **options):
    t = begin(name=name, **options)
    if server:
        text = f"## {server}\n{filler(9_000)}"
        t.attach("mcp_instructions_delta", text, addedNames=[server], addedBlocks=[text])
    while t.size < peak:
        t.call("Read", {"file_path": f"/{t.turns}.py"}, "text", tokens=40_000)
    t.idle(60 if peak > 100_000 else 8)
    return t


@pytest.fixture
def history(claude_dir):
    return lambda *sessions: [t.write(claude_dir / "projects" / "app") for t in sessions]


@pytest.fixture
def plan(ctxtop):
    def run(*args):
        status, out, _ = ctxtop("plan", "-f", "json", *(() if "--since" in args else ("--all",)), *args)
        assert status == 0
        return json.loads(out)

    return run


def actions(found):
    return [step["action"] for step in found["steps"]]


def test_the_steps_sum_to_the_whole_and_overlap_counts_once(history, plan, ctxtop):
    history(long_session())
    checked(ctxtop("plan", "--all", "-f", "json")[1], "plan")
    both, alone = plan("--risk", "high"), plan("--risk", "high", "--skip", "compact-earlier")
    assert both["expected_usd"] == pytest.approx(sum(step["adds_usd"] for step in both["steps"]))
    assert both["reached"] is None and both["expected_usd"] < both["baseline_usd"]
    model = [{step["action"]: step["adds_usd"] for step in it["steps"]}["main-model"] for it in (both, alone)]
    assert 0 < model[0] < model[1]


def test_a_single_step_is_what_the_sessions_report_expects(history, plan, claude_dir):
    history(t := long_session())
    expected = pytest.approx(pull(t, "compact-earlier").expected_usd)
    assert plan("--skip", "brief", "--set", "compact-earlier=200k")["expected_usd"] == expected
    (alone,) = expected_of([CompactWindow(233_000)], [claude_dir], Context())
    assert alone.usd == expected


def test_it_takes_the_gentlest_dial_that_reaches_the_target_and_says_when_none_does(history, plan, ctxtop):
    history(long_session(peak=330_000))
    easy, hard = plan("--target", "5%"), plan("--target", "90 ％")
    assert easy["reached"] and [step["setting"] for step in easy["steps"]] == [300_000]
    assert hard["reached"] is False and {step["risk"] for step in hard["steps"]} == {"medium"}
    assert (
        "No changes up to medium risk reach the target of 90%" in ctxtop("plan", "--all", "--target", "90")[1]
    )
    assert plan("--risk", "low")["steps"] == []


def test_writing_changes_the_settings_and_a_second_plan_starts_from_there(history, plan, claude_dir):
    history(*(long_session(f"s{n}", server="linear", version="2.1.100") for n in range(3)))
    first = plan()
    assert actions(first) == ["drop mcp:linear", "compact-earlier"]
    assert not (claude_dir / "settings.json").exists() and plan("--write") == first
    settings = json.loads((claude_dir / "settings.json").read_text())
    assert settings["autoCompactWindow"] == first["steps"][1]["setting"] + 33_000
    assert "PreCompact" in settings["hooks"] and settings["permissions"]["deny"] == ["mcp__linear"]
    second = plan()
    assert second["steps"] == []
    assert second["baseline_usd"] == pytest.approx(first["baseline_usd"] - first["expected_usd"])


def test_what_any_session_used_is_never_dropped_and_no_name_is_left_when_redacted(history, plan, ctxtop):
    history(*(long_session(f"s{n}", 50_000, "linear") for n in range(3)))
    assert "linear" in ctxtop("plan", "--all")[1] and "linear" not in ctxtop("plan", "--all", "--redact")[1]
    earlier = begin(name="earlier", start=START - 90 * DAY)
    earlier.call("mcp__linear__issues", {})
    earlier.reply()
    [path] = history(earlier)
    assert actions(plan("--since", "2026-11-01")) == []
    path.unlink()
    assert actions(plan()) == []


def test_what_is_used_outside_the_given_folder_is_not_dropped_either(history, plan, tmp_path):
    for n in range(3):
        long_session(f"s{n}", 50_000, "linear").write(tmp_path / "some")
    assert actions(plan("--dir", tmp_path / "some")) == ["drop mcp:linear"]
    assert actions(plan("--dir", tmp_path / "some", "--skip", "Guard, mcp:Linear")) == []
    other = begin(name="other")
    other.call("mcp__linear__issues", {})
    other.reply()
    history(other)
    found = plan("--dir", tmp_path / "some")
    assert actions(found) == [] and found["sessions"] == 3


@pytest.mark.parametrize("skipped, left", [("my_db", "my-db"), ("my-db", "my_db")])
def test_skip_tells_apart_skills_whose_names_differ_by_a_separator(history, plan, skipped, left):
    listing = "".join(f"- {name}: {filler(9_000)}\n" for name in (skipped, left))
    for n in range(3):
        (t := begin(name=f"s{n}")).attach("skill_listing", listing, content=listing)
        t.idle(8)
        history(t)
    assert sorted(actions(plan())) == ["drop skill:my-db", "drop skill:my_db"]
    assert actions(plan("--skip", f"Skill:{skipped}, Compact_Earlier")) == [f"drop skill:{left}"]


@pytest.mark.parametrize("plugin", ["my_kit", "my.kit", "Kit"])
def test_a_plugin_is_used_however_its_tools_spell_it(history, plan, plugin):
    history(*(long_session(f"s{n}", 50_000, f"plugin:{plugin}:db") for n in range(3)))
    assert [action[:12] for action in actions(plan())] == ["drop plugin:"]
    other = begin(name="other")
    other.call("Skill", {"skill": f"{plugin.lower()}:review"})
    other.reply()
    history(other)
    assert actions(plan()) == []


def test_a_step_is_left_out_once_a_later_one_is_enough(history, plan):
    history(*(long_session(f"s{n}", 330_000, "linear") for n in range(3)))
    assert actions(plan()) == ["drop mcp:linear", "compact-earlier"]
    assert actions(plan("--target", "5 percent")) == ["compact-earlier"]
    assert actions(plan("--target", "1")) == ["drop mcp:linear"]


def test_a_dropped_server_saves_its_first_writing_and_every_later_reading(history, plan):
    history(*(sessions := [long_session(f"s{n}", 50_000, "linear") for n in range(3)]))
    thread = sessions[0].thread()
    [tokens] = [block.tokens for block in thread.blocks if block.name == "linear"]
    found = plan()
    assert found["expected_usd"] == pytest.approx(3 * tokens * (WRITE + (len(thread.turns) - 1) * READ))
    assert found["write_usd"] == found["expected_usd"]


def test_a_compaction_costs_its_summary_and_new_cache_and_saves_every_later_reading(history, plan):
    t = begin()
    for n in range(4):
        t.call("Read", {"file_path": f"/{n}.py"}, "text", tokens=46_000)
    t.idle(31)
    history(t)
    first, *_, old, full = (turn.size for turn in t.thread().turns[:5])
    head = first - t.thread().turns[0].parts["user"]
    small = head + TERMS.summary + TERMS.restored + full - old
    summary = old * READ + (full - old) * INPUT + TERMS.summary * OUTPUT
    restart = (head + TERMS.requests * small) * READ + (small - head) * WRITE
    spared = old * READ + (full - old) * WRITE + 30 * (full - small) * READ
    found = plan("--skip", "brief", "--set", "compact-earlier=200k")
    assert found["expected_usd"] == pytest.approx(spared - summary - restart)


def test_a_fork_adds_only_its_own_turns(history, plan, tmp_path):
    t = long_session()
    history(t)
    t.idle(20)
    t.name = "fork"
    history(t)
    t.write(tmp_path / "alone")
    both, alone = plan(), plan("--dir", tmp_path / "alone")
    assert (both["sessions"], alone["sessions"]) == (2, 1)
    for field in "baseline_usd", "expected_usd":
        assert both[field] == pytest.approx(alone[field])


def test_the_baseline_is_the_users_newest_client(history, plan):
    history(long_session(peak=500_000, version="2.1.100", start=time.time() - DAY))
    pinned = plan()
    assert pinned["baseline_usd"] == pinned["totals"]["cost_usd"]
    history(long_session("new", 30_000, start=time.time()))
    updated = plan()
    assert updated["baseline_usd"] < 0.8 * updated["totals"]["cost_usd"]
    assert updated["expected_usd"] < pinned["expected_usd"] / 2


def test_a_setting_that_overrules_a_step_keeps_it_out(history, plan, monkeypatch):
    history(long_session())
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "400000")
    assert actions(plan()) == []


def test_needless_turns_are_a_tip_outside_the_total_until_it_is_pasted(history, plan, claude_dir, ctxtop):
    t = long_session(peak=90_000)
    for n in range(20):
        t.call("TodoWrite", {"todos": [{"content": f"step {n}", "status": "pending"}]})
        t.bash(f"make {n}")
    history(t)
    found = plan()
    [tip] = found["tips"]
    turns, line = t.thread().turns, len(INSTRUCTION) // 3
    spared = sum(turn.usage.cache_read for turn in turns[-40::2])
    assert tip["ceiling_usd"] == pytest.approx(spared * READ - line * (WRITE + (len(turns) - 1) * READ))
    assert (tip["rule"], found["steps"], found["expected_usd"]) == ("todo-turn", [], 0)
    assert "Tips for CLAUDE.md" in ctxtop("plan", "--all")[1] and not plan("--skip", "fewer-turns")["tips"]
    (claude_dir / "CLAUDE.md").write_text(tip["line"])
    assert plan()["tips"] == []


@pytest.mark.parametrize(
    ("ceiling", "monthly", "words"),
    [(9, 2.5, "≈$2.50 a month"), (9, 0.002, "<$0.01 a month"), (0.002, 0, "<$0.01 in this range")],
)
def test_a_tip_that_is_worth_less_than_a_cent_is_not_shown_as_zero(ceiling, monthly, words):
    assert worth_of_tips([Tip("todo-turn", "claude", "CLAUDE.md", "A line.", ceiling, monthly)]) == words


def chatty(name="chatty", prompts=12, pause=0, **options):
    """Return a session of many prompts, each of which adds 30,000 tokens."""
    t = begin(name=name, **options)
    for n in range(prompts):
        t.call("Read", {"file_path": f"/{n}.py"}, "text", tokens=30_000)
        t.idle(10)
        t.reply()
        t.wait(pause)
        t.user()
    t.reply()
    return t


def test_it_prefers_compacting_between_prompts_and_counts_the_compactions(history, plan, ctxtop):
    history(chatty(prompts=14))
    found, other = plan(), plan("--skip", "compact-between")
    assert (actions(found), actions(other)) == (["compact-between"], ["compact-earlier"])
    assert found["compactions"] == {"baseline": 1, "planned": 2, "mid_prompt": 0}
    assert other["compactions"] == {"baseline": 1, "planned": 2, "mid_prompt": 2}
    assert not found["steps"][0]["lossless"] and "1 compaction " in found["steps"][0]["trades"]
    assert "2 compactions in place of 1" in " ".join(ctxtop("plan", "--all")[1].split())
    assert actions(plan("--set", "compact-earlier=200k")) == ["compact-earlier"]


def test_a_client_that_is_too_old_for_the_mod_gets_a_smaller_window(history, plan):
    history(chatty(version="2.1.280", start=time.time() - DAY))
    assert actions(plan()) == ["compact-earlier"]


def test_lossless_changes_come_first_and_keep_warm_is_never_written(history, plan, claude_dir):
    history(chatty(ttl="1h", pause=5_400))
    found = plan("--write", "--skip", "cold-warning")
    assert [(step["action"], step["lossless"]) for step in found["steps"]] == [
        ("keep-warm", True),
        ("compact-between", False),
    ]
    assert 0 < found["write_usd"] < found["expected_usd"]
    settings = (claude_dir / "settings.json").read_text()
    assert "compactBetween" in settings and "keepWarm" not in settings


def test_each_command_works_as_it_is_printed_and_the_parts_add_up(history, plan, ctxtop):
    history(*(chatty(f"s{n}", ttl="1h", pause=5_400, start=START + n * DAY) for n in range(3)))
    text = ctxtop("plan", "--all", "--risk", "high")[1]

    def cents(before):
        return [int(re.sub("[.,]", "", usd)) for usd in re.findall(before + r"≈\$([\d.,]+)", text)]

    steps, whose = cents(r"── \d\. .*?"), cents("(?:By --write|Up to you) +")
    assert len(steps) > 2 and [sum(steps)] == [sum(whose)] == cents("A month +")
    for command in re.findall(r"^ +ctxtop (setup .*)$", text, re.MULTILINE):
        assert ctxtop(*shlex.split(command))[0] == 0
    assert not {"keep-warm", "main-model"} & set(actions(plan("--risk", "high")))


def test_it_prices_old_work_at_the_models_of_today_and_says_so(history, plan, ctxtop):
    def session(name, model, start):
        return long_session(name, 90_000, model=model, start=start)

    history(
        session("old", "claude-opus-5", START - 40 * DAY), new := session("new", "claude-opus-5-6", START)
    )
    assert plan()["baseline_usd"] == pytest.approx(2 * new.session().totals.cost_usd)
    assert "less at the models that you run now" in " ".join(ctxtop("plan", "--all")[1].split())
    history(newest := session("newest", "claude-sonnet-5-6", START + 20 * DAY))
    assert plan()["baseline_usd"] == pytest.approx(3 * newest.session().totals.cost_usd)


@pytest.mark.parametrize(
    ("days_ago", "sessions_a_month"),
    [((100, 90, 80, 20, 10), 2), ((14, 7), 4), ((1,), 30 / 7), ((200, 120, 100), 2)],
)
def test_a_month_is_at_the_pace_of_the_last_thirty_days(history, plan, days_ago, sessions_a_month):
    noon = time.mktime((*time.localtime()[:3], 12, 0, 0, 0, 0, -1))
    history(*(long_session(f"s{n}", start=noon - n * DAY) for n in days_ago))
    found = plan()
    assert found["monthly_usd"] == pytest.approx(found["expected_usd"] / len(days_ago) * sessions_a_month)
    assert found["monthly_usd"] == pytest.approx(sum(step["monthly_usd"] for step in found["steps"]))


def test_the_default_range_is_the_fleets(history, ctxtop):
    history(*(long_session(f"s{n}", start=time.time() - n * DAY) for n in (3, 40)))
    found, fleet = (json.loads(ctxtop(command, "-f", "json")[1]) for command in ("plan", "fleet"))
    assert found["totals"] == fleet["totals"] and found["sessions"] == 1
    assert found["monthly_usd"] == pytest.approx(found["expected_usd"])


def test_a_deleted_session_gives_the_same_plan_from_the_history(history, plan):
    paths = history(
        chatty(ttl="1h", pause=5_400), *(long_session(f"s{n}", server="linear") for n in range(3))
    )
    from_transcripts = plan("--risk", "high")
    for path in paths:
        path.unlink()
    assert plan("--risk", "high") == from_transcripts


def test_the_plan_pays_for_going_back_for_what_was_cut(history, plan):
    passes = "\n".join(f"tests/test_cart.py::test_total[{n}] PASSED" for n in range(600))
    t = begin()
    t.bash("pytest -v", passes)
    t.idle(30)
    history(t)
    [step] = plan()["steps"]
    saving = pull(t, "guard")
    assert (
        step["adds_usd"] == pytest.approx(saving.expected_usd) and saving.expected_usd < 0.99 * saving.net_usd
    )
    assert "1 output " in step["trades"]


def test_the_clients_own_idle_compaction_is_part_of_the_baseline(history, plan):
    history(chatty(prompts=8, ttl="1h", pause=20_000))
    without = plan()
    t = long_session("idle", 250_000, ttl="1h", start=START + 5 * DAY)
    t.reply()
    t.wait(3_260)
    t.compact()
    history(t)
    found = plan()
    assert found["compactions"]["baseline"] == 2 and without["compactions"]["baseline"] == 0


def test_a_start_up_that_came_from_the_cache_is_still_cheaper_without_an_item(history, plan):
    for n in range(3):
        t = begin(name=f"s{n}")
        text = f"## linear\n{filler(9_000)}"
        t.attach("mcp_instructions_delta", text, addedNames=["linear"], addedBlocks=[text])
        t.cached = t.size
        t.idle(3)
        history(t)
    assert actions(plan()) == ["drop mcp:linear"]


def test_writing_into_a_closed_pipe_still_writes(history, claude_dir):
    history(long_session())
    command = [sys.executable, "-m", "ctxtop", "plan", "--all", "--write"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert process.returncode == 0 and "autoCompactWindow" in (claude_dir / "settings.json").read_text()


def test_a_session_recommends_a_change_only_if_the_history_supports_it(history, ctxtop, claude_dir):
    def advised():
        ctxtop("fleet", "--all")
        return recommended(Context(environ=os.environ, state_dir=None), [claude_dir])

    assert recommended(Context(), [claude_dir]) == {}
    hasty = [chatty(f"hasty{n}", 3, ttl="1h") for n in range(3)]
    history(hasty[0])
    assert advised() == {}
    history(*hasty[1:])
    [lever] = price(hasty[0].session(), Settings(), advised()).actions
    assert lever.recommended and "ctxtop setup cache-ttl 5m" in lever.how
    history(chatty("slow", ttl="1h", pause=900))
    [lever] = price(hasty[0].session(), Settings(), advised()).actions
    assert not lever.recommended and "would lose money" in lever.how
    assert "setup cache-ttl" not in ctxtop("report", "hasty0", "--full")[1]


def test_an_unknown_price_is_not_zero(history, plan):
    history(long_session(peak=30_000, model="glm-4.7"))
    found = plan("--target", "10%")
    assert (found["baseline_usd"], found["expected_usd"], found["reached"]) == (None, None, False)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("--target", "0.3"), "type 30% or 0.3%"),
        (("--target", "130%"), "up to 100"),
        (("--target", "lots"), "such as 30%"),
        (("--skip", "gaurd"), "a step's name"),
    ],
)
def test_a_bad_option_is_named(claude_dir, ctxtop, args, cause):
    status, _, err = ctxtop("plan", *args)
    assert status == 2 and cause in err


def test_the_command_that_it_ends_with_makes_the_same_plan(ctxtop, claude_dir, tmp_path):
    chatty().write(tmp_path / "my sessions")
    options = "--dir", tmp_path / "my sessions", "--all", "--skip", "compact-between", "--target", "2.5"
    [setting] = [step["setting"] for step in json.loads(ctxtop("plan", *options, "-f", "json")[1])["steps"]]
    text = " ".join(ctxtop("plan", *options)[1].split())
    [command] = re.findall(r"`ctxtop (plan [^`]*--write[^`]*)`", text)
    assert ctxtop(*shlex.split(command))[0] == 0
    assert json.loads((claude_dir / "settings.json").read_text())["autoCompactWindow"] == setting + 33_000


def test_an_empty_range_points_to_every_day(history, ctxtop):
    history(long_session(start=time.time() - 90 * DAY))
    assert "Next: `ctxtop plan --all`" in ctxtop("plan")[1]


def test_a_tip_for_codex_names_the_file_that_codex_reads(scratch_home, plan):
    rollout = Rollout()
    rollout.user()
    for n in range(20):
        rollout.call("update_plan", {"plan": [n]})
        rollout.shell(f"make {n}", tokens=3_000)
    rollout.write(scratch_home / ".codex")
    (scratch_home / ".codex" / "AGENTS.override.md").write_text("Be brief.")
    assert [tip["file"] for tip in plan()["tips"]] == ["AGENTS.override.md"]


def test_no_smaller_window_is_offered_once_it_compacts_between_prompts(history, plan):
    history(chatty(), long_session(peak=360_000))
    assert actions(plan("--write")) == ["compact-between"]
    assert actions(plan()) == []
    assert actions(plan("--skip", "compact-between")) == ["compact-earlier"]


def test_the_brief_goes_with_a_smaller_window_unless_it_is_set_up(history, plan, ctxtop):
    history(long_session())
    [step] = plan()["steps"]
    assert step["lines"] == [step["command"], "ctxtop setup brief"]
    assert "1 of those would interrupt a prompt" in step["trades"]
    assert "left out" not in ctxtop("plan", "--all")[1]
    ctxtop("setup", "brief", "--write")
    assert plan()["steps"][0]["lines"] == [step["command"]]


@pytest.mark.parametrize(("prompted", "mid_prompt"), [(True, 0), (False, 1)])
def test_a_recorded_compaction_is_in_mid_prompt_unless_a_prompt_follows(history, plan, prompted, mid_prompt):
    t = long_session(peak=90_000)
    t.compact()
    if prompted:
        t.user()
    t.idle(3)
    history(t)
    assert plan()["compactions"] == {"baseline": 1, "planned": 1, "mid_prompt": mid_prompt}


def test_each_family_in_use_stays_and_moves_to_the_member_used_last(history, plan):
    def session(model, day):
        return long_session(f"{model}-{day}", 90_000, model=model, start=START + day * DAY)

    sonnet, opus = session("claude-sonnet-5-6", 0), session("claude-opus-5-6", 3)
    history(session("claude-opus-5-6", 1), session("claude-opus-5", 2), sonnet, opus)
    costs = [t.session().totals.cost_usd for t in (sonnet, opus)]
    assert plan()["baseline_usd"] == pytest.approx(costs[0] + 3 * costs[1])


def test_fast_mode_keeps_its_premium_in_the_baseline(history, plan):
    t = begin()
    t.reply(usage={"speed": "fast"})
    history(t)
    assert plan()["baseline_usd"] == pytest.approx(t.session().totals.cost_usd)


def test_the_baseline_has_the_cache_lifetime_of_today(history, plan):
    history(chatty("old", 3, 900, start=START - 40 * DAY), new := chatty("new", 3, 900, ttl="1h"))
    found = plan()
    assert found["baseline_usd"] == pytest.approx(2 * new.session().totals.cost_usd)
    assert "cache-ttl" not in actions(found)


def test_a_cap_in_force_between_two_stored_stops_counts_as_the_gentler(scratch_home, plan):
    rollout = Rollout()
    rollout.user()
    for n in range(60):
        rollout.shell(f"make {n}", tokens=9_000 if n < 3 else 10)
    rollout.write(scratch_home / ".codex")

    def baseline(tokens):
        (scratch_home / ".codex" / "config.toml").write_text(f"tool_output_token_limit = {tokens / 1.2:.0f}")
        return plan()["baseline_usd"]

    assert baseline(1_999) < baseline(3_000) == baseline(3_999) < baseline(7_000)


def test_a_client_that_is_no_longer_used_saves_nothing_a_month(ctxtop, history, plan, scratch_home):
    rollout = Rollout()
    rollout.user()
    for n in range(80):
        rollout.shell(f"make {n}", tokens=9_000 if n < 23 else 10)
    rollout.write(scratch_home / ".codex")
    history(long_session(start=max(time.time(), START + 90 * DAY)))
    steps = {step["client"]: step for step in plan()["steps"]}
    assert steps["codex"]["monthly_usd"] == 0 < steps["codex"]["adds_usd"]
    assert steps["claude"]["monthly_usd"] == pytest.approx(steps["claude"]["adds_usd"])
    text = " ".join(ctxtop("plan", "--all")[1].split())
    assert "not used this client lately" in text and "$0.00 a month" not in text


def test_it_has_the_gaps_of_the_scan(history, claude_dir):
    history(long_session())
    survey = replace(
        scan([claude_dir], Context(), None), gaps=(gap := Gap("a folder could not be read", ""),)
    )
    assert plan_of(Planner(survey, Scope(), Context(), time.time()), Wishes()).gaps == (gap,)
