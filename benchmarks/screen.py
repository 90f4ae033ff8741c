"""How quick and light the inspector is, measured on the real program in a 120x36 pseudo-terminal.

    python -m benchmarks.screen [--session TRANSCRIPT] [start append keys idle countdown memory quit]

Every run watches a folder of 5,000 transcripts. Times run from the start, the write or the key until the
new text has come out of the terminal. The start uses two cores, so keep both idle. Linux and macOS only.
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from statistics import median

from benchmarks.terminal import Terminal
from ctxtop.core.context import Context
from ctxtop.demo import write_demo
from ctxtop.draw import units
from ctxtop.ledger.session import read_session
from tests.builder import Transcript, filler

FILES = 5_000
LONG, SHORT = 20_000, 200
COMPACT_AT = 360_000
IDLE_SECONDS = 60
"""Too short for the sweep of every file, which comes each five minutes."""
ANALYSED = "Changes that you can make"
LEFT = "\x1b[D"
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    BINDINGS = [("q", "quit")]
    def compose(self): yield Static("painted")
Empty().run()
"""
BARE_WATCHER = """
import sys
from textual.app import App
from textual.widgets import Static
from watchfiles import awatch
class Bare(App):
    BINDINGS = [("q", "quit")]
    def compose(self): yield Static("painted")
    def on_mount(self): self.run_worker(self.follow())
    async def follow(self):
        with open(sys.argv[1]) as file:
            async for _ in awatch(sys.argv[1], step=20, debounce=100):
                self.query_one(Static).update(file.read().strip())
Bare().run()
"""
NO_HEAD_START = """
from ctxtop.cli import main
from ctxtop.live import first_session
first_session.can_fork = lambda: False
main([])
"""


class Growing:
    """A session of reads, shell calls and edits that compacts when full: about 10 kB a turn."""

    def __init__(self, folder: Path, turns: int, start: float, seed: int = 0) -> None:
        self._random = random.Random(turns + seed)
        self._texts = [filler(self._random.choice((100, 300, 800, 1_500, 5_000)), n) for n in range(300)]
        self.transcript = Transcript(str(uuid.UUID(int=self._random.getrandbits(128))), ttl="1h", start=start)
        self.path = self.transcript.write(folder)
        self.transcript.user("Tidy the parser")
        for _ in range(turns):
            self.append()

    def append(self) -> str:
        """Add a turn, and return what the gauge must then read."""
        t, which = self.transcript, self._random.randrange(len(self._texts))
        if t.size > COMPACT_AT:
            t.compact(summary=4_000)
        size, text, file = t.size, self._texts[which], f"{t.cwd}/src/module_{which}.py"
        # Like the client, it records a result twice: as sent, and as the tool's own details.
        details = {"stdout": text, "note": "." * 1_700}
        tool, given = self._random.choice(
            [("Read", {"file_path": file}), ("Bash", {"command": f"pytest tests/test_{which}.py"})]
        )
        t.call(tool, given, text, details=details)
        self._write(len(t.rows))
        return f"{units.tokens(size)} of"

    def ask(self, command: str) -> None:
        """Add a turn whose call has no result until the next."""
        self.transcript.bash(command, "done")
        self._write(len(self.transcript.rows) - 1)

    def _write(self, count: int) -> None:
        with self.path.open("a") as output:
            output.writelines(json.dumps(row) + "\n" for row in self.transcript.rows[:count])
        del self.transcript.rows[:count]


class Bench:
    size = (36, 120)

    def __init__(self, home: Path, session: Path | None) -> None:
        self.home, self._session = home, session
        self.terminals = ExitStack()
        """The terminals that outlast one measure."""
        self.projects = home / ".claude" / "projects"
        for number in range(FILES):
            t = Transcript(str(uuid.UUID(int=number)), cwd=f"/home/dev/project-{number % 100}")
            t.user(f"Task {number}.")
            t.idle(3)
            path = t.write(self.projects / f"-home-dev-project-{number % 100}")
            os.utime(path, (number, number))
        with self.run("ls") as terminal:  # so that no measured run is the user's first
            terminal.until("Task 0.", timeout=900)

    @cached_property
    def long(self) -> Growing:
        return Growing(self.projects / "-home-dev-app", LONG, time.time() - 2 * LONG - 200)

    @cached_property
    def short(self) -> Growing:
        return Growing(self.projects / "-home-dev-app", SHORT, time.time() - 2 * SHORT)

    def run(self, *arguments: str | Path, program: tuple[str, ...] = ("-m", "ctxtop")) -> Terminal:
        environ = {
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
        }
        return Terminal([sys.executable, *program, *map(str, arguments)], environ, self.home, self.size)

    def opened(self, session: Growing) -> Terminal:
        terminal = self.run(session.path)
        terminal.until(ANALYSED)
        terminal.settle()
        return terminal

    def beside_a_bare_app(self, terminal: Terminal, append: Callable[[], str]) -> str:
        """Time new lines, taking turns with an app that only shows a file. `append` returns the new text."""
        log, ours, theirs = self.home / "bare.log", [], []
        log.touch()
        with self.run(log, program=("-c", BARE_WATCHER)) as bare:
            bare.until("painted")
            bare.settle()
            for number in range(25):
                terminal.rest(random.uniform(0.2, 0.5))
                terminal.mark()
                ours.append(terminal.until(append()))
                terminal.rest(random.uniform(0.2, 0.5))
                bare.mark()
                with log.open("a") as file:
                    file.write(f"line {number}.\n")
                theirs.append(bare.until(f"line {number}."))
        ratio = median(ours) / median(theirs)
        return f"{spread(ours)}; a bare app: {spread(theirs)}; ratio {ratio:.2f} (target 1.5)"

    def start(self) -> Iterator[str]:
        source = self._session or write_demo(self.home / "demo")[0]
        path = Path(shutil.copyfile(source, self.projects / "-home-dev-project-0" / source.name))
        gauge = f"{units.tokens(read_session(path, Context()).main.turns[-1].size)} of"
        empty, ours, plain = [], [], []
        for _ in range(7):
            with self.run(program=("-c", EMPTY_APP)) as terminal:
                empty.append(terminal.until("painted"))
            with self.run() as terminal:
                ours.append(terminal.until(gauge))
            with self.run(program=("-c", NO_HEAD_START)) as terminal:
                plain.append(terminal.until(gauge))
        size = path.stat().st_size / 1e6
        yield f"first frame, gauge filled, {size:.1f} MB session found among {FILES:,}: {median(ours):.0f} ms"
        ratio = median(ours) / median(empty)
        yield f"an empty Textual app: {median(empty):.0f} ms; ratio {ratio:.2f} (target 2)"
        gain = 1 - median(ours) / median(plain)
        yield f"without the head start on a second core: {median(plain):.0f} ms; it saves {gain:.0%}"
        path.unlink()

    def append(self) -> Iterator[str]:
        for session in (self.short, self.long):
            turns = session.transcript.turns
            with self.opened(session) as terminal:
                times = self.beside_a_bare_app(terminal, session.append)
            yield f"line appended to gauge repainted, {turns:,} turns: {times}"

    def keys(self) -> Iterator[str]:
        turns, times = self.long.transcript.turns, []
        with self.opened(self.long) as terminal:
            for back in range(1, 41):
                terminal.rest(random.uniform(0.05, 0.2))
                terminal.press(LEFT)
                times.append(terminal.until(f"turn {turns - back:,} of"))
        yield f"key to paint, stepping back through {LONG:,} turns: {spread(times)} (target 50 ms)"
        times = []
        while len(times) < 20:
            with self.run(self.long.path) as terminal:
                terminal.until("graph: total")
                for kind in ("stacked", "added", "total") * 20:
                    terminal.rest(random.uniform(0.05, 0.2))
                    if terminal.shows("ended") or terminal.shows(ANALYSED):
                        break
                    terminal.press("g")
                    times.append(terminal.until(f"graph: {kind}"))
        yield f"key to paint, redrawing the graph while loading: {spread(times)} (target 50 ms)"

    def idle(self) -> Iterator[str]:
        with self.opened(self.short) as terminal:
            terminal.rest(10)  # the start ends only then, when the ledger catches up with the head start
            terminal.settle()
            yield idle_share(terminal)

    def countdown(self) -> Iterator[str]:
        session = Growing(
            self.projects / "-home-dev-app", SHORT, time.time() - 3_600 - 2 * SHORT + 80, seed=1
        )
        with self.opened(session) as terminal:
            terminal.until("expires in", timeout=120)
            yield f"while the cache's last seconds count down, {idle_share(terminal)}"

    def memory(self) -> Iterator[str]:
        with self.opened(self.long) as terminal:
            size = self.long.path.stat().st_size / 1e6
            yield f"memory with a {size:.0f} MB transcript open: {terminal.megabytes():.0f} MB (target 200)"
        newest = (
            self.projects / f"-home-dev-project-{(FILES - 1) % 100}" / f"{uuid.UUID(int=FILES - 1)}.jsonl"
        )
        with self.run(newest) as terminal:
            terminal.until(ANALYSED)
            sizes = []
            for switch in range(1, 401):
                terminal.press("[")
                terminal.until(f"Task {FILES - 1 - switch}.")
                terminal.rest(0.02)
                if switch % 100 == 0:
                    sizes.append(f"{terminal.megabytes():.1f}")
        yield f"memory after 100, 200, 300, 400 session switches: {', '.join(sizes)} MB (target: no growth)"

    def quit(self) -> Iterator[str]:
        cases = {
            "loading": (self.long.path, "reading", ""),
            "analysing": (self.long.path, "Replaying…", ""),
            "idle": (self.long.path, ANALYSED, ""),
            "scanning the fleet": (self.short.path, ANALYSED, "F"),
            "playing the demo": ("--demo", ANALYSED, ""),
        }
        for name, (argument, text, key) in cases.items():
            with self.run(argument) as terminal:
                terminal.until("○ ended" if name == "analysing" else text)
                terminal.press(key)
                terminal.rest(1 if key else 0.2)
                yield f"quit while {name}: {terminal.quit():.0f} ms (target 500)"


def idle_share(terminal: Terminal) -> str:
    before = terminal.cpu_seconds()
    terminal.rest(IDLE_SECONDS)
    share = (terminal.cpu_seconds() - before) / IDLE_SECONDS
    return f"idle for {IDLE_SECONDS} s: {share:.2%} of a core (target 0.4%)"


def spread(times: list[float]) -> str:
    return f"median {median(times):.0f} ms, worst {max(times):.0f} of {len(times)}"


def run_measures(description: str | None, kind: type[Bench], measures: tuple[str, ...]) -> None:
    """Run the measures that the command line names. Each is a method that yields its results."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measures", nargs="*", help=f"some of {', '.join(measures)} (default: all)")
    parser.add_argument("--session", type=Path, help="the transcript to start on (default: the demo's)")
    args = parser.parse_args()
    if unknown := set(args.measures) - set(measures):
        parser.error(f"no such measure: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as home:
        bench = kind(Path(home).resolve(), args.session)
        with bench.terminals:
            for name in args.measures or measures:
                for line in getattr(bench, name)():
                    print(line, flush=True)


if __name__ == "__main__":
    run_measures(__doc__, Bench, ("start", "append", "keys", "idle", "countdown", "memory", "quit"))
