"""Change the lifetime of the main conversation's cache: five minutes or an hour.

An hour's cache costs more to write, and survives the breaks after which a five-minute one is written
again whole. Which is cheaper depends on how you work. The dial starts at the lifetime that the
session did not have. The model sees the same prompt either way, so no token is removed.
"""

from ctxtop.ledger.cache import FIVE_MINUTES, ONE_HOUR
from ctxtop.levers.lever import Dial, Lever, Plan, Scene
from ctxtop.model import Thread

SECONDS = {"5m": FIVE_MINUTES, "1h": ONE_HOUR}


def apply(plan: Plan, scene: Scene, lifetime: str) -> None:
    if scene.thread.kind == "main":
        plan.ttl = SECONDS[lifetime]


def the_other(main: Thread) -> str:
    long = sum(turn.ttl > FIVE_MINUTES for turn in main.turns)
    return "5m" if 2 * long > len(main.turns) else "1h"


def command(lifetime: str) -> str:
    return f"ctxtop setup cache-ttl {lifetime}"


LEVER = Lever(
    __name__,
    __doc__,
    risk="none",
    dial=Dial("lifetime", "the other", tuple(SECONDS), resolve=the_other),
    apply=apply,
    how=lambda lifetime: f"Run `{command(lifetime)}`.",
    command=command,
)
