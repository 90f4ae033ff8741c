"""Edits to the text of a JSON object that leave every other byte of it as it was."""

import json
import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

ValuePath = Sequence[str | int]
"""The keys and list positions that lead to a value, from the top down."""

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_INDENT = re.compile(r"\n([ \t]+)\S")
_DECODER = json.JSONDecoder()


class _Member(Struct, frozen=True):
    """Where one member of an object or a list stands in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    return json.loads(text.removeprefix("\ufeff"))


def source_at(text: str, place: ValuePath) -> str | None:
    """Return a value as it is spelled in the text, or None if there is none."""
    member = _find(text, place)
    return text[member.value_start : member.end] if member else None


def value_at(text: str, place: ValuePath) -> Any:
    return json.loads(source_at(text, place) or "null")


def replace_source(text: str, place: ValuePath, source: str) -> str:
    member = _require(text, place)
    return text[: member.value_start] + source + text[member.end :]


def put(text: str, place: ValuePath, value: object) -> str:
    """Replace a value, or add it at the end of its container, which is created if it is missing."""
    if member := _find(text, place):
        return replace_source(text, place, _render(text, value, _margin(text, member.start)))
    *above, key = place
    container = _find(text, above)
    members = _members(text, container.value_start) if container else []
    if not members:
        return put(text, above, [value] if isinstance(key, int) else {key: value})
    last = members[-1]
    gap = text[len(text[: last.start].rstrip()) : last.start]
    label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
    one_line = json.dumps(value, ensure_ascii=False)
    source = _render(text, value, _margin(text, last.start)) if "\n" in gap else one_line
    return f"{text[: last.end]},{gap}{label}{source}{text[last.end :]}"


def delete(text: str, place: ValuePath) -> str:
    """Remove a member, with the comma and the space that set it apart."""
    container, member = _require(text, place[:-1]), _require(text, place)
    members = _members(text, container.value_start)
    at = members.index(member)
    if at:
        return text[: members[at - 1].end] + text[member.end :]
    if len(members) > 1:
        return text[: member.start] + text[members[1].start :]
    return text[: container.value_start + 1] + text[container.end - 1 :]


def _require(text: str, place: ValuePath) -> _Member:
    member = _find(text, place)
    if member is None:
        raise KeyError(place)
    return member


def _find(text: str, place: ValuePath) -> _Member | None:
    start = _skip(text, 0)
    found = _Member("", start, start, len(text.rstrip()))
    for key in place:
        # Of two equal keys, the last is the one that counts.
        members = {member.key: member for member in _members(text, found.value_start)}
        if key not in members:
            return None
        found = members[key]
    return found


def _members(text: str, start: int) -> list[_Member]:
    members: list[_Member] = []
    if text[start] not in "{[":
        return members
    at = _skip(text, start + 1)
    while text[at] not in "}]":
        key: str | int = len(members)
        value_start = at
        if text[start] == "{":
            key, key_end = _DECODER.raw_decode(text, at)
            value_start = _skip(text, _skip(text, key_end) + 1)
        end = _DECODER.raw_decode(text, value_start)[1]
        members.append(_Member(key, at, value_start, end))
        at = _skip(text, end)
        if text[at] == ",":
            at = _skip(text, at + 1)
    return members


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _render(text: str, value: object, margin: str) -> str:
    """Return the value as JSON, with the indentation and the line ends that `text` uses."""
    indent = _INDENT.search(text)
    source = json.dumps(value, indent=indent[1] if indent else 2, ensure_ascii=False)
    return source.replace("\n", ("\r\n" if "\r\n" in text else "\n") + margin)
