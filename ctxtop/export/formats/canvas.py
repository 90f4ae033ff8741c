"""Boxes and text on a Pillow image, in points that are two pixels wide so that a card stays sharp."""

import unicodedata
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from ctxtop.draw.text import one_line

_SCALE = 2
# Regular and bold, as Linux, macOS and Windows name them. Pillow searches the system's font folders.
_FAMILIES = (
    ("LiberationSans-Regular.ttf", "LiberationSans-Bold.ttf"),
    ("Arial.ttf", "Arial Bold.ttf"),
    ("segoeui.ttf", "segoeuib.ttf"),
    ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"),
)
_STAND_INS = {"≈": "~", "≥": ">=", "→": "->", "×": "x", "…": "...", "·": "-"}
_Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


class Canvas:
    def __init__(self, width: int, height: int, ground: str) -> None:
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), ground)
        self._draw = ImageDraw.Draw(self._image)

    def cropped(self, height: float) -> Image.Image:
        return self._image.crop((0, 0, self._image.width, round(height * _SCALE)))

    def box(self, x: float, y: float, width: float, height: float, fill: str, radius: int = 0) -> None:
        left, top, right, bottom = (round(edge * _SCALE) for edge in (x, y, x + width, y + height))
        if right > left and bottom > top:
            self._draw.rounded_rectangle((left, top, right - 1, bottom - 1), radius * _SCALE, fill)

    def polygon(self, points: list[tuple[float, float]], fill: str) -> None:
        self._draw.polygon([(x * _SCALE, y * _SCALE) for x, y in points], fill)

    def text(
        self, x: float, y: float, text: str, size: int, fill: str,
        *, bold: bool = False, align: str = "l", room: float | None = None,
    ) -> None:  # fmt: skip
        """One line, cut to `room`. `align` is `l`, `m` or `r`."""
        text = one_line(text[:400])
        while room and len(text) > 1 and (length := self.length(text, size, bold)) > room:
            text = text[: min(int(len(text) * room / length), len(text) - 2)] + "…"
        at = (x * _SCALE, (y + size * 0.92) * _SCALE)
        self._draw.text(at, _drawable(text), fill, _font(size, bold), anchor=f"{align}s")

    def length(self, text: str, size: int, bold: bool = False) -> float:
        return _font(size, bold).getlength(_drawable(text)) / _SCALE

    def wrap(self, text: str, size: int, room: float, most: int) -> list[str]:
        """At most so many lines, of which the last takes all that is left."""
        lines: list[str] = []
        for word in one_line(text).split():
            if lines and (len(lines) == most or self.length(f"{lines[-1]} {word}", size) <= room):
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return lines


@cache
def _font(size: int, bold: bool) -> _Font:
    for family in _FAMILIES:
        try:
            return ImageFont.truetype(family[bold], size * _SCALE)
        except OSError:
            continue
    return ImageFont.load_default(size * _SCALE)


def _drawable(text: str) -> str:
    return text if text.isascii() else "".join(map(_glyph, text))


@cache
def _glyph(character: str) -> str:
    """A stand-in where the font has no glyph: `e` for `é`. Failing that, the font's own empty box."""

    def shape(text: str) -> bytes:
        return bytes(_font(16, False).getmask(text))

    if shape(character) != shape("\U0010ffff"):
        return character
    bare = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return _STAND_INS.get(character, bare or character)
