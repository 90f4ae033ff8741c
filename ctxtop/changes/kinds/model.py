"""`model` and `subagent-model`: which model the main conversation runs on, and which its subagents do."""

import re
from collections.abc import Mapping
from typing import Any, Self

from ctxtop.analysis.levers import main_model, subagent_model
from ctxtop.changes import measures
from ctxtop.changes.change import MODELS, Change, Pull, Typed
from ctxtop.changes.edits import Edit
from ctxtop.core.baseline import PresentSettings
from ctxtop.core.change_log import LoggedChange
from ctxtop.core.messages import UserError
from ctxtop.core.pricing.table import Prices

_ALIASES = ("haiku", "sonnet", "opus", "fable", "opusplan", "best", "default")
_CHEAPER = "sonnet"
"""The model at whose prices the two levers replay."""
_SUBAGENT_MODEL = ("env", "CLAUDE_CODE_SUBAGENT_MODEL")
_FORCED = ("env", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE")


class _ModelChange(Change, frozen=True):
    """A change whose value is the name of a model."""

    model: str = _CHEAPER

    argument = "NAME"
    heading = MODELS
    caveat = "The same tokens at the earlier model's prices. Quality is not priced."

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        return cls(_model_name(cls.name, typed.value))

    @property
    def value(self) -> str:
        return self.model

    @property
    def pulls(self) -> tuple[Pull, ...]:
        return super().pulls if self.model == _CHEAPER else ()


class MainModel(_ModelChange, frozen=True):
    name = "model"
    summary = "start new sessions on that model"
    lever = main_model.LEVER
    places = (("model",),)
    overruled_by = ("ANTHROPIC_MODEL",)
    measure = measures.model

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        return Edit({("model",): self.model})

    @classmethod
    def in_force(cls, settings: PresentSettings) -> tuple[Pull, ...]:
        chosen = settings.value("env", "ANTHROPIC_MODEL") or settings.value("model")
        return cls().pulls if _is_cheap(chosen) else ()

    @classmethod
    def why_unpriced(cls, made: LoggedChange, prices: Prices) -> str:
        return (
            ""
            if measures.model_before(made, prices)
            else "no session from before it showed the earlier model"
        )


class SubagentModel(_ModelChange, frozen=True):
    name = "subagent-model"
    summary = "run every subagent on that model"
    lever = subagent_model.LEVER
    places = (_SUBAGENT_MODEL, _FORCED)
    starts_at_once = True
    measure = measures.subagent_model

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        # Unless the model is forced, Explore and any agent that names a model keep their own.
        return Edit({_SUBAGENT_MODEL: self.model, _FORCED: "1"})

    @classmethod
    def in_force(cls, settings: PresentSettings) -> tuple[Pull, ...]:
        return cls().pulls if _is_cheap(settings.value(*_SUBAGENT_MODEL)) else ()


def _is_cheap(model: object) -> bool:
    return any(family in str(model).lower() for family in (_CHEAPER, "haiku"))


def _model_name(change: str, typed: str) -> str:
    """Accept an alias, or text that looks like a model's id. A mistyped name would stop every session."""
    lower = typed.lower()
    is_known = lower.removesuffix("[1m]") in _ALIASES or lower.startswith("claude-")
    if not ((is_known or re.search(r"[-:/]", typed)) and re.fullmatch(r"[\w.:/@\[\]-]+", typed)):
        raise UserError(f"setup {change} takes haiku, sonnet, opus or a model's whole id")
    return lower if is_known else typed
