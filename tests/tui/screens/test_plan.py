import json

from tests.analysis.levers.pulling import growing
from tests.builder import START
from tests.rollout import Rollout
from tests.tui.driver import running, write
from tests.tui.screens.stage import piloted

COMPACTING = "✓ Compact "
DAY = 86_400


@piloted
async def test_the_dials_and_the_choices_change_the_plan(claude_dir):
    write(t := growing(25, 100), claude_dir)
    async with running(claude_dir, size=(80, 24), now=lambda: t.now) as app:
        await app.press("$")
        await app.until("review and apply")  # a first plan from some of the sessions takes no keys
        plan = app.screen.box
        assert "medium risk" in app.line(COMPACTING) and "high risk" not in app.text
        plan.place(plan.items.index("risk"))
        await app.press("+")
        await app.until(lambda: "main-model" in [step.action for step in plan.report.steps])
        plan.place([getattr(item, "action", "") for item in plan.items].index("main-model"))
        await app.press("space")
        await app.until("left out")
        plan.place(plan.items.index("target"))
        await app.press("-")
        await app.until("reach the target of 75%")
        await app.survives_every_size()


@piloted
async def test_the_plan_is_applied_only_after_its_diff_and_a_yes(claude_dir):
    write(t := growing(25, 100), claude_dir)
    settings = claude_dir / "settings.json"
    settings.write_text('{"theme": "dark"}\n')
    async with running(claude_dir, now=lambda: t.now, environ={"CLAUDE_CONFIG_DIR": str(claude_dir)}) as app:
        await app.press("$")
        await app.until("review and apply")
        await app.press("enter")
        await app.until("Make these changes")
        assert "autoCompactWindow" in app.line("│ + ")
        await app.press("enter", "escape")
        assert json.loads(settings.read_text()) == {"theme": "dark"}
        await app.press("enter")
        await app.until("Make these changes")
        await app.press("y")
        await app.until(lambda: "restart" in app.text.lower())
        assert json.loads(settings.read_text()).keys() >= {"theme", "autoCompactWindow"}
        await app.press("escape")
        await app.until(lambda: app.screen.box.report and "Compact at 200k" not in app.text)


@piloted
async def test_the_demos_plan_cannot_be_applied(claude_dir):
    async with running(claude_dir) as app:
        await app.until("plays a demo")
        await app.press("d", "p", "$")
        await app.until("review and apply")
        await app.press("enter")
        assert "cannot be applied" in app.said and not (claude_dir / "settings.json").exists()


@piloted
async def test_a_step_for_a_client_that_is_no_longer_used_has_no_monthly_figure(claude_dir):
    rollout = Rollout()
    rollout.user()
    for n in range(80):
        rollout.shell(f"make {n}", tokens=9_000 if n < 23 else 10)
    rollout.write(claude_dir / "projects" / "codex")
    write(t := growing(25, 100, start=START + 400 * DAY), claude_dir)
    # With no session in the last 30 days, the screen plans from the whole history.
    async with running(claude_dir, now=lambda: t.now + 60 * DAY) as app:
        await app.press("$")
        await app.until("review and apply")
        assert "(codex)" in app.line("not in use") and "$" not in app.line("not in use")
