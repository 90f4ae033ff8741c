"""How styles and glyphs come out on this terminal: the themes, no colour, and ASCII.

A style's words are a colour (a category, a role of `_ROLES`, or `heat0` to `heat9`), `on:COLOUR`,
`faded`, `bold`, `underline`, `reverse`, and `@ACTION` for what a click on the text does.
"""

from collections.abc import Iterable
from functools import cache, lru_cache

from msgspec import Struct
from rich.color import Color, blend_rgb, parse_rgb_hex
from rich.color_triplet import ColorTriplet
from rich.segment import Segment
from rich.style import Style

from ctxtop.core.model import CATEGORIES
from ctxtop.draw.line import Run, cells
from ctxtop.draw.palette import Scheme, colour

SCHEMES: tuple[Scheme, ...] = ("dark", "light", "colour-blind")

_ROLES = {  # in the order of SCHEMES
    "ground": ("#12141c", "#fafaf7", "#12141c"),
    "text": ("#d9dce6", "#23262f", "#e4e6ee"),
    "dim": ("#8990a3", "#666c7c", "#959bad"),
    "faint": ("#3a4052", "#c6c9d2", "#40465a"),
    "band": ("#232736", "#e9eaee", "#232736"),
    "cursor": ("#2c3450", "#d9e2f7", "#2c3450"),
    "key": ("#ff7b86", "#c81e3c", "#ffb000"),
    "good": ("#5fd7af", "#0b7d5a", "#6cc8ff"),
    "warn": ("#ffc24d", "#a86400", "#ffd84d"),
    "bad": ("#ff6673", "#cf1f35", "#ff7f3f"),
    "accent": ("#9db8ff", "#3556b8", "#b9c6ff"),
    "edge": ("#4b5878", "#9aa5c2", "#4b5878"),
    "edge-context": ("#47735f", "#7fae98", "#47657a"),
    "edge-findings": ("#7d4f57", "#cf9aa2", "#7d5f47"),
    "edge-savings": ("#776a42", "#bfae76", "#77704a"),
    "edge-now": ("#655585", "#ad9ed0", "#655585"),
}

_FADING = 0.6
_STANDS_FOR = {
    "+": "╭╮╰╯├└", "-": "─━┄·▄–", "|": "│┃▌", "#": "█■▇", ":": "▒", "/": "░╱", ".": "□▃", "~": "…≈",
    "!": "▲△", "C": "◆", "o": "◇○", "*": "●▆•", "=": "◐▅", "x": "✓×✗", ">": "▸→≥", "v": "▾↓", "<": "←",
    "^": "↑", "_": "▁▂", "?": "\ufffd",
}  # fmt: skip
_ASCII = {ord(glyph): plain for plain, glyphs in _STANDS_FOR.items() for glyph in glyphs}


class Look(Struct, frozen=True):
    scheme: Scheme = "dark"
    colour: bool = True
    glyphs: str = "braille"
    """`braille`, `block` or `ascii`. The last replaces every glyph of the screen, not only the graph's."""
    encoding: str = "utf-8"

    def hex(self, name: str) -> str:
        return _colours(self.scheme)[name].hex

    def segments(self, line: Iterable[Run]) -> list[Segment]:
        """Turn a line into Rich's segments. `line.clip` or `line.fit` must have made it harmless."""
        return [
            Segment(self._spell(text), _style(style, self.scheme, self.colour))
            for text, style in line
            if text
        ]

    def _spell(self, text: str) -> str:
        if self.glyphs != "ascii" or text.isascii():
            return text
        return "".join(
            letter if letter.encode(self.encoding, "ignore") else "?" * cells(letter)
            for letter in text.translate(_ASCII)
        )


@cache
def _colours(scheme: Scheme) -> dict[str, ColorTriplet]:
    named = {role: values[SCHEMES.index(scheme)] for role, values in _ROLES.items()}
    named |= {category: colour(category, scheme) for category in CATEGORIES}
    colours = {name: parse_rgb_hex(value[1:]) for name, value in named.items()}
    for step in range(10):
        cool, hot, start = ("good", "warn", 1) if step < 6 else ("warn", "bad", 5)
        colours[f"heat{step}"] = blend_rgb(colours[cool], colours[hot], max(step - start, 0) / 4)
    return colours


@lru_cache(4096)
def _style(style: str, scheme: Scheme, coloured: bool) -> Style:
    words = style.split()
    bold, underline, reverse = (name in words or None for name in ("bold", "underline", "reverse"))
    if not coloured:
        return Style(
            bold=bold or "bad" in words or "key" in words or None,
            underline=underline or "key" in words or None,
            reverse=reverse or "on:cursor" in words or None,
            dim="faint" in words or "faded" in words or None,
        )
    colours = _colours(scheme)
    ink, ground = colours["text"], colours["ground"]
    for word in words:
        if word.startswith("on:"):
            ground = colours[word[3:]]
        else:
            ink = colours.get(word, ink)
    if "faded" in words:
        ink = blend_rgb(ink, colours["ground"], _FADING)
        if any(word[3:] in CATEGORIES for word in words if word.startswith("on:")):
            ground = blend_rgb(ground, colours["ground"], _FADING)
    coloured_in = Style.from_color(Color.from_triplet(ink), Color.from_triplet(ground))
    return coloured_in + Style(bold=bold, underline=underline, reverse=reverse)
