"""The start-up, item by item: what each costs, which sessions use it, and how to do without it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby
from math import inf
from pathlib import Path

from msgspec import Struct

from ctxtop.clients.advice import Item, ItemKind
from ctxtop.clients.registry import CLIENTS, client_of
from ctxtop.core import migrations
from ctxtop.core.model import Block, Call
from ctxtop.core.paths import spelled
from ctxtop.draw.units import count
from ctxtop.ledger.totals import add_known
from ctxtop.store.gaps import UNREADABLE_FILE
from ctxtop.store.report import Place, StartupRow, Use
from ctxtop.store.spend import costliest_first
from ctxtop.store.stored_session import StoredSession, TableSource, in_scope, within
from ctxtop.store.summary import Gap, Scope, SessionSummary
from ctxtop.views.days import MONTH_DAYS

_LONG_TEXT_TOKENS = 2_000
_LATEST_SESSIONS = 3
"""An item counts as removed once this many later sessions of each of its projects have not loaded it."""


class StartupShare(Struct, frozen=True, array_like=True, gc=False):
    """One item on one day. `tokens`, `used` and `parts` describe the whole session."""

    day: str
    kind: ItemKind
    name: str
    tokens: int
    used: bool | None
    token_turns: int
    cost_usd: float | None
    parts: tuple[str, ...]

    @property
    def item(self) -> Item:
        return Item(self.kind, self.name)


def rows(source: TableSource) -> Iterator[StartupShare]:
    from ctxtop.ledger.carry import Carry
    from ctxtop.ledger.startup import startup_items

    items = startup_items(source.session)
    loading = {thread for entry in items for thread in entry.blocks}
    unclaimed, threads = dict(source.days), {}
    for thread in (thread for thread in source.session.threads if thread.id in loading):
        # A forked subagent repeats its parent's replies, which count once.
        days = enumerate((unclaimed.pop(turn.request.id, None) for turn in thread.turns), 1)
        runs = [(day, [turn for turn, _ in run]) for day, run in groupby(days, lambda pair: pair[1]) if day]
        threads[thread.id] = Carry(thread), runs
    worktree = spelled(source.session.project).rstrip("/") + "/"  # a file has one name in all of them
    for entry in items:
        carried: dict[str, list[tuple[int, float | None]]] = defaultdict(list)
        for thread_id, blocks in entry.blocks.items():
            carry, runs = threads[thread_id]
            for day, turns in runs:
                for block in blocks:
                    whole = [(turns[0], turns[-1], block.tokens)]  # for a file known only from disk
                    for first, last, size in block.stretches(turns[0], turns[-1]) if block.spans else whole:
                        carried[day].append(((last - first + 1) * size, carry.of(size, first, last)))
        kind, name = entry.item.kind, entry.item.name
        if kind == "file" and source.repository and spelled(name).startswith(worktree):
            name = f"{source.repository.rstrip('/')}/{spelled(name).removeprefix(worktree)}"
        for day, own in (carried or {min(source.days.values(), default=""): []}).items():
            figures = sum(token_turns for token_turns, _ in own), add_known(cost for _, cost in own)
            yield StartupShare(
                day, kind, name, entry.tokens, entry.used, *figures, tuple(sorted(entry.parts))
            )


def items(
    sessions: Sequence[StoredSession],
    scope: Scope,
    pace: tuple[date, date] | None = None,
    gaps: Sequence[Gap] = (),
) -> tuple[StartupRow, ...]:
    """Return the items that were loaded in the range, costliest first.

    A month is projected from the first to the last day of `pace`. Whether an item is in use goes by all the
    sessions, in the range or not. `gaps` are the scan's.
    """
    clients = {stored.summary.client for stored in sessions}
    uses = {client: _ItemUses(sessions, client, gaps) for client in clients}
    totals: dict[tuple[str, Item], _ItemTotal] = defaultdict(_ItemTotal)
    recent_since = pace[0].isoformat() if pace else ""
    for stored, _ in in_scope(sessions, scope):
        by_item: dict[Item, list[StartupShare]] = defaultdict(list)
        for share in within(_shares(stored), scope):
            by_item[share.item].append(share)
        for item, shares in by_item.items():
            totals[stored.summary.client, item].add(stored.summary, shares, recent_since)
    found = []
    for (client, item), total in totals.items():
        if not total.places:
            continue
        cost, use = add_known(place.cost_usd for place in total.places), uses[client].of(item)
        _, tokens, transcript = total.latest
        row = StartupRow(
            kind=item.kind,
            name=item.name,
            client=client,
            tokens=tokens,
            sessions=total.sessions,
            used_sessions=total.used_sessions,
            use=use,
            removal=_removal(client, item, use, tokens, transcript),
            token_turns=total.token_turns,
            cost_usd=cost,
            monthly_usd=total.monthly_usd(pace) if pace else None,
            places=costliest_first(total.places),
        )
        found.append(row)
    return tuple(sorted(found, key=lambda row: (-(row.cost_usd or 0), -row.token_turns, row.kind, row.name)))


def lean(sessions: Sequence[StoredSession], client: str, gaps: Sequence[Gap] = ()) -> dict[Item, int]:
    """Return what a lean start would trim, with the tokens of each item that would stay."""
    if why_unknown(sessions, client, gaps):
        return {}
    own = [stored for stored in sessions if stored.summary.client == client]
    uses = _ItemUses(own, client, gaps)
    listed = {Item(row.kind, row.name): row.sessions for row in items(own, Scope()) if row.use != "removed"}
    return CLIENTS[client].advice.lean_start(listed, uses.called | uses.unasked)


def why_unknown(sessions: Sequence[StoredSession], client: str, gaps: Sequence[Gap] = ()) -> str:
    """Say why no item of a client's start-up can be called unused, or return "" if they can."""
    for gap in gaps:
        if not _is_another_clients(gap, client):
            return gap.reason
    unknown = sum(
        "startup" not in it.tables or it.summary.has_unanalysed_requests or it.summary.lost_requests > 0
        for it in sessions
        if it.summary.client == client and it.spent
    )
    if unknown:
        return f"the transcripts of {count(unknown, 'session')} were deleted before ctxtop saw what they used"
    return ""


def _is_another_clients(gap: Gap, client: str) -> bool:
    """Tell whether a gap is surely a file of another client. The first client takes all unknown files."""
    return gap.reason == UNREADABLE_FILE and client_of(gap.path).name not in (client, next(iter(CLIENTS)))


def _removal(client: str, item: Item, use: Use, tokens: int, transcript: Path) -> str | None:
    """Say how to remove an idle item, or how to shorten a long instruction file or hook output."""
    is_long = use == "unknown" and tokens >= _LONG_TEXT_TOKENS
    if is_long and item.kind == "file":
        return "Keep what every task needs, in under 200 lines, and put the rest behind plain links."
    if use == "idle" or (is_long and item.kind == "hook"):
        advice = CLIENTS[client].advice
        return advice.removal_caution(item, transcript) or advice.removal(item) or None
    return None


def _shares(stored: StoredSession) -> list[StartupShare]:
    if (shares := stored.table("startup", StartupShare)) is not None:
        return shares
    tools = migrations.tools_in_sums(stored.tables.get("sums", b""))
    calls = (
        Block(0, "tool_input", "call", t, t, 0, "estimated", (), Call("", t, "other", "", 0)) for t in tools
    )
    found = {item for call in calls for item in CLIENTS[stored.summary.client].advice.items_used(call)}
    return [StartupShare("", item.kind, item.name, 0, True, 0, None, ()) for item in found]


class _ItemTotal(Struct):
    """One item's sums over sessions, while they are being added up."""

    sessions: int = 0
    used_sessions: int = 0
    token_turns: int = 0
    places: list[Place] = []
    recent_usd: list[float | None] = []
    """What each session paid for it on the days that set the pace."""
    latest: tuple[float, int, Path] = (-inf, 0, Path())
    """The end of the latest session that loaded the item, the item's tokens there, and its transcript."""

    def add(self, session: SessionSummary, shares: Sequence[StartupShare], recent_since: str) -> None:
        self.sessions += 1
        self.used_sessions += shares[0].used is True
        self.token_turns += sum(share.token_turns for share in shares)
        if shares[0].tokens:
            self.places.append(Place(session, None, None, 1, add_known(share.cost_usd for share in shares)))
            self.latest = max(self.latest, (session.ended, shares[0].tokens, session.path))
            if recent := [share.cost_usd for share in shares if share.day >= recent_since]:
                self.recent_usd.append(add_known(recent))

    def monthly_usd(self, pace: tuple[date, date]) -> float | None:
        """Project a month from the recent days. It costs nothing if they did not load the item."""
        usd = add_known(self.recent_usd) if self.recent_usd else 0.0
        return None if usd is None else usd * MONTH_DAYS / ((pace[1] - pace[0]).days + 1)


class _ItemUses:
    """Which items one client's sessions use."""

    def __init__(self, sessions: Sequence[StoredSession], client: str, gaps: Sequence[Gap]) -> None:
        self.unasked: set[Item] = set()
        """The items that can work without a call, so that no transcript shows their use."""
        self._still_loaded: set[Item] = set()
        parts: dict[Item, set[str]] = defaultdict(set)
        used, unlisted_skills = set[Item](), set[str]()
        later: dict[str, int] = defaultdict(int)
        own = (stored for stored in sessions if stored.summary.client == client)
        for stored in sorted(own, key=lambda stored: -stored.summary.ended):
            loaded = []
            for share in _shares(stored):
                parts[item := share.item].update(share.parts)
                if share.used is None:
                    self.unasked.add(item)
                elif share.used:
                    used.add(item)
                if share.tokens:
                    loaded.append(item)
                elif share.kind == "skill":
                    unlisted_skills.add(share.name)
            if loaded and later[stored.repository] < _LATEST_SESSIONS:
                later[stored.repository] += 1
                self._still_loaded.update(loaded)
        # A skill that was called but not listed under that name may be any plugin's.
        stems = {item.stem for item in used}
        self.called = {
            item for item, skills in parts.items() if item.stem in stems or skills & unlisted_skills
        }
        self._all_known = not why_unknown(sessions, client, gaps)
        self._optional_tools = CLIENTS[client].advice.lean_start({}, self.called)

    def of(self, item: Item) -> Use:
        if item in self.called:
            return "used"
        if item not in self._still_loaded:
            return "removed"
        if item in self.unasked:
            return "unknown"
        if item.kind == "tool" and item not in self._optional_tools:
            return "needed"
        return "idle" if self._all_known else "unknown"
