"""Writes a session into a folder of its own piece by piece, as a running client would."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Condition, Thread
from typing import Literal

import orjson
from msgspec import Struct

from ctxtop.core.files import write_atomically
from ctxtop.core.messages import UserError

Status = Literal["busy", "waiting", "asking", "idle", "ended"]
"""A client is `waiting` for a permission, and `asking` when it has put a question to the user."""

SPEEDS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
LONGEST_GAP = 30.0
"""The longest silence that is played, in seconds of the session's time. The rest of it is skipped."""


class Cue(Struct, frozen=True):
    """One write to a file, and the time at which it happens."""

    at: float
    file: str
    """The path, relative to the Claude Code folder."""
    data: bytes = b""
    action: Literal["append", "replace", "remove"] = "append"

    def perform(self, root: Path) -> None:
        path = root / self.file
        if self.action == "remove":
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.action == "replace":
            write_atomically(path, self.data)
        else:
            with path.open("ab") as file:
                file.write(self.data)
        os.utime(path, (self.at, self.at))


class Script(Struct, frozen=True):
    main: str
    """The file of the session to open."""
    opening: list[Cue]
    """The cues that are written before playing begins."""
    rest: Iterable[Cue]
    size: int
    """The number of bytes in `rest`, by which progress is measured."""
    speed: int


def process_cue(at: float, session_id: str, status: Status, number: int = 0) -> Cue:
    """Write or remove the file that shows a client as running. This process stands in for every client."""
    file = f"sessions/{'0' * number}{os.getpid()}.json"
    if status == "ended":
        return Cue(at, file, action="remove")
    record = {"pid": os.getpid(), "sessionId": session_id, "status": status, "statusUpdatedAt": at * 1000}
    if reason := {"waiting": "permission prompt", "asking": "input needed"}.get(status):
        record |= {"status": "waiting", "waitingFor": reason}
    return Cue(at, file, orjson.dumps(record), "replace")


def perform_all(cues: Iterable[Cue], root: Path) -> None:
    """Perform the cues without waiting, with one write for each file."""
    files: dict[str, list[Cue]] = {}
    for cue in cues:
        if cue.action != "append":
            files.pop(cue.file, None)
        files.setdefault(cue.file, []).append(cue)
    for file, run in files.items():
        Cue(run[-1].at, file, b"".join(cue.data for cue in run), run[0].action).perform(root)


class Player:
    """Plays a script. `run` blocks its thread, and any other thread may use the controls."""

    def __init__(self, script: Script, root: Path, timer: Callable[[], float] = time.monotonic) -> None:
        self.root = root
        self.path = root / script.main
        self.speed = script.speed
        self.paused = self.finished = False
        self.notice = ""
        """Why the play ended early, if it did."""
        self._script = script
        self._played = 0
        self._timer = timer
        self._controls = Condition()
        self._stopped = False
        self._position = max(cue.at for cue in script.opening), timer()
        perform_all(script.opening, root)

    @property
    def progress(self) -> float:
        return 1.0 if self.finished else min(1.0, self._played / max(1, self._script.size))

    def clock(self) -> float:
        """Return the time inside the played session, which the screens use as the current time."""
        at, since = self._position
        if self.paused:
            return at
        return at + (self._timer() - since) * (1 if self.finished else self.speed)

    def toggle_pause(self) -> None:
        with self._changing():
            self.paused = not self.paused

    def faster(self) -> None:
        with self._changing():
            self.speed = min((speed for speed in SPEEDS if speed > self.speed), default=self.speed)

    def slower(self) -> None:
        with self._changing():
            self.speed = max((speed for speed in SPEEDS if speed < self.speed), default=self.speed)

    def stop(self) -> None:
        with self._changing():
            self._stopped = True

    def run(self) -> None:
        previous = self._position[0]
        try:
            for cue in self._script.rest:
                if not self._wait(previous + min(LONGEST_GAP, max(0, cue.at - previous)), cue.at):
                    return
                cue.perform(self.root)
                self._played += len(cue.data)
                previous = cue.at
        except OSError as error:
            self.notice = f"the play stopped early: {error.strerror}"
        with self._changing():
            self.finished = True

    def _wait(self, until: float, then: float) -> bool:
        """Wait until the clock reads `until`, and set it to `then`. Return False if playing stopped."""
        with self._controls:
            while not self._stopped and (self.paused or self.clock() < until):
                self._controls.wait(None if self.paused else (until - self.clock()) / self.speed)
            self._position = then, self._timer()
            return not self._stopped

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._controls:
            self._position = self.clock(), self._timer()
            yield
            self._controls.notify()


@contextmanager
def play(script: Script) -> Iterator[Player]:
    """Play the script in a temporary Claude Code folder, which is removed afterwards."""
    with ExitStack() as stack:
        folder = tempfile.mkdtemp(prefix="ctxtop-")
        stack.callback(_remove, folder)
        try:
            player = Player(script, Path(folder))
        except OSError as error:
            raise UserError(f"cannot write to {folder}: {error.strerror}") from error
        thread = Thread(target=player.run, name="player", daemon=True)
        thread.start()
        try:
            yield player
        finally:
            player.stop()
            thread.join()


def _remove(folder: str) -> None:
    """Try for up to a second, since Windows cannot delete a file that a reader has not closed yet."""
    for _ in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not Path(folder).exists():
            return
        time.sleep(0.05)
