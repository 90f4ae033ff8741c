"""The UserPromptSubmit hook: hold a prompt back once if it would rewrite a large cold cache."""

from __future__ import annotations

import json
import os
import time

from ctxtop.clients.claude.recent_usage import is_working, recent_usage, tail_of
from ctxtop.core.hook_logs import COLD_WARNING, OCCASIONS, last_pings
from ctxtop.draw import units
from ctxtop.hooks.event import is_attended, project_of
from ctxtop.hooks.models import write_usd

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FLUSH_SECONDS = 0.5
_NOT_PROMPTS = ("/", "!", "<", "Another Claude session sent", "A peer session sent")
_FIRED = b'"scheduled_task_fire"'


def parse_usd(text: str) -> float:
    """Return the dollars in the text, or raise ValueError."""
    if text.isdecimal():
        return int(text)
    from ctxtop.core.numbers import parse_decimal

    return parse_decimal(text.removeprefix("$"))


def answer(event: dict[str, Any], over_usd: float, now: float) -> dict[str, str] | None:
    if not _is_typed(event) or not is_attended():
        return None
    recent, session = recent_usage(event["transcript_path"]), str(event["session_id"])
    if recent.just_compacted or not (recent.cache_seconds and (last := recent.replied_at)):
        return None
    if now - last <= recent.cache_seconds or not is_attended(recent.entrypoint):
        return None
    if now - last_pings(session).get(session, 0) <= recent.cache_seconds:
        return None
    if any(warned > last for warned in OCCASIONS.times(COLD_WARNING, session)):
        return None
    tokens = recent.contexts[-1]
    usd = write_usd(tokens, recent.model, recent.fast, recent.cache_seconds, now)
    if usd is None or usd <= over_usd:
        return None
    # A prompt typed while a turn goes on only joins a request that is sent anyway.
    if is_working(recent.tail, now - recent.cache_seconds) or _is_scheduled(event, recent.tail):
        return None
    # Log it first: a warning that cannot be remembered would hold the prompt back every time.
    OCCASIONS.add(COLD_WARNING, session)
    lines = (
        f"ctxtop: the cache is cold, so this prompt rewrites {units.tokens(tokens)} tokens: "
        f"{units.about_dollars(usd)} at list price.",
        "Cheaper, for new work: /clear.",
        f"Cheaper, with the gist kept: `ctxtop brief {session[:8]} --leave` in a terminal, then /clear.",
        "/compact pays about this much once, and makes every later turn cheaper.",
        "To go on as you are, send the prompt again.",
    )
    return {"decision": "block", "reason": "\n".join(lines)}


def _is_typed(event: dict[str, Any]) -> bool:
    """Return whether the user sent an ordinary prompt. Anything else could be lost if it were held back."""
    if event.get("agent_id") or event.get("source", "user") != "user":
        return False
    # Not every client gives the source. It wraps its own notices in a tag, as it does pasted text.
    prompt = event["prompt"].lstrip()
    return prompt.startswith("<pasted_content") or not prompt.startswith(_NOT_PROMPTS)


def _is_scheduled(event: dict[str, Any], tail: bytes) -> bool:
    """Return whether a timer sent the prompt. Only the transcript tells, and it is written a moment late."""
    prompt = json.dumps(event["prompt"], ensure_ascii=False).encode(errors="replace")
    if b'"prompt":' + prompt in tail:
        return True
    has_timers = any(sign in tail for sign in (_FIRED, b'"CronCreate","input"', b'"ScheduleWakeup","input"'))
    if not (has_timers or os.path.exists(os.path.join(project_of(event), ".claude", "scheduled_tasks.json"))):
        return False
    time.sleep(_FLUSH_SECONDS)
    tail = tail_of(event["transcript_path"])
    return tail.rfind(_FIRED) > tail.rfind(b'"usage"')
