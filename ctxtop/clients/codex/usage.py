"""Which of a rollout's usage records are requests, whose they are, and on which model and service tier.

Older clients log usage only in `token_count` events, which they repeat, and which a fork copies from
its parent. Newer ones add one `token_usage_record` for each request, and still write the event.
"""

import sys
from pathlib import Path

from ctxtop.clients.codex.rollout import RolloutHead, read_head, records_with, unwrap
from ctxtop.clients.fields import Record, count, label, moment, table, text
from ctxtop.clients.reading import Replaced
from ctxtop.clients.records import Reply
from ctxtop.core.model import Usage

_SETTINGS_EVENT = "thread_settings_applied"
_FAST_TIERS = ("priority", "fast")
_PRICED_TIERS = ("", "default", "auto", "standard", "flex", *_FAST_TIERS)
_COPYING_SECONDS = 2


class Meter:
    """Follows the files of one thread, and makes a `Reply` of each new request."""

    def __init__(self) -> None:
        self.thread = self.model = ""
        self.copying = False
        """Whether the records being read are the parent's history, with which a fork starts."""
        self._path = Path()
        self._head: RolloutHead | None = None
        self._forked_at: float | None = None
        self._may_be_copy = self._ignores_events = False
        self._tier = ""
        self._tier_is_assumed = False
        self._last_total: object = None
        self._requests = self._web_searches = 0
        self._recorded: set[object] = set()
        """The response ids and the figures of the `token_usage_record`s so far."""

    def begin(self, path: Path, thread: str) -> None:
        """Start on the next file, whose name gives this thread id."""
        self._path, self.thread, self._head = path, thread, None
        self.copying = self._may_be_copy = self._ignores_events = self._tier_is_assumed = False

    def note(self, kind: str, payload: Record, stamp: object, starts_file: bool) -> Reply | None:
        """Take in a record, and return the request that it reports if that is a new one. Raises Replaced."""
        if kind == "token_count":
            return self._from_event(table(payload.get("info")))
        if kind == "token_usage_record":
            return self._from_record(payload)
        if kind == "turn_context":
            self._use(payload.get("model"))
            self._start_turn(text(payload.get("turn_id")))
            # With no turn ids to go by, the copy is what was written at the moment of the fork.
            if self._forked_at and (moment(stamp) or 0) > self._forked_at + _COPYING_SECONDS:
                self.copying = False
        elif kind == _SETTINGS_EVENT:
            self._apply_settings(table(payload.get("thread_settings")))
        elif kind == "task_started":
            self._web_searches = 0  # those of a reply that was cut short, or copied without its usage
            self._start_turn(text(payload.get("turn_id")))
        elif kind == "session_meta":
            self._note_head(read_head(payload), stamp, starts_file)
        return None

    def note_item(self, item: Record) -> None:
        """Count a web search for the request that made it. Opening or reading a page costs nothing."""
        if item.get("type") == "web_search_call" and table(item.get("action")).get("type") == "search":
            self._web_searches += 1

    def _note_head(self, head: RolloutHead, stamp: object, starts_file: bool) -> None:
        if self._head:
            if self._may_be_copy and head.thread == self._head.parent:
                self._start_copy(stamp)
            return
        self._head = head
        if not starts_file and _sorts_by_time(self.thread) and head.thread < self.thread:
            self._start_copy(stamp)  # this is the parent's, and the fork's own was damaged
            return
        self.thread = head.thread or self.thread
        if head.base:
            self._ignores_events = head.recent  # an event may repeat the last usage of the base
        elif head.is_fork:
            self._start_copy(stamp)
        else:
            self._may_be_copy = bool(head.parent)
        if head.logs_tier_late and not self._requests:
            self._tier, self._tier_is_assumed = _first_logged_tier(self._path), True

    def _start_copy(self, stamp: object) -> None:
        self.copying, self._forked_at = True, moment(stamp)

    def _start_turn(self, turn: str) -> None:
        """End or begin the copy: a turn that is older than its thread is the parent's."""
        if (self.copying or self._may_be_copy) and _sorts_by_time(turn) and _sorts_by_time(self.thread):
            self.copying, self._forked_at = turn < self.thread, None
            self._may_be_copy = False

    def _apply_settings(self, settings: Record) -> None:
        tier = _tier_in(settings)
        if self._tier_is_assumed and tier != self._tier and tier == _first_logged_tier(self._path):
            raise Replaced  # the first turn was priced before its tier had been written
        self._tier, self._tier_is_assumed = tier, False
        self._use(self.model or settings.get("model"))  # a new model waits for the next turn

    def _use(self, model: object) -> None:
        self.model = sys.intern(label(text(model))) or self.model

    def _from_event(self, info: Record) -> Reply | None:
        total = info.get("total_token_usage", info.get("last_token_usage"))
        if not info or total == self._last_total:
            return None
        self._last_total, last = total, table(info.get("last_token_usage"))
        if self._ignores_events or (self._recorded and _figures(last) in self._recorded):
            return None
        return self._reply("", self.model, last)

    def _from_record(self, record: Record) -> Reply | None:
        response, usage = text(record.get("response_id")), table(record.get("usage"))
        if response and response in self._recorded:
            return None
        self._recorded.update((response, _figures(usage)))
        if self.copying and record.get("thread_id") == self.thread:
            self.copying = False
        return self._reply(response, sys.intern(label(text(record.get("model")))) or self.model, usage)

    def _reply(self, response: str, model: str, raw: Record) -> Reply | None:
        context, read, output = _figures(raw)
        if not context:
            return None
        read = min(read, context)
        written = min(count(raw.get("cache_write_input_tokens")), context - read)
        usage = Usage(
            model=model,
            input=context - read - written,
            output=output,
            cache_read=read,
            write_5m=written,
            write_1h=0,
            context=context,
            fast=self._tier in _FAST_TIERS,
            flex=self._tier == "flex",
            web_searches=self._web_searches,
            unpriced_tier=self._tier not in _PRICED_TIERS,
        )
        self._requests += 1
        self._web_searches = 0
        self._may_be_copy = False
        return Reply(
            id=response or f"{self.thread}-{self._requests}",
            model=model,
            usages=(usage,),
            kept_output=output,
            stopped=True,
            thinking_tokens=count(raw.get("reasoning_output_tokens")),
            whole=not usage.unpriced_tier,
            ttl=None,
        )


class CompactionSizes:
    """What a thread's requests show of the size at which Codex compacts it."""

    def __init__(self) -> None:
        self.compacted = 0
        """The largest context that Codex compacted by itself."""
        self._passed_earlier = self._latest = self._before_compaction = 0
        self._model = ""

    @property
    def passed(self) -> int:
        """The largest context that no compaction followed."""
        return max(self._passed_earlier, self._latest)

    def note_request(self, reply: Reply) -> None:
        if reply.model == self._model:  # a change to a model with a smaller window can compact too
            self.compacted = max(self.compacted, self._before_compaction)
        self._passed_earlier, self._latest = self.passed, reply.context or 0
        self._before_compaction, self._model = 0, reply.model

    def note_compaction(self, automatic: bool) -> None:
        """Note a compaction. One that may be the user's counts only if a request follows in the same turn."""
        self._before_compaction, self._latest = self._latest, 0
        if automatic:
            self.compacted = max(self.compacted, self._before_compaction)

    def note_turn_end(self) -> None:
        self._before_compaction = 0


def _first_logged_tier(path: Path) -> str:
    events = map(unwrap, records_with(path, _SETTINGS_EVENT.encode()))
    settings = next((event.get("thread_settings") for kind, event in events if kind == _SETTINGS_EVENT), None)
    return _tier_in(table(settings))


def _tier_in(settings: Record) -> str:
    tier = text(settings.get("service_tier"))
    return "" if tier == "default" else tier


def _figures(raw: Record) -> tuple[int, int, int]:
    """Return the tokens of the whole context, the cached ones among them, and the output."""
    get = raw.get
    return count(get("input_tokens")), count(get("cached_input_tokens")), count(get("output_tokens"))


def _sorts_by_time(uuid: str) -> bool:
    """Return whether this is a UUID of version 7."""
    return len(uuid) == 36 and uuid[14] == "7"
