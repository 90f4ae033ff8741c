"""Reads and writes Claude Code's settings file, with a backup and a lock."""

import itertools
import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ctxtop.changes import json_text
from ctxtop.core.files import write_atomically
from ctxtop.core.messages import UserError

_NO_SETTINGS = "{}\n"
_LOCK_WAIT_SECONDS = 30


def settings_path(claude_dir: str) -> Path:
    """Return the settings file of a folder. ctxtop reads a list of folders, but Claude Code takes one."""
    parts = [os.path.expanduser(part.strip()) for part in re.split(f"[,;{os.pathsep}]", claude_dir)]
    looks_like_list = "," in claude_dir or (len(parts) > 1 and any(map(os.path.isdir, parts)))
    if looks_like_list and not os.path.isdir(claude_dir):
        raise UserError(f"CLAUDE_CONFIG_DIR is a list ({claude_dir}): set it to the one folder to change")
    return Path(claude_dir, "settings.json").absolute()


def read_settings(path: Path) -> str | None:
    """Return the file's text, or None if there is no file. Raise `UserError` unless it is safe to edit."""
    try:
        text = path.read_bytes().decode()
        values = json_text.parse(as_json(text))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8, so nothing was changed") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON, so nothing was changed: {error}") from error
    if not isinstance(values, dict):
        raise UserError(f"{path} does not hold a JSON object, so nothing was changed")
    return text


def as_json(text: str | None) -> str:
    """Return the text, or an empty object for a file that is blank or missing."""
    return text if text and text.strip("\ufeff \t\r\n") else _NO_SETTINGS


def write_settings(path: Path, text: str | None) -> None:
    """Write the text to the file, or to the file that it links to. None deletes the file."""
    if text is None:
        os.unlink(os.path.realpath(path))
        return
    is_new = not path.exists()
    make_folder(path.parent)
    write_atomically(path, text.encode(errors="surrogateescape"), private=True)
    if is_new:
        hand_over(path)


def back_up(path: Path, text: str) -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S")
    suffixes = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    names = (path.with_name(f"{path.name}.ctxtop-{stamp}{suffix}.bak") for suffix in suffixes)
    backup = next(name for name in names if not os.path.lexists(name))
    write_atomically(backup, text.encode(), private=True)
    hand_over(backup)
    return backup


def backups(path: Path) -> list[Path]:
    """Return the backups of a settings file, oldest first."""
    return sorted(path.parent.glob(f"{path.name}.ctxtop-*.bak"), key=lambda backup: backup.stem)


@contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    """Wait until no other ctxtop is writing. SQLite's lock is portable, and ends with its process."""
    make_folder(state_dir)
    path = state_dir / "setup.lock"
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS)) as lock:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
            hand_over(path)
            yield
    except sqlite3.Error as error:
        raise UserError(f"cannot lock {path}, so nothing was changed: {error}") from error


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        hand_over(folder)


def hand_over(made: Path) -> None:
    """Give a file that root made in a user's folder to that user, who could not read it otherwise."""
    if os.name == "posix" and os.geteuid() == 0 and made.exists() and (folder := made.parent.stat()).st_uid:
        os.chown(made, folder.st_uid, folder.st_gid, follow_symlinks=False)
