from ctxtop.tui.screens.search import SearchBox
from ctxtop.tui.widgets.box import BoxScreen
from tests.tui.screens.stage import piloted, staged


@piloted
async def test_a_typed_text_is_found_and_a_match_opens_at_its_turn(three_sessions):
    async with staged(BoxScreen(SearchBox()), [three_sessions], (80, 24)) as app:
        await app.press(*"q-T", "enter")
        await app.until("No match in 3 sessions")
        await app.press("/", *["backspace"] * 3, "d", "-", "T", "enter")
        await app.until("in 2 sessions")
        assert "prompt, turn 1, in the context" in app.line("app-docs")
        await app.press("down", "enter")
        assert app.asked == [("old", "main", 1)]
        await app.survives_every_size()
        await app.press("escape")
        assert not isinstance(app.screen, BoxScreen)
