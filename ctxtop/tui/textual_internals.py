"""Every use of Textual's private names. Check each of them before raising the bound on its version."""

import selectors
import sys
import time
import traceback
from types import SimpleNamespace
from typing import Any

from rich.segment import Segment
from rich.text import Text
from textual.app import App
from textual.driver import Driver
from textual.notifications import Notification
from textual.screen import Screen
from textual.widget import Widget

from ctxtop.draw.text import lines

_TOAST_REMOVAL_SECONDS = 0.2
_QUIET_SECONDS = 1.0


class _PatientSelector(selectors.SelectSelector):
    """Waits longer for input once there has been none for a while. A key still ends the wait at once.

    Textual wakes ten times a second, which is a third of an idle app's CPU time. It needs that only just
    after input: to tell the Escape key from the start of a sequence, and to quit quickly.
    """

    _last_input = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        is_quiet = self.get_map() and time.monotonic() - self._last_input > _QUIET_SECONDS
        ready = super().select(_QUIET_SECONDS if is_quiet else timeout)
        if ready:
            self._last_input = time.monotonic()
        return ready


class AppInternals(App[None], inherit_bindings=False):
    def get_driver_class(self) -> type[Driver]:
        if sys.platform != "win32":
            from textual.drivers import linux_driver

            patient = SimpleNamespace(**vars(selectors) | {"SelectSelector": _PatientSelector})
            vars(linux_driver)["selectors"] = patient
        return super().get_driver_class()

    async def run_binding(self, key: str) -> bool:
        """Let a stock widget, such as the palette's input, act on a key. Return whether one did."""
        return await self._check_bindings(key)

    def write_to_terminal(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    @property
    def toasts(self) -> list[Notification]:
        return list(self._notifications)

    def remove_toast(self, toast: Notification) -> None:
        self._unnotify(toast)

    def _unnotify(self, notification: Notification, refresh: bool = True) -> None:
        """Repaint the screen once a toast has gone. Textual can leave its picture on an idle screen."""
        super()._unnotify(notification, refresh)
        self.set_timer(_TOAST_REMOVAL_SECONDS, self.refresh)

    def screen_segments(self) -> list[list[Segment]]:
        """Return what is on the screen, line by line, for screenshots and tests."""
        return [list(strip) for strip in self.screen._compositor.render_strips()]

    def _fatal_error(self) -> None:
        """Print a plain traceback. Textual's has every local variable, and so whole private sessions."""
        self.panic(Text("\n".join(lines(traceback.format_exc()))))


async def wait_until_mounted(screen: Screen[Any]) -> None:
    await screen._mounted_event.wait()


def forget_arrangement(widget: Widget) -> None:
    widget._clear_arrangement_cache()
