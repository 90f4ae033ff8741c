"""The answer of `ctxtop search`. No index is kept, and only a session that has a match is read in full."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated

from msgspec import Struct, field
from msgspec.structs import replace

from ctxtop.clients.base import Client, SessionFile, Transcript
from ctxtop.clients.registry import CLIENTS
from ctxtop.clients.walk import Walk
from ctxtop.core.answers import Answer, Inline, Internal, Time, TurnNumber
from ctxtop.core.context import Context
from ctxtop.core.model import Block, Category, Session, Thread
from ctxtop.reports.identity import SessionIdentity
from ctxtop.reports.search_pattern import SearchPattern
from ctxtop.store.gaps import UNREADABLE_FILE, unreadable
from ctxtop.store.stored_session import in_project
from ctxtop.store.summary import Gap, Scope
from ctxtop.store.workers import each
from ctxtop.views.days import local_day
from ctxtop.views.projects import repository_on_disk

_CONVERSATION = ("user", "reply", "thinking", "tool_input", "tool_result", "summary")
_INJECTED_KINDS = ("command", "notification")
"""The injected text that is searched. The other kinds are much the same in every session."""
_SPEED_UP = 8
"""Roughly how many times faster a transcript is searched than it is analysed."""


class MatchedSession(SessionIdentity, frozen=True):
    id: str = field(name="session")


class SearchMatch(Struct, frozen=True):
    session: Inline[MatchedSession]
    thread: Annotated[str, "thread"]
    turn: TurnNumber
    """The first turn that sent the text, or the last turn if it has not been sent yet."""
    time: Time
    """When the text was written."""
    category: Category
    label: Annotated[str, "text"]
    excerpt: str
    """The text around the first match in this block. Empty when redacted."""
    in_window: bool
    """The text is still in its thread's window."""


class SearchReport(Answer, frozen=True):
    """ctxtop search"""

    text: Internal[Annotated[str, "query"]]
    searched: Internal[int]
    matches: Sequence[SearchMatch]
    """Each session's matches are together and in order. The session with the latest match comes first."""
    gaps: Sequence[Gap]


class _Hit(Struct, frozen=True):
    """A match in a record, before the ledger has said which turn it belongs to."""

    offset: int
    position: int
    category: Category
    kind: str
    label: str
    excerpt: str


def search(
    text: str,
    roots: Sequence[Path],
    context: Context,
    scope: Scope,
    since: float | None = None,
    on_progress: Callable[[int, int, Sequence[SearchMatch]], None] = lambda done, total, matches: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> SearchReport:
    """Search every session on disk. `on_progress` gets the bytes done, their total, and the new matches."""
    walk = Walk(roots, context.client)
    files = [f for f in walk.found if f.main_size and local_day(f.modified) >= (scope.since or date.min)]
    done, total = 0, sum(file.size for file in files)
    failed: list[Path] = []
    found: list[list[SearchMatch]] = []
    searcher = _Searcher(SearchPattern(text), context, scope, since)
    for file, matches in each(searcher.matches, files, total // _SPEED_UP, cancelled):
        done += file.size
        if matches is None:
            failed.append(file.path)
        found.append(matches or [])
        on_progress(done, total, matches or ())
    gaps = [*unreadable(walk.unreadable), *(Gap(UNREADABLE_FILE, str(path)) for path in sorted(failed))]
    return SearchReport(text, len(files), in_order(found), tuple(dict.fromkeys(gaps)))


def in_order(sessions: Iterable[Sequence[SearchMatch]]) -> tuple[SearchMatch, ...]:
    """Put the session with the latest match first. Copies of one session give each match only once."""

    def rank(matches: Sequence[SearchMatch]) -> tuple[float, str]:
        return -max(match.time or 0 for match in matches), str(matches[0].session.path)

    def place(match: SearchMatch) -> tuple[object, ...]:
        return match.session.id, match.thread, match.turn, match.time, match.label, match.excerpt

    first: dict[object, MatchedSession] = {}
    every = (match for matches in sorted(filter(None, sessions), key=rank) for match in matches)
    return tuple(match for match in every if first.setdefault(place(match), match.session) == match.session)


class _Searcher(Struct, frozen=True):
    """One search, in a form that a worker process can be given."""

    pattern: SearchPattern
    context: Context
    scope: Scope
    since: float | None

    def matches(self, file: SessionFile) -> list[SearchMatch] | None:
        """Return a session's matches, or None if it could not be read."""
        client = CLIENTS[file.client]
        try:
            hits = {
                one.path: list(self._hits(client, one)) for one in client.transcripts(file.path) if one.thread
            }
            if not any(hits.values()):
                return []
            from ctxtop.ledger.session import read_session

            session = read_session(file.path, self.context)
        except Exception:  # one session must not cost the user all the others
            return None
        if not in_project(self.scope.project, session.project, repository_on_disk(session.project)):
            return []
        return [match for match in _placed(session, hits) if self._in_range(match.time or file.modified)]

    def _in_range(self, time: float) -> bool:
        first, last = self.scope.since or date.min, self.scope.until or date.max
        return time >= (self.since or 0) and first <= local_day(time) <= last

    def _hits(self, client: Client, transcript: Transcript) -> Iterator[_Hit]:
        for offset, parts in client.search(transcript, self.pattern.candidates):
            for position, part in enumerate(parts):
                wanted = part.category in _CONVERSATION or part.kind in _INJECTED_KINDS
                if wanted and (excerpt := self.pattern.excerpt(part.text.decode(errors="replace"))):
                    yield _Hit(offset, position, part.category, part.kind, part.label, excerpt)


def _placed(session: Session, hits: dict[Path, list[_Hit]]) -> Iterator[SearchMatch]:
    """Give each hit the thread and the turn of its block. `hits` has those of each transcript."""
    found = MatchedSession.of(session)
    blocks: dict[Path, dict[tuple[int, int, str], tuple[Thread, Block]]] = {}
    for thread in session.threads:
        own = blocks.setdefault(thread.path, {})
        if hits.get(thread.path):
            own |= {(b.offset, b.part, b.kind): (thread, b) for b in (*thread.blocks, *thread.pending)}
    for path, own in blocks.items():
        places, seen = sorted(own), set()
        for hit in hits.get(path, ()):
            key, text = (hit.offset, hit.position, hit.kind), (hit.category, hit.kind, hit.label, hit.excerpt)
            if key in own:
                thread, block = own[key]
                left = block.spans and (
                    block.spans[-1].last_turn or any(s.ended_by == "clearing" for s in block.spans)
                )
                yield _match(found, thread, block, replace(hit, label=block.label or hit.label), not left)
            elif places and text not in seen:
                # This text was never sent, like the reply just before a compaction.
                yield _match(found, *own[places[max(bisect_right(places, key) - 1, 0)]], hit, False)
            seen.add(text)


def _match(found: MatchedSession, thread: Thread, block: Block, hit: _Hit, in_window: bool) -> SearchMatch:
    turn = max(min(block.first_turn, len(thread.turns)) if block.spans else len(thread.turns), 1)
    time = block.time or (thread.turns[turn - 1].request.timestamp if thread.turns else None)
    return SearchMatch(found, thread.id, turn, time, hit.category, hit.label, hit.excerpt, in_window)
