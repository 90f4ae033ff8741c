"""The sections and sentences that several kinds of report have."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, cast

from ctxtop.core.model import Category, Totals
from ctxtop.core.paths import basename
from ctxtop.core.pricing.table import Prices
from ctxtop.draw import units
from ctxtop.draw.columns import MINOR, Column, number_column, words_column
from ctxtop.draw.palette import SWATCHES
from ctxtop.draw.units import UNKNOWN, about, about_tokens, count, dollars, percent, tokens
from ctxtop.render.document import Chart, Figure, Section, Table
from ctxtop.reports.periods import period_of
from ctxtop.views.missing_data import uncounted
from ctxtop.views.projects import repository

ROWS = 10
TOTALS_KEYS = Totals.__struct_fields__
_MOST_DAYS = 3_660
CAVEAT = "Recorded usage at list price: a lower bound, not an invoice. ≈ is an estimate, ≥ lacks something."
SIZES = (
    "The context's size is the API's own figure. Its growth from turn to turn is shared among the things "
    "that entered it, by their estimated sizes, so the parts add up to the whole. ≈ marks an estimate, "
    "≥ a total that lacks something, and ? something unknown."
)
COSTS = (
    "Costs are the recorded usage at list price on the day of each request, from a table of "
    f"{Prices().as_of} or from the user's settings. They are a valuation and a lower bound, not an invoice: "
    "some calls leave no record, and a subscription is not charged by the token."
)
_CAUSES = {
    "expired": "The cache went cold during a pause.",
    "model-changed": "Each model has a cache of its own.",
    "tools-changed": "The tool definitions changed.",
    "tools-loaded": "More tools were loaded.",
    "system-changed": "The system prompt changed.",
    "messages-changed": "An earlier message changed.",
    "lifetime-changed": "The cache's lifetime was switched.",
    "speed-changed": "Fast mode was switched.",
    "effort-changed": "The effort was changed.",
    "thinking-changed": "Thinking was switched.",
    "account-changed": "Each account has a cache of its own.",
    "upgraded": "The client was updated.",
    "resumed": "The session was resumed.",
    "thinking-dropped": "Earlier thinking left the context.",
    "uncached": "The text had been sent without being cached.",
    "unknown": "The transcript does not say why.",
}


def filled(sections: Iterable[Section]) -> list[Section]:
    """Leave out the sections that have nothing to show."""
    return [section for section in sections if (section.table.items if section.table else section.intro)]


def most_rows(brief: bool) -> int:
    return ROWS // 2 if brief else ROWS


def sentences(*parts: object) -> str:
    """Join the parts that are not empty or false."""
    return " ".join(str(part) for part in parts if part)


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def folder_name(path: str) -> str:
    return basename(path) or path


def project_name(folder: str) -> str:
    """Return the name of a folder's repository, which its worktrees share."""
    return folder_name(repository(folder))


def span(first: date | None, last: date | None) -> str:
    return "" if first is None else str(first) if first == last else f"{first} to {last}"


def category_label(name: str) -> str:
    return SWATCHES[cast(Category, name)].label


def clipped(text: str, most: int = 72) -> str:
    """Cut a title or a prompt that runs on."""
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def local_time(timestamp: float | None, pattern: str) -> str:
    try:
        return UNKNOWN if timestamp is None else time.strftime(pattern, time.localtime(timestamp))
    except (OverflowError, OSError, ValueError):
        return UNKNOWN


def signed_tokens(change: int) -> str:
    return tokens(change) if change < 0 else f"+{tokens(change)}"


def output_tokens(totals: Totals) -> str:
    return f"≥{tokens(totals.output_tokens)}" if totals.incomplete_requests else tokens(totals.output_tokens)


def cost_figure(totals: Totals, unread: Sequence[str] = ()) -> Figure:
    """Make the figure of a total cost. `unread` lists what could not be read."""
    notes = [] if totals.unpriced_requests else [count(totals.requests, "request")]
    note, *others = *notes, *uncounted(totals), *unread
    return Figure("Cost at list price", units.cost(totals, bool(unread)), note, others)


def cost_chart(
    step: Literal["day", "week", "month"], spent: Mapping[str, Totals], incomplete: Collection[str] = ()
) -> Chart | None:
    """Chart the cost of each period by its name, with the idle periods in between."""
    if not any(totals.cost_usd for totals in spent.values()):
        return None
    first, last = (date.fromisoformat(f"{name}-01"[:10]) for name in (min(spent), max(spent)))
    days = ((first + timedelta(n)).isoformat() for n in range((last - first).days + 1))
    # A clock that was once far off would squeeze all the real days into one column.
    names = sorted({period_of(step, day) for day in days} if (last - first).days < _MOST_DAYS else spent)

    def total(position: int) -> str:
        name = names[position]
        amount = units.cost(spent[name]).removesuffix(".00") if name in spent else "$0"
        return f"{amount} (incomplete)" if name in incomplete else amount

    return Chart(
        step=step,
        labels=names,
        stacks=[((spent[name].cost_usd or 0) if name in spent else 0,) for name in names],
        layers=(),
        unit=lambda amount: dollars(amount).removesuffix(".00"),
        total=total,
        incomplete={at for at, name in enumerate(names) if name in incomplete},
    )


def cache_figure(totals: Totals) -> Figure:
    sent = totals.sent_tokens
    if not sent:
        return Figure("Read from cache", UNKNOWN, "no usage reported")
    # To a tenth: at a whole 100%, misses can still be much of the cost.
    share = f"{totals.cache_read_tokens / sent:.1%}"
    return Figure("Read from cache", share, f"of {tokens(sent)} tokens sent")


def categories(rows: Sequence[Any], totals: Totals) -> Section:
    """Make the table of categories from rows that have a `name` and `token_turns`.

    It is folded where there is a bill, which says much the same.
    """
    whole = sum(row.token_turns for row in rows)
    share: Column[Any] = number_column(
        "Of all sent", lambda row: about(percent(ratio(row.token_turns, whole)))
    )
    columns: list[Column[Any]] = [
        words_column("Category", lambda row: category_label(row.name)),
        number_column("Token-turns", lambda row: about_tokens(row.token_turns)),
        share,
    ]
    sent = sorted((row for row in rows if row.token_turns), key=lambda row: -row.token_turns)
    table = Table(sent, columns, bar=lambda row: row.token_turns, hue=lambda row: row.name)
    intro, billed = "Summed over every turn, subagents included.", totals.cost_usd is not None
    return Section("What filled the context", intro, table, headline=None if billed else share, folded=billed)


def misses(rows: Sequence[Any], times: Callable[[Any], int], totals: Totals) -> Section:
    """Make the table of cache misses from rows that have a cause as their `name`, `tokens` and `cost_usd`."""
    missed = [row for row in rows if row.name != "compaction"]
    after = sum(times(row) for row in rows if row.name == "compaction")
    outro = f"Not counted: {count(after, 'rewrite')} after a compaction, which is no miss." if after else ""
    if not missed:
        cached = totals.cache_read_tokens or totals.cache_write_tokens
        return Section(
            "Cache misses", sentences("None." if cached else "No use of a cache was reported.", outro)
        )
    columns: list[Column[Any]] = [
        words_column("Cause", lambda row: row.name),
        words_column("Why", lambda row: _CAUSES.get(row.name, ""), need=MINOR),
        number_column("Misses", lambda row: f"{times(row):,}"),
        number_column("Tokens", lambda row: tokens(row.tokens)),
        number_column("Cost", lambda row: dollars(row.cost_usd)),
    ]
    intro = (
        f"{count(sum(map(times, missed)), 'miss')}, subagents included. "
        "A miss pays in full for text that was sent before. Its cost is what that adds to reading it. "
        "The cache miss finding can be lower: it is what a fix would have saved, after the fix's own price."
    )
    return Section("Cache misses", intro, Table(missed, columns, bar=lambda row: row.cost_usd), outro)
