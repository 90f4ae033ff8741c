"""One hue for each category, the same on every screen and in every report."""

from typing import Literal

from msgspec import Struct

from ctxtop.core.model import Category

Scheme = Literal["dark", "light", "colour-blind"]


class Swatch(Struct, frozen=True):
    label: str
    pattern: str
    """One ASCII character that stands in for the colour where there is none."""
    dark: str
    light: str
    colour_blind: str
    """A colour for a dark background that stays distinct under protanopia, deuteranopia and tritanopia."""


SWATCHES: dict[Category, Swatch] = {
    "system": Swatch("system", "=", "#97a1b8", "#8b94a7", "#9c70ac"),
    "tools": Swatch("tools", "&", "#a983f2", "#8c5fe0", "#7c69f0"),
    "memory": Swatch("memory", "$", "#e890c4", "#dc72b2", "#db8eba"),
    "startup": Swatch("start-up", "-", "#5f68ad", "#4c5091", "#45589e"),
    "user": Swatch("user", "@", "#eee084", "#a58d00", "#f0e442"),
    "reply": Swatch("replies", "+", "#7ed99a", "#56b873", "#90e5cc"),
    "thinking": Swatch("thinking", "~", "#2c9c94", "#11807a", "#09a875"),
    "tool_input": Swatch("tool inputs", ">", "#e3a35f", "#e68f3e", "#e57400"),
    "tool_result": Swatch("tool results", "#", "#4db5ff", "#1688f0", "#4db5ff"),
    "injected": Swatch("injected", "*", "#a66f4a", "#8f5a36", "#b8501e"),
    "summary": Swatch("summary", "%", "#dde1ec", "#2d3240", "#f6fdff"),
    "unexplained": Swatch("unexplained", "?", "#565b69", "#bfc3cd", "#645359"),
}


def colour(category: Category, scheme: Scheme = "dark") -> str:
    swatch = SWATCHES[category]
    return swatch.dark if scheme == "dark" else swatch.light if scheme == "light" else swatch.colour_blind


def heat(share: float) -> str:
    """Return the name of the colour for a window that is this full, from green to red."""
    return f"heat{min(max(int(share * 10), 0), 9)}"


CATEGORY_NOUNS: dict[str, str] = {
    "system": "the system prompt",
    "tools": "tool definitions",
    "memory": "instruction files and skills",
    "startup": "the start-up cost",
    "user": "your prompts",
    "reply": "replies",
    "thinking": "thinking",
    "tool_input": "tool inputs",
    "tool_result": "tool results",
    "injected": "injected text",
    "summary": "the compaction summary",
    "unexplained": "growth that the transcript does not show",
}
