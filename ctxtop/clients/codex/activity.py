"""Finds the Codex sessions that are running, and what each is doing.

Recent clients hold a lock for each loaded thread, which Linux lists, and all clients keep the rollout
open. Where neither can be seen, a turn that was written to recently counts as running. ctxtop never
takes a lock, because Codex refuses a thread whose lock is held.
"""

import heapq
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from ctxtop.clients.activity import Activity, period
from ctxtop.clients.codex.layout import FOLDERS, LOCKS, Tree, account_of, home_of, top_of, tree_at
from ctxtop.clients.codex.limits import LimitEvents
from ctxtop.clients.codex.rollout import END_BYTES, head_of, last_records, thread_id, unwrap
from ctxtop.clients.fields import Record, moment, text
from ctxtop.core.model import RateLimit

_RECENT_SECONDS = 300
_LATEST_ROLLOUTS = 32
_ROLLOUTS_WITH_LIMITS = 3
_EVENTS_WITH_LIMITS = 50
_TURN_EVENTS = ("task_started", "task_complete", "turn_aborted")
_OVERLAP_BYTES = 2**16
"""A rollout is searched again from a little before its old end, where a line may have been incomplete."""

_QUESTION_TOOL = "request_user_input"
_APPROVED_TOOLS = ("exec_command", "shell_command", "shell", "apply_patch")
_TIME_LIMIT = re.compile(r"""(?:yield_time_ms|timeout_ms)["']?\s*:\s*([0-9_]{1,12})""")
_DEFAULT_TIME_LIMIT_MS = 10_000
_ANSWER_SLACK_SECONDS = 5

_last_turns: dict[str, tuple[int, Activity | None]] = {}
"""For each rollout, its size when it was last searched, and the state of its last turn then."""


def running(places: Iterable[Path]) -> dict[str, Activity]:
    """Return the activity of each running session, by session id. A place is a folder or a rollout."""
    return {
        thread: replace(activity, folder=head_of(tree.files[thread][0]).cwd)
        for tree in _trees(places)
        for thread, activity in _running_in(tree, time.time())
        if tree.owner_of(tree.files[thread][0]) == tree.files[thread][0]
    }


def last_limits(places: Iterable[Path]) -> Iterator[RateLimit]:
    """Yield the usage limits from the ends of the rollouts that were written last."""
    for tree in _trees(places):
        for thread in _latest(tree, period())[:_ROLLOUTS_WITH_LIMITS]:
            limits, path = LimitEvents(), tree.files[thread][-1]
            records = islice(last_records(path, b'"used_percent"'), _EVENTS_WITH_LIMITS)
            for record in reversed(list(records)):
                limits.note(unwrap(record)[1].get("rate_limits"), record.get("timestamp"))
            if reported := limits.reported(account_of(path)):
                yield from reported[1]


def last_activity(path: str | Path, now: float | None = None) -> Activity:
    """Return what a session is doing, on the assumption that it is running."""
    turn = _last_turn(str(path))
    if turn.state != "live":
        return turn
    record = next(last_records(path, b'"response_item"'), {})
    call, since = unwrap(record)[1], moment(record.get("timestamp"))
    if call.get("name") == _QUESTION_TOOL:
        return Activity("waiting", "question", since)
    if since and now and (due := _answer_due(call, since)) and now > due and _asks_the_user(str(path), since):
        return Activity("waiting", "permission", since)
    return turn


def _answer_due(call: Record, since: float) -> float | None:
    """Return the time by which a command or a patch has an answer, unless it waits for approval.

    Codex does not log that it asks for approval. But it answers such a call within the call's own time
    limit, even if the command goes on running, so a longer silence shows that it has not started.
    """
    written = text(call.get("arguments")) or text(call.get("input"))
    is_script = call.get("name") == "exec" and any(f"tools.{tool}(" in written for tool in _APPROVED_TOOLS)
    if not (is_script or call.get("name") in _APPROVED_TOOLS):
        return None
    limits = [int(number.replace("_", "") or 0) for number in _TIME_LIMIT.findall(written)]
    return since + max([_DEFAULT_TIME_LIMIT_MS, *limits]) / 1000 + _ANSWER_SLACK_SECONDS


@lru_cache(maxsize=64)
def _asks_the_user(path: str, call_time: float) -> bool:
    """Tell whether the current turn takes approvals to the user. The answer is cached for each call."""
    for kind, settings in map(unwrap, last_records(path, b'"turn_context"')):
        if kind == "turn_context":
            asks = settings.get("approval_policy") not in (None, "never")
            return asks and settings.get("approvals_reviewer") in (None, "user")
    return False


def _last_turn(path: str) -> Activity:
    """Return whether the last turn is open. A turn can be megabytes long, so only new bytes are searched."""
    size = _stat(path).st_size
    seen, activity = _last_turns.get(path, (size + 1, None))
    if seen != size:
        after = max(0, seen - _OVERLAP_BYTES) if seen < size else 0
        for record in last_records(path, *(f'"{kind}"'.encode() for kind in _TURN_EVENTS), after=after):
            if (kind := unwrap(record)[0]) in _TURN_EVENTS:
                since = moment(record.get("timestamp"))
                if kind == "task_started":
                    activity = Activity("live", since=since)
                else:
                    activity = Activity("waiting", "prompt", since)
                break
        _last_turns[path] = (size, activity)
    return activity or (Activity("live") if size > END_BYTES[-1] else Activity("waiting", "prompt"))


def _running_in(tree: Tree, now: float) -> Iterator[tuple[str, Activity]]:
    home = home_of(next(iter(tree.files.values()))[0])
    locks = _lock_inodes(home / LOCKS) if home else {}
    holders = _lock_holders() if locks else None
    pids = {thread: holders[inode] for thread, inode in locks.items() if holders and inode in holders}
    for path, pid in _open_rollouts(period()).items():
        if holders is None or thread_id(path) not in locks:
            pids[thread_id(path)] = pid
    for thread in pids.keys() & tree.files.keys():
        yield thread, replace(last_activity(tree.files[thread][-1], now), pid=pids[thread] or None)
    latest = {*_latest(tree, period()), *islice(reversed(tree.files), _LATEST_ROLLOUTS)}
    for thread in latest - pids.keys():
        if thread in tree.files and _is_recent(path := tree.files[thread][-1], now):
            would_hold_a_lock = holders is not None and (thread in locks or head_of(path).recent)
            if not would_hold_a_lock and (activity := last_activity(path)).waiting_for != "prompt":
                yield thread, activity


@lru_cache(maxsize=16)
def _latest(tree: Tree, stamp: int) -> list[str]:
    def modified(thread: str) -> float:
        return _stat(tree.files[thread][-1]).st_mtime

    return heapq.nlargest(_LATEST_ROLLOUTS, tree.files, key=modified)


def _stat(path: str) -> os.stat_result:
    """Return the file's status, or all zeros if it is gone."""
    try:
        return os.stat(path)
    except OSError:
        return os.stat_result((0,) * 10)


def _is_recent(path: str, now: float) -> bool:
    """Check the time of the last record as well as the file's, which copying renews."""
    if now - _stat(path).st_mtime > _RECENT_SECONDS:
        return False
    written = next(filter(None, (moment(r.get("timestamp")) for r in last_records(path, b'"timestamp"'))), 0)
    return abs(now - written) < _RECENT_SECONDS


def _trees(places: Iterable[Path]) -> list[Tree]:
    trees = dict.fromkeys(tree_at(top) for place in places for top in _tops(place))
    return [tree for tree in trees if tree.refreshed().files]


def _tops(place: Path) -> list[str]:
    if place.suffix == ".jsonl":
        return [top_of(place)] if head_of(place).thread else []
    return [os.path.abspath(place if place.name in FOLDERS else place / FOLDERS[0])]


def _lock_inodes(folder: Path) -> dict[str, int]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name.removesuffix(".lock"): entry.stat().st_ino for entry in entries}
    except OSError:
        return {}


def _lock_holders() -> dict[int, int] | None:
    """Return the pid that holds each locked inode, or None if the system does not list locks.

    The device is left out, because some file systems list one that differs from what `stat` gives.
    """
    try:
        locks = map(str.split, Path("/proc/locks").read_text(encoding="ascii").splitlines())
        return {int(lock[5].rpartition(":")[2]): int(lock[4]) for lock in locks if lock[1] == "FLOCK"}
    except (OSError, ValueError, IndexError):
        return None


@lru_cache(maxsize=1)
def _open_rollouts(stamp: int) -> dict[str, int]:
    """Return the pid of the Codex process that has each rollout open."""
    import psutil

    pids: dict[str, int] = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.name().lower().startswith("codex"):
                pids |= {file.path: process.pid for file in process.open_files() if "rollout-" in file.path}
    return pids
