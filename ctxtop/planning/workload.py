"""The recorded sessions in a range, over which any set of levers can be replayed.

A session is replayed only for a question that the cache cannot answer. The first sessions to be replayed
stay in memory. On a large history the rest go through worker processes, so memory does not grow with it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import fsum

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.analysis.levers.cache_ttl import SECONDS
from ctxtop.analysis.recording import SessionRecording, Tariff
from ctxtop.changes.catalog import present_baseline
from ctxtop.clients.registry import CLIENTS
from ctxtop.core.baseline import Baseline
from ctxtop.core.context import Context
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger.totals import Spent, totals_of
from ctxtop.planning.habits import LATELY_SECONDS, Habits, habits_of
from ctxtop.planning.session_replay import CompactionCount, Pulls, ReplayTerms, SessionReplay
from ctxtop.store.gaps import gaps_in
from ctxtop.store.replay_cache import Answers, ReplayCache, digest
from ctxtop.store.scan import ScanResult
from ctxtop.store.scan_job import Stamps
from ctxtop.store.stored_session import StoredSession, decoded_recording, in_scope
from ctxtop.store.summary import Scope
from ctxtop.store.workers import each

_MAX_RESIDENT_BYTES = 600_000
"""The bytes of compressed recordings that stay in memory. That is about 15,000 turns, which take 25 MB."""
_TRANSCRIPT_BYTES_PER_BYTE = 10
"""Replaying one byte of a compressed recording takes about as long as analysing so many of a transcript."""


class _Question(Struct, frozen=True):
    """A call of a method of `SessionReplay`."""

    method: Callable[..., tuple[float, ...]]
    arguments: tuple[object, ...] = ()

    def key(self) -> bytes:
        return digest(self.method.__name__, self.arguments)


class _Outline(Struct, frozen=True):
    """What is needed of a recording in order to settle the terms of its replay."""

    stored: StoredSession
    spent: list[Spent]
    project: str
    started: float
    ended: float
    last_tariff: Tariff | None
    open_for: float | None
    days: set[str]


class _Replayable(Struct, eq=False):
    """A session with the answers that are known so far, and with its replay if that stays in memory."""

    compressed_recording: bytes
    terms: ReplayTerms
    answers: Answers
    resident: SessionReplay | None = None

    def load(self, prices: Prices) -> SessionReplay:
        recording = decoded_recording(self.compressed_recording)
        assert recording is not None
        return SessionReplay(recording, self.terms, prices)


class Workload:
    """The sessions of a range, under the baseline: the models, client and settings that the user has now."""

    def __init__(self, survey: ScanResult, scope: Scope, context: Context, now: float) -> None:
        self.scope, self.context = scope, context
        self.habits: dict[str, Habits] = {}
        self.baselines: dict[str, Baseline] = {}
        """For each client, the baseline of its newest session."""
        self.cache = ReplayCache(survey.history)
        self._sessions: dict[str, list[_Replayable]] = {}
        self._resident_bytes = 0

        everything = list(in_scope(survey.records, scope))
        in_range = [(stored, spent) for stored, spent in everything if can_be_changed(stored)]
        self.unchangeable = len(everything) - len(in_range)
        """The number of sessions that the user's settings do not reach."""
        outlines = [_outline(it, spent, recording) for it, spent in in_range if (recording := it.recording())]
        self.sessions, self.left_out = len(outlines), len(in_range) - len(outlines)
        rows = [row for outline in outlines for row in outline.spent]
        self.totals, self.days = totals_of(rows), sorted({row.day for row in rows})
        self.gaps = gaps_in(scope, survey.gaps, (outline.stored for outline in outlines))
        outlines.sort(key=lambda outline: outline.ended)
        for client in dict.fromkeys(outline.stored.summary.client for outline in outlines):
            self._add(client, [it for it in outlines if it.stored.summary.client == client], now)

        self.repricing_usd = 0.0
        """How much less the recorded turns cost at the models and prices of today."""
        self.baseline_by_day: dict[tuple[str, str], float] = defaultdict(float)
        """The baseline of each client on each day."""
        for outline in outlines:
            for row in outline.spent:
                self.baseline_by_day[outline.stored.summary.client, row.day] += row.cost_usd or 0
        for client, sessions in self._sessions.items():
            answers = self._ask(client, _Question(SessionReplay.baseline), _Question(SessionReplay.under))
            for session, (repricing, *by_day) in zip(sessions, answers, strict=True):
                self.repricing_usd += repricing
                for day, usd in zip(session.terms.days, by_day, strict=True):
                    self.baseline_by_day[client, day] -= usd

    @property
    def baseline_usd(self) -> float | None:
        return None if self.totals.cost_usd is None else sum(self.baseline_by_day.values())

    def prepare(self, trials: Sequence[Sequence[Pulls]]) -> None:
        """Replay several sets of changes in one pass over the sessions, ahead of asking about each."""
        for client in self._sessions if trials else ():
            self._ask(client, *(_under(client, changes) for changes in trials))

    def saved(self, changes: Sequence[Pulls]) -> float:
        """Return what these changes save together, beyond the baseline."""
        return fsum(answer[0] for answer in self._answers_under(changes))

    def compactions(self, changes: Sequence[Pulls]) -> CompactionCount:
        answers = self._answers_under(changes)
        return CompactionCount(round(sum(it[1] for it in answers)), round(sum(it[2] for it in answers)))

    def cuts(self, change: Pulls) -> int:
        """Count the blocks in the range that a change cuts."""
        return round(sum(it[0] for it in self._ask(change.client, _Question(SessionReplay.cuts, (change,)))))

    def instruction_usd(self, client: str, rules: Sequence[str]) -> tuple[float, dict[str, float]]:
        """Return the price of one more start-up token, and what each rule's instruction would spare."""
        token = _Question(SessionReplay.startup_token_usd)
        spared = {rule: _Question(SessionReplay.spared_usd, (rule,)) for rule in rules}
        token_usd = fsum(answer[0] for answer in self._ask(client, token, *spared.values()))
        return token_usd, {rule: fsum(it[0] for it in self._ask(client, one)) for rule, one in spared.items()}

    def _answers_under(self, changes: Sequence[Pulls]) -> list[tuple[float, ...]]:
        return [answer for client in self._sessions for answer in self._ask(client, _under(client, changes))]

    def _ask(self, client: str, first: _Question, *others: _Question) -> list[tuple[float, ...]]:
        """Have all these questions answered, and return each session's answer to the first."""
        questions, prices = {it.key(): it for it in (first, *others)}, self.context.prices
        elsewhere = []
        for session in self._sessions[client]:
            if session.answers.keys() >= questions.keys():
                continue
            if session.resident is None and self._resident_bytes < _MAX_RESIDENT_BYTES:
                session.resident = session.load(prices)
                self._resident_bytes += len(session.compressed_recording)
            if session.resident is None:
                elsewhere.append(session)
            else:
                session.answers.update(_answer(questions, prices, session))
        size = sum(len(session.compressed_recording) for session in elsewhere) * _TRANSCRIPT_BYTES_PER_BYTE
        for session, answers in each(partial(_answer, questions, prices), elsewhere, size):
            answers = answers or _answer(questions, prices, session)  # if the worker died
            session.answers.update((key, answers[key]) for key in questions if key in answers)
        key = first.key()
        return [session.answers[key] for session in self._sessions[client]]

    def _add(self, client: str, outlines: Sequence[_Outline], now: float) -> None:
        """Settle the terms of one client's sessions, which are given oldest first."""
        prices, stamp = self.context.prices, Stamps(self.context).analysis
        latest = (it.stored.recording() for it in outlines if it.ended >= outlines[-1].ended - LATELY_SECONDS)
        self.habits[client] = habits = habits_of(filter(None, latest), prices, now)
        baselines: dict[tuple[str, str], Baseline] = {}
        starts: dict[str, list[float]] = defaultdict(list)
        for outline in sorted(outlines, key=lambda outline: outline.started):
            starts[outline.project].append(outline.started)
        self._sessions[client] = []
        for outline in outlines:
            last = habits.tariff_now(outline.last_tariff, True, prices) if outline.last_tariff else None
            if (key := (outline.project, last.model if last else "")) not in baselines:
                baselines[key] = _baseline(client, *key, habits, self.context)
            self.baselines[client] = baselines[key]
            days = tuple(sorted(outline.days.intersection(self.days)))
            terms = ReplayTerms(habits, baselines[key], days, _open_for(outline, starts[outline.project]))
            recording = outline.stored.compressed_recording
            answers = self.cache.answers(digest(stamp, terms.described(), data=recording))
            self._sessions[client].append(_Replayable(recording, terms, answers))


def can_be_changed(stored: StoredSession) -> bool:
    """Tell whether a change to the user's settings reaches sessions like this one."""
    return not CLIENTS[stored.summary.client].has_settings_of_its_own(stored.summary.path)


def _under(client: str, changes: Iterable[Pulls]) -> _Question:
    return _Question(SessionReplay.under, tuple(change for change in changes if change.client == client))


def _answer(questions: Mapping[bytes, _Question], prices: Prices, session: _Replayable) -> Answers:
    replay = session.resident or session.load(prices)
    unanswered = {key: question for key, question in questions.items() if key not in session.answers}
    return {key: question.method(replay, *question.arguments) for key, question in unanswered.items()}


def _outline(stored: StoredSession, spent: list[Spent], recording: SessionRecording) -> _Outline:
    main = recording.main
    last = main.tariffs[main.turns[-1].tariff] if main.turns else None
    days = {day for thread in recording.threads for day, *_ in thread.days}
    started, ended = recording.started, recording.ended
    return _Outline(stored, spent, recording.project, started, ended, last, main.open_for, days)


def _open_for(session: _Outline, starts: Sequence[float]) -> float | None:
    """Assume that a session was cleared or closed when the next one of its project started."""
    following = bisect_right(starts, session.ended)
    if session.open_for is not None or following == len(starts):
        return session.open_for
    return starts[following] - session.ended


def _baseline(client: str, project: str, model: str, habits: Habits, context: Context) -> Baseline:
    """Return what the settings put in force, and what the user's latest sessions show to be in force."""
    baseline = present_baseline(client, project, model, habits.version, context)
    pulled = {name: at for name, at in baseline.pulled.items() if name not in baseline.after_update}
    for lifetime, seconds in SECONDS.items():
        if habits.ttl == seconds:
            pulled.setdefault("cache-ttl", lifetime)
    if habits.idle_compaction:
        pulled["warm-compaction"] = None
    return replace(baseline, pulled=pulled)
