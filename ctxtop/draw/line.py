"""A line of styled text, laid out in terminal cells.

A line is a list of runs, each a text and a style. Text is always literal, and is made harmless here.
A style is a few words that `draw.look` turns into colours, such as `"bad bold"`.
"""

import re
from collections.abc import Iterable

from ctxtop.draw.text import one_line

Run = tuple[str, str]
Line = list[Run]

# Latin text and the screen's own glyphs: each is harmless and one cell wide, which saves looking it up.
_NARROW = re.compile(
    "[ -~\xa1-\xac\xae-\u024f\u2010-\u2027\u2074-\u208e\u2190-\u22ff\u2500-\u25fc\u2800-\u28ff]*"
).fullmatch


def cells(text: str) -> int:
    """Return the width of text in terminal cells. Rich is slow to import, so plain text does without it."""
    if _NARROW(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(one_line(text))


def _chopped(text: str, room: int) -> list[str]:
    if _NARROW(text):
        return [text[at : at + room] for at in range(0, len(text), room)]
    from rich.cells import chop_cells

    return chop_cells(text, room)


def _sized(text: str, room: int) -> str:
    if _NARROW(text):
        return text[:room].ljust(room)
    from rich.cells import set_cell_size

    return set_cell_size(text, room)


def width_of(line: Line) -> int:
    whole = plain(line)
    return len(whole) if _NARROW(whole) else sum(cells(text) for text, _ in line)


def plain(line: Iterable[Run]) -> str:
    return "".join([text for text, _ in line])


def clip(line: Iterable[Run], width: int) -> Line:
    """Cut a line to at most `width` cells. It ends in an ellipsis if more than blanks were cut."""
    return _clipped(line, width)[0]


def clip_text(text: str, width: int) -> str:
    """Cut text that has no style, as `clip` does."""
    return plain(clip([(text, "")], width))


def _clipped(line: Iterable[Run], width: int) -> tuple[Line, int]:
    """Return the line as `clip` cuts it, and the number of cells that are left over."""
    runs = [run for run in line if run[0]]
    if not (narrow := _NARROW(whole := plain(runs))):
        runs = [(one_line(text), style) for text, style in runs]
    if (size := len(whole) if narrow else width_of(runs)) <= width:
        return runs, width - size
    ending = "…" if cells(plain(runs).rstrip()) > width > 0 else ""
    kept, room = [], max(width, 0) - len(ending)
    for text, style in runs:
        size = cells(text)
        if size > room:
            kept.append((_sized(text, room) + ending, style))
            break
        kept.append((text, style))
        room -= size
    return kept, 0


def cut(line: Iterable[Run], start: int, end: int) -> Line:
    """Return the part of a line from one character to another, as a slice would."""
    part, at = [], 0
    for text, style in line:
        if at < end and at + len(text) > start:
            part.append((text[max(start - at, 0) : end - at], style))
        at += len(text)
    return part


def fit(line: Iterable[Run], width: int, *, right: bool = False) -> Line:
    """Cut or pad a line to exactly `width` cells."""
    runs, gap = _clipped(line, width)
    padding = [(" " * gap, "")] if gap > 0 else []
    return padding + runs if right else runs + padding


def spread(left: Iterable[Run], right: Line, width: int) -> Line:
    """Fill `width` cells with `left` at one edge and `right` at the other. `left` is cut if need be."""
    room = width - width_of(right)
    return (
        [*fit(left, room - 1), (" ", ""), *clip(right, width)]
        if right and room > 0
        else fit(right or left, width)
    )


def join(parts: Iterable[Line], between: Run = ("  ", ""), width: int | None = None) -> Line:
    """Join the parts that are not empty. With a `width`, stop before the first that does not fit."""
    line: Line = []
    for part in filter(None, parts):
        longer = [*line, between, *part] if line else list(part)
        if width is not None and width_of(longer) > width:
            break
        line = longer
    return line


def flow(parts: Iterable[Line], width: int, between: Run = ("  ", "")) -> list[Line]:
    """Lay the parts out over as many lines as they need, without splitting any."""
    lines: list[Line] = []
    for part in filter(None, parts):
        if lines and width_of([*lines[-1], between, *part]) <= width:
            lines[-1] += [between, *part]
        else:
            lines.append(list(part))
    return lines


def fit_height(lines: list[Line], height: int) -> list[Line]:
    """Cut some lines, or pad them with empty ones, to exactly `height`."""
    return (lines + [[]] * height)[:height]


def wrap(text: str, width: int, style: str = "", indent: int = 0) -> list[Line]:
    """Break one paragraph into lines, between words where that is possible."""
    room = max(width - indent, 2)
    rows: list[str] = []
    for word in one_line(text).split():
        if rows and cells(rows[-1]) + 1 + cells(word) <= room:
            rows[-1] += " " + word
        else:
            rows += _chopped(word, room)
    return [[(" " * indent + row, style)] for row in rows]


def shorten(text: str, width: int) -> str:
    """Cut the start of a path that is too long, because its end says most.

    The path may follow one word, as in `Read src/a.py`. Other text is returned as it is.
    """
    if "/" not in text:
        return text
    word, space, path = one_line(text).rpartition(" ")
    room = width - cells(word + space)
    if cells(path) <= room or room < 8 or " " in word or "/" not in path or "://" in path:
        return text
    return word + space + "…" + _sized(path[::-1], room - 1)[::-1]


def restyle(line: Iterable[Run], words: str) -> Line:
    """Add words to the style of every run. A later colour overrules an earlier one."""
    return [(text, f"{style} {words}") for text, style in line]


def merge(line: Iterable[Run]) -> Line:
    """Join neighbouring runs of one style. Fewer runs are much quicker to paint."""
    runs: Line = []
    for text, style in line:
        if runs and runs[-1][1] == style:
            runs[-1] = (runs[-1][0] + text, style)
        else:
            runs.append((text, style))
    return runs
