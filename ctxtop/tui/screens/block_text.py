"""The full text of a prompt, reply, call or result, read from disk and searchable."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from msgspec import Struct
from rich.cells import chop_cells

from ctxtop.clients.body import read_body, read_diff
from ctxtop.core.model import Block, Finding, Thread
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw import units
from ctxtop.draw.gauge import swatch
from ctxtop.draw.line import Line, cut, flow, plain, restyle
from ctxtop.draw.palette import SWATCHES
from ctxtop.draw.phrases import DOT, finding_mark, paragraph
from ctxtop.ledger.carry import Carry
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox
from ctxtop.views.block_names import call_of, subject_of, tool_of

_ABSENT = {
    "thinking": "The transcript keeps no text of this thinking, but the API sends and bills it.",
    "startup": "The transcript does not hold this part of the first turn, such as the system prompt.",
    "unexplained": "The context grew by this much more than the transcript accounts for.",
}
_ROWS_ABOVE_MATCH = 2

ScreenRow = tuple[int, int, int]
"""The number of a line of text, and where in that line the row starts and ends."""


class _LoadedText(Struct, frozen=True):
    source: str = ""
    """The text as it is copied."""
    lines: Sequence[Line] = ()
    cost_usd: float | None = None


class BlockText(ListBox[ScreenRow]):
    """The full text of a prompt, a reply, a call or its result. An edit is shown as a diff.

    Above the text are its size, the turns that sent it, and what that has cost. Where there are several
    parts, such as a call and its result, the left and right keys step through them.
    """

    has_cursor = False
    filterable = True

    def __init__(
        self, thread: Thread, blocks: Sequence[Block], first: int, findings: Sequence[Finding], search: str
    ) -> None:
        super().__init__()
        self._thread, self._blocks, self._at = thread, blocks, first
        self._findings = [finding for finding in findings if finding.thread == thread.id]
        self.search_text = search
        self._text: _LoadedText | None = None
        self._width = 0
        self._found: list[int] = []
        """The row of each match."""
        self._match = 0

    @property
    def block(self) -> Block:
        return self._blocks[self._at]

    @property
    def _text_lines(self) -> Sequence[Line]:
        return self._text.lines if self._text else ()

    @property
    def _own_findings(self) -> list[Finding]:
        return [finding for finding in self._findings if self.block.index in finding.blocks]

    def load(self) -> list[ScreenRow]:
        rows = []
        for number, line in enumerate(self._text_lines):
            ends = _row_ends(plain(line), max(self._width, 2))
            rows += [(number, start, end) for start, end in zip([0, *ends], ends, strict=False)]
        return rows

    def body(self, width: int, height: int) -> list[Line]:
        if width != self._width:
            self._width = width
            self._read()
        return super().body(width, height)

    def header(self, width: int) -> list[Line]:
        block = self.block
        is_measured = block.basis == "measured"
        facts: list[Line] = [
            [swatch(block.category, self.look), (f" {SWATCHES[block.category].label}", "")],
            [(units.about_tokens(block.tokens, is_measured) + " tokens", "bold")],
        ]
        if block.content and block.content.failed:
            facts.insert(0, [("✗ failed", "bad bold")])
        if block.spans:
            last = block.spans[-1]
            until = f"to {last.last_turn:,} ({last.ended_by or 'left'})" if last.last_turn else "on"
            facts.append([(f"sent from turn {block.first_turn:,} {until}", "")])
            if self._text:
                cost = units.about_dollars(self._text.cost_usd, is_measured)
                facts.append([(f"{cost} so far", "")])
        else:
            facts.append([("written, not yet sent", "dim")])
        lines = flow(facts, width, DOT)
        for finding in self._own_findings[: self.size.height // 16]:
            evidence = f"{finding_mark(finding)[0]} {rule_title(finding.rule)}: {finding.message}"
            lines += paragraph(evidence, width, "warn", 2) + paragraph(finding.fix, width, "good", 2)
        return [*lines, divider(width)]

    def row(self, item: ScreenRow, width: int) -> list[Line]:
        number, start, end = item
        line, runs, at = self._text_lines[number], [], start
        if self.search_text:
            reach = len(self.search_text) - 1  # a match may begin in the row above, or end in the row below
            for match in self._pattern().finditer(plain(line), max(start - reach, 0), end + reach):
                first, last = max(match.start(), start), min(match.end(), end)
                runs += [*cut(line, at, first), *restyle(cut(line, first, last), "warn reverse")]
                at = last
        return [[*runs, *cut(line, at, end)]]

    def empty(self, width: int) -> list[Line]:
        absent = _ABSENT.get(self.block.category, "The transcript holds no text for this.")
        return paragraph(absent if self._text else "Reading…", width, "dim")

    def border(self) -> Border:
        subject = subject_of(self.block)[: max(self.size.width - 40, 12)]
        title: Line = [*self.heading(tool_of(self.block)), (f" {subject}", "")]
        search = self.list_hints()
        if self.search_text:
            count = f"{self._match + 1:,} of {len(self._found):,}" if self._found else "no match"
            search.append([(count, "dim")])
        hints = [
            [*self.hint("left", ""), *self.hint("right", self._next_part())] if self.can("right") else []
        ]
        labels = {"next": "next match", "copy": "copy", "explain": "explain"}
        hints += [self.hint(action, label) for action, label in labels.items() if self.can(action)]
        place = f"line {self.items[self.top][0] + 1:,} of {len(self._text_lines):,}" if self.items else ""
        return Border([title], search, hints, [[(place, "dim")]] if place else [])

    def _next_part(self) -> str:
        following = self._blocks[(self._at + 1) % len(self._blocks)]
        if len(self._blocks) == 2 and call_of(following):
            return "the call" if following.category == "tool_input" else "the result"
        return f"part {self._at + 1} of {len(self._blocks)}"

    def rearranged(self) -> None:
        pattern = self._pattern()
        places = (
            (number, match.start() + 1)
            for number, line in enumerate(self._text_lines if self.search_text else ())
            for match in pattern.finditer(plain(line))
        )
        self._found = list(dict.fromkeys(bisect_left(self.items, place) - 1 for place in places))
        self._show_match(bisect_left(self._found, self.top))

    def can(self, action: str) -> bool:
        if action in ("left", "right"):
            return len(self._blocks) > 1
        if action in ("next", "previous"):
            return bool(self._found)
        able = {"copy": bool(self._text_lines), "explain": bool(self._own_findings), "back": False}
        return able[action] if action in able else super().can(action)

    def do_left(self) -> None:
        self._step(-1)

    def do_right(self) -> None:
        self._step(+1)

    def do_next(self) -> None:
        self._show_match(self._match + 1)

    def do_previous(self) -> None:
        self._show_match(self._match - 1)

    def do_copy(self) -> None:
        assert self._text
        self.shell.copy(self._text.source, self.shell.notify)

    def do_explain(self) -> None:
        self.shell.explain_finding(self._own_findings[0])

    def _step(self, direction: int) -> None:
        self._at = (self._at + direction) % len(self._blocks)
        self._text, self.items, self.top = None, (), 0
        self.place(0)
        self._read()

    def _read(self) -> None:
        work = partial(_load, self._thread, self.block, self._width)
        self.shell.quick.submit("body", work, partial(self._take, self.block))

    def _take(self, block: Block, text: _LoadedText) -> None:
        if block is self.block:
            self._text = text
            self.items = self.load()
            self.rearranged()

    def _pattern(self) -> re.Pattern[str]:
        return re.compile(re.escape(self.search_text), re.IGNORECASE)

    def _show_match(self, index: int) -> None:
        self._match = index % len(self._found) if self._found else 0
        self.place(self._found[self._match] - _ROWS_ABOVE_MATCH if self._found else self.cursor)


def _load(thread: Thread, block: Block, width: int) -> _LoadedText:
    # Imported here, on the worker, because Rich's Markdown and lexers are slow to load.
    from ctxtop.draw import highlight

    cost, call = Carry(thread).cost(block), call_of(block)
    if block.category == "tool_input" and (diff := read_diff(thread, block)):
        return _LoadedText(diff, highlight.diff_lines(diff), cost)
    text = read_body(thread, block)
    if not text:
        return _LoadedText(cost_usd=cost)
    succeeded = block.category == "tool_result" and not (block.content and block.content.failed)
    if block.category in ("reply", "summary") or (succeeded and call and call.action == "agent"):
        return _LoadedText(text, highlight.markdown_lines(text, width), cost)
    if succeeded and call and call.action == "read" and len(call.paths) == 1:
        return _LoadedText(text, highlight.code_lines(text, call.paths[0]), cost)
    return _LoadedText(text, highlight.plain_lines(text), cost)


def _row_ends(text: str, width: int) -> list[int]:
    """Return where each row of a wrapped line ends. A row ends after a space if one is near its end."""
    if not text.isascii():
        return list(accumulate(map(len, chop_cells(text, width))))
    ends, start = [], 0
    while len(text) - start > width:
        start = text.rfind(" ", start + width * 2 // 3, start + width) + 1 or start + width
        ends.append(start)
    return [*ends, len(text)]
