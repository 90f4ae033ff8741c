"""Where a report may be written, and under what name."""

import os
import re
from contextlib import suppress
from pathlib import Path
from stat import S_IRWXU, S_ISCHR, S_ISFIFO

from ctxtop.clients.registry import holds_sessions
from ctxtop.core.files import write_atomically
from ctxtop.core.messages import UserError, message, public
from ctxtop.render import FORMATS, Report, kind_of

# Each line of a transcript is an object with a `type`. ctxtop's own JSON opens with a line of one brace.
_TRANSCRIPT = re.compile(rb'^\{"[^\n]*"(?:type|parentUuid)": ?["n]', re.MULTILINE)
_MOST_LINKS = 40


def format_of(path: str | os.PathLike[str]) -> str | None:
    suffix = Path(path).suffix.lower()
    return next((name for name, format in FORMATS.items() if suffix in format.suffixes), None)


def default_name(report: Report, format: str, redacted: bool = False) -> str:
    """Return a name such as `ctxtop-3f2a9c1e.html`. A redacted report's has nothing of the session's id."""
    session = None if redacted else getattr(report, "session", None)
    stem = re.sub(r"[^A-Za-z0-9]", "", session.id)[:8] if session else ""
    return f"ctxtop-{stem or kind_of(report)}{FORMATS[format].suffixes[0]}"


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Say whether a path is an open descriptor, a pipe or a device. These are written to, never replaced."""
    mode = os.stat(path).st_mode if os.path.exists(path) else 0
    return S_ISFIFO(mode) or S_ISCHR(mode) or _descriptor(path) is not None


def write_stream(path: str, data: bytes, binary: bool) -> None:
    """Write to a stream. A descriptor is not opened again, as that would empty a file given with `>>`."""
    descriptor = _descriptor(path)
    try:
        with open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as stream:
            if binary and stream.isatty():
                raise _refusal(path, "it is a terminal, which shows no picture")
            stream.write(data)
    except BrokenPipeError:
        raise  # the reader has had enough
    except OSError as error:
        raise _refusal(path, error.strerror) from error


def check_target(path: str | os.PathLike[str], streams: bool = False) -> None:
    """Raise UserError for a path that `save` would refuse. With `streams`, allow a stream."""
    if "\0" in os.fspath(path):
        raise _refusal(path, "that is no file name")
    target = os.path.realpath(path)
    if streams and is_stream(path):
        if os.path.isfile(target) and _holds_a_transcript(target):
            raise UserError(message("will not write {file}: it leads to a transcript", file=path))
        return
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise _refusal(path, "it is a folder")
    if not os.path.isdir(os.path.dirname(target)):
        raise _refusal(path, "its folder does not exist")
    if _descriptor(path) is not None or (os.path.exists(target) and not os.path.isfile(target)):
        raise _refusal(path, "it is not a regular file")
    if holds_sessions(Path(target)) or _holds_a_transcript(target):
        raise UserError(message("will not write {file}: it is a transcript, or named like one", file=path))
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise _refusal(path, "it is read-only")


def save(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a report that only its owner can read, as the clients write transcripts. Raise UserError.

    It is written whole or not at all, and never over a transcript.
    """
    check_target(path)
    try:
        with suppress(FileNotFoundError):  # A file that is replaced would keep its permissions.
            os.chmod(path, os.stat(path).st_mode & S_IRWXU)
        write_atomically(path, data, private=True)
    except OSError as error:
        raise _refusal(path, error.strerror) from error


def _refusal(path: str | os.PathLike[str], reason: str | None) -> UserError:
    return UserError(message("cannot write {file}: {reason}", file=path, reason=public(str(reason))))


def _descriptor(path: str | os.PathLike[str]) -> int | None:
    """Return the descriptor that a path names: 1 for `/dev/fd/1`, or for a link to it like `/dev/stdout`."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if re.fullmatch("[0-9]{1,9}", name) and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _holds_a_transcript(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return _TRANSCRIPT.search(file.read(65_536)) is not None
    except OSError:
        return False
