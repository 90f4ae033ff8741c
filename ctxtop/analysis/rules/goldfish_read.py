"""A file was read again while its lines were still in the context.

What it spots: A read of {tokens}+ tokens, {percent}% of whose lines are already in the context from that
file. `cat` and `sed -n` are reads too. The finding's tokens are the repeated part, and its cost includes
the request if that brought nothing else. It is certain where the first copy is recent, and nothing but the
model's own edits can have changed the file: not after a failed edit, a shell command or a prompt that may
have.

Why it costs: The second copy does not replace the first. Both are sent with every request until the next
compaction.

What to do: Tell the model to use the copy that it has, and after an edit to read only the lines that
changed.

When it is fine: When the first copy lies so far back that the model no longer attends to it. The rule is
quiet on a walk through a file's pages, on changed content, on a read after the first copy left, on another
thread's read and on a "file unchanged" stub.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter

from ctxtop.analysis.rules._copies import Copies, files_of, lines_of
from ctxtop.analysis.rules._scan import Hit, Limits, Scan, failed
from ctxtop.analysis.rules._words import code, in_ranges, size
from ctxtop.core.model import Block, Call

HEADING = "Files"
THRESHOLDS = {"tokens": 500, "percent": 80}

_RECENT = 30


def check(scan: Scan, limits: Limits) -> Iterator[Hit]:
    copies, needed = Copies(scan), limits["percent"] / 100
    changed = _LastWrites(scan)
    for block in scan.texts:
        call, paths, lines = block.call, files_of(block), lines_of(block)
        if (
            call
            and block.first_turn > 1
            and block.tokens >= limits["tokens"]
            and (holders := copies.holders(paths, lines, block.first_turn))
        ):
            share = sum(map(holders.__contains__, lines)) / len(lines)
            if share >= needed and not (call.ranged and _only_alike(lines, holders, needed)):
                held = Counter(map(attrgetter("index"), holders.values()))
                _, source = max(zip(held.values(), held, strict=True))  # of equals, the latest
                changes = [b for b in changed.last_before(block, paths) if b.index > source]
                yield _hit(scan, block, call, scan.thread.blocks[source], share, changes)
        copies.add(block, paths)


class _LastWrites:
    """The last call that wrote each file. Ask about blocks in order."""

    def __init__(self, scan: Scan) -> None:
        self._results, self._seen = scan.results, 0
        self._last: dict[str, Block] = {}

    def last_before(self, read: Block, paths: Sequence[str]) -> list[Block]:
        end = bisect_left(self._results, read.index, key=lambda result: result[0].index)
        for block, call in self._results[self._seen : end]:
            for path in call.written:
                self._last[path] = block
        self._seen = end
        return [self._last[path] for path in paths if path in self._last]


def _only_alike(lines: Sequence[int], holders: dict[int, Block], needed: float) -> bool:
    """Tell whether only boilerplate repeats, as on the next page of a repetitive file."""
    telling = [line for line, count in Counter(lines).items() if count == 1]
    return not telling or sum(map(holders.__contains__, telling)) < needed * len(telling)


def _numbers_lines(call: Call) -> bool:
    return call.shell is None or any(sign in call.subject for sign in ("nl ", "cat -n", ", NR", "print NR"))


def _hit(scan: Scan, block: Block, call: Call, source: Block, share: float, changes: list[Block]) -> Hit:
    file, turn, earlier = scan.file_of(call), scan.called_in(block), scan.called_in(source)
    by_tool = [change for change in changes if change.call and not change.call.shell]
    certain = False
    if any(map(failed, by_tool)):
        fix = "An edit had failed: a few lines round it are enough to try again."
    elif share == 1:
        fix = f"Tell the model to use the copy from turn {earlier:,} instead of reading the file again."
        certain = by_tool == changes and not (changes and call.ranged)  # edits move the lines round them
        if _numbers_lines(call) and not (source.call and _numbers_lines(source.call)):
            fix, certain = "If line numbers will be needed, have them printed the first time.", False
    elif changes and call.ranged:
        fix = "To check an edit, the few lines round it are enough."
    elif changes:
        fix = f"After an edit, read only the changed lines with {in_ranges(call)}, or see `git diff`."
        # A model that goes on to edit the file may need to see what its edits have made of it.
        edits_next = any(set(call.paths) & set(other.paths) for _, other in scan.calls.get(turn + 1, ()))
        certain = by_tool == changes and not edits_next
    else:
        fix = f"Read only the lines that are new since turn {earlier:,}, with {in_ranges(call)}."
    since = range(earlier + 1, turn + 1)
    certain = certain and len(since) <= _RECENT and all(map(scan.follows_on, since))
    waste = scan.waste(block).part(share)
    if share == 1 and len(scan.calls.get(turn, ())) == 1:
        waste = waste.plus_cost(scan.requests([turn]).cost_usd or 0)
    how_much = "all" if share == 1 else f"{int(share * 100)}%"
    message = (
        f"{code(file)} was read again ({size(block)}) with {how_much} of those lines "
        f"still in the context from turn {earlier:,}."
    )
    return Hit(file, [block], message, fix, certain, waste)
