"""The fleet's tables of categories, tools, files, commands, findings and cache misses."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from msgspec import field

from ctxtop.core.answers import Count, Internal
from ctxtop.core.model import Category
from ctxtop.ledger.totals import add_known
from ctxtop.store.report import NameTotal, Place
from ctxtop.store.spend import costliest_first
from ctxtop.store.stored_session import StoredSession, in_scope, within
from ctxtop.store.summary import Scope, SessionSummary
from ctxtop.views.sums import Sum

if TYPE_CHECKING:
    from ctxtop.views.redaction.names import Names

T = TypeVar("T", bound=NameTotal)

_Key = tuple[str, str]
"""A name, and for a file inside a project, that project."""
_BySession = list[tuple[SessionSummary, list[Sum]]]
"""The stored rows that add up to one row of a table."""

_MOST_ROWS = 100
_SESSIONS_FOR_HABIT = 3


class CategoryTotal(NameTotal, frozen=True):
    name: Category = field(name="category")
    count: Internal[int]
    sessions: Internal[int]
    tokens: Internal[int]


class ToolTotal(NameTotal, frozen=True):
    name: Annotated[str, "tool"] = field(name="tool")
    count: Count = field(name="calls")
    mean_tokens: float | None
    """What one call added to the context, with its input and its result. So is `p90_tokens`."""
    p90_tokens: Count | None
    large_results: Count
    """The number of results over 10,000 tokens."""


class FileTotal(NameTotal, frozen=True):
    name: str = field(name="path")
    """Relative to `project`, if the file is inside it."""
    count: Count = field(name="reads")
    project: Annotated[str, "project"]

    def redacted_name(self, names: "Names") -> str:
        return names.file(f"{self.project}/{self.name}")


class CommandTotal(NameTotal, frozen=True):
    name: Annotated[str, "program"] = field(name="command")
    """The program and its subcommand."""
    count: Count = field(name="calls")


class RuleTotal(NameTotal, frozen=True):
    name: Annotated[str, "own"] = field(name="rule")


class MissTotal(NameTotal, frozen=True):
    name: Annotated[str, "cause"] = field(name="cause")
    sessions: Internal[int]
    token_turns: Internal[int]


class FleetSums:
    """The sessions' stored sums in a range. Each table has its costliest row first."""

    def __init__(self, records: Iterable[StoredSession], scope: Scope) -> None:
        self._tables: dict[str, dict[_Key, _BySession]] = defaultdict(lambda: defaultdict(list))
        for record, _ in in_scope(records, scope):
            summary, inside = record.summary, record.repository.rstrip("/") + "/"
            for row in within(record.table("sums", Sum) or (), scope):
                key = (row.name, "")
                if row.kind == "file" and record.repository and row.name.startswith(inside):
                    key = (row.name[len(inside) :], record.repository)
                parts = self._tables[row.kind][key]
                if parts and parts[-1][0] is summary:
                    parts[-1][1].append(row)
                else:
                    parts.append((summary, [row]))

    def categories(self) -> tuple[CategoryTotal, ...]:
        return self._totals("category", CategoryTotal)

    def findings(self) -> tuple[RuleTotal, ...]:
        return self._totals("rule", RuleTotal)

    def misses(self) -> tuple[MissTotal, ...]:
        return self._totals("miss", MissTotal)

    def commands(self) -> tuple[CommandTotal, ...]:
        return self._totals("command", CommandTotal, _MOST_ROWS)

    def tools(self) -> tuple[ToolTotal, ...]:
        return tuple(_tool_total(name, parts) for (name, _), parts in _ranked(self._tables["tool"]))

    def files(self) -> tuple[FileTotal, ...]:
        return _file_totals(_ranked(self._tables["file"]))

    def habitual_files(self) -> tuple[FileTotal, ...]:
        """Return the files that several sessions read afresh, with the most widely read first."""
        files = self._tables["file"].items()
        habits = {key: parts for key, parts in files if _readers(parts) >= _SESSIONS_FOR_HABIT}
        return _file_totals(_ranked(habits, _readers))

    def _totals(self, table: str, kind: type[T], most: int | None = None) -> tuple[T, ...]:
        return tuple(_total(kind, name, parts) for (name, _), parts in _ranked(self._tables[table])[:most])


def _readers(parts: _BySession) -> int:
    """Count the sessions that read a file. One that only carries it from before the range did not."""
    return sum(any(row.times for row in rows) for _, rows in parts)


def _ranked(
    table: dict[_Key, _BySession], before_cost: Callable[[_BySession], int] = lambda parts: 0
) -> list[tuple[_Key, _BySession]]:
    def rank(entry: tuple[_Key, _BySession]) -> tuple[int, float, int, _Key]:
        key, parts = entry
        cost, token_turns = 0.0, 0
        for _, rows in parts:
            for row in rows:
                cost += row.cost_usd or 0
                token_turns += row.token_turns
        return -before_cost(parts), -cost, -token_turns, key

    return sorted(table.items(), key=rank)


def _total(kind: type[T], name: str, parts: _BySession, **more: Any) -> T:
    rows = [row for _, own in parts for row in own]
    places = costliest_first([_place(session, own) for session, own in parts])
    return kind(
        name=name,
        count=sum(row.times for row in rows),
        sessions=sum(place.count > 0 for place in places) or len(places),
        tokens=sum(row.tokens for row in rows),
        token_turns=sum(row.token_turns for row in rows),
        cost_usd=add_known(row.cost_usd for row in rows),
        places=places,
        **more,
    )


def _file_totals(ranked: list[tuple[_Key, _BySession]]) -> tuple[FileTotal, ...]:
    return tuple(
        _total(FileTotal, name, parts, project=project) for (name, project), parts in ranked[:_MOST_ROWS]
    )


def _tool_total(name: str, parts: _BySession) -> ToolTotal:
    rows = [row for _, own in parts for row in own]
    growth = sorted(chain.from_iterable(row.growth for row in rows))
    return _total(
        ToolTotal,
        name,
        parts,
        mean_tokens=sum(growth) / len(growth) if growth else None,
        p90_tokens=growth[ceil(len(growth) * 9 / 10) - 1] if growth else None,
        large_results=sum(row.large_results for row in rows),
    )


def _place(session: SessionSummary, rows: list[Sum]) -> Place:
    if len(rows) == 1:
        return Place(session, rows[0].thread, rows[0].turn, rows[0].times, rows[0].cost_usd)
    worst = max(rows, key=lambda row: (row.cost_usd or 0, row.token_turns))
    cost = add_known([row.cost_usd for row in rows])
    return Place(session, worst.thread, worst.turn, sum([row.times for row in rows]), cost)
