from ctxtop.tui.screens.agents import AgentList
from ctxtop.tui.widgets.box import BoxScreen
from tests.builder import Transcript, Use
from tests.tui.screens.stage import HOSTILE, piloted, report_of, staged


def delegating(*sizes):
    main, agents = Transcript(), []
    main.user()
    for number, tokens in enumerate(sizes):
        agents.append(main.subagent(f"a{number}"))
        agents[-1].user(f"Task {number} {HOSTILE}")
        agents[-1].read("a.py", tokens=tokens)
        agents[-1].reply()
        main.turn(Use("Agent", {}, tokens=400, details={"agentId": f"a{number}"}))
    main.idle(3)
    return report_of(main, *agents)


@piloted
async def test_shows_what_each_gathered_and_returned_and_opens_it():
    async with staged(BoxScreen(AgentList(delegating(5_000, 40_000)))) as app:
        assert "├" in app.line("5.1k") and "└" in app.line("40.1k")
        await app.press("end")
        assert "Called in turn 2, it gathered ≈40.1k tokens" in app.text and "handed back ≈400" in app.text
        await app.press("enter")
        await app.click("main", times=2)
        assert app.asked == [("session", "a1", None), ("session", app.screen.box.items[0].thread.id, None)]
        await app.survives_every_size()


@piloted
async def test_a_new_subagent_appears_and_can_be_ordered_by_size():
    async with staged(BoxScreen(AgentList(delegating()))) as app:
        assert "This session has no subagents." in app.text
        app.screen.box.report_changed(delegating(5_000, 40_000))
        await app.until("40.1k")
        await app.press("o", "o", "enter")
        assert app.asked == [("session", "a1", None)]
