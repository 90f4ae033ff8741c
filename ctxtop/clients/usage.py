"""A session's requests without its conversation. They can be read several times faster than a ledger."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from ctxtop.clients.reading import Reader
from ctxtop.clients.records import AgentLink, ModelCall, Row
from ctxtop.core.messages import UserError
from ctxtop.core.model import GivenTitle, Purpose, Request, Usage

if TYPE_CHECKING:
    from ctxtop.core.pricing.table import Prices


class Charge(Struct, frozen=True, gc=False):
    """One request, with the model and the thread that it counts for."""

    request: Request
    model: str
    """It is known even if no usage was reported."""
    is_turn: bool
    thread: str | None = None
    """It is empty for a request outside any thread, and None if the history did not keep it."""


class SessionUsage(Struct, frozen=True):
    """What `Client.usage` returns."""

    charges: Sequence[Charge]
    """The turns of each thread in the order of `Session.threads`, then other requests. An id may repeat."""
    project: str
    title: GivenTitle
    branch: str
    skipped_lines: int
    """A file that cannot be read counts as one line, and so does a last line that is cut."""
    prompt_at: tuple[int, int] | None = None
    """The offset of the first prompt's record and its position in that record, for `Client.labels_at`."""
    absent_subagents: tuple[str, ...] = ()
    """The id of the request that started each subagent that has no transcript."""


def read_usage(readers: Sequence[tuple[str, Reader]], prices: "Prices") -> SessionUsage:
    """Collect the requests from the reader of each named thread. The main thread comes first."""
    threads = [_ThreadUsage(name, reader, prices) for name, reader in readers]
    main = threads[0]
    if problem := main.reader.problem():
        raise UserError(problem)
    charges = [charge for thread in threads for charge in thread.charges.values()]
    started = {call: request for thread in threads for call, request in thread.started.items()}
    calls = {agent: call for thread in threads for agent, call in thread.agent_calls.items()}
    return SessionUsage(
        charges=sorted(charges, key=lambda charge: not charge.is_turn),
        project=main.reader.decoder.project,
        title=GivenTitle(main.reader.decoder.title),
        branch=main.reader.decoder.branch,
        skipped_lines=sum(reader.skipped_lines + reader.partial for _, reader in readers),
        prompt_at=None if main.reader.decoder.title else main.prompt_at,
        absent_subagents=without_transcript(started, [calls.get(it.name) for it in threads[1:] if it.name]),
    )


def without_transcript(started: Mapping[str, str], links: Sequence[str | None]) -> tuple[str, ...]:
    """Return the ids of the requests that started a subagent for which there is no transcript.

    `started` has the request of each call that started a subagent, and `links` has the call of each
    transcript. A transcript whose call is unknown is matched with the latest call that has none."""
    linked = set(links)
    unmatched = [request for call, request in started.items() if call not in linked]
    return tuple(sorted(unmatched[: max(len(unmatched) - links.count(None), 0)]))


class _ThreadUsage:
    """The requests of one transcript, and the subagents that they started."""

    def __init__(self, name: str, reader: Reader, prices: "Prices") -> None:
        self.name, self.reader, self._prices = name, reader, prices
        self.charges: dict[str, Charge] = {}
        self.prompt_at: tuple[int, int] | None = None
        self.started: dict[str, str] = {}
        """The id of the request that made each call that started a subagent."""
        self.agent_calls: dict[str, str] = {}
        """The id of the call that started each subagent."""
        self._attempted: dict[str, str] = {}
        for row in reader.read():
            if not row.copied:
                self._note_request(row)
                self._note_parts(row)

    def _note_request(self, row: Row) -> None:
        if row.reply:
            self._add(row, row.reply.id, row.reply.model, row.reply.usages, row.reply.whole, "turn")
        elif isinstance(call := row.mark, ModelCall):
            self._add(row, call.request_id, call.model, call.usages, True, call.purpose)

    def _add(
        self, row: Row, id: str, model: str, usages: tuple[Usage, ...], complete: bool, purpose: Purpose
    ) -> None:
        """Add a request. A later row of the same reply brings better usage, but the first gives the time."""
        known = self.charges.get(id)
        time = known.request.timestamp if known else row.timestamp
        cost = self._prices.cost(usages, time)
        request = Request(id, time, usages, cost, complete, self.reader.decoder.branch, purpose)
        thread = self.name if purpose == "turn" else ""
        self.charges[id] = Charge(request, model, bool(thread), thread)

    def _note_parts(self, row: Row) -> None:
        if isinstance(row.mark, AgentLink) and row.mark.tool_use_id:
            self.agent_calls[row.mark.agent_id] = row.mark.tool_use_id
        for position, part in enumerate(row.parts):
            if row.reply and part.call and part.call.action == "agent":
                self._attempted[part.call.id] = row.reply.id
            elif part.tool_use_id in self._attempted and not part.failed:
                self.started[part.tool_use_id] = self._attempted[part.tool_use_id]
            elif part.kind == "prompt" and self.prompt_at is None and row.offset >= 0:
                self.prompt_at = (row.offset, position)
