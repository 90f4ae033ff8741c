"""Replays one recorded session at today's prices, to answer the questions that a plan asks about it."""

from collections.abc import Collection, Iterable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.analysis.levers import LEVERS
from ctxtop.analysis.levers.lever import Effect, PolicyInput
from ctxtop.analysis.recording import Cut, SessionRecording, ThreadRecording
from ctxtop.analysis.replay.priced_thread import PricedThread
from ctxtop.analysis.replay.sweep import Outcome, replay
from ctxtop.changes.change import Pull
from ctxtop.clients.advice import Item
from ctxtop.core.baseline import Baseline, Setting
from ctxtop.core.pricing.table import Prices
from ctxtop.planning.habits import Habits

_NO_EFFECT = Effect()
_STILL_FULL = 0.8
"""A recorded compaction is still forced if the replayed context has this share of the recorded one."""


class Pulls(Struct, frozen=True, cache_hash=True):
    """What one change does to the sessions of one client."""

    client: str
    pulls: tuple[Pull, ...]


class CompactionCount(Struct, frozen=True):
    total: int = 0
    mid_prompt: int = 0


class ThreadReplay:
    """One thread at today's prices. It remembers what each set of changes saves."""

    def __init__(self, facts: PolicyInput, baseline: Baseline, days: Collection[str]) -> None:
        self._facts, self._baseline = facts, baseline
        self.priced = PricedThread.of(facts.thread)
        self.days = [(day, slice(start, end)) for day, start, end in facts.thread.days if day in days]
        """Its turns that are in the range, and that count for no other session."""
        self._items = {(item.kind, item.name): item.blocks for item in facts.thread.notes.items}
        trimmed = ((Item._make(item), keep) for item, keep in baseline.trimmed.items())
        self._in_force = self._effect((*baseline.pulled.items(), *trimmed))
        self._effects: dict[Pulls, Effect | None] = {}
        self._known: dict[frozenset[Pulls], tuple[float, CompactionCount]] = {}
        self.baseline = self._replay(self._in_force)
        self._known[frozenset()] = self._summary(self._in_force, self.baseline)

    def under(self, changes: Iterable[Pulls]) -> tuple[float, CompactionCount]:
        """Return the dollars saved and the compactions made, with these changes on top of the baseline."""
        effects = {change: effect for change in changes if (effect := self.effect_of(change)) is not None}
        if (key := frozenset(effects)) not in self._known:
            together = self._in_force
            for effect in effects.values():
                together |= effect
            self._known[key] = self._summary(together, self._replay(together))
        return self._known[key]

    def effect_of(self, change: Pulls) -> Effect | None:
        """Return what a change adds to the baseline here, or None if it adds nothing."""
        if change not in self._effects:
            baseline = self._baseline
            free = (pull for pull in change.pulls if pull[0] not in baseline.settled)
            effect = self._effect(pull for pull in free if pull not in baseline.pulled.items())
            self._effects[change] = None if effect == _NO_EFFECT else effect
        return self._effects[change]

    def counts(self, turn: int) -> bool:
        """Tell whether a turn is in the range. One that is still to come goes by the last."""
        at = min(turn, len(self.priced.bills)) - 1
        return any(turns.start <= at < turns.stop for _, turns in self.days)

    def spared_usd(self, turns: Iterable[int]) -> float:
        """Price these turns as needless. Each saves only its read, because the next turn would write."""
        bills, removed, prices = self.priced.bills, self.baseline.removed, self.priced.read_prices
        counted = ((turn - 1, bills[turn - 1]) for turn in turns if self.counts(turn))
        return sum(max(0, bill.read - removed[at]) * prices[at] for at, bill in counted if bill)

    @cached_property
    def startup_token_usd(self) -> float:
        """Price one more token in the start-up."""
        return -self._summary(_NO_EFFECT, self._replay(Effect(added=1_000)))[0] / 1_000

    def _replay(self, effect: Effect) -> Outcome:
        return replay(self.priced, effect, wait=effect.edits, regret=True)

    def _effect(self, pulls: Iterable[Pull]) -> Effect:
        effect = Effect()
        for what, setting in pulls:
            if isinstance(what, Item):
                for block in self._items.get(what, ()):
                    effect.cuts.append(Cut(block, int(setting or 0), self.priced.first_turn(block)))
            elif policy := LEVERS[what].policy:
                effect |= policy(self._facts, setting)
            else:
                effect |= _stored_cuts(self._facts.thread, what, setting)
        return effect

    def _summary(self, effect: Effect, outcome: Outcome) -> tuple[float, CompactionCount]:
        saved = sum(outcome.sums(self.priced, turns)[2] for _, turns in self.days)
        interrupts = [mid_prompt for turn, mid_prompt in outcome.compactions.items() if self.counts(turn)]
        thread = self.priced.thread
        for made in (made for made in thread.compactions if self.counts(made.turn)):
            in_prompt = made.turn <= len(thread.turns) and not thread.turns[made.turn - 1].prompted
            # A recorded compaction stays in every replay. If the context no longer fills up there, it
            # stands for one that the mod would make between two prompts.
            moved = effect.between and outcome.removed[made.turn - 2] > (1 - _STILL_FULL) * made.size_before
            interrupts.append(made.automatic and not made.idle and in_prompt and not moved)
        return saved, CompactionCount(len(interrupts), sum(interrupts))


def _stored_cuts(thread: ThreadRecording, lever: str, setting: Setting) -> Effect:
    """Return a lever's stored cuts. For a dial that was not stored, take the next gentler stop."""
    stored = {cuts.setting: cuts for cuts in thread.notes.stored_cuts if cuts.lever == lever}
    if setting not in stored and isinstance(setting, int):
        setting = min((stop for stop in stored if isinstance(stop, int) and stop > setting), default=0)
    found = stored.get(setting)
    return Effect(cuts=found.cuts, unwritten=found.unwritten) if found else Effect()


class ReplayTerms(Struct, frozen=True):
    """All that a session's replays depend on, apart from its recording, the prices and the code."""

    habits: Habits
    baseline: Baseline
    days: tuple[str, ...]
    """The session's days that are in the range."""
    open_for: float | None
    """For how many seconds the session stayed open after its last turn; None if that is unknown."""

    def described(self) -> tuple[object, ...]:
        """Return the terms in a form whose `repr` is the same in every process."""
        habits, baseline = self.habits, self.baseline
        models = sorted(habits.models.items()), sorted(habits.main_families), habits.main_model
        return models, baseline, baseline.cheaper_model, self.days, self.open_for


class SessionReplay:
    """A session's threads in the range. Each public method is a question whose answer can be cached."""

    def __init__(self, recording: SessionRecording, terms: ReplayTerms, prices: Prices) -> None:
        self._days = terms.days
        self._recorded: list[ThreadRecording] = []
        self._threads: list[ThreadReplay] = []
        for thread in (replace(recording.main, open_for=terms.open_for), *recording.threads[1:]):
            if any(day in terms.days for day, *_ in thread.days):
                tariffs = [terms.habits.tariff_now(tariff, thread.main, prices) for tariff in thread.tariffs]
                facts = PolicyInput(replace(thread, tariffs=tariffs), prices, terms.baseline.cheaper_model)
                self._recorded.append(thread)
                self._threads.append(ThreadReplay(facts, terms.baseline, terms.days))

    def baseline(self) -> tuple[float, ...]:
        """Return what today's prices take off the recorded cost, then what the baseline does on each day."""
        repricing, by_day = 0.0, dict.fromkeys(self._days, 0.0)
        for recorded, thread in zip(self._recorded, self._threads, strict=True):
            priced = thread.priced
            repriced = [it.rates for it in recorded.tariffs] != [it.rates for it in priced.thread.tariffs]
            paid = priced.with_tariffs(recorded.tariffs).paid if repriced else priced.paid
            for day, turns in thread.days:
                cheaper = sum(paid[turns]) - sum(priced.paid[turns])
                repricing += cheaper
                by_day[day] += cheaper + thread.baseline.sums(priced, turns)[2]
        return repricing, *by_day.values()

    def under(self, *changes: Pulls) -> tuple[float, ...]:
        """Return the dollars saved beyond the baseline, the compactions, and those of them in mid-prompt."""
        usd, compactions, mid_prompt = 0.0, 0, 0
        for thread in self._threads:
            saved, made = thread.under(changes)
            usd += saved - thread.under(())[0]
            compactions += made.total
            mid_prompt += made.mid_prompt
        return usd, compactions, mid_prompt

    def cuts(self, change: Pulls) -> tuple[float, ...]:
        """Count the blocks that a change cuts."""
        effects = ((thread, thread.effect_of(change)) for thread in self._threads)
        return (sum(thread.counts(cut.turn) for thread, effect in effects if effect for cut in effect.cuts),)

    def spared_usd(self, rule: str) -> tuple[float, ...]:
        """Price the turns that a rule's instruction would have spared."""
        needless = ((it, it.priced.thread.notes.needless_turns.get(rule, ())) for it in self._threads)
        return (sum(thread.spared_usd(turns) for thread, turns in needless),)

    def startup_token_usd(self) -> tuple[float, ...]:
        """Price one more token in the start-up."""
        return (sum(thread.startup_token_usd for thread in self._threads),)
