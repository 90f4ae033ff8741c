"""Decides when to alert the user about a running session. Each alert fires once."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ctxtop.analysis.levers.compact_earlier import WORTH_COMPACTING_TOKENS
from ctxtop.analysis.rules import RULES
from ctxtop.core.paths import basename
from ctxtop.core.settings import Settings
from ctxtop.draw import units
from ctxtop.draw.phrases import duration
from ctxtop.live.board import Board
from ctxtop.live.running_session import RunningSession
from ctxtop.store.discovery import title_of
from ctxtop.store.summary import SessionSummary
from ctxtop.views.days import local_day
from ctxtop.views.projects import repository

AlertKind = Literal["permission", "question", "finished", "compaction", "flood", "cache", "budget"]
_Condition = tuple[AlertKind, object, str]
"""A kind of alert, a key for this occurrence of it, and its message."""

LONG_WORK_SECONDS = 120
_LAG_SECONDS = 0.5
"""A client says that it waits a moment before its transcript shows for what."""
_SHORT_CACHE_SECONDS = 300
_SHORT_CACHE_WARNING_SECONDS = 60
_LONG_CACHE_WARNING_SECONDS = 300


class Alert(Struct, frozen=True):
    kind: AlertKind
    at: float
    session: SessionSummary | None
    """For the day's budget, this is the running session that has spent most today, if there is one."""
    message: str

    @property
    def title(self) -> str:
        if self.session is None:
            return "ctxtop"
        project = basename(repository(self.session.project))
        return " · ".join(filter(None, (project, title_of(self.session))))


class Alarm:
    """Turns boards into alerts. A condition has a key that lasts as long as it does, so it fires once."""

    def __init__(self, settings: Settings) -> None:
        self._budget = settings.budget
        self._flood = RULES["flood"].tuned(settings).thresholds["percent"] / 100
        self.holds_back_alert = False
        """An alert is held back, so `news` should be asked again within a second."""
        self._keys: dict[tuple[str, AlertKind], object] = {}
        self._rows: dict[str, RunningSession] = {}
        self._working_since: dict[str, tuple[float, SessionSummary]] = {}

    def news(self, board: Board, now: float) -> list[Alert]:
        """Return the alerts that have come up since the last call."""
        before, self.holds_back_alert = self._rows, False
        self._rows = {row.session.id: row for lead in board.rows for row in lead.team}
        found = []
        for id, row in self._rows.items():
            for kind, key, message in self._conditions(row, now):
                # A flood that came before the session was first seen is history.
                if self._begins(id, kind, key) and (id in before or kind != "flood"):
                    found.append(Alert(kind, now, row.summary, message))
        return [*found, *self._finished(board, now), *self._day_budget(board, now)]

    def _finished(self, board: Board, now: float) -> Iterator[Alert]:
        """Note since when each session works, and yield an alert for each that has ended a long task."""
        for id, row in self._rows.items():
            if row.activity.state == "live" and row.activity.since and not row.activity.lead:
                began = self._working_since[id][0] if id in self._working_since else row.activity.since
                self._working_since[id] = began, row.summary
        for id, (began, summary) in list(self._working_since.items()):
            still = self._rows.get(id)
            # A session whose file has moved has no row while it is read again.
            if still.activity.waiting_for == "prompt" if still else not board.unread:
                del self._working_since[id]
                if (seconds := ((still and still.since) or now) - began) >= LONG_WORK_SECONDS:
                    message = f"{'Finished' if still else 'Ended'} after {duration(seconds)} of work."
                    yield Alert("finished", now, still.summary if still else summary, message)

    def _begins(self, session: str, kind: AlertKind, key: object) -> bool:
        """Note a condition, and return whether this occurrence of it is new."""
        is_new = self._keys.get((session, kind)) != key
        self._keys[session, kind] = key
        return is_new

    def _conditions(self, row: RunningSession, now: float) -> Iterator[_Condition]:
        yield from self._held_up(row, now)
        if (budget := self._budget.get("session")) and (row.cost_usd or 0) > budget:
            cost = units.dollars(row.cost_usd)
            yield "budget", budget, f"Has cost {cost}, over its budget of {units.dollars(budget)}."
        if row.session.main.turns and not row.session.main.just_compacted:
            yield from self._context_filling(row)
            yield from _cache_lapsing(row, now)

    def _held_up(self, row: RunningSession, now: float) -> Iterator[_Condition]:
        waiting_for, since = row.activity.waiting_for, row.activity.since
        key = since or len(row.session.main.turns)
        call_may_follow = not row.call and 0 <= now - (since or 0) < _LAG_SECONDS
        if row.activity.held_up and call_may_follow:
            self.holds_back_alert = True
        elif waiting_for == "permission":
            yield "permission", key, f"Needs permission for {row.call}" if row.call else "Needs permission"
        elif waiting_for == "question":
            yield "question", key, f"Asks: {row.question}" if row.question else "Has a question for you."

    def _context_filling(self, row: RunningSession) -> Iterator[_Condition]:
        thread, ahead = row.session.main, row.ahead
        turn, gauge = len(thread.turns), thread.window.gauge
        compacted = next((event.turn for event in reversed(thread.events) if event.kind == "compaction"), 1)
        # A flood's key is the turn that sends it, which stays the same when it goes from pending to sent.
        added = {turn + 1: ahead.size - thread.turns[-1].size}
        if turn > compacted:
            added[turn] = thread.turns[-1].size - thread.turns[-2].size
        if flood := next((at for at, tokens in added.items() if tokens >= gauge * self._flood), None):
            tokens = added[flood]
            size = units.about_tokens(tokens)
            yield "flood", flood, f"One turn added {size} tokens, {tokens / gauge:.0%} of the window."
        if ahead.near_compaction and ahead.compact_at:
            sizes = f"{units.about_tokens(ahead.size)} of {units.tokens(ahead.compact_at)}"
            yield "compaction", compacted, f"Compaction is near: {sizes}."

    def _day_budget(self, board: Board, now: float) -> list[Alert]:
        budget, today = self._budget.get("day"), board.today or {}
        spent = sum(today.values())
        if not budget or spent <= budget or not self._begins("", "budget", local_day(now)):
            return []
        most = max(self._rows.keys() & today.keys(), key=today.__getitem__, default="")
        message = f"Today has cost {units.dollars(spent)}, over the day's budget of {units.dollars(budget)}."
        if most:
            message += f" This session's part is {units.dollars(today[most])}."
        return [Alert("budget", now, self._rows[most].summary if most else None, message)]


def _cache_lapsing(row: RunningSession, now: float) -> Iterator[_Condition]:
    cache, left, main = row.ahead.cache, row.cache_seconds_left(now), row.session.main
    if cache is None or not left or cache.tokens < WORTH_COMPACTING_TOKENS:
        return
    is_long = (cache.ttl or 0) > _SHORT_CACHE_SECONDS
    if left <= (_LONG_CACHE_WARNING_SECONDS if is_long else _SHORT_CACHE_WARNING_SECONDS):
        message = f"A cache of {units.tokens(cache.tokens)} is about to lapse."
        if cache.lapse_usd is not None:
            message += f" Writing it again costs {units.about_dollars(cache.lapse_usd)}."
        yield "cache", len(main.turns), message
