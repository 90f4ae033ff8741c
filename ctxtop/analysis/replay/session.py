"""Replays every thread of one session under any levers, and sums the figures over parts of it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from ctxtop.analysis.levers import cuts_of, policies_of
from ctxtop.analysis.levers.lever import CutInput, Effect, PolicyInput
from ctxtop.analysis.recording import ThreadRecording
from ctxtop.analysis.replay.priced_thread import PricedThread
from ctxtop.analysis.replay.sweep import Outcome, replay
from ctxtop.core.baseline import Baseline, Setting
from ctxtop.core.model import Saving, Session
from ctxtop.core.pricing.table import Prices
from ctxtop.core.settings import Settings


class ThreadOutcomes(Struct, frozen=True):
    """Three replays of one thread under the same levers."""

    at_once: Outcome
    """Each edit is made as soon as it is due."""
    waiting: Outcome
    """An edit of what has been sent waits for a turn that writes the cache anyway."""
    expected: Outcome | None = None
    """Like `waiting`, but on top of the baseline, and with the model going back for some of what was cut."""


class Replayer:
    """Prices levers for a session. Its recordings say in which part, such as a day, each turn counts."""

    def __init__(
        self, session: Session, settings: Settings, recordings: Sequence[ThreadRecording], baseline: Baseline
    ) -> None:
        self.threads = [PricedThread.of(recording) for recording in recordings]
        prices = Prices(settings)
        self._blocks = [CutInput(session, thread, settings) for thread in session.threads]
        self._facts = [PolicyInput(priced.thread, prices, baseline.cheaper_model) for priced in self.threads]
        self._baseline = baseline
        self._replayed: dict[object, Outcome] = {}
        self._sums: dict[tuple[int, int], tuple[int, float, float]] = {}
        self.parts: dict[str, list[tuple[int, slice]]] = {}
        """Each part's stretches, as a thread's position and a slice of its turns."""
        for position, priced in enumerate(self.threads):
            for part, start, end in priced.thread.days:
                self.parts.setdefault(part, []).append((position, slice(start, end)))
        self._in_force = [self._effect(at, baseline.pulled) for at in range(len(self.threads))]
        self._unchanged = [self._expected(at, Effect()) for at in range(len(self.threads))]

    @property
    def baseline_compacts(self) -> bool:
        return any(effect.compacts for effect in self._in_force)

    def run(self, pulled: Mapping[str, Setting], expect: bool = True) -> list[ThreadOutcomes]:
        """Replay these levers together."""
        in_force, settled = self._baseline.pulled, self._baseline.settled
        free = {n: at for n, at in pulled.items() if n not in settled and (n, at) not in in_force.items()}
        outcomes = []
        for at in range(len(self.threads)):
            effect = self._effect(at, pulled)
            at_once = self._replay(at, effect, wait=False)
            waiting = self._replay(at, effect, wait=True) if effect.edits else at_once
            added = effect if len(free) == len(pulled) else self._effect(at, free)
            outcomes.append(ThreadOutcomes(at_once, waiting, self._expected(at, added) if expect else None))
        return outcomes

    def saving(self, outcomes: Sequence[ThreadOutcomes], part: str) -> Saving:
        token_turns, gross, eager, net, expected, priced = 0, 0.0, 0.0, 0.0, 0.0, False
        for at, turns in self.parts.get(part, ()):
            own = outcomes[at]
            priced = priced or any(self.threads[at].bills[turns])
            removed, carried, saved = self._sum(at, own.at_once, turns)
            token_turns, gross, eager = token_turns + removed, gross + carried, eager + saved
            net += saved if own.waiting is own.at_once else self._sum(at, own.waiting, turns)[2]
            if own.expected and own.expected is not self._unchanged[at]:
                expected += (
                    self._sum(at, own.expected, turns)[2] - self._sum(at, self._unchanged[at], turns)[2]
                )
        if not priced:
            return Saving(token_turns, None, None, None)
        return Saving(token_turns, gross, eager, net, expected if outcomes[0].expected else None)

    def _effect(self, at: int, pulled: Mapping[str, Setting]) -> Effect:
        return cuts_of(self._blocks[at], pulled) | policies_of(self._facts[at], pulled)

    def _expected(self, at: int, added: Effect) -> Outcome:
        effect = self._in_force[at] | added
        return self._replay(at, effect, effect.edits, regret=any(cut.regret for cut in effect.cuts))

    def _replay(self, at: int, effect: Effect, wait: bool, regret: bool = False) -> Outcome:
        """Replay each distinct effect once. In most threads most levers find nothing, so effects repeat."""
        key = at, effect.key, wait, regret
        if (known := self._replayed.get(key)) is None:
            known = self._replayed[key] = replay(self.threads[at], effect, wait=wait, regret=regret)
        return known

    def _sum(self, at: int, outcome: Outcome, turns: slice) -> tuple[int, float, float]:
        if (known := self._sums.get((id(outcome), turns.start))) is None:
            known = self._sums[id(outcome), turns.start] = outcome.sums(self.threads[at], turns)
        return known
