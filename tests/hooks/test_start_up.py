import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import platformdirs
import pytest

from ctxtop.core.folders import data_dir
from ctxtop.core.pricing import table
from ctxtop.hooks import folders, handoff, models
from scripts import model_facts
from tests.builder import Transcript

SLOW = {
    "argparse",
    "dataclasses",
    "msgspec",
    "orjson",
    "pathlib",
    "platformdirs",
    "rich",
    "textual",
    "typing",
}
PROBE = """
import sys
before = set(sys.modules)
from ctxtop.cli import main
main(sys.argv[1:])
print(*set(sys.modules) - before, file=sys.stderr)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="platformdirs finds the folders there")
@pytest.mark.parametrize(
    ("command", "event", "sign"),
    [
        ("guard", "ModToolResult", "ctxtop cut"),
        ("hook", "UserPromptSubmit", "cold"),
        ("hook", "SessionStart", "hand-off"),
        ("statusline", "", "to compaction"),
    ],
)
def test_the_fast_commands_load_nothing_slow(command, event, sign, tmp_path):
    transcript = Transcript(startup=170_000, start=time.time() - 900)
    transcript.idle(5)
    handoff.leave(str(tmp_path), "Go on.")
    given = {
        "hook_event_name": event,
        "source": "startup" if event == "SessionStart" else "user",
        "cwd": str(tmp_path),
        "prompt": "Go on.",
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "tool_response": {"stdout": "a line of output\n" * 900},
        "session_id": "s",
        "transcript_path": str(transcript.write(tmp_path)),
        "context_window": {"context_window_size": 1_000_000},
    }
    run = subprocess.run(
        [sys.executable, "-c", PROBE, command], input=json.dumps(given), capture_output=True, encoding="utf-8"
    )
    assert sign in run.stdout
    assert not SLOW & set(run.stderr.split())


@pytest.mark.parametrize("base", [None, "", "relative", "absolute"])
def test_the_folders_are_those_of_platformdirs(monkeypatch, tmp_path, base):
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME") if base is not None else ():
        monkeypatch.setenv(name, str(tmp_path / name) if base == "absolute" else base)
    assert os.path.dirname(folders.settings_file()) == platformdirs.user_config_dir("ctxtop", appauthor=False)
    assert folders.state_dir() == platformdirs.user_state_dir("ctxtop", appauthor=False)
    assert data_dir() == platformdirs.user_data_dir("ctxtop", appauthor=False)


def test_the_hooks_copy_of_the_price_table_is_current():
    assert model_facts.TARGET.read_text("utf-8") == model_facts.source(), "run: python -m scripts.model_facts"


def test_the_traits_of_models_are_those_of_the_table():
    rows = tomllib.loads(Path(table.__file__).with_name("models.toml").read_text(encoding="utf-8"))["model"]
    prices = table.Prices()
    for name in (name for row in rows for name in row["ids"] if name.startswith("claude")):
        for spelling in (name, f"{name}-20250514", f"us.anthropic.{name}-v1:0", f"{name}[1m]"):
            info = prices.model(spelling)
            assert models.tokenizer_of(spelling) == info.tokenizer, spelling
            assert models.compacts_when_full(spelling) == info.compacts_when_full, spelling


@pytest.mark.parametrize("now", [1_760_000_000, 1_790_000_000, 1_900_000_000])
def test_the_price_of_a_write_is_that_of_the_table(now):
    prices = table.Prices()
    for name in (*prices.ids, "claude-opus-4-5-20251101", "eu.anthropic.claude-opus-5", "claude-unknown"):
        for lifetime in (300, 3_600):
            rates = prices.rates(name, now)
            expected = rates and pytest.approx(300_000 * rates.at(300_000).write(lifetime))
            assert models.write_usd(300_000, name, False, lifetime, now) == expected, name
