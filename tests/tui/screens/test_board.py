"""The board in the whole app, with this process standing in for each client."""

import json
import os
import re
import sys
import threading
import time
from functools import partial

from msgspec.structs import replace

from ctxtop.clients.claude.status import status_path
from ctxtop.demo.player import process_cue
from ctxtop.draw import units
from ctxtop.ledger import session as ledgers
from ctxtop.live import ended_sessions
from ctxtop.store import scan as scanning
from ctxtop.store.history import history_path
from tests.builder import START, Transcript
from tests.tui.driver import running, write
from tests.tui.screens.stage import piloted


def listed(app):
    return re.findall(r"^│ [●◐○] .*?(\w+)-title", app.text, re.MULTILINE)


def started(root, name, number, status="busy", ago=0, **options):
    t = Transcript(name, start=time.time() - 60, **options)
    t.user(f"{name}-title")
    t.idle(4)
    write(t, root)
    process_cue(time.time() - ago, name, status, number).perform(root)
    return t


@piloted
async def test_running_ones_come_first_and_the_list_can_be_ordered_filtered_and_opened(three_sessions):
    process_cue(START, "mid", "busy").perform(three_sessions)
    async with running(three_sessions, on_board=True) as app:
        await app.until(lambda: listed(app) == ["mid", "new", "old"] and not app._ended_sessions.progress)
        assert "●" in app.line("mid-title") and "1 running" in app.lines[0] and history_path().exists()
        assert "10%" in app.line("old-title") and "Context" in app.line("Project")
        await app.press("o", "down")
        await app.until(lambda: listed(app) == ["mid", "old", "new"] and "goldfish read" in app.text)
        await app.press("n")
        await app.until("turn 4 of")
        assert "old-title" in app.lines[0]
        await app.press("s", "/", *"docs", "enter")
        await app.until(lambda: listed(app) == ["mid"])
        await app.survives_every_size()
        await app.press("enter")
        await app.until(lambda: "mid-title" in app.lines[0])


@piloted
async def test_a_row_says_it_all_at_80x24_and_changes_alone(claude_dir):
    busy = started(claude_dir, "busy", 0, startup=150_000)
    started(claude_dir, "idle", 1, "idle", ago=840)
    started(claude_dir, "asks", 2, "waiting", ago=130)
    agent = busy.subagent("helper")
    agent.user("Survey the callers")
    agent.idle(2)
    agent.write(write(busy, claude_dir).parent).with_suffix(".meta.json").write_text('{"finished": false}')
    async with running(claude_dir, size=(80, 24), on_board=True) as app:
        await app.until(lambda: listed(app) == ["asks", "idle", "busy"])
        assert re.search("needs permission +2m", app.line("asks-title"))
        assert re.search("your turn +14m", app.line("idle-title"))
        assert re.search(r"▸ 1 sub.* 38% +[34]m +\$\d\.\d\d", app.line("busy-title"))
        await app.press("end", "space")
        assert re.search(r"\$\d+\.\d\d/h · cache [34]m \(cold adds ≈\$0\.\d\d\)", app.text)
        assert "Survey the callers" in app.line("● └ ")

        busy.bash("terraform plan")
        busy.rows.pop()
        write(busy, claude_dir)
        process_cue(0, "asks", "ended", 2).perform(claude_dir)
        with write(Transcript("idle"), claude_dir).open("ab") as file:
            file.write(b"\xff{torn\n")
        await app.until(lambda: listed(app) == ["idle", "busy", "asks"] and "Bash: terraform" in app.text)
        assert "○" in app.line("asks-title") and "your turn" in app.line("idle-title")
        await app.press("down")
        assert "space fold" in app.text
        await app.press("enter")
        await app.until("subagent Survey the callers")


@piloted
async def test_a_cleared_or_moved_session_keeps_one_running_row(claude_dir):
    async with running(claude_dir, on_board=True) as app:
        await app.until("No sessions yet")
        started(claude_dir, "before", 0)
        await app.until(lambda: listed(app) == ["before"])
        t = started(claude_dir, "after", 0)
        await app.until(lambda: listed(app) == ["after", "before"] and "1 running" in app.lines[0])
        (moved := claude_dir / "projects" / "-home-dev-tree").mkdir()
        next(claude_dir.rglob("after.jsonl")).rename(moved / "after.jsonl")
        t.read("a.py", tokens=100_000)
        t.reply()
        t.write(moved)
        await app.until("30%")
        assert listed(app) == ["after", "before"] and "1 running" in app.lines[0]


@piloted
async def test_an_alert_reaches_any_screen_once_with_the_users_command(claude_dir, tmp_path):
    started(claude_dir, "other", 0)
    path, heard = write(started(claude_dir, "open", 1), claude_dir), tmp_path / "heard"
    command = f'"{sys.executable}" -c "print(input())" >> "{heard}"'
    async with running(claude_dir, path, alert_command=command) as app:
        await app.until(lambda: app.feed.board and len(app.feed.board.rows) == 2)
        await app.press("b")
        asked = process_cue(time.time(), "other", "waiting", 0)
        asked.perform(claude_dir)
        await app.until(lambda: "Needs permission" in app.said and heard.exists() and heard.read_text())
        asked.perform(claude_dir)
        await app.press("!")
        assert "other-title" in app.lines[1] and len(app.messages) == 1
        await app.press("enter")
        await app.until(lambda: "other-title" in app.lines[0])
    alert = json.loads(heard.read_text())
    assert (alert["kind"], alert["session"], alert["title"]) == ("permission", "other", "other-title")


@piloted
async def test_limits_show_each_sessions_share_or_how_to_record_them(claude_dir, tmp_path):
    started(claude_dir, "large", 0, startup=150_000)
    started(claude_dir, "small", 1, "ended", startup=50_000)
    async with running(claude_dir, on_board=True, state_dir=tmp_path) as app:
        await app.until("ctxtop setup statusline")
        status, now = status_path(tmp_path, "large"), time.time()
        status.parent.mkdir()
        fields = {"recorded_at": now, "model": "", "window_tokens": None, "gauge": None}
        status.write_text(json.dumps({**fields, "rate_limits": [["five_hour", 60, now + 14_400]]}))
        write(Transcript("large"), claude_dir).touch()
        await app.until(lambda: "small-title" in app.text and "≈15%" in app.line("small-title"))
        assert "≈45%" in app.line("large-title") and "≈45% of the 5-hour limit" in app.text
        assert "60% · full at ≈" in app.line("5-hour limit")


@piloted
async def test_the_scan_does_not_read_a_running_session_whole_again(claude_dir, monkeypatch):
    t = started(claude_dir, "busy", 0)
    async with running(claude_dir) as app:
        await app.until(lambda: app.feed.board and app.feed.board.rows)
        monkeypatch.setattr(ledgers.SessionLedger, "__init__", None)
        t.idle(3)
        write(t, claude_dir)
        await app.press("F")
        await app.until(lambda: app.survey)
        assert app.survey.records[0].summary.turns == 7 and not app.survey.notices


@piloted
async def test_rows_and_keys_work_while_it_reads_and_quitting_cancels(three_sessions, monkeypatch):
    gave_up = threading.Event()

    def stuck(roots, context, history, *, on_progress, cancelled, **options):
        survey = scanning.scan(roots, context, None)
        while not cancelled():
            on_progress(scanning.ScanProgress(1, 4, (survey.records[0].summary,)))
            gave_up.wait(0.005)
        gave_up.set()
        return survey

    monkeypatch.setattr(ended_sessions, "scan", stuck)
    async with running(three_sessions, on_board=True) as app:
        await app.until(lambda: "25%" in app.text and listed(app))
        await app.press("enter")
        assert app.screen is app.inspector
    assert gave_up.wait(10)


@piloted
async def test_many_are_listed_by_another_process_and_then_kept_up_one_by_one(three_sessions, monkeypatch):
    monkeypatch.setattr(ended_sessions, "_SESSIONS_WORTH_A_PROCESS", 3)
    monkeypatch.setattr(ended_sessions, "_SETTLE_SECONDS", 0)
    monkeypatch.setattr(ended_sessions, "scan", None)
    async with running(three_sessions, on_board=True) as app:
        await app.until(lambda: listed(app) == ["new", "mid", "old"])
        next(three_sessions.rglob("mid.jsonl")).unlink()
        t = Transcript("late", start=START + 60)
        t.user("late-title")
        t.reply()
        write(t, three_sessions)
        await app.until(lambda: listed(app) == ["late", "new", "old"])
        assert not app.said


@piloted
async def test_a_session_of_which_only_the_usage_is_known_has_a_row(three_sessions, monkeypatch):
    monkeypatch.setattr(ended_sessions, "scan", partial(scanning.scan, usage_only=True))
    async with running(three_sessions, on_board=True) as app:
        await app.until(lambda: len(listed(app)) == 3)
        await app.press("o", "o")
        assert " ? " in app.line("old-title") and "$" in app.line("old-title")


@piloted
async def test_a_failed_scan_is_a_message(claude_dir, monkeypatch):
    monkeypatch.setattr(ended_sessions, "scan", lambda *args, **options: 1 / 0)
    async with running(claude_dir, on_board=True) as app:
        await app.until(lambda: app.said)
        assert app.said == "ZeroDivisionError: division by zero" and app.is_running


@piloted
async def test_a_permission_names_the_whole_command_and_toasts_leave_the_hints_in_sight(claude_dir):
    t = started(claude_dir, "asks", 0)
    started(claude_dir, "too", 1)
    t.bash("cd /home/dev/app && rm -r build && make")
    t.rows.pop()
    async with running(claude_dir, write(t, claude_dir), size=(80, 24), notifications=True) as app:
        process_cue(time.time() - 130, "asks", "waiting", 0).perform(claude_dir)
        await app.until("Needs permission for Bash: rm -r build && make")
        await app.until("needs permission for 2m")
        process_cue(time.time() - 5, "too", "waiting", 1).perform(claude_dir)
        await app.until(lambda: "! lists the others" in app.text and app.text.count("Needs permission") == 1)
        assert app.lines[-2].count("╯") == 1 and len(app.messages) == 2


@piloted
async def test_a_teammate_rolls_up_under_its_lead_until_it_needs_the_user(claude_dir):
    started(claude_dir, "lead", 0)
    mate = Transcript("mate", start=time.time() - 60)
    mate.user("mate-title", teamName="crew", agentName="tester")
    mate.idle(3)
    write(mate, claude_dir)
    member = {"name": "tester", "tmuxPaneId": "%1", "cwd": mate.cwd}
    (team := claude_dir / "teams" / "crew").mkdir(parents=True)
    (team / "config.json").write_text(
        json.dumps({"name": "crew", "leadSessionId": "lead", "members": [member]})
    )
    async with running(claude_dir, size=(80, 24), on_board=True) as app:
        await app.until("1 teammate")
        assert listed(app) == ["lead"] and "1 running" in app.lines[0]
        asking = {"sessionId": "mate", "status": "waiting", "waitingFor": "input needed"}
        replace(process_cue(time.time(), "mate", "waiting", 1), data=json.dumps(asking).encode()).perform(
            claude_dir
        )
        await app.until(
            lambda: "▸ teammate waits" in app.line("lead-title") and "◐" in app.line("lead-title")
        )
        assert "1 waiting" in app.lines[0]
        await app.press("space")
        assert "has a question" in app.line("└ teammate")


@piloted
async def test_a_high_pace_that_lacks_a_price_is_shown_whole(claude_dir):
    t = started(claude_dir, "costly", 0, startup=800_000)
    t.model = "unheard-of"
    t.reply()
    write(t, claude_dir)
    async with running(claude_dir, size=(160, 40), on_board=True) as app:
        await app.until(lambda: re.search(r"≥\$\d{3}\.\d\d/h  today ≥\$", app.lines[0]))
        assert re.search(r" ≥\$\d{3}\.\d\d ", app.line("costly-title"))


@piloted
async def test_a_waiting_row_shows_its_question_whole_at_80x24(claude_dir):
    t = started(claude_dir, "asks", 0)
    question = "Keep the old invoice numbers, or start again from one?"
    t.call("AskUserQuestion", {"questions": [{"question": question}]})
    t.rows.pop()
    write(t, claude_dir)
    process_cue(time.time(), "asks", "asking", 0).perform(claude_dir)
    async with running(claude_dir, size=(80, 24), on_board=True) as app:
        await app.until(f"asks: {question}")
        await app.until(lambda: app.messages)
        assert not app.said, "the row says it, so no toast covers the details"


@piloted
async def test_today_stands_beside_a_usual_day(claude_dir):
    costs = []
    for days in range(4):
        t = Transcript(f"day{days}", start=START - days * 86_400, startup=20_000 * (days + 1))
        t.user()
        t.reply()
        write(t, claude_dir)
        costs.append(units.dollars(t.session().totals.cost_usd))
    async with running(claude_dir, size=(80, 24), on_board=True, now=lambda: START + 60) as app:
        await app.until(f"today {costs[0]} (a usual day: {costs[2]})")


@piloted
async def test_namesakes_are_told_apart_and_sessions_with_no_turn_are_folded_away(claude_dir):
    for name in ("a1b2c3", "d4e5f6", "silent"):
        t = Transcript(name)
        t.user("silent-title" if name == "silent" else "Fix the build")
        if name != "silent":
            t.reply()
        write(t, claude_dir)
    async with running(claude_dir, size=(80, 24), on_board=True) as app:
        await app.until(lambda: "Fix the build a1b2" in app.text and "Fix the build d4e5" in app.text)
        await app.until("ended with no turn")
        assert "silent" not in app.text
        await app.press("end", "enter")
        assert listed(app) == ["silent"]


@piloted
async def test_a_search_of_the_titles_leads_on_to_a_search_of_the_text(three_sessions):
    async with running(three_sessions, on_board=True) as app:
        await app.until(lambda: len(listed(app)) == 3)
        await app.press("/", *"a.py", "enter", "enter")
        await app.until("in 3 sessions")


@piloted
async def test_the_terminal_key_resumes_only_a_session_that_has_ended(claude_dir, monkeypatch):
    monkeypatch.setenv("PATH", "")  # so that the tmux in which the tests may run is left alone
    started(claude_dir, "busy", 0)
    t = Transcript("over", cwd="/home/dev/my app")
    t.user("over-title")
    t.reply()
    write(t, claude_dir)
    async with running(claude_dir, size=(80, 24), on_board=True) as app:
        await app.until(lambda: listed(app) == ["busy", "over"])
        await app.press("T")
        await app.until(f"process {os.getpid()}")
        assert "resume" not in app.text and not app.clipboard
        await app.press("escape", "down", "enter")
        await app.until("T resume command")
        await app.press("T")
        await app.until("This command resumes it")
        assert "my app" in app.clipboard and app.clipboard.endswith("claude --resume over")
