"""Read a session's requests as the ledger counts them, from only the fields that bear on them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, json, structs

from ctxtop.clients.base import MAIN, Transcript
from ctxtop.clients.claude import layout
from ctxtop.clients.claude.finding import looks_like_transcript
from ctxtop.clients.claude.public_names import AGENT_TOOLS
from ctxtop.clients.claude.replies import Replies, read_reply
from ctxtop.clients.claude.titles import TITLE_FIELDS, Titles
from ctxtop.clients.claude.usage import ModelCalls, has_several_passes, plain_usage
from ctxtop.clients.claude.user_messages import content_blocks, user_parts
from ctxtop.clients.fields import Record, dumped, input_text, label, moment, table, text
from ctxtop.clients.jsonl.tail import MAX_LINE_BYTES
from ctxtop.clients.output import Written, is_final, is_surely_final
from ctxtop.clients.records import Part, Reply
from ctxtop.clients.usage import Charge, SessionUsage, without_transcript
from ctxtop.core import messages
from ctxtop.core.files import open_shared
from ctxtop.core.messages import UserError
from ctxtop.core.model import Purpose, Request, Usage
from ctxtop.core.pricing.table import Prices

_NULL = Raw(b"null")
_LOCATED = ("assistant", "user", "attachment", "system")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_NAMES_AGENT_TOOL = re.compile(b'"(?:%b)"' % "|".join(AGENT_TOOLS).encode())


class _Message(Struct, gc=False):
    id: Any = None
    model: Any = None
    stop_reason: Any = None
    stop_details: Any = None
    usage: Raw = _NULL
    content: Raw = _NULL


class _Attachment(Struct, gc=False):
    type: Any = None
    source: Any = None
    plugin: Any = None
    sent: Raw = _NULL
    came: Raw = _NULL


class _Line(Struct, gc=False, rename="camel"):
    """The fields of a record that bear on usage. `Raw` ones are decoded only when they are needed."""

    type: Any = None
    uuid: Any = None
    parent_uuid: Any = False
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    origin: Any = None
    prompt_source: Any = None
    is_api_error_message: Any = None
    timestamp: Any = None
    request_id: Any = None
    cwd: Any = None
    git_branch: Any = None
    message: _Message | list[Any] | str | float | bool | None = None
    attachment: _Attachment | list[Any] | str | float | bool | None = None
    tool_use_result: Raw = _NULL
    customTitle: Any = None
    aiTitle: Any = None
    agentName: Any = None
    summary: Any = None


_decode_line = json.Decoder(_Line).decode


def read_charges(path: Path, prices: Prices) -> SessionUsage:
    first, *rest = layout.transcripts(path)
    main = _TranscriptUsage(first)
    others = [_TranscriptUsage(transcript, main) for transcript in rest]
    try:
        main.read()
    except OSError as error:
        reason = messages.public(error.strerror or "")
        raise UserError(
            messages.message("{file}: cannot be read: {reason}", file=path, reason=reason)
        ) from error
    if not main.turns[MAIN] and ((main.skipped and not main.project) or not looks_like_transcript(path)):
        problem = "{file} is empty, or is no Claude Code transcript: UTF-8, one JSON record a line"
        raise UserError(messages.message(problem, file=path))
    for file in others:
        try:
            file.read()
        except OSError:
            file.skipped += 1
    files = (main, *others)
    threads = [(name, turns, file.started.get(name)) for file in files for name, turns in file.turns.items()]
    threads.sort(key=lambda thread: (thread[0] != MAIN, thread[2] or 0, thread[0]))
    charges = [turn.charge(name, prices) for name, turns, _ in threads for turn in turns.values()]
    for request in (request for file in files for request in file.side_requests.values()):
        priced = structs.replace(request, cost_usd=prices.cost(request.usages, request.timestamp))
        charges.append(Charge(priced, request.usages[0].model, False, ""))
    title = main.titles.best
    skipped = sum(file.skipped for file in files)
    prompt_at = None if title else main.prompt_at
    return SessionUsage(charges, main.project, title, main.branch, skipped, prompt_at, _absent(files))


def _absent(files: Sequence["_TranscriptUsage"]) -> tuple[str, ...]:
    """Return the id of the request that started each subagent that has no transcript."""
    if not (started := {call: request for file in files for call, request in file.agents.started.items()}):
        return ()
    links = {agent: call for file in files for agent, call in file.agents.links.items()}
    threads = ((file.transcript.path, name) for file in files for name in file.turns if name != MAIN)
    calls = [text(layout.agent_note(path).get("toolUseId")) or links.get(name) for path, name in threads]
    return without_transcript(started, calls)


class _TurnUsage:
    """The usage of one turn, gathered from its rows in the same way as in the ledger."""

    __slots__ = ("branch", "complete", "contents", "id", "model", "reply", "stamp", "usages")

    def __init__(self, reply: Reply, stamp: object, content: Raw) -> None:
        self.id, self.model, self.branch, self.stamp = reply.id, reply.model, reply.branch, stamp
        self.reply, self.usages, self.complete = reply, reply.usages, True
        self.contents = [content]
        """The content of each row. It is emptied when the next turn begins: a later row can only add cost."""

    def add(self, reply: Reply, content: Raw) -> None:
        if self.contents:
            self.contents.append(content)
            if reply is not self.reply and reply.supersedes(self.reply):
                self.reply, self.usages = reply, reply.usages
        elif reply.usages and reply.usages[0].output > (self.usages[0].output if self.usages else -1):
            self.usages = reply.usages

    def close(self) -> None:
        """Decide whether the output count is final. The content is decoded only if there is doubt."""
        reply, contents, self.contents = self.reply, self.contents, []
        output, stopped = reply.kept_output, reply.stopped
        if not reply.usages or (reply.whole and stopped and is_surely_final(sum(map(len, contents)), output)):
            return
        self.complete = reply.whole and is_final((), output, stopped)
        if self.complete:
            blocks = {key: block for content in contents for key, block in _blocks(content)}
            self.complete = is_final(blocks.values(), output, stopped)

    def charge(self, thread: str, prices: Prices) -> Charge:
        if self.contents:
            self.close()
        usages, at = self.usages, moment(self.stamp)
        request = Request(self.id, at, usages, prices.cost(usages, at), self.complete, self.branch)
        return Charge(request, usages[0].model if usages else self.model, True, thread)


class _AgentCalls:
    """The calls in one file that start a subagent."""

    def __init__(self) -> None:
        self.awaited: dict[str, str] = {}
        """The request that made each call which has no result yet."""
        self.started: dict[str, str] = {}
        """The request that made each call which did not fail."""
        self.links: dict[str, str] = {}
        """The call that started each subagent."""

    def note_calls(self, blocks: list[Record], request: str) -> None:
        for block in blocks:
            if block.get("type") == "tool_use" and block.get("name") in AGENT_TOOLS:
                self.awaited[text(block.get("id"))] = request

    def note_results(self, blocks: list[Record], agent: str) -> None:
        for block in blocks:
            if (call := text(block.get("tool_use_id"))) in self.awaited:
                request = self.awaited.pop(call)
                if block.get("is_error") is not True:
                    self.started[call] = request
                self.links[agent] = call


class _TranscriptUsage:
    """The requests of one file, thread by thread."""

    def __init__(self, transcript: Transcript, main: "_TranscriptUsage | None" = None) -> None:
        self.project = self.branch = ""
        self.titles = Titles()
        self.prompt_at: tuple[int, int] | None = None
        self.skipped = 0
        self.turns: dict[str, dict[str, _TurnUsage]] = {transcript.thread: {}} if transcript.thread else {}
        self.started: dict[str, float | None] = {}
        self.side_requests: dict[str, Request] = {}
        self.agents = _AgentCalls()
        self.transcript = transcript
        self._replies: Replies = Replies(main._replies if main else None)
        self._open: dict[str, _TurnUsage] = {}
        self._seen: set[str] = set()
        self._last_usage: tuple[object, Usage | None] = None, None
        self._model_calls = ModelCalls()
        self._inline: dict[str, str] = {}
        self._last_inline = ""

    def read(self) -> None:
        own, has_inline = self.transcript.thread, not layout.is_agent_file(self.transcript.path)
        started, replies = self.started, self._replies
        for offset, line in self._lines():
            kind, uuid, thread = line.type, line.uuid if type(line.uuid) is str else "", own
            if line.is_sidechain is True and has_inline and own:
                thread = self._inline_thread(line, uuid)
            if thread != MAIN and uuid and not started.get(thread):
                started[thread] = moment(line.timestamp)
            if kind in _LOCATED:
                if not self.project or line.git_branch != self.branch:
                    self.project, self.branch = (
                        self.project or text(line.cwd),
                        text(line.git_branch) or self.branch,
                    )
                if kind == "assistant":
                    self._assistant(line, uuid, offset, thread)
                elif kind == "user":
                    replies.user_rows += 1
                    if self.agents.awaited and type(line.message) is _Message:
                        agent = text(table(_decoded(line.tool_use_result)).get("agentId"))
                        self.agents.note_results(_content(line.message.content), agent)
                    if self.prompt_at is None and thread == MAIN and line.is_meta is not True:
                        self.prompt_at = _prompt_at(line, offset)
                elif type(line.attachment) is _Attachment and line.attachment.type == "model_call":
                    self._model_call(line, line.attachment, uuid)
            elif type(kind) is str and kind in TITLE_FIELDS:
                self.titles.note(kind, getattr(line, TITLE_FIELDS[kind]))

    def _lines(self) -> Iterator[tuple[int, _Line]]:
        offset = 0
        with open_shared(self.transcript.path, 1 << 17) as file:
            lines = iter(partial(file.readline, MAX_LINE_BYTES + 1), b"")
            for line in lines:
                try:
                    yield offset, _decode_line(line)
                except (ValueError, RecursionError):
                    if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                        self.skipped += any(rest.endswith(b"\n") for rest in lines)
                        offset = file.tell()
                        continue
                    yield from ((offset, found) for found in self._salvaged(line))
                offset += len(line)

    def _salvaged(self, line: bytes) -> Iterator[_Line]:
        from ctxtop.clients.jsonl.salvage import salvage

        found = salvage(line)
        self.skipped += found.lost
        if found.lost and not line.endswith(b"\n"):
            return  # it may still be being written
        for record in found.records:
            with suppress(ValueError, RecursionError):
                yield _decode_line(json.encode(record))

    def _inline_thread(self, line: _Line, uuid: str) -> str:
        """Return the thread of a subagent's row among the main rows, where clients 1.0 wrote them."""
        thread = self._inline.get(uuid) or self._inline.get(text(line.parent_uuid))
        if not thread and (line.parent_uuid is not None or not _is_prompt(line)):
            thread = self._last_inline
        self._last_inline = thread = thread or f"inline-{len(self.turns)}"
        self.turns.setdefault(thread, {})
        if uuid:
            self._inline[uuid] = thread
        return thread

    def _assistant(self, line: _Line, uuid: str, offset: int, thread: str) -> None:
        message = line.message if type(line.message) is _Message else _Message()
        if message.model == "<synthetic>" or line.is_api_error_message is True:
            return
        reply = self._reply(line, message, uuid or f"offset-{offset}")
        if not reply.usages and not any(_blocks(message.content)):
            self.skipped += 1
        elif not thread:
            self._side_request(reply.id, line, reply.usages, reply.stopped and reply.whole, "compaction")
        elif not uuid or uuid not in self._seen:
            self._seen.add(uuid)
            if _NAMES_AGENT_TOOL.search(memoryview(message.content)):
                self.agents.note_calls(_content(message.content), reply.id)
            turns = self.turns[thread]
            if turn := turns.get(reply.id):
                turn.add(reply, message.content)
                return
            if before := self._open.get(thread):
                before.close()
            turns[reply.id] = self._open[thread] = _TurnUsage(reply, line.timestamp, message.content)

    def _reply(self, line: _Line, message: _Message, row_id: str) -> Reply:
        model, stop = message.model, message.stop_reason
        if (model, message.usage) != self._last_usage[0]:
            plain = plain_usage(message.usage, model) if type(model) is str and len(model) <= 160 else None
            self._last_usage = (model, message.usage), plain
        if plain := self._last_usage[1]:
            id = text(message.id) or row_id
            reply = Reply(id, model, (plain,), plain.output, stop is not None, branch=self.branch)
        else:
            usage = table(_decoded(message.usage))
            fields = {"id": message.id, "model": model, "stop_reason": stop, "usage": usage}
            if has_several_passes(usage):
                fields |= {"content": _decoded(message.content), "stop_details": message.stop_details}
            reply = read_reply(fields, row_id, self.branch)
        return self._replies.identify(reply, line.request_id, row_id, line.is_sidechain is True)

    def _model_call(self, line: _Line, attachment: _Attachment, uuid: str) -> None:
        fields = {"source": attachment.source, "plugin": attachment.plugin}
        call = self._model_calls.read(
            fields | {"sent": _decoded(attachment.sent), "came": _decoded(attachment.came)}
        )
        self._side_request(call.request_id or uuid, line, call.usages, True, call.purpose)

    def _side_request(
        self, id: str, line: _Line, usages: tuple[Usage, ...], complete: bool, purpose: Purpose
    ) -> None:
        known = self.side_requests.get(id)
        if usages and (known is None or usages[0].output >= known.usages[0].output):
            self.side_requests[id] = Request(
                id, moment(line.timestamp), usages, None, complete, self.branch, purpose
            )


def _decoded(raw: Raw) -> Any:
    try:
        return json.decode(raw)
    except (ValueError, RecursionError):
        from ctxtop.clients.jsonl.salvage import salvage

        return next((record.get("") for record in salvage(b'{"":%b}' % bytes(raw)).records), None)


def _content(raw: Raw) -> list[Record]:
    return content_blocks(_decoded(raw))


def _blocks(raw: Raw) -> Iterator[tuple[object, Written]]:
    """Yield the blocks that `tools.assistant_parts` would, each with a key that tells it from a repeat."""
    for block in _content(raw):
        kind, get = block.get("type"), block.get
        if kind in _CALLS:
            given = get("input")
            arguments = given if type(given) is dict else {} if given is None else {"input": given}
            yield text(get("id")) or object(), Written(len(input_text(arguments)), True)
        elif kind == "text" and (words := text(get("text"))):
            yield (kind, label(words)), Written(len(words.encode()))
        elif kind in ("thinking", "redacted_thinking"):
            words, signature = text(get("thinking")), len(text(get("signature")) or text(get("data")))
            yield (label(words), signature), Written(len(words.encode()), False, signature, not words)
        elif type(kind) is str and kind.endswith("_tool_result"):
            yield object(), Written(len(dumped(get("content"))), opaque=True)


def _is_prompt(line: _Line) -> bool:
    blocks = _content(line.message.content) if line.type == "user" and type(line.message) is _Message else []
    return bool(blocks) and blocks[0].get("type") != "tool_result" and line.is_meta is not True


def _prompt_at(line: _Line, offset: int) -> tuple[int, int] | None:
    """Return the line's offset and the position of the part that the user typed, if it has one."""
    blocks = _content(line.message.content) if type(line.message) is _Message else []
    record = {
        "isCompactSummary": line.is_compact_summary,
        "origin": line.origin,
        "promptSource": line.prompt_source,
    }
    parts: list[Part | None] = []
    for block in blocks:
        # Any other block is one part, and measuring an image would load Pillow.
        parts += user_parts(block, record) if block.get("type") == "text" else [None]
    return next(
        ((offset, position) for position, part in enumerate(parts) if part and part.starts_work), None
    )
