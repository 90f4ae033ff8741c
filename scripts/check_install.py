"""Build the wheel, install it outside the checkout, and run the inspector, the demo and every export.

python -m scripts.check_install            build, install with pip, and check
python -m scripts.check_install CTXTOP     check a `ctxtop` command that is already installed
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.terminal import Terminal
from ctxtop.demo import write_demo
from ctxtop.export import FORMATS

CHECKOUT = Path(__file__).resolve().parents[1]


def install(folder: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, CHECKOUT], check=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "-q", "install", *folder.glob("*.whl")], check=True)
    return folder / "venv/bin/ctxtop"


def check(command: Path, folder: Path) -> None:
    first, second, *_ = write_demo(folder / "claude")
    environ = {
        "PATH": os.defpath, "HOME": str(folder), "CLAUDE_CONFIG_DIR": str(folder / "claude"),
        "TERM": "xterm-256color", "LANG": "C.UTF-8",
    }  # fmt: skip

    def run(*args: str | Path) -> bytes:
        done = subprocess.run([command, *args], cwd=folder, env=environ, check=True, stdout=subprocess.PIPE)
        return done.stdout

    print(run("--version").decode().strip())
    for args in (["report", "--demo"], ["report", "--redact"], ["fleet", "--all"], ["diff", first, second]):
        for format in FORMATS:
            if len(run(*args, "-f", format)) < 200:
                sys.exit(f"ctxtop {args[0]} wrote next to nothing as {format}")
    for name in ("ls", "explain", "doctor"):
        run(name)
    for args in ([], ["--demo"]):
        with Terminal([str(command), *map(str, args)], environ, cwd=folder) as terminal:
            terminal.until("tool results", timeout=60)
            terminal.quit()
    print(f"The inspector, the demo and {len(FORMATS)} formats of 3 reports work.")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        check(Path(sys.argv[1]).absolute() if sys.argv[1:] else install(Path(name)), Path(name))


if __name__ == "__main__":
    main()
