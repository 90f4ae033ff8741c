"""Read a session's transcripts as they grow, and freeze them into a `Session` on request."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ctxtop.clients.reading import Replaced
from ctxtop.clients.registry import client_of
from ctxtop.core.baseline import Baseline
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError, message, public
from ctxtop.core.model import Diagnostics, GivenTitle, Request, Session, Thread
from ctxtop.ledger.snapshot import SnapshotBuilder
from ctxtop.ledger.transcript import TranscriptLedger


class SessionLedger:
    def __init__(self, path: Path, context: Context) -> None:
        self.path, self.client, self._context = path, client_of(path), context
        self._start_over()

    @property
    def total_bytes(self) -> int:
        return sum(source.reader.size for source in self._sources.values())

    @property
    def behind(self) -> int:
        """The number of bytes that have not been read yet."""
        return self.total_bytes - sum(source.reader.position for source in self._sources.values())

    def advance(self, max_bytes: int | None = None) -> bool:
        """Read what is new, the main transcript first, and return whether a snapshot would differ."""
        try:
            changed = self._read(max_bytes)
        except Replaced:
            self._start_over()
            changed = True
            # Should it be replaced again meanwhile, the next call finds that out.
            with suppress(Replaced):
                self._read(max_bytes)
        return self._snapshots.refresh(self._sources.values()) or changed

    def problem(self) -> str | None:
        """Return why what has been read is not a transcript, or None if it is one."""
        return self._main.reader.problem()

    def snapshot(self) -> Session:
        sources = sorted(self._sources.values(), key=lambda source: (source is not self._main, source.path))
        decoder = self._main.reader.decoder
        threads, side_requests, totals = self._snapshots.freeze(sources)
        title = decoder.title
        unknown = sum((source.reader.decoder.unknown for source in sources), Counter[str]())
        unread = [source.reader.unread_bytes for source in sources]
        diagnostics = Diagnostics(
            skipped_lines=sum(source.reader.skipped_lines for source in sources),
            unknown_records=dict(sorted(unknown.items())),
            unknown_models=self._unknown_models(threads, side_requests),
            notices=(
                *(notice for source in sources for notice in source.reader.notices()),
                *self._snapshots.environment.notices,
            ),
            partial_files=sum(source.reader.partial for source in sources),
            unread_bytes=None if None in unread else sum(filter(None, unread)),
        )
        return Session(
            id=self.client.session_id(self.path),
            path=self.path,
            project=decoder.project,
            title=title or threads[0].title,
            branch=decoder.branch,
            version=decoder.version,
            threads=threads,
            side_requests=side_requests,
            totals=totals,
            diagnostics=diagnostics,
            status=self._snapshots.environment.status,
            given_title=GivenTitle(title),
            baseline=self._baseline(threads),
        )

    def _start_over(self) -> None:
        self._main = TranscriptLedger(
            self.client.transcripts(self.path)[0], self.client, self._context.prices
        )
        self._baselined: tuple[object, Baseline] = (None, Baseline())
        self._sources = {self._main.path: self._main}
        self._snapshots = SnapshotBuilder(self._main, self.client, self._context)

    def _unknown_models(self, threads: Sequence[Thread], side_requests: Sequence[Request]) -> tuple[str, ...]:
        """Return the models that have no price, unless the client has recorded what their requests cost."""
        models = {model for thread in threads for model in thread.windows}
        models |= {usage.model for request in side_requests for usage in request.usages}
        unknown = {model for model in models if model and not self._context.prices.rates(model, None)}
        if unknown:
            requests = [*(turn.request for thread in threads for turn in thread.turns), *side_requests]
            usages = [usage for request in requests for usage in request.usages]
            recorded = {usage.model for usage in usages if usage.recorded_usd is not None}
            unknown -= recorded - {usage.model for usage in usages if usage.recorded_usd is None}
        return tuple(sorted(unknown))

    def _baseline(self, threads: Sequence[Thread]) -> Baseline:
        decoder, last = self._main.reader.decoder, threads[0].turns[-1:]
        models = dict.fromkeys([*(turn.model for turn in last), *(m for t in threads for m in t.windows)])
        key = (decoder.project, decoder.version, *models, self._snapshots.changes)
        if self._baselined[0] != key:
            self._baselined = (
                key,
                self.client.baseline(decoder.project, models, decoder.version, self._context),
            )
        return self._baselined[1]

    def _read(self, budget: int | None) -> bool:
        known = {source.transcript.thread for source in self._sources.values()}
        for transcript in self.client.transcripts(self.path):
            if transcript.path not in self._sources:
                if transcript.thread and transcript.thread in known:
                    raise Replaced  # the thread goes on in another file
                self._sources[transcript.path] = TranscriptLedger(
                    transcript, self.client, self._context.prices, self._main.reader
                )
        changed = False
        for source in self._sources.values():
            error = source.reader.error
            read = source.advance(budget)
            budget = None if budget is None else budget - read
            changed |= read > 0 or source.reader.error != error
        return changed


def read_session(path: Path, context: Context) -> Session:
    """Read a whole session once. Raises UserError if the path is not a transcript."""
    if os.path.exists(path) and not os.path.isfile(path):
        kind = public("a folder" if path.is_dir() else "no plain file")
        raise UserError(message("{file} is not a transcript: it is {kind}", file=path, kind=kind))
    ledger = SessionLedger(path, context)
    ledger.advance()
    if problem := ledger.problem():
        raise UserError(problem)
    return ledger.snapshot()
