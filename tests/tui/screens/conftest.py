import pytest

from tests.builder import START, Transcript
from tests.tui.screens.stage import HOSTILE


@pytest.fixture
def three_sessions(claude_dir):
    """`old`, the dearest, is 40 days before `new`. Both read a file again in turn 4."""
    for name, project, days, tokens in (
        ("old", "app", 40, 9_000),
        ("mid", "app-docs", 3, 600),
        ("new", "app", 0, 700),
    ):
        t = Transcript(name, cwd=f"/home/dev/{project}", start=START - days * 86_400)
        t.user(f"{name}-title {HOSTILE}")
        t.read("a.py", tokens=tokens)
        t.idle(2)
        if name != "mid":
            t.read("a.py", tokens=tokens)
        t.reply()
        t.write(claude_dir / "projects" / project)
    return claude_dir
