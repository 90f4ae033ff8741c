"""Runs work off the UI thread. A newer request replaces a waiting one of its name, so none pile up."""

import time
from collections.abc import Callable
from functools import partial
from threading import Condition, Thread
from typing import Any, TypeVar

from msgspec import Struct

from ctxtop.core.messages import UserError

T = TypeVar("T")
Post = Callable[[Callable[[], object]], object]
"""A function that has the UI thread make a call."""


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


class _Job(Struct, frozen=True):
    due: float
    generation: int
    """How often `Jobs.forget` had been called. If it has been called since, the result is dropped."""
    work: Callable[[], Any]
    done: Callable[[Any], object]


class Jobs:
    """A queue with one thread, which quitting does not wait for."""

    def __init__(self, post: Post, failed: Callable[[str], object]) -> None:
        self._post, self._failed = post, failed
        self._waiting: dict[str, _Job] = {}
        self._changed = Condition()
        self._generation = self._started = self._finished = 0
        self._stopped = False
        self._thread = Thread(target=self._run, name="jobs", daemon=True)

    @property
    def idle(self) -> bool:
        with self._changed:
            return not self._waiting and self._started == self._finished

    def submit(self, name: str, work: Callable[[], T], done: Callable[[T], object], delay: float = 0) -> None:
        """Queue `work`, and call `done` on the UI thread. Replacing a job never postpones it."""
        with self._changed:
            due = time.monotonic() + delay
            if name in self._waiting:
                due = min(due, self._waiting[name].due)
            self._waiting[name] = _Job(due, self._generation, work, done)
            self._changed.notify()
        if self._thread.ident is None:
            self._thread.start()

    def cancel(self, name: str) -> None:
        with self._changed:
            self._waiting.pop(name, None)

    def forget(self) -> None:
        """Drop all that waits, and the result of what is running."""
        with self._changed:
            self._waiting.clear()
            self._generation += 1

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def _run(self) -> None:
        while self._run_one():
            pass

    def _run_one(self) -> bool:
        job = self._next()
        if job is None:
            return False
        try:
            ending = partial(job.done, job.work())
        except Exception as error:
            ending = partial(self._failed, describe(error))
        self._post(partial(self._finish, job.generation, ending))
        return True

    def _finish(self, generation: int, ending: Callable[[], object]) -> None:
        if generation == self._generation:
            ending()
        self._finished += 1

    def _next(self) -> _Job | None:
        with self._changed:
            while not self._stopped:
                name = min(self._waiting, key=lambda name: self._waiting[name].due, default=None)
                wait = None if name is None else self._waiting[name].due - time.monotonic()
                if name is not None and wait is not None and wait <= 0:
                    self._started += 1
                    return self._waiting.pop(name)
                self._changed.wait(wait)
        return None
