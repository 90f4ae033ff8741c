"""A widget that paints lines of `draw.line`, and repaints only those that changed."""

from typing import cast

from textual import events
from textual.geometry import Region
from textual.strip import Strip

from ctxtop.draw.line import Line, cells, fit, fit_height, merge
from ctxtop.draw.look import Look
from ctxtop.tui.shell import AppShell, OwnWidget


class LineWidget(OwnWidget):
    """All of its text passes through `draw.line.fit`, so none can act as markup or a control code."""

    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._lines: list[Line] = []
        self._strips: dict[int, Strip] = {}
        self._painted_for: tuple[object, ...] = ()

    def paint(self, width: int, height: int) -> list[Line]:
        """Return the lines to show. They are cut or padded to the widget's size afterwards."""
        raise NotImplementedError

    def clicked(self, x: int, y: int, double: bool) -> None:
        """Handle a click that is not on a hint."""

    @property
    def shell(self) -> AppShell:
        return cast(AppShell, self.app)

    @property
    def look(self) -> Look:
        return self.shell.look

    def hint(self, action: str, label: str, style: str = "") -> Line:
        return self.shell.keymap.hint(action, label, style)

    def redraw(self) -> None:
        """Call this when anything that `paint` reads has changed. Out of sight it costs nothing."""
        if not self.is_attached or not self.screen.is_current or self._painted_for != self._conditions():
            self._painted_for = ()
            self.refresh()
            return
        before, self._lines = self._lines, self._painted()
        changed = [y for y, line in enumerate(self._lines) if line != before[y]]
        for y in changed:
            self._strips.pop(y, None)
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._painted_for != self._conditions():
            self._lines, self._strips = self._painted(), {}
            self._painted_for = self._conditions()
        return [self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        if y not in self._strips:
            line = self._lines[y] if y < len(self._lines) else []
            width = self.size.width
            self._strips[y] = Strip(self.look.segments(merge(fit(line, width))), width)
        return self._strips[y]

    async def on_click(self, event: events.Click) -> None:
        x = event.x
        for text, style in self._lines[event.y] if 0 <= event.y < len(self._lines) else ():
            x -= cells(text)
            if x < 0:
                if "@" in style:
                    self.shell.call_later(self.shell.perform, style.partition("@")[2].split()[0], self)
                    return
                break
        self.clicked(event.x, event.y, event.chain > 1)

    def _conditions(self) -> tuple[object, ...]:
        return self.size, self.look, self.has_focus

    def _painted(self) -> list[Line]:
        width, height = self.size
        return fit_height(self.paint(width, height) if width and height else [], height)
