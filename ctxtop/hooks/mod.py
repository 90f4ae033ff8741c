"""Answer the mod's questions: which of its parts are on, and what to do during a break.

The switches are read again for each question, so a part that is switched off sends no more requests.
"""

import os
import time
from glob import escape, glob
from typing import Any

from ctxtop.changes import plugin
from ctxtop.clients.claude.recent_usage import (
    RecentUsage,
    context_after_compaction,
    last_request_start,
    recent_usage,
)
from ctxtop.core import breaks, hook_logs
from ctxtop.core.hook_logs import OCCASIONS
from ctxtop.core.unchecked import at, table_in, text_of
from ctxtop.hooks import folders

ModReply = dict[str, object]

_TOO_LATE_SECONDS = 10
"""Nothing is sent this close to the cache's expiry, as happens when the computer has slept."""
_MIN_HIT_SHARE = 0.9
"""A ping that reads less than this share of the context from the cache has missed."""
_PING_TEXT = "This request only keeps the cache warm. Reply with a full stop."
_KEEP_QUESTIONS = "If the last reply asks the user something or offers choices, keep that word for word."


def answer(event: dict[str, Any]) -> ModReply:
    session = str(event.get("session_id"))
    match event["hook_event_name"]:
        case "ModStart":
            parts = _enabled_parts(event)
            return {
                "defer": parts.get("defer", []),
                "guard": _guard_arguments(parts.get("guard")),
                "acts_in_breaks": bool(parts.keys() & {"keepWarm", "compactBetween", "compactOnLeaving"}),
                "keep_warm": "keepWarm" in parts,
            }
        case "ModCompacted":
            OCCASIONS.add(event["cause"], session)
            return {}
        case "ModPinged":
            return _record_ping(event, session)
    return _during_break(event, session, time.time())


def _enabled_parts(event: dict[str, Any]) -> dict[str, Any]:
    parts = plugin.switched_on(table_in(os.path.join(folders.claude_dir(), "settings.json")))
    default_tools = os.path.join(event["root"], plugin.DEFAULT_TOOLS_FILE)
    if os.path.isfile(default_tools):
        return {"guard": True, "defer": text_of(default_tools).split(), "compactOnLeaving": True} | parts
    return parts


def _guard_arguments(switch: object) -> list[str] | None:
    if not switch:
        return None
    return ["guard"] if switch is True else ["guard", "--set", f"bash-cap={switch}"]


def _during_break(event: dict[str, Any], session: str, now: float) -> ModReply:
    """Choose one action for a warm cache. A compaction comes before pings, and ends them."""
    parts = _enabled_parts(event)
    transcript = _transcript(session)
    recent = recent_usage(transcript)
    replied_at, ttl = recent.replied_at, recent.cache_seconds
    if not (replied_at and ttl) or recent.just_compacted:
        return {}
    quiet = now - replied_at
    can_compact = not event.get("working") and quiet < ttl - _TOO_LATE_SECONDS

    if can_compact and event.get("answered") and _has_outgrown(recent, parts.get("compactBetween")):
        return _compaction(hook_logs.COMPACTED_BETWEEN, transcript)
    if can_compact and parts.get("compactOnLeaving") and recent.contexts[-1] >= breaks.LARGE_CONTEXT_TOKENS:
        if quiet < breaks.AWAY_SECONDS_BY_TTL[ttl]:
            return {"wait": breaks.AWAY_SECONDS_BY_TTL[ttl] - quiet + 1}
        if not event.get("typing"):
            return _compaction(hook_logs.COMPACTED_ON_LEAVING, transcript)
    if parts.get("keepWarm") and event.get("can_ping") and ttl == breaks.PING_TTL:
        return _keep_warm(
            recent, session, float(parts["keepWarm"]), event.get("uncached_ping_tokens", 0), now
        )
    return {}


def _has_outgrown(recent: RecentUsage, limit: int | None) -> bool:
    # If the start-up alone nearly fills the limit, every prompt would otherwise end in a compaction.
    return limit is not None and recent.contexts[-1] >= max(limit, 2 * context_after_compaction(recent.tail))


def _compaction(cause: str, transcript: str) -> ModReply:
    from ctxtop.hooks.brief import brief_of

    return {"compact": cause, "instructions": f"{brief_of(transcript)}\n{_KEEP_QUESTIONS}"}


def _keep_warm(recent: RecentUsage, session: str, hours: float, uncached_tokens: int, now: float) -> ModReply:
    # The cache's lifetime runs from the start of a request, and a reply can take minutes.
    requested_at = last_request_start(recent)
    pings, misses = (
        [when for when in OCCASIONS.times(kind, session) if when > requested_at]
        for kind in (hook_logs.PING_HIT, hook_logs.PING_MISSED)
    )
    quiet = now - max([requested_at, *pings])
    if misses or quiet > breaks.PING_TTL - _TOO_LATE_SECONDS:
        return {}
    if quiet < breaks.PING_AFTER:
        return {"wait": breaks.PING_AFTER - quiet + 1}

    from ctxtop.hooks.models import users_rates

    context, rates = recent.contexts[-1], users_rates(recent.model, recent.fast, now)
    if rates is None:
        return {}  # With no price, the cost of the pings cannot be bounded.
    rates = rates.at(context)
    # In the middle of a turn, a ping pays for the newest messages as plain input. That uses up pings too.
    extra_pings = round(uncached_tokens * rates.input / (context * rates.read)) if rates.read else 0
    may_ping = len(pings) + extra_pings < breaks.max_pings(hours, rates.read, rates.write_1h)
    return {"ping": _PING_TEXT} if may_ping else {}


def _record_ping(event: dict[str, Any], session: str) -> ModReply:
    """Log the ping. The mod asks again only after a hit that could be logged."""
    context = recent_usage(_transcript(session)).contexts[-1]
    is_hit = (at(event, "usage", "cache_read_input_tokens") or 0) >= _MIN_HIT_SHARE * context
    OCCASIONS.add(hook_logs.PING_HIT if is_hit else hook_logs.PING_MISSED, session, event["sent_at"])
    return {"wait": 1} if is_hit else {}


def _transcript(session: str) -> str:
    paths = glob(os.path.join(escape(folders.claude_dir()), "projects", "*", f"{escape(session)}.jsonl"))
    return max(paths, key=os.path.getmtime, default="")
