"""The parts of the bill."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from ctxtop.core import migrations
from ctxtop.store.stored_session import StoredSession, TableSource, in_scope, within
from ctxtop.store.summary import Scope
from ctxtop.views.bill import BillPart, closed, itemised


class BillShare(Struct, frozen=True, array_like=True, gc=False):
    """What one part of the bill cost on one day."""

    day: str
    part: str
    cost_usd: float


def rows(source: TableSource) -> Iterator[BillShare]:
    for day, amounts in itemised(source.session, source.days).items():
        yield from (BillShare(day, part, round(cost, 12)) for part, cost in amounts.items() if cost)


def bill_of(records: Iterable[StoredSession], scope: Scope, total: float | None) -> tuple[BillPart, ...]:
    """Sum the parts. A deleted session with no parts, or with parts at higher prices, is left as a rest."""
    amounts: list[tuple[str, float]] = []
    for record, spent in in_scope(records, scope):
        own = within(_shares(record), scope)
        if sum(row.cost_usd for row in own) <= sum(row.cost_usd or 0 for row in spent) + 1e-6:
            amounts += ((row.part, row.cost_usd) for row in own)
    return closed(amounts, total)


def _shares(record: StoredSession) -> list[BillShare]:
    stored = record.table("bill", BillShare)
    return stored or [BillShare(*row) for row in migrations.bill_in_sums(record.tables.get("sums", b""))]
