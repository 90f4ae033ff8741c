"""Where the hooks find their files, and the upkeep of the folders in which they leave some."""

import os

from ctxtop.core.folders import settings_file as settings_file
from ctxtop.core.folders import state_dir as state_dir

DAY = 86_400


def claude_dir() -> str:
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")


def make_private(folder: str | os.PathLike[str]) -> None:
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if os.stat(folder).st_mode & 0o077:
        os.chmod(folder, 0o700)


def prune(folder: str | os.PathLike[str], suffix: str, *, older_than: float, max_bytes: int) -> None:
    """Delete the files with this suffix that are too old, and then the oldest until the rest fit."""
    files = []
    for entry in os.scandir(folder):
        try:
            if entry.name.endswith(suffix):
                status = entry.stat(follow_symlinks=False)
                files.append((status.st_mtime, status.st_size, entry.path))
        except OSError:
            continue  # Another hook may be pruning at the same time.
    total_bytes = 0
    for modified, size, path in sorted(files, reverse=True):
        total_bytes += size
        if modified < older_than or total_bytes > max_bytes:
            try:
                os.unlink(path)
            except OSError:
                continue
