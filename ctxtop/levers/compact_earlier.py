"""Compact whenever the prompt reaches the dial.

Every later turn then reads a small prompt in place of a large one. Each added compaction pays for the
call that writes the summary, for writing the new prompt to the cache, and for what real sessions put
back and read again afterwards. The compactions that did happen are still paid for.

A summary loses detail, and what that does to the work is not priced.
"""

from ctxtop.ledger.compaction_point import RESERVE
from ctxtop.levers.lever import Compaction, Dial, Lever, Plan, Scene

# Means over real compactions, from scripts/backtest_compaction.py.
SUMMARY_TOKENS = 4_500
RESTORED_TOKENS = 18_200
REREAD_REQUESTS = 3

_CLIENT_WINDOWS = range(100_000, 1_000_001)


def compaction(at: int) -> Compaction:
    return Compaction(at, SUMMARY_TOKENS, RESTORED_TOKENS, REREAD_REQUESTS)


def apply(plan: Plan, scene: Scene, tokens: int) -> None:
    if any(turn.size >= tokens for turn in scene.thread.turns):
        plan.compaction = compaction(tokens)


def command(tokens: int) -> str | None:
    window = tokens + RESERVE
    return f"ctxtop setup compact-window {window}" if window in _CLIENT_WINDOWS else None


def how(tokens: int) -> str:
    if command(tokens) is None:
        return f"No setting exists for this size. Type `/compact` at {tokens:,} tokens."
    return f"Run `{command(tokens)}`: Claude Code compacts {RESERVE:,} tokens below its setting."


LEVER = Lever(
    __name__,
    __doc__,
    risk="high",
    dial=Dial(
        "tokens", 200_000, tuple(n * 1_000 for n in (75, 100, 150, 200, 250, 300, 400, 600)), (10**4, 10**7)
    ),
    apply=apply,
    how=how,
    command=command,
)
