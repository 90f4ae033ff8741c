import pytest

from ctxtop.analysis.recording import record_threads
from ctxtop.analysis.replay.recorder import record_session
from ctxtop.core.estimate import estimate
from ctxtop.core.settings import Settings
from ctxtop.filters.notice import with_notice
from ctxtop.hooks import guard
from ctxtop.views.savings import price_together
from tests.analysis.levers.pulling import begin
from tests.builder import Use

PASSES = "\n".join(f"tests/test_cart.py::test_total[{n * n}] PASSED" for n in range(200))
MATCHES = "\n".join(f"src/shop/checkout/cart.py:{n}:total = {n * n}" for n in range(200))


def projected(use, **dials):
    t = begin()
    t.turn(use)
    t.idle(1)
    return price_together(t.session(), Settings(dials=dials), ["guard"]).saving.token_turns


@pytest.mark.parametrize(
    ("tool", "given", "text"),
    [
        ("Bash", {"command": "pytest -v"}, PASSES),
        ("Bash", {"command": "grep -rn total ."}, MATCHES),
        ("Grep", {"pattern": "total"}, MATCHES),
    ],
    ids=range(3),
)
def test_it_projects_what_the_hook_does(tool, given, text):
    field = "stdout" if tool == "Bash" else "content"
    reply = guard.answer({"tool_name": tool, "tool_input": given, "tool_response": {field: text}}, 512)
    whole, sent = (
        estimate(t.encode(), "new") for t in (text, reply["hookSpecificOutput"]["updatedToolOutput"][field])
    )
    assert projected(Use(tool, given, text, round(whole))) == pytest.approx(whole - sent, abs=60)


def test_what_the_hook_leaves_alone_saves_nothing():
    assert projected(Use("Bash", {"command": "pytest -v | tail -200"}, PASSES)) == 0
    assert projected(Use("Bash", {"command": "pytest -v"}, PASSES, error=True)) == 0
    assert projected(Use("Bash", {"command": "pytest -v"}, with_notice(PASSES, 9, "/saved"))) == 0
    assert projected(Use("Bash", {"command": "pytest -v"}, PASSES), **{"bash-cap": 8_000}) == 0


def test_going_back_is_a_read_of_the_saved_file_or_the_same_run_with_nothing_changed():
    t, cut = begin(), with_notice("[lines 1-200: 200 passed]", 4_000, "/state/1f.ctxtop.txt")
    t.bash("pytest -v", cut)
    back = [t.read("/state/1f.ctxtop.txt"), t.bash("pytest -v | tail -300", PASSES)]
    t.bash("pytest -q", cut)
    t.call("Edit", {"file_path": "/home/dev/app/cart.py"})
    t.bash("pytest -q", cut)
    t.idle(1)
    session = t.session()
    refetches = record_session(
        session, record_threads(session, {}), (), {}, Settings()
    ).main.notes.guard_refetches
    assert [session.main.blocks[index].call.id for index in refetches] == back
