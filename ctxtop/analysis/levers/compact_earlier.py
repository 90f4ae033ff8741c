"""Compact whenever the context reaches the dial, even in the middle of a prompt.

Every later turn then reads a small context in place of a large one. Each added compaction pays for the
request that writes the summary, for writing the new context to the cache, and for what real sessions put
back and read again afterwards. The compactions that did happen are still paid for.

A summary loses detail, and what that does to the work is not priced. From 200,000 tokens on the risk is
medium, because a model with a window of that size is compacted sooner.
"""

from msgspec.structs import replace

from ctxtop.analysis.levers.lever import CompactionTerms, Dial, Effect, Lever, PolicyInput
from ctxtop.analysis.rules.cache_miss import RESTORED, SUMMARY
from ctxtop.core.model import Risk

TERMS = CompactionTerms(at=200_000, summary=SUMMARY, restored=RESTORED, requests=3)
"""The default dial, and the means over real compactions that `scripts/backtest_compaction.py` measures."""
WORTH_COMPACTING_TOKENS = 100_000
"""The size from which it pays to compact at a break."""
SECONDS_PER_COMPACTION = 150
"""The mean wait for a summary, over the real compactions whose transcripts record it."""

STOPS = (75_000, 100_000, 150_000, 200_000, 250_000, 300_000, 400_000, 600_000)


def policy(given: PolicyInput, tokens: int) -> Effect:
    thread = given.thread
    did_so = thread.compact_at is not None and thread.compact_at <= tokens
    return Effect() if did_so or thread.peak < tokens else Effect(compaction=replace(TERMS, at=tokens))


def risk(tokens: int) -> Risk:
    return "medium" if tokens >= TERMS.at else "high"


LEVER = Lever(
    __name__,
    __doc__,
    "Compact at {}",
    risk=risk,
    dial=Dial("tokens", TERMS.at, STOPS, (10**4, 10**7)),
    policy=policy,
    drawback="too few turns follow its compactions to win their cost back",
    goes_with="brief",
    why="Compact as soon as the context reaches {:,} tokens, so that later turns read a small one.",
)
