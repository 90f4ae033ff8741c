from pytest import approx

from ctxtop.analysis.rules import find, needless_turns
from ctxtop.core.settings import Settings
from tests.builder import Use, filler


def edit(new="b", error=False):
    return Use("Edit", {"file_path": "/home/dev/app/a.py", "old_string": "a", "new_string": new}, error=error)


def drip(t, turns):
    for _ in range(turns):
        t.turn(edit(f"b{t.turns}"))


def test_a_run_costs_the_reading_of_each_request_after_the_first(t, found):
    t.idle(1)
    drip(t, 4)
    [finding] = found()
    extra = sum(turn.size for turn in t.thread().turns[2:5])
    assert (finding.turn, finding.subject, finding.certain) == (2, "a.py", True)
    assert (finding.token_turns, finding.cost_usd) == (extra, approx(extra * 0.5e-6))
    assert finding.fix.startswith("Add to CLAUDE.md: ")
    session = t.session()
    assert needless_turns(find(session, Settings()), session.main) == {"edit-drip": [3, 4, 5]}


def test_a_prompt_a_failure_a_large_edit_a_batch_or_another_call_ends_a_run(t, found):
    for uses in (
        [edit(error=True)],
        [edit(filler(2_000))],
        [edit(), edit("c")],
        [Use("Bash", {"command": "make"})],
    ):
        drip(t, 2)
        t.turn(*uses)
    drip(t, 2)
    t.user()
    drip(t, 2)
    assert found() == []


def test_an_edit_that_answers_a_hook_is_not_certain(t, found):
    drip(t, 2)
    t.attach("hook_additional_context", filler(100), hookName="PostToolUse:Edit")
    drip(t, 1)
    assert [finding.certain for finding in found()] == [False]
