"""An answer must not depend on which worker ends first."""

import pytest

from ctxtop.store import workers
from tests.builder import Transcript


@pytest.fixture
def in_both_orders(ctxtop, claude_dir, monkeypatch):
    """Run a command on several sessions twice, the second time with the workers' results reversed."""
    for number in range(20):
        t = Transcript(f"session-{number}")
        t.user()
        t.read("big.py", tokens=1_000 + 777 * number**2)
        t.idle(2 + number % 7)
        t.write(claude_dir / "projects" / "app")

    def run(*args):
        usual, in_order = ctxtop(*args, "-f", "json")[1], workers.Workers.run
        monkeypatch.setattr(workers.Workers, "run", lambda *given: reversed(list(in_order(*given))))
        return usual, ctxtop(*args, "-f", "json")[1]

    return run


def test_the_cost_of_each_tool_is_the_same_to_the_last_digit(in_both_orders):
    usual, backwards = in_both_orders("cost", "--all", "--by", "tool")
    assert '"Read"' in usual and usual == backwards


def test_a_search_lists_the_unreadable_sessions_in_one_order(in_both_orders, monkeypatch):
    monkeypatch.setattr("ctxtop.ledger.session.read_session", lambda *_: 1 / 0)
    usual, backwards = in_both_orders("search", "big.py")
    assert "session-7" in usual and usual == backwards
