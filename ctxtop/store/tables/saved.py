"""What each lever and tier would have saved."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from ctxtop.core.model import Risk, Saving
from ctxtop.ledger.totals import add_known
from ctxtop.store.report import LeverTotal, Place
from ctxtop.store.spend import costliest_first
from ctxtop.store.stored_session import StoredSession, TableSource, parts
from ctxtop.store.summary import Scope, SessionSummary

_FIGURES = attrgetter("token_turns", "gross_usd", "eager_usd", "net_usd")


class DaySaving(Struct, frozen=True, array_like=True):
    """What one lever or tier would have saved in one session on one day."""

    day: str
    kind: Literal["lever", "tier"]
    name: str
    setting: int | str | None
    risk: Risk | None
    token_turns: int
    gross_usd: float | None
    eager_usd: float | None
    net_usd: float | None
    expected_usd: float | None = None
    command: str | None = None
    title: str = ""


Parts = list[tuple[SessionSummary, list[DaySaving]]]


def rows(source: TableSource) -> Iterator[DaySaving]:
    from ctxtop.views.savings import LeverReplays

    replays = LeverReplays(source.session, source.context.settings, source.recordings)
    for day in dict.fromkeys(source.days.values()):
        for lever in replays.levers(day):
            figures = *_FIGURES(lever.saving), lever.saving.expected_usd
            yield DaySaving(
                day, "lever", lever.lever, lever.setting, lever.risk, *figures, lever.command, lever.title
            )
        for tier in replays.tiers(day):
            yield DaySaving(day, "tier", tier.tier, None, None, *_FIGURES(tier.saving))


def lever_totals(records: Iterable[StoredSession], scope: Scope) -> tuple[list[LeverTotal], list[LeverTotal]]:
    """Sum each lever and each tier over the range. Return the levers, best first, and the tiers."""
    table: dict[tuple[str, str], dict[str | None, Parts]] = defaultdict(lambda: defaultdict(list))
    for session, saved in parts(records, scope, "saved", DaySaving):
        named: dict[tuple[str, str], list[DaySaving]] = defaultdict(list)
        for row in saved or ():
            named[row.kind, row.name].append(row)
        for key, own in named.items():
            table[key][own[0].setting if isinstance(own[0].setting, str) else None].append((session, own))
    # `cache-ttl` has opposite settings for sessions of either lifetime. Keep the better one.
    best = [(kind, max(map(_total, ways.values()), key=_worth)) for (kind, _), ways in table.items()]
    levers = sorted((total for kind, total in best if kind == "lever"), key=_worth, reverse=True)
    return levers, [total for kind, total in best if kind == "tier"]


def _total(parts: Parts) -> LeverTotal:
    """Sum one lever. Only the sessions that its best command would change count as expected."""
    by_command: dict[str | None, Parts] = defaultdict(list)
    for session, own in parts:
        by_command[own[0].command].append((session, own))
    command = max(filter(None, by_command), key=lambda it: _expected(by_command[it]) or 0, default=None)
    helped = by_command[command]
    token_turns, *dollars = zip(*(_FIGURES(row) for _, own in parts for row in own), strict=True)
    saving = Saving(sum(token_turns), *map(add_known, dollars), _expected(helped))  # type: ignore[call-arg]
    moved = [(session, [_usd(row) for row in own if row.token_turns or _usd(row)]) for session, own in helped]
    places = [Place(session, None, None, 1, add_known(amounts)) for session, amounts in moved if amounts]
    session, (row, *_) = min(helped, key=lambda part: part[0].outdated)
    rest = [part for part in parts if part[0].client != session.client] if command else []
    others = (other := _total(rest), *other.others) if rest else ()
    return LeverTotal(
        row.name,
        row.setting,
        row.risk,
        saving,
        costliest_first(places),
        command,
        session.client,
        others,
        row.title,
    )


def _expected(parts: Parts) -> float | None:
    return add_known(row.expected_usd for _, own in parts for row in own)


def _usd(figures: DaySaving) -> float | None:
    return figures.net_usd if figures.expected_usd is None else figures.expected_usd


def _worth(total: LeverTotal) -> tuple[float, int]:
    return total.saving.usd or 0, total.saving.token_turns
