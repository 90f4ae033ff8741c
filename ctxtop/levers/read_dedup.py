"""Answer a read with a pointer when the same bytes are already in the window.

It acts only when nothing wrote the file in between, and never on another range of the file. The copy
never enters, so no cache is broken and nothing is lost.
"""

from ctxtop.levers.lever import Lever, Plan, Scene
from ctxtop.model import Block


def apply(plan: Plan, scene: Scene, _: None) -> None:
    copies: dict[tuple[tuple[str, ...], int], Block] = {}
    written: dict[str, int] = {}
    for block in scene.results:
        call, content = block.call, block.content
        if call is None or content is None:
            continue
        if call.shell and call.shell.writes:
            written.update(dict.fromkeys(call.shell.writes, block.index))
        if content.failed:
            continue
        if call.action in ("write", "edit"):
            written.update(dict.fromkeys(call.paths, block.index))
        elif call.action == "read" and call.paths:
            copy = copies.get((call.paths, content.digest))
            if (
                copy
                and plan.holds(copy, block.first_turn)
                and copy.tokens_at(block.first_turn) >= copy.tokens
                and all(written.get(path, -1) < copy.index for path in call.paths)
            ):
                plan.drop(block, block.first_turn, points_to=copy)
            else:
                copies[call.paths, content.digest] = block


LEVER = Lever(
    __name__,
    __doc__,
    risk="low",
    apply=apply,
    how=lambda _: "No setting exists. Ask in CLAUDE.md not to read again a file that has not changed.",
    stage=1,
)
