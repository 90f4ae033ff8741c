"""Pick the command, parse its arguments, and turn a user's mistake into one line and exit 2."""

import errno
import io
import os
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

from ctxtop.cli.output import redacted_stderr, remark
from ctxtop.cli.parsers import COMMANDS, HOOKS, build_parser
from ctxtop.core.messages import Message, UserError, message, public

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Pipe(io.FileIO):
    """Output whose reader may leave early, as `head` does.

    The rest of the output is dropped, and the command still finishes its work and gives its true exit status.
    """

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != (errno.EINVAL if os.name == "nt" else errno.EPIPE):
                raise
            return memoryview(data).nbytes


def prepare_streams() -> None:
    """Make sure that neither a character nor a closed pipe can stop a command half-way."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            continue
        if stream.isatty():
            stream.reconfigure(errors="replace")
            continue
        pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
        # Windows would encode a pipe in its legacy code page.
        encoding = "utf-8" if os.name == "nt" else stream.encoding
        setattr(sys, name, io.TextIOWrapper(pipe, encoding, "replace", line_buffering=name == "stderr"))


def dispatch(argv: list[str]) -> int:
    # This looks at the raw arguments, so that an error in parsing them is redacted too.
    with redacted_stderr() if "--redact" in argv else nullcontext():
        return _run(argv)


def _run(argv: list[str]) -> int:
    command, rest = _split(argv)
    try:
        if sys.stdout is None:
            raise UserError(public("standard output is closed"))
        args = build_parser(command).parse_args(rest)
        status: int = args.run(args)
        sys.stdout.flush()
    except UserError as error:
        text = error.args[0] if isinstance(error.args[0], Message) else str(error)
        remark(text if command else text + _suggestion(argv))
        return 2
    except OSError as error:
        _drop_output()
        reason = public(error.strerror) if error.strerror else str(error)
        remark(message("{file}: {reason}", file=error.filename, reason=reason) if error.filename else reason)
        return 2
    except KeyboardInterrupt:
        return 130
    return status


def _drop_output() -> None:
    """Discard output that cannot be written, since Python would try again at exit and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _suggestion(argv: list[str]) -> str:
    """Suggest the nearest command, since a mistyped one has been taken for a session's id."""
    from difflib import get_close_matches

    near = get_close_matches(argv[0], COMMANDS, 1, 0.7) if argv else []
    return f"; did you mean `ctxtop {near[0]}`?" if near else ""


def _split(argv: list[str]) -> tuple[str | None, list[str]]:
    """Return the command and its arguments. Shared options may come first: `ctxtop --dir X ls`."""
    at = 0
    while at < len(argv) and argv[at].partition("=")[0] in ("--dir", "--client", "--window", "--set"):
        at += 1 if "=" in argv[at] else 2
    if at < len(argv) and argv[at] in COMMANDS and argv[at] not in HOOKS:
        return argv[at], argv[:at] + argv[at + 1 :]
    return None, argv
