from tests.tui.driver import assert_golden, run_client, running, wasteful, write
from tests.tui.screens.stage import piloted


@piloted
async def test_the_first_screen_at_each_size(claude_dir):
    t = wasteful()
    write(t, claude_dir)
    run_client(claude_dir, t.name)
    async with running(claude_dir, now=lambda: t.now, window=100_000, graph="braille") as app:
        for width, height in ((120, 36), (80, 24), (40, 10)):
            await app.pilot.resize_terminal(width, height)
            await app.settled()
            assert_golden(f"{width}x{height}", app)


@piloted
async def test_holders_at_an_earlier_turn_in_ascii_with_no_colour(claude_dir, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    t = wasteful()
    write(t, claude_dir)
    async with running(claude_dir, size=(80, 24), now=lambda: t.now, window=100_000, graph="ascii") as app:
        await app.press("<", "left", "h", "g")
        await app.settled()
        assert_golden("holders-ascii", app)
        assert app.text.isascii()
        styles = [segment.style for strip in app.screen._compositor.render_strips() for segment in strip]
        assert not any(style and (style.color or style.bgcolor) for style in styles)
