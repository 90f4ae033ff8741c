"""Codex behind the `Client` protocol. Modules that only reading a session needs are imported then."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctxtop.clients.activity import Activity
from ctxtop.clients.base import Environment, Files, Transcript
from ctxtop.clients.codex import layout, rollout
from ctxtop.clients.jsonl.client import JsonlClient
from ctxtop.clients.jsonl.tail import COMPRESSED
from ctxtop.clients.reading import Decoder
from ctxtop.core.baseline import Baseline
from ctxtop.core.model import RateLimit
from ctxtop.core.paths import home, named_folders, same_folder

if TYPE_CHECKING:
    from ctxtop.clients.advice import Advice
    from ctxtop.clients.fields import Record
    from ctxtop.clients.jsonl.reader import LineDecoder
    from ctxtop.clients.records import Part
    from ctxtop.clients.usage import SessionUsage
    from ctxtop.core.context import Context
    from ctxtop.core.pricing.table import Prices

_OWN_NAMES = ("archived_sessions", layout.LOCKS, layout.INDEX)
"""Any of these shows that a folder is Codex's."""
_SHARED_NAMES = ("history.jsonl", "config.toml", "auth.json")
"""These show it only beside a `sessions` folder, since other programs have them too."""


class Codex(JsonlClient):
    name = "codex"
    title = "Codex"
    suffixes = (".jsonl", COMPRESSED)
    watched_folders = (*layout.FOLDERS, layout.LOCKS)

    @property
    def advice(self) -> "Advice":
        from ctxtop.clients.codex.advice import ADVICE

        return ADVICE

    def folders(self, environ: Mapping[str, str]) -> list[str]:
        return named_folders(environ.get("CODEX_HOME", "")) or [os.path.join(home(environ), ".codex")]

    def session_folders(self, names: Collection[str]) -> Sequence[str] | None:
        """Return the folders of rollouts. Codex's checkouts and plugins lie beside them, and are skipped."""
        has_sessions = "sessions" in names and "projects" not in names
        signs = (*_OWN_NAMES, *_SHARED_NAMES) if has_sessions else _OWN_NAMES
        return layout.FOLDERS if any(sign in names for sign in signs) else None

    def owns(self, path: str) -> bool:
        """Return whether a file is a rollout. The files in Claude Code's own places are not opened to see."""
        folder, name = os.path.split(path)
        elsewhere = name.startswith("agent-") or os.path.basename(os.path.dirname(folder)) == "projects"
        return (name.startswith("rollout-") or not elsewhere) and rollout.is_rollout(path)

    def group_files(self, files: Files, passed_over: list[str]) -> dict[str, Files]:
        return layout.sessions(files, passed_over)

    def ran_in(self, path: str, folder: str) -> bool:
        return same_folder(rollout.head_of(path).cwd, folder)

    def remote(self, path: Path) -> str:
        return rollout.head_of(path).remote

    def session_id(self, path: Path) -> str:
        return rollout.thread_id(path)

    def owner_of(self, path: Path) -> Path:
        own = os.path.abspath(path)
        return Path(layout.tree_around(own).owner_of(own))

    def is_subagent(self, path: Path) -> bool:
        return bool(rollout.head_of(path).parent)

    def transcripts(self, path: Path) -> list[Transcript]:
        own = os.path.abspath(path)
        return layout.tree_around(own).transcripts(own)

    def decoder(self, transcript: Transcript, main: Decoder | None = None) -> "LineDecoder":
        from ctxtop.clients.codex.decoder import CodexDecoder

        return CodexDecoder(transcript)

    def parts(self, record: "Record") -> "Sequence[Part]":
        from ctxtop.clients.codex.items import record_parts

        return record_parts(record)

    def diff_at(self, transcript: Transcript, offset: int, call_id: str) -> str | None:
        from ctxtop.clients.codex.tools import call_diff

        return next(map(call_diff, self.records_at(transcript, offset)), None)

    def typed_text(self, prompt: str) -> str:
        from ctxtop.clients.codex.messages import typed_text

        return typed_text(prompt)

    def usage(self, path: Path, prices: "Prices") -> "SessionUsage":
        from ctxtop.clients.codex.decoder import UsageDecoder
        from ctxtop.clients.jsonl.reader import JsonlReader
        from ctxtop.clients.usage import read_usage

        readers = [
            (one.thread, JsonlReader(one, UsageDecoder(one), self.title)) for one in self.transcripts(path)
        ]
        return read_usage(readers, prices)

    def environment(self, path: Path, context: "Context") -> Environment:
        from ctxtop.clients.codex.environment import CodexEnvironment

        return CodexEnvironment(path, context)

    def stamp(
        self, path: Path, project: str, model: str, context: "Context", memo: dict[object, Any]
    ) -> object:
        from ctxtop.clients.codex.settings import COMPACT_AT, effective_settings, profile_limits

        folder = layout.home_of(path)
        if (key := (self.name, folder, project, model)) not in memo:
            limit = effective_settings(folder, project).values.get(COMPACT_AT)
            memo[key] = limit, profile_limits(folder), self.baseline(project, [model], "", context)
        return memo[key], layout.name_of(path)

    def running(self, places: Iterable[Path]) -> dict[str, Activity]:
        from ctxtop.clients.codex.activity import running

        return running(places)

    def home_variable(self, path: Path) -> tuple[str, Path] | None:
        folder, signs_of_use = layout.home_of(path), ("config.toml", "auth.json", layout.LOCKS)
        if folder and any(os.path.exists(folder / name) for name in signs_of_use):
            return "CODEX_HOME", folder
        return None

    def resume_command(self, session_id: str) -> list[str] | None:
        return ["codex", "resume", session_id]

    def limits(self, roots: Iterable[Path], context: "Context") -> Iterable[RateLimit]:
        from ctxtop.clients.codex.activity import last_limits

        return last_limits(roots)

    def baseline(self, project: str, models: Iterable[str], version: str, context: "Context") -> Baseline:
        from ctxtop.clients.codex.advice import baseline

        folder = Path(self.folders(context.environ)[0]).expanduser() if context.environ else None
        return baseline(folder, project, next(iter(models), ""))
