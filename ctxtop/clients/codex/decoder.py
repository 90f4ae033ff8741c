"""Turning a thread's records into rows. A reply's usage is logged after it, so its rows wait for that."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Literal

from msgspec.structs import replace

from ctxtop.clients import records as r
from ctxtop.clients.base import Transcript
from ctxtop.clients.codex import items
from ctxtop.clients.codex.background import RunningCommands, SubagentCalls
from ctxtop.clients.codex.layout import name_of
from ctxtop.clients.codex.limits import LimitEvents
from ctxtop.clients.codex.rewinds import Rewinds
from ctxtop.clients.codex.rollout import file_id, read_head, thread_id, unwrap
from ctxtop.clients.codex.tools import SPAWN
from ctxtop.clients.codex.usage import CompactionSizes, Meter
from ctxtop.clients.fields import Record, count, count_unknown, label, table, text
from ctxtop.core.model import Piece

_IGNORED = frozenset({
    "world_state", "inter_agent_communication_metadata", "inter_agent_communication", "security_risk_score",
    "realtime_item", "user_message", "agent_message", "agent_reasoning", "agent_reasoning_raw_content",
    "context_compacted", "exec_command_end", "patch_apply_end", "mcp_tool_call_end", "web_search_end",
    "image_generation_end", "view_image_tool_call", "collab_waiting_end", "collab_close_end",
    "collab_resume_end", "collab_agent_interaction_end", "dynamic_tool_call_request",
    "dynamic_tool_call_response", "entered_review_mode", "exited_review_mode", "thread_goal_updated",
    "guardian_assessment", "undo_completed",
})  # fmt: skip
_REPLY_KINDS = ("call", "thinking", "reply")
_CWD = re.compile(rb"<cwd>([^<]{1,4096})</cwd>")

Rows = Sequence[r.Row]


class CodexDecoder:
    """Makes the rows of one thread, from all its files in order."""

    def __init__(self, transcript: Transcript) -> None:
        self.project = self.branch = self.version = ""
        self.unknown: Counter[str] = Counter()
        self.unusable = 0
        self.recognised = False
        self.notices: Sequence[str] = ()
        self.meter = Meter()
        self.limits = LimitEvents()
        self.compaction_sizes = CompactionSizes()
        self._path = transcript.path
        self._name = self._cwd = self._effort = ""
        self._pieces = [*transcript.earlier, Piece(transcript.path, 0)]
        self._starts = [0, *accumulate(piece.size for piece in transcript.earlier), 2**63]
        self._files_begun = self._serial = self._window = 0
        self._hinted_window: tuple[str, int] | None = None
        self._in_inherited_file = self._has_head = self._awaits_prompt = self._has_tools = False
        self._rewinds = Rewinds()
        self._held: list[r.Row] = []
        """The rows that wait for their usage. The first `_reply_rows` of them are the reply's own."""
        self._typed: dict[int, list[str]] = {}
        """The ids of the rows of the prompts in the context, by a hash of their text."""
        self._reply_rows = 0
        self._written: Literal["reply", "summary", "nothing"] | None = None
        """What the model has written since the last request, or None before it has written anything."""
        self._processes, self._agents = RunningCommands(), SubagentCalls()

    @property
    def title(self) -> str:
        return name_of(self._path) or self._name

    def decode(self, record: Record, offset: int) -> Rows:
        if offset >= self._starts[self._files_begun]:
            return [*self._next_file(), *self.decode(record, offset)]
        kind, payload = unwrap(record)
        if kind in _IGNORED:
            return ()
        stamp = record.get("timestamp")
        if kind == "response_item":
            self.meter.note_item(payload)
            return self._item(record, payload, offset)
        reply = self.meter.note(kind, payload, stamp, offset == self._starts[self._files_begun - 1])
        match kind:
            case "token_count" | "token_usage_record":
                if not self._copied:
                    self.limits.note(payload.get("rate_limits"), stamp)
                self._window = count(table(payload.get("info")).get("model_context_window")) or self._window
                return self._answered(reply, stamp, kind == "token_usage_record") if reply else ()
            case "item_completed" | "sub_agent_activity" | "collab_agent_spawn_end":
                return self._marked(self._agents.link(table(payload.get("item")) or payload))
            case "turn_context":
                return self._turn(payload)
            case "task_started":
                self._rewinds.start_turn(offset)
                self._awaits_prompt = True
                self._window = count(payload.get("model_context_window")) or self._window
                return self._released()
            case "task_complete" | "turn_aborted" | "error":
                self._awaits_prompt = False
                self.compaction_sizes.note_turn_end()
                error = payload if kind == "error" else table(payload.get("error"))
                cause = error.get("codex_error_info")
                failure = r.ApiError(label(text(cause) or next(iter(table(cause)), "")) or None)
                return [*self._released(), *self._marked(failure if error else None)]
            case "compacted":
                return [*self._released(), *self._compaction(payload, offset, stamp)]
            case "thread_rolled_back":
                self._rewinds.drop_turns(count(payload.get("num_turns")))
                return self._released()
            case "session_meta":
                return () if self._has_head else self._head(payload, offset, stamp, payload is record)
            case "thread_name_updated":
                self._name = "" if self._copied else label(text(payload.get("thread_name")))
            case "thread_settings_applied":
                pass
            case _:
                count_unknown(
                    self.unknown, f"event_msg/{kind}" if record.get("type") == "event_msg" else kind
                )
        return ()

    @property
    def _copied(self) -> bool:
        return self._in_inherited_file or self.meter.copying

    def _next_file(self) -> Rows:
        piece = self._pieces[self._files_begun]
        self._rewinds.start_file(file_id(piece.path), self._starts[self._files_begun])
        self._files_begun += 1
        self._in_inherited_file, self._has_head = piece.copied, False
        self.meter.begin(piece.path, thread_id(piece.path))
        return self._released()

    def _head(self, meta: Record, offset: int, stamp: object, bare: bool) -> Rows:
        head, self._has_head, self.recognised = read_head(meta), True, True
        self.project = self._cwd = head.cwd or self._cwd
        self.branch = text(table(meta.get("git")).get("branch")) or self.branch
        self.version = label(text(meta.get("cli_version"))) or self.version
        if not self._rewinds.go_on_from(head.base, head.base_bytes):
            self.notices = [f"its history starts in the file of {label(head.base)}, which is missing"]
        self._has_tools &= bool(head.base)
        if bare:
            self.notices = ["an early format, which records no usage, so it has no turns and no cost"]
        row = self._row(offset, stamp, items.record_parts({"type": "session_meta", "payload": meta}))
        row.mark = r.SystemPromptRecord(has_tools=False) if row.parts else None
        return [row]

    def _turn(self, context: Record) -> Rows:
        self._cwd = text(context.get("cwd")) or self._cwd
        self.project = self.project or self._cwd
        before, self._effort = self._effort, text(context.get("effort"))
        if self._hinted_window is None:
            return self._marked(r.WindowHint(self.meter.model, window=self._window or None))
        if before == self._effort:
            return ()
        return (r.Row("", False, change="effort-changed", copied=self._copied),)

    def _compaction(self, compacted: Record, offset: int, stamp: object) -> Rows:
        """Return a compaction's rows. A prompt that it keeps stays the same block, and is not a new one."""
        fresh, typed = items.history_parts(compacted, self._cwd)
        rows, known, self._typed = [self._row(offset, stamp, fresh)], self._typed, {}
        for parts in typed:
            if uuids := known.get(key := _prompt_hash(parts)):
                uuid = uuids.pop()
            else:
                rows.append(self._row(-1, stamp, parts))
                uuid = rows[-1].uuid
            self._typed.setdefault(key, []).insert(0, uuid)
        kept = frozenset(chain(*self._typed.values()))
        if not self._copied:
            self.compaction_sizes.note_compaction(automatic=not self._awaits_prompt)
        # At the start of a turn it may as well be one that the user asked for.
        rows[0].mark = r.Compaction(None if self._awaits_prompt else "auto", preserved=kept)
        return rows

    def _item(self, record: Record, item: Record, offset: int) -> Rows:
        kind, metadata = text(item.get("type")), table(record.get("metadata"))
        parts: list[r.Part] | None
        if kind in items.CALLS:
            parts, process = items.call_parts(item, self._cwd)
            self._processes.note_call(parts[0], process)
            self._agents.note_call(parts[0])
        elif (parts := items.item_parts(item, metadata, self._cwd)) is None:
            count_unknown(self.unknown, kind if item is record else f"response_item/{kind}")
        if not parts:
            return ()
        self.recognised = True
        row, first = self._row(offset, record.get("timestamp"), parts), parts[0]
        if first.kind in _REPLY_KINDS and item is not record:  # no usage ever follows a bare item
            # What follows a reply's items ends the reply, so that one was cut short and has no usage.
            earlier = self._released() if len(self._held) > self._reply_rows else ()
            self._held.append(row)
            self._reply_rows += 1
            self._note_output(metadata)
            return earlier
        if first.kind == "result":
            self._processes.note_result(first)
            self._agents.note_result(first)
        elif first.kind == "system":
            row.mark = r.SystemPromptRecord(has_tools=False)
        elif first.kind == "definition":
            for part in parts if self._has_tools else ():
                part.kind = "schema"  # an update, which the next compaction folds into the first list
            self._has_tools = True
            self._message(row)
        elif first.kind not in _REPLY_KINDS:
            self._message(row)
        return self._queued(row)

    def _message(self, row: r.Row) -> None:
        typed = items.is_typed(row.parts)
        row.is_prompt, self._awaits_prompt = typed or self._awaits_prompt, False
        self._agents.note_report(row.parts[0])
        if typed:
            self._rewinds.note_prompt()
            self._typed.setdefault(_prompt_hash(row.parts), []).append(row.uuid)
        self._note_folder(row.parts)

    def _note_folder(self, parts: Sequence[r.Part]) -> None:
        """Take the working folder from a message. The earliest clients name it nowhere else."""
        if parts and not self._cwd and (named := _CWD.search(parts[-1].text)):
            self.project = self._cwd = named[1].decode(errors="replace")

    def _note_output(self, metadata: Record) -> None:
        self._written = "summary" if metadata.get("compaction_output") is True else "reply"

    def _answered(self, reply: r.Reply, stamp: object, recorded: bool) -> Rows:
        """Return the rows that were held, now that their usage has come."""
        written, self._written = self._written, self._written and "nothing"
        own, later = self._held[: self._reply_rows], self._held[self._reply_rows :]
        self._held, self._reply_rows, self.recognised = [], 0, True
        # An encrypted summary is logged only after its request, within the compaction.
        if written == "summary" or (written == "nothing" and recorded):
            call = r.ModelCall(reply.model, reply.id, reply.usages, "compaction")
            return [*(replace(row, parts=()) for row in own), *self._marked(call, stamp), *later]
        if not self._copied:
            self.compaction_sizes.note_request(reply)
        if not own or (reply.thinking_tokens and all(row.parts[0].kind != "thinking" for row in own)):
            own.append(self._row(-1, stamp, [items.thinking_part()] if reply.thinking_tokens else ()))
        # The server searches while it answers, so what it finds is in the context of that same request.
        found = [part for row in own for part in row.parts[1:] if part.kind == "web_result"]
        for row in own:
            row.reply, row.parts = reply, row.parts[:1] if found and row.parts[0].call else row.parts
        own[0].stamp, own[0].version, reply.branch = stamp, self.version, self.branch
        if self._window and self._hinted_window != (reply.model, self._window):
            later[:0] = self._marked(r.WindowHint(window=self._window))
        self._hinted_window = (reply.model, self._window)
        ahead = [r.Row("", False, parts=found, copied=self._copied)] if found else []
        return [*ahead, *own, *later]

    def _released(self) -> Rows:
        """Return the held rows. A reply with no usage is no request, but it stays in the context."""
        rows, self._held, self._reply_rows = self._held, [], 0
        return rows

    def _queued(self, row: r.Row) -> Rows:
        if not self._held:
            return (row,)
        self._held.append(row)
        return ()

    def _marked(self, mark: r.Mark | None, stamp: object = None) -> Rows:
        return (r.Row("", False, stamp=stamp, mark=mark, copied=self._copied),) if mark else ()

    def _row(self, offset: int, stamp: object, parts: Sequence[r.Part]) -> r.Row:
        self._serial += 1
        uuid = str(self._serial)
        parent = self._rewinds.follow(uuid, bool(parts) and parts[0].kind != "system")
        return r.Row(uuid, parent, offset=offset, stamp=stamp, parts=parts, copied=self._copied)


class UsageDecoder(CodexDecoder):
    """Finds the requests quickly, by decoding only the first prompt and the calls that start a subagent."""

    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript)
        self._has_prompt = False

    def _item(self, record: Record, item: Record, offset: int) -> Rows:
        kind, role = text(item.get("type")), item.get("role")
        spawns = item.get("name") == SPAWN or SPAWN in text(item.get("input"))
        if spawns or text(item.get("call_id")) in self._agents.spawns:
            return super()._item(record, item, offset)
        if role == "assistant" or kind == "reasoning" or kind in items.CALLS:
            self._note_output(table(record.get("metadata")))
        elif role == "user" and not self._has_prompt and not self._copied:
            rows = super()._item(record, item, offset)
            self._has_prompt = any(part.kind == "prompt" for row in rows for part in row.parts)
            return rows
        return ()


def _prompt_hash(parts: Sequence[r.Part]) -> int:
    return hash(tuple(part.text for part in parts if part.kind == "prompt"))
