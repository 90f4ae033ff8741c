"""Sends alerts beyond the terminal: to the desktop, and to the user's own command."""

import html
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import orjson

from ctxtop.core.messages import UserError
from ctxtop.draw.text import one_line
from ctxtop.live.alerts import Alert

_TIMEOUT_SECONDS = 10
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
# Windows only shows a toast from a registered program, so this one goes out under PowerShell's name.
_POWERSHELL = r"""
$ErrorActionPreference = 'Stop'
$m = [Windows.UI.Notifications.ToastNotificationManager,Windows.UI.Notifications,ContentType=WindowsRuntime]
$xml = $m::GetTemplateContent('ToastText02')
$texts = $xml.GetElementsByTagName('text')
$null = $texts.Item(0).AppendChild($xml.CreateTextNode($env:CTXTOP_ALERT_TITLE))
$null = $texts.Item(1).AppendChild($xml.CreateTextNode($env:CTXTOP_ALERT_MESSAGE))
$program = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$m::CreateToastNotifier($program).Show([Windows.UI.Notifications.ToastNotification]::new($xml))
"""


def has_desktop() -> bool:
    return sys.platform in ("darwin", "win32") or shutil.which("notify-send") is not None


def show_on_desktop(alert: Alert) -> None:
    """Show a notification. Its texts are passed as data, so they are never read as a script or markup."""
    title, message = f"ctxtop: {one_line(alert.title)}", one_line(alert.message)
    if sys.platform == "darwin":
        _run("osascript", ["osascript", "-e", _APPLESCRIPT, title, message])
    elif sys.platform == "win32":
        # The whole path is given because Windows would look in the working folder first.
        folder = os.environ.get("SYSTEMROOT", r"C:\Windows")
        program = rf"{folder}\System32\WindowsPowerShell\v1.0\powershell.exe"
        command = [program, "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
        _run("PowerShell", command, variables={"CTXTOP_ALERT_TITLE": title, "CTXTOP_ALERT_MESSAGE": message})
    else:
        body = html.escape(message, quote=False).replace("\\", "\\\\")
        _run("notify-send", ["notify-send", "--app-name=ctxtop", "--", title, body])


def run_command(command: str, alert: Alert) -> None:
    """Run the command in a shell, with the alert as one line of JSON on its standard input."""
    session = alert.session
    record = {
        "schema": 1,
        "kind": alert.kind,
        "time": datetime.fromtimestamp(alert.at, UTC).isoformat(timespec="seconds").replace("+00:00", "Z"),
        "message": one_line(alert.message),
        "session": session and session.id,
        **{name: session and one_line(str(getattr(session, name))) for name in ("title", "project", "path")},
    }
    _run("alert_command", command, orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


def _run(
    name: str, command: str | list[str], data: bytes = b"", variables: dict[str, str] | None = None
) -> None:
    """Run a command apart from the terminal, so that it cannot write on the screen."""
    try:
        status = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=data,
            env=os.environ | (variables or {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ).returncode
    except subprocess.TimeoutExpired:
        raise UserError(f"{name} was stopped after {_TIMEOUT_SECONDS} seconds") from None
    except OSError as error:
        raise UserError(f"cannot run {name}: {error.strerror}") from error
    if status:
        raise UserError(f"{name} failed with exit code {status}")
