from collections import Counter
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from ctxtop.core.context import Context
from ctxtop.core.settings import Settings
from ctxtop.ledger.carry import Carry
from ctxtop.ledger.session import read_session
from ctxtop.reports.fleet import sum_up
from ctxtop.store.scan import scan
from ctxtop.store.summary import Scope
from ctxtop.views.projects import repository
from ctxtop.views.session import analyse
from tests.builder import START, Transcript, Use
from tests.rollout import Rollout
from tests.store.histories import busy, fleet, fork, named, survey, time_zone

DAY = 86_400


def figures(report):
    """All that must add up, by name."""
    found = Counter(dict(enumerate(astuple(report.totals))))
    for table in ("categories", "tools", "files", "commands", "findings", "misses"):
        for row in getattr(report, table):
            for field in ("count", "tokens", "token_turns", "cost_usd"):
                found[table, row.name, field] = getattr(row, field)
    for remedy in (*report.levers, *report.tiers):
        found.update({(remedy.name, at): n or 0 for at, n in enumerate(astuple(remedy.saving))})
    return {key: value for key, value in found.items() if value}


def assert_agrees(report, path):
    session = read_session(path, Context())
    own = analyse(session, Settings())
    assert report.totals == session.totals
    assert {r.name: (r.count, r.tokens, r.token_turns) for r in report.findings} == {
        g.rule: (g.count, g.tokens, g.token_turns) for g in own.groups
    }
    assert {r.name: r.cost_usd for r in report.findings} == pytest.approx(
        {g.rule: g.cost_usd for g in own.groups}
    )
    savings = {s.lever: s.saving for s in own.savings.levers} | {s.tier: s.saving for s in own.savings.tiers}
    for remedy in (*report.levers, *report.tiers):
        assert astuple(remedy.saving) == pytest.approx(astuple(savings.pop(remedy.name)), abs=1e-6)
    assert not savings
    assert sum(row.token_turns for row in report.categories) == own.savings.token_turns


def test_a_fleet_of_one_agrees_with_its_session_report(tmp_path):
    t = busy()
    agent = t.subagent("a1")
    agent.user("Look around")
    agent.bash("make", tokens=5_000)
    agent.reply()
    agent.write(tmp_path)
    t.wait(DAY)
    t.idle(3)
    path = t.write(tmp_path)
    report = fleet(tmp_path)
    assert len(report.days) == 2
    assert {"goldfish-read", "firehose", "cache-miss"} <= named(report.findings).keys()
    assert_agrees(report, path)


def test_tools_have_their_calls_growth_and_carrying(tmp_path):
    t = Transcript()
    t.user()
    for size in (*range(1_000, 10_000, 1_000), 15_000):
        t.turn(Use("WebFetch", {"url": str(size)}, tokens=size), output=50)
    t.reply()
    t.write(tmp_path)
    (row,) = fleet(tmp_path).tools
    thread = t.thread()
    assert (row.name, row.count, row.large_results) == ("WebFetch", 10, 1)
    assert (row.tokens, row.mean_tokens, row.p90_tokens) == (60_500, 6_050, 9_050)
    blocks = [block for block in thread.blocks if block.call]
    assert row.token_turns == sum(block.token_turns(1, 11) for block in blocks)
    assert row.cost_usd == pytest.approx(sum(map(Carry(thread).cost, blocks)))


def test_a_row_leads_to_its_sessions_and_to_the_costliest_turn(tmp_path):
    busy("short").write(tmp_path)
    long = busy("long")
    long.idle(5)
    long.write(tmp_path)
    commands = named(fleet(tmp_path).commands)
    assert [(p.session.id, p.thread, p.turn) for p in commands["pytest"].places] == [
        ("long", long.thread().id, 3),
        ("short", long.thread().id, 3),
    ]
    assert (commands["git diff"].count, commands["git diff"].sessions) == (4, 2)


def test_a_file_is_one_row_across_worktrees_and_a_habit_from_three_sessions(tmp_path):
    folders = ["/src/app", "/src/app/.claude/worktrees/fix", "/src/app-worktrees/next", "/src/other"]
    for number, cwd in enumerate(folders):
        busy(f"s{number}", cwd=cwd).write(tmp_path)
    report = fleet(tmp_path)
    assert [(r.project, r.name, r.count) for r in report.files] == [
        ("/src/app", "src/client.py", 6),
        ("/src/other", "src/client.py", 2),
    ]
    assert report.habitual_files == report.files[:1]
    assert [(p.name, p.totals.requests) for p in report.projects] == [("/src/app", 18), ("/src/other", 6)]
    assert fleet(tmp_path, scope=Scope(project="OTHER")).totals.requests == 6


def test_a_worktree_on_disk_names_its_repository(tmp_path):
    (tmp_path / "anywhere").mkdir()
    (tmp_path / "anywhere" / ".git").write_text(f"gitdir: {tmp_path}/app/.git/worktrees/anywhere\n")
    busy(cwd=str(tmp_path / "anywhere")).write(tmp_path / "copies")
    assert fleet(tmp_path / "copies").projects[0].name == (tmp_path / "app").as_posix()


@pytest.mark.parametrize(
    ("cwd", "expected"),
    [
        ("D:\\app\\.claude\\worktrees\\calm-otter", "D:/app"),
        ("/mnt/d/app", "D:/app"),
        ("/src/app/.worktrees/team/ticket-9", "/src/app"),
        ("/src/worktrees", "/src/worktrees"),
        ("/src/domain-manage", "/src/domain-manage"),
        ("", ""),
    ],
)
def test_a_repository_by_the_usual_names(cwd, expected):
    assert repository(cwd) == expected


def test_one_command_that_reads_two_files_shares_its_output_and_a_failed_read_is_none(tmp_path):
    t = Transcript()
    t.user()
    t.bash("cat a.py b.py", tokens=2_000)
    t.call("Read", {"file_path": "/home/dev/app/missing.py"}, "File does not exist.", error=True)
    t.reply()
    t.write(tmp_path)
    assert {row.name: row.tokens for row in fleet(tmp_path).files} == {"a.py": 1_000, "b.py": 1_000}


class TestSharedRequests:
    def test_a_fork_adds_only_its_own_turns(self, tmp_path):
        parent = busy("z-parent")
        parent.write(tmp_path / "forked")
        child = fork(parent, "a-fork")
        child.user()
        child.bash("make", tokens=3_000)
        child.reply()
        child.write(tmp_path / "forked")
        child.write(tmp_path / "whole")
        report = fleet(tmp_path / "forked")
        assert [(s.summary.id, s.totals.requests, s.shared_requests) for s in report.sessions] == [
            ("z-parent", 6, 0),
            ("a-fork", 2, 6),
        ]
        forked, whole = figures(report), figures(fleet(tmp_path / "whole"))
        # A finding is costed in the session that made the call, so only as far as that one went.
        short = [
            key
            for key in whole
            if str(key).startswith("('findings'") and key[2] in ("token_turns", "cost_usd")
        ]
        # Whether a longer cache would have paid is judged over a session too.
        assert {key[1] for key in short if forked.pop(key) > whole.pop(key) + 1e-9} <= {"cache-miss"}
        assert forked == pytest.approx(whole)
        assert named(report.files)["src/client.py"].sessions == 1

    def test_pooled_copies_count_as_the_fullest(self, tmp_path):
        t = busy()
        t.write(tmp_path / "a-stale")
        t.idle(2)
        t.write(tmp_path / "b")
        t.write(tmp_path / "c")
        pooled = fleet(tmp_path)
        assert [s.summary.path.parent.name for s in pooled.sessions] == ["b"]
        assert figures(pooled) == figures(fleet(tmp_path / "c"))

    def test_the_largest_output_counts_wherever_it_is(self, tmp_path):
        parent = busy("parent")
        child = fork(parent, "child")
        child.idle(1)
        child.write(tmp_path)
        parent.rows[-1]["message"]["usage"]["output_tokens"] = 1
        parent.write(tmp_path)
        assert fleet(tmp_path).totals == child.session().totals

    def test_a_subagent_that_repeats_its_parents_replies_adds_no_calls(self, tmp_path):
        t = busy()
        t.write(tmp_path)
        alone = named(fleet(tmp_path).tools)
        agent = t.subagent("a1")
        agent.rows = [{**row, "agentId": "a1", "isSidechain": True} for row in t.rows]
        agent.write(tmp_path)
        report = fleet(tmp_path)
        assert report.totals.requests == 6
        assert [(r.count, r.token_turns) for r in report.tools] == [
            (r.count, r.token_turns) for r in alone.values()
        ]

    @settings(max_examples=10)
    @given(steps=st.lists(st.tuples(st.integers(0, 9), st.booleans(), st.booleans()), min_size=1, max_size=5))
    def test_any_family_counts_once_and_the_same_with_a_history(self, tmp_path_factory, steps):
        folder = tmp_path_factory.mktemp("family")
        history, family = folder / "history.sqlite", [busy("first")]
        family[0].write(folder)
        for number, (choice, forks, looks) in enumerate(steps):
            t = family[choice % len(family)]
            if forks:
                family.append(t := fork(t, f"fork{number}"))
            t.bash("make", tokens=2_500)
            t.write(folder)
            if looks:
                survey(folder, history)
        report = fleet(folder, history)
        assert report == fleet(folder)
        assert report.totals.requests == 6 + len(steps)
        assert sum(row.count for row in report.tools) == 5 + len(steps)


class TestDays:
    @pytest.mark.parametrize(
        ("zone", "hour", "day"),
        [("PST8", 3, "2026-11-30"), ("JST-9", 16, "2026-12-02"), ("UTC0", 3, "2026-12-01")],
    )
    def test_a_day_is_the_users(self, tmp_path, zone, hour, day):
        busy(start=datetime(2026, 12, 1, hour, 27, tzinfo=UTC).timestamp()).write(tmp_path)
        survey(tmp_path, tmp_path / "history.sqlite")
        with time_zone(zone):
            assert [d.name for d in fleet(tmp_path, tmp_path / "history.sqlite").days] == [day]

    def test_a_range_cuts_a_session_at_midnight_and_the_parts_add_up(self, tmp_path):
        t = busy()
        t.wait(DAY)
        t.bash("make", tokens=3_000)
        t.idle(2)
        t.write(tmp_path)
        with time_zone("UTC0"):
            records = survey(tmp_path).records
        before = sum_up(records, Scope(until=date(2026, 12, 1)))
        after = sum_up(records, Scope(since=date(2026, 12, 2)))
        assert (before.turns, after.turns) == (6, 3)
        assert "make" not in named(before.commands)
        assert named(after.commands)["pytest"].count == 0
        assert named(after.commands)["pytest"].token_turns > 3 * 12_000
        parts = Counter(figures(before))
        parts.update(figures(after))
        assert dict(parts) == pytest.approx(figures(sum_up(records, Scope())))

    def test_the_pace_is_that_of_the_span_really_covered(self, tmp_path):
        with time_zone("UTC0"):
            busy("first").write(tmp_path)
            assert fleet(tmp_path).monthly_usd is None
            busy("last", start=START + 9 * DAY).write(tmp_path)
            report = fleet(tmp_path, scope=Scope(date(2026, 9, 1), date(2026, 12, 10)))
        assert (report.first_day, report.last_day) == (date(2026, 12, 1), date(2026, 12, 10))
        assert report.monthly_usd == pytest.approx(report.totals.cost_usd * 3)

    def test_requests_with_no_time_still_count(self, tmp_path):
        t = busy()
        for row in t.rows:
            del row["timestamp"]
        t.write(tmp_path)
        assert fleet(tmp_path).totals.requests == 6


class TestPrices:
    def test_an_unknown_model_is_unpriced_not_free(self, tmp_path):
        busy(model="home-grown-9").write(tmp_path)
        report = fleet(tmp_path)
        assert (report.totals.cost_usd, report.totals.unpriced_requests) == (None, 6)
        assert {row.cost_usd for row in (*report.tools, *report.categories, *report.files)} == {None}
        assert "none priced" in report.verdict[0]
        assert report.verdict[1].startswith("The largest category is the start-up cost, with")

    def test_an_advisor_is_its_own_models_spend(self, tmp_path):
        t = Transcript(model="claude-sonnet-5")
        t.user()
        advice = {
            "type": "advisor_message",
            "model": "claude-opus-5",
            "input_tokens": 20_000,
            "output_tokens": 400,
        }
        t.reply(usage={"iterations": [{"type": "message"}, advice]})
        t.write(tmp_path)
        report = fleet(tmp_path)
        opus = named(report.models)["claude-opus-5"].totals
        assert (opus.requests, opus.output_tokens, opus.cost_usd) == (0, 400, pytest.approx(0.11))
        assert astuple(report.totals) == pytest.approx(astuple(t.session().totals))

    def test_opposite_cache_lifetimes_are_not_added(self, tmp_path):
        busy("short", ttl="5m").write(tmp_path / "short")
        busy("long", ttl="1h").write(tmp_path / "long")
        each = [named(fleet(tmp_path / name).levers)["cache-ttl"] for name in ("short", "long")]
        assert named(fleet(tmp_path).levers)["cache-ttl"] == max(each, key=lambda lever: lever.saving.net_usd)


def test_the_corpus_has_its_published_totals_and_each_session_its_reports_figures(corpus):
    records = survey(corpus).records
    # The published totals, and one attempt that was declined and billed.
    expected = (10_885, 190_935 + 2, 4_575_279 + 2, 1_751_129_706 + 32_238, 42_751_813 + 21_874)
    assert astuple(sum_up(records, Scope()).totals)[:5] == expected
    usage_alone = scan([corpus], Context(), None, usage_only=True).records
    assert [(r.outputs(), r.spent) for r in usage_alone] == [(r.outputs(), r.spent) for r in records]
    unshared = [record for record in records if record.spent and not record.counted_elsewhere]
    for record in sorted(unshared, key=lambda record: record.summary.id)[::8]:
        assert_agrees(sum_up([record], Scope()), record.summary.path)


def test_a_call_that_a_forked_subagent_inherits_counts_once(tmp_path):
    parent = Rollout()
    parent.user()
    parent.shell("make", tokens=500)
    child = parent.spawn(forked=True)
    child.user()
    child.say()
    parent.say()
    for rollout in (parent, child):
        rollout.write(tmp_path)
    assert named(fleet(tmp_path).tools)["exec_command"].count == 1
