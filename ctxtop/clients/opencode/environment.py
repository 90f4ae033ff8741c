"""An opencode session's window and compaction point, its instruction files, and its subagents."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ctxtop.clients.base import MAIN, Environment
from ctxtop.clients.opencode import settings
from ctxtop.clients.opencode.activity import activity_of
from ctxtop.clients.opencode.database import is_v2, open_database
from ctxtop.clients.opencode.settings import ModelLimits, OpencodeSettings
from ctxtop.clients.parts import instruction_part
from ctxtop.clients.reading import Decoder
from ctxtop.clients.records import AgentNote, Evidence, Part
from ctxtop.clients.settings_files import read_text
from ctxtop.core.context import Context
from ctxtop.core.model import Window

_USUAL_WINDOW = 200_000
_MAX_OVERSHOOT = 1.25
"""opencode looks at the size after each request, so the last one before a compaction can pass the point."""
_SUBAGENT_TITLE = re.compile(r"(.*) \(@(\S+) subagent\)")


class OpencodeEnvironment(Environment):
    def __init__(self, path: Path, context: Context) -> None:
        self._path, self._context = path, context
        self._settings = OpencodeSettings({}, [])
        self._project = self._title = ""
        self._is_v2 = False
        self._limits: dict[str, ModelLimits] = {}

    def refresh(self, main: Decoder) -> bool:
        before = (self._settings, self._title, self._is_v2)
        self._project, self._title, self._is_v2 = main.project, main.title, is_v2(main.version)
        self._settings = settings.effective_settings(self._context.environ, main.project)
        self.notices = self._settings.problems
        if changed := before != (self._settings, self._title, self._is_v2):
            self._limits.clear()
        return changed

    def window(self, model: str, seen: Evidence) -> Window:
        if model not in self._limits:
            self._limits[model] = settings.model_limits(
                model, self._settings, self._context.environ, self._path.parent
            )
        limits = self._limits[model]
        source = "opencode settings" if self._settings.limits(model).context else "opencode's catalogue"
        if own := self._context.settings.window:
            limits, source = ModelLimits(own, 0, limits.output), "your setting"
        elif not limits.context:
            info = self._context.prices.model(model)
            limits = replace(limits, context=info.window if info else _USUAL_WINDOW)
            source = "model table" if info else "guess"
        if not own and seen.peak > limits.window * _MAX_OVERSHOOT:
            limits = replace(limits, input=0)  # the session ran before that limit was set
        if not own and seen.peak > limits.context:
            return Window(seen.peak, seen.peak, None, "observed prompt")
        return Window(
            limits.context, limits.window, self._settings.compaction_point(limits, self._is_v2), source
        )

    def agent_note(self, path: Path) -> AgentNote:
        with suppress(OSError), open_database(path.parent) as database:
            if session := database.session(path.name):
                titled = _SUBAGENT_TITLE.fullmatch(session.title)
                return AgentNote(
                    agent_type=titled[2] if titled else "",
                    finished=bool(session.messages)
                    and activity_of(database, session).waiting_for == "prompt",
                    parent=MAIN if session.parent == self._path.name else session.parent,
                )
        return AgentNote()

    def instructions(self) -> list[Part]:
        """Return the instruction files on disk, since 1.x stores none. It prefers AGENTS.md to CLAUDE.md."""
        if not self._context.environ:
            return []
        texts = {}
        for name in ("AGENTS.md", "CLAUDE.md"):
            files = (folder / name for folder in settings.searched_folders(self._project))
            if texts := {file: words for file in files if (words := read_text(file))}:
                break
        own = settings.config_folder(self._context.environ) / "AGENTS.md"
        texts = {own: read_text(own), **texts}
        return [instruction_part(str(file), words, self._project) for file, words in texts.items() if words]
