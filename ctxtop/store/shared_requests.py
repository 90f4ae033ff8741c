"""Decides which session a request counts for when several hold it, as forks and copies do."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path

from msgspec.structs import replace

from ctxtop.clients.base import MAIN, SessionFile, Transcript
from ctxtop.clients.registry import CLIENTS
from ctxtop.core import migrations
from ctxtop.ledger.totals import Spent
from ctxtop.store.stored_session import Counted, StoredSession, encoded

_MIN_FORK_BYTES = 300_000
"""A smaller session is cheaper to read twice than to make a guess about."""
_MAX_PARENTS = 3
_HEAD_BYTES = 1 << 18


def shared_requests(sessions: Sequence[StoredSession]) -> dict[Path, frozenset[str]]:
    """Return for each session the requests that count for another one.

    A request goes to the holder with its largest output, then to the session that began first, then
    to the one with fewer turns: a fork begins with its parent, and usually outgrows it.
    """
    counted_elsewhere = dict.fromkeys((stored.summary.path for stored in sessions), frozenset[str]())
    renamed = _later_ids(sessions)
    holders = _holders([_renaming(stored, renamed.get(stored.summary.path)) for stored in sessions])
    counted_elsewhere |= _ceded(holders)
    for path, later in renamed.items():
        ceded = counted_elsewhere[path]
        counted_elsewhere[path] = frozenset(id for id, known_as in later.items() if known_as in ceded)
    return counted_elsewhere


def _later_ids(sessions: Sequence[StoredSession]) -> dict[Path, dict[str, str]]:
    """Map the request ids of each deleted session from a history of format 1 to today's ids."""

    def requests(stored: StoredSession) -> migrations.SessionRequests:
        return stored.summary.started, stored.summary.ended, stored.outputs()

    old = [it for it in sessions if it.summary.deleted and (not it.spent or it.spent[0].thread is None)]
    later = migrations.later_request_ids([*map(requests, old)], map(requests, sessions)) if old else []
    return {stored.summary.path: ids for stored, ids in zip(old, later, strict=True)}


def _renaming(stored: StoredSession, later: Mapping[str, str] | None) -> StoredSession:
    if not later:
        return stored
    outputs = {later[id]: output for id, output in stored.outputs().items()}
    ceded = frozenset(later[id] for id in stored.counted_elsewhere)
    return replace(stored, encoded_outputs=encoded(outputs), counted_elsewhere=ceded)


def _holders(sessions: Sequence[StoredSession]) -> list[StoredSession]:
    """Return the sessions that share a request, without having all ids in memory at once.

    Only the ids' hashes are compared. A collision adds a session that shares nothing, which does no harm.
    """
    # Python sorts floats much faster than large integers.
    hashes = [array("d", map(hash, stored.outputs())) for stored in sessions]
    shared = {one for one, other in pairwise(sorted(chain.from_iterable(hashes))) if one == other}
    return [stored for stored, own in zip(sessions, hashes, strict=True) if not shared.isdisjoint(own)]


def _ceded(holders: Sequence[StoredSession]) -> dict[Path, frozenset[str]]:
    copies: dict[str, list[StoredSession]] = defaultdict(list)
    for stored in holders:
        copies[stored.summary.id].append(stored)
    ranked = sorted(holders, key=lambda stored: _seniority(stored, copies[stored.summary.id]))
    outputs = [stored.outputs() for stored in ranked]
    shared = {id for id, holding in Counter(chain.from_iterable(outputs)).items() if holding > 1}

    claims: dict[str, tuple[int, int, int]] = {}
    for position, (stored, own) in enumerate(zip(ranked, outputs, strict=True)):
        settled = _settled(stored, copies[stored.summary.id])
        otherwise = 0 if stored.summary.deleted else 1
        for id in shared.intersection(own):
            claim = (own[id], 2 if id in settled else otherwise, -position)
            if id not in claims or claim > claims[id]:
                claims[id] = claim

    return {
        stored.summary.path: frozenset(id for id in shared.intersection(own) if claims[id][2] != -position)
        for position, (stored, own) in enumerate(zip(ranked, outputs, strict=True))
    }


def whole_sessions(counted: Counted) -> list[tuple[StoredSession, list[Spent], int]]:
    """Join the copies of a session that each count a part of it, as after a move that left files behind.

    Each session comes with its spending, and the number of its requests that count for another session.
    """
    named = Counter(stored.summary.id for stored, _ in counted)
    families: dict[int, Counted] = defaultdict(list)
    holders: dict[tuple[str, str], int] = {}
    for position, (stored, spent) in enumerate(counted):
        # Transcripts that were saved under one name are one session only if they share a request.
        keys = [(stored.summary.id, id) for id in stored.outputs()] if named[stored.summary.id] > 1 else []
        family = next((holders[key] for key in keys if key in holders), position)
        holders |= dict.fromkeys(keys, family)
        families[family].append((stored, spent))
    return [_joined(family) for family in families.values()]


def _joined(family: Counted) -> tuple[StoredSession, list[Spent], int]:
    best = max((stored for stored, _ in family), key=lambda r: (not r.summary.deleted, r.summary.ended))
    shared = best.counted_elsewhere
    for other, _ in family if len(family) > 1 else ():
        shared -= other.outputs().keys() - other.counted_elsewhere
    return best, [row for _, spent in family for row in spent], len(shared)


def _seniority(stored: StoredSession, copies: list[StoredSession]) -> tuple[float, int, str, int, str]:
    """Rank the copies of one session together, the fullest first, so that it stays one session."""
    return (
        min(copy.summary.started for copy in copies),
        max(copy.summary.turns for copy in copies),
        stored.summary.id,
        -len(stored.outputs()),
        str(stored.summary.path),
    )


def _settled(stored: StoredSession, copies: list[StoredSession]) -> set[str]:
    """Return the requests that a deleted session keeps, because its tables cannot be made again."""
    if not stored.summary.deleted:
        return set()
    ids = stored.outputs().keys()
    if any(not copy.summary.deleted and copy.outputs().keys() >= ids for copy in copies):
        return set()
    return ids - stored.counted_elsewhere


def likely_parents(
    files: Iterable[SessionFile], known: Mapping[Path, StoredSession]
) -> dict[Path, list[Path]]:
    """Guess which sessions are forks of which, so that a fork's tables can leave out what it copied.

    A fork starts with the same request as its parent, and is usually the larger file. A wrong guess
    costs a second reading, and never a wrong figure.
    """
    families: dict[str, list[SessionFile]] = defaultdict(list)
    for file in sorted(files, key=lambda file: file.main_size):
        if file.main_size >= _MIN_FORK_BYTES and (first := _first_request(file, known.get(file.path))):
            families[first].append(file)
    return {
        file.path: [other.path for other in family[max(at - _MAX_PARENTS, 0) : at] if other.id != file.id]
        for family in families.values()
        for at, file in enumerate(family)
    }


def _first_request(file: SessionFile, known: StoredSession | None) -> str | None:
    if known:
        return next(iter(known.outputs()), None)
    rows = CLIENTS[file.client].reader(Transcript(MAIN, file.path)).read(_HEAD_BYTES)
    return next((row.reply.id for row in rows if row.reply), None)
