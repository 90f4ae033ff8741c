import os
import shutil
import subprocess
import sys

import pytest

from ctxtop import __version__
from ctxtop.cli.parsers import COMMANDS, HOOKS, build_parser
from tests.builder import Transcript


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["report", "--nonsense"], "--nonsense"),
        (["report", "--demo", "--window", "wide"], "--window"),
        (["report", "--demo", "--set", "bash-cap"], "LEVER=VALUE"),
        (["report", "--demo", "--set", "bash-kap=1"], "--set bash-kap"),
        (["report"], "no transcripts"),
        (["reprot"], "did you mean `ctxtop report`?"),
        (["flet", "--all"], "did you mean `ctxtop fleet`?"),
        (["report", __file__], "not a Claude Code transcript"),
    ],
)
def test_a_bad_call_is_one_line_and_exit_2(ctxtop, args, named):
    status, out, err = ctxtop(*args)
    assert (status, out, err.count("\n")) == (2, "", 1) and named in err


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("--demo --dir x", "--dir"),
        ("board --demo --client codex -f text", "--client"),
        ("report --demo --dir x", "--dir"),
        ("board -f json --set bash-cap=900", "--set"),
        ("explain --set bash-cap=900", "--set"),
        ("explain firehose --client codex", "--client"),
        ("saved --client codex", "--client"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(ctxtop, line, option):
    status, out, err = ctxtop(*line.split())
    assert (status, out, option in err) == (2, "", True)


def test_shared_options_may_come_before_the_command(ctxtop, tmp_path):
    t = Transcript("abc123")
    t.reply()
    t.write(tmp_path)
    assert "abc123" in ctxtop("--dir", tmp_path, "ls")[1]


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - HOOKS))
def test_a_choice_may_be_typed_in_capitals(command):
    actions = [action for action in build_parser(command)._actions if action.choices]
    typed = [[(action.type or str)(choice.upper()) for choice in action.choices] for action in actions]
    assert typed == [list(action.choices) for action in actions]


def test_version():
    done = subprocess.run([sys.executable, "-m", "ctxtop", "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"ctxtop {__version__}\n")


def test_a_report_loads_neither_the_screen_nor_the_network():
    code = (
        "import sys, ctxtop.cli; ctxtop.cli.main(['report', '--demo']); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.split()
    assert "ctxtop.analysis.levers" in loaded and not {"textual", "watchfiles", "socket"} & set(loaded)


@pytest.mark.skipif(not (os.path.exists("/dev/full") and shutil.which("sh")), reason="needs sh and /dev/full")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('"$0" -m ctxtop explain >/dev/full', "No space left"),
        ('"$0" -m ctxtop report --demo -f json >/dev/full', "No space left"),
        ('"$0" -m ctxtop explain >&-', "standard output is closed"),
    ],
)
def test_output_that_cannot_be_written_is_one_line_and_exit_2(line, cause):
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr


@pytest.mark.skipif(os.name == "nt", reason="a closed pipe raises another error there")
def test_a_failed_check_still_fails_when_its_reader_has_gone(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    t = Transcript()
    t.reply()
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ctxtop", "check", t.write(tmp_path), "--max-peak", "1"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.skipif(os.name == "nt", reason="a folder in use cannot be removed there")
def test_a_removed_working_folder_is_named(ctxtop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    status, _, err = ctxtop("report")
    assert status == 2 and "working folder no longer exists" in err


@pytest.mark.skipif(os.name == "nt", reason="a closed pipe raises another error there")
def test_a_command_finishes_its_work_after_its_reader_has_gone(tmp_path):
    code = """
import sys, ctxtop.cli, ctxtop.cli.explain

def run(args):
    print("long " * 100_000)
    print("a remark", file=sys.stderr)
    open("finished", "w").close()
    return 1

ctxtop.cli.explain.run = run
sys.exit(ctxtop.cli.main())
"""
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-c", code, "explain"], stdout=writer, stderr=writer, cwd=tmp_path)
    os.close(writer)
    assert done.returncode == 1 and (tmp_path / "finished").exists()


@pytest.mark.parametrize("line", ["cost --window 200k", "ls --set bash-cap=256", "explain --dir ."])
def test_an_option_that_could_not_change_the_answer_is_refused(ctxtop, line):
    status, _, err = ctxtop(*line.split())
    assert status == 2 and line.split()[1] in err
