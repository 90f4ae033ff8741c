from ctxtop.tui.screens.compaction import CompactionList
from ctxtop.tui.widgets.box import BoxScreen
from tests.builder import Transcript
from tests.tui.screens.stage import HOSTILE, piloted, report_of, staged


def twice_compacted():
    t = Transcript()
    t.user(HOSTILE)
    t.read("big.py", tokens=9_000)
    t.read("small.py", tokens=1_500)
    t.reply()
    t.compact()
    t.read("small.py", tokens=1_500)
    t.reply()
    t.compact(trigger="manual")
    return t


@piloted
async def test_tabs_show_what_was_lost_and_read_again():
    report = report_of(twice_compacted())
    async with staged(BoxScreen(CompactionList(report.session.main, 4))) as app:
        assert "automatic" in app.text and "9k" in app.line("big.py") and "[/b]" in app.text
        await app.press("enter")
        assert app.asked[0].call.subject == "big.py"
        await app.survives_every_size()
        await app.click("read again")
        assert "small.py" in app.text and "big.py" not in app.text
        await app.press("left")
        assert "summary" in app.lines[app.lines.index(app.line("Items")) + 1]


@piloted
async def test_the_size_after_is_an_estimate_until_a_request_follows():
    t = twice_compacted()
    report = report_of(t)
    async with staged(BoxScreen(CompactionList(report.session.main, 4))) as app:
        await app.press(">")
        await app.until("manual")
        assert "before turn 6" in app.text and "≈" in app.line("after ")
        t.reply()
        app.screen.box.report_changed(report_of(t))
        await app.until(lambda: " 22k " in app.line("after "))
