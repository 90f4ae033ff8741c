import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from ctxtop.cli import main
from ctxtop.render.saving import default_name
from tests.builder import Transcript
from tests.render.samples import checked, eventful, report_of


@pytest.fixture
def transcript(claude_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return eventful("3f2a9c1e-0000").write(claude_dir / "projects" / "app")


def test_a_session_is_the_newest_a_path_or_an_ids_prefix(ctxtop, transcript):
    outputs = {ctxtop("report", *name) for name in ((), (transcript,), ("3f2a",), ("-o", "-"))}
    ((status, out, err),) = outputs
    assert (status, err) == (0, "")
    assert out.startswith("Fix the retry test\n")


def test_full_unfolds_the_other_tables(ctxtop, transcript):
    brief, full = (ctxtop("report", *option)[1] for option in ((), ("--full",)))
    assert "`--full`: The conversation, What filled the context, All levers, Tiers." in brief
    assert "── All levers" in full and "--full" not in full


def test_the_demo_needs_no_transcripts(ctxtop):
    assert checked(ctxtop("report", "--demo", "-f", "json")[1], "report")["findings"]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("r.txt", b"Fix"),
        ("r.md", b"## Fix"),
        ("R.HTML", b"<!doctype"),
        ("r.json", b"{"),
        ("r.csv", b"thread,"),
        ("r.png", b"\x89PNG"),
    ],
)
def test_the_suffix_picks_the_format_and_a_report_may_be_written_again(
    ctxtop, transcript, tmp_path, name, start
):
    for _ in range(2):
        assert ctxtop("report", "-o", name) == (0, "", f"ctxtop: wrote {name}\n")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_format_goes_with_a_suffix_that_names_none(ctxtop, transcript, tmp_path):
    ctxtop("report", "-f", "json", "-o", "out")
    assert json.loads((tmp_path / "out").read_bytes())["schema"] == 1


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("-o", "r.pdf"), "cannot tell the format"),
        (("-o", "r.html", "-f", "json"), "does not go with"),
        (("-o", "missing/r.html"), "folder does not exist"),
        (("-o", ".", "-f", "md"), "is a folder"),
        (("-o", "r" * 300 + ".md"), "cannot write"),
        (("-o", "new.jsonl", "-f", "json"), "transcript"),
        (("-f", "pdf"), "invalid choice"),
        (("--demo", "3f2a"), "takes no SESSION"),
    ],
)
def test_a_bad_call_is_one_line_and_writes_nothing(ctxtop, transcript, tmp_path, args, cause):
    status, out, err = ctxtop("report", *args)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("how", ["itself", "copy", "link"])
def test_a_transcript_is_never_overwritten(ctxtop, transcript, tmp_path, how):
    target, before = tmp_path / "saved.json", transcript.read_bytes()
    if how == "itself":
        target = transcript
    elif how == "copy":
        target.write_bytes(before)
    else:
        with suppress(OSError):
            target.symlink_to(transcript)
        if not target.is_symlink():  # Wine makes none, and raises no error.
            pytest.skip("no symbolic links")
    assert ctxtop("report", "-f", "json", "-o", target)[0] == 2
    assert target.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="no /dev/fd")
def test_a_descriptor_is_appended_to_and_a_pipe_written_to(ctxtop, transcript, tmp_path):
    report, notes = ctxtop("report", "-f", "md")[1], tmp_path / "notes.md"
    notes.write_text("Before\n")
    with notes.open("ab") as file:
        (tmp_path / "link").symlink_to(f"/dev/fd/{file.fileno()}")
        for name in (f"/dev/fd/{file.fileno()}", "link"):
            assert ctxtop("report", "-f", "md", "-o", name) == (0, "", "")
    assert notes.read_text(encoding="utf-8") == f"Before\n{report}{report}"

    os.mkfifo("pipe.md")
    with open(os.open("pipe.md", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe, ThreadPoolExecutor() as pool:
        with open("pipe.md", "wb"):  # so that the reader waits
            os.set_blocking(pipe.fileno(), True)
            read = pool.submit(pipe.read)
            assert ctxtop("report", "-o", "pipe.md") == (0, "", "")
        assert read.result().decode() == report
    assert ctxtop("report", "-o", os.devnull) == (0, "", "")
    assert "cannot write" in ctxtop("report", "-o", "/dev/fd/999")[2]
    with transcript.open("ab") as file:
        assert "transcript" in ctxtop("report", "-o", f"/dev/fd/{file.fileno()}")[2]


def test_a_failed_write_leaves_the_old_report(ctxtop, transcript, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "r.md").write_text("old")
    monkeypatch.setattr(os, "replace", full)
    assert ctxtop("report", "-o", "r.md") == (2, "", "ctxtop: cannot write r.md: No space left on device\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_png_goes_to_a_pipe_but_not_to_a_terminal(transcript, capsysbinary, monkeypatch):
    assert main(["report", "-f", "png"]) == 0
    assert capsysbinary.readouterr().out.startswith(b"\x89PNG")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["report", "-f", "png"]) == 2
    assert capsysbinary.readouterr().out == b""


def test_text_takes_the_terminals_width_and_encoding(transcript, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["report"]) == 0
    text = sys.stdout.buffer.getvalue().decode()
    assert max(map(len, text.splitlines())) == 60
    assert "~$" in text
    assert "?" not in text


def test_a_default_name_comes_from_the_id_and_is_safe():
    assert default_name(report_of(eventful("3f2a.9c1e 77")), "html") == "ctxtop-3f2a9c1e.html"


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_warm_fleet_loads_no_other_format(transcript, format):
    script = "import sys; from ctxtop.cli import main; main(); print(*sys.modules)"
    for _ in range(2):
        run = subprocess.run(
            [sys.executable, "-c", script, "fleet", "--all", "-f", format], capture_output=True, check=True
        )
    loaded = set(run.stdout.splitlines()[-1].decode().split())
    assert f"ctxtop.render.formats.{format}" in loaded
    assert not loaded & {
        "PIL",
        "html",
        "csv",
        "rich",
        "ctxtop.analysis.levers",
        "ctxtop.analysis.rules",
        "ctxtop.views.redaction.redact",
    }


@pytest.mark.parametrize("command", [("report",), ("fleet", "--all")])
@pytest.mark.parametrize("format", ["md", "html"])
def test_a_lever_that_loses_money_is_not_recommended(ctxtop, claude_dir, command, format):
    t = Transcript()
    t.bash("make", tokens=100)
    t.bash("make docs", tokens=50_000, error=True)
    t.bash("make", tokens=100)
    t.idle(3)
    t.write(claude_dir / "projects" / "app")
    out = ctxtop(*command, "-f", format)[1]
    assert "ctxtop setup cache-ttl" not in out
    assert "as it would lose money: cache-ttl." in out


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_can_read_a_report(ctxtop, tmp_path, exists):
    target = tmp_path / "report.html"
    if exists:
        target.touch()
        target.chmod(0o664)
    assert ctxtop("report", "--demo", "-o", target)[0] == 0
    assert target.stat().st_mode & 0o777 == 0o600
