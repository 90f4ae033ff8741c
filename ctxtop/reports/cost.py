"""The answer of `ctxtop cost`: the fleet's requests, grouped by day, project, model and the like."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, get_args

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.clients.advice import Item, ItemKind
from ctxtop.clients.registry import CLIENTS
from ctxtop.clients.usage import Charge
from ctxtop.core.answers import Answer, Count, Inline, Internal, TurnNumber, json_property
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.model import Session, Totals
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger.totals import Spent, totals_of
from ctxtop.reports.periods import is_incomplete, period_of
from ctxtop.store.gaps import DAMAGED_ROW, gaps_in, gaps_of
from ctxtop.store.history import History
from ctxtop.store.shared_requests import whole_sessions
from ctxtop.store.spend import days_of, each_once, grouped, spend, spending_of
from ctxtop.store.stored_session import Counted, StoredSession, in_scope, within
from ctxtop.store.summary import Gap, Scope, SessionSummary

if TYPE_CHECKING:
    from ctxtop.views.redaction.names import Names

K = TypeVar("K")
V = TypeVar("V")

Grouping = Literal[
    "day", "week", "month", "project", "branch", "model", "client", "session", "thread", "prompt", "tool"
]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
PERIODS = ("day", "week", "month")
UNKNOWN, REST = "unknown", "everything else"
_SIDE_CALLS, _GONE = "side calls", "no longer in a transcript"
_BYTES_PER_REQUEST = 10_000


class CostRow(Struct, frozen=True):
    by: Internal[Grouping]
    name: Internal[str]
    """The day, a week's Monday, the month, the start of a prompt, or the name of what was grouped."""
    totals: Inline[Totals]
    sessions: Count
    summary: Internal[SessionSummary | None] = None
    """The session, in a row for a session, a thread or a prompt."""
    turn: TurnNumber | None = None
    """A prompt's first turn."""
    incomplete: bool = False
    """The row is a week or a month that the range covers only in part, or that has not ended."""
    lacking: Internal[bool] = False
    """The row is a session that may lack requests."""
    alone: Internal[bool] = False
    """The report is about this row's session alone."""

    @json_property
    def key(self) -> str:
        """A day, a week's Monday, a month, a name or an id. A prompt's begins with its turn and a colon.
        A thread's or a prompt's begins with its session's id and a colon, unless one session was asked for.
        """
        key = f"{self.turn}: {self.name}" if self.turn else self.name
        if self.summary and self.by == "session":
            return self.summary.id
        return f"{self.summary.id}:{key}" if self.summary and not self.alone else key

    @json_property
    def session(self) -> str | None:
        """This and the next two are given for a session, a thread or a prompt."""
        return self.summary.id if self.summary else None

    @json_property
    def title(self) -> str | None:
        return self.summary.title if self.summary else None

    @json_property
    def client(self) -> str | None:
        return self.summary.client if self.summary else None

    def redacted_name(self, names: "Names") -> str:
        own = self.by in (*PERIODS, "client") or self.name in (UNKNOWN, REST, _SIDE_CALLS, _GONE)
        return self.name if own else names.by_noun(self.by, self.name)


class ToolCostRow(CostRow, frozen=True, kw_only=True):
    """A row of `--by tool`. Its key is a built-in tool's name, or a kind and a name, as in `mcp:github`.
    Its tokens and cost are estimated shares of requests. The requests all count in `everything else`."""

    kind: ItemKind
    calls: Count
    definition_usd: float | None
    """Null where the transcripts do not record the definition. Its cost is then in `everything else`."""
    calls_usd: float | None
    results_usd: float | None

    def redacted_name(self, names: "Names") -> str:
        if self.kind == "tool":
            return names.tool(self.name)
        noun, name = "server" if self.kind == "mcp" else self.kind, self.name.removeprefix(f"{self.kind}:")
        return f"{self.kind}:{names.by_noun(noun, name)}"


class CostReport(Answer, frozen=True):
    """ctxtop cost"""

    by: Grouping
    first_day: date | None
    last_day: date | None
    totals: Totals
    rows: Sequence[CostRow | ToolCostRow]
    """They sum to `totals`. Periods are in order, as are one session's prompts. Otherwise the costliest
    comes first."""
    gaps: Sequence[Gap]
    trend: Internal[Sequence[CostRow]]
    """The rows if they are periods, and otherwise a row for each day."""
    sessions: Internal[int]
    deleted_sessions: Internal[int]
    session: Internal[SessionSummary | None] = None
    """The session that was asked for, if any."""
    hours: Internal[Annotated[str, "own"]] = ""
    """How long ago the range begins, such as `5h`, if it was given in hours."""


class Charges:
    """Each session's requests one by one, from the history, or from disk if the history lacks them."""

    def __init__(self, history: Path | None, prices: Prices) -> None:
        self._history, self._prices = History(history), prices
        self.gaps: list[Gap] = []

    def of(self, record: StoredSession, since: float | None = None) -> list[Charge]:
        """Return the requests that count for this session."""
        summary, ids = record.summary, record.outputs().keys()
        charges = self._history.charges(summary.path, self._prices)
        if charges is None or ids - {charge.request.id for charge in charges}:
            with suppress(UserError):
                charges = each_once(CLIENTS[summary.client].usage(summary.path, self._prices).charges)
        if charges is None:
            self.gaps.append(Gap(DAMAGED_ROW, str(summary.path)))
        own = ids - record.counted_elsewhere
        recent = (
            c for c in charges or () if since is None or (c.request.timestamp or summary.started) >= since
        )
        return [charge for charge in recent if charge.request.id in own]

    def close(self) -> None:
        self._history.close()


def cost(
    records: Sequence[StoredSession],
    gaps: Iterable[Gap],
    by: Grouping,
    scope: Scope,
    context: Context,
    charges: Charges,
    since: float | None = None,
    alone: bool = False,
) -> CostReport:
    """Group the requests in a range. `since` is a time within its first day, before which nothing counts.

    `alone` says that the user asked for one session, which is then the only record.
    """

    def spent(record: StoredSession, own: Sequence[Charge]) -> list[Spent]:
        return within(spend(own, (), record.summary.started, context.prices), scope)

    def request_ids(record: StoredSession, rows: list[Spent]) -> set[str]:
        wanted = {row.day for row in rows}
        days = days_of(charges.of(record, since), (), record.summary.started)
        return {id for id, day in days.items() if day in wanted}

    counted = list(in_scope(records, scope))
    if since is not None:
        recent = ((r, spent(r, charges.of(r, since))) for r, _ in counted if r.summary.ended >= since)
        counted = [(record, rows) for record, rows in recent if rows]
    whole = [(record, rows) for record, rows, _ in whole_sessions(counted)]
    totals = spending_of(counted)
    rows: list[CostRow]
    if by == "prompt":
        all_prompts = _from_ledgers([(record, _prompts_of) for record, _ in counted], context)
        rows = [
            CostRow(by, text, totals_of(part), 1, record.summary, turn)
            for (record, _), prompts in zip(counted, all_prompts, strict=True)
            for (turn, text), own in _by_prompt(charges.of(record, since), prompts).items()
            if (part := spent(record, own))
        ]
    elif by == "tool":
        wanted = [(record, request_ids(record, own)) for record, own in counted]
        rows = list(_tool_rows(wanted, context, priced=totals.cost_usd is not None))
        if totals.requests:
            rows.append(CostRow(by, REST, _without(totals, rows), len(whole)))
    else:
        rows = list(_rows_by(by, whole))
    if by in PERIODS or (by == "prompt" and len(whole) == 1):
        rows.sort(key=lambda row: (row.turn or 0, row.name))
    else:
        rows.sort(key=lambda row: (-(row.totals.cost_usd or 0), -row.totals.requests, row.name))
    rows = [replace(row, alone=alone, incomplete=is_incomplete(by, row.name, scope, since)) for row in rows]
    days = sorted(_rows_by("day", whole), key=lambda row: row.name)
    return CostReport(
        by=by,
        first_day=date.fromisoformat(days[0].name) if days else None,
        last_day=date.fromisoformat(days[-1].name) if days else None,
        totals=totals,
        rows=rows,
        gaps=gaps_in(scope, (*gaps, *charges.gaps), (record for record, _ in counted)),
        trend=rows if by in PERIODS else days,
        sessions=len(whole),
        deleted_sessions=sum(record.summary.deleted for record, _ in whole),
        session=records[0].summary if alone else None,
    )


def _thread(summary: SessionSummary, row: Spent) -> str:
    """Return the name of a row's thread, which the history's first format did not keep."""
    if row.thread is None:
        return UNKNOWN if summary.subagents or summary.turns < summary.totals.requests else "main"
    return row.thread or _SIDE_CALLS


_NAMES: Mapping[str, Callable[[StoredSession, Spent], str]] = {
    "day": lambda record, row: row.day,
    "week": lambda record, row: period_of("week", row.day),
    "month": lambda record, row: period_of("month", row.day),
    "project": lambda record, row: record.repository,
    "branch": lambda record, row: row.branch or (record.summary.branch if row.thread is None else ""),
    "model": lambda record, row: row.model,
    "client": lambda record, row: record.summary.client,
    "session": lambda record, row: record.summary.id,
    "thread": lambda record, row: _thread(record.summary, row),
}


def _rows_by(by: Grouping, counted: Counted) -> Iterator[CostRow]:
    """Yield a row for each name. Sessions and threads also go by their file, as two can have one name."""
    name_of, apart = _NAMES[by], by in ("session", "thread")

    def key_of(record: StoredSession, row: Spent) -> tuple[str, Path | None]:
        return name_of(record, row) or UNKNOWN, record.summary.path if apart else None

    for (name, _), parts in grouped(counted, key_of).items():
        first = parts[0][0]
        lacking = by == "session" and bool(gaps_of(first))
        yield CostRow(
            by, name, spending_of(parts), len(parts), first.summary if apart else None, lacking=lacking
        )


def _from_ledgers(
    wanted: Sequence[tuple[StoredSession, Callable[[Session], dict[K, V]]]], context: Context
) -> list[dict[K, V]]:
    """Read each session in a worker, and call its function on it. A deleted session gives {}.

    The results are in the order of `wanted`, so that sums of them do not depend on which worker ends first.
    """
    from ctxtop.store.workers import each

    requests = {record.summary.path: len(record.outputs()) for record, _ in wanted}
    jobs = [(record.summary.path, work) for record, work in wanted]
    jobs.sort(key=lambda job: requests[job[0]], reverse=True)
    size = sum(requests.values()) * _BYTES_PER_REQUEST
    results = {path: found for (path, _), found in each(partial(_read, context), jobs, size)}
    return [results[record.summary.path] or {} for record, _ in wanted]


def _read(context: Context, job: tuple[Path, Callable[[Session], V]]) -> V | None:
    from ctxtop.ledger.session import read_session

    path, work = job
    try:
        return work(read_session(path, context))
    except UserError:
        return None


_PromptStart = tuple[int | None, str]
"""A prompt's first turn, and the start of its text."""


def _prompts_of(session: Session) -> dict[str, _PromptStart]:
    """Return the prompt that led to each request, by the request's id."""
    from ctxtop.views.prompts import costs_of

    prompts = costs_of(session).prompts
    return {request.id: (prompt.first_turn, prompt.text) for prompt in prompts for request in prompt.requests}


def _by_prompt(
    charges: Iterable[Charge], prompts: Mapping[str, _PromptStart]
) -> dict[_PromptStart, list[Charge]]:
    groups = defaultdict(list)
    for charge in charges:
        groups[prompts.get(charge.request.id, (None, _GONE))].append(charge)
    return groups


def _tool_rows(
    wanted: Sequence[tuple[StoredSession, set[str]]], context: Context, priced: bool
) -> Iterator[ToolCostRow]:
    """Yield a row for each tool. Each session comes with the ids of its requests that count."""
    from ctxtop.reports.tool_costs import Attributed, ToolCost, tool_costs

    jobs = [(record, partial(tool_costs, request_ids=ids)) for record, ids in wanted]
    sums: dict[Item, ToolCost] = defaultdict(ToolCost)
    uses: dict[Item, int] = defaultdict(int)
    for costs in _from_ledgers(jobs, context):
        for item, own in costs.items():
            uses[item] += 1
            sums[item].calls += own.calls
            for part, amount in own.parts.items():
                sums[item].add(part, amount)
    for item, tool in sums.items():
        whole = reduce(Attributed.plus, tool.parts.values())
        fresh, output, read, written = map(
            int, (whole.input, whole.output, whole.cache_read, whole.cache_write)
        )
        # A tool that was sent and cost nothing has only run on models with no price.
        has_price = priced and whole.usd > 0
        usd = {part: amount.usd for part, amount in tool.parts.items()} if has_price else {}
        nothing = 0.0 if has_price else None
        yield ToolCostRow(
            "tool",
            item.name if item.kind == "tool" else f"{item.kind}:{item.name}",
            Totals(0, fresh, output, read, written, whole.usd if has_price else None, 0, 0),
            uses[item],
            kind=item.kind,
            calls=tool.calls,
            definition_usd=usd.get("definition"),
            calls_usd=usd.get("calls", nothing),
            results_usd=usd.get("results", nothing),
        )


def _without(totals: Totals, rows: Sequence[CostRow]) -> Totals:
    """Return what is left of the totals after the tools' rows."""
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")
    left = {
        name: whole - sum(getattr(row.totals, name) or 0 for row in rows)
        for name in names
        if (whole := getattr(totals, name)) is not None
    }
    return replace(totals, **left)
