"""Drop a result once a call with the same whole input runs again.

The newer result is the true one: the last test run, the last screenshot. Another range of the same
file is another input, and a result that only points back to the old one replaces nothing.

The drop edits the middle of the prompt, so acting at once rewrites the cache from there on. The net
figure waits for a turn that rewrote the old result anyway.
"""

from ctxtop.levers.lever import Lever, Plan, Scene
from ctxtop.model import Block


def apply(plan: Plan, scene: Scene, _: None) -> None:
    latest: dict[int, Block] = {}
    for block in scene.results:
        if block.call is None:
            continue
        older = latest.get(block.call.digest)
        if older:
            if not plan.holds(block, block.first_turn) or _lacks_the_text(block, older):
                continue
            plan.drop(older, block.first_turn)
        latest[block.call.digest] = block


def _lacks_the_text(newer: Block, older: Block) -> bool:
    return bool(older.content and older.content.lines and not (newer.content and newer.content.lines))


LEVER = Lever(
    __name__,
    __doc__,
    risk="low",
    apply=apply,
    how=lambda _: (
        "No setting exists. Give loops of tests or screenshots to a subagent, whose window is its own."
    ),
    stage=2,
)
