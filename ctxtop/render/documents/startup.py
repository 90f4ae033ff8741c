"""The table of what sessions load at start-up, item by item."""

from ctxtop.clients.advice import PasteableCommand
from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.draw.units import about_dollars, about_tokens, count
from ctxtop.ledger.totals import add_known
from ctxtop.render.commands import Commands
from ctxtop.render.document import Section, Table
from ctxtop.reports.fleet import FleetReport
from ctxtop.store.report import StartupRow

_KINDS = {"mcp": "MCP server", "tool": "built-in tool", "file": "instructions"}


def section(report: FleetReport, most: int | None = None, commands: Commands | None = None) -> Section:
    monthly, commands = report.monthly_usd is not None, commands or Commands()

    def cost(row: StartupRow) -> float | None:
        return row.monthly_usd if monthly else row.cost_usd

    def notes(row: StartupRow) -> list[str]:
        # In a redacted report the command would name a placeholder.
        if not (row.removal and commands.names_sessions):
            return []
        return [f"Remove: `{row.removal}`" if isinstance(row.removal, PasteableCommand) else row.removal]

    columns: list[Column[StartupRow]] = [
        name_column("Item", lambda row: row.name),
        words_column("Kind", lambda row: _KINDS.get(row.kind, row.kind), need=MINOR),
        number_column("Tokens", lambda row: about_tokens(row.tokens), need=MINOR),
        number_column("Used in", _use),
        number_column("A month" if monthly else "Carrying", lambda row: about_dollars(cost(row))),
    ]
    outro = ""
    if idle := [row for row in report.startup if row.use == "idle" and row.removal]:
        amount = about_dollars(add_known(map(cost, idle)))
        if monthly:
            amount += " a month"
        outro = (
            f"No session uses any part of {count(len(idle), 'item')}: {amount}. "
            f"`{commands.line('plan')}` weighs them."
        )
    intro = "What is sent with every request whatever the work, as far as the transcripts list it."
    rows = sorted(report.startup, key=lambda row: -(cost(row) or 0))
    table = Table(rows, columns, most=most, bar=cost, notes=notes)
    return Section("Start-up, item by item", intro, table, outro)


def _use(row: StartupRow) -> str:
    if row.use in ("unknown", "removed"):
        return f"? of {row.sessions:,}" if row.use == "unknown" else "no longer loaded"
    if row.use == "used" and not row.used_sessions:
        return "other sessions"
    return f"{row.used_sessions:,} of {row.sessions:,}"
