"""A start-up hook puts a long text before every session.

What it spots: A hook that prints {tokens}+ tokens when a session starts. Its cost is that of all but 300 of
them, which a pointer and a summary would take. It is certain from twice that size.

Why it costs: The text is sent with every request of every session, and printed again after a compaction.

What to do: Have the hook print a few lines and the path of a file that holds the rest.

When it is fine: When nearly every task needs nearly all of it.
"""

from collections.abc import Iterator

from ctxtop.analysis.rules._scan import Hit, Limits, Scan, total
from ctxtop.analysis.rules._words import code, size
from ctxtop.clients.advice import Item
from ctxtop.core.model import Block
from ctxtop.draw.units import count

HEADING = "Start-up and hooks"
THRESHOLDS = {"tokens": 2_000}

_POINTER_TOKENS = 300


def check(scan: Scan, limits: Limits) -> Iterator[Hit]:
    hooks: dict[Item, list[Block]] = {}
    for block in scan.others["hook"]:
        if block.tokens >= limits["tokens"] and (item := scan.advice.item_of(block)):
            hooks.setdefault(item, []).append(block)
    for item, blocks in hooks.items():
        again = f", in one of {count(len(blocks), 'such text')}" if len(blocks) > 1 else ""
        message = f"A {code(item.name)} hook adds {size(blocks[0])} to every request{again}."
        fix = scan.advice.removal(item) or "Have it print a pointer to a file instead."
        waste = total(scan.excess(block, _POINTER_TOKENS) for block in blocks)
        yield Hit(item.name, blocks, message, fix, blocks[0].tokens >= 2 * limits["tokens"], waste)
