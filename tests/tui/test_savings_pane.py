from ctxtop.core.settings import Settings
from ctxtop.draw import units
from ctxtop.views.savings import curve, price_together
from tests.analysis.levers.pulling import growing
from tests.builder import Transcript
from tests.tui.driver import running, wasteful, write
from tests.tui.screens.stage import piloted


@piloted
async def test_toggled_levers_are_replayed_together_and_drawn(claude_dir):
    write(t := wasteful(), claude_dir)
    async with running(claude_dir, window=50_000) as app:
        await app.press("4")
        await app.click("· Cap shell output")
        await app.click("· Skip repeated reads")
        await app.settled()
        both = price_together(t.session(), Settings(), ["bash-cap", "read-dedup"])
        assert f"≈{units.dollars(both.saving.expected_usd)}" in app.line("2 toggled")
        await app.press("<", "left")
        await app.settled()
        left = t.thread().turns[8].size - both.removed["main"][8]
        assert f"≈{units.tokens(left)} with levers" in app.lines[1] and "░" in app.lines[2]
        assert any(
            "faded" in style for line in app.inspector.context._lines for text, style in line if "⣿" in text
        )


@piloted
async def test_the_changes_and_the_four_classic_levers_are_in_sight_and_the_tiers_one_key_away(claude_dir):
    write(wasteful(), claude_dir)
    async with running(claude_dir, size=(80, 24)) as app:
        await app.press("4")
        classic = ("Skip repeated reads", "Drop outdated results", "Drop results after", "Cap shell output")
        places = [app.text.index(title) for title in ("Changes that you can make", "Compact at", *classic)]
        assert places[0] < places[1] < min(places[2:]) and "aggressive" not in app.text
        await app.press("w")
        assert app.line("aggressive").count("$") == 1


@piloted
async def test_a_change_is_advised_only_if_the_history_supports_it(claude_dir):
    write(growing(25, 100), claude_dir)
    async with running(claude_dir) as app:
        await app.press("4")
        await app.settled()
        assert "ctxtop setup" not in app.text and not app.inspector.savings.can("copy")
        assert "for this session only" in app.text
        app.view.recommend({("claude", "compact-earlier", 200_000): True})
        await app.until("ctxtop setup compact-window")
        await app.press("c")
        assert app.clipboard.startswith("ctxtop setup compact-window 233000")


@piloted
async def test_a_dial_reprices_its_lever(claude_dir):
    write(growing(25, 100), claude_dir)
    async with running(claude_dir) as app:
        await app.press("4")
        await app.until("· Compact at 200k")
        before = app.inspector.savings.selected.priced.saving.expected_usd
        assert "Medium" in app.text
        await app.press("-")
        await app.settled()
        assert "· Compact at 150k" in app.text and "High" in app.text
        assert app.inspector.savings.selected.priced.saving.expected_usd != before


@piloted
async def test_a_dial_marks_the_saving_at_each_setting_as_an_estimate(claude_dir):
    write(t := growing(25, 100), claude_dir)
    points = dict(curve(t.session(), Settings(), "compact-earlier"))
    async with running(claude_dir) as app:
        await app.press("4")
        await app.until(f"100k ≈{units.dollars(points[100_000].expected_usd)}")


@piloted
async def test_a_toggle_that_lowers_the_total_says_why_and_an_incomplete_total_is_marked(claude_dir):
    t = growing(3, 10)
    t.reply(output=1, stop=None)
    t.user()
    t.reply()
    write(t, claude_dir)
    async with running(claude_dir) as app:
        await app.press("4", "w")
        app.inspector.view.toggle("cache-ttl")
        await app.until("cache-ttl lowers the total by")
        assert "of ≥$" in app.line("4 savings")


@piloted
async def test_the_savings_pane_says_what_the_guard_really_saved(claude_dir):
    t = Transcript()
    t.bash("make", "head\n[ctxtop cut lines 9-400 of 420, saving ~6000 tokens. Whole output: /tmp/a]\ntail")
    t.idle(10)
    write(t, claude_dir)
    async with running(claude_dir) as app:
        assert "≈$0.0" in app.line("The guard has saved")
