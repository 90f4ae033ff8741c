"""The plugin's `/ctxtop` command, which shows the context and the advice without sending a request."""

import os
import time
from pathlib import Path
from typing import Any

from ctxtop.cli.options import users_context
from ctxtop.draw.text import one_line
from ctxtop.ledger.session import read_session
from ctxtop.store.discovery import short_id
from ctxtop.views.now import outlook
from ctxtop.views.session import analyse


def answer(event: dict[str, Any]) -> dict[str, str] | None:
    if event["command_name"] not in ("ctxtop", "ctxtop:ctxtop"):
        return None
    # The reason for blocking a command is shown to the user, and never enters the context.
    return {"decision": "block", "reason": "\n".join(_summary(event["transcript_path"]))}


def _summary(transcript: str) -> list[str]:
    context = users_context()
    session = read_session(Path(transcript), context) if os.path.exists(transcript) else None
    if not (session and session.main.turns):
        return ["No request yet. `ctxtop plan`, in a terminal, says what would cut your bill."]
    now = outlook(session.main, len(session.main.turns), time.time())
    return [
        one_line(analyse(session, context.settings).verdict),
        f"Advice: {now.advice}. {now.reason}",
        f"Next: `ctxtop {one_line(short_id(session.id))}`, in another terminal, shows all of it live.",
    ]
