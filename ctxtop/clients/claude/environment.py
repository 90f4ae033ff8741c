"""What a session depends on apart from its transcripts: settings, the status line's record, and notes."""

from collections.abc import Sequence
from functools import partial
from math import inf
from pathlib import Path

from ctxtop.clients.base import Environment
from ctxtop.clients.claude import instructions, layout
from ctxtop.clients.claude.decoder import ClaudeDecoder
from ctxtop.clients.claude.launches import start_of_process
from ctxtop.clients.claude.processes import running
from ctxtop.clients.claude.settings import ClientSettings
from ctxtop.clients.claude.status import read_status
from ctxtop.clients.claude.window import resolve_window
from ctxtop.clients.fields import label, text
from ctxtop.clients.parts import instruction_part
from ctxtop.clients.reading import Decoder
from ctxtop.clients.records import AgentNote, Evidence, Part
from ctxtop.core.change_log import LoggedChange, as_of, read_log
from ctxtop.core.context import Context
from ctxtop.core.model import Window


class ClaudeEnvironment(Environment):
    def __init__(self, path: Path, context: Context) -> None:
        self.launches: Sequence[tuple[float, float]] = ()
        self._path, self._context, self._project = path, context, ""
        self._config_dir = layout.config_dir_of(path)
        self._log: list[LoggedChange] = []
        self._settings = ClientSettings(None, "", {})

    def refresh(self, main: Decoder) -> bool:
        before = (vars(self._settings), self.status, self._log, self.launches)
        state_dir = self._context.state_dir
        self._project, self._log = main.project, read_log(state_dir)
        self.launches = self._find_launches(main) if isinstance(main, ClaudeDecoder) else ()
        self._settings = self._settings_at(self.launches[-1][1] if self.launches else inf)
        self.status = read_status(state_dir, self._path.stem) if state_dir else None
        self.notices = self._settings.problems
        return before != (vars(self._settings), self.status, self._log, self.launches)

    def window(self, model: str, seen: Evidence) -> Window:
        """Return the window that the thread's latest process started with."""
        so_far = [launch for launch in self.launches if launch[0] <= (seen.ended or inf)]
        launches = so_far or self.launches[:1]
        is_latest = len(launches) == len(self.launches)
        settings = self._settings if is_latest or not self._log else self._settings_at(launches[-1][1])
        resumed = launches[-1][0] if len(launches) > 1 else None
        return resolve_window(model, seen, self._context, settings, self.status, resumed)

    def agent_note(self, path: Path) -> AgentNote:
        note = layout.agent_note(path)
        return AgentNote(
            label(text(note.get("agentType"))),
            label(text(note.get("description"))),
            text(note.get("toolUseId")),
            # Clients that write `requestShape` also write `finished`, but only once it is true.
            note.get("finished") is True if "finished" in note or "requestShape" in note else None,
        )

    def instructions(self) -> list[Part]:
        files = instructions.on_disk(self._project, self._config_dir)
        return [instruction_part(*file, self._project) for file in files]

    def _settings_at(self, time: float) -> ClientSettings:
        """Return today's settings, without what `ctxtop setup` has changed since this time."""
        folder = str(self._config_dir) if self._config_dir else None
        as_then = partial(as_of, time, log=self._log) if self._log else None
        return ClientSettings(folder, self._project, self._context.environ, as_then)

    def _find_launches(self, main: ClaudeDecoder) -> list[tuple[float, float]]:
        """Return the first row's time and the start of each process.

        Looking beyond the transcript takes time, and is done only if `ctxtop setup` has changed something.
        """
        found = main.launches.found
        if not self._log:
            return [(launch.first_row, launch.started) for launch in found]
        launches = [(launch.first_row, start_of_process(launch, self._path.parent)) for launch in found]
        process = running([self._path]).get(self._path.stem)
        started = process.started if process else None
        if started and launches:
            if started <= launches[-1][0]:
                launches[-1] = (launches[-1][0], started)
            else:
                launches.append((started, started))
        return launches
