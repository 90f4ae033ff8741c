"""What the status line has learnt of a session's window and limits, saved for the inspector."""

import json
import os
from math import inf

from ctxtop.files import write_atomically
from ctxtop.integrate import folders, housekeeping, implied_window
from ctxtop.integrate.status_input import StatusInput
from ctxtop.ledger import compaction_point
from ctxtop.transcript.client_settings import ClientSettings
from ctxtop.transcript.status import load_fields, status_name

_KEEP_DAYS = 90
_KEEP_BYTES = 1 << 20


class StatusRecord:
    def __init__(self, given: StatusInput, settings: ClientSettings) -> None:
        self._given = given
        self._path = os.path.join(folders.state_dir(), status_name(given.session_id))
        self._saved = load_fields(self._path)
        self._bounds = self._saved_bounds()
        self.gauge: int | None = None
        """The auto-compact window."""
        self.is_sure = False
        if given.window:
            self._settle(given.window, settings.gauge(given.model))

    def save(self, now: float) -> None:
        """Only what is new is written, and a failure must not cost the user the line."""
        given, (low, high) = self._given, self._bounds
        fields = {
            "model": given.model,
            "window_tokens": given.window,
            "gauge": self.gauge if implied_window.is_clear(self._bounds) else None,
            "gauge_bounds": [low, None if high == inf else high],
            "rate_limits": given.rate_limits or self._saved.get("rate_limits", []),
        }
        if not given.session_id or not (given.window or given.rate_limits):
            return
        if all(self._saved.get(name) == value for name, value in fields.items()):
            return
        folder, oldest = os.path.dirname(self._path), now - _KEEP_DAYS * housekeeping.DAY
        try:
            if not self._saved:
                housekeeping.make_private(folder)
                housekeeping.prune(folder, ".json", older_than=oldest, max_bytes=_KEEP_BYTES)
            write_atomically(self._path, json.dumps({"recorded_at": now, **fields}).encode(), private=True)
        except OSError:
            return

    def _settle(self, window: int, configured: int | None) -> None:
        given = self._given
        expected = min(configured or compaction_point.default_gauge(window, given.version), window)
        # Earlier clients give the percentage of the model's window, which says nothing new.
        if given.used and given.percent is not None and compaction_point.is_current(given.version):
            self._bounds = implied_window.narrow(self._bounds, given.used, given.percent)
        self.gauge = min(implied_window.choose(self._bounds, [expected, window]), window)
        self.is_sure = self.gauge == expected or implied_window.is_clear(self._bounds)

    def _saved_bounds(self) -> implied_window.Bounds:
        saved, given = self._saved, self._given
        if (saved.get("model"), saved.get("window_tokens")) == (given.model, given.window):
            match saved.get("gauge_bounds"):
                case [int() | float() as low, int() | float() | None as high] if (
                    0 <= low <= (high or 1e12) <= 1e12
                ):
                    return low, high or inf
        return implied_window.UNBOUNDED
