"""Read what the API's `usage` says was billed, also where its parts disagree or are missing."""

from typing import Annotated

from msgspec import Meta, Raw, Struct, convert, json
from msgspec.structs import replace

from ctxtop.clients.fields import Record, count, items, table, tables, text, texts
from ctxtop.clients.records import ModelCall
from ctxtop.core.model import Purpose, Usage

_SIDE_PASSES = ("advisor_message", "compaction")
_BILLED_WITH_NO_OUTPUT = ("bio", "frontier_llm", "reasoning_extraction")
_HOUR_BETA = "extended-cache-ttl"
_COUNTS = ("input", "output", "cache_read", "write_5m", "write_1h")


def read_usage(raw: Record, model: str, message: Record | None = None) -> tuple[tuple[Usage, ...], int]:
    """Return the usage of each model that was billed, and the output that stays in the context.

    The model that answered comes first. A usage of all zeros is no usage. `message` is needed only if there
    were several passes, because it may name the category of a refusal.
    """
    main = _usage(raw, raw, model)
    iterations = raw.get("iterations")
    if not iterations or (main.context and type(iterations) is list and _repeats(raw, iterations)):
        return (main,) if main.context or main.output else (), main.output
    passes = tables(iterations)
    answering = "fallback_message" if any(p.get("type") == "fallback_message" for p in passes) else None
    answerer = next((p.get("model") for p in reversed(passes) if p.get("type") == answering), None)
    own, others = [], []
    for one in passes:
        kind = one.get("type")
        declined = answering and (kind != answering or one.get("model") != answerer)
        if kind not in _SIDE_PASSES and not declined:
            own.append(_usage(one, raw, model))
        elif (other := _other_pass(one, raw, model)).output or kind in _SIDE_PASSES or _bills(one, message):
            others.append(other)
    if own and own[-1].context:
        main = replace(_summed(own, main), context=own[-1].context)
    kept = own[-1].output if len(own) > 1 and own[-1].context else main.output
    return (main, *others) if main.context or main.output or others else (), kept


def is_sound(raw: Record) -> bool:
    """Return whether the usage states its input, and the writes by lifetime fit within their total."""
    get, written = raw.get, raw.get("cache_creation_input_tokens")
    stated = (get("input_tokens"), get("cache_read_input_tokens") or 0, written or 0)
    for value in stated:
        if not (value == 0 or count(value) or value == "0"):
            return False
    if not count(written) or get("iterations"):
        return True
    return sum(map(count, table(get("cache_creation")).values())) <= count(written)


def has_several_passes(raw: object) -> bool:
    return len(items(table(raw).get("iterations"))) > 1


def _repeats(raw: Record, iterations: list[object]) -> bool:
    """Return whether there was one pass that says what the top level says, which is the usual case."""
    only = table(iterations[0])
    return (
        len(iterations) == 1
        and only.get("output_tokens") == raw.get("output_tokens")
        and only.get("cache_creation") == raw.get("cache_creation")
    )


def _summed(passes: list[Usage], top: Usage) -> Usage:
    """Return the top level, raised to the sum of the answering model's passes where it has less."""
    total = {name: sum(getattr(one, name) for one in passes) for name in _COUNTS}
    written = max(top.cache_write, total["write_5m"] + total["write_1h"])
    hour = max(top.write_1h, total["write_1h"])
    fresh, read = max(top.input, total["input"]), max(top.cache_read, total["cache_read"])
    output = max(top.output, total["output"])
    return replace(top, input=fresh, output=output, cache_read=read, write_5m=written - hour, write_1h=hour)


def _bills(attempt: Record, message: Record | None) -> bool:
    """Return whether an attempt that was declined before any output is billed, as some categories are."""
    blocks = [b for b in tables(table(message).get("content")) if b.get("type") == "fallback"]
    blocks = [b for b in blocks if table(b.get("from")).get("model") in (None, attempt.get("model"))]
    return any(
        table(place).get("category") in _BILLED_WITH_NO_OUTPUT
        for holder in (attempt, *blocks, table(message))
        for place in (holder, holder.get("stop_details"), holder.get("trigger"))
    )


def _other_pass(raw: Record, request: Record, model: str) -> Usage:
    own_model = text(raw.get("model")) or model
    inherited = ("inference_geo", "speed") if own_model == model else ("inference_geo",)
    return _usage(raw, {key: raw.get(key) or request.get(key) for key in inherited}, own_model)


def _usage(raw: Record, request: Record, model: str) -> Usage:
    get = raw.get
    fresh, read = count(get("input_tokens")), count(get("cache_read_input_tokens"))
    written, hour = count(get("cache_creation_input_tokens")), 0
    if type(split := get("cache_creation")) is dict:
        hour = count(split.get("ephemeral_1h_input_tokens"))
        if not written:
            written = hour + count(split.get("ephemeral_5m_input_tokens"))
        elif hour > written:
            hour = written
    tools = get("server_tool_use")
    return Usage(
        model,
        fresh,
        count(get("output_tokens")),
        read,
        written - hour,
        hour,
        fresh + read + written,
        request.get("speed") == "fast",
        request.get("inference_geo") == "us",
        count(tools.get("web_search_requests")) if type(tools) is dict else 0,
    )


class ModelCalls:
    """Reads `model_call` attachments. One gives the model of a side request, and a later one its usage."""

    def __init__(self) -> None:
        self._model = ""
        self._asked_for_an_hour = False

    def read(self, attachment: Record) -> ModelCall:
        sent, came = table(attachment.get("sent")), table(attachment.get("came"))
        if sent:
            self._model = text(sent.get("model")) or self._model
            self._asked_for_an_hour = any(beta.startswith(_HOUR_BETA) for beta in texts(sent.get("betas")))
        purpose, raw = _purpose(attachment), table(came.get("usage"))
        usages = read_usage(raw, self._model)[0]
        if usages and "cache_creation" not in raw and (self._asked_for_an_hour or purpose == "ping"):
            usages = (replace(usages[0], write_5m=0, write_1h=usages[0].cache_write), *usages[1:])
        return ModelCall(self._model, text(came.get("requestId")), usages, purpose)


def _purpose(model_call: Record) -> Purpose:
    source = model_call.get("source")
    if source == "complete" and text(model_call.get("plugin")).startswith("ctxtop"):
        return "ping"
    return "compaction" if source == "compact" else "other"


_Count = Annotated[int, Meta(ge=0, lt=10**10)]


class _CacheWrites(Struct, gc=False, forbid_unknown_fields=True):
    ephemeral_5m_input_tokens: _Count = 0
    ephemeral_1h_input_tokens: _Count = 0


class _ServerTools(Struct, gc=False):
    web_search_requests: _Count = 0


class _Pass(Struct, gc=False):
    output_tokens: _Count
    cache_creation: _CacheWrites | None = None


class _PlainUsage(_Pass, kw_only=True):
    input_tokens: _Count
    cache_read_input_tokens: _Count
    cache_creation_input_tokens: _Count
    server_tool_use: _ServerTools | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: tuple[_Pass, ...] | None = None


_decode_plain = json.Decoder(_PlainUsage).decode


def plain_usage(raw: Raw | Record, model: str) -> Usage | None:
    """Return the usage if it is exactly as the API sends it, with one pass and nothing missing.

    Nearly all usage is. This gives the same result as `read_usage`, several times faster.
    """
    try:
        usage = _decode_plain(raw) if isinstance(raw, Raw) else convert(raw, _PlainUsage)
    except (ValueError, RecursionError):
        return None
    written, split = usage.cache_creation_input_tokens, usage.cache_creation
    hour = split.ephemeral_1h_input_tokens if split else 0
    context = usage.input_tokens + usage.cache_read_input_tokens + written
    if not context or (split and hour + split.ephemeral_5m_input_tokens > written):
        return None
    if usage.iterations and usage.iterations != (_Pass(usage.output_tokens, split),):
        return None
    searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
    return Usage(
        model,
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_read_input_tokens,
        written - hour,
        hour,
        context,
        usage.speed == "fast",
        usage.inference_geo == "us",
        searches,
    )
