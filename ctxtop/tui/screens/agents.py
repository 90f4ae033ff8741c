"""A session's subagents as a tree, with what each cost and handed back."""

from collections.abc import Hashable, Sequence
from functools import partial

from msgspec.structs import replace

from ctxtop.core.model import Session, Thread
from ctxtop.draw import units
from ctxtop.draw.columns import Column, Layout, number_column, words_column
from ctxtop.draw.gauge import gauge
from ctxtop.draw.line import Line, fit_height, wrap
from ctxtop.live.roster import SILENT_SECONDS
from ctxtop.render.documents.session_tables import SUBAGENT_COLUMNS
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.views.agents import Agent, absent_agents, agent_tree
from ctxtop.views.session import SessionAnalysis

_DETAIL_LINES = 3
_ONLY_FOR_SUBAGENTS = ("Gathered", "Handed back")


class AgentList(ListBox[Agent]):
    """Each subagent has a context of its own, and only its report enters its parent's.

    Gathered is what entered its context after its first turn. Handed back is the size of its report.
    Cost is that of its own requests. Open a row to inspect that thread.
    """

    filterable = True
    orders = ("tree", "cost", "gathered", "handed back")

    def __init__(self, report: SessionAnalysis) -> None:
        super().__init__()
        _, kind, *figures = SUBAGENT_COLUMNS
        self._columns: list[Column[Agent]] = [
            Column("Thread", 18, self._twig, grow=3),
            words_column(kind.title, kind.text, need=4, style="dim", width=15),
            words_column("Model", _model, need=5, style="dim", width=10),
            Column("Context", 10, self._gauge, need=3, grow=1),
            number_column("Size", _size, need=2, width=5),
            *(replace(it, width=max(len(it.title), 7)) for it in figures),
        ]
        # The main thread gathers for nobody, and hands nothing back.
        self._main_columns = [
            replace(column, cell=lambda agent, width: []) if column.title in _ONLY_FOR_SUBAGENTS else column
            for column in self._columns
        ]
        self._show(report.session, agent_tree(report.session))

    def report_changed(self, report: SessionAnalysis) -> None:
        session = report.session
        self.shell.quick.submit("agents", partial(agent_tree, session), partial(self._show, session))

    def _show(self, session: Session, tree: list[Agent]) -> None:
        self._session, self._tree = session, tree
        self.reload()

    def load(self) -> Sequence[Agent]:
        found = [a for a in self._tree if self.matches(a.thread.title, a.thread.agent_type, a.thread.id)]
        return sorted(found, key=self._sort_key, reverse=True)

    def _sort_key(self, agent: Agent) -> float:
        sizes = {"cost": agent.totals.cost_usd, "gathered": agent.gathered, "handed back": agent.handed_back}
        return sizes.get(self.order) or 0

    def identity(self, item: Agent) -> Hashable:
        return item.thread.id

    def columns(self, width: int) -> list[Column[Agent]]:
        return self._columns

    def row(self, item: Agent, width: int) -> list[Line]:
        return [Layout(self._columns if item.parent else self._main_columns, width).row(item)]

    def footer(self, width: int, height: int) -> list[Line]:
        if self.selected is None or height < 12:
            return []
        text = _story(self.selected) if self.selected.parent else self._overview()
        return [divider(width), *fit_height(wrap(text, width), _DETAIL_LINES)]

    def border(self) -> Border:
        return Border(
            [self.heading("subagents"), [(self._session.title, "dim")]],
            self.list_hints(),
            [self.hint("inspect", "open this thread")],
            [self.position()],
        )

    def do_inspect(self) -> None:
        if self.selected:
            self.shell.open_session(self._session.path, thread=self.selected.thread.id)

    def _overview(self) -> str:
        if absent := len(absent_agents(self._session)):
            return (
                f"It called {units.count(absent, 'subagent')} whose transcripts are not on this disk, "
                f"so their cost is not in the session's {units.cost(self._session.totals, True)}."
            )
        if len(self._tree) == 1:
            return (
                "This session has no subagents. A subagent searches and reads in a context of its own "
                "and hands back only a report, so it suits any long look through files."
            )
        whole = units.cost(self._session.totals)
        own = units.cost(self._tree[0].totals)
        return f"The main thread cost {own} of the session's {whole}. Pick a subagent to see what it spared."

    def _twig(self, agent: Agent, width: int) -> Line:
        thread = agent.thread
        if agent.parent is None:
            return [("main", "bold")]
        branch = agent.branch if self.order == "tree" and not self.search_text else ()
        stems = "".join("  " if last else "│ " for last in branch[:-1])
        twig = ("└ " if branch[-1] else "├ ") if branch else ""
        return [
            (stems + twig, "dim"),
            ("● " if self._at_work(thread) else "", "good"),
            (thread.title or thread.id, ""),
        ]

    def _at_work(self, thread: Thread) -> bool:
        """Tell whether a subagent still works. One that has been silent for long was stopped."""
        last = thread.turns[-1].request.timestamp if thread.turns else None
        return thread.finished is False and self.shell.clock() - (last or self.shell.clock()) < SILENT_SECONDS

    def _gauge(self, agent: Agent, width: int) -> Line:
        thread = agent.thread
        composition = thread.turns[-1].composition if thread.turns else thread.upcoming
        return gauge(composition, thread.window, width, self.look, glyph="■")


def _model(agent: Agent) -> str:
    return agent.thread.turns[-1].model.removeprefix("claude-") if agent.thread.turns else ""


def _size(agent: Agent) -> str:
    return units.tokens(agent.thread.turns[-1].size if agent.thread.turns else None)


def _story(agent: Agent) -> str:
    called = f"Called in turn {agent.called_in:,}, it" if agent.called_in else "It"
    text = f"{called} gathered {units.about_tokens(agent.gathered)} tokens for {units.cost(agent.totals)}"
    if agent.handed_back is None:
        return f"{text}. Its parent's transcript holds no report from it."
    text += f" and handed back {units.about_tokens(agent.handed_back)}"
    if agent.carry_usd is None or agent.inline_usd is None:
        return f"{text}."
    return (
        f"{text}, which its parent has carried for {units.about_dollars(agent.carry_usd)}. "
        f"Carrying all that it gathered would have cost {units.about_dollars(agent.inline_usd)}."
    )
