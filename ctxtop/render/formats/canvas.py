"""Boxes and text on a Pillow image, in points that are two pixels wide so that a card stays sharp."""

from PIL import Image, ImageDraw

from ctxtop.draw.text import one_line
from ctxtop.render.formats.fonts import runs

_SCALE = 2
_SHARE_BEFORE = {"l": 0, "m": 0.5, "r": 1}
"""For each alignment, the share of a text that lies to the left of its point."""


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
        """Draw one line, cut to `room`. `align` is `l`, `m` or `r`, for left, middle or right."""
        text = one_line(text[:400])
        while room and len(text) > 1 and (length := self.length(text, size, bold)) > room:
            text = text[: min(int(len(text) * room / length), len(text) - 2)] + "…"
        left = (x - self.length(text, size, bold) * _SHARE_BEFORE[align]) * _SCALE
        for run, font in runs(text, size * _SCALE, bold):
            self._draw.text((left, (y + size * 0.92) * _SCALE), run, fill, font, anchor="ls")
            left += font.getlength(run)

    def length(self, text: str, size: int, bold: bool = False) -> float:
        return sum(font.getlength(run) for run, font in runs(text, size * _SCALE, bold)) / _SCALE

    def wrap(self, text: str, size: int, room: float, most: int) -> list[str]:
        """Break text into at most `most` lines. The last line takes all that is left."""
        lines: list[str] = []
        for word in one_line(text).split():
            if lines and (len(lines) == most or self.length(f"{lines[-1]} {word}", size) <= room):
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return lines
