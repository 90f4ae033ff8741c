"""Every session in a folder of transcripts, for the scripts that measure on one."""

from collections.abc import Iterator
from pathlib import Path

from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.model import Session
from ctxtop.ledger.session import read_session
from ctxtop.store.discovery import discover, roots


def sessions_in(folder: str | Path) -> Iterator[Session]:
    """In the order of their paths, with default settings."""
    context = Context()
    for path in sorted(file.path for file in discover(roots([folder], {}))):
        try:
            yield read_session(path, context)
        except UserError:
            continue
