import pytest

from ctxtop.core.settings import Settings
from ctxtop.views.rewind import rewound
from ctxtop.views.session import analyse
from ctxtop.views.timeline import timeline_of
from tests.tui.driver import wasteful


def until(turn):
    """The transcript as it was when that turn's reply had just been written."""
    t = wasteful()
    last = max(
        at for at, row in enumerate(t.rows) if row.get("message", {}).get("id") == f"msg_{t.name}_{turn}"
    )
    del t.rows[last + 1 :]
    return t.session()


@pytest.mark.parametrize("turn", [1, 4, 7, 9, 10])
def test_a_rewound_session_is_analysed_as_it_was_at_the_time(turn):
    whole = wasteful().session()
    then, now = analyse(until(turn), Settings()), analyse(rewound(whole, whole.main, turn), Settings())
    assert now.session.totals == then.session.totals
    assert (now.findings, now.savings) == (then.findings, then.savings)


def test_subagents_are_cut_at_the_same_time():
    t = wasteful()
    agent = t.subagent("late")
    agent.idle(3)
    session = t.session(subagents=[agent])
    assert [thread.id for thread in rewound(session, session.main, 5).threads] == ["main"]
    earlier = rewound(session, session.threads[1], 2)
    assert [len(thread.turns) for thread in earlier.threads] == [12, 2]


def test_a_timeline_that_is_carried_on_equals_one_made_at_once():
    thread = wasteful().thread()
    whole = timeline_of(thread)
    assert timeline_of(thread, timeline_of(until(9).main)) == whole
    assert thread.compactions() == [10] and whole.added[9] == sum(
        b.tokens for b in thread.blocks if b.first_turn == 10
    )
