"""The part of the `Client` protocol that is the same for all files of JSON lines. An offset is a byte's."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from ctxtop.clients.base import Client, Files, LineFinder, Problems, SessionFile, Transcript, Watched
from ctxtop.clients.fields import Record, moment, table
from ctxtop.clients.jsonl.tail import COMPRESSED, MAX_LINE_BYTES, open_transcript
from ctxtop.clients.reading import Decoder, Reader
from ctxtop.core.files import open_shared
from ctxtop.core.model import locate

if TYPE_CHECKING:
    from ctxtop.clients.jsonl.reader import LineDecoder
    from ctxtop.clients.records import Part

_SEARCH_CHUNK_BYTES = 2**18
_LAST_RECORDS_BYTES = 2**15
_TIMESTAMP = re.compile(rb'"timestamp": ?"([0-9TZ:.+-]{19,40})"')


class JsonlClient(Client):
    suffixes: tuple[str, ...] = (".jsonl",)
    watched_folders: Sequence[str] = ()
    """The folders within the client's own folder that change while a session runs."""

    @abstractmethod
    def group_files(self, files: Files, passed_over: list[str]) -> dict[str, Files]:
        """Group files by the path of their session's main transcript, which comes first in each group."""

    @abstractmethod
    def decoder(self, transcript: Transcript, main: Decoder | None = None) -> "LineDecoder":
        """Return a new decoder. A subagent's is given that of the main transcript."""

    @abstractmethod
    def parts(self, record: Record) -> "Sequence[Part]":
        """Return what one record puts into the context, in the same order as a decoder does."""

    def find_sessions(self, files: Files, problems: Problems) -> Iterable[SessionFile]:
        return [self._session_file(*group) for group in self.group_files(files, problems.passed_over).items()]

    def is_session(self, path: Path) -> bool:
        try:
            return super().is_session(path) and bool(self.group_files([(str(path), os.stat(path))], []))
        except OSError:
            return False

    def to_watch(self, root: str) -> Watched | None:
        folders = {name: os.path.join(root, name) for name in self.watched_folders}
        present = [name for name, folder in folders.items() if os.path.isdir(folder)]
        return Watched(tuple(folders.values())) if self.session_folders(present) else None

    def changed_sessions(self, file: Path) -> Iterable[Path]:
        main = self.owner_of(file)
        return [main] if main.suffix == ".jsonl" else []

    def reader(self, transcript: Transcript, main: Reader | None = None) -> Reader:
        from ctxtop.clients.jsonl.reader import JsonlReader

        return JsonlReader(transcript, self.decoder(transcript, main.decoder if main else None), self.title)

    def parts_at(self, transcript: Transcript, offset: int) -> "Sequence[Part]":
        return [part for record in self.records_at(transcript, offset) for part in self.parts(record)]

    def records_at(self, transcript: Transcript, offset: int) -> list[Record]:
        """Return the record whose line starts at an offset. A damaged line may hold none, or several."""
        path, start = locate(transcript.earlier, transcript.path, offset)
        try:
            with open_transcript(path) as file:
                file.seek(start)
                return _records_in(file.readline(MAX_LINE_BYTES))
        except OSError:
            return []

    def search(self, transcript: Transcript, find: LineFinder) -> "Iterator[tuple[int, Sequence[Part]]]":
        files: list[tuple[Path, int | None]] = [(piece.path, piece.size) for piece in transcript.earlier]
        base = 0
        for path, size in [*files, (transcript.path, None)]:
            with suppress(FileNotFoundError, PermissionError):  # the walk reports those that matter
                for offset, line in _found_lines(path, size, find):
                    yield base + offset, [part for record in _records_in(line) for part in self.parts(record)]
            base += size or 0

    def last_time(self, session: SessionFile) -> float:
        """Return the latest timestamp near the end of the file, since copying a file changes its own time."""
        if session.path.name.endswith(COMPRESSED):
            return session.modified
        with suppress(OSError), open_shared(session.path) as file:
            file.seek(max(session.main_size - _LAST_RECORDS_BYTES, 0))
            times = _TIMESTAMP.findall(file.read(_LAST_RECORDS_BYTES))
            return moment(max(times, default=b"").decode()) or session.modified
        return 0

    def _session_file(self, main: str, files: Files) -> SessionFile:
        path, stats = Path(main), [stat for _, stat in files]
        return SessionFile(
            path=path,
            id=self.session_id(path),
            client=self.name,
            modified=max([stat.st_mtime for stat in stats]),
            size=sum([stat.st_size for stat in stats]),
            main_size=stats[0].st_size,
            signature=" ".join([f"{s.st_size}:{s.st_mtime_ns}:{s.st_ino}:{s.st_mode}" for s in stats]),
        )


def _records_in(line: bytes) -> list[Record]:
    try:
        return [table(orjson.loads(line))]
    except orjson.JSONDecodeError:
        from ctxtop.clients.jsonl.salvage import salvage

        return salvage(line).records


def _found_lines(path: Path, size: int | None, find: LineFinder) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and text of each line that `find` picks and that starts within `size` bytes."""
    with open_transcript(path) as file:
        base = 0
        while (size is None or base < size) and (chunk := file.read(_SEARCH_CHUNK_BYTES) + file.readline()):
            for start, end in find(chunk):
                if size is None or base + start < size:
                    yield base + start, chunk[start:end]
            base += len(chunk)
