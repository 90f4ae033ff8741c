"""Send the rows of one transcript to the threads and side requests that they belong to."""

from collections.abc import Iterator
from itertools import islice

from ctxtop.clients.base import Client, Transcript
from ctxtop.clients.reading import Reader
from ctxtop.clients.records import AgentLink, ModelCall, Row
from ctxtop.core.model import Purpose, Request
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger.thread import ThreadLedger

_ROWS_AT_ONCE = 1_000
"""Decoding many rows and then feeding them all is faster than alternating, as it suits the CPU's caches."""


class TranscriptLedger:
    """One transcript's reader, and the ledgers of its threads."""

    def __init__(
        self, transcript: Transcript, client: Client, prices: Prices, main: Reader | None = None
    ) -> None:
        self.transcript, self.path = transcript, transcript.path
        self.reader = client.reader(transcript, main)
        self.threads: dict[str, ThreadLedger] = {}
        self.links: dict[str, AgentLink] = {}
        self.side_requests: dict[str, Request] = {}
        self._prices, self._tokenizer = prices, client.tokenizer
        self._inherited: ThreadLedger | None = None
        self._inline: dict[str, ThreadLedger] = {}
        self._last_inline: ThreadLedger | None = None
        if transcript.thread:
            self.threads[transcript.thread] = ThreadLedger(prices, client.tokenizer)

    def advance(self, max_bytes: int | None) -> int:
        """Read what is new, and return the number of bytes. Raises `Replaced`."""
        before = self.reader.position
        own = self.threads.get(self.transcript.thread)
        for row, branch in self._rows(max_bytes):
            if (row.copied or self._inherited) and self._inherit(row):
                own = self.threads[self.transcript.thread]
                continue
            mark = row.mark
            if own is None or isinstance(mark, ModelCall):
                self._side_request(row, branch)
            if own is None:
                continue
            if isinstance(mark, AgentLink) and mark.tool_use_id:
                self.links[mark.agent_id] = mark
            (self._inline_thread(row) if row.sidechain else own).feed(row)
        return self.reader.position - before

    def _rows(self, max_bytes: int | None) -> Iterator[tuple[Row, str]]:
        """Yield each new row, with the git branch at that row."""
        rows = self.reader.read(max_bytes)
        while batch := [(row, self.reader.decoder.branch) for row in islice(rows, _ROWS_AT_ONCE)]:
            yield from batch

    def _inherit(self, row: Row) -> bool:
        """Feed the history that a fork copied to a hidden ledger, and return whether that took the row.

        The parent's turns give the copied blocks their sizes. The fork's first own reply becomes turn 1.
        """
        ledger = self._inherited = self._inherited or ThreadLedger(self._prices, self._tokenizer)
        ledger.feed(row)
        if row.copied:
            ledger.pending.first_prompt = None
        elif row.reply:
            ledger.start_here()
            self.threads[self.transcript.thread], self._inherited = ledger, None
        return row.copied or row.reply is not None

    def _inline_thread(self, row: Row) -> ThreadLedger:
        """Return the ledger for a subagent's row among the main rows. Each subagent is a tree of its own."""
        thread = self._inline.get(row.uuid) or self._inline.get(row.parent or "")
        if thread is None and (row.parent is not None or not row.is_prompt):
            thread = self._last_inline
        if thread is None:
            thread = self.threads[f"inline-{len(self.threads)}"] = ThreadLedger(self._prices, self._tokenizer)
        if row.uuid:
            self._inline[row.uuid] = thread
        self._last_inline = thread
        return thread

    def _side_request(self, row: Row, branch: str) -> None:
        purpose: Purpose
        if isinstance(call := row.mark, ModelCall):
            id, usages = call.request_id or row.uuid, call.usages
            complete, purpose = True, call.purpose
        elif reply := row.reply:
            id, usages = reply.id, reply.usages
            complete, purpose = reply.stopped and reply.whole, "compaction"
        else:
            return
        known = self.side_requests.get(id)
        if usages and (known is None or usages[0].output >= known.usages[0].output):
            cost = self._prices.cost(usages, row.timestamp)
            self.side_requests[id] = Request(id, row.timestamp, usages, cost, complete, branch, purpose)
