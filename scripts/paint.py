"""Paint a terminal's cells as a PNG.

    tmux capture-pane -e -p | python -m scripts.paint screen.png

Braille, blocks and borders are drawn as shapes, so that they join up whatever the font.
"""

import argparse
import re
import sys
from functools import cache
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len

Colour = tuple[int, int, int]

WIDTH, HEIGHT, FONT_SIZE = 10, 20, 16
_SMOOTHING = 4
_DARK: tuple[Colour, Colour] = ((216, 220, 232), (18, 20, 28))
_LIGHT: tuple[Colour, Colour] = ((30, 33, 42), (250, 250, 247))
_NAMED = {
    "black": "1c1f28", "red": "f0616d", "green": "7ed69a", "brown": "f0b35e", "blue": "61aff7",
    "magenta": "c690e8", "cyan": "5cc9c9", "white": "d8dce8", "brightblack": "6b7288",
}  # fmt: skip
# The weight of each arm: left, right, up, down.
_ARMS = {
    "─": "1100", "│": "0011", "┌": "0101", "┐": "1001", "└": "0110", "┘": "1010", "├": "0111",
    "┤": "1011", "┬": "1101", "┴": "1110", "┼": "1111", "━": "2200", "┃": "0022", "╴": "1000",
    "╶": "0100", "╸": "2000", "╺": "0200",
}  # fmt: skip
# The way that each rounded corner opens.
_CORNERS = {"╭": (1, 1), "╮": (-1, 1), "╰": (1, -1), "╯": (-1, -1)}
# Left, top, right and bottom, in eighths of the cell.
_BLOCKS = {
    **{chr(0x2580 + n): (0, 8 - n, 8, 8) for n in range(1, 9)},
    **{chr(0x2590 - n): (0, 0, n, 8) for n in range(1, 8)},
    "▀": (0, 0, 8, 4), "▐": (4, 0, 8, 8), "▔": (0, 0, 8, 1), "▕": (7, 0, 8, 8),
}  # fmt: skip
_SHADES = {"░": 64, "▒": 128, "▓": 192}
_BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
_STYLE = re.compile(r"\x1b\[[0-9;:]*m")


class _Screen(pyte.Screen):
    """pyte drops the dim attribute, so it is carried as blink, which ctxtop never uses."""

    def select_graphic_rendition(self, *attrs: int, private: bool = False) -> None:
        codes, rest = [], list(attrs)
        while rest:
            length = (5 if rest[1:2] == [2] else 3) if rest[0] in (38, 48) else 1
            code, rest = rest[:length], rest[length:]
            codes += {2: [5], 22: [22, 25]}.get(code[0], code)
        super().select_graphic_rendition(*codes)


def paint(ansi: str, *, light: bool = False) -> Image.Image:
    """`ansi` is lines with colour codes. `light` picks the terminal's own two colours."""
    lines = ansi.removesuffix("\n").split("\n")
    columns = max(1, *(cell_len(_STYLE.sub("", line)) for line in lines))
    screen = _Screen(columns, len(lines))
    pyte.Stream(screen).feed("\r\n".join(lines))
    ink, paper = _LIGHT if light else _DARK
    image = Image.new("RGB", (columns * WIDTH, len(lines) * HEIGHT), paper)
    for y in range(len(lines)):
        # From the right, so that a wide glyph is not covered by the cell that it spills into.
        for x in reversed(range(columns)):
            cell = screen.buffer[y][x]
            front, back = _colour(cell.fg, ink), _colour(cell.bg, paper)
            if cell.reverse:
                front, back = back, front
            if cell.blink:
                front = ((front[0] + back[0]) // 2, (front[1] + back[1]) // 2, (front[2] + back[2]) // 2)
            left, top = x * WIDTH, y * HEIGHT
            image.paste(back, (left, top, left + WIDTH, top + HEIGHT))
            if cell.data.strip():
                image.paste(front, (left, top), _mask(cell.data, cell.bold))
            if cell.underscore:
                image.paste(front, (left, top + HEIGHT - 2, left + WIDTH, top + HEIGHT - 1))
    return image


def _colour(name: str, default: Colour) -> Colour:
    if name == "default":
        return default
    code = _NAMED.get(name) or _NAMED.get(re.sub("^b[rf]ight", "", name), name)
    red, green, blue = bytes.fromhex(code)
    return red, green, blue


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(f"DejaVuSansMono{'-Bold' if bold else ''}.ttf", FONT_SIZE)
    except OSError:
        sys.exit("paint: install the font DejaVu Sans Mono (on Debian, fonts-dejavu-core)")


@cache
def _mask(glyph: str, bold: bool) -> Image.Image:
    if glyph in _CORNERS:
        return _corner(*_CORNERS[glyph])
    if "\u2800" <= glyph <= "\u28ff":
        return _braille(ord(glyph[0]) - 0x2800)
    mask = Image.new("L", (WIDTH * max(1, cell_len(glyph)), HEIGHT), _SHADES.get(glyph, 0))
    if glyph in _BLOCKS:
        left, top, right, bottom = _BLOCKS[glyph]
        mask.paste(255, (left * WIDTH // 8, top * HEIGHT // 8, right * WIDTH // 8, bottom * HEIGHT // 8))
    elif glyph in _ARMS:
        _draw_arms(mask, _ARMS[glyph])
    elif glyph not in _SHADES:
        ImageDraw.Draw(mask).text((0, HEIGHT - 5), glyph, 255, _font(bold), anchor="ls")
    return mask


def _draw_arms(mask: Image.Image, weights: str) -> None:
    x, y = WIDTH // 2, HEIGHT // 2
    left, right, up, down = ((int(weight) - 1 if weight != "0" else None) for weight in weights)
    if left is not None:
        mask.paste(255, (0, y - left, x + 1, y + 1 + left))
    if right is not None:
        mask.paste(255, (x, y - right, WIDTH, y + 1 + right))
    if up is not None:
        mask.paste(255, (x - up, 0, x + 1 + up, y + 1))
    if down is not None:
        mask.paste(255, (x - down, y, x + 1 + down, HEIGHT))


def _corner(across: int, down: int) -> Image.Image:
    """One corner of a rounded box whose other three lie outside the cell."""
    big = Image.new("L", (WIDTH * _SMOOTHING, HEIGHT * _SMOOTHING))
    x, y = WIDTH // 2, HEIGHT // 2
    (left, right), (top, bottom) = sorted((x, x + across * 99)), sorted((y, y + down * 99))
    box = (left * _SMOOTHING, top * _SMOOTHING, (right + 1) * _SMOOTHING - 1, (bottom + 1) * _SMOOTHING - 1)
    ImageDraw.Draw(big).rounded_rectangle(box, x * _SMOOTHING, outline=255, width=_SMOOTHING)
    return big.reduce(_SMOOTHING)


def _braille(bits: int) -> Image.Image:
    big = Image.new("L", (WIDTH * _SMOOTHING, HEIGHT * _SMOOTHING))
    for bit, (column, row) in enumerate(_BRAILLE_DOTS):
        if bits >> bit & 1:
            centre = ((column + 0.5) * big.width / 2, (row + 0.5) * big.height / 4)
            ImageDraw.Draw(big).circle(centre, big.width / 5.5, 255)
    return big.reduce(_SMOOTHING)


def main() -> None:
    parser = argparse.ArgumentParser(description="Paint coloured terminal text from standard input.")
    parser.add_argument("output", type=Path)
    parser.add_argument("--light", action="store_true", help="a terminal with a light background")
    args = parser.parse_args()
    paint(sys.stdin.buffer.read().decode(errors="replace"), light=args.light).save(args.output)


if __name__ == "__main__":
    main()
