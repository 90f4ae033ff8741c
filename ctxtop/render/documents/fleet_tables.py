"""The tables of many sessions, for the fleet's report and its screen alike."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from ctxtop.clients.registry import CLIENTS
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw import units
from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.draw.units import about_tokens, count, percent, tokens
from ctxtop.render.commands import Commands
from ctxtop.render.document import Section, Table
from ctxtop.render.documents import bill, levers, shared, startup
from ctxtop.render.documents.shared import folder_name, project_name, ratio, sentences
from ctxtop.reports.fleet import FleetReport, FleetSession, Spend
from ctxtop.reports.fleet_sums import FileTotal, ToolTotal
from ctxtop.store.discovery import short_id
from ctxtop.store.gaps import lacking
from ctxtop.store.report import NameTotal
from ctxtop.views.days import local_day
from ctxtop.views.sums import LARGE_RESULT

T = TypeVar("T", bound=NameTotal)

_SESSIONS: Column[NameTotal] = number_column("Sessions", lambda row: f"{row.sessions:,}")
_TOKENS: Column[NameTotal] = number_column("Tokens", lambda row: about_tokens(row.tokens), need=MINOR)
_FIX_SAVES: Column[NameTotal] = number_column("Fix saves", lambda row: units.about_dollars(row.cost_usd))
_CARRYING: list[Column[NameTotal]] = [
    number_column("Token-turns", lambda row: about_tokens(row.token_turns), need=MINOR),
    number_column("Carrying", lambda row: units.about_dollars(row.cost_usd)),
]

TOOL_COLUMNS: list[Column[ToolTotal]] = [
    name_column("Tool", lambda row: row.name),
    number_column("Calls", lambda row: f"{row.count:,}"),
    number_column("Mean", lambda row: about_tokens(row.mean_tokens)),
    number_column("P90", lambda row: about_tokens(row.p90_tokens), need=MINOR),
    number_column(f"Over {tokens(LARGE_RESULT)}", lambda row: f"{row.large_results:,}", need=MINOR),
    *_CARRYING,
]
FILE_COLUMNS: list[Column[FileTotal]] = [
    name_column("File", lambda row: row.name),
    name_column("Project", lambda row: folder_name(row.project), need=MINOR),
    number_column("Reads", lambda row: f"{row.count:,}"),
    _SESSIONS,
    _TOKENS,
    *_CARRYING,
]
COMMAND_COLUMNS: list[Column[NameTotal]] = [
    name_column("Command", lambda row: row.name),
    number_column("Calls", lambda row: f"{row.count:,}"),
    _SESSIONS,
    _TOKENS,
    *_CARRYING,
]
RULE_COLUMNS: list[Column[NameTotal]] = [
    words_column("Finding", lambda row: rule_title(row.name)),
    number_column("Times", lambda row: f"{row.count:,}"),
    _SESSIONS,
    _TOKENS,
    _FIX_SAVES,
]


def client_titles(report: FleetReport) -> list[str]:
    return [_client_title(client.name) for client in report.clients]


def counted_part(session: FleetSession) -> str:
    """Say which requests the fleet counts for a session, if they are not those of its own report."""
    counted, whole = session.totals, session.summary.totals
    if counted.requests == whole.requests:
        return ""
    own = f"Its own report has {units.cost(whole)} for {count(whole.requests, 'request')}."
    if counted.requests > whole.requests:
        why = "with those of other copies of its transcript"
    elif counted.requests + session.shared_requests >= whole.requests:
        why = "without those that it shares with another session, which count there"
    elif session.shared_requests:
        why = "without those outside the range, or shared with another session"
    else:
        why = "without those outside the range"
    return f"The fleet counts {units.cost(counted)} for {count(counted.requests, 'request')}, {why}. {own}"


class Tables:
    """Each method makes one table, which shows `most` rows. `brief` leaves out what is slow to load."""

    def __init__(
        self, report: FleetReport, most: int | None, brief: bool, commands: Commands | None = None
    ) -> None:
        self._report, self._most, self._brief = report, most, brief
        self._commands = commands or Commands()
        old, unanalysed = report.outdated_sessions - report.unanalysed_sessions, report.unanalysed_sessions
        self._outdated = sentences(
            old and f"For {count(old, 'deleted session')} these are as last computed, or unknown.",
            unanalysed
            and f"They lack {count(unanalysed, 'deleted session')} of which only the cost is known.",
        )

    def changes(self) -> Section:
        report, mixed = self._report, bool(self._report.clients[1:])
        return levers.changes_section(
            report.levers, report.totals.cost_usd, self._brief, self._outdated, mixed
        )

    def bill(self) -> Section:
        return bill.parts_section(self._report.bill, self._report.totals, lacking(self._report.gaps))

    def start_up(self) -> Section:
        return startup.section(self._report, self._most, self._commands)

    def sessions(self) -> Section:
        def title(session: FleetSession) -> str:
            name = shared.clipped(session.title or short_id(session.id))
            return f"{name} (deleted)" if session.deleted else name

        client: Column[FleetSession] = words_column("Client", lambda it: it.client, need=MINOR)
        columns: list[Column[FleetSession]] = [
            name_column("Session", title),
            words_column("Id", lambda it: short_id(it.id)),
            *([client] if self._report.clients[1:] else []),
            name_column("Project", lambda it: project_name(it.project), need=MINOR),
            words_column("Last day", lambda it: str(local_day(it.summary.ended)), need=MINOR),
            number_column("Requests", lambda it: f"{it.totals.requests:,}", need=MINOR),
            number_column("Peak", lambda it: tokens(it.peak_tokens), need=MINOR),
            number_column("Cost", lambda it: units.cost(it.totals, it.lacking)),
        ]
        table = Table(
            self._report.sessions,
            columns,
            most=self._most,
            bar=lambda it: it.totals.cost_usd,
            notes=lambda it: filter(None, [counted_part(it)]),
            link=lambda it: str(it.path),
        )
        intro = (
            "A cost covers this range, with subagents, less what a fork shares with another session. "
            "A peak is the main thread's largest context."
        )
        return Section("Costliest sessions", intro, table)

    def days(self) -> Section:
        name: Column[Spend] = words_column("Day", lambda row: row.name)
        return self._spends(name, self._report.days[::-1], "What each day's requests cost.")

    def projects(self) -> Section:
        def endings(path: str) -> list[str]:
            folders = path.split("/")
            return ["/".join(folders[-depth:]) for depth in (1, 2, 3)]

        uses = Counter(ending for project in self._report.projects for ending in set(endings(project.name)))

        def name(path: str) -> str:
            return next((ending for ending in endings(path) if uses[ending] == 1), path)

        intro = "A repository and its worktrees count as one."
        return self._spends(_named("Project", name), self._report.projects, intro)

    def models(self) -> Section:
        return self._spends(_named("Model"), self._report.models, "What each model's requests cost.")

    def clients(self) -> Section:
        intro = "What each coding agent's requests cost."
        return self._spends(_named("Client", _client_title), self._report.clients, intro)

    def findings(self) -> Section:
        rows = self._report.findings
        intro = sentences(
            "What the fixes would have saved overlaps, so never add it up.",
            rows and f"`ctxtop explain {rows[0].name}` has the fix for the first.",
            self._outdated,
        )
        table = Table(
            rows, RULE_COLUMNS, most=self._most if self._brief else None, bar=lambda it: it.cost_usd
        )
        headline = _TOKENS if self._report.totals.cost_usd is None else _FIX_SAVES
        return Section("Findings", intro, table, headline=headline)

    def misses(self) -> Section:
        return shared.misses(self._report.misses, lambda row: row.count, self._report.totals)

    def categories(self) -> Section:
        return shared.categories(self._report.categories, self._report.totals)

    def tools(self) -> Section:
        intro = "What one call adds to the context, and what it cost to send that again at every later turn."
        return self._ranking("Tools", intro, self._report.tools, TOOL_COLUMNS)

    def files(self) -> Section:
        intro = "The files that cost most to send again at every turn after they were read."
        return self._ranking("Costliest files", intro, self._report.files, FILE_COLUMNS)

    def habits(self) -> Section:
        known = (CLIENTS[client.name] for client in self._report.clients if client.name in CLIENTS)
        files = " or ".join(dict.fromkeys(client.advice.instruction_file for client in known))
        intro = f"Three sessions or more read each of these afresh. A few lines in {files} may do instead."
        return self._ranking("Files read again and again", intro, self._report.habitual_files, FILE_COLUMNS)

    def commands(self) -> Section:
        intro = "The commands whose output cost most to carry."
        return self._ranking("Costliest commands", intro, self._report.commands, COMMAND_COLUMNS)

    def all_levers(self) -> Section:
        return levers.all_levers(self._report.levers, self._brief, self._outdated)

    def tiers(self) -> Section:
        return levers.tiers(self._report.tiers, self._brief)

    def _ranking(self, title: str, intro: str, rows: Sequence[T], columns: Sequence[Column[T]]) -> Section:
        return Section(title, intro, Table(rows, columns, most=self._most, bar=lambda row: row.cost_usd))

    def _spends(self, name: Column[Spend], rows: Sequence[Spend], intro: str) -> Section:
        whole = self._report.totals.cost_usd
        columns: list[Column[Spend]] = [
            name,
            number_column("Sessions", lambda row: f"{len(row.places):,}", need=MINOR),
            number_column("Requests", lambda row: f"{row.totals.requests:,}"),
            number_column("Output", lambda row: shared.output_tokens(row.totals), need=MINOR),
            number_column("Cache read", lambda row: tokens(row.totals.cache_read_tokens), need=MINOR),
            number_column("Cache write", lambda row: tokens(row.totals.cache_write_tokens), need=MINOR),
            number_column("Share", lambda row: percent(ratio(row.totals.cost_usd, whole))),
            number_column("Cost", lambda row: units.cost(row.totals)),
        ]
        table = Table(rows, columns, most=self._most, bar=lambda row: row.totals.cost_usd)
        return Section(f"{name.title}s", intro, table)


def _named(title: str, name: Callable[[str], str] = str) -> Column[Spend]:
    return name_column(title, lambda row: name(row.name) or units.UNKNOWN)


def _client_title(client: str) -> str:
    return CLIENTS[client].title if client in CLIENTS else client
