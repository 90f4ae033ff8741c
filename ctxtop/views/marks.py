"""Where a thread's findings belong: on which turn, and on which blocks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from ctxtop.core.model import Finding, Thread

# These rules name blocks that are of no use at all. The others name blocks that were only too large.
_USELESS_BLOCK_RULES = ("goldfish-read", "stale-result", "idle-tools")
_TURNS_UNTIL_A_QUIET_FILE_IS_WASTE = 200


class FindingMarks(Struct, frozen=True):
    """One thread's findings, by turn and by the index of a block."""

    by_turn: Mapping[int, Sequence[Finding]]
    """The turn with the worst finding comes first, and so does the worst of each turn."""
    by_block: Mapping[int, Sequence[Finding]]
    waste: Mapping[int, int]
    """The tokens of each block that are repeated, outdated or unused."""


NO_MARKS = FindingMarks({}, {}, {})


def marks_of(findings: Iterable[Finding], thread: Thread) -> FindingMarks:
    """Place a thread's findings, which must come worst first."""
    own = [finding for finding in findings if finding.thread == thread.id]
    by_turn: dict[int, list[Finding]] = defaultdict(list)
    by_block: dict[int, list[Finding]] = defaultdict(list)
    for finding in own:
        by_turn[seen_at(finding, thread)].append(finding)
        for index in finding.blocks:
            by_block[index].append(finding)
    return FindingMarks(dict(by_turn), dict(by_block), _waste(own, thread))


def _waste(findings: list[Finding], thread: Thread) -> dict[int, int]:
    """Return the wasted tokens of each block.

    When a file is read twice, one rule names the older read and another the newer. Only one of them is waste.
    """
    named = [(f, thread.blocks[index]) for f in findings if _is_useless(f, thread) for index in f.blocks]
    outdated = {block.call.digest for f, block in named if f.rule == "stale-result" and block.call}
    waste: dict[int, int] = {}
    for finding, block in named:
        if not (finding.rule == "goldfish-read" and block.call and block.call.digest in outdated):
            waste[block.index] = max(waste.get(block.index, 0), min(finding.tokens, block.tokens))
    return waste


def _is_useless(finding: Finding, thread: Thread) -> bool:
    """Tell whether the finding's blocks are of no more use. A file that is only quiet may come up again."""
    if finding.rule == "dead-read":
        gone = thread.just_compacted or thread.blocks[finding.blocks[0]].spans[-1].last_turn is not None
        return gone or finding.token_turns >= _TURNS_UNTIL_A_QUIET_FILE_IS_WASTE * finding.tokens
    return finding.rule in _USELESS_BLOCK_RULES and finding.subject != "skills"


def seen_at(finding: Finding, thread: Thread) -> int:
    """Return the turn that first sent a finding's blocks. For a call, that is the turn after it."""
    # A transcript that has shrunk has fewer blocks than its last findings name.
    blocks = (thread.blocks[index] for index in finding.blocks if index < len(thread.blocks))
    sent = any(block.first_turn == finding.turn + 1 for block in blocks)
    return finding.turn + 1 if finding.tool_use_ids and sent else max(min(finding.turn, len(thread.turns)), 1)
