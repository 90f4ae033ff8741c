"""Time the commands on many sessions against ccusage, on any folder of transcripts and on copies of it.

    python -m benchmarks.fleet FOLDER [--runs N] [--peers DIR] [--times 10]

Needs Linux, npm, and room for ten copies of the folder. Every program runs with no network, an empty
environment and a scratch home. They take turns, so that a busy machine slows them all alike. Exits 1
if a target is missed.
"""

import argparse
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from statistics import median

from msgspec import Struct

from ctxtop.core.change_log import LOG_NAME
from ctxtop.store.workers import cores

CCUSAGE = "ccusage@20.0.24"
CTXTOP = str(Path(sys.executable).with_name("ctxtop"))
FLEET, COST, LS = [CTXTOP, "fleet", "--all"], [CTXTOP, "cost", "--all", "--by", "session"], [CTXTOP, "ls"]
PLAN, SAVED = [CTXTOP, "plan", "--all"], [CTXTOP, "saved"]
COPIES = ", copies"
TARGETS = {
    "cold cost": 1,
    "warm cost": 0.4,
    "cold fleet": 4,
    "warm fleet": 0.5,
    "warm plan": 1,
    "warm saved": 1,
    "cold ls": 1.25,
    "search": 1.5,
}
"""The most that each may take, as a multiple of ccusage's time on the same transcripts."""
# The first group of a UUID, or the prefix of a message's or a request's id.
ID = re.compile(rb"([0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)|\"(?:msg|req)_)")


class Run(Struct, frozen=True):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process."""


class Home(Struct, frozen=True):
    """A scratch home whose Claude Code folder shows the transcripts."""

    path: Path

    def link(self, projects: Path) -> "Home":
        (self.path / ".claude").mkdir(parents=True)
        (self.path / ".claude" / "projects").symlink_to(projects)
        return self

    def run(self, command: list[str], *, cold: bool = True) -> Run:
        """Time a command. `ls` runs on a terminal, and is timed until its first row shows."""
        for cache in self.path.iterdir():
            if cold and cache.is_dir() and cache.name != ".claude":
                shutil.rmtree(cache)
        variables = {
            "HOME": self.path,
            "CLAUDE_CONFIG_DIR": self.path / ".claude",
            "PATH": os.environ["PATH"],
        }
        isolated = ["unshare", "--net", "--map-root-user", "env", "-i"]
        isolated += [f"{name}={value}" for name, value in variables.items()]
        screen, terminal = pty.openpty()
        with (self.path / "out").open("wb") as out, (self.path / "err").open("wb") as err:
            start, seconds = time.perf_counter(), 0.0
            stdout = terminal if command is LS else out
            process = subprocess.Popen([*isolated, *command], stdout=stdout, stderr=err, cwd=self.path)
            os.close(terminal)
            with suppress(OSError), open(screen, "rb") as shown:
                for number, _ in enumerate(shown):
                    seconds = time.perf_counter() - start if number == 1 else seconds
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = seconds or time.perf_counter() - start
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed: {(self.path / 'err').read_text()}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

    @contextmanager
    def with_old_changes(self) -> Iterator[None]:
        """Have two changes in force since before the first session, so that `saved` has to examine all."""
        for change in (["compact-window", "200k"], ["cache-ttl", "1h"]):
            self.run([CTXTOP, "setup", *change, "--write"], cold=False)
        log = next(self.path.glob(f".local/state/ctxtop/{LOG_NAME}"))
        log.write_text(
            "".join(json.dumps(json.loads(line) | {"at": 1}) + "\n" for line in log.read_text().splitlines())
        )
        self.run(SAVED, cold=False)
        yield
        (self.path / ".claude" / "settings.json").unlink()

    def totals(self, command: list[str]) -> dict[str, float]:
        self.run(command)
        totals: dict[str, float] = json.loads((self.path / "out").read_bytes())["totals"]
        return totals


def install_ccusage(folder: Path) -> list[str]:
    ccusage = folder / "node_modules/.bin/ccusage"
    if not ccusage.exists():
        subprocess.run(
            ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, CCUSAGE], check=True
        )
    return [str(ccusage), "claude", "session", "--offline", "--json"]


def multiply(source: Path, target: Path, times: int) -> None:
    """Make copies in which every session, row and request has an id of its own."""
    for path in source.rglob("*"):
        if path.is_file() and path.name.endswith((".jsonl", ".json", ".record")):
            name, content = ID.split(os.fsencode(path.relative_to(source))), ID.split(path.read_bytes())
            for number in range(times):
                project, *inside = Path(os.fsdecode(b"".join(renumbered(name, number)))).parts
                # A project's folder keeps the form of name that the client gives it.
                copy = target.joinpath(f"-copy-{number}{project}", *inside)
                copy.parent.mkdir(parents=True, exist_ok=True)
                with copy.open("wb") as file:
                    file.writelines(renumbered(content, number))


def renumbered(pieces: list[bytes], number: int) -> Iterator[bytes]:
    for position, piece in enumerate(pieces):
        if position % 2 == 0:
            yield piece
        else:
            yield b"%s%dx" % (piece, number) if piece.endswith(b"_") else b"%08x" % (int(piece, 16) ^ number)


def measure(args: argparse.Namespace, scratch: Path) -> dict[str, list[Run]]:
    folder = args.folder.resolve()
    projects = folder / "projects" if (folder / "projects").is_dir() else folder
    ccusage = install_ccusage((args.peers or scratch / "peers").resolve())
    home = Home(scratch / "home").link(projects)
    ours, theirs = home.totals([*FLEET, "-f", "json"]), home.totals(ccusage)
    print(f"{cores()} cores\nctxtop: {ours}\nccusage: {theirs}\n")
    if home.totals([*COST, "-f", "json"]) != ours:
        sys.exit("cost and fleet disagree")
    commands = [("ccusage", ccusage), ("cold ls", LS)]
    for name, command in (("cost", COST), ("fleet", FLEET), ("plan", PLAN)):
        commands += [(f"cold {name}", command), (f"warm {name}", command)]
    commands += [("warm saved", SAVED), ("search", [CTXTOP, "search", args.word])]
    cases = [(name, home, command) for name, command in commands]
    if args.times > 1:
        multiply(projects, scratch / "copies", args.times)
        large = Home(scratch / "large").link(scratch / "copies")
        if large.totals([*COST, "-f", "json"])["requests"] != args.times * ours["requests"]:
            sys.exit("the copies share requests, since some ids have an unknown shape: use --times 1")
        cases += [(name + COPIES, large, command) for name, command in commands]
    runs: dict[str, list[Run]] = {name: [] for name, _, _ in cases}
    for _ in range(args.runs):
        for name, where, command in cases:
            if command is ccusage:
                home.run(ccusage)  # untimed, since its large program may have left the page cache
            with where.with_old_changes() if command is SAVED else nullcontext():
                runs[name].append(where.run(command, cold=not name.startswith("warm")))
    return runs


def report(runs: dict[str, list[Run]], times: int) -> bool:
    wall = {name: median(run.seconds for run in each) for name, each in runs.items()}
    peak = {name: max(run.megabytes for run in each) for name, each in runs.items()}
    ratio = {
        name: wall[name] / wall["ccusage" + COPIES if name.endswith(COPIES) else "ccusage"] for name in runs
    }
    print(f"{'':20}{'median s':>9}{'least s':>9}{'CPU s':>8}{'peak MB':>9}{'x ccusage':>11}")
    for name, each in runs.items():
        least, cpu = min(run.seconds for run in each), median(run.cpu_seconds for run in each)
        print(f"{name:20}{wall[name]:9.3f}{least:9.3f}{cpu:8.2f}{peak[name]:9.0f}{ratio[name]:11.2f}")
    targets = [
        (f"{name} / ccusage", ratio[name], TARGETS[name.removesuffix(COPIES)])
        for name in runs
        if name.removesuffix(COPIES) in TARGETS
    ]
    if times > 1:
        targets.append(("first rows of ls, copies / one", wall["cold ls" + COPIES] / wall["cold ls"], 1.5))
        for name in ("cold plan", "warm plan"):
            targets.append((f"{name} memory, copies / one", peak[name + COPIES] / peak[name], 2))
    print()
    for name, value, limit in targets:
        print(f"{name:34}{value:8.2f}  {'within' if value <= limit else 'OVER'} {limit:g}")
    return all(value <= limit for _, value, limit in targets)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a Claude Code folder, or its projects folder")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peers", type=Path, help="keep ccusage in this folder, to install it only once")
    parser.add_argument("--word", default="segfault", help="a rare one, to search for")
    parser.add_argument("--times", type=int, default=10, help="copies in the large run; 1 leaves it out")
    args = parser.parse_args()
    if not args.folder.is_dir():
        parser.error(f"{args.folder} is not a folder")
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if report(measure(args, Path(scratch)), args.times) else 1


if __name__ == "__main__":
    sys.exit(main())
