"""Track which model a thread uses, and what its records show about each model's window."""

from collections import defaultdict
from math import inf

from ctxtop.clients.records import Evidence, Reply, WindowHint
from ctxtop.core.pricing.ids import normalise
from ctxtop.core.pricing.table import Prices


class ModelTracker:
    def __init__(self, prices: Prices, tokenizer: str) -> None:
        self.current = ""
        self.used: dict[str, None] = {}
        """The models that have answered, as an ordered set."""
        self.tokenizer = tokenizer
        self.keeps_thinking = True
        self._prices = prices
        self._evidence: defaultdict[str, Evidence] = defaultdict(Evidence)
        self._seen = Evidence()

    def evidence(self, model: str) -> Evidence:
        return self._evidence[normalise(model)] if self.used else self._seen

    def use(self, model: str) -> bool:
        """Switch to this model, and return whether it is another model and not just another spelling."""
        first = not self.used
        self.used[model] = None
        if not first and model in (self.current, ""):
            return False
        changed = not first and bool(self.current) and normalise(model) != normalise(self.current)
        early = self._seen if first else Evidence()
        self.current, self._seen = model, self.evidence(model)
        if not self._seen.gauge:
            self._seen.gauge, self._seen.gauge_time = early.gauge, early.gauge_time
        self._seen.window = self._seen.window or early.window
        info = self._prices.model(model)
        self.keeps_thinking = info.keeps_thinking if info else self.tokenizer != "o200k"
        self.tokenizer = info.tokenizer if info else self.tokenizer
        return changed

    def hint(self, hint: WindowHint, time: float | None) -> None:
        if hint.model:
            named = self._evidence[normalise(hint.model)]
            named.long_context = "[1m]" in hint.model.lower()
            if not self.used:
                self.current, self._seen = hint.model, named
        if hint.gauge:
            self._seen.gauge, self._seen.gauge_time = hint.gauge, time or inf
        self._seen.window = hint.window or self._seen.window

    def compacted(self, went_on_at: int, time: float, compacted_at: int) -> None:
        """Note that the client went on at one size and time, and compacted by itself at the next size."""
        self._seen.compacted = (min(went_on_at, compacted_at), compacted_at)
        self._seen.compacted_time = time

    def observe(self, reply: Reply, time: float | None, version: str) -> None:
        seen, size = self._seen, reply.context or 0
        while seen.peaks and seen.peaks[-1][1] <= size:
            seen.peaks.pop()
        seen.peaks.append((time or inf, size))
        if seen.compacted and size > seen.compacted[1]:
            seen.compacted = None
        seen.long_context |= reply.long_context
        seen.version = version or seen.version
