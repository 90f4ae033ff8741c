"""Finds sessions on disk, and the session that a user names."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from ctxtop.clients import registry
from ctxtop.clients.base import SessionFile
from ctxtop.clients.registry import CLIENTS
from ctxtop.clients.walk import Walk
from ctxtop.core.messages import UserError, message

if TYPE_CHECKING:
    from ctxtop.core.model import Session
    from ctxtop.store.summary import SessionSummary


def roots(dirs: Iterable[str | Path], environ: Mapping[str, str], client: str | None = None) -> list[Path]:
    """Return the folders to look in: `dirs`, or else each client's own. They need not exist yet."""
    wanted = [CLIENTS[client]] if client else CLIENTS.values()
    named = list(dirs) or [folder for one in wanted for folder in one.folders(environ)]
    return list(dict.fromkeys(Path(os.path.realpath(os.path.expanduser(folder))) for folder in named))


def discover(roots: Iterable[Path], client: str | None = None) -> list[SessionFile]:
    """Return every session under the roots, newest first, apart from what cannot be listed."""
    return Walk(roots, client).found


def newest(roots: Iterable[Path], cwd: Path, client: str | None = None) -> SessionFile | None:
    """Return the newest session of the project that `cwd` is in, or else the newest of all.

    An empty transcript, or a subagent's without its session, is taken only if there is nothing else.
    """
    every = discover(roots, client)
    written = [file for file in every if file.main_size]
    folders = project_folders(cwd)
    here = (it for folder in folders for it in written if CLIENTS[it.client].ran_in(str(it.path), folder))
    mains = (it for it in chain(here, written) if not CLIENTS[it.client].is_subagent(it.path))
    return next(chain(mains, every), None)


def resolve(name: str, roots: Iterable[Path], client: str | None = None) -> Path:
    """Return the transcript that a path or the start of an id names."""
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if not os.path.isdir(path) and registry.exists(path):
        return path
    roots = list(roots)
    walk = Walk(roots, client)
    if matches := matching(name, {session.path: session.id for session in walk.found}):
        return matches[0]
    if os.path.isdir(path):
        raise UserError(message("{name} is a folder, not a transcript (try --dir {name})", name=name))
    is_path = registry.holds_sessions(name) or os.path.basename(name) != name
    for place, why in walk.unreadable.items():
        if not is_path or path.is_relative_to(place):
            problem = "cannot find {name}, as {file} cannot be read: {why}"
            raise UserError(message(problem, name=name, file=place, why=why))
    if is_path:
        raise UserError(message("no such file: {file}", file=name))
    folders = ", ".join(map(str, roots))
    template = "no session's id starts with {name} in {folders} (`ctxtop ls` lists the ids)"
    raise UserError(message(template, name=name, folders=folders))


def matching(prefix: str, ids: Mapping[Path, str]) -> list[Path]:
    """Return the copies of the one session whose id is, or starts with, `prefix`."""
    wanted = prefix.lower()
    named = sorted({id for id in ids.values() if wanted and id.lower().startswith(wanted)})
    named = [id for id in named if id == prefix] or named
    if len(named) > 1:
        more = f" and {len(named) - 3} more" if len(named) > 3 else ""
        choices = ", ".join(named[:3]) + more
        raise UserError(message("{name} could be {ids}: give more of the id", name=prefix, ids=choices))
    return [path for path, id in ids.items() if id in named]


def short_id(id: str) -> str:
    """Return enough of an id to name it on the command line. It takes more if it starts with a time."""
    if len(id) <= 16:
        return id
    starts_with_time = id[14] == "7" or id.startswith("ses_")  # a version 7 UUID, or opencode's id
    return id[:13] if starts_with_time else id[:8]


def short_ids(ids: set[str]) -> dict[str, str]:
    """Shorten each id, but keep as much of it as it takes to tell it from the others."""
    short = {id: short_id(id) for id in ids}
    for pair in pairwise(sorted(ids)):
        alike = next((at for at, (a, b) in enumerate(zip(*pair, strict=False)) if a != b), len(pair[0]))
        short |= {id: id[: alike + 1] for id in pair if len(short[id]) <= alike}
    return short


def title_of(session: "Session | SessionSummary") -> str:
    """Return a session's title, or its short id if it has none."""
    return session.title or short_id(session.id)


def project_folders(cwd: Path) -> Iterator[str]:
    """Yield `cwd` and the folders above it, as far as a repository's root and short of the home folder."""
    yield str(cwd)
    home = Path(os.path.expanduser("~"))
    for below, folder in zip((cwd, *cwd.parents), cwd.parents[:-1], strict=False):
        if folder == home or os.path.exists(below / ".git"):
            return
        yield str(folder)
