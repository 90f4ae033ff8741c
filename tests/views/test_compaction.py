import pytest

from ctxtop.views.compaction import examine
from tests.builder import Transcript, filler


def labels(part, category="tool_result"):
    return {item.label: item.tokens for item in part.items if item.category == category}


def instruct(t):
    text = filler(900, "rules")
    t.attach("instructions", text, files=[{"path": f"{t.cwd}/CLAUDE.md", "content": text}])


@pytest.fixture
def compacted():
    t = Transcript()
    t.user()
    instruct(t)
    t.read("a.py", tokens=8_000)
    t.read("b.py", tokens=3_000)
    rows, size = len(t.rows), t.size
    t.read("kept.py", tokens=1_000)
    preserved, preserved_tokens = t.rows[rows:], t.size - size
    t.reply()
    t.compact(summary=2_000, preserved=preserved, preserved_tokens=preserved_tokens)
    instruct(t)
    return t


def test_lost_kept_and_put_back(compacted):
    compacted.idle(2)
    thread = compacted.thread()
    assert thread.compactions() == [5]
    done = examine(thread, 5)
    assert labels(done.lost) == {"a.py": 8_000, "b.py": 3_000}
    assert labels(done.kept) == {"kept.py": 1_000}
    assert {item.category for item in done.put_back.items} >= {"summary", "memory"}
    assert not labels(done.lost, "memory")
    assert done.kept.tokens + done.put_back.tokens == sum(done.after) == thread.turns[4].prompt_tokens


def test_only_lost_lines_count_as_read_again_and_only_once(compacted):
    compacted.read("a.py", tokens=8_000)
    compacted.read("a.py", tokens=8_000)
    compacted.read("b.py", tokens=2_000, offset=900)
    compacted.read("kept.py", tokens=1_000)
    compacted.reply()
    compacted.compact()
    compacted.read("b.py", tokens=3_000)
    compacted.reply()
    assert labels(examine(compacted.thread(), 5).read_again) == {"a.py": 8_000}


def test_before_the_next_request(compacted):
    thread = compacted.thread()
    done = examine(thread, 5)
    assert not done.sent
    assert labels(done.lost) == {"a.py": 8_000, "b.py": 3_000}
    assert labels(done.kept) == {"kept.py": 1_000}
    assert done.kept.tokens + done.put_back.tokens == sum(done.after)


def test_a_turn_with_no_compaction(compacted):
    assert examine(compacted.thread(), 2) is None


def test_files_that_the_client_put_back_without_a_record_are_unexplained(compacted):
    compacted.size += 15_000
    compacted.reply()
    done = examine(compacted.thread(), 5)
    assert sum(labels(done.put_back, "unexplained").values()) > 10_000
    assert done.kept.tokens + done.put_back.tokens == sum(done.after)
