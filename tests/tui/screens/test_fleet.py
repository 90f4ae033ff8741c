import json

from ctxtop.core.context import Context
from ctxtop.draw import units
from ctxtop.store.history import history_path
from ctxtop.store.scan import scan
from ctxtop.tui.screens.fleet import FleetScreen
from ctxtop.tui.screens.fleet_tables import TABLES
from tests.builder import START
from tests.tui.screens.stage import piloted, staged

TABS = list(TABLES)


def fleet(root, days_later=0, **options):
    return staged(FleetScreen(), [root], clock=lambda: START + 3600 + days_later * 86_400, **options)


async def covers(app, *names):
    report = lambda: app.screen.list.report  # noqa: E731
    await app.until(lambda: report() and {s.summary.id for s in report().sessions} == set(names))


@piloted
async def test_the_range_and_the_project_choose_the_sessions(three_sessions):
    async with fleet(three_sessions) as app:
        await covers(app, "new", "mid")
        assert units.dollars(app.screen.list.report.totals.cost_usd) in app.line("2 sessions")
        await app.press("{")
        await covers(app, "old")
        await app.click("range")
        await covers(app, "new", "mid", "old")
        await app.press("P")
        app.screen.box.place(app.screen.box.items.index("/home/dev/app"))
        await app.press("enter")
        await covers(app, "new", "old")


@piloted
async def test_with_nothing_recent_it_opens_on_all_time(three_sessions):
    async with fleet(three_sessions, days_later=400) as app:
        await covers(app, "new", "mid", "old")
        assert "range: all" in app.text


@piloted
async def test_a_finding_leads_to_its_sessions_and_on_to_the_turn(three_sessions):
    async with fleet(three_sessions, size=(130, 30)) as app:
        await app.press("r")
        await covers(app, "new", "mid", "old")
        await app.press(*["right"] * TABS.index("findings"))
        await app.press("/", *"gold", "enter", "x", "enter")
        assert "in 2 sessions" in app.text
        await app.press("enter")
        assert app.asked == ["goldfish-read", ("old", "main", 4)]
        await app.survives_every_size()


@piloted
async def test_every_tab_shows_its_rows_and_stays_in_sight(three_sessions):
    async with fleet(three_sessions, size=(60, 24), graph="ascii") as app:
        await app.press("r")
        await covers(app, "new", "mid", "old")
        for tab in TABS:
            assert app.text.count(f" {tab} ") >= 2
            assert all(row.cells[0][:8] in app.text for row in app.screen.list.items[:3])
            assert app.screen.list.items or tab in ("start-up", "files read again")
            await app.press("right")
        await app.survives_every_size()


@piloted
async def test_an_empty_range_says_what_to_do(three_sessions):
    async with fleet(three_sessions, days_later=100) as app:
        await covers(app, "new", "mid", "old")
        await app.press("r")
        await app.until("your 3 sessions")
        await app.press("enter", "x")
        assert not app.asked


@piloted
async def test_a_deleted_session_counts_but_cannot_be_opened(three_sessions):
    scan([three_sessions], Context(), history_path())
    (three_sessions / "projects/app/new.jsonl").unlink()
    async with fleet(three_sessions) as app:
        await covers(app, "new", "mid")
        await app.press(*["right"] * TABS.index("days"), "enter", "enter")
        assert "deleted" in app.text and "deleted" in app.said[0] and not app.asked


@piloted
async def test_exports_what_it_shows(three_sessions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with fleet(three_sessions) as app:
        await covers(app, "new", "mid")
        await app.press("e", "end", "up", "enter")
        await app.until(lambda: app.said)
    assert len(json.loads((tmp_path / "ctxtop-fleet.json").read_bytes())["sessions"]) == 2


@piloted
async def test_it_explains_the_selected_day_and_says_what_its_total_lacks(three_sessions):
    with (three_sessions / "projects/app/new.jsonl").open("ab") as file:
        file.write(b"{torn\n")
    async with fleet(three_sessions, size=(80, 24)) as app:
        await covers(app, "new", "mid")
        await app.until("A lower bound: a transcript has damaged or unread lines.")
        assert "≥$" in app.line("2 sessions")
        await app.until("Today so far cost")
        await app.press("down")
        await app.until('"mid-title')
