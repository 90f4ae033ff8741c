"""Where the panes go at each size of terminal."""

from typing import Literal

from textual.geometry import Region

Mode = Literal["gauge", "tabs", "sides"]

_SIDES_WIDTH = 110
_THREE_COLUMNS_WIDTH = 190
_FOCUSED_HEIGHT = 23
_SMALLEST = (60, 16)


def mode_of(width: int, height: int) -> Mode:
    if width < _SMALLEST[0] or height < _SMALLEST[1]:
        return "gauge"
    return "sides" if width >= _SIDES_WIDTH and height >= 24 else "tabs"


def places(width: int, height: int, focus: str, listing: str) -> dict[str, Region]:
    """Of the panes in sight, above the key bar. `listing` is `turns` or `holders`.

    The pane that has the focus is given more room.
    """
    mode, everything = mode_of(width, height), Region(0, 0, width, height - 1)
    if mode == "gauge" or (mode == "tabs" and focus == "context"):
        return {focus: everything}
    if mode == "tabs":
        lower = height * (45 if focus == listing else 66) // 100
        above, below = everything.split_horizontal(max(min(height - 1 - lower, 24), 7))
        return {"context": above, focus: below}
    share = 60 if focus == "context" else 42
    above, below = everything.split_horizontal(max(height * share // 100, 11))
    context, now = above.split_vertical(-min(max(width * 30 // 100, 36), 52))
    if width >= _THREE_COLUMNS_WIDTH:
        left, right = below.split_vertical(width * 36 // 100)
        findings, savings = right.split_vertical(right.width // 2)
    else:
        left, right = below.split_vertical(width - max(width // 2, 60))
        other = min(max(right.height - _FOCUSED_HEIGHT, 3), right.height // 2)
        cut = {"findings": right.height - other, "savings": other}.get(focus, right.height // 2)
        findings, savings = right.split_horizontal(cut)
    return {"context": context, "now": now, listing: left, "findings": findings, "savings": savings}
