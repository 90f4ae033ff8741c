"""What Claude Code tells the status line and no transcript holds, kept in one small file a session.

The status line writes it on a repaint, so the data classes are loaded only for reading.
"""

from __future__ import annotations

import json
from math import isfinite
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxtop.model import ClientStatus

_SAFE = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")


def status_path(state_dir: Path, session_id: str) -> Path:
    """Always directly inside the `status` folder, whatever the id holds."""
    name = "".join(c if c in _SAFE else f"%{ord(c):x}" for c in session_id)
    return state_dir / "status" / f"session-{name[:120]}.json"


def read_status(state_dir: Path, session_id: str) -> ClientStatus | None:
    """None if the status line recorded nothing usable for this session."""
    from ctxtop.model import ClientStatus, RateLimit

    try:
        raw = json.loads(status_path(state_dir, session_id).read_bytes())
        return ClientStatus(
            recorded_at=_finite(raw["recorded_at"]),
            model=str(raw["model"]),
            window_tokens=_size(raw["window_tokens"]),
            gauge=_size(raw["gauge"]),
            rate_limits=tuple(
                RateLimit(str(name), _finite(used), None if resets is None else _finite(resets))
                for name, used, resets in raw["rate_limits"]
            ),
        )
    except (OSError, ValueError, TypeError, LookupError, OverflowError, RecursionError):
        return None


def _finite(value: float) -> float:
    if not isfinite(value):
        raise ValueError(value)
    return value


def _size(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None
