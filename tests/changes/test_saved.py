"""Each saving is checked against the bills of one script, played with and without the change."""

import csv
import json
import time
from datetime import datetime

import pytest

from ctxtop.changes.kinds.cache_ttl import CacheTtl
from ctxtop.core.change_log import Expected
from ctxtop.core.context import Context
from ctxtop.core.estimate import estimate
from ctxtop.core.hook_logs import COMPACTED_BETWEEN, OCCASIONS
from ctxtop.filters.notice import with_notice
from ctxtop.planning.setup import Setup
from ctxtop.render import render
from ctxtop.reports.saved import SavedChange, SavedReport
from ctxtop.reports.saved import saved as saved_report
from tests.builder import Transcript, filler
from tests.render.samples import checked

SKILL = "- deploy: " + " ".join(filler(3_000).split("\n"))


def later(name="later", **options):
    return Transcript(name, start=time.time() + 60, **options)


def cost(transcript, subagents=()):
    return transcript.session(subagents=subagents).totals.cost_usd


@pytest.fixture
def project(claude_dir):
    return claude_dir / "projects" / "-home-dev-app"


@pytest.fixture
def had_five_minutes(project):
    work(Transcript("before", start=1e9), 2).write(project)


@pytest.fixture
def saved(ctxtop, project):
    def run(*transcripts):
        for transcript in transcripts:
            transcript.write(project)
        (change,) = json.loads(ctxtop("saved", "-f", "json")[1])["changes"]
        return change

    return run


def work(t, turns=24, pause=0):
    t.user()
    for n in range(turns):
        t.read(f"src/{n}.py", "...", 500)
        if n % 6 == 5:
            t.wait(pause)
            t.user()
    t.reply()
    return t


def test_with_no_change_it_points_to_the_plan(ctxtop, claude_dir):
    assert json.loads(ctxtop("saved", "-f", "json")[1])["changes"] == []
    assert "ctxtop plan" in ctxtop("saved")[1]


@pytest.mark.parametrize(("pause", "verdict"), [(900, "saves"), (0, "costs")])
def test_a_longer_cache(ctxtop, saved, had_five_minutes, pause, verdict):
    ctxtop("setup", "cache-ttl", "1h", "--write")
    long, short = (work(later(ttl=ttl), pause=pause) for ttl in ("1h", "5m"))
    change = saved(long)
    assert (change["basis"], change["observed"]) == ("measured", None)
    assert (change["change"], change["sessions"], change["verdict"]) == ("cache-ttl", 1, verdict)
    assert change["saved_usd"] == pytest.approx(cost(short) - cost(long))
    assert ("setup cache-ttl --remove" in ctxtop("saved")[1]) == (verdict == "costs")


def test_a_session_that_did_not_get_the_change_is_credited_with_nothing(ctxtop, saved):
    ctxtop("setup", "cache-ttl", "1h", "--write")
    change = saved(work(later(), pause=900))
    assert (change["saved_usd"], change["verdict"]) == (0, "too-early")


def test_it_is_too_early_until_the_sessions_agree(ctxtop, saved, had_five_minutes):
    ctxtop("setup", "cache-ttl", "1h", "--write")
    assert (saved()["sessions"], saved()["verdict"]) == (0, "too-early")
    assert "takes 3 sessions" in saved(work(later("a", ttl="1h"), 7, 900))["note"]
    assert "noise" in saved(work(later("b", ttl="1h")))["note"]


def test_a_fork_counts_once_and_a_removed_change_not_at_all(ctxtop, saved, had_five_minutes, project):
    ctxtop("setup", "cache-ttl", "1h", "--write")
    parent = work(later(ttl="1h"), pause=900)
    alone = saved(parent)
    (project / "fork.jsonl").write_bytes(parent.bytes())
    assert saved() == alone
    ctxtop("setup", "cache-ttl", "--remove")
    assert json.loads(ctxtop("saved", "-f", "json")[1])["changes"] == []


def test_the_expected_share_stands_beside_the_real_one(ctxtop, saved, had_five_minutes, claude_dir):
    setup = Setup(Context(), [])
    setup.add(CacheTtl("1h"), Expected(30, 300))
    setup.write()
    change = saved(work(later(ttl="1h"), pause=900))
    assert checked(ctxtop("saved", "-f", "json")[1], "saved")["changes"] == [change]
    assert (change["expected_usd"], change["expected_share"]) == (30, 0.1)
    assert change["saved_share"] == pytest.approx(change["saved_usd"] / cost(work(later(), pause=900)))
    assert datetime.fromisoformat(change["since"]).timestamp() == pytest.approx(time.time(), abs=60)
    (claude_dir / "settings.json").write_text('{"promptCacheTtl": "5m"}')
    assert "No change" in ctxtop("saved")[1]


def test_setup_works_out_for_itself_what_to_expect(ctxtop, saved, project):
    work(Transcript("before", start=time.time() - 9_000), pause=900).write(project)
    assert "should save" in ctxtop("setup", "cache-ttl", "1h", "--write")[2]
    change = saved(work(later(ttl="1h"), pause=900))
    assert change["expected_usd"] == pytest.approx(change["saved_usd"], rel=0.01)


def compacting(at, turns, reread=False, t=None):
    t = t or later()
    t.user()
    for n in range(turns):
        t.read(f"src/{n}.py", "...", 8_000)
        if t.size >= at:
            t.compact(4_500)
            if reread:
                t.reply("Going on.")
                t.read("src/0.py", tokens=8_000)
    t.reply()
    return t


@pytest.mark.parametrize(("before", "turns"), [(None, 30), (200_000, 40)])
def test_earlier_compactions(ctxtop, saved, claude_dir, before, turns):
    (claude_dir / "settings.json").write_text(json.dumps({"autoCompactWindow": before} if before else {}))
    ctxtop("setup", "compact-window", "120k", "--write")
    early, late = compacting(87_000, turns), compacting((before or 400_000) - 33_000, turns)

    def whole_cost(t):
        """The builder records no summary call, so each is added: a cached read, and 4,500 tokens out."""
        main = t.thread()
        return cost(t) + sum(main.turns[e.turn - 2].size * 0.5e-6 + 4_500 * 25e-6 for e in main.events)

    change = saved(early)
    assert change["saved_usd"] == pytest.approx(whole_cost(late) - whole_cost(early), rel=0.05)
    assert change["refetch_usd"] == 0


def test_a_file_read_again_after_a_compaction_counts_against_it(ctxtop, saved):
    ctxtop("setup", "compact-window", "120k", "--write")
    change = saved(compacting(87_000, 12, reread=True))
    written, turn = 8_000 * 6.25e-6, 87_000 * 0.5e-6
    assert written + turn < change["refetch_usd"] < 1.3 * (written + turn)


def test_the_guard_less_a_read_of_what_it_saved(ctxtop, saved):
    ctxtop("setup", "guard", "--write")
    notice = "[ctxtop cut lines 8-193 of 200, saving ~5000 tokens. Whole output, to grep or read in ranges: "

    def script(guarded, goes_back=False):
        t = later()
        t.user()
        short = f"ok\n{notice}/state/outputs/5be1c07a93d2.ctxtop.txt]\nok"
        t.bash("make", short if guarded else filler(5_100), tokens=100 if guarded else 5_100)
        if goes_back:
            t.bash("cat /state/outputs/5be1c07a93d2.ctxtop.txt", tokens=5_100)
        return work(t, pause=900)

    plain = cost(script(False))
    assert saved(script(True))["saved_usd"] == pytest.approx(plain - cost(script(True)))
    change = saved(script(True, goes_back=True))
    assert change["saved_usd"] == pytest.approx(plain - cost(script(True, True)), abs=0.005)
    assert (change["verdict"], change["refetch_usd"] > 0.1) == ("costs", True)


def test_another_model_for_the_main_thread(ctxtop, saved, project):
    work(Transcript("before", start=1e9), 2).write(project)
    ctxtop("setup", "model", "sonnet", "--write")
    cheap = work(later(model="claude-sonnet-5"))
    assert saved(cheap)["saved_usd"] == pytest.approx(cost(work(later())) - cost(cheap))


def test_another_model_for_subagents(ctxtop, saved):
    ctxtop("setup", "subagent-model", "sonnet", "--write")
    main = work(later(), 2)
    cheap, dear = (work(main.subagent("a1", model=model)) for model in ("claude-sonnet-5", main.model))
    assert saved(main, cheap)["saved_usd"] == pytest.approx(cost(main, [dear]) - cost(main, [cheap]))


def test_a_dropped_skill_in_the_projects_that_had_it(ctxtop, saved, project):
    def script(t, listed):
        text = f"- init: Begin\n{SKILL * listed}"
        t.attach("skill_listing", text, round(estimate(text.encode(), "new")), content=text)
        return work(t, pause=900)

    script(Transcript("before", start=1e9), True).write(project)
    ctxtop("setup", "drop", "skill:deploy", "--write")
    elsewhere = work(script(later("other", cwd="/home/dev/other"), False))
    change = saved(script(later(), False), elsewhere)
    assert change["change"] == "drop skill:deploy"
    difference = cost(script(later(), True)) - cost(script(later(), False))
    assert change["saved_usd"] == pytest.approx(difference, rel=0.01)
    assert "deploy" not in ctxtop("saved", "--redact")[1] + ctxtop("saved", "--redact", "-f", "json")[1]


@pytest.mark.parametrize("heeded", ["compact", "clear", None])
def test_a_cold_warning(ctxtop, saved, monkeypatch, heeded):
    ctxtop("setup", "cold-warning", "--write")

    def script(heeded):
        t = work(later())
        t.read("big.log", "...", 200_000)
        t.reply()
        t.wait(4_000)
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: t.now)
            OCCASIONS.add("cold-warning", "later")
        if heeded == "compact":
            t.compact(4_500, "manual")
        if heeded != "clear":
            t.user()
            t.idle(4)
        return t

    size = script("clear").size
    spared = {
        "compact": cost(script(None)) - cost(script("compact")) - size * 5e-6 - 4_500 * 25e-6,
        "clear": (size - 20_000) * 6.25e-6,
    }
    assert saved(script(heeded))["saved_usd"] == pytest.approx(spared.get(heeded, 0), rel=0.01)


@pytest.mark.parametrize("by_the_mod", [True, False])
def test_the_mods_compaction_of_a_window_that_was_left(ctxtop, saved, monkeypatch, by_the_mod):
    ctxtop("setup", "plugin", "--mod", "--write")

    def script(compacts, returns=True):
        t = work(later())
        t.read("big.log", "...", 200_000)
        t.reply()
        size = t.size
        t.wait(245)
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: t.now)
            OCCASIONS.add("mod", "later" if by_the_mod else "another")
        if compacts:
            t.compact(4_500, "manual")
        if returns:
            t.wait(4_000)
            t.user()
            t.idle(4)
        return t, size * 0.5e-6 + 4_500 * 25e-6

    (compacted, warm_summary), (left, _) = script(True), script(False)
    spared = cost(left) - cost(compacted) - warm_summary
    assert saved(compacted)["saved_usd"] == pytest.approx(spared * by_the_mod, rel=0.02)
    abandoned, _ = script(True, returns=False)
    assert saved(abandoned)["saved_usd"] == pytest.approx(-warm_summary * by_the_mod, rel=0.02)


@pytest.mark.parametrize("change", ["effort low", "model sonnet", "drop mcp:github"])
def test_it_says_what_cannot_be_priced(ctxtop, saved, change):
    ctxtop("setup", *change.split(), "--write")
    row = saved(work(later()))
    assert (row["saved_usd"], row["refetch_usd"], row["verdict"]) == (None, None, "too-early")
    assert "cannot be priced" in row["note"]
    assert "not priced" in ctxtop("saved")[1]


def test_a_setting_that_the_sessions_had_anyway_is_credited_with_nothing(ctxtop, saved, project):
    ctxtop("setup", "cache-ttl", "1h", "--write")
    after = work(later(ttl="1h"), pause=900)
    assert saved(after)["saved_usd"] == 0
    assert saved(after, work(Transcript("before", ttl="1h", start=1e9)))["saved_usd"] == 0


def test_a_project_that_overrules_a_change_is_left_out(ctxtop, saved, had_five_minutes, tmp_path):
    ctxtop("setup", "cache-ttl", "1h", "--write")
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude" / "settings.json").write_text('{"promptCacheTtl": "5m"}')
    change = saved(work(later(ttl="1h"), pause=900), work(later("own", cwd=str(tmp_path))))
    assert (change["sessions"], change["verdict"]) == (1, "saves")
    assert saved(work(later("unexplained")))["saved_usd"] == 0


def test_a_session_whose_client_started_before_the_change_does_not_have_it(ctxtop, saved):
    ctxtop("setup", "compact-window", "120k", "--write")
    change = saved(compacting(87_000, 30, t=Transcript("open", start=time.time() - 10)))
    assert (change["sessions"], change["saved_usd"], change["verdict"]) == (0, 0, "too-early")


def prompts(name, start, turns_each, compact_at):
    """Return a session of six prompts that each read five files, and take so many turns in all."""
    t = Transcript(name, start=start)
    for prompt in range(6):
        t.user()
        for n in range(5):
            t.read(f"src/{prompt}/{n}.py", "...", 8_000)
            if t.size >= compact_at:
                t.compact(4_500)
        t.idle(turns_each - 6)
        t.reply()
    return t


@pytest.mark.parametrize(
    ("turns_after", "sessions", "verdict", "says"),
    [
        (20, 4, "saves", "agrees"),
        (90, 4, "costs", "dearer"),
        (30, 4, "saves", "rules out"),
        (90, 2, "too-early", "cost more so far"),
        (20, 2, "saves", "3 sessions on each side"),
    ],
)
def test_an_estimate_is_held_against_the_real_cost(ctxtop, saved, turns_after, sessions, verdict, says):
    ctxtop("setup", "compact-window", "120k", "--write")
    before = [prompts(f"old{n}", 1.7e9 + n * 1e4, 20 + n % 2, 367_000) for n in range(sessions)]
    after = [prompts(f"new{n}", time.time() + 60, turns_after + n % 2, 87_000) for n in range(sessions)]
    change = saved(*before, *after)
    assert (change["basis"], change["verdict"]) == ("estimated", verdict) and says in change["note"]
    assert change["replayed_usd"] > 0 and says in " ".join(ctxtop("saved")[1].split())
    if sessions < 3:
        assert change["observed"] is None and (change["saved_usd"] is None) == (verdict == "too-early")
        return
    assert change["observed"]["turns_per_prompt"] == [20.5, turns_after + 0.5]
    old, new = change["observed"]["usd_per_prompt"]
    assert change["observed"]["change_low"] < new / old - 1 < change["observed"]["change_high"]
    assert old == pytest.approx(sum(map(cost, before)) / 24)
    assert change["saved_usd"] == pytest.approx(24 * (old - new), rel=0.1)


def test_a_cheaper_model_does_not_hide_rework(ctxtop, saved):
    ctxtop("setup", "compact-window", "120k", "--write")
    before = [prompts(f"old{n}", 1.7e9 + n * 1e4, 20, 367_000) for n in range(3)]
    after = [prompts(f"new{n}", time.time() + 60, 90, 87_000) for n in range(3)]
    for row in (row for t in after for row in t.rows if row["type"] == "assistant"):
        row["message"]["model"] = "claude-sonnet-5-6"
    assert sum(map(cost, after)) < sum(map(cost, before))
    assert saved(*before, *after)["verdict"] == "costs"


@pytest.mark.parametrize(("trigger", "at"), [("manual", 87_000), ("auto", 70_000), ("auto", 120_000)])
def test_a_compaction_that_the_window_did_not_cause_is_not_credited(ctxtop, saved, trigger, at):
    ctxtop("setup", "compact-window", "120k", "--write")
    t = compacting(at, 30)
    for row in (row for row in t.rows if "compactMetadata" in row):
        row["compactMetadata"]["trigger"] = trigger
    assert saved(t)["saved_usd"] == 0


@pytest.mark.parametrize(("returns_after", "held"), [(7_200, True), (30_000, False)])
def test_keep_warm_is_measured_by_the_hits_less_the_pings(ctxtop, saved, project, returns_after, held):
    ctxtop("setup", "keep-warm", "--write")

    def script(pinged):
        t, calls = work(later(ttl="1h")), Transcript("calls")
        cached = t.cached
        for seconds in (3_300, 6_600):
            calls.now = t.now + seconds
            usage = {"output_tokens": 1, "cache_read_input_tokens": cached}
            calls.attach("model_call", source="complete", plugin="ctxtop-mod", sent={"model": t.model})
            calls.attach("model_call", source="complete", plugin="ctxtop-mod", came={"usage": usage})
        t.wait(returns_after)
        t.cached = cached if pinged and held else 0
        return work(t), calls, 2 * (cached * 0.5e-6 + 25e-6)

    warm, calls, pings = script(True)
    record = project / "later" / "subagents" / "model-calls" / "calls.jsonl.record"
    record.parent.mkdir(parents=True)
    record.write_bytes(calls.bytes())
    change = saved(warm)
    assert change["saved_usd"] == pytest.approx(cost(script(False)[0]) - cost(warm) - pings)
    assert (change["basis"], change["verdict"]) == ("measured", "saves" if held else "costs")
    assert change["cost_usd"] == pytest.approx(cost(warm) + pings)

    # With the hour's cache as a second change, the two sum to the difference from a five-minute cache.
    short = work(Transcript("before", start=1.7e9))
    short.wait(returns_after)
    work(short).write(project)
    ctxtop("setup", "cache-ttl", "1h", "--write")
    both = json.loads(ctxtop("saved", "-f", "json")[1])["changes"]
    assert sum(change["saved_usd"] for change in both) == pytest.approx(cost(short) - cost(warm) - pings)


@pytest.mark.parametrize("by_the_mod", [True, False])
def test_a_compaction_between_prompts_counts_only_if_the_mod_made_it(ctxtop, saved, by_the_mod):
    ctxtop("setup", "compact-between", "--write")

    def script(compacts):
        t = work(later())
        t.read("big.log", "...", 200_000)
        t.reply()
        summary = t.size * 0.5e-6 + 4_500 * 25e-6
        if compacts:
            t.compact(4_500, "manual")
            OCCASIONS.add(COMPACTED_BETWEEN, "later" if by_the_mod else "another", t.now)
        t.wait(20)
        t.user()
        t.idle(20)
        return t, summary

    (compacted, summary), (whole, _) = script(True), script(False)
    spared = cost(whole) - cost(compacted) - summary if by_the_mod else 0
    assert saved(compacted)["saved_usd"] == pytest.approx(spared, rel=0.02)


def test_an_earlier_model_with_the_older_tokenizer_needed_fewer_tokens(ctxtop, saved, project):
    work(Transcript("before", start=1.78e9, model="claude-opus-4-6"), 2).write(project)
    ctxtop("setup", "model", "sonnet", "--write")
    cheap = work(later(model="claude-sonnet-5"))
    earlier = cost(work(later(model="claude-opus-4-6"))) / 1.3
    assert saved(cheap)["saved_usd"] == pytest.approx(earlier - cost(cheap))


def test_a_model_that_some_sessions_had_anyway_is_credited_with_the_rest(ctxtop, saved, project):
    for n, model in enumerate(["claude-sonnet-5", *["claude-opus-5"] * 3]):
        work(Transcript(f"old{n}", start=1.78e9 + n * 1e4, model=model)).write(project)
    ctxtop("setup", "model", "sonnet", "--write")
    cheap = [work(later(f"new{n}", model="claude-sonnet-5")) for n in range(3)]
    assert saved(*cheap[:2])["saved_usd"] == 0
    assert saved(*cheap)["saved_usd"] == pytest.approx(0.75 * 3 * (cost(work(later())) - cost(cheap[0])))


def test_another_clients_database_is_not_taken_for_a_folder(claude_dir, tmp_path):
    (database := tmp_path / "opencode.db").write_bytes(b"")
    assert saved_report(Context(state_dir=tmp_path), [claude_dir, database]).changes == ()


def test_dearer_prompts_with_no_more_turns_are_not_blamed_on_a_change(ctxtop, saved):
    ctxtop("setup", "compact-window", "120k", "--write")
    before = [work(Transcript(f"old{n}", start=1.7e9 + n * 1e4), 240) for n in range(3)]
    after = [prompts(f"new{n}", time.time() + 60, 6, 87_000) for n in range(3)]
    change = saved(*before, *after)
    assert change["observed"]["change_low"] > 0 and change["replayed_usd"] > 0
    assert (change["verdict"], change["saved_usd"]) == ("too-early", None)
    assert "too early to tell" in ctxtop("saved")[1]
    [row] = csv.DictReader(ctxtop("saved", "-f", "csv")[1].splitlines())
    assert list(row)[7:12] == ["saved_usd", "saved_share", "refetch_usd", "verdict", "note"]
    assert float(row["turns_per_prompt_after"]) == 6


def test_a_window_that_the_client_had_anyway_saves_nothing(ctxtop, saved):
    ctxtop("setup", "compact-window", "120k", "--write")
    other_model = compacting(87_000, 30, t=Transcript("other", start=1.7e9, model="claude-haiku-4-5"))
    change = saved(other_model, compacting(87_000, 30))
    assert change["saved_usd"] > 0 and change["setting"] == "120000"
    assert saved(compacting(87_000, 30, t=Transcript("same", start=1.7e9)))["saved_usd"] == 0


def test_a_subagent_is_priced_at_the_model_that_its_session_had_when_it_started(ctxtop, saved):
    ctxtop("setup", "subagent-model", "sonnet", "--write")
    main = work(later(model="claude-haiku-4-5"), 2)
    main.model = "claude-opus-5"
    work(main, 2)
    cheap, dear = (work(main.subagent("a1", model=model)) for model in ("claude-sonnet-5", main.model))
    main.wait(600)
    main.model = "claude-fable-5"
    work(main, 2)
    assert saved(main, cheap)["saved_usd"] == pytest.approx(cost(main, [dear]) - cost(main, [cheap]))


def test_dearer_work_is_charged_once_however_many_changes_it_is_held_against(ctxtop, project):
    ctxtop("setup", "compact-window", "120k", "--write")
    ctxtop("setup", "guard", "--write")
    before = [prompts(f"old{n}", 1.7e9 + n * 1e4, 20, 367_000) for n in range(3)]
    after = [prompts(f"new{n}", time.time() + 60, 90, 87_000) for n in range(3)]
    for t in after:
        t.bash("make", with_notice("ok", 5_000, "/state/outputs/5be1c07a93d2.ctxtop.txt"))
        t.reply()
    for t in (*before, *after):
        t.write(project)
    changes = json.loads(ctxtop("saved", "-f", "json")[1])["changes"]
    assert [change["verdict"] for change in changes] == ["costs", "costs"]
    rise = sum(map(cost, after)) - sum(map(cost, before))
    assert sum(change["saved_usd"] for change in changes) == pytest.approx(-rise, rel=0.15)


@pytest.mark.parametrize(("pings_saved", "advice"), [(6.8, "Keep `cache-ttl`"), (5.0, "cache-ttl --remove")])
def test_the_hours_cache_stays_while_keep_warm_more_than_pays_for_it(pings_saved, advice):
    def row(name, usd):
        verdict = "saves" if usd > 0 else "costs"
        return SavedChange(
            name, None, 1.8e9, 4, 9.0, None, None, usd, 0.0, usd, "measured", None, verdict, None
        )

    report = SavedReport((row("cache-ttl", -6.0), row("keep-warm", pings_saved)))
    assert advice in render(report, "text").decode()
