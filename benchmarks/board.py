"""The board with 20 running sessions of 2,000 turns among 5,000 ended ones, in a 120x50 pseudo-terminal.

    python -m benchmarks.board [append idle memory turnover]

The hour of `memory` is an hour's appends (a turn every 30 s in each session), played as fast as the rows
repaint. New turns take memory, so it ends with a fresh start on the same files, to tell those from a leak.
`turnover` is a longer run, in which each session ends and another of the same length takes its place.
"""

import random
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import count

from benchmarks.screen import FILES, Bench, Growing, idle_share, run_measures
from benchmarks.terminal import Terminal
from ctxtop.demo.player import process_cue

RUNNING, TURNS, TURNS_AN_HOUR = 20, 2_000, 120
GENERATIONS = 4
_numbers = count()


class BoardBench(Bench):
    size = (50, 120)

    @cached_property
    def sessions(self) -> list[Growing]:
        start = time.time() - 2 * TURNS - 60
        made = [Growing(self.projects / f"-home-dev-app-{n}", TURNS, start, seed=n) for n in range(RUNNING)]
        for number, session in enumerate(made):
            process_cue(time.time(), session.path.stem, "busy", number).perform(self.projects.parent)
        return made

    @cached_property
    def board(self) -> Terminal:
        """Start one board for every measure, since reading the running sessions is most of the time."""
        return self._started()

    def _started(self) -> Terminal:
        total = len(self.sessions) + FILES
        terminal = self.terminals.enter_context(self.run("board"))
        terminal.until(f"1/{total:,}", timeout=900)
        terminal.settle()
        return terminal

    def append(self) -> Iterator[str]:
        times = self.beside_a_bare_app(self.board, lambda: _ask(random.choice(self.sessions)))
        yield f"line appended to its row repainted: {times}"

    def idle(self) -> Iterator[str]:
        self.board.settle()
        yield idle_share(self.board)

    def memory(self) -> Iterator[str]:
        sizes = [self.board.megabytes()]
        for turn in range(1, TURNS_AN_HOUR + 1):
            for session in self.sessions[1:]:
                session.append()
            self.board.mark()
            self.board.until(_ask(self.sessions[0]))
            if turn % (TURNS_AN_HOUR // 4) == 0:
                self.board.settle()
                sizes.append(self.board.megabytes())
        quarters = ", ".join(f"{size:.0f}" for size in sizes)
        yield f"memory at the start and after each quarter of an hour's appends: {quarters} MB"
        yield f"memory of a fresh start on the same files: {self._started().megabytes():.0f} MB"

    def turnover(self) -> Iterator[str]:
        sizes = [self.board.megabytes()]
        for generation in range(1, GENERATIONS + 1):
            for number in range(RUNNING):
                seed, start = generation * RUNNING + number, time.time() - 2 * TURNS - 60
                folder = self.sessions[number].path.parent
                self.sessions[number] = session = Growing(folder, TURNS, start, seed=seed)
                process_cue(time.time(), session.path.stem, "busy", number).perform(self.projects.parent)
                self.board.mark()
                self.board.until(_ask(session), timeout=900)
            self.board.settle()
            sizes.append(self.board.megabytes())
        listed = ", ".join(f"{size:.0f}" for size in sizes)
        yield f"memory at the start and after each replacement of all {RUNNING} sessions: {listed} MB"


def _ask(session: Growing) -> str:
    """Add a turn, and return the command that its row must then show."""
    session.ask(command := f"make step-{next(_numbers)}")
    return command


if __name__ == "__main__":
    run_measures(__doc__, BoardBench, ("append", "idle", "memory", "turnover"))
