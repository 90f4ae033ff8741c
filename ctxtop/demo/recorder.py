"""Records one context window in Claude Code's format, with usage that follows from its text."""

import re
import uuid
from random import Random
from typing import Any

import orjson
from msgspec import Struct

from ctxtop.clients.claude.compaction_point import compact_at
from ctxtop.core.estimate import estimate
from ctxtop.demo import texts
from ctxtop.demo.player import Status

Json = dict[str, Any]

_VERSION = "2.1.358"
_WINDOW = 400_000
_CALL_TOKENS, _RESULT_TOKENS = 45, 12
_TOOLS = {"Bash": 190, "Agent": 110, "Read": 45, "Edit": 30, "Write": 20, "Skill": 40, "ToolSearch": 35}


def weigh(text: str) -> int:
    return round(estimate(text.encode(), "new"))


class RecordedLine(Struct, frozen=True):
    at: float
    file: str
    record: Json


class ScriptedCall(Struct, frozen=True):
    """A tool call with its result."""

    tool: str
    input: Json
    result: str | list[Json]
    tokens: int | None = None
    """The result's size, if the result is not plain text."""
    failed: bool = False
    details: Json | None = None
    seconds: float = 0
    """How long a slow call takes."""


class Recorder:
    """Builds one thread's records. Its times are seconds since the session's start."""

    def __init__(
        self, rng: Random, cwd: str, branch: str, model: str, parent: "Recorder | None" = None
    ) -> None:
        self.rng, self.cwd, self.branch, self.model = rng, cwd, branch, model
        self.session_id: str = parent.session_id if parent else self._uuid()
        self.agent_id = f"a{rng.getrandbits(64):016x}" if parent else None
        self.rows: list[RecordedLine] = parent.rows if parent else []
        self.now: float = parent.now if parent else 0.0
        self.pace = (4.0, 22.0)
        """The least and the most seconds that a reply takes."""
        self.size = 0
        """The tokens that the next turn will send."""
        self.compactions = 0
        self.statuses: list[tuple[float, Status]] = [(self.now, "busy")]
        """Each status that its client reports, with the time at which it begins."""
        self.ttl = "5m" if parent else "1h"
        self._stem = f"projects/{re.sub(r'[^A-Za-z0-9]', '-', cwd)}/{self.session_id}"
        self.file = f"{self._stem}/subagents/agent-{self.agent_id}.jsonl" if parent else f"{self._stem}.jsonl"
        self._leaf: str | None = None
        self._cached = self._fixed = 0
        self._opening: list[tuple[Json, str]] = []
        self._last_turn: tuple[list[str], int] = [], 0

    def start(self, prompt: str, opening: list[tuple[Json, str]]) -> None:
        """Record the first prompt and the `opening` attachments, which return after each compaction."""
        self._opening = opening
        self.say(prompt)
        for attachment, text in opening:
            self.attach(attachment, text)
        share = 3 if self.agent_id else 1
        system = texts.advice(self.rng, 170 // share)
        tools = [
            {"name": name, "description": texts.advice(self.rng, n // share), "schema": {"type": "object"}}
            for name, n in _TOOLS.items()
        ]
        self._fixed = weigh(system) + weigh(orjson.dumps(tools).decode())
        snapshot = {"type": "prompt_snapshot", "systemPrompt": [system], "tools": tools}
        self._row("attachment", self._fixed, attachment=snapshot)

    def note(self, record: Json, file: str | None = None) -> None:
        """Add a record that is not part of the conversation."""
        self.rows.append(RecordedLine(self.now, file or self.file, record))

    def say(self, text: str, **fields: Any) -> None:
        self._row("user", weigh(text), message={"role": "user", "content": text}, **fields)

    def attach(self, attachment: Json, text: str) -> None:
        text = f"<system-reminder>\n{text}\n</system-reminder>"
        self._row("attachment", weigh(text), attachment=attachment, rendered=[{"content": text}])

    def load_tool(self, name: str) -> None:
        schema = {"name": name, "description": texts.advice(self.rng, 28), "input_schema": {"type": "object"}}
        reference = [{"type": "tool_reference", "tool_name": name}]
        self.turn(ScriptedCall("ToolSearch", {"query": f"select:{name}"}, reference, 10))
        record = {"type": "deferred_tools_record", "entries": [schema]}
        self._row("attachment", weigh(orjson.dumps(schema).decode()), attachment=record)

    def wait(self, seconds: float, status: Status = "idle") -> None:
        self.statuses += [(self.now, status), (self.now + seconds, "busy")]
        self.now += seconds
        if seconds > (3600 if self.ttl == "1h" else 300):
            self._cached = 0

    def turn(self, *uses: ScriptedCall, text: str = "", thinking: int = 0) -> None:
        for use, call in zip(uses, self.ask(*uses, text=text, thinking=thinking), strict=True):
            self.answer(use, call)

    def ask(self, *uses: ScriptedCall, text: str = "", thinking: int = 0) -> list[tuple[str, str]]:
        """Record one request, and return each call's id and row, which `answer` needs."""
        if self.size >= compact_at(_WINDOW):
            self.compact("auto")
        self.now += self.rng.uniform(*self.pace)
        calls = [
            {"type": "tool_use", "id": self._id("toolu"), "name": use.tool, "input": use.input}
            for use in uses
        ]
        blocks = [
            *([{"type": "thinking", "thinking": "", "signature": "ZGVtbw=="}] if thinking else []),
            *([{"type": "text", "text": text}] if text else []),
            *calls,
        ]
        output = (
            thinking + weigh(text) + sum(_CALL_TOKENS + weigh(orjson.dumps(u.input).decode()) for u in uses)
        )
        message = {
            "id": self._id("msg"), "type": "message", "role": "assistant", "model": self.model,
            "stop_reason": "tool_use" if uses else "end_turn", "usage": self._usage(output, thinking),
        }  # fmt: skip
        rows = [self._row("assistant", 0, message={**message, "content": [block]}) for block in blocks]
        self._last_turn = rows, self.size
        self._cached = self.size
        self.size += output
        return [
            (str(call["id"]), row) for call, row in zip(calls, rows[len(rows) - len(uses) :], strict=True)
        ]

    def answer(self, use: ScriptedCall, call: tuple[str, str]) -> None:
        self.now += self.rng.uniform(0.1, 0.6) + use.seconds
        call_id, self._leaf = call
        block = {"type": "tool_result", "tool_use_id": call_id, "content": use.result, "is_error": use.failed}
        row = self._row(
            "user",
            _RESULT_TOKENS + (use.tokens or weigh(str(use.result))),
            message={"role": "user", "content": [block]},
            sourceToolAssistantUUID=self._leaf,
            **({"toolUseResult": use.details} if use.details else {}),
        )
        self._last_turn[0].append(row)

    def compact(self, trigger: str) -> None:
        """Record a compaction. As in the client, it preserves the last reply and its results."""
        summary = "This is a summary of the conversation so far.\n\n" + texts.instructions(
            self.rng, {"Goal": 12, "Files changed": 60, "Errors and fixes": 40, "Next steps": 18}
        )
        self.now += self.pace[1] * 2
        came = {"requestId": self._id("req"), "usage": self._usage(weigh(summary))}
        for half in ({"sent": {"model": self.model}}, {"came": came}):
            call = {"type": "model_call", "source": "compact", **half}
            record = {"type": "attachment", "uuid": self._uuid(), "timestamp": None, "attachment": call}
            self.note(record, f"{self._stem}/subagents/model-calls/calls.jsonl.record")
        preserved, before = self._last_turn
        metadata = {"trigger": trigger, "preTokens": self.size, "preservedMessages": {"uuids": preserved}}
        last, self._leaf = self._leaf, None
        self.size, self._cached = self._fixed + self.size - before, self._fixed
        self._row("system", 0, subtype="compact_boundary", logicalParentUuid=last, compactMetadata=metadata)
        self.say(summary, isCompactSummary=True)
        for attachment, text in self._opening:
            self.attach(attachment, text)
        self.compactions += 1

    def _usage(self, output: int, thinking: int = 0) -> Json:
        written = self.size - self._cached
        return {
            "input_tokens": 0, "output_tokens": output, "cache_read_input_tokens": self._cached,
            "cache_creation_input_tokens": written,
            "cache_creation": {f"ephemeral_{self.ttl}_input_tokens": written},
            "output_tokens_details": {"thinking_tokens": thinking},
        }  # fmt: skip

    def _row(self, kind: str, tokens: int, **fields: Any) -> str:
        row_id = self._uuid()
        record = {
            "type": kind, "uuid": row_id, "parentUuid": self._leaf, "isSidechain": bool(self.agent_id),
            "sessionId": self.session_id, "cwd": self.cwd, "gitBranch": self.branch, "version": _VERSION,
            "timestamp": None, **({"agentId": self.agent_id} if self.agent_id else {}), **fields,
        }  # fmt: skip
        self.note(record)
        self._leaf = row_id
        self.size += tokens
        return row_id

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def _id(self, prefix: str) -> str:
        return f"{prefix}_{self.rng.getrandbits(96):024x}"
