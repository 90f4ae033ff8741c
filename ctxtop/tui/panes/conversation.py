"""Pane 2: the user's prompts, each of which unfolds into its turns and calls."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import chain

from ctxtop.clients.body import search_bodies
from ctxtop.core.model import Finding, Thread
from ctxtop.core.paths import basename
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw import units
from ctxtop.draw.columns import Column
from ctxtop.draw.line import Line, clip, fit_height, plain
from ctxtop.draw.phrases import finding_mark, paragraph, sentence
from ctxtop.live.view import View
from ctxtop.reports.search_pattern import SearchPattern
from ctxtop.tui.panes.pane import Pane
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.views.block_names import subject_of, tool_of
from ctxtop.views.conversation import Conversation, ConversationStep, CostCause, PromptWork, cost_causes
from ctxtop.views.conversation_columns import CONVERSATION_COLUMNS, ConversationRow, clock_time, step_name

_TYPING_PAUSE_SECONDS = 0.15
_SEARCH_AGAIN_SECONDS = 3
"""How long a search waits before it takes in the new lines of a running session."""
_WIDTH_FOR_RULE_NAMES = 100


class ConversationPane(Pane, ListBox[ConversationRow]):
    """Each row is a prompt that you typed, with all the work that followed. A turn is one request to the
    model. The lines below the list say why the selected prompt cost what it did.

    Unfold a prompt to see its replies and calls, and open one to read it. Selecting a row moves every pane
    to that moment. ✗ marks a failed call, ◆ a compaction, × a cache miss and ▲ a finding. Costs include
    subagents, and a call's time includes any wait for your permission.
    """

    orders = ("time", "cost")
    filterable = True

    def __init__(self, view: View) -> None:
        super().__init__("conversation", view)
        self._listed: Conversation | None = None
        self._unfolded: dict[int, bool] = {}
        """The user's choice for a prompt, by its first turn."""
        self._revealed: int | None = None
        """The first turn of the prompt that is unfolded only because another pane selected a turn in it."""
        self._working = False
        self._shown_turn: int | None = None
        """The view's cursor as this pane last set or saw it."""
        self._found: set[int] | None = None
        """The indexes of the blocks that hold the search text, once they are known."""
        self._explained: tuple[PromptWork, list[CostCause]] | None = None

    # Keeping the rows and the cursor in step with the view

    def sources(self) -> tuple[object, ...]:
        return self.view.conversation, self.view.snapshot, self.view.cursor, self.view.whole

    def update(self) -> None:
        view = self.view
        activity = view.snapshot.activity if view.snapshot else None
        working = activity is not None and activity.waiting_for != "prompt"
        if view.conversation is None:
            self._forget_session()
        elif view.conversation is not self._listed or working != self._working:
            self._take(view.conversation, working)
        if self._listed and view.cursor != self._shown_turn:
            self._reveal(view.cursor)
        self._explain_cost()
        self.redraw()

    def _forget_session(self) -> None:
        self.items, self._listed, self._shown_turn, self._explained = (), None, None, None
        self._unfolded, self._revealed, self._found, self.search_text = {}, None, None, ""
        self.jobs.forget()

    def _take(self, conversation: Conversation, working: bool) -> None:
        at_end = self.view.cursor is None and self.cursor >= len(self.items) - 1 and self.order == "time"
        self._listed, self._working = conversation, working
        if at_end:
            self.items = self.load()
            self.cursor = max(len(self.items) - 1, 0)
        else:
            self.relist()
        if self.search_text:
            self._search(_SEARCH_AGAIN_SECONDS)

    def _reveal(self, turn: int | None) -> None:
        """Put the cursor on the row of a turn that was selected elsewhere, or at the end for now."""
        self._shown_turn, work = turn, self._prompt_of(turn)
        if work is None:
            return
        self._revealed = work.prompt.first_turn if turn else None
        if turn:
            self._unfolded.pop(work.prompt.first_turn, None)
        self.items = self.load()
        wanted = _step_at(work, turn) if turn else work.steps[-1] if work.steps else work
        addresses = list(map(id, self.items))  # comparing the rows themselves would be slow
        listed = (addresses.index(id(row)) for row in (wanted, work) if id(row) in addresses)
        self.cursor = next(listed, max(len(self.items) - 1, 0))

    def _prompt_of(self, turn: int | None) -> PromptWork | None:
        prompts = self._listed.prompts if self._listed else ()
        at = bisect_right(prompts, turn, key=lambda work: work.prompt.first_turn) if turn else len(prompts)
        return prompts[at - 1] if at else None

    @property
    def _selected_prompt(self) -> PromptWork | None:
        row = self.selected
        return self._prompt_of(row.turn) if isinstance(row, ConversationStep) else row

    def _is_unfolded(self, work: PromptWork) -> bool:
        """Tell whether a prompt's steps are listed. The one being worked on is unfolded by default."""
        first = work.prompt.first_turn
        by_default = first == self._revealed or (self._working and work is self._prompt_of(None))
        return self._unfolded.get(first, by_default)

    def load(self) -> list[ConversationRow]:
        prompts = list(self._listed.prompts) if self._listed else []
        if self.order == "cost":
            prompts.sort(key=lambda work: -(work.prompt.totals.cost_usd or 0))
        if self.search_text:
            return list(_matching_rows(prompts, self._found or set()))
        rows: list[ConversationRow] = []
        for work in prompts:
            rows.append(work)
            if self._is_unfolded(work):
                rows += work.steps
        return rows

    def identity(self, item: ConversationRow) -> Hashable:
        if isinstance(item, PromptWork):
            return item.prompt.first_turn
        return item.turn, item.kind, item.call.id if item.call else item.event

    def moved(self) -> None:
        row, work = self.items[self.cursor], self._selected_prompt
        if isinstance(row, ConversationStep) and work and not self.search_text:
            self._unfolded[work.prompt.first_turn] = True  # so that it does not fold under the cursor
        turn = row.shown_at if isinstance(row, ConversationStep) else row.prompt.last_turn
        self._shown_turn = self.view.cursor_for(turn if row is not self._prompt_of(None) else None)
        self.view.select(self._shown_turn)
        self._explain_cost()

    def rearranged(self) -> None:
        self._found = None
        if self.search_text:
            self._search(_TYPING_PAUSE_SECONDS)
        else:
            self.jobs.forget()
        self.items, self.cursor = self.load(), 0
        if self.order == "cost":
            self.move(0)
        else:
            self._reveal(self.view.cursor)
        self._explain_cost()
        self.redraw()

    def _search(self, delay: float) -> None:
        if self._listed:
            work = partial(_find, self._listed.thread, self.search_text)
            self.jobs.submit("search", work, partial(self._show_found, self.search_text), delay)

    def _show_found(self, text: str, found: set[int]) -> None:
        if text == self.search_text:
            is_new, self._found = self._found is None, found
            self.reload()
            if is_new:
                self.move(len(self.items) if self.order == "time" else 0)

    def _explain_cost(self) -> None:
        work, listed = self._selected_prompt, self._listed
        if work and listed and not (self._explained and self._explained[0] is work):
            causes = partial(cost_causes, listed.session, work)
            self.shell.quick.submit("causes", causes, partial(self._show_causes, work))

    def _show_causes(self, work: PromptWork, causes: list[CostCause]) -> None:
        self._explained = work, causes
        self.redraw()

    # Drawing

    def body(self, width: int, height: int) -> list[Line]:
        """Keep a prompt's own row in sight, in place of the first of its steps that would be."""
        lines = super().body(width, height)
        first = self.items[self.top] if self.items and self.top != self.cursor else None
        if isinstance(first, ConversationStep) and (work := self._prompt_of(first.turn)):
            lines[1:2] = self.row(work, width)
        return lines

    def columns(self, width: int) -> list[Column[ConversationRow]]:
        findings = Column("", 16 if width >= _WIDTH_FOR_RULE_NAMES else 1, self._finding_cell)
        return [Column("", 1, self._fold_cell), *CONVERSATION_COLUMNS, findings]

    def _fold_cell(self, row: ConversationRow, width: int) -> Line:
        if isinstance(row, ConversationStep) or not row.steps:
            return []
        return [("▾" if self.search_text or self._is_unfolded(row) else "▸", "dim")]

    def _finding_cell(self, row: ConversationRow, width: int) -> Line:
        if not (findings := self._findings_of(row)):
            return []
        glyph, style = finding_mark(findings[0])
        return [(f"{glyph} {rule_title(findings[0].rule)}" if width > 1 else glyph, style)]

    def _findings_of(self, row: ConversationRow) -> list[Finding]:
        """Return a row's findings, worst first. A cache miss is left out, because it has its own mark."""
        marks = self.view.marks
        if isinstance(row, ConversationStep):
            return [finding for block in row.blocks for finding in marks.by_block.get(block.index, ())]
        first, last = row.prompt.first_turn, row.prompt.last_turn
        own = (found for turn, found in marks.by_turn.items() if first <= turn <= last)
        return [finding for found in own for finding in found if finding.blocks]

    def empty(self, width: int) -> list[Line]:
        if self.search_text:
            return [[("Searching…", "dim")]] if self._found is None else super().empty(width)
        return [[("No prompt yet." if self._listed else "Reading…", "dim")]] if self.view.snapshot else []

    def footer(self, width: int, height: int) -> list[Line]:
        row, work = self.selected, self._selected_prompt
        if row is None or work is None or height < 8:
            return []
        room = 2 if height < 11 else 3 if height < 24 else 5
        findings = self._findings_of(row)[:1] if isinstance(row, ConversationStep) else []
        lines = [
            [finding_mark(it), (f" {rule_title(it.rule)}: ", "warn"), *sentence(it.message)]
            for it in findings
        ]
        lines += paragraph(self._cost_sentence(work), width, most=room - len(lines))
        lines += _facts(work, width)
        return [divider(width), *fit_height(lines, room)]

    def _cost_sentence(self, work: PromptWork) -> str:
        """Say why the prompt cost what it did. Older figures of the same prompt stand until the new come."""
        if not work.turns:
            return "The model has not answered this prompt yet."
        causes: Sequence[CostCause] = ()
        if self._explained and self._explained[0].prompt.first_turn == work.prompt.first_turn:
            work, causes = self._explained
        if work.prompt.totals.cost_usd is None:
            return "This prompt's model has no known price."
        total = f"This prompt cost `{units.cost(work.prompt.totals)}`"
        parts = [f"`{units.cents(cause.cents)}` {cause.label}" for cause in causes]
        return f"{total}: {', '.join(parts)}." if parts else f"{total}."

    def border(self) -> Border:
        row = self.selected
        if row is None:
            return Border([self.title()], self.list_hints() if self.search_text or self.typing else [])
        hints = [self.hint("inspect", "unfold" if self._enter_unfolds(row) else "read")]
        if not self._enter_unfolds(row) and self.can("toggle"):
            hints.append(self.hint("toggle", "fold"))
        day: Line = [(clock_time(row, "%a %d %b %Y"), "dim")] if row.time else []
        return Border([self.title()], self.list_hints(), self.hints(*hints), [day])

    # Keys

    def _enter_unfolds(self, row: ConversationRow) -> bool:
        return isinstance(row, PromptWork) and self.can("toggle") and not self._is_unfolded(row)

    def can(self, action: str) -> bool:
        if action == "toggle":
            work = self._selected_prompt
            return work is not None and bool(work.steps) and not self.search_text
        if action == "explain":
            return self.selected is not None and bool(self._findings_of(self.selected))
        return self.selected is not None if action == "inspect" else super().can(action)

    def do_toggle(self) -> None:
        if work := self._selected_prompt:
            self._unfolded[work.prompt.first_turn] = not self._is_unfolded(work)
            self.items = self.load()
            self.top = at = next(at for at, row in enumerate(self.items) if row is work)
            self.move(at)

    def do_inspect(self) -> None:
        row = self.items[self.cursor]
        assert self._listed
        if self._enter_unfolds(row):
            self.do_toggle()
        elif isinstance(row, PromptWork):
            if typed := row.prompt.block:
                self.inspector.read(self._listed.thread, [typed], typed, self.search_text)
        elif row.event and row.event.kind == "compaction":
            self.inspector.review_compaction(row.turn)
        elif row.event and row.event.kind == "cache-miss":
            self.shell.explain("cache-miss", plain(step_name(row, 0)))
        elif row.blocks:
            found = (block for block in row.blocks if block.index in (self._found or ()))
            self.inspector.read(
                self._listed.thread, row.blocks, next(found, row.main_block), self.search_text
            )

    def do_explain(self) -> None:
        self.shell.explain_finding(self._findings_of(self.items[self.cursor])[0])


def _step_at(work: PromptWork, turn: int) -> ConversationRow:
    """Return the step that best stands for a turn: a compaction, or else the largest thing that it sent."""
    start = bisect_left(work.steps, turn, key=lambda step: step.shown_at)
    steps = work.steps[start : bisect_right(work.steps, turn, key=lambda step: step.shown_at)]
    compactions = (step for step in steps if step.event and step.event.kind == "compaction")
    return next(compactions, None) or max(steps, key=lambda step: step.tokens, default=work)


def _matching_rows(prompts: Sequence[PromptWork], found: set[int]) -> Iterator[ConversationRow]:
    for work in prompts if found else ():
        steps = [step for step in work.steps if any(block.index in found for block in step.blocks)]
        if steps or (work.prompt.block and work.prompt.block.index in found):
            yield work
            yield from steps


def _find(thread: Thread, text: str) -> set[int]:
    """Return the blocks that hold the text, or whose row in the list does."""
    pattern = SearchPattern(text)
    names = ((block, f"{tool_of(block)} {subject_of(block)}") for block in (*thread.blocks, *thread.pending))
    bodies = search_bodies(thread, pattern.candidates)
    return {block.index for block, words in chain(names, bodies) if pattern.excerpt(words)}


def _facts(work: PromptWork, width: int) -> list[Line]:
    """Name what a prompt added most of, and the files that it changed."""
    lines: list[Line] = []
    if work.largest:
        size: Line = [(f" ≈{units.tokens(work.largest.tokens)}", "")]
        name = clip(step_name(work.largest, width - 22), width - 22)
        lines.append([("Most added by ", "dim"), *name, *size])
    if work.changed_files:
        lines.append([("Changed ", "dim"), (", ".join(map(basename, work.changed_files[:20])), "")])
    return lines
