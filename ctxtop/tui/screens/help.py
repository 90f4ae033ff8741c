"""Help for what has the focus, and the explanation of a rule or a lever: text over the screen."""

from collections.abc import Sequence
from inspect import cleandoc
from math import ceil

from textual import events
from textual.app import ComposeResult
from textual.dom import DOMNode
from textual.screen import ModalScreen

from ctxtop.draw.line import Line, fit, width_of
from ctxtop.draw.phrases import paragraph
from ctxtop.tui.keys import ACTIONS
from ctxtop.tui.widgets.box import Border
from ctxtop.tui.widgets.page import Page

_KEY_WIDTH = 10
_LONGEST_HEADING = 20


class _Note(Page):
    DEFAULT_CSS = "_Note { width: 100%; max-width: 104; height: auto; max-height: 100%; }"

    def __init__(self, title: str, paragraphs: Sequence[str], actions: Sequence[str]) -> None:
        super().__init__()
        self._title, self._paragraphs, self._actions = title, paragraphs, actions

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self.lines(max(width - 4, 1))) + 2

    def lines(self, width: int) -> list[Line]:
        first, *others = (_headed(text, width) for text in self._paragraphs)
        parts = (
            [first, self._keys(width), *others]
            if self.shell.size.height < 30
            else [first, *others, self._keys(width)]
        )
        return [line for part in parts if part for line in (*part, [])][:-1]

    def border(self) -> Border:
        more = [*self.hint("up", ""), *self.hint("down", "more")] if self.thumb() else []
        return Border([self.heading(self._title)], [], [self.hint("back", "close")], [more])

    def _keys(self, width: int) -> list[Line]:
        keys: dict[str, list[str]] = {}
        for name in self._actions:
            keys.setdefault(ACTIONS[name].together or ACTIONS[name].help, []).extend(
                self.shell.keymap.keys(name)
            )
        entries = [
            [(" ".join(shown).ljust(_KEY_WIDTH) + " ", "key"), (words, "")]
            for words, shown in keys.items()
            if shown
        ]
        if not entries:
            return []
        column = max(map(width_of, entries)) + 1
        rows = ceil(len(entries) / max((width + 1) // column, 1))
        return [[run for entry in entries[row::rows] for run in fit(entry, column)] for row in range(rows)]


def _headed(text: str, width: int) -> list[Line]:
    """A few words before a colon are a heading."""
    lines = paragraph(text, width)
    heading, colon, rest = lines[0][0][0].partition(": ") if lines else ("", "", "")
    if colon and len(heading) <= _LONGEST_HEADING:
        lines[0][:1] = [(heading + colon, "bold"), (rest, "")]
    return lines


class NoteScreen(ModalScreen[None]):
    DEFAULT_CSS = "NoteScreen { align: center middle; background: transparent; }"

    def __init__(self, title: str, paragraphs: Sequence[str], actions: Sequence[str] = ()) -> None:
        super().__init__()
        self._note = _Note(title, paragraphs, actions)

    def compose(self) -> ComposeResult:
        yield self._note

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.app.pop_screen()

    def do_help(self) -> None:
        self.app.pop_screen()

    do_explain = do_inspect = do_help


def help_on(nodes: Sequence[DOMNode], actions: Sequence[str], notices: Sequence[str]) -> NoteScreen:
    """From the docstring of the first node that ctxtop has written one for."""
    docs = (type(node).__doc__ for node in nodes if type(node).__module__.startswith("ctxtop."))
    paragraphs = cleandoc(next(filter(None, docs), "The keys that work here.")).split("\n\n")
    return NoteScreen("help", [" ".join(text.split()) for text in (*paragraphs, *notices)], actions)
