"""Phrases for messages and fixes, short enough for a pane."""

from collections.abc import Sequence

from ctxtop.analysis.rules._scan import Scan, line_count
from ctxtop.core.model import Block, Call
from ctxtop.draw.units import count

ASK_THE_PLAN = "`ctxtop plan` says if it pays over all your sessions."
"""One session cannot show that a change to the settings is right for all of them."""


def clip(text: str, width: int = 48) -> str:
    """Fit text on one line. A path keeps its end, and anything else its start."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    return "…" + text[1 - width :] if "/" in text and " " not in text else text[: width - 1] + "…"


def code(text: str, width: int = 48) -> str:
    return "`" + clip(text, width).replace("`", "'") + "`"


def size(*blocks: Block) -> str:
    return tokens(sum(b.tokens for b in blocks), estimated=any(b.basis == "estimated" for b in blocks))


def extent(*blocks: Block) -> str:
    """Describe blocks as `4,189 tokens in 310 lines`."""
    lines = sum(map(line_count, blocks))
    return size(*blocks) + (f" in {count(lines, 'line')}" if lines else "")


def tokens(number: int, *, estimated: bool = False) -> str:
    return f"{'≈' if estimated else ''}{number:,} tokens"


def listing(items: Sequence[str], most: int = 3) -> str:
    """Join items as `a`, `a and b`, or `a, b, c and 2 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else items
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def span(turns: Sequence[int]) -> str:
    return f"Turns {turns[0]:,} to {turns[-1]:,}" if len(turns) > 1 else f"Turn {turns[0]:,}"


def in_ranges(call: Call) -> str:
    """Say how the tool of this read takes a range."""
    return "`sed -n 'FROM,TOp'`" if call.shell else "`offset` and `limit`"


def instruct(scan: Scan, line: str) -> str:
    return f'Add to {scan.advice.instruction_file}: "{line}"'
