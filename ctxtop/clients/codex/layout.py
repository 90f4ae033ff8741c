"""Codex's folder: which rollouts make up a thread and a session, and what each thread is called.

Related threads can lie in any day's folder.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from ctxtop.clients.base import MAIN, Files, Transcript
from ctxtop.clients.codex.rollout import file_id, head_of, is_rollout, records_with, thread_id, unwrap
from ctxtop.clients.fields import count, label, table, text
from ctxtop.clients.jsonl.tail import COMPRESSED, text_size
from ctxtop.core.model import Piece

FOLDERS = ("sessions", "archived_sessions")
LOCKS = "thread-writer-locks"
INDEX = "session_index.jsonl"
_COARSEST_CLOCK_SECONDS = 3
# A scan asks once for each session, so a tree of many folders is looked over only so often.
_MANY_FOLDERS, _TRUSTED_SECONDS = 40, 1.0


class _Listing(Struct, frozen=True):
    modified: float | None
    """The folder's time, or None while it is so recent that another change could leave it the same."""
    rollouts: list[str]
    date_folders: list[str]


class Tree:
    """The rollouts in some folders and in the folders of dates below them."""

    def __init__(self, tops: Iterable[str]) -> None:
        self.files: dict[str, list[str]] = {}
        """The rollouts of each thread, oldest first."""
        self._tops = list(tops)
        self._by_id: dict[str, str] = {}
        self._listings: dict[str, _Listing] = {}
        self._subagents: dict[str, list[str]] = {}
        self._unlinked: list[str] = []
        self._checked = 0.0

    def refreshed(self, path: str = "") -> "Tree":
        """Bring the tree up to date, and return it. `path` is a file that is known to be there."""
        trusted = len(self._listings) > _MANY_FOLDERS and time.monotonic() - self._checked < _TRUSTED_SECONDS
        if trusted and (not path or self._by_id.get(file_id(path)) == path):
            return self
        folders, listings = list(self._tops), {}
        for folder in folders:
            listings[folder] = self._listing(folder)
            folders += listings[folder].date_folders
        if [one.rollouts for one in listings.values()] != [one.rollouts for one in self._listings.values()]:
            self._index(file for listing in listings.values() for file in listing.rollouts)
        self._listings, self._checked = listings, time.monotonic()
        return self

    def owner_of(self, path: str) -> str:
        """Return the first file of the topmost thread that is here, following each subagent's parent."""
        if self._by_id.get(file_id(path)) != path:
            return path
        chain = [thread_id(path)]
        while (parent := head_of(self.files[chain[-1]][0]).parent) in self.files:
            if parent in chain:
                return self.files[min(chain[chain.index(parent) :])][0]
            chain.append(parent)
        return self.files[chain[-1]][0]

    def transcripts(self, path: str) -> list[Transcript]:
        if self._by_id.get(file_id(path)) != path:
            return [self._transcript(MAIN, [path])]  # a second copy, or gone
        self._link()
        threads = [main := thread_id(path)]
        for thread in threads:
            threads += (called for called in self._subagents.get(thread, ()) if called != main)
        return [self._transcript(MAIN if id == main else id, self.files[id]) for id in threads]

    def _transcript(self, name: str, files: list[str]) -> Transcript:
        """Join what a fork inherits and all of the thread's own files. Undone requests were paid for too."""
        bases: dict[str, int] = {}
        head = head_of(files[0])
        while (base := self._by_id.get(head.base)) and base not in bases and base not in files:
            bases[base], head = head.base_bytes, head_of(base)
        pieces = [Piece(Path(base), size, copied=True) for base, size in reversed(bases.items())]
        for file in files[:-1]:
            with suppress(OSError):
                pieces.append(Piece(Path(file), text_size(file, os.stat(file))))
        return Transcript(name, Path(files[-1]), tuple(pieces))

    def _index(self, paths: Iterable[str]) -> None:
        by_id: dict[str, str] = {}
        files: dict[str, list[str]] = {}
        for path in paths:
            by_id.setdefault(file_id(path), path)  # a plain file comes before its compressed form
        for id, path in sorted(by_id.items()):  # ids sort by time
            own = files.setdefault(thread := thread_id(path), [])
            own.insert(0 if id == thread else len(own), path)
        self.files, self._by_id, self._subagents, self._unlinked = files, by_id, {}, list(files)

    def _link(self) -> None:
        """Note the parent of each new thread. A file that is still empty is tried again next time."""
        threads, self._unlinked = self._unlinked, []
        for thread in threads:
            head = head_of(self.files[thread][0])
            if head.parent:
                self._subagents.setdefault(head.parent, []).append(thread)
            elif not head.thread:
                self._unlinked.append(thread)

    def _listing(self, folder: str) -> _Listing:
        """List a folder, unless it has not changed since it was last listed."""
        try:
            changed = os.stat(folder).st_mtime
            if (known := self._listings.get(folder)) and known.modified == changed:
                return known
            names = sorted(os.listdir(folder))
        except OSError:
            return _Listing(None, [], [])
        return _Listing(
            changed if time.time() - changed > _COARSEST_CLOCK_SECONDS else None,
            [os.path.join(folder, name) for name in names if name.endswith((".jsonl", COMPRESSED))],
            [os.path.join(folder, name) for name in names if _is_date(name)],
        )


def top_of(path: str | Path) -> str:
    """Return the folder above a rollout's folders of dates."""
    folder = os.path.dirname(os.path.abspath(path))
    while _is_date(os.path.basename(folder)):
        folder = os.path.dirname(folder)
    return folder


def home_of(path: str | Path) -> Path | None:
    """Return the Codex folder that a rollout lies in, if it lies in one."""
    home, name = os.path.split(top_of(path))
    return Path(home) if name in FOLDERS else None


def account_of(path: str | Path) -> str:
    """Return the real path of the Codex folder that holds a rollout, or "" if it lies in none."""
    home = home_of(path)
    return os.path.realpath(home) if home else ""


def tree_at(top: str) -> Tree:
    home, name = os.path.split(top)
    return _tree(tuple(os.path.join(home, one) for one in FOLDERS) if name in FOLDERS else (top,))


def tree_around(path: str) -> Tree:
    """Return the tree that a rollout lies in, brought up to date."""
    return tree_at(top_of(path)).refreshed(path)


_tree = lru_cache(maxsize=256)(Tree)


def _is_date(name: str) -> bool:
    return len(name) in (2, 4) and name.isdecimal()


def sessions(files: Files, passed_over: list[str]) -> dict[str, Files]:
    """Group rollouts by the path of their session's first file, which comes first in each group."""
    given = dict(files)
    trees: dict[str, Tree] = {}
    groups: dict[str, Files] = {}
    for path, stat in files:
        if not stat.st_size:
            continue  # until it has a first line, it may as well be a subagent's
        if path.endswith(COMPRESSED) and os.path.exists(path.removesuffix(".zst")):
            continue  # Codex goes on with the plain file
        if is_rollout(path):
            if (folder := os.path.dirname(path)) not in trees:
                trees[folder] = tree_around(path)
            main = trees[folder].owner_of(path)
            group = groups.setdefault(main if main in given else path, [])
            group.insert(0 if path == main else len(group), (path, stat))
        elif path.endswith((".jsonl", COMPRESSED)):
            passed_over.append(f"{path}: cannot be read, or is no rollout in UTF-8")
    return {main: group for main, group in groups.items() if len(group) > 1 or not _is_unused_import(main)}


def name_of(path: Path) -> str:
    """Return the name that the user or Codex gave the thread, or an empty text."""
    if (folder := home_of(path)) is None:
        return ""
    try:
        status = os.stat(folder / INDEX)
    except OSError:
        return ""
    return _names(folder / INDEX, status.st_mtime_ns, status.st_size).get(thread_id(path), "")


@lru_cache(maxsize=4)
def _names(index: Path, modified: int, size: int) -> dict[str, str]:
    return {text(entry.get("id")): label(text(entry.get("thread_name"))) for entry in records_with(index)}


def _is_unused_import(path: str) -> bool:
    """Return whether a rollout is a copy of another client's session that has made no request of its own."""
    if not head_of(path).is_import:
        return False
    payloads = (unwrap(record)[1] for record in records_with(path, b'"input_tokens"'))
    usages = (one.get("usage") or table(one.get("info")).get("last_token_usage") for one in payloads)
    return not any(count(table(usage).get("input_tokens")) for usage in usages)
