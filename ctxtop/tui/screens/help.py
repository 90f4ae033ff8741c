"""Text that opens over the screen: the help, an explanation or a message."""

from collections.abc import Sequence
from inspect import cleandoc
from math import ceil

from textual import events

from ctxtop.draw.line import Line, fit, width_of, wrap
from ctxtop.draw.phrases import paragraph
from ctxtop.tui.shell import AppShell
from ctxtop.tui.widgets.box import Border, Dialog
from ctxtop.tui.widgets.listbox import Page

_DAILY_KEYS = (
    (("up", "down"), "move"),
    (("inspect",), "open or read"),
    (("back",), "back, to the board"),
    (("terminal",), "go to the session's terminal"),
    (("toggle",), "unfold, fold or toggle"),
    (("filter",), "search"),
    (("next_pane",), "next pane"),
    (("copy",), "copy the brief, fix or text"),
    (("plan",), "plan: how to cut the bill"),
    (("fleet",), "costs by day"),
    (("palette",), "all other commands"),
    (("quit",), "quit"),
)
_QUESTIONS = (
    (("fleet", "down"), "Why did yesterday cost more than usual?"),
    (("fleet", "right"), "Which files does the model read again and again?"),
    (("now_pane",), "What would a compaction now free? (in an open session)"),
)
_KEY_WIDTH = 6
_LONGEST_HEADING = 20


class NotePage(Page):
    DEFAULT_CSS = "NotePage { width: 100%; max-width: 104; height: auto; max-height: 100%; }"

    def __init__(self, title: str, paragraphs: Sequence[str], literal: bool = False) -> None:
        """Show paragraphs. If they are `literal`, backticks and colons in them have no special meaning."""
        super().__init__()
        self._title, self._paragraphs, self._wrap = title, paragraphs, wrap if literal else _headed

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self.lines(max(width - 4, 1))) + 2

    def lines(self, width: int) -> list[Line]:
        return [line for text in self._paragraphs for line in (*self._wrap(text, width), [])][:-1]

    def border(self) -> Border:
        return Border([self.heading(self._title)], [], [self.hint("back", "close")], [self.scroll_hint()])


class HelpPage(NotePage):
    def lines(self, width: int) -> list[Line]:
        keys = [self._entry(*entry) for entry in _DAILY_KEYS]
        column = max(map(width_of, keys)) + 2
        rows = ceil(len(keys) / max((width + 2) // column, 1))
        table = [[run for entry in keys[row::rows] for run in fit(entry, column)] for row in range(rows)]
        return [*table, [], *(self._entry(*question) for question in _QUESTIONS), [], *super().lines(width)]

    def _entry(self, actions: Sequence[str], words: str) -> Line:
        return [(" ".join(map(self.shell.key, actions)).ljust(_KEY_WIDTH) + " ", "key"), (words, "")]


class NoteScreen(Dialog[NotePage]):
    """A dialog that also closes on a click beside it, and on the keys that open notes."""

    DEFAULT_CSS = "NoteScreen { background: transparent; }"

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.app.pop_screen()

    def do_help(self) -> None:
        self.app.pop_screen()

    do_explain = do_inspect = do_help


def show_note(shell: AppShell, title: str, paragraphs: Sequence[str], *, literal: bool = False) -> None:
    shell.push_screen(NoteScreen(NotePage(title, paragraphs, literal)))


def show_help(shell: AppShell, notes: Sequence[str]) -> None:
    """Show the daily keys, and then the docstring of the widget that has the focus."""
    focused = shell.screen.focused
    is_ours = type(focused).__module__.startswith("ctxtop.")
    paragraphs = cleandoc(type(focused).__doc__ or "").split("\n\n") if is_ours else []
    page = HelpPage("help", [" ".join(text.split()) for text in (*paragraphs, *notes)])
    shell.push_screen(NoteScreen(page))


def _headed(text: str, width: int) -> list[Line]:
    """Wrap a paragraph. A few words before a colon at its start are made bold."""
    lines = paragraph(text, width)
    heading, colon, rest = lines[0][0][0].partition(": ") if lines else ("", "", "")
    if colon and len(heading) <= _LONGEST_HEADING:
        lines[0][:1] = [(heading + colon, "bold"), (rest, "")]
    return lines
