"""A rounded box whose border carries its title, state and keys, and the screens that show one such box."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from msgspec import Struct
from textual.app import ComposeResult
from textual.screen import ModalScreen, Screen

from ctxtop.draw.line import Line, clip, fit, fit_height, join, spread, width_of
from ctxtop.live.jobs import Jobs
from ctxtop.tui.widgets.line_widget import LineWidget

USUAL_KEYS = {"back": "back", "help": "help", "quit": "quit"}


class Border(Struct, frozen=True):
    """The labels for each corner, the most needed first. Those that do not fit are left out."""

    top_left: Sequence[Line] = ()
    top_right: Sequence[Line] = ()
    bottom_left: Sequence[Line] = ()
    bottom_right: Sequence[Line] = ()


class Box(LineWidget, can_focus=True):
    """Subclasses write `body` and `border`. Each one's docstring is shown as its help."""

    DEFAULT_CSS = "Box { width: 1fr; height: 1fr; }"

    edge = "edge"
    """The name of the border's colour."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.jobs = Jobs(self.call_later, self.job_failed)
        """The box's own worker. It starts with its first job, and stops when the box closes."""

    def on_unmount(self) -> None:
        self.jobs.stop()

    def job_failed(self, problem: str) -> None:
        self.shell.failed(problem)

    def tick(self) -> None:
        """React to time having passed. A `BoxScreen` also calls this when it comes back into sight."""

    def body(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def border(self) -> Border:
        """Return the border's labels. This is called after `body`."""
        return Border()

    def thumb(self) -> range:
        """Return the lines of the body beside which the scroll bar's thumb is drawn."""
        return range(0)

    def heading(self, title: str) -> Line:
        return [(title, "bold accent" if self.has_focus else "bold")]

    def paint(self, width: int, height: int) -> list[Line]:
        inner, rows = max(width - 4, 1), max(height - 2, 0)
        body = fit_height(self.body(inner, rows), rows)
        border, thumb = self.border(), self.thumb()
        edge = "accent bold" if self.has_focus else self.edge
        return [
            _rule("╭╮", border.top_left, border.top_right, width, edge),
            *(
                [("│ ", edge), *fit(line, inner), (" ┃", "dim") if y in thumb else (" │", edge)]
                for y, line in enumerate(body)
            ),
            _rule("╰╯", border.bottom_left, border.bottom_right, width, edge),
        ]


def divider(width: int) -> Line:
    return [("─" * width, "faint")]


def _rule(corners: str, left: Sequence[Line], right: Sequence[Line], width: int, edge: str) -> Line:
    """Draw the top or the bottom of a border."""
    room = width - 9
    left = [label for label in left if label]
    first = clip(left[0], room) if left else []
    end = join(right, width=room - width_of(first))
    start = join([first, *left[1:]], width=room - width_of(end))
    start, end = ([(" ", ""), *labels, (" ", "")] if labels else [] for labels in (start, end))
    gap = "─" * (width - 4 - width_of(start) - width_of(end))
    return [(corners[0] + "─", edge), *start, (gap, edge), *end, ("─" + corners[1], edge)]


class KeyBar(LineWidget):
    """The bottom line of a screen: its keys, and a remark."""

    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; }"

    def __init__(self, labels: Mapping[str, str] = USUAL_KEYS) -> None:
        """Take a label for each action, the most needed first."""
        super().__init__()
        self.labels = labels
        self.remark: Line = []

    def paint(self, width: int, height: int) -> list[Line]:
        state = self.shell.state_line()
        keys = join(
            (self.hint(action, label) for action, label in self.labels.items()),
            width=width - 2 - (width_of(state) + 2 if state else 0),
        )
        right = join([state, self.remark], width=width - 4 - width_of(keys))
        return [[(" ", ""), *spread(keys, right, width - 2)]]


B = TypeVar("B", bound=Box)


class BoxScreen(Screen[None], Generic[B]):
    """A screen that is one box above its keys."""

    def __init__(self, box: B, keys: Mapping[str, str] = USUAL_KEYS, name: str | None = None) -> None:
        super().__init__(name)
        self.box, self._keys = box, keys

    def compose(self) -> ComposeResult:
        yield self.box
        yield KeyBar(self._keys)

    def on_screen_resume(self) -> None:
        self.box.tick()


class Dialog(ModalScreen[None], Generic[B]):
    """One box in the middle of the screen that opened it."""

    DEFAULT_CSS = "Dialog { align: center middle; }"

    def __init__(self, box: B) -> None:
        super().__init__()
        self.box = box

    def compose(self) -> ComposeResult:
        yield self.box
