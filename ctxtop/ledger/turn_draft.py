"""The latest turn, whose reply may still gain rows and revise its usage."""

from msgspec import Struct, field

from ctxtop.clients.output import Written, is_final, is_surely_final
from ctxtop.clients.records import Reply
from ctxtop.core.model import Request, Turn
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger import share
from ctxtop.ledger.branches import RowGroup
from ctxtop.ledger.cache import FIVE_MINUTES, ONE_HOUR
from ctxtop.ledger.entry import LedgerEntry
from ctxtop.ledger.reconcile import Arrival


class TurnDraft(Struct):
    reply: Reply
    group: RowGroup
    timestamp: float | None
    """When the reply was written."""
    started: float | None
    """When the request was sent."""
    arrival: Arrival
    change: str | None
    """What the transcript shows that would have broken the cache."""
    follows: int
    awaits: str = ""
    """The id of the parent row, if that has not been seen. It may be on a later line."""
    entries: list[LedgerEntry] = field(default_factory=list)
    """The entries of the reply, which the next turn will send."""
    composition: tuple[int, ...] = ()
    entered: range = range(0)
    shrunk: int = 0

    @property
    def cache_change(self) -> str | None:
        """What would explain a cache miss: `change`, or else a context that shrank."""
        return self.change or ("messages-changed" if self.shrunk else None)

    def freeze(self, before: Turn | None, prices: Prices) -> Turn:
        """Return the turn as it stands, and share its output among its entries, which need estimates."""
        reply = self.reply
        usage = reply.usage
        complete = self._has_final_output()
        if complete:
            share.share_output(self.entries, reply.kept_output, reply.thinking_tokens)
        else:
            for entry in self.entries:
                entry.output = None
        ttl = before.ttl if before else reply.ttl
        if ttl and usage and (usage.write_5m or usage.write_1h):
            ttl = ONE_HOUR if usage.write_1h >= usage.write_5m else FIVE_MINUTES
        cost = prices.cost(reply.usages, self.timestamp)
        whole = (complete and reply.whole) or usage is None
        return Turn(
            turn=self.arrival.turn,
            request=Request(reply.id, self.timestamp, reply.usages, cost, whole, reply.branch),
            model=reply.model,
            prompt_tokens=reply.context,
            size=sum(self.composition),
            composition=self.composition,
            entered=self.entered,
            started=self.started,
            ttl=ttl,
            rates=prices.rates_for(usage, self.timestamp) if usage else None,
            follows=self.follows,
        )

    def _has_final_output(self) -> bool:
        reply, entries = self.reply, self.entries
        if reply.stopped and is_surely_final(sum([entry.counts[0] for entry in entries]), reply.kept_output):
            return True
        blocks = [
            Written(e.counts[0], bool(e.part.call), e.part.signature_bytes, e.part.opaque) for e in entries
        ]
        return is_final(blocks, reply.kept_output, reply.stopped)
