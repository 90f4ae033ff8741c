"""The sums over one whole session that a report opens with."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from ctxtop.ledger.carry import Carry
from ctxtop.model import CATEGORIES, Category, Event, Session, Turn
from ctxtop.report.days import local_day
from ctxtop.report.holders import Holder, holdings


class Carried(NamedTuple):
    category: Category
    token_turns: int
    cost_usd: float | None


class Misses(NamedTuple):
    cause: str
    times: int
    tokens: int
    cost_usd: float | None


@dataclass(frozen=True, slots=True)
class Overview:
    first_day: date | None
    last_day: date | None
    peak: Turn | None
    """The main thread's largest prompt."""
    holders: tuple[Holder, ...]
    """The files, commands, tools and other things in that prompt, largest first."""
    categories: tuple[Carried, ...]
    misses: tuple[Misses, ...]
    """Costliest first. These and `categories` cover every thread."""


def overview(session: Session) -> Overview:
    main = session.main
    # A forked subagent repeats its parent's turns, which were sent only once.
    turns = {turn.request.id: turn for thread in reversed(session.threads) for turn in thread.turns}
    times = [turn.request.timestamp for turn in turns.values() if turn.request.timestamp is not None]
    peak = max(main.turns, key=lambda turn: turn.size, default=None)
    tree = holdings(main, peak.turn, Carry(main), {}).categories if peak else ()
    return Overview(
        first_day=local_day(min(times)) if times else None,
        last_day=local_day(max(times)) if times else None,
        peak=peak,
        holders=tuple(sorted((h for category in tree for h in category.children), key=lambda h: -h.tokens)),
        categories=_categories(list(turns.values())),
        misses=_misses(session, turns),
    )


def _categories(turns: list[Turn]) -> tuple[Carried, ...]:
    priced = [(turn.composition, turn.rates.at(turn.size).read) for turn in turns if turn.rates]
    return tuple(
        Carried(
            category,
            sum(turn.composition[at] for turn in turns),
            sum(composition[at] * price for composition, price in priced) if priced else None,
        )
        for at, category in enumerate(CATEGORIES)
    )


def _misses(session: Session, counted: dict[str, Turn]) -> tuple[Misses, ...]:
    by_cause: dict[str, list[Event]] = defaultdict(list)
    for thread in session.threads:
        for event in thread.events:
            if event.kind == "cache-miss":
                turn = thread.turns[event.turn - 1]
                if counted[turn.request.id] is turn:
                    by_cause[event.cause or "unknown"].append(event)
    rows = []
    for cause, events in by_cause.items():
        costs = [event.cost_usd for event in events if event.cost_usd is not None]
        rows.append(
            Misses(cause, len(events), sum(e.tokens or 0 for e in events), sum(costs) if costs else None)
        )
    return tuple(sorted(rows, key=lambda row: (-(row.cost_usd or 0), -row.tokens)))
