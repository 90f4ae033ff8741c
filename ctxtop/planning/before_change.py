"""Notes what the sessions before a change are like. The change log keeps this for `saved`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ctxtop.analysis.replay.recorder import program_of
from ctxtop.clients.advice import Item
from ctxtop.clients.base import SessionFile
from ctxtop.clients.claude.lean_start import BUILT_IN_SKILLS
from ctxtop.core.change_log import Earlier, Unloaded
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.model import Session, Thread
from ctxtop.ledger.session import read_session
from ctxtop.ledger.startup import startup_items

T = TypeVar("T")

_MIN_SAMPLE_TOKENS = 300
_MOST_PER_PROJECT = 5
_ENOUGH_BYTES = 16 << 20


def _newest(files: Iterable[SessionFile], most_bytes: int) -> Iterator[SessionFile]:
    for file in files:
        if most_bytes > 0:
            most_bytes -= file.size
            yield file


def recent_sessions(files: Sequence[SessionFile], context: Context, *, every_project: bool) -> list[Session]:
    """Read the latest few sessions, newest first. With `every_project`, read the last few of each."""
    ranks: Counter[Path] = Counter()
    ranked = {}
    for file in files:
        ranks[file.path.parent] += 1
        ranked[file] = ranks[file.path.parent]
    spread = sorted((file for file in files if ranked[file] <= _MOST_PER_PROJECT), key=ranked.__getitem__)
    sessions = []
    for file in _newest(spread, 4 * _ENOUGH_BYTES) if every_project else _newest(files, _ENOUGH_BYTES):
        with suppress(UserError):
            sessions.append(read_session(file.path, context))
    return sorted((s for s in sessions if s.main.turns), key=lambda s: -(s.main.turns[-1].started or 0))


def earlier(sessions: Sequence[Session], unloading: Collection[Item] = ()) -> Earlier:
    """Sum up the latest sessions. A subagent that ran on its session's model has no model of its own."""
    models: dict[str, Counter[str]] = defaultdict(Counter)
    lifetimes: Counter[int | None] = Counter()
    for session in sessions[:10]:
        inherited = {turn.model for turn in session.main.turns}
        lifetimes[session.main.turns[-1].ttl] += 1
        for thread in (thread for thread in session.threads if thread.turns):
            model = thread.turns[-1].model
            models[_kind_of(thread)]["" if thread.kind != "main" and model in inherited else model] += 1
    usual = {kind: own for kind, counts in models.items() if (own := _commonest(counts))}
    return Earlier(usual, _commonest(lifetimes), tuple(_unloaded(sessions, unloading)), _scales(sessions))


def _scales(sessions: Sequence[Session]) -> dict[str, float]:
    """Compare measured and estimated sizes of noisy output. Once the guard cuts it, it is never measured."""
    measured: dict[str, float] = defaultdict(float)
    estimated: dict[str, float] = defaultdict(float)
    for block in (block for session in sessions for thread in session.threads for block in thread.blocks):
        if block.basis == "measured" and block.content and block.content.guard_tokens > _MIN_SAMPLE_TOKENS:
            measured[program_of(block)] += block.tokens
            estimated[program_of(block)] += block.content.guard_tokens
    return {
        name: round(scale, 3) for name in measured if 0.5 < (scale := measured[name] / estimated[name]) < 2
    }


def _kind_of(thread: Thread) -> str:
    """Return a subagent's type, or "" for a main thread."""
    return "" if thread.kind == "main" else thread.agent_type or "subagent"


def _commonest(counts: Mapping[T, int]) -> T | None:
    return max(counts, key=counts.__getitem__, default=None)


def _unloaded(sessions: Sequence[Session], items: Collection[Item]) -> Iterator[Unloaded]:
    """Yield each of these items with its latest size in each kind of thread."""
    tokens: dict[Item, dict[str, int]] = defaultdict(dict)
    projects: dict[Item, set[str]] = defaultdict(set)
    for session in sessions if items else ():
        threads = {thread.id: thread for thread in session.threads}
        for found in (found for found in startup_items(session) if found.item in items):
            for id, blocks in found.blocks.items():
                first = min((block.first_turn for block in blocks if block.spans), default=0)
                if size := sum(block.tokens_at(first) for block in blocks):
                    tokens[found.item].setdefault(_kind_of(threads[id]), size)
                    projects[found.item].add(session.project)
    every = {session.project for session in sessions}
    for item, sizes in tokens.items():
        built_in = item.kind == "tool" or (item.kind == "skill" and item.name in BUILT_IN_SKILLS)
        everywhere = built_in or (projects[item] == every and len(every) > 1)
        yield Unloaded(*item, sizes, () if everywhere else tuple(sorted(projects[item])))
