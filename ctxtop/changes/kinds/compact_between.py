"""`compact-between`: the part of the mod that compacts a large context once a reply has ended."""

from collections.abc import Callable, Iterator
from typing import Self

from ctxtop.analysis.levers import compact_between, compact_earlier
from ctxtop.changes import measures, plugin
from ctxtop.changes.change import BREAKS_AND_SIZE, ModChange, Typed, parse_number
from ctxtop.core.baseline import Baseline, Setting
from ctxtop.core.model import Turn
from ctxtop.core.numbers import parse_tokens
from ctxtop.draw import units

_SMALLEST, _LARGEST = 50_000, 1_000_000


class CompactBetween(ModChange, frozen=True):
    tokens: int = 200_000

    name = "compact-between"
    argument = "[TOKENS]"
    summary = "compact between prompts, once past 200k"
    heading = BREAKS_AND_SIZE
    rank = 4
    lever = compact_between.LEVER
    measure = measures.compact_between
    switch = plugin.switch("compactBetween")
    overruled_by = ("DISABLE_COMPACT",)
    stops_at_once = True

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        if not typed.value:
            return cls()
        wanted = f"setup compact-between takes a number of tokens from 50k to 1M, not {typed.value!r}"
        return cls(int(parse_number(parse_tokens, typed.value, _SMALLEST, _LARGEST, wanted)))

    @classmethod
    def for_setting(cls, setting: Setting) -> Self | None:
        tokens = int(setting or 0)
        return cls(tokens) if _SMALLEST <= tokens <= _LARGEST else None

    @property
    def setting(self) -> int:
        return self.tokens

    def notes(self, before: Baseline, latest_turn: Callable[[], Turn | None]) -> Iterator[str]:
        yield "Each compaction loses some detail, and you wait while its summary is written."
        backstop = before.pulled.get(compact_earlier.LEVER.name)
        if not isinstance(backstop, int):
            return
        size = units.tokens(backstop)
        if backstop <= self.tokens:
            yield f"Claude Code compacts at {size}, so `{self.name}` will do nothing. Give a smaller size."
        else:
            yield f"Claude Code still compacts in mid-prompt at {size}."
