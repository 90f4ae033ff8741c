import time

from ctxtop.core.context import Context
from ctxtop.draw.columns import number_column, words_column
from ctxtop.live.board_report import board_now
from ctxtop.render import render
from ctxtop.render.documents import findings, fleet_tables
from ctxtop.render.documents.board_table import BOARD_COLUMNS
from ctxtop.tui.screens.board_rows import layout_of
from tests.tui.driver import running, wasteful, write
from tests.tui.screens.stage import piloted
from tests.tui.screens.test_board import started
from tests.tui.screens.test_fleet import covers, fleet


@piloted
async def test_one_new_entry_gives_the_screen_and_every_report_a_column(three_sessions, monkeypatch):
    added = number_column("Spread", lambda row: f"{row.sessions} wide")
    monkeypatch.setattr(fleet_tables, "TOOL_COLUMNS", [*fleet_tables.TOOL_COLUMNS, added])
    async with fleet(three_sessions, size=(160, 30)) as app:
        await covers(app, "new", "mid")
        await app.click("tools")
        report = app.screen.list.report
        shown = [app.text, *(render(report, format, full=True).decode() for format in ("text", "md", "html"))]
    assert all("Spread" in text and " wide" in text for text in shown)


@piloted
async def test_one_new_entry_gives_the_board_a_column_on_screen_and_in_print(
    claude_dir, monkeypatch, request
):
    added = words_column("Spread", lambda row: f"{row.summary.turns} wide", width=8)
    monkeypatch.setitem(BOARD_COLUMNS, "spread", added)
    layout_of.cache_clear()
    request.addfinalizer(layout_of.cache_clear)
    started(claude_dir, "busy", 0)
    async with running(claude_dir, on_board=True) as app:
        await app.until("4 wide")
    report, _ = board_now([claude_dir], Context(), time.time())
    assert "4 wide" in render(report, "text").decode()


@piloted
async def test_one_new_entry_gives_the_findings_a_column_in_the_pane_and_the_report(claude_dir, monkeypatch):
    added = number_column("Spread", lambda _: "7 wide", width=6)
    monkeypatch.setattr(findings, "FIGURES", [*findings.FIGURES, added])
    async with running(claude_dir, write(wasteful(), claude_dir)) as app:
        await app.until("7 wide")
        assert "7 wide" in render(app.view.whole.report, "text").decode()
