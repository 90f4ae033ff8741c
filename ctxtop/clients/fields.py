"""Reading the fields of a record. Any may be missing or of the wrong type, and then it reads as empty."""

import re
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import orjson

Record = dict[str, Any]

_MAX_COUNT = 10**10
_MAX_TIME = datetime(3000, 1, 1, tzinfo=UTC).timestamp()
_LABEL_CHARS = 160
_MAX_UNKNOWN_TYPES = 100


def text(value: object) -> str:
    return value if type(value) is str else ""


def table(value: object) -> Record:
    return value if type(value) is dict else {}


def items(value: object) -> list[Any]:
    return value if type(value) is list else []


def tables(value: object) -> list[Record]:
    return [item for item in items(value) if type(item) is dict]


def texts(value: object) -> list[str]:
    return [value] if type(value) is str else [item for item in items(value) if type(item) is str]


def count(value: object) -> int:
    if type(value) is int:
        return value if 0 <= value < _MAX_COUNT else 0
    if type(value) is float:
        return int(value) if 0 <= value < _MAX_COUNT else 0
    return int(value) if type(value) is str and len(value) < 11 and value.isdecimal() else 0


def moment(value: Any) -> float | None:
    """Return an ISO 8601 time as seconds since the epoch. With no zone it is taken as UTC."""
    try:
        parsed = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    seconds = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    # Outside this range, local-time conversions fail on some systems.
    return seconds if 86_400 < seconds < _MAX_TIME else None


def dumped(value: object) -> bytes:
    """Return a value as JSON with sorted keys."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        pass  # nested deeper than orjson writes, or an integer past 64 bits
    try:
        return repr(value).encode()
    except RecursionError:
        return b""


def label(value: str) -> str:
    """Return the start of a text, on one line."""
    head = value[:_LABEL_CHARS]
    if head.isprintable() and "  " not in head and head == head.strip():
        return head
    return " ".join(value[: 2 * _LABEL_CHARS].split())[:_LABEL_CHARS]


def label_without_tags(value: str) -> str:
    """Return a label for a text, without the XML tags that a client puts around it."""
    return label(re.sub(r"</?[a-z][\w-]*(?: [^<>]{0,200})?>", " ", value[:600]))


def input_text(arguments: Record) -> bytes:
    """Return a call's input with its strings unescaped, which is nearer than JSON to what a model reads."""
    lines = [f"{key}: {v if type(v) is str else dumped(v).decode()}" for key, v in arguments.items()]
    return "\n".join(lines).encode()


def count_unknown(unknown: Counter[str], kind: str) -> None:
    """Count a record of an unknown type. A damaged file can have any number, so only the first are named."""
    kind = label(kind) or "(no type)"
    unknown[kind if kind in unknown or len(unknown) < _MAX_UNKNOWN_TYPES else "(others)"] += 1
