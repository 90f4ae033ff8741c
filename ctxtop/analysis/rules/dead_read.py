"""A big read stayed in the context long after its file last came up.

What it spots: A read of {tokens}+ tokens that is resident for {turns}+ turns past the file's last mention
in any call, result, reply, thinking or prompt. A mention is the file's name as a whole word, or its stem
when that has eight or more characters. The finding's token-turns and cost are those since the mention. It
is certain from {certain_turns} turns, in the main thread, for a read of five times that size that is no
Markdown. It is withdrawn if the file comes up again. While the read is still there, the fix says what a
compaction now would free, and how much of that is dead reads.

Why it costs: Nothing takes a read out of the context but a compaction, so it is paid for in every turn, and
it thins the model's attention.

What to do: Compact or clear when a piece of work ends. Leave a file that is needed once to a subagent, or
read only a range of it.

When it is fine: When the file guides the work without being named, as a plan or a style guide does. The
rule is quiet on a file mentioned lately, and on one that left the context soon after.
"""

from bisect import bisect_right
from collections.abc import Iterator

from ctxtop.analysis.rules._scan import Hit, Limits, Scan
from ctxtop.analysis.rules._words import code, size
from ctxtop.analysis.rules.cache_miss import RESTORED, SUMMARY
from ctxtop.core.model import CATEGORIES, Block, Call
from ctxtop.draw import units

HEADING = "Files"
THRESHOLDS = {"tokens": 2_000, "turns": 50, "certain_turns": 200}

_KEPT_BY_COMPACTION = ("system", "tools", "startup", "memory")
# How many files come up again after so many turns of silence, as scripts/backtest_dead_reads.py finds.
_COME_BACK = (
    (200, "few"),
    (150, "about a quarter of"),
    (100, "about a third of"),
    (50, "over half of"),
    (0, "most"),
)


def check(scan: Scan, limits: Limits) -> Iterator[Hit]:
    dead = []
    for block, call in scan.reads:
        if block.tokens >= limits["tokens"] and call.paths:
            mention = _last_mention(scan, block, call)
            if (silence := scan.stay(block, since=mention + 1)) >= max(1, limits["turns"]):
                dead.append((block, scan.file_of(call), mention, silence))
    still_there = sum(block.tokens_at(scan.now) for block, *_ in dead)
    for block, file, mention, silence in dead:
        long_dead = silence >= limits["certain_turns"]
        if block.spans[-1].last_turn is not None or scan.thread.just_compacted:
            state = f"stayed {silence:,} turns past its last mention, in turn {mention:,}"
            fix = "Next time compact when the work on it ends, or leave such a read to a subagent."
        elif long_dead:
            state = f"has not come up for {silence:,} turns, since turn {mention:,}"
            fix = _compacting_now(scan, still_there)
        else:
            odds = next(words for turns, words in _COME_BACK if silence >= turns)
            state = f"has been quiet for {silence:,} turns; {odds} such files come up again"
            fix = _compacting_now(scan, still_there)
        if scan.thread.kind == "subagent":
            fix = "Split so long a task among subagents, so that each reads only what its part needs."
        may_guide = file.lower().endswith(".md")
        worth_compacting_for = block.tokens >= 5 * limits["tokens"]
        certain = long_dead and scan.thread.kind == "main" and worth_compacting_for and not may_guide
        waste = scan.waste(block, since=mention + 1)
        yield Hit(file, [block], f"{code(file)} ({size(block)}) {state}.", fix, certain, waste)


def _compacting_now(scan: Scan, dead_tokens: int) -> str:
    """Say what a compaction now would free, and what that saves in each later turn."""
    last, compact = scan.thread.turns[-1], scan.advice.compact
    parts = zip(CATEGORIES, scan.thread.upcoming, strict=True)
    freed = sum(tokens for name, tokens in parts if name not in _KEPT_BY_COMPACTION) - SUMMARY - RESTORED
    if freed < SUMMARY + RESTORED:
        return f"`{compact}` would free little yet. `{scan.advice.clear}` drops it when the task changes."
    frees = f"`{compact}` now would free ≈{units.tokens(freed)} tokens"
    if last.rates:
        frees += f" ({units.about_dollars(freed * last.rates.at(last.size).read)} a turn)"
    return f"{frees}; dead reads hold ≈{units.tokens(dead_tokens)}. Do it when this piece of work ends."


def _last_mention(scan: Scan, block: Block, call: Call) -> int:
    """Return the last turn in which the file came up while this read was in the context."""
    last = scan.called_in(block)
    for path in call.paths:
        turns = scan.thread.mentions.get(path, ())
        if before := bisect_right(turns, block.last_turn(scan.now)):
            last = max(last, turns[before - 1])
    return last
