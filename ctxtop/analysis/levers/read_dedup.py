"""Answer a read with a pointer when the same bytes are already in the context.

It acts only when nothing wrote the file in between, and never on another range of the file. The copy
never enters, so no cache is broken and nothing is lost.
"""

from collections import Counter, defaultdict

from ctxtop.analysis.levers.lever import CutInput, Cutter, Lever
from ctxtop.core.model import Block, Thread


def cut(cutter: Cutter, given: CutInput, _: None) -> None:
    for copy, *later in given.shared(_same_reads):
        for block in later:
            if cutter.holds(copy, block.first_turn) and copy.tokens_at(block.first_turn) >= copy.tokens:
                cutter.drop(block, block.first_turn, points_to=copy)
            else:
                copy = block


def _same_reads(thread: Thread) -> list[list[Block]]:
    """Return the runs of reads that gave the same bytes of the same files, with no write in between."""
    runs: dict[object, list[Block]] = defaultdict(list)
    writes: Counter[str] = Counter()
    for block in thread.blocks:
        if block.category != "tool_result" or not (call := block.call) or not block.content:
            continue
        if call.shell or not block.content.failed:  # a shell line can write and then fail
            writes.update(call.written)
        if call.action == "read" and call.paths and not block.content.failed:
            runs[call.paths, block.content.digest, *(writes[path] for path in call.paths)].append(block)
    return [run for run in runs.values() if len(run) > 1]


LEVER = Lever(
    __name__,
    __doc__,
    "Skip repeated reads",
    risk="low",
    cut=cut,
    stage=1,
)
