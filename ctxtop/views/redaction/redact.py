"""A report with nothing private in it.

It is rebuilt from what may stay: numbers, dates, and the values of a `Literal`. Any other text is emptied,
so a field that is added later gives nothing away, unless one of these says what becomes of it:

    why: Annotated[str, "own"]          ctxtop wrote it with nothing of a transcript in it, so it stays
    folder: Annotated[str, "project"]   a placeholder, `project-2`. Any noun will do: see `Names.by_noun`
    def redacted_key(self, names)       a method, for a field `key` that depends on the others
    `fields.py`                         for the ledger's values
"""

from collections.abc import Iterator, Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin

from msgspec import Struct, UnsetType

from ctxtop.core.answers import annotations_of
from ctxtop.views.redaction.fields import OWN_WORDS, STAND_INS, StandIn
from ctxtop.views.redaction.names import Names

T = TypeVar("T")

_NUMBERS = (int, float, type(None), date, range, UnsetType)


class _Field(Struct, frozen=True):
    """What becomes of one field. `noun` and `words` are as in `_Redactor.copy`."""

    name: str
    stays: bool
    stand_in: StandIn | None
    noun: str
    words: frozenset[object]


def redact(report: T) -> T:
    """Return a redacted copy of a Struct, or of a tuple of them."""
    return cast(T, _Redactor().copy(report))


class _Redactor:
    def __init__(self) -> None:
        self._names = Names()
        self._copies: dict[int, object] = {}

    def copy(self, value: Any, noun: str = "", words: frozenset[object] = frozenset()) -> Any:
        """Copy a value. Text stays if it is in `words`, becomes a placeholder for `noun`, or is emptied."""
        if isinstance(value, _NUMBERS):
            return value
        if isinstance(value, str):
            return value if value in words else noun and self._names.by_noun(noun, value)
        if isinstance(value, Struct) or hasattr(value, "_fields"):
            if id(value) not in self._copies:
                self._copies[id(value)] = self._copy_fields(value)
            return self._copies[id(value)]
        if isinstance(value, tuple | list):
            return tuple(self.copy(item, noun, words) for item in value)
        if isinstance(value, Mapping):
            return {new: self.copy(it) for key, it in value.items() if (new := self.copy(key, noun, words))}
        return Path(self.copy(str(value), noun)) if isinstance(value, Path) else ()

    def _copy_fields(self, value: Any) -> object:
        copied = {}
        kind: type = type(value)
        for field in _fields(kind):
            own = getattr(value, field.name)
            if own is None or field.stays:
                copied[field.name] = own
            elif field.stand_in:
                copied[field.name] = field.stand_in(self._names, value)
            else:
                copied[field.name] = self.copy(own, field.noun, field.words)
        return kind(**copied)


@cache
def _fields(kind: Any) -> list[_Field]:
    found = []
    types = annotations_of(kind)
    for name in kind.__struct_fields__ if issubclass(kind, Struct) else kind._fields:
        key, parts = f"{kind.__name__}.{name}", list(_parts(types[name]))
        marks = (mark for part in parts if get_origin(part) is Annotated for mark in get_args(part)[1:])
        noun = next((mark for mark in marks if isinstance(mark, str)), "")
        words = frozenset(word for part in parts if get_origin(part) is Literal for word in get_args(part))
        method = getattr(kind, f"redacted_{name}", None)
        stand_in = method and (lambda names, it, method=method: method(it, names))
        found.append(_Field(name, key in OWN_WORDS, stand_in or STAND_INS.get(key), noun, words))
    return found


def _parts(annotation: object) -> Iterator[object]:
    yield annotation
    for part in get_args(annotation):
        yield from _parts(part)
