"""The options of the commands that write a report, and the writing."""

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ctxtop.cli.options import roots_of
from ctxtop.cli.output import real_stderr, remark
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError, message, public
from ctxtop.render import FORMATS, Report, render
from ctxtop.render.commands import Commands

_PLAIN_GLYPHS = str.maketrans("≈≥·…─–→◆×▲▁▂▃▄▅▆▇█", "~>|~-->Cx!__..::##")


def add_export_options(parser: argparse.ArgumentParser, formats: Sequence[str] = tuple(FORMATS)) -> None:
    parser.set_defaults(formats=formats, full=False)
    parser.add_argument("-f", "--format", choices=formats, help="default: by the suffix of -o, else text")
    parser.add_argument("-o", "--output", metavar="FILE", help="write to this file, not to standard output")
    parser.add_argument(
        "--redact", action="store_true", help="replace every path, command, prompt and name by a placeholder"
    )


def add_full_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="also show the tables that are folded away")


def chosen_format(args: argparse.Namespace) -> str:
    """Return the format to write, or raise UserError if it cannot be. Call this before any slow work."""
    format = _format_for_output(args)
    if args.full and format not in ("text", "md", "html"):
        raise UserError(
            public(f"--full unfolds tables in text, Markdown and HTML, not {FORMATS[format].label}")
        )
    return format


def _format_for_output(args: argparse.Namespace) -> str:
    if args.output in (None, "-"):
        if args.format == "png" and sys.stdout.isatty():
            raise UserError(public("a PNG cannot be shown in a terminal: add -o FILE.png"))
        return str(args.format or "text")
    from ctxtop.render.saving import check_target, format_of, is_stream

    check_target(args.output, streams=True)
    by_suffix = format_of(args.output)
    if args.format and by_suffix and args.format != by_suffix:
        raise UserError(public(f"-f {args.format} does not go with the suffix of the file after -o"))
    format = args.format or by_suffix or ("text" if is_stream(args.output) else None)
    if format not in args.formats:
        suffixes = ", ".join(FORMATS[name].suffixes[0] for name in args.formats)
        if format:
            raise UserError(public(f"this command writes no {FORMATS[format].label}, only {suffixes}"))
        raise UserError(
            message(
                "cannot tell the format of {file}: end it in one of {suffixes}, or add -f",
                file=args.output,
                suffixes=public(suffixes),
            )
        )
    return str(format)


def commands_of(args: argparse.Namespace, context: Context) -> Commands:
    """Return what a report needs in order to offer commands that find the same sessions."""
    folders = [word for folder in args.dir for word in ("--dir", os.path.abspath(os.path.expanduser(folder)))]
    chosen = ["--all"] if getattr(args, "all", False) else []
    for option in ("since", "until", "project", "client"):
        if value := getattr(args, option, None):
            chosen.append(f"--{option}={value}")
    return Commands(tuple(roots_of(args, context)), tuple(folders), tuple(chosen))


def emit(args: argparse.Namespace, report: Report, commands: Commands | None = None) -> None:
    write(args, rendered(args, report, commands=commands))


def rendered(args: argparse.Namespace, report: Report, **options: Any) -> bytes:
    width = terminal_width() if args.output in (None, "-", "/dev/stdout") else 100
    return render(report, chosen_format(args), redacted=args.redact, width=width, full=args.full, **options)


def write(args: argparse.Namespace, data: bytes) -> None:
    format = chosen_format(args)
    if args.output not in (None, "-"):
        from ctxtop.render.saving import is_stream, save, write_stream

        if is_stream(args.output):
            write_stream(args.output, data, binary=format == "png")
        else:
            save(args.output, data)
            remark(message("wrote {file}", file=args.output))
    elif format == "text":
        print_text(data.decode())
    else:
        sys.stdout.buffer.write(data)


def terminal_width() -> int:
    """Return the terminal's width. If the output is piped to a pager, standard error still has it."""
    fallback = 100
    with suppress(OSError, ValueError):
        fallback = os.get_terminal_size(real_stderr().fileno()).columns or fallback
    return max(shutil.get_terminal_size((fallback, 24)).columns, 20)


def print_text(text: str) -> None:
    """Print a report. If the encoding lacks `≈`, use `~`: the usual `?` means unknown in a report."""
    if not sys.stdout.encoding.lower().startswith("utf"):
        text = text.translate(_PLAIN_GLYPHS)
    sys.stdout.write(text)
