from ctxtop.analysis import rules
from ctxtop.core.settings import Settings
from ctxtop.ledger.carry import Carry
from ctxtop.views.holders import holdings, narrowed
from ctxtop.views.marks import marks_of
from tests.builder import Transcript
from tests.tui.driver import wasteful


def held(thread, turn, dead=None):
    return holdings(thread, turn, Carry(thread), dead or {})


def test_the_tree_adds_up_to_the_gauge_at_every_turn():
    thread = wasteful().thread()
    for turn in thread.turns:
        assert {c.category: c.tokens for c in held(thread, turn.turn).categories} == turn.parts


def test_straight_after_a_compaction_it_holds_what_the_next_prompt_will():
    t = wasteful()
    t.compact()
    thread = t.thread()
    assert held(thread, len(thread.turns) + 1).tokens == sum(thread.upcoming)


def test_reads_of_one_file_are_one_holder_with_its_age_its_silence_and_its_dead_part():
    session = wasteful().session()
    thread = session.main
    found = held(thread, 9, marks_of(rules.find(session, Settings()), thread).waste)
    results = next(category for category in found.categories if category.category == "tool_result")
    (file,) = narrowed(results.children, lambda holder: "client.py" in holder.name)
    assert (file.name, len(file.children), file.age, file.quiet) == ("Read src/client.py", 2, 7, 3)
    assert file.waste == found.waste == 6_000
    assert file.cost_usd == sum(Carry(thread).cost(child.block, last=9) for child in file.children)
    assert (found.biggest.category, results.children[0].name) == ("startup", "pytest -vv")


def test_a_file_is_one_holder_from_whichever_folder_it_was_read():
    t = Transcript(cwd="/home/dev/app")
    t.user()
    for t.cwd in ("/home/dev/app", "/home/dev/app/src"):
        t.call("Read", {"file_path": "/home/dev/app/src/cart.py"}, tokens=2_000)
    t.idle(1)
    thread = t.thread()
    results = next(
        it for it in holdings(thread, 3, Carry(thread), {}).categories if it.category == "tool_result"
    )
    assert [(holder.name, holder.tokens) for holder in results.children] == [("Read src/cart.py", 4_000)]
