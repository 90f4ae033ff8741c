"""Turning one session's messages into rows.

An offset is the number of a message, counted from 1, and a slot within it. Each item has two slots: one for
itself, and one for its result if it is a tool call. Offset 0 stands for the instructions that 2.x keeps.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from ctxtop.clients.fields import Record, count_unknown, label
from ctxtop.clients.opencode import parts
from ctxtop.clients.opencode.database import SessionRow, is_v2
from ctxtop.clients.opencode.messages import StoredMessage
from ctxtop.clients.records import (
    AgentLink,
    ApiError,
    Clearing,
    Compaction,
    Mark,
    ModelCall,
    Part,
    Reply,
    Row,
)
from ctxtop.core.model import Purpose, Usage

SLOTS = 2**20
INSTRUCTIONS = 0

_UNNAMED_TITLES = ("New session - ", "Child session - ")
_INTERRUPTIONS = ("MessageAbortedError", "aborted")
_CLAUDE_CACHE_SECONDS = 300
_KEPT_RESULT_BYTES, _BYTES_PER_TOKEN = 1_250, 4
"""A compaction of 2.x keeps the latest messages as plain text, with each result cut to this size."""


class OpencodeDecoder:
    """Remembers what a session's earlier messages mean for its later ones."""

    branch = ""
    notices: Sequence[str] = ()

    def __init__(self) -> None:
        self.project = self.version = self.title = ""
        self.unknown: Counter[str] = Counter()
        self.unusable = 0
        self.recognised = False
        self.instructions: Record = {}
        self.prunings: dict[str, int] = {}
        """When the output of each call was pruned, for those that no row has cleared yet."""
        self._created = 0
        self._model = ""
        self._numbers: dict[str, int] = {}
        self._kept_sizes: dict[int, int] = {}
        """The offset of each row so far, with the bytes of it that a compaction of 2.x would keep."""
        self._cleared: set[str] = set()
        self._asked_compaction = StoredMessage("", "user")
        self._needs_instructions = True
        self._own_usages: list[Usage] = []
        self._copied_usages: list[Usage] = []

    def describe(self, session: SessionRow) -> None:
        self.project, self._created, self.recognised = session.directory, session.created, True
        self.title = "" if session.title.startswith(_UNNAMED_TITLES) else label(session.title)
        self.version = self.version or label(session.version)

    def rows(self, message: StoredMessage, number: int, in_v1: bool) -> Iterator[Row]:
        """Yield the rows of a message that will not change again."""
        self._numbers[message.id] = number
        self.unusable += message.damaged_items + (message.role == "damaged")
        for kind in message.unknown_items:
            count_unknown(self.unknown, f"part/{kind}")
        self._note_usage(message)
        yield from self.clearings(before=message.created)
        if message.role in ("user", "assistant") and self._needs_instructions and not in_v1:
            self._needs_instructions = False
            yield self._row(message, INSTRUCTIONS, parts.instruction_parts(self.instructions, self.project))
        if message.role == "user":
            self._asked_compaction = message if message.trigger else self._asked_compaction
            yield from self._user_rows(message, number)
        elif message.role == "assistant":
            if not in_v1 and not is_v2(self.version) and message.created >= self._created:
                self.version = "2"  # the session began on 1.x, and its row still says so
            yield from self._assistant_rows(message, number)
        elif message.role == "compaction":
            yield from self._compaction_rows(message, number, in_v1)
        elif message.role not in ("unsent", "damaged"):
            count_unknown(self.unknown, message.role)

    def early_rows(self, message: StoredMessage, number: int) -> Iterator[Row]:
        """Yield what a reply has written so far, once a tool of it runs. Its usage comes only at its end."""
        started = [at for at, item in enumerate(message.items) if item.tool and item.tool.input]
        if message.role == "assistant" and started and not message.usages:
            yield from self.clearings(before=message.created)
            yield from self._written_rows(message, number, range(started[-1] + 1), self._reply(message, 0))

    def clearings(self, before: float) -> Iterator[Row]:
        """Yield a row for the outputs that were pruned before a time."""
        due = frozenset(call for call, time in self.prunings.items() if time <= before)
        self.prunings = {call: time for call, time in self.prunings.items() if call not in due}
        if due - self._cleared:
            yield Row("", False, mark=Clearing(due - self._cleared))
            self._cleared |= due

    def undone_rows(self, message: StoredMessage) -> Iterator[Row]:
        """Yield the requests of a message that the user has reverted. They were paid for all the same."""
        self._note_usage(message)
        if not self._is_copy(message):
            yield from self._side_requests(message)

    def remainder_rows(self, session: SessionRow, total: Usage, has_copies: bool) -> Iterator[Row]:
        """Yield what 2.x has counted beyond its messages: the request for a title, and reverted ones."""
        counted = [*self._own_usages, *(self._copied_usages if has_copies else ())]
        fresh = max(total.input - sum(usage.input for usage in counted), 0)
        read = max(total.cache_read - sum(usage.cache_read for usage in counted), 0)
        written = max(total.write_5m - sum(usage.write_5m for usage in counted), 0)
        output = total.output - sum(usage.output for usage in counted)
        usd = round((total.recorded_usd or 0) - sum(usage.recorded_usd or 0 for usage in counted), 9)
        if output > 0 and fresh + read + written:
            # No row names the model. It is needed only if opencode recorded no cost, as for a subscription.
            model = "" if usd > 0 else self._model
            usage = Usage(model, fresh, output, read, written, 0, 0, recorded_usd=usd if usd > 0 else None)
            call = ModelCall(model, f"{session.id}-remainder", (usage,), "remainder")
            yield Row("", False, stamp=_stamp(session.created), mark=call)

    def _note_usage(self, message: StoredMessage) -> None:
        (self._copied_usages if self._is_copy(message) else self._own_usages).extend(message.usages)
        self._model = self._model or message.model

    def _is_copy(self, message: StoredMessage) -> bool:
        """Return whether a fork copied the message. A copy has a new id, but keeps its time and usage."""
        return 0 < message.created < self._created

    def _user_rows(self, message: StoredMessage, number: int) -> Iterator[Row]:
        if found := parts_at(message, 0, self.project):
            row = self._row(message, number * SLOTS, found)
            row.is_prompt = any(part.category == "user" for part in found)
            yield row

    def _assistant_rows(self, message: StoredMessage, number: int) -> Iterator[Row]:
        last_step = max([len(message.usages) - 1, *(item.step for item in message.items)])
        for step in range(last_step + 1):
            positions = [at for at, item in enumerate(message.items) if item.step == step]
            reply = self._reply(message, step)
            written = list(self._written_rows(message, number, positions, reply))
            has_reasoning = any(message.items[at].kind == "reasoning" for at in positions)
            if reply and reply.thinking_tokens and not has_reasoning:
                thinking = Part("thinking", "thinking", "", "thinking", b"", opaque=True)
                written.append(self._row(message, -1, [thinking], reply=reply))
            yield from written
            if reply:
                yield self._row(message, -1, (), reply=reply)  # the usage, where all was written early
            yield from self._result_rows(message, number, positions)
        if message.error and message.error not in _INTERRUPTIONS:
            yield self._row(message, -1, (), mark=ApiError(message.error))

    def _reply(self, message: StoredMessage, step: int) -> Reply | None:
        """Return a step's request. If its usage has not come, or was lost, the cost is a lower bound."""
        has_usage = step < len(message.usages)
        if not has_usage and not message.is_request:
            return None
        usage = message.usages[step] if has_usage else Usage(message.model, 0, 0, 0, 0, 0, 0)
        return Reply(
            id=_request_id(message, step),
            model=message.model,
            usages=(usage,),
            kept_output=usage.output,
            stopped=has_usage,
            thinking_tokens=message.reasoning_tokens[step] if has_usage else 0,
            whole=has_usage,
            ttl=_CLAUDE_CACHE_SECONDS if "claude" in message.model.lower() else None,
        )

    def _written_rows(
        self, message: StoredMessage, number: int, positions: Sequence[int], reply: Reply | None
    ) -> Iterator[Row]:
        for at in positions:
            offset, item = number * SLOTS + 2 * at, message.items[at]
            if offset not in self._kept_sizes and (found := parts_at(message, 2 * at, self.project)):
                yield self._row(message, offset, found, reply=reply, time=item.time)
            if item.tool and (agent := parts.subagent_of(item.tool)):
                yield self._row(message, -1, (), mark=AgentLink(agent, item.tool.id, finished=False))

    def _result_rows(self, message: StoredMessage, number: int, positions: Sequence[int]) -> Iterator[Row]:
        for at in positions:
            if tool := message.items[at].tool:
                offset = number * SLOTS + 2 * at + 1
                yield self._row(message, offset, [parts.result_part(tool)], time=tool.ended)
                if tool.pruned:
                    self.prunings[tool.id] = tool.pruned

    def _compaction_rows(self, message: StoredMessage, number: int, in_v1: bool) -> Iterator[Row]:
        yield from self._side_requests(message)
        if message.error or not message.finished:
            return
        asked = self._asked_compaction if in_v1 else message
        first_kept = self._numbers.get(asked.kept_from, number) * SLOTS
        kept = {offset: size for offset, size in self._kept_sizes.items() if offset >= first_kept}
        summary = parts_at(message, 0, self.project)
        if kept and not in_v1:
            recent = Part("summary", "summary", "", "recent messages, shortened", b"", opaque=True)
            summary.append(replace(recent, unseen_tokens=sum(kept.values()) // _BYTES_PER_TOKEN))
        mark = Compaction(asked.trigger or None, preserved=frozenset(map(str, kept if in_v1 else ())))
        yield self._row(message, number * SLOTS, summary, mark=mark)
        self._needs_instructions = True

    def _side_requests(self, message: StoredMessage) -> Iterator[Row]:
        purpose: Purpose = "compaction" if message.role == "compaction" else "other"
        for step, usage in enumerate(message.usages):
            call = ModelCall(message.model, _request_id(message, step), (usage,), purpose)
            yield self._row(message, -1, (), mark=call)

    def _row(
        self,
        message: StoredMessage,
        offset: int,
        found: Sequence[Part],
        *,
        reply: Reply | None = None,
        mark: Mark | None = None,
        time: int = 0,
    ) -> Row:
        if offset > 0:
            self._kept_sizes[offset] = sum(map(_kept_size, found))
        return Row(
            uuid=str(offset) if offset > 0 else "",
            parent=False,
            offset=offset,
            stamp=_stamp(time or message.created),
            version=self.version,
            parts=found,
            reply=reply,
            mark=mark,
            copied=self._is_copy(message),
        )


def parts_at(message: StoredMessage, slot: int, cwd: str) -> list[Part]:
    """Return the parts in a slot. An assistant's items have a slot each, and other messages have just one."""
    if message.role != "assistant":
        items = [item for item in message.items if item.kind != "reasoning" and not slot]
    else:
        items = message.items[slot // 2 : slot // 2 + 1]
    if slot % 2:
        return [parts.result_part(item.tool) for item in items if item.tool]
    return [part for item in items if (part := parts.item_part(message, item, cwd))]


def _request_id(message: StoredMessage, step: int) -> str:
    return f"{message.id}-{step + 1}" if step else message.id


def _kept_size(part: Part) -> int:
    if part.kind == "result":
        return min(len(part.text), _KEPT_RESULT_BYTES)
    return 0 if part.kind in ("thinking", "summary") else len(part.text)


def _stamp(millis: int) -> str | None:
    return datetime.fromtimestamp(millis / 1000, UTC).isoformat() if millis else None
