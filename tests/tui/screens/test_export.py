import json
import threading

import pytest

from ctxtop.tui.screens import export
from ctxtop.tui.screens.export import ExportBox
from ctxtop.tui.widgets.box import Dialog
from tests.builder import Transcript
from tests.tui.screens.stage import piloted, report_of, staged


@pytest.fixture
def dialog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    t = Transcript()
    t.user()
    t.read("secret_name.py", tokens=12_000)
    t.reply()
    return Dialog(ExportBox(report_of(t)))


@piloted
async def test_enter_writes_html_into_the_working_folder_and_says_where(dialog, tmp_path):
    async with staged(dialog) as app:
        await app.survives_every_size()
        await app.press("enter")
        await app.until(lambda: app.said)
        assert app.said == [str(tmp_path / "ctxtop-session.html")] and app.screen is not dialog
    assert "secret_name.py" in (tmp_path / "ctxtop-session.html").read_text(encoding="utf-8")


@piloted
async def test_another_format_redacted(dialog, tmp_path):
    async with staged(dialog) as app:
        await app.click("JSON")
        await app.press("R", "enter")
        await app.until(lambda: app.said)
    text = (tmp_path / "ctxtop-session.json").read_text(encoding="utf-8")
    assert json.loads(text)["totals"]["requests"] == 2 and "secret_name" not in text


@piloted
async def test_only_a_yes_replaces_a_file(dialog, tmp_path):
    old = tmp_path / "ctxtop-session.html"
    old.write_text("mine")
    async with staged(dialog, size=(40, 10)) as app:
        for refusal in ("enter", "n", "escape", "down"):
            await app.press("home", "enter")
            assert "Replace it?" in app.text
            await app.press(refusal)
            assert "Replace it?" not in app.text and old.read_text() == "mine"
        await app.press("home", "enter", "y")
        await app.until(lambda: app.said)
    assert b"<html" in old.read_bytes()


@piloted
async def test_a_typed_name_picks_its_format_and_a_bad_one_is_explained(dialog, tmp_path):
    async with staged(dialog) as app:
        await app.press("/", "ctrl+u", *"q/a.csv", "enter", "enter")
        assert "its folder does not exist" in app.text
        (tmp_path / "q").mkdir()
        await app.press("enter")
        await app.until(lambda: app.said)
    assert (tmp_path / "q/a.csv").read_bytes() == export.render(dialog.box.report, "csv")


@pytest.mark.parametrize("cancel", [True, False])
@piloted
async def test_what_happens_while_it_renders_is_respected(dialog, tmp_path, monkeypatch, cancel):
    go_on = threading.Event()
    monkeypatch.setattr(export, "render", lambda *args, **options: go_on.wait(10) and b"report")
    async with staged(dialog) as app:
        await app.press("enter")
        if cancel:
            await app.press("escape")
        else:
            (tmp_path / "ctxtop-session.html").write_text("mine")
        go_on.set()
        await (app.pilot.pause(0.1) if cancel else app.until("Replace it?"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ([] if cancel else ["mine"])


@piloted
async def test_a_failure_is_shown_in_the_dialog(dialog, monkeypatch):
    monkeypatch.setattr(export, "render", lambda *args, **options: 1 / 0)
    async with staged(dialog) as app:
        await app.press("enter")
        await app.until("ZeroDivisionError")
        assert app.screen is dialog
