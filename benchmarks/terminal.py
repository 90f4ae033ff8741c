"""A program in a pseudo-terminal, and the time until a text appears in what it paints."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

_ESCAPES = re.compile(rb"\x1b\[[0-9;?<>$]*[A-Za-z]")


class Terminal:
    def __init__(
        self, command: Sequence[str], environ: Mapping[str, str], cwd: Path, size: tuple[int, int]
    ) -> None:
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", *size, 0, 0))
        self._painted = b""
        self._since = time.perf_counter()
        self._child = subprocess.Popen(
            command, stdin=slave, stdout=slave, stderr=slave, env=environ, cwd=cwd, start_new_session=True
        )
        os.close(slave)
        self.process = psutil.Process(self._child.pid)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        if self._child.poll() is None:
            scans = self.process.children(recursive=True)
            self.quit()
            # A scan in another process may still write to the scratch home, which the caller deletes next.
            psutil.wait_procs(scans, timeout=30)
        os.close(self._master)

    def mark(self) -> None:
        """Start the clock, and forget what has been painted."""
        while self._read(0):
            pass
        self._painted, self._since = b"", time.perf_counter()

    def press(self, keys: str) -> None:
        self.mark()
        os.write(self._master, keys.encode())

    def shows(self, text: str) -> bool:
        return text.encode() in _ESCAPES.sub(b"", self._painted)

    def until(self, text: str, timeout: float = 180) -> float:
        """Return the milliseconds from the start, the mark or the key until the text has been painted."""
        while not self.shows(text):
            if time.perf_counter() - self._since > timeout or self._child.poll() is not None:
                last = _ESCAPES.sub(b"", self._painted)[-3000:].decode(errors="replace")
                raise TimeoutError(f"{text!r} never appeared after: {last}")
            self._painted = self._painted[-60_000:]
            self._read(0.1)
        return (time.perf_counter() - self._since) * 1000

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return float(times.user + times.system)

    def megabytes(self) -> float:
        return float(self.process.memory_info().rss) / 1e6

    def settle(self) -> None:
        """Wait until the program has stopped working."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.015:
            before = now
            self.rest(1)

    def quit(self, key: str = "q") -> float:
        """Quit, and return the milliseconds until the process has gone."""
        self.press(key)
        while self._child.poll() is None:
            if time.perf_counter() - self._since > 30:
                self._child.kill()
            self._read(0.002)
        return (time.perf_counter() - self._since) * 1000

    def _read(self, timeout: float) -> bool:
        try:
            data = (
                os.read(self._master, 1 << 16) if select.select([self._master], [], [], timeout)[0] else b""
            )
        except OSError:
            return False
        self._painted += data
        return bool(data)
