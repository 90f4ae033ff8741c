"""The board: every session, with those that need the user first."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from operator import is_not
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ctxtop.draw.columns import Layout
from ctxtop.draw.line import Line, fit_height, wrap
from ctxtop.live.board import Board
from ctxtop.live.ended_sessions import EndedSessions
from ctxtop.live.limits import UsageLimit
from ctxtop.live.running_session import RunningSession
from ctxtop.render.documents.board_table import BoardRow
from ctxtop.render.documents.shared import project_name
from ctxtop.store.summary import SessionSummary
from ctxtop.tui.screens import board_rows
from ctxtop.tui.screens.board_details import details
from ctxtop.tui.screens.board_rows import BoardEntry
from ctxtop.tui.screens.board_totals import budget_lines, limit_lines, title_labels
from ctxtop.tui.screens.brief import copy_brief
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox

BoardItem = BoardEntry | Literal["no turns", "search"]
"""A session, the row that folds away the sessions with no turn, or the row that searches all their text."""

BOARD_KEYS = {
    "inspect": "open", "terminal": "go to its terminal", "filter": "search", "fleet": "costs", "plan": "plan",
    "help": "help", "quit": "quit", "palette": "commands",
}  # fmt: skip
_MOST_ROWS_KEPT_DRAWN = 500
_SHORTEST_TAG = 4


class SessionList(ListBox[BoardItem]):
    """The sessions that wait for you (◐) come first, then those at work (●), then those that have ended (○).

    Context is how full the window is. Cache is the time until the cache expires, after which the next turn
    costs more. $/h is the cost of the last ten minutes as a rate. Dollars are at list price, with subagents.

    Limit is an estimate of the session's share of your shortest usage limit: the limit's use is divided
    among the sessions by their cost. Use on other machines cannot be seen, and is counted among them.
    """

    filterable = True
    orders = ("need", "cost", "context", "limit")

    def __init__(self, source: Callable[[], Board | None], ended_sessions: EndedSessions) -> None:
        super().__init__()
        self.board = Board()
        self.running: dict[Path, RunningSession] = {}
        self.counting_down = False
        self._source, self._ended_sessions = source, ended_sessions
        self._known: dict[Path, SessionSummary] = {}
        self._ended: tuple[object, list[BoardItem]] = None, []
        """The rows of the ended sessions, after the conditions under which they were listed."""
        self._unfolded: set[Path] = set()
        self._shows_empty = self._user_has_moved = self._several_clients = False
        self._tags: dict[str, str] = {}
        self._limit_shares: dict[str, float] = {}
        self._drawn: dict[Hashable, tuple[BoardRow, Layout[BoardRow], Line]] = {}
        """Each row as it was last drawn, after what it was drawn from."""

    def on_mount(self) -> None:
        self.tick()

    def paths_changed(self, paths: set[Path]) -> None:
        if not paths <= self.running.keys():
            self.tick()

    def tick(self) -> None:
        """Take in the latest board and the latest list of the sessions on disk."""
        before, board, ended_sessions = self.running, self._source(), self._ended_sessions
        changed = board is not None and any(map(is_not, (*board.rows, None), (*self.board.rows, None)))
        if board and board is not self.board:
            self.board, self._limit_shares = board, _shortest_limit_shares(board.limits)
        if changed:
            self.running = {row.session.path: row for lead in self.board.rows for row in lead.team}
            ids = {row.session.id for row in self.running.values()}
            for row in before.values():
                if row.session.id not in ids:
                    ended_sessions.ended(replace(row.summary, liveness="ended"))
        if board and not board.unread:  # the running sessions are read first
            ended_sessions.catch_up(self.running, board.on_disk)
        if ended_sessions.sessions is not self._known:
            self._known, self._ended, changed = ended_sessions.sessions, (None, []), True
        now = self.shell.clock()
        self.counting_down = any(board_rows.counts_seconds(row, now, margin=15) for row in self.board.rows)
        if changed:
            self.reload()
        else:
            self.redraw()

    # The rows

    def load(self) -> Sequence[BoardItem]:
        running = [row for row in self.board.rows if any(self._matches(it.summary) for it in row.team)]
        running.sort(key=lambda row: self._rank(row.summary), reverse=True)
        names = {row.session.id: row.session.title for row in self.running.values()}
        conditions = (names, self.order, self.search_text, self._shows_empty)
        if self._ended[0] != conditions:
            ended = [summary for summary in self._known.values() if summary.id not in names]
            everyone = [*ended, *(row.summary for row in self.running.values())]
            self._several_clients = len({summary.client for summary in everyone}) > 1
            self._ended, self._tags = (conditions, self._ended_rows(ended)), _tags(everyone)
        search: list[BoardItem] = ["search"] if self.search_text.strip() else []
        return [*(entry for row in running for entry in self._entries(row)), *self._ended[1], *search]

    def _ended_rows(self, ended: list[SessionSummary]) -> list[BoardItem]:
        shown = sorted(filter(self._matches, ended), key=lambda it: (self._rank(it), it.ended), reverse=True)
        rows: list[BoardItem] = [BoardEntry(summary) for summary in shown if summary.totals.requests]
        if empty := [BoardEntry(summary) for summary in shown if not summary.totals.requests]:
            rows += ["no turns", *empty] if self._shows_empty else ["no turns"]
        return rows

    def _rank(self, summary: SessionSummary) -> float:
        if self.order == "cost":
            return summary.totals.cost_usd or 0
        if self.order == "context":
            return (summary.size or 0) / (summary.gauge or 1)
        return self._limit_shares.get(summary.id, 0) if self.order == "limit" else 0

    def _matches(self, it: SessionSummary) -> bool:
        return not self.search_text or self.matches(
            it.project, it.title, it.branch, it.model, it.id, it.client
        )

    def _entries(self, row: RunningSession) -> Iterator[BoardEntry]:
        unfolded = row.session.path in self._unfolded
        yield BoardEntry(row.summary, row, unfolded=unfolded)
        if unfolded:
            working = {thread.id for thread in row.subagents}
            done = (thread for thread in reversed(row.session.threads[1:]) if thread.id not in working)
            below = [BoardEntry(mate.summary, mate) for mate in row.teammates]
            below += [BoardEntry(row.summary, row, thread) for thread in (*row.subagents, *done)]
            yield from (replace(entry, twig="└" if entry is below[-1] else "├") for entry in below)

    def identity(self, item: BoardItem) -> Hashable:
        """Keep an untouched cursor at the top, on the session that needs the user most."""
        return _key(item) if self._user_has_moved else None

    def moved(self) -> None:
        self._user_has_moved = True

    @property
    def entry(self) -> BoardEntry | None:
        return self.selected if isinstance(self.selected, BoardEntry) else None

    # Drawing

    def height_of(self, item: BoardItem, width: int) -> int:
        return 2 if isinstance(item, BoardEntry) and board_rows.question_line(item, width) else 1

    def row(self, item: BoardItem, width: int) -> list[Line]:
        if item == "search":
            return [[(f'  Search the text of every conversation for "{self.search_text}"', "accent")]]
        if item == "no turns":
            return [[(f"{'▾' if self._shows_empty else '▸'} sessions that ended with no turn", "dim")]]
        line, question = self._table_line(item, width), board_rows.question_line(item, width)
        return [line, [(f"    {question}", "warn bold")]] if question else [line]

    def _table_line(self, entry: BoardEntry, width: int) -> Line:
        """Draw a row, or take it as last drawn if nothing in it has changed."""
        id, key, layout = entry.summary.id, _key(entry), self._table(width)
        row = board_rows.row_of(
            entry, width, self.shell.clock(), self._limit_shares.get(id), self._tags.get(id, "")
        )
        if key not in self._drawn or self._drawn[key][:2] != (row, layout):
            if len(self._drawn) > _MOST_ROWS_KEPT_DRAWN:
                self._drawn.clear()
            self._drawn[key] = row, layout, layout.row(row)
        return self._drawn[key][2]

    def _table(self, width: int) -> Layout[BoardRow]:
        return board_rows.layout_of(width, self.look, self._several_clients, bool(self._limit_shares))

    def header(self, width: int) -> list[Line]:
        heading = [self._table(width).heading()] if self.items else []
        if self.size.height < 14:
            return heading
        lines = limit_lines(self.board, self.shell.clock(), self._several_clients, width)
        lines += budget_lines(self.board, self.shell.context.settings.budget.get("day"))
        return [*lines, divider(width), *heading] if lines else heading

    def footer(self, width: int, height: int) -> list[Line]:
        if height < 14 or not self.items:
            return []
        room = 4 if height < 28 else 5
        lines = details(self.entry, self.board.limits, self.shell.clock(), width, room) if self.entry else []
        return [divider(width), *fit_height(lines, room)]

    def empty(self, width: int) -> list[Line]:
        if self._ended_sessions.progress:
            return []
        folders = ", ".join(map(str, self.shell.roots))
        return wrap(f"No sessions yet in {folders}. Each appears here as it starts.", width, "dim")

    def border(self) -> Border:
        title = [self.heading("board")]
        if self._source():
            title += title_labels(self.board, self._ended_sessions.usual_day_usd(self.shell.clock()))
        entry = self.entry
        is_unfolded = bool(entry.unfolded or entry.twig) if entry else self._shows_empty
        labels = {"toggle": "fold" if is_unfolded else "unfold", "copy": "copy its brief"}
        hints = [self.hint(action, label) for action, label in labels.items() if self.can(action)]
        searching = self.list_hints()[:1] if self.typing or self.search_text else []
        progress = self._ended_sessions.progress_line()
        return Border(
            title,
            searching,
            [*hints, self.hint("order", f"order: {self.order}")],
            [progress, self.position()],
        )

    # Keys

    def can(self, action: str) -> bool:
        entry = self.entry
        if action == "toggle":
            has_members = (
                entry and entry.running and (entry.twig or entry.running.teammates or entry.summary.subagents)
            )
            return bool(has_members) or self.selected == "no turns"
        if action == "inspect":
            return self.selected is not None
        if action == "next":
            return entry is not None and entry.summary.top_finding is not None
        return entry is not None if action in ("copy", "terminal") else super().can(action)

    def do_inspect(self) -> None:
        if entry := self.entry:
            self.shell.open_session(entry.summary.path, thread=entry.subagent.id if entry.subagent else None)
        elif self.selected == "search":
            self.shell.show_search(self.search_text)
        else:
            self.do_toggle()

    def do_terminal(self) -> None:
        if entry := self.entry:
            # A teammate's question is answered in its own pane.
            self.shell.go_to_terminal((board_rows.who_asks(entry) or entry).summary)

    def do_next(self) -> None:
        if self.entry and (top := self.entry.summary.top_finding):
            self.shell.open_session(self.entry.summary.path, thread=top.thread, turn=top.turn)

    def do_toggle(self) -> None:
        while (entry := self.entry) and entry.twig:
            self.cursor -= 1
        if entry:
            self._unfolded ^= {entry.summary.path}
        else:
            self._shows_empty = not self._shows_empty
        self._user_has_moved = True
        self.reload()

    def do_copy(self) -> None:
        from ctxtop.ledger.session import read_session

        if (entry := self.entry) and (running := entry.running):
            copy_brief(self.shell, lambda: running.session)
        elif entry:
            copy_brief(self.shell, partial(read_session, entry.summary.path, self.shell.context))


def _key(item: BoardItem) -> Hashable:
    """Identify a row. A running session keeps its row when its file moves, and when it ends."""
    if not isinstance(item, BoardEntry):
        return item
    return item.summary.id, item.summary.started, item.subagent and item.subagent.id


def _tags(sessions: Iterable[SessionSummary]) -> dict[str, str]:
    """Return enough of the id to tell apart each session whose project and title are another's too."""
    namesakes = defaultdict(list)
    for session in sessions:
        namesakes[project_name(session.project), session.title].append(session.id)
    tags: dict[str, str] = {}
    for (_, title), ids in namesakes.items():
        if title and len(ids) > 1:
            starts_differ = len({id[:_SHORTEST_TAG] for id in ids}) == len(ids)
            tags |= {id: id[:_SHORTEST_TAG] if starts_differ else f"…{id[-_SHORTEST_TAG:]}" for id in ids}
    return tags


def _shortest_limit_shares(limits: Sequence[UsageLimit]) -> dict[str, float]:
    """Return each session's percentage of its account's limit that began last, such as the 5-hour one."""
    shortest = {
        (it.client, it.account): it for it in sorted(limits, key=lambda it: it.began or 0) if it.shares
    }
    return {share.session: share.percent for limit in shortest.values() for share in limit.shares}
