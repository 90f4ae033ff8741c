"""The app, which joins the feed of sessions to the inspector's view, and opens the other screens."""

import asyncio
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.screen import Screen

from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.model import Block, Session, Thread
from ctxtop.draw import units
from ctxtop.draw.line import Line, join
from ctxtop.draw.look import SCHEMES
from ctxtop.live.feed import Feed
from ctxtop.live.first_session import HeadStart
from ctxtop.live.jobs import Jobs
from ctxtop.live.snapshot import Wanted
from ctxtop.live.view import View
from ctxtop.tui import notifications, themes
from ctxtop.tui.screens.inspector import InspectorScreen
from ctxtop.tui.shell import AppShell
from ctxtop.tui.widgets.box import BoxScreen

if TYPE_CHECKING:
    from ctxtop.demo.player import Player
    from ctxtop.live.alerts import Alert
    from ctxtop.live.ended_sessions import EndedSessions
    from ctxtop.live.terminal import Destination
    from ctxtop.store.summary import SessionSummary
    from ctxtop.tui.screens.board import SessionList
    from ctxtop.views.session import SessionAnalysis

_STANDARD_OUTPUT = 1
_EXIT_SECONDS = 3


class Inspector(AppShell):
    TITLE = "ctxtop"
    CSS = """
    ToastRack { margin-bottom: 2; }  /* clear of the hints in a box's border, and of the key bar */
    Toast { width: auto; max-width: 90%; padding: 0 1; margin-top: 0; background: $background; }
    Toast.-information { border: round $primary; }
    Toast.-warning { border: round $warning; }
    Toast.-error { border: round $error; }
    .-ascii Toast.-information, .-ascii Toast.-warning, .-ascii Toast.-error { border: ascii $primary; }
    SearchIcon { display: none; }
    """

    def __init__(
        self,
        context: Context,
        roots: list[Path],
        path: Path | None = None,
        *,
        wanted: Wanted | None = None,
        on_board: bool = False,
        greets: bool = False,
        settings_file: Path | None = None,
        head_start: HeadStart | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Open the session at `path`, or else the newest one.

        The theme is remembered in `settings_file`. With `greets`, a first run sums up the user's sessions.
        """
        super().__init__(context, roots, clock)
        self.set_class(self.look.glyphs == "ascii", "-ascii", update=False)
        self.slow = Jobs(self.post, self.failed)
        self.view = View(context.settings, self.quick, self.slow, self._view_changed)
        self.inspector = InspectorScreen(self.view)
        self.feed = Feed(context, roots, self, self.post)
        self.player: Player | None = None
        self.resources = ExitStack()
        self._path, self._settings_file, self._head_start = path, settings_file, head_start
        self._wanted, self._on_board = wanted, on_board
        self._board: BoxScreen[SessionList] | None = None
        self._ended_sessions: EndedSessions | None = None
        self._welcome = Jobs(self.post, self.failed)
        self._greets = greets
        self._report: SessionAnalysis | None = None

    def play(self, player: "Player") -> None:
        """Watch a demo or a replay in place of the user's folders."""
        from ctxtop.demo import stage

        self.player, self.playing, self.clock, self.survey = player, True, player.clock, None
        self.roots, self._path = [player.root], player.path
        self.context = stage(self.context, player)
        self.feed.stop()
        self._ended_sessions = None
        self.feed = Feed(self.context, self.roots, self, self.post)
        if self.is_running:
            self.feed.start(self._path)

    def get_default_screen(self) -> Screen[None]:
        return self.inspector

    def on_load(self) -> None:
        self.feed.start(self._path, self._head_start, self._wanted)
        if not self.is_headless and sys.platform != "win32":
            # So that the terminal and a demo's folder are tidied.
            for number in signal.SIGTERM, signal.SIGHUP:
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
            threading.Thread(target=self._end_with_the_terminal, name="hang-up", daemon=True).start()

    def _end_with_the_terminal(self) -> None:
        """Exit once the terminal has closed. A signal may not come, and Textual would then spin for ever."""
        poller = select.poll()
        poller.register(_STANDARD_OUTPUT, select.POLLHUP)
        if any(events & select.POLLHUP for _, events in poller.poll()):
            self.post(self.exit)
            time.sleep(_EXIT_SECONDS)
            # If the app has not ended by now, it is blocked on writing to the closed terminal.
            self.resources.close()
            os._exit(1)

    def on_mount(self) -> None:
        if self._on_board:
            self.show_board()
            self._greet()
            self.call_after_refresh(self.feed.watch)

    def on_unmount(self) -> None:
        for worker in (self.feed, self.quick, self.slow, self.errands, self._welcome, self._ended_sessions):
            if worker:
                worker.stop()
        self.resources.close()

    # What the feed says

    @property
    def counts_seconds(self) -> bool:
        counter = self._board.box if self._board and self._board_is_open else self.inspector.now
        return self.playing or counter.counting_down

    @property
    def _board_is_open(self) -> bool:
        return self._board is not None and self._board.is_attached

    def fed(self) -> None:
        """Take the open session's news. While the board covers it, it is not analysed."""
        snapshot = self.feed.latest
        if snapshot and snapshot is not self.view.snapshot and self._board not in self.screen_stack:
            before = self.view.snapshot
            self.view.take(snapshot)
            arrived = not (before and before.wanted is snapshot.wanted and before.loaded == 1)
            if arrived and snapshot.loaded == 1 and (lacking := snapshot.not_found):
                self.notify(lacking, severity="warning")
            self.call_after_refresh(self.feed.watch)

    def alerted(self, alerts: "list[Alert]") -> None:
        notifications.announce(self, alerts, on_board=self.screen is self._board)

    def found_nothing(self) -> None:
        self.inspector.show_nothing()
        self.feed.watch()

    def paths_changed(self, paths: set[Path]) -> None:
        if self._ended_sessions:
            self._ended_sessions.note(paths)
        self._tell_screen("paths_changed", paths)

    def session_started(self, path: Path, succeeds: bool) -> None:
        if succeeds and self.view.cursor is None:
            self.feed.move_on(path)
            back = self.key("previous_session")
            news = f"A new session has started, and ctxtop is following it. {back} goes back."
        else:
            news = f"A new session has started. {self.key('next_session')} opens it."
        if not self._board_is_open:
            self.notify(news)

    def tell(self, message: str) -> None:
        self.notify(message, timeout=2)

    def failed(self, message: str) -> None:
        super().failed(message)
        self.feed.watch()

    def tick(self) -> None:
        self._tell_screen("tick")
        if self.player and self.screen_stack:
            self.redraw()
            if self.player.notice and self.player.notice not in self._errors:
                self.failed(self.player.notice)

    def _view_changed(self) -> None:
        self.inspector.sync()
        if self.view.whole and self.view.whole.report is not self._report:
            self._report = self.view.whole.report
            self._tell_screen("report_changed", self._report)
            self._greet()

    def _greet(self) -> None:
        if self._greets and not self.playing:
            self._greets = False
            notifications.greet(self, self._welcome)

    def _tell_screen(self, method: str, *news: object) -> None:
        """Pass news to the screen in sight, or to its one box, if that has a method for it."""
        if self.screen_stack and self.screen.is_mounted:
            listener = self.screen.box if isinstance(self.screen, BoxScreen) else self.screen
            if hear := getattr(listener, method, None):
                hear(*news)

    # What screens ask for

    def open_session(self, path: Path, *, thread: str | None = None, turn: int | None = None) -> None:
        self.clear_notifications()  # they would cover the lines that explain the last prompt
        for _ in self.screen_stack[1:]:
            self.pop_screen()
        self.feed.open(path, thread, turn)

    def session_of(self, path: Path) -> Session | None:
        return self.feed.session_of(path)

    def inspect_block(self, thread: Thread, block: Block) -> None:
        self.inspector.read(thread, [block], block)

    def show_board(self) -> None:
        from ctxtop.live.ended_sessions import EndedSessions
        from ctxtop.tui.screens.board import BOARD_KEYS, SessionList

        self._ended_sessions = self._ended_sessions or EndedSessions(
            self, self.post, partial(self._tell_screen, "tick")
        )
        self._board = BoxScreen(SessionList(lambda: self.feed.board, self._ended_sessions), BOARD_KEYS)
        self.push_screen(self._board)

    def go_to_terminal(self, session: "SessionSummary") -> None:
        from ctxtop.live.terminal import go_to_session

        if self.playing:
            self.notify("This is a demo or a replay, so the session has no terminal.")
        else:
            self.errands.submit(
                "terminal", partial(go_to_session, session, self.roots, os.environ), self._arrive
            )

    def _arrive(self, destination: "Destination") -> None:
        from ctxtop.tui.screens.help import show_note

        if command := destination.resume:
            words = ["This session has ended. This command resumes it:", command]
            self.copy(command, lambda outcome: show_note(self, "resume", [*words, outcome], literal=True))
        elif not destination.switched:
            show_note(
                self, "where it runs", ["ctxtop cannot switch to it.", destination.message], literal=True
            )

    def show_search(self, text: str) -> None:
        from ctxtop.tui.screens.search import SearchBox

        self.push_screen(BoxScreen(SearchBox(text)))

    def explain(self, name: str, *case: str) -> None:
        from ctxtop.tui.screens.help import show_note
        from ctxtop.views.explanation import explanation

        used = self.feed.board.clients if self.feed.board else ()
        client = next(iter(used)) if len(used) == 1 else self.context.client
        if self.view.snapshot and self.screen is self.inspector:
            client = self.view.thread.client
        show_note(self, "explain", [*case, *explanation(name, self.view.settings, client)])

    def state_line(self) -> Line:
        if self.busy_with:
            return [(self.busy_with, "dim")]
        if self.player is None:
            return [(notice.partition(":")[0], "warn @help")] if (notice := self.feed.watcher.notice) else []
        if self.player.finished:
            return [("played to the end", "accent")]
        state = "paused" if self.player.paused else f"playing {self.player.speed}×"
        speed = [*self.keymap.hint("slower", ""), *self.keymap.hint("faster", "speed")]
        pause = self.keymap.hint("pause", "play" if self.player.paused else "pause")
        return join([[(f"{state} {units.percent(self.player.progress)}", "accent")], pause, speed])

    # Keys

    def can(self, action: str) -> bool:
        if action in ("pause", "slower", "faster"):
            return self.player is not None and not self.player.finished
        if action == "demo":
            return self.inspector.nothing_found and not self.playing
        if action in ("previous_session", "next_session", "sessions"):
            return self.screen is self.inspector
        if action in ("fleet", "search"):
            return self.screen in (self.inspector, self._board)
        if action in ("plan", "alerts"):
            return not any(screen.name == action for screen in self.screen_stack)
        return action != "back" or self.screen not in (self.inspector, self._board)

    def do_previous_session(self) -> None:
        self.feed.step(-1)

    def do_next_session(self) -> None:
        self.feed.step(+1)

    def do_sessions(self) -> None:
        self.show_board()

    def on_inspector_screen_resumed(self) -> None:
        self.fed()

    def do_alerts(self) -> None:
        from ctxtop.tui.screens.alerts import AlertList

        self.clear_notifications()
        self.push_screen(BoxScreen(AlertList(), name="alerts"))

    def do_plan(self) -> None:
        from ctxtop.tui.screens.plan import PlanList

        self.clear_notifications()  # the first run's message leads here, and would cover the plan
        self.push_screen(BoxScreen(PlanList(), name="plan"))

    def do_search(self) -> None:
        self.show_search("")

    def do_fleet(self) -> None:
        from ctxtop.tui.screens.fleet import FleetScreen

        self.push_screen(FleetScreen())

    def do_help(self) -> None:
        from ctxtop.tui.screens.help import show_help

        snapshot = self.view.snapshot if self.screen is self.inspector else None
        notices = (self.feed.watcher.notice, *(snapshot.session.diagnostics.notices if snapshot else ()))
        show_help(self, [f"Note: {text}" for text in notices if text])

    def do_palette(self) -> None:
        from ctxtop.tui.screens.palette import command_palette

        if not self.screen.has_class("--textual-command-palette"):
            self.push_screen(command_palette(self))

    def do_theme(self) -> None:
        self.set_scheme(SCHEMES[(SCHEMES.index(self.look.scheme) + 1) % len(SCHEMES)])
        self.redraw()
        try:
            if self._settings_file:
                themes.remember(self.look.scheme, self._settings_file)
        except UserError as error:
            self.failed(str(error))

    def do_demo(self) -> None:
        from ctxtop.demo import play_demo

        self.play(self.resources.enter_context(play_demo()))

    def do_pause(self) -> None:
        assert self.player
        self.player.toggle_pause()
        self.redraw()

    def do_slower(self) -> None:
        assert self.player
        self.player.slower()
        self.redraw()

    def do_faster(self) -> None:
        assert self.player
        self.player.faster()
        self.redraw()
