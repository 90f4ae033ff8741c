"""`cache-ttl`: the lifetime of the main conversation's cache."""

from collections.abc import Mapping
from typing import Any, Self

from ctxtop.analysis.levers import cache_ttl
from ctxtop.changes import measures
from ctxtop.changes.change import BREAKS_AND_SIZE, Change, Pull, Typed
from ctxtop.changes.edits import Edit
from ctxtop.core.baseline import PresentSettings, Setting
from ctxtop.core.messages import UserError

_SETTING = ("promptCacheTtl",)


class CacheTtl(Change, frozen=True):
    lifetime: str

    name = "cache-ttl"
    argument = "5m|1h"
    summary = "set how long the main conversation stays cached"
    heading = BREAKS_AND_SIZE
    lever = cache_ttl.LEVER
    places = (_SETTING,)
    overruled_by = ("FORCE_PROMPT_CACHING_5M", "CLAUDE_CODE_PROMPT_CACHE_TTL", "DISABLE_PROMPT_CACHING")
    starts_at_once = True
    measure = measures.cache_ttl

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        if typed.value.lower() not in cache_ttl.SECONDS:
            raise UserError("setup cache-ttl takes a lifetime: 5m or 1h")
        return cls(typed.value.lower())

    @classmethod
    def for_setting(cls, setting: Setting) -> Self:
        return cls(str(setting))

    @property
    def setting(self) -> str:
        return self.lifetime

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        return Edit({_SETTING: self.lifetime})

    @classmethod
    def in_force(cls, settings: PresentSettings) -> tuple[Pull, ...]:
        lifetime = str(settings.value("env", "CLAUDE_CODE_PROMPT_CACHE_TTL") or settings.value(*_SETTING))
        if settings.is_on("env", "FORCE_PROMPT_CACHING_5M"):
            lifetime = "5m"
        return ((cache_ttl.LEVER.name, lifetime),) if lifetime in cache_ttl.SECONDS else ()
