"""Measure what real compactions cost afterwards, which is what compact-earlier charges for its own.

A compaction counts if turns were recorded on both sides of it. A file is read again when half of the
lines of a later read, before the next compaction, had been lost.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from ctxtop.core.model import Thread
from ctxtop.views.compaction import examine
from scripts.folder import sessions_in

FOLLOW_UP = 20
"""With fewer turns after it, a compaction says little about what is read again."""


class Measured(NamedTuple):
    prompt_before: int
    prompt_after: int
    cache_written: int
    summary: int
    put_back: int
    read_again: int
    reading_requests: int
    turns_after: int


def measure(thread: Thread) -> Iterator[tuple[str, Measured]]:
    """Each with the id of the request that followed it."""
    starts = thread.compactions()
    for turn, until in zip(starts, [*starts[1:], len(thread.turns) + 1], strict=False):
        found = examine(thread, turn)
        if not (found and found.sent and found.before and (usage := thread.turns[turn - 1].usage)):
            continue
        first = thread.turns[turn - 1]
        entered = thread.blocks[first.entered.start : first.entered.stop]
        again = [block for item in found.read_again.items for block in item.blocks]
        yield (
            first.request.id,
            Measured(
                prompt_before=sum(found.before),
                prompt_after=first.size,
                cache_written=usage.cache_write,
                summary=first.parts.get("summary", 0),
                put_back=sum(b.tokens for b in entered if b.category in ("injected", "unexplained")),
                read_again=found.read_again.tokens,
                reading_requests=len({block.first_turn for block in again}),
                turns_after=until - turn,
            ),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a Claude Code folder, or a folder of transcripts")
    threads = (thread for session in sessions_in(parser.parse_args().folder) for thread in session.threads)
    found = dict(pair for thread in threads for pair in measure(thread))
    followed = [one for one in found.values() if one.turns_after >= FOLLOW_UP]
    print(f"{len(found)} compactions, of which {len(followed)} were followed for {FOLLOW_UP} turns or more")
    if followed:
        print(f"{'':18}{'mean':>10}{'median':>10}{'least':>10}{'most':>10}")
        for name, values in zip(Measured._fields, zip(*followed, strict=True), strict=True):
            figures = "".join(f"{of(values):>10,.0f}" for of in (fmean, median, min, max))
            print(f"{name.replace('_', ' '):18}{figures}")


if __name__ == "__main__":
    main()
