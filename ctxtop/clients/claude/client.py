"""Claude Code behind the `Client` protocol. Code for reading a session is imported only when it is used."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctxtop.clients.activity import Activity
from ctxtop.clients.base import MAIN, Environment, Files, Transcript
from ctxtop.clients.claude import finding, layout
from ctxtop.clients.fields import Record, table
from ctxtop.clients.jsonl.client import JsonlClient
from ctxtop.clients.reading import Decoder
from ctxtop.core.baseline import Baseline
from ctxtop.core.model import RateLimit

if TYPE_CHECKING:
    from ctxtop.clients.advice import Advice
    from ctxtop.clients.jsonl.reader import LineDecoder
    from ctxtop.clients.records import Part
    from ctxtop.clients.usage import SessionUsage
    from ctxtop.core.context import Context
    from ctxtop.core.pricing.table import Prices


class Claude(JsonlClient):
    name = "claude"
    title = "Claude Code"
    tokenizer = "new"
    suffixes = (".jsonl", ".meta.json", ".jsonl.record")
    watched_folders = ("projects", "sessions")

    @property
    def advice(self) -> "Advice":
        from ctxtop.clients.claude.advice import ADVICE

        return ADVICE

    def folders(self, environ: Mapping[str, str]) -> list[str]:
        return [*finding.folders(environ), *finding.app_folders(environ)]

    def session_folders(self, names: Collection[str]) -> Sequence[str] | None:
        return finding.session_folders(names)

    def owns(self, path: str) -> bool:
        return True

    def group_files(self, files: Files, passed_over: list[str]) -> dict[str, Files]:
        return finding.sessions(files, passed_over)

    def ran_in(self, path: str, folder: str) -> bool:
        return finding.ran_in(path, folder)

    def owner_of(self, path: Path) -> Path:
        return layout.owner_of(path)

    def is_subagent(self, path: Path) -> bool:
        return layout.is_agent_file(path)

    def transcripts(self, path: Path) -> list[Transcript]:
        return layout.transcripts(path)

    def decoder(self, transcript: Transcript, main: Decoder | None = None) -> "LineDecoder":
        from ctxtop.clients.claude.decoder import ClaudeDecoder

        is_main = not layout.is_agent_file(transcript.path)
        return ClaudeDecoder(is_main, main if isinstance(main, ClaudeDecoder) else None)

    def parts(self, record: Record) -> "Sequence[Part]":
        return [part for row in self.decoder(Transcript("", Path())).decode(record, 0) for part in row.parts]

    def usage(self, path: Path, prices: "Prices") -> "SessionUsage":
        from ctxtop.clients.claude.usage_only import read_charges

        return read_charges(path, prices)

    def diff_at(self, transcript: Transcript, offset: int, call_id: str) -> str | None:
        from ctxtop.clients.claude.tools import call_diff

        diffs = (call_diff(record, call_id) for record in self.records_at(transcript, offset))
        return next(filter(None, diffs), None)

    def labels_at(self, path: Path, offset: int) -> list[str]:
        from ctxtop.clients.claude.user_messages import user_parts

        return [
            part.label
            for record in self.records_at(Transcript(MAIN, path), offset)
            for part in user_parts(table(record.get("message")).get("content"), record)
        ]

    def typed_text(self, prompt: str) -> str:
        from ctxtop.clients.claude.user_messages import typed_text

        return typed_text(prompt)

    def has_settings_of_its_own(self, path: Path) -> bool:
        return finding.COWORK_FOLDER in path.parts or finding.XCODE_FOLDER in path.parts

    def home_variable(self, path: Path) -> tuple[str, Path] | None:
        home = layout.config_dir_of(path)
        has_run = home and any(os.path.exists(home / name) for name in (".claude.json", "sessions"))
        return ("CLAUDE_CONFIG_DIR", home) if home and has_run else None

    def resume_command(self, session_id: str) -> list[str]:
        return ["claude", "--resume", session_id]

    def environment(self, path: Path, context: "Context") -> Environment:
        from ctxtop.clients.claude.environment import ClaudeEnvironment

        return ClaudeEnvironment(path, context)

    def stamp(
        self, path: Path, project: str, model: str, context: "Context", memo: dict[object, Any]
    ) -> object:
        from ctxtop.clients.claude.baseline import stamp

        return stamp(path, project, model, context, memo)

    def running(self, places: Iterable[Path]) -> dict[str, Activity]:
        from ctxtop.clients.claude.processes import running

        return running(places)

    def limits(self, roots: Iterable[Path], context: "Context") -> Iterable[RateLimit]:
        from ctxtop.clients.claude.limits import recorded

        return recorded(context.state_dir, roots) if context.state_dir else ()

    def baseline(self, project: str, models: Iterable[str], version: str, context: "Context") -> Baseline:
        from ctxtop.clients.claude.baseline import baseline

        return baseline(project, models, version, context)
