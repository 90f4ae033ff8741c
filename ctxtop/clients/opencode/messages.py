"""A session's messages in one form, whether 1.x or 2.x stored them."""

from typing import Literal

from msgspec import Struct, field

from ctxtop.clients.fields import Record, count, label, table, tables, text
from ctxtop.clients.opencode.database import Database, SessionRow, millis, parsed, parsed_value
from ctxtop.core.model import Usage

_MessageItemKind = Literal["typed", "inserted", "skill", "shell", "file", "text", "reasoning", "tool"]

_V1_UNSENT_PARTS = ("step-start", "snapshot", "patch", "agent", "retry", "subtask")
_V2_UNSENT_TYPES = ("idle", "model-switched", "agent-switched", "location-switched")
_REASONING_APART_SINCE = (1, 4)


class MessageKey(Struct, frozen=True):
    id: str
    in_v1: bool
    """Whether to read it from the tables of 1.x. The copy that 2.x makes loses some usage."""


class ToolUse(Struct):
    """A tool's call together with its result."""

    id: str
    name: str
    input: Record
    status: str
    output: str
    """The text that the model was sent: the result, or the error."""
    metadata: Record
    attachments: list[str]
    """The data URL of each file that came with the result."""
    ended: int
    pruned: int = 0
    """When 1.x replaced the output with a short note, if it did."""


class MessageItem(Struct):
    """A piece of a message. `inserted` is text that opencode sent in the user's name."""

    kind: _MessageItemKind
    text: str = ""
    """The text, or the data URL of a file."""
    name: str = ""
    time: int = 0
    tool: ToolUse | None = None
    step: int = 0
    """The request that wrote it. Only early clients made more than one request for a message."""


class StoredMessage(Struct):
    """One message with its items and its usage."""

    id: str
    role: str
    """It is `user`, `assistant`, `compaction`, `unsent`, `damaged`, or a type that is not known."""
    created: int = 0
    items: list[MessageItem] = field(default_factory=list)
    model: str = ""
    """The model as opencode names it: `provider/model`."""
    usages: list[Usage] = field(default_factory=list)
    reasoning_tokens: list[int] = field(default_factory=list)
    """Like `usages`, this has an entry for each request."""
    finished: bool = True
    goes_on: bool = False
    """Whether the reply ended in tool calls, so that another request follows."""
    is_request: bool = False
    """Whether the model began to answer. A command that the user runs is also stored as an assistant's."""
    error: str = ""
    trigger: str = ""
    """A compaction's cause, `auto` or `manual`. In 1.x this and `kept_from` are on the message before."""
    kept_from: str = ""
    """The id of the first message that a compaction keeps."""
    size: int = 0
    damaged_items: int = 0
    unknown_items: list[str] = field(default_factory=list)


def message_keys(database: Database, session: SessionRow, last: int = -1) -> list[MessageKey]:
    """List a session's messages, or its last few, in order. Their ids wrap round, so those cannot tell."""
    timed: dict[str, tuple[int, MessageKey]] = {}
    query = "SELECT id, time_created FROM {} WHERE session_id = ? ORDER BY {} LIMIT ?"
    if session.in_v1:
        rows = database.rows(query.format("message", "time_created DESC, id DESC"), session.id, last)
        timed = {id: (millis(time), MessageKey(text(id), True)) for id, time in reversed(rows)}
    if session.in_v2:
        latest = 0
        rows = database.rows(query.format("session_message", "seq DESC"), session.id, last)
        for id, time in reversed(rows):
            latest = max(latest, millis(time))
            timed.setdefault(id, (latest, MessageKey(text(id), False)))
    return [key for _, key in sorted(timed.values(), key=lambda pair: pair[0])]


def stored_json(database: Database, key: MessageKey) -> list[str]:
    """Return the JSON of a message, and then that of each part that has a row of its own."""
    if key.in_v1:
        own = database.rows("SELECT data FROM message WHERE id = ?", key.id)
        parts = database.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", key.id)
    else:
        own = database.rows("SELECT data FROM session_message WHERE id = ?", key.id)
        query = "SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal"
        parts = database.rows(query, key.id) if "session_part" in database.tables else []
    return [text(data) for (data,) in (*(own or [("",)]), *parts)]


def read_message(database: Database, session: SessionRow, key: MessageKey) -> StoredMessage:
    stored = stored_json(database, key)
    data, *parts = map(parsed, stored)
    if not data:
        message = StoredMessage(key.id, "damaged")
    elif key.in_v1:
        message = _from_v1(key.id, data, parts, session.version)
    else:
        ((kind,),) = database.rows("SELECT type FROM session_message WHERE id = ?", key.id)
        message = _from_v2(key.id, text(kind), data, parts)
    message.size, message.damaged_items = sum(map(len, stored)), parts.count({})
    return message


def deleted_messages(database: Database, session: SessionRow) -> list[StoredMessage]:
    """Return the replies that a revert deleted in 1.x, without their content. Its log of events has them."""
    if not session.in_v1 or "event" not in database.tables:
        return []
    query = "SELECT data FROM event WHERE aggregate_id = ? AND type >= ? AND type < ? ORDER BY seq"

    def events(kind: str) -> list[Record]:
        """Return the events of a kind. An event's type ends in a version number."""
        return [parsed(data) for (data,) in database.rows(query, session.id, kind, kind + "~")]

    removed = {text(event.get("messageID")) for event in events("message.removed")}
    updates = (table(event.get("info")) for event in (events("message.updated") if removed else ()))
    last = {text(info.get("id")): info for info in updates if text(info.get("id")) in removed}
    return [_from_v1(id, info, [], session.version) for id, info in last.items()]


def pruned_calls(database: Database, session: SessionRow, since: int) -> dict[str, int]:
    """Return when each output was pruned, by call id, for the parts that 1.x has changed since a time."""
    query = (
        "SELECT data FROM part WHERE session_id = ? AND time_updated >= ? AND instr(data, '\"compacted\"')"
    )
    parts = (parsed(data) for (data,) in (database.rows(query, session.id, since) if session.in_v1 else ()))
    return {tool.id: tool.pruned for tool in map(_v1_tool, parts) if tool.pruned}


def instruction_values(database: Database, session: SessionRow) -> Record:
    """Return what 2.x has put into the system prompt since the last compaction, by its key for each."""
    if not database.tables >= {"instruction_state", "instruction_blob"}:
        return {}
    values = {}
    query = "SELECT initial_values FROM instruction_state WHERE session_id = ?"
    for (hashes,) in database.rows(query, session.id):
        for key, digest in parsed(hashes).items():
            for (value,) in database.rows("SELECT value FROM instruction_blob WHERE hash = ?", text(digest)):
                values[key] = parsed_value(value)
    return values


def session_totals(database: Database, session: SessionRow) -> tuple[Usage, bool]:
    """Return all that 2.x has counted for a session, and whether that includes what a fork copied."""
    ((cost, fresh, output, reasoning, read, written, fork_of),) = database.rows(
        """SELECT cost, tokens_input, tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write,
        fork_session_id FROM session_v2 WHERE id = ?""",
        session.id,
    )
    cache = {"read": read, "write": written}
    tokens = {"input": fresh, "output": output, "reasoning": reasoning, "cache": cache}
    return _usage("", tokens, cost), not fork_of


def _from_v1(id: str, data: Record, parts: list[Record], version: str) -> StoredMessage:
    time, is_user = table(data.get("time")), data.get("role") == "user"
    message = StoredMessage(id, text(data.get("role")), millis(time.get("created")))
    if message.role == "assistant":
        message.role = "compaction" if data.get("summary") is True else "assistant"
        message.model = _model_name(data.get("providerID"), data.get("modelID"))
        message.finished, message.goes_on = bool(time.get("completed")), data.get("finish") == "tool-calls"
        message.error = label(text(table(data.get("error")).get("name")))
    for part in filter(None, parts):
        kind = text(part.get("type"))
        message.is_request |= kind == "step-start"
        if kind == "step-finish":
            _add_usage(message, part, version)
        elif kind == "compaction":
            message.trigger = "auto" if part.get("auto") else "manual"
            message.kept_from = text(part.get("tail_start_id"))
        elif item := _v1_item(kind, part, is_user):
            item.step = len(message.usages)
            if not part.get("ignored"):
                message.items.append(item)
        elif kind not in _V1_UNSENT_PARTS:
            message.unknown_items.append(kind)
    if not message.usages:
        _add_usage(message, data, version)  # the message repeats the usage of its last step
    return message


def _v1_item(kind: str, part: Record, is_user: bool) -> MessageItem | None:
    words, start = text(part.get("text")), millis(table(part.get("time")).get("start"))
    if kind == "text" and is_user:
        return MessageItem("inserted" if part.get("synthetic") else "typed", words)
    if kind == "text":
        return MessageItem("text", words, time=start)
    if kind == "reasoning":
        return MessageItem("reasoning", words, time=start)
    if kind == "file":
        return MessageItem("file", text(part.get("url")), text(part.get("filename")))
    if kind == "tool":
        start = millis(table(table(part.get("state")).get("time")).get("start"))
        return MessageItem("tool", time=start, tool=_v1_tool(part))
    return None


def _v1_tool(part: Record) -> ToolUse:
    state = table(part.get("state"))
    time = table(state.get("time"))
    return ToolUse(
        id=text(part.get("callID")),
        name=text(part.get("tool")),
        input=table(state.get("input")),
        status=text(state.get("status")),
        output=text(state.get("output")) or text(state.get("error")),
        metadata=table(state.get("metadata")),
        attachments=[text(file.get("url")) for file in tables(state.get("attachments"))],
        ended=millis(time.get("end")),
        pruned=millis(time.get("compacted")),
    )


def _from_v2(id: str, kind: str, data: Record, parts: list[Record]) -> StoredMessage:
    time, model, words = table(data.get("time")), table(data.get("model")), text(data.get("text"))
    message = StoredMessage(id, "user", millis(time.get("created")))
    message.model = _model_name(model.get("providerID"), model.get("id"))
    message.error = label(text(table(data.get("error")).get("type")))
    if kind == "user":
        message.items = [MessageItem("typed", words), *map(_v2_file, tables(data.get("files")))]
        message.items += map(_v2_skill, tables(data.get("skills")))
    elif kind in ("system", "synthetic"):
        message.items = [MessageItem("inserted", words, kind)]
    elif kind == "skill":
        message.items = [_v2_skill(data)]
    elif kind == "shell":
        command = text(data.get("command"))
        message.items = [MessageItem("shell", f"{command}\n{text(table(data.get('output')).get('output'))}")]
        message.finished = data.get("status") != "running"
    elif kind == "assistant":
        message.role, message.finished = kind, bool(time.get("completed"))
        for part in filter(None, parts or tables(data.get("content"))):
            if item := _v2_item(part):
                message.items.append(item)
            else:
                message.unknown_items.append(text(part.get("type")))
        message.is_request = bool(message.items)
    elif kind == "compaction":
        message.role, message.finished = kind, data.get("status") != "running"
        message.error = message.error or ("" if data.get("status") == "completed" else "failed")
        message.items = [MessageItem("text", text(data.get("summary")))]
        message.trigger = label(text(data.get("reason")))
        message.kept_from = text(table(data.get("metadata")).get("keepID"))
    else:
        message.role = "unsent" if kind in _V2_UNSENT_TYPES else kind
    _add_usage(message, data)
    return message


def _v2_item(part: Record) -> MessageItem | None:
    kind, time, state = part.get("type"), table(part.get("time")), table(part.get("state"))
    start = millis(time.get("created"))
    if kind in ("text", "reasoning"):
        return MessageItem("text" if kind == "text" else "reasoning", text(part.get("text")), time=start)
    if kind != "tool":
        return None
    content = tables(state.get("content"))
    texts = [text(table(state.get("error")).get("message")), *(text(one.get("text")) for one in content)]
    tool = ToolUse(
        id=text(part.get("id")),
        name=text(part.get("name")),
        input=table(state.get("input")),
        status=text(state.get("status")),
        output="\n".join(filter(None, texts)),
        metadata=table(state.get("metadata")),
        attachments=[text(one.get("uri")) for one in content if one.get("type") == "file"],
        ended=millis(time.get("completed")),
    )
    return MessageItem("tool", time=start, tool=tool)


def _v2_file(file: Record) -> MessageItem:
    address = f"data:{text(file.get('mime'))};base64,{text(file.get('data'))}"
    return MessageItem("file", address, text(file.get("name")))


def _v2_skill(skill: Record) -> MessageItem:
    return MessageItem("skill", text(skill.get("text")), text(skill.get("name")))


def _model_name(provider: object, model: object) -> str:
    return label("/".join(filter(None, (text(provider), text(model)))))


def _add_usage(message: StoredMessage, holder: Record, v1_version: str = "") -> None:
    tokens = table(holder.get("tokens"))
    usage = _usage(message.model, tokens, holder.get("cost"), v1_version)
    if usage.context or usage.output:
        message.usages.append(usage)
        message.reasoning_tokens.append(count(tokens.get("reasoning")))


def _usage(model: str, tokens: Record, cost: object, v1_version: str = "") -> Usage:
    cache = table(tokens.get("cache"))
    fresh, read, written = count(tokens.get("input")), count(cache.get("read")), count(cache.get("write"))
    output, reasoning = count(tokens.get("output")), count(tokens.get("reasoning"))
    context = fresh + read + written
    # Early clients count reasoning within the output, and later ones beside it. The total tells which.
    if (total := count(tokens.get("total"))) >= context + output:
        output = total - context
    elif reasoning > output or not _counts_reasoning_within(v1_version):
        output += reasoning
    recorded = float(cost) if isinstance(cost, int | float) and 0 < cost < 10**6 else None
    return Usage(model, fresh, output, read, written, 0, context, recorded_usd=recorded)


def _counts_reasoning_within(version: str) -> bool:
    numbers = tuple(int(number) for number in version[:20].split(".")[:2] if number.isdecimal())
    return len(numbers) == 2 and (0, 0) < numbers < _REASONING_APART_SINCE
