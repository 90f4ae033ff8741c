"""The part of the app that every screen relies on: keys, colours, messages and the clipboard."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace
from textual import events
from textual.dom import DOMNode
from textual.screen import Screen
from textual.theme import Theme
from textual.widget import Widget

from ctxtop.core.context import Context
from ctxtop.core.model import Block, Finding, Session, Thread
from ctxtop.draw.line import Line
from ctxtop.draw.look import Look
from ctxtop.draw.palette import Scheme
from ctxtop.draw.text import one_line
from ctxtop.live.jobs import Jobs
from ctxtop.tui import themes
from ctxtop.tui.keys import ACTIONS, Keymap
from ctxtop.tui.textual_internals import AppInternals, wait_until_mounted

if TYPE_CHECKING:
    from ctxtop.store.scan import ScanResult
    from ctxtop.store.summary import SessionSummary

_REPEAT_SECONDS = 60
"""An error that recurs with every line is shown this often."""
_LONGEST_TOAST = 320
_MESSAGES_KEPT = 50


class LoggedMessage(Struct, frozen=True):
    """An alert, a warning, or a message too long for its toast."""

    at: float
    title: str
    text: str
    path: Path | None = None
    """The session that it is about."""


class OwnWidget(Widget):
    """The base of ctxtop's own widgets, as opposed to Textual's stock ones."""

    def redraw(self) -> None:
        raise NotImplementedError

    def typed(self, event: events.Key) -> bool:
        """Take a key as text before it can mean an action. Return whether it was taken."""
        return False


class AppShell(AppInternals, inherit_bindings=False):
    ALLOW_SELECT = False
    ENABLE_COMMAND_PALETTE = False  # its key is in the table, like any other

    def __init__(self, context: Context, roots: list[Path], clock: Callable[[], float] = time.time) -> None:
        self.context, self.roots, self.clock = context, roots, clock
        self.playing = False
        """Whether the roots hold a demo or a replay, which must stay out of the history."""
        self.survey: ScanResult | None = None
        """What the fleet and plan screens have read of the roots."""
        self.quick = Jobs(self.post, self.failed)
        """The worker for short jobs, which must not wait behind an analysis."""
        self.errands = Jobs(self.post, self.failed)
        """The worker for jobs that wait for another program, such as tmux."""
        self.busy_with = ""
        """What the key bar says of work in the background."""
        self.messages: deque[LoggedMessage] = deque(maxlen=_MESSAGES_KEPT)
        """The latest comes first."""
        settings = context.settings
        self._errors: dict[str, float] = {}
        self.keymap = Keymap(settings.keys)
        encoding = getattr(sys.__stderr__, "encoding", None) or "utf-8"
        self.look = Look(
            scheme=themes.scheme_of(settings),
            colour=not os.environ.get("NO_COLOR"),
            glyphs=settings.graph or ("braille" if encoding.lower().startswith("utf") else "ascii"),
            encoding=encoding,
        )
        super().__init__(ansi_color=None if self.look.colour else True)
        self.animation_level = "none"
        self.register_theme(self.current_theme)
        self.set_reactive(AppShell.theme, self.look.scheme)

    def open_session(self, path: Path, *, thread: str | None = None, turn: int | None = None) -> None:
        """Close every other screen and show that thread at that turn: by default, the main one's end."""
        raise NotImplementedError

    def inspect_block(self, thread: Thread, block: Block) -> None:
        """Show the block's full text."""
        raise NotImplementedError

    def explain(self, name: str, *case: str) -> None:
        """Show what a rule or a lever is about, after any paragraphs on the case in hand."""
        raise NotImplementedError

    def show_board(self) -> None:
        raise NotImplementedError

    def go_to_terminal(self, session: "SessionSummary") -> None:
        """Switch to a running session's terminal, or show and copy the command that resumes an ended one."""
        raise NotImplementedError

    def show_search(self, text: str) -> None:
        """Search the text of all sessions."""
        raise NotImplementedError

    def explain_finding(self, finding: Finding) -> None:
        """Show a finding's evidence and its fix in full, and then what its rule is about."""
        self.explain(finding.rule, f"{finding.message} (turn {finding.turn:,})", f"Fix: {finding.fix}")

    def session_of(self, path: Path) -> Session | None:
        """Return an up-to-date session if it is being followed. This blocks, so call it from a worker."""
        return None

    def state_line(self) -> Line:
        """Return what every key bar shows on its right, such as a replay's speed."""
        return []

    def post(self, call: Callable[[], object]) -> None:
        """Have the UI thread make a call. Any thread may ask. After quitting, the call is dropped."""
        with suppress(RuntimeError):
            self.call_later(call)

    def failed(self, message: str) -> None:
        """Show a worker's error. The app goes on."""
        if time.monotonic() - self._errors.get(message, -_REPEAT_SECONDS) >= _REPEAT_SECONDS:
            self._errors[message] = time.monotonic()
            self.notify(message, title="Something went wrong", severity="error", timeout=10)

    def get_theme(self, theme_name: str) -> Theme:
        """Return ctxtop's theme for any name, which spares working out the styles of Textual's first."""
        return themes.theme_of(self.look)

    def set_scheme(self, scheme: Scheme) -> None:
        self.look = replace(self.look, scheme=scheme)
        self.register_theme(self.current_theme)
        self.theme = scheme

    def notify(self, message: str, **options: Any) -> None:
        if options.get("severity", "information") != "information" or len(message) > _LONGEST_TOAST:
            self.messages.appendleft(LoggedMessage(self.clock(), options.get("title", ""), message))
        self.toast(message, **options)

    def toast(self, message: str, **options: Any) -> None:
        """Show a message for a few seconds. It may quote a transcript, so it is never read as markup."""
        if len(message) > _LONGEST_TOAST:
            message = f"{message[:_LONGEST_TOAST]}... ({self.key('alerts')} shows it whole)"
        options.update(title=self._spelled(options.get("title", "")), markup=False)
        super().notify(self._spelled(message), **options)

    def _spelled(self, text: str) -> str:
        return "".join(segment.text for segment in self.look.segments([(one_line(text), "")]))

    def key(self, action: str) -> str:
        return self.keymap.key(action)

    def copy(self, text: str, done: Callable[[str], object] | None = None) -> None:
        """Copy text without its control codes. `done` is told how it went; by default a toast says so."""
        from ctxtop.tui.clipboard import copy_text

        safe = "\n".join("\t".join(map(one_line, line.split("\t"))) for line in text.splitlines())
        done = done or (lambda outcome: self.notify(f"{outcome} {safe}"))
        self.copy_to_clipboard(safe)
        if self.is_headless:  # tests and screenshots must leave the real clipboard alone
            done("Copied.")
        else:
            self.errands.submit("copy", lambda: copy_text(safe, os.environ), done)

    def redraw(self) -> None:
        for widget in self.screen.query(OwnWidget):
            widget.redraw()

    def handler(self, action: str, start: DOMNode | None = None) -> Callable[[], object] | None:
        """Find the first `do_ACTION` from the focused widget outwards that its `can(action)` allows."""
        for node in self._responders(start):
            method: Callable[[], object] | None = getattr(node, f"do_{action}", None)
            if method and getattr(node, "can", lambda _: True)(action):
                return method
        return None

    def available(self) -> list[str]:
        return [action for action in ACTIONS if self.handler(action)]

    async def perform(self, action: str, start: DOMNode | None = None) -> bool:
        method, screen = self.handler(action, start), self.screen
        if method is None:
            return False
        method()
        if self.screen_stack and self.screen is not screen:
            await self._settle(self.screen)
        return True

    async def on_event(self, event: events.Event) -> None:
        # Keys are handled here and in order. Left to bubble, a `/` would arrive after the text that follows.
        if isinstance(event, events.Key) and not event.is_forwarded and self.screen_stack:
            focused = self.screen.focused
            if focused is None or isinstance(focused, OwnWidget):
                self.app_focus = True
                if not (focused and focused.typed(event)):
                    await self._press(event)
                return
            if event.key == "ctrl+c":
                self.exit()
        await super().on_event(event)

    async def on_key(self, event: events.Key) -> None:
        """Handle a key that a stock widget, such as an input, had no use for."""
        if not await self.run_binding(event.key):
            await self._press(event)
        event.prevent_default()

    async def _press(self, event: events.Key) -> None:
        key = event.character if event.is_printable and event.key != "space" else event.key
        if action := self.keymap.action(key or ""):
            await self.perform(action)

    def _responders(self, start: DOMNode | None) -> Iterator[DOMNode]:
        focused = self.screen.focused
        if start is None or not (isinstance(start, Widget) and start.can_focus):
            start = focused or self.screen
        yield from start.ancestors_with_self

    @staticmethod
    async def _settle(screen: Screen[Any]) -> None:
        """Let a new screen mount and take the focus, so that the next key reaches it."""
        await wait_until_mounted(screen)
        if screen.focused is None:
            screen.set_focus(next((drawn for drawn in screen.query(OwnWidget) if drawn.can_focus), None))

    def do_back(self) -> None:
        if len(self.screen_stack) > 1:
            self.pop_screen()

    def do_next_pane(self) -> None:
        self.screen.focus_next()

    def do_previous_pane(self) -> None:
        self.screen.focus_previous()

    def do_quit(self) -> None:
        self.exit()
