"""A Codex session's window, compaction point and usage limits, and what is known about its subagents."""

from pathlib import Path

from msgspec import Struct

from ctxtop.clients.base import MAIN, Environment
from ctxtop.clients.codex.activity import last_activity
from ctxtop.clients.codex.decoder import CodexDecoder
from ctxtop.clients.codex.layout import account_of, home_of
from ctxtop.clients.codex.rollout import head_of, thread_id
from ctxtop.clients.codex.settings import COMPACT_AT, effective_settings, profile_limits
from ctxtop.clients.codex.usage import CompactionSizes
from ctxtop.clients.fields import count
from ctxtop.clients.reading import Decoder
from ctxtop.clients.records import AgentNote, Evidence
from ctxtop.core.context import Context
from ctxtop.core.model import ClientStatus, Window

# Both are shares of the model's whole window: what Codex calls its window, and where it compacts.
_USABLE_PERCENT, _COMPACTION_PERCENT = 95, 90
_USUAL_WINDOW = 272_000
_MAX_OVERSHOOT = 1.1
"""Codex goes by an estimate of the next context, so a real one can pass the limit by this factor."""
_MAX_UNDERSHOOT = 0.6
"""Codex also counts the results that it has not sent yet, so it can compact at this share of the limit."""


class _CompactionLimits(Struct, frozen=True):
    """All that bears on where a session compacts."""

    configured: int = 0
    of_profiles: tuple[int, ...] = ()
    compacted_at: int = 0


class CodexEnvironment(Environment):
    def __init__(self, path: Path, context: Context) -> None:
        self._path, self._context = path, context
        self._thread, self._home = thread_id(path), home_of(path)
        self._limits, self._title = _CompactionLimits(), ""

    def refresh(self, main: Decoder) -> bool:
        assert isinstance(main, CodexDecoder)
        before = (self._limits, self._title, self.status)
        settings = effective_settings(self._home, main.project)
        self._limits = self._possible_limits(count(settings.values.get(COMPACT_AT)), main.compaction_sizes)
        self._title, self.notices = main.title, settings.problems
        if reported := main.limits.reported(account_of(self._path)):
            self.status = ClientStatus(reported[0], main.meter.model, None, None, reported[1])
        return before != (self._limits, self._title, self.status)

    def window(self, model: str, seen: Evidence) -> Window:
        tokens, source = self._window_size(model, seen)
        if own := self._context.settings.window:
            return Window(max(tokens, own), own, _compaction_point(own), "your setting")
        usual = _compaction_point(tokens)
        limit, limit_source = self._limit(usual)
        if limit >= usual:
            return Window(tokens, tokens, usual, source)
        return Window(tokens, limit * _USABLE_PERCENT // _COMPACTION_PERCENT, limit, limit_source)

    def agent_note(self, path: Path) -> AgentNote:
        head = head_of(path)
        parent = MAIN if head.parent == self._thread else head.parent
        return AgentNote(head.role, head.task, "", last_activity(path).waiting_for == "prompt", parent)

    def _possible_limits(self, configured: int, sizes: CompactionSizes) -> _CompactionLimits:
        """Leave out each limit that the session has passed, since it cannot have run with that one."""
        lowest = sizes.passed / _MAX_OVERSHOOT
        profiles = profile_limits(self._home) if sizes.compacted else []
        return _CompactionLimits(
            configured if configured >= lowest else 0,
            tuple(limit for limit in profiles if limit >= lowest),
            sizes.compacted if sizes.compacted >= lowest else 0,
        )

    def _window_size(self, model: str, seen: Evidence) -> tuple[int, str]:
        if seen.window:
            return seen.window, "transcript"
        info = self._context.prices.model(model)
        tokens = (info.window if info else _USUAL_WINDOW) * _USABLE_PERCENT // 100
        if seen.peak > tokens:
            return seen.peak, "observed prompt"
        return tokens, "model table" if info else "guess"

    def _limit(self, usual: int) -> tuple[int, str]:
        """Return the compaction limit and its source. Only a compaction can show a profile or an option."""
        expected, compacted_at = min(self._limits.configured or usual, usual), self._limits.compacted_at
        if not compacted_at or compacted_at >= expected * _MAX_UNDERSHOOT:
            return expected, "Codex settings"
        fitting = [limit for limit in self._limits.of_profiles if compacted_at >= limit * _MAX_UNDERSHOOT]
        if fitting:
            return min(fitting, key=lambda limit: abs(limit - compacted_at)), "Codex settings"
        return max(1_000, round(compacted_at, -3)), "observed compaction"


def _compaction_point(window: int) -> int:
    return round(window * _COMPACTION_PERCENT / _USABLE_PERCENT)
