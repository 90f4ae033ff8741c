"""The table of where the dollars went."""

from collections.abc import Sequence

from ctxtop.core.model import Totals
from ctxtop.draw.columns import MINOR, Column, number_column, words_column
from ctxtop.draw.palette import SWATCHES
from ctxtop.draw.units import about, cents, percent
from ctxtop.render.document import Section, Table
from ctxtop.render.documents.shared import ratio
from ctxtop.views import bill
from ctxtop.views.bill import BillLine, BillPart
from ctxtop.views.missing_data import uncounted

_MEANINGS = {
    bill.RESENT: "Sent again uncached is old text that the cache did not supply, too little for a miss.",
    bill.PASSES: "Extra passes are an advisor's or an earlier attempt's share of a request.",
    bill.SIDE_CALLS: "Side calls are requests outside any conversation, such as a compaction's.",
    bill.REST: "Not itemised is what the history has no parts for: its transcripts are gone.",
}


def parts_section(parts: Sequence[BillPart], totals: Totals, unread: Sequence[str] = ()) -> Section:
    """Make the bill's section, which has no rows if nothing is priced."""
    lines = bill.lines(parts, totals.cost_usd or 0)
    whole = sum(line.cents for line in lines)

    def marked(line: BillLine, figure: str) -> str:
        return about(figure) if line.category else figure

    def cost(line: BillLine) -> str:
        if line.name == bill.OUTPUT and totals.incomplete_requests:
            return f"≥{cents(line.cents)}"
        return marked(line, cents(line.cents))

    cost_column = number_column("Cost", cost)
    columns: list[Column[BillLine]] = [
        words_column("Part", lambda it: SWATCHES[it.category].label if it.category else it.name),
        number_column("Writing", lambda it: about(cents(it.writing)) if it.category else "", need=MINOR),
        number_column("Carrying", lambda it: about(cents(it.carrying)) if it.category else "", need=MINOR),
        number_column("Share", lambda it: marked(it, percent(ratio(it.cents, whole)))),
        cost_column,
    ]
    total = f"≥{cents(whole)}" if unread or uncounted(totals) else cents(whole)
    table = Table(
        lines,
        columns,
        total=("Total", *(total if column is cost_column else "" for column in columns[1:])),
        bar=lambda it: it.cents,
        hue=lambda it: it.category,
        rest=lambda at: about(cents(sum(it.cents for it in lines[at:]))),
    )
    return Section(
        "The bill",
        "Subagents included. Text is paid for as it enters the context (writing), "
        "and again at every turn that it stays (carrying).",
        table,
        " ".join(_MEANINGS[line.name] for line in lines if line.name in _MEANINGS),
        headline=cost_column,
    )
