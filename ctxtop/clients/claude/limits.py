"""Collects the usage limits that the status line recorded, in any session of the given folders."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ctxtop.clients.claude.status import read_status, status_path
from ctxtop.core import migrations
from ctxtop.core.model import RateLimit

_LONGEST_LIMIT_SECONDS = 8 * 86_400


def recorded(state_dir: Path, roots: Iterable[Path]) -> Iterator[RateLimit]:
    """Yield the reports of the accounts whose sessions lie under `roots`."""
    roots = list(roots)
    for session in _recent_sessions(state_dir):
        status = read_status(state_dir, session)
        if status is None or not status.rate_limits:
            continue
        account = status.rate_limits[0].account or migrations.status_account(session, roots)
        if account and _is_read(account, roots):
            yield from (replace(limit, account=account) for limit in status.rate_limits)


def _recent_sessions(state_dir: Path) -> Iterator[str]:
    pattern, oldest = status_path(state_dir, "ID"), time.time() - _LONGEST_LIMIT_SECONDS
    prefix, _, suffix = pattern.name.partition("ID")
    for path in sorted(pattern.parent.glob(f"{prefix}*{suffix}")):
        with suppress(OSError):
            if os.path.getmtime(path) > oldest:
                yield path.name.removeprefix(prefix).removesuffix(suffix)


def _is_read(account: str, roots: Sequence[Path]) -> bool:
    """Tell whether a root holds the account's transcripts, or some of them. `projects` may be a link."""
    folders = Path(account), Path(os.path.realpath(Path(account, "projects")))
    return any(root.is_relative_to(it) or it.is_relative_to(root) for root in roots for it in folders)
