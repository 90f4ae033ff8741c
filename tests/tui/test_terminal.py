import os
import subprocess
import sys
from selectors import EVENT_READ, SelectSelector
from types import SimpleNamespace

import pytest

from ctxtop.tui import textual_internals


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal that reports a hang-up")
def test_the_app_ends_when_its_terminal_closes_with_no_signal(tmp_path):
    screen, terminal = os.openpty()
    environ = os.environ | {"TERM": "xterm-256color", "TMPDIR": str(tmp_path / "temporary")}
    os.mkdir(environ["TMPDIR"])
    command = [sys.executable, "-m", "ctxtop", "board", "--demo"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    app = subprocess.Popen(command, env=environ, start_new_session=True, **streams)
    os.close(terminal)
    try:
        painted = b""
        while b"running" not in painted:
            painted += os.read(screen, 1 << 16)
        assert os.listdir(environ["TMPDIR"])
        os.close(screen)
        app.wait(timeout=30)
    finally:
        app.kill()
    assert not os.listdir(environ["TMPDIR"])


def test_input_is_awaited_for_longer_only_after_a_quiet_spell(monkeypatch):
    waits, clock = [], [100.0]
    monkeypatch.setattr(textual_internals, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    answers = iter([["a key"], [], [], []])
    monkeypatch.setattr(SelectSelector, "select", lambda _, timeout: waits.append(timeout) or next(answers))
    with textual_internals._PatientSelector() as selector:
        selector.register(0, EVENT_READ)
        assert selector.select(0.1) == ["a key"]
        selector.select(0.1)
        clock[0] += 2
        selector.select(0.1)
        selector.unregister(0)  # Textual is quitting.
        selector.select(0.1)
    assert waits == [1, 0.1, 1, 0.1]
