"""Every request counts once, in both generations of the format."""

import csv
import tarfile

import pytest

from ctxtop.clients.registry import CLIENTS
from ctxtop.core.context import Context
from ctxtop.ledger.session import SessionLedger, read_session
from ctxtop.store.discovery import discover
from tests.conftest import CORPUS
from tests.rollout import Rollout, message

SHARED = CORPUS.parents[1] / "codex"


@pytest.fixture(params=["0.130.0", "0.145.0", "0.177.3"])
def rollout(request):
    rollout = Rollout(version=request.param)
    rollout.user("Fix the retry test")
    rollout.shell("cat client.py", tokens=4_000, thinking=300)
    rollout.say()
    return rollout


def prompts(thread):
    assert all(turn.size == turn.prompt_tokens and "unexplained" not in turn.parts for turn in thread.turns)
    return [turn.prompt_tokens for turn in thread.turns]


def sent(rollout):
    return [usage["input_tokens"] for usage in rollout.usages]


def in_window(thread, kind):
    return [block.label for block in thread.blocks if block.kind == kind and not block.spans[-1].last_turn]


def test_repeated_events_count_once_and_cached_tokens_are_not_input(rollout, tmp_path):
    rollout.count()
    rollout.user()
    rollout.count()
    rollout.say()
    session = rollout.session(tmp_path)
    assert (session.client, session.id, session.project) == ("codex", rollout.id, "/home/dev/app")
    assert prompts(session.main) == sent(rollout)
    cached = sum(usage["cached_input_tokens"] for usage in rollout.usages)
    output = sum(usage["output_tokens"] for usage in rollout.usages)
    totals = session.totals
    assert (totals.requests, totals.input_tokens, totals.cache_read_tokens) == (
        3,
        sum(sent(rollout)) - cached,
        cached,
    )
    assert totals.cost_usd == pytest.approx((totals.input_tokens * 5 + cached * 0.5 + output * 30) / 1e6)
    assert {turn.ttl for turn in session.main.turns} == {None}


def test_a_result_enters_with_the_next_request_at_its_measured_size(rollout, tmp_path):
    (result,) = (block for block in rollout.session(tmp_path).main.blocks if block.kind == "result")
    assert (result.first_turn, result.tokens, result.basis) == (2, 4_000, "measured")


@pytest.mark.parametrize(("first", "then"), [(145, 177), (177, 145)])
def test_a_session_may_be_resumed_by_the_other_generation(first, then, tmp_path):
    rollout = Rollout(version=f"0.{first}.0")
    rollout.user()
    rollout.say()
    rollout.minor = then
    rollout.user()
    rollout.count()
    rollout.say()
    assert prompts(rollout.session(tmp_path).main) == sent(rollout)


def test_a_fork_holds_its_parents_history_and_pays_only_for_its_own(rollout, tmp_path):
    fork = rollout.fork()
    rollout.user("Only in the parent")
    rollout.say()
    rollout.write(tmp_path)
    assert fork.session(tmp_path).totals.requests == 0
    fork.user("Try another way")
    fork.say()
    session = fork.session(tmp_path)
    assert prompts(session.main) == sent(fork) and session.totals.requests == 1
    assert in_window(session.main, "prompt") == ["Fix the retry test", "Try another way"]
    assert [block.tokens for block in session.main.blocks if block.kind == "result"] == [4_000]
    assert session.title == "Try another way"
    assert len(discover([tmp_path])) == 2


def test_a_fork_of_a_fork_may_undo_what_it_inherited(rollout, tmp_path):
    rollout.user("Second")
    rollout.shell("pytest", tokens=3_000)
    rollout.say()
    rollout.write(tmp_path)
    middle = rollout.fork()
    middle.user("Third")
    middle.say()
    middle.write(tmp_path)
    fork = middle.fork()
    fork.user("Fourth")
    fork.say()
    fork.undo(3)
    fork.user("Fifth")
    fork.say()
    main = fork.session(tmp_path).main
    assert prompts(main) == sent(fork)
    assert in_window(main, "prompt") == ["Fix the retry test", "Fifth"]


def test_a_damaged_first_line_loses_no_request_and_adds_none(tmp_path):
    parent = Rollout(version="0.130.0")
    parent.user()
    parent.say()
    fork, other = parent.fork(), Rollout(version="0.130.0")
    for rollout in (fork, other):
        rollout.user()
        rollout.say()
    paths = [rollout.write(tmp_path) for rollout in (parent, fork, other)]
    for path in paths:
        path.write_bytes(b"{cut\n" + path.read_bytes().partition(b"\n")[2])
    ids = [turn.request.id for path in paths for turn in read_session(path, Context()).main.turns]
    assert len(ids) == len(set(ids)) == 3


def test_a_copy_with_no_turn_ids_ends_at_the_first_later_turn(tmp_path):
    rollout = Rollout(version="0.80.0")
    rollout.user()
    rollout.say()
    fork = rollout.fork()
    fork.user()
    fork.say()
    fork.records[:] = [record for record in fork.records if record["payload"].get("type") != "task_started"]
    assert prompts(fork.session(tmp_path).main) == sent(fork)


def test_a_fork_whose_base_is_gone_says_so_and_still_adds_up(tmp_path):
    rollout = Rollout()
    rollout.user()
    rollout.say()
    fork = rollout.fork()
    fork.usages = rollout.usages[:]
    fork.count()
    fork.user()
    fork.say()
    session = fork.session(tmp_path)
    assert prompts(session.main) == sent(fork)[1:]
    assert "which is missing" in session.diagnostics.notices[0]


@pytest.mark.parametrize("forked", [False, True])
def test_a_subagent_is_a_thread_of_its_callers_session_wherever_it_lies(rollout, forked, tmp_path):
    rollout.user()
    rollout.now += 86_400
    agent = rollout.spawn(forked=forked)
    agent.user("Look around")
    helper = agent.spawn("worker")
    helper.user()
    helper.say()
    agent.say()
    rollout.context(
        f'<subagent_notification>\n{{"agent_path":"{agent.id}","status":"Found it"}}', role="user"
    )
    agent.write(tmp_path)
    helper.write(tmp_path)
    assert [file.id for file in discover([tmp_path])] == [agent.id]
    session = rollout.session(tmp_path)
    assert [file.id for file in discover([tmp_path])] == [rollout.id]
    assert [prompts(thread) for thread in session.threads] == [sent(rollout), sent(agent), sent(helper)]
    assert [(t.agent_type, t.parent_id, t.finished) for t in session.threads[1:]] == [
        ("explorer", "main", True),
        ("worker", agent.id, True),
    ]
    assert session.totals.requests == 6
    assert session.main.pending[-1].call.id == session.threads[1].parent_tool_use_id


def test_undone_turns_leave_the_window_and_stay_in_the_cost(rollout, tmp_path):
    ledger = SessionLedger(rollout.write(tmp_path), Context())
    for attempt in ("Wrong", "Wrong again"):
        rollout.user(attempt)
        rollout.shell("pytest", tokens=3_000)
        rollout.say()
        rollout.undo()
        rollout.write(tmp_path)
        ledger.advance()
    rollout.user("Right")
    rollout.say()
    session = rollout.session(tmp_path)
    assert prompts(session.main) == sent(rollout) and session.totals.requests == 7
    assert in_window(session.main, "prompt") == ["Fix the retry test", "Right"]
    assert [(event.kind, event.turn) for event in session.main.events] == [("rewind", 5), ("rewind", 7)]
    assert len(discover([tmp_path])) == 1
    assert ledger.advance() and ledger.snapshot().main.blocks == session.main.blocks


def test_a_reply_that_was_cut_short_is_no_request_but_stays_in_the_prompt(rollout, tmp_path):
    rollout.user()
    rollout.item(message("assistant", "I was about to"), 8)
    rollout.event("turn_aborted")
    rollout.user()
    rollout.say()
    main = rollout.session(tmp_path).main
    assert prompts(main) == sent(rollout)
    assert "I was about to" in in_window(main, "reply")


@pytest.mark.parametrize("in_words", [True, False])
def test_the_request_that_writes_a_summary_costs_but_is_no_turn(in_words, tmp_path):
    rollout = Rollout()
    rollout.user()
    rollout.shell("ls")
    if in_words:
        rollout.item(message("assistant", "So far"), metadata={"compaction_output": True})
    rollout.reply([])
    rollout.compact()
    rollout.say()
    session = rollout.session(tmp_path)
    assert (len(session.main.turns), len(session.side_requests), session.totals.requests) == (2, 1, 3)


def test_the_priority_tier_and_an_unknown_model(rollout, tmp_path):
    rollout.tier("default")
    rollout.event("thread_settings_applied", thread_settings={"model": "gpt-9", "service_tier": "priority"})
    rollout.say()
    rollout.model = "gpt-9"
    rollout.user()
    rollout.say()
    session = rollout.session(tmp_path)
    *_, usual, fast, unknown = session.main.turns
    assert fast.rates.input == pytest.approx(2.5 * usual.rates.input)
    assert (unknown.request.cost_usd, session.diagnostics.unknown_models) == (None, ("gpt-9",))


def input_prices(session):
    return [round(turn.rates.input * 1e6, 6) for turn in session.main.turns]


def test_the_flex_tier_costs_half(rollout, tmp_path):
    rollout.tier("default")
    rollout.tier("flex")
    rollout.say()
    session = rollout.session(tmp_path)
    usage = session.main.turns[-1].usage
    assert input_prices(session) == [5, 5, 2.5]
    standard = (usage.input * 5 + usage.cache_read * 0.5 + usage.output * 30) / 1e6
    assert session.main.turns[-1].request.cost_usd == pytest.approx(standard / 2)


def test_a_tier_with_no_price_makes_the_total_a_lower_bound(rollout, tmp_path):
    rollout.tier("default")
    rollout.tier("ultrafast")
    rollout.say()
    session = rollout.session(tmp_path)
    assert session.totals.incomplete_requests == 1
    charges = CLIENTS["codex"].usage(session.path, Context().prices).charges
    assert [charge.request.complete for charge in charges] == [True, True, False]


def test_the_first_turn_has_the_first_tier_only_where_the_client_logs_it_late(rollout, tmp_path):
    live = SessionLedger(rollout.write(tmp_path), Context())
    live.advance()
    assert input_prices(live.snapshot()) == [5, 5]
    rollout.tier("priority")
    rollout.user()
    rollout.say()
    rollout.tier("default")
    rollout.say()
    first = 12.5 if rollout.version == "0.145.0" else 5
    assert input_prices(rollout.session(tmp_path)) == [first, first, 12.5, 5]
    live.advance()
    assert input_prices(live.snapshot()) == [first, first, 12.5, 5]


@pytest.mark.parametrize("restamped", [True, False])
@pytest.mark.parametrize("first_copied", [0, 1], ids=["with the parent's head", "without it"])
def test_a_subagent_that_replays_its_parent_pays_only_for_its_own(rollout, restamped, first_copied, tmp_path):
    agent = rollout.spawn()
    stamp = {"timestamp": agent.records[0]["timestamp"]} if restamped else {}
    agent.records += [record | stamp for record in rollout.records[first_copied:]]
    agent.user()
    agent.say()
    agent.write(tmp_path)
    session = rollout.session(tmp_path)
    assert [len(thread.turns) for thread in session.threads] == [3, 1]
    assert len(CLIENTS["codex"].usage(session.path, Context().prices).charges) == 4


def test_read_a_few_bytes_at_a_time_it_is_the_same_session(rollout, tmp_path):
    rollout.write(tmp_path)
    fork = rollout.fork()
    fork.user()
    fork.shell("pytest", tokens=500)
    fork.compact()
    fork.say()
    whole, ledger = fork.session(tmp_path), SessionLedger(fork.write(tmp_path), Context())
    while ledger.advance(300):
        last = ledger.snapshot()
    assert (last.totals, last.main.turns, last.main.blocks) == (
        whole.totals,
        whole.main.turns,
        whole.main.blocks,
    )


@pytest.mark.skipif(not SHARED.exists(), reason="no corpus of real rollouts")
def test_real_rollouts_give_their_reference_totals(tmp_path):
    with tarfile.open(SHARED / "corpus.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    with open(SHARED / "index.tsv", encoding="utf-8") as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    columns = ("requests", "input_tokens", "cached_input_tokens", "output_tokens")
    found, unexplained = {}, 0
    for file in discover([tmp_path / "codex"]):
        session = read_session(file.path, Context())
        assert not session.diagnostics.unknown_records
        for thread in session.threads:
            usages = [turn.usage for turn in thread.turns]
            assert [turn.size for turn in thread.turns] == [usage.context for usage in usages]
            sums = (
                sum(getattr(usage, name) for usage in usages) for name in ("context", "cache_read", "output")
            )
            found[thread.path.name] = [len(usages), *sums]
            unexplained += sum(turn.parts.get("unexplained", 0) for turn in thread.turns)
    assert found == {row["file"].rpartition("/")[2]: [int(row[name]) for name in columns] for row in rows}
    assert unexplained < 0.005 * sum(figures[1] for figures in found.values())


def test_a_web_search_is_paid_for_and_opening_a_page_is_not(rollout, tmp_path):
    actions = ({"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page"))
    rollout.reply(list(actions))
    rollout.say()
    session = rollout.session(tmp_path)
    assert [turn.usage.web_searches for turn in session.main.turns] == [0, 0, 1, 0]
    charges = CLIENTS["codex"].usage(session.path, Context().prices).charges
    assert [charge.request for charge in charges] == [turn.request for turn in session.main.turns]
