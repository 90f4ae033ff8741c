"""`ctxtop brief`: what a compaction must keep, or what a fresh session needs."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ctxtop.cli.options import add_options, add_session, context_of, session_path
from ctxtop.cli.output import remark
from ctxtop.core.messages import UserError, public

if TYPE_CHECKING:
    from ctxtop.clients.base import Client


def configure(parser: argparse.ArgumentParser) -> None:
    add_session(parser)
    parser.add_argument(
        "--handoff", action="store_true", help="print what a fresh session needs, in Markdown"
    )
    parser.add_argument(
        "--leave",
        action="store_true",
        help="give the hand-off to the next session that you start in its project",
    )
    parser.add_argument(
        "--redact", action="store_true", help="replace every name and quote with a placeholder"
    )
    add_options(parser, window=False, dials=False)


def run(args: argparse.Namespace) -> int:
    from ctxtop.clients.registry import CLIENTS
    from ctxtop.hooks.handoff import leave
    from ctxtop.ledger.session import read_session
    from ctxtop.store.discovery import short_id
    from ctxtop.views.brief.text import brief_text, handoff_text
    from ctxtop.views.brief.work import work_at
    from ctxtop.views.redaction.redact import redact

    if args.leave and args.redact:
        raise UserError(
            public("give --leave or --redact, not both: a session cannot use a redacted hand-off")
        )
    context = context_of(args)
    session = read_session(session_path(args, context), context)
    client = CLIENTS[session.client]
    if args.leave and not args.session and not _is_current_project(session.project):
        raise UserError(
            f"no session ran in this folder, so nothing was left. The newest ran in {session.project}: "
            f"to hand that one off, run `ctxtop brief {short_id(session.id)} --leave`"
        )
    if args.leave and not client.advice.takes_brief:
        raise UserError(f"{client.title} cannot pick a hand-off up: paste what --handoff prints")
    work = redact(work_at(session)) if args.redact else work_at(session)
    text = handoff_text(work) if args.handoff or args.leave else brief_text(work)
    print(text, flush=True)
    if args.leave:
        remark(leave(session.project, text, session.path))
    elif sys.stdout.isatty():
        remark(public(f"next: {_next_step(client, args.handoff)}"))
    return 0


def _is_current_project(project: str) -> bool:
    return bool(project) and Path.cwd().resolve().is_relative_to(Path(project).resolve())


def _next_step(client: "Client", is_handoff: bool) -> str:
    advice = client.advice
    if is_handoff:
        return f"type {advice.clear} and paste this" + (", or add --leave" if advice.takes_brief else "")
    if advice.takes_brief:
        return (
            f"paste this after {advice.compact}, or run `ctxtop setup brief` to give it to every compaction"
        )
    return f"send this as a prompt, then type {advice.compact}"
