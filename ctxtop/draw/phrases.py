"""Small pieces of wording that several screens and reports share."""

import re

from ctxtop.core.model import Event, Finding
from ctxtop.draw import units
from ctxtop.draw.line import Line, clip, flow, merge, plain, wrap

DOT = (" · ", "dim")
EVENT_MARKS = {"compaction": ("◆", "accent"), "cache-miss": ("×", "bad")}
STATE_MARKS = {"live": ("●", "good"), "waiting": ("◐", "warn"), "ended": ("○", "dim")}
COUNTDOWN_SECONDS = 60
"""A countdown by the second repaints every second, so it is kept for a cache's last minute."""
_CODE = re.compile(r"`([^`]+)`")


def duration(seconds: float) -> str:
    """Format a length of time in one unit: `42s`, `17m`, `3h`, `12d`."""
    for size, unit in ((86_400, "d"), (3_600, "h"), (60, "m")):
        if seconds >= size * (1 if unit == "m" else 2):
            return f"{seconds // size:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"


def span(low: float, high: float, unit: str) -> str:
    """Format an estimated range: `≈12–40 turns`."""
    ends = dict.fromkeys(f"{end:,.0f}" for end in (low, high))
    return f"≈{'–'.join(ends)} {unit}"


def finding_mark(finding: Finding) -> tuple[str, str]:
    return ("▲", "warn") if finding.certain else ("△", "dim")


def event_mark(event: Event) -> tuple[str, str]:
    return EVENT_MARKS.get(event.kind, ("◇", "dim"))


def event_words(event: Event) -> str:
    cause = f" ({event.cause})" if event.cause else ""
    if event.kind == "compaction":
        return f"compacted{cause}" + (f" from {units.tokens(event.tokens)}" if event.tokens else "")
    if event.kind == "cache-miss":
        paid = f"{units.tokens(event.tokens)} tokens were paid for again"
        return f"cache miss{cause}: {paid}, {units.dollars(event.cost_usd)}"
    left = f": {units.tokens(event.tokens)} left the context" if event.tokens else ""
    return event.kind.replace("-", " ") + cause + left


def sentence(text: str, style: str = "") -> Line:
    """Turn text into a line in which the parts between backticks are highlighted."""
    return [(part, "accent" if at % 2 else style) for at, part in enumerate(_CODE.split(text)) if part]


def paragraph(text: str, width: int, style: str = "", most: int | None = None) -> list[Line]:
    """Wrap a `sentence`. If it needs more than `most` lines, the last one ends in an ellipsis."""
    words: list[Line] = [[]]
    for part, part_style in sentence(text, style):
        first, *others = part.split(" ")
        words[-1].append((first, part_style))
        words += [[(word, part_style)] for word in others]
    pieces = [piece for word in words for piece in _pieces(word, width)]
    lines = [merge(line) for line in flow(pieces, width, (" ", style))]
    if most is not None and len(lines) > most > 0:
        lines[most - 1] = clip([*lines[most - 1], (" ", style), *lines[most]], width)
    return lines[:most]


def _pieces(word: Line, width: int) -> list[Line]:
    """Split a word that is longer than a line."""
    text = plain(word)
    broken = wrap(text, width, word[-1][1]) if text else []
    return [word] if len(broken) == 1 else broken
