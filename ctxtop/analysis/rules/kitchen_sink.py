"""Long instruction files ride along with every request.

What it spots: Instruction files of {tokens}+ tokens or {lines}+ lines in all. Its cost is that of what lies
beyond the first 200 lines or 2,500 tokens. Older clients do not record the files loaded at launch. Those
are read from disk as they are today, so their size is an estimate and the finding is not certain.

Why it costs: They are sent in every turn of every session and of most subagents, and a compaction puts them
back. The more instructions there are, the less each is followed.

What to do: Keep what every task needs, in under 200 lines. Move the rest to skills, or to files named by a
plain link: an imported file still loads at launch.

When it is fine: When nearly every task needs nearly all of it.
"""

from collections import defaultdict
from collections.abc import Iterator

from ctxtop.analysis.rules._scan import Hit, Limits, Scan, Waste, line_count, total
from ctxtop.analysis.rules._words import clip, code, extent, listing
from ctxtop.core.model import Block
from ctxtop.core.paths import within
from ctxtop.draw.units import count

HEADING = "Start-up and hooks"
THRESHOLDS = {"tokens": 5_000, "lines": 500}

SHORT_LINES, _SHORT_TOKENS = 200, 2_500


def check(scan: Scan, limits: Limits) -> Iterator[Hit]:
    on_disk, recorded = scan.thread.disk_instructions, scan.others["instructions"]
    too_long = [
        (size, turn)
        for turn, size, lines in _totals(scan)
        if size and (size >= limits["tokens"] or lines >= limits["lines"])
    ]
    if not too_long:
        return
    peak = max(too_long, key=lambda total: total[0])[1]
    files = list({b.name: b for b in (*on_disk, *recorded) if not b.spans or b.tokens_at(peak)}.values())
    largest, size = max(files, key=lambda block: block.tokens), sum(block.tokens for block in files)
    name, assumed = within(largest.name, scan.session.project), sum(block.tokens for block in on_disk)
    waste = total([scan.waste(*recorded), Waste(0, assumed * scan.now, scan.carry.of(assumed, 1, scan.now))])
    kept = min(SHORT_LINES / max(sum(map(line_count, files)), 1), _SHORT_TOKENS / size)
    what = code(name)
    if len(files) > 1:
        what += f" and {count(len(files) - 1, 'other instruction file')}"
    message = f"{what}: {extent(*files)}, sent with every request."
    message += " Read from disk, as the transcript does not hold them." if on_disk else ""
    waste = waste.saving(1 - kept).with_tokens(size)
    yield Hit(name, recorded, message, _fix(largest), not on_disk, waste, too_long[0][1])


def _totals(scan: Scan) -> Iterator[tuple[int, int, int]]:
    """Yield each turn in which a file comes or goes, with the tokens and the lines of all the files."""
    steps: dict[int, list[tuple[int, int]]] = defaultdict(list)
    replaced: dict[str, int] = {}  # a file that is sent again counts once
    for block in reversed((*scan.thread.disk_instructions, *scan.others["instructions"])):
        until = replaced.get(block.name, scan.now + 1) - 1
        replaced[block.name] = block.first_turn if block.spans else 1
        for first, last, _ in block.stretches(1, until) if block.spans else [(1, until, 0)]:
            steps[first].append((block.tokens, line_count(block)))
            steps[last + 1].append((-block.tokens, -line_count(block)))
    size = lines = 0
    for turn, changes in sorted(steps.items()):
        size, lines = size + sum(n for n, _ in changes), lines + sum(n for _, n in changes)
        yield turn, size, lines


def _fix(largest: Block) -> str:
    fix = "Keep what every task needs, and put the rest behind plain links."
    sections = sorted(largest.content.sections if largest.content else (), key=lambda section: -section[1])
    longest = [f'"{clip(heading, 24)}" ({count(lines, "line")})' for heading, lines in sections[:-1][:3]]
    return f"{fix} Here: {listing(longest)}." if longest else fix
