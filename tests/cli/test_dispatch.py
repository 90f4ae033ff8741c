import subprocess
import sys

import pytest

from ctxtop import __version__
from tests.builder import Transcript


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["report", "--nonsense"], "--nonsense"),
        (["report", "--demo", "--window", "wide"], "--window"),
        (["report", "--demo", "--set", "bash-cap"], "LEVER=VALUE"),
        (["report", "--demo", "--set", "bash-kap=1"], "--set bash-kap"),
        (["report"], "no transcripts"),
        (["report", __file__], "not a Claude Code transcript"),
    ],
)
def test_a_bad_call_is_one_line_and_exit_2(ctxtop, args, named):
    status, out, err = ctxtop(*args)
    assert (status, out, err.count("\n")) == (2, "", 1) and named in err


def test_shared_options_may_come_before_the_command(ctxtop, tmp_path):
    t = Transcript("abc123")
    t.reply()
    t.write(tmp_path)
    assert "abc123" in ctxtop("--dir", tmp_path, "ls")[1]


def test_version():
    done = subprocess.run([sys.executable, "-m", "ctxtop", "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"ctxtop {__version__}\n")


def test_a_report_loads_neither_the_screen_nor_the_network():
    code = (
        "import sys, ctxtop.cli; ctxtop.cli.main(['report', '--demo']); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.split()
    assert "ctxtop.levers" in loaded and not {"textual", "watchfiles", "socket"} & set(loaded)
