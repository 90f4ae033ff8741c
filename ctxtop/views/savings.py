"""What each lever, each tier and any chosen set of levers would have saved in one session."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import mul
from typing import Annotated

from msgspec import Struct

from ctxtop.analysis.levers import LEVERS, TIERS, setting_of
from ctxtop.analysis.recording import ThreadRecording, record_threads
from ctxtop.analysis.replay.priced_thread import PricedThread
from ctxtop.analysis.replay.session import Replayer, ThreadOutcomes
from ctxtop.analysis.replay.sweep import Outcome
from ctxtop.analysis.replay.undone import with_tokens
from ctxtop.changes.catalog import baseline_of, change_for, how_to, risk_of
from ctxtop.core.baseline import RISK_WORDS, Setting
from ctxtop.core.model import CATEGORIES, Risk, Saving, Session, Thread
from ctxtop.core.settings import Settings
from ctxtop.draw.units import about_dollars
from ctxtop.ledger.totals import add_known, requests_of

A_CENT = 0.01
ASK_THE_PLAN = "`ctxtop plan` says whether it pays over all your sessions."

Recommended = Mapping[tuple[str, str, Setting], bool]
"""Whether a lever pays or loses over the user's history, for each client, lever and setting that it shows."""
NO_HISTORY: Recommended = {}

_RESULTS = CATEGORIES.index("tool_result")
_WHOLE = ""


class Priced(Struct, frozen=True):
    saving: Saving
    share: float | None
    """`usd` as a share of the recorded cost."""

    @property
    def usd(self) -> float | None:
        """Return the one figure to show: the expected saving, or the net saving of a tier."""
        return self.saving.usd


class LeverSaving(Priced, frozen=True):
    lever: Annotated[str, "own"]
    setting: Annotated[Setting, "own"]
    client: Annotated[str, "own"]
    supported: bool | None = None
    """Whether it pays or loses over the user's history; None if the history does not tell."""

    @property
    def title(self) -> str:
        return LEVERS[self.lever].title(self.setting)

    @property
    def risk(self) -> Risk:
        return risk_of(self.client, self.lever, self.setting)

    @property
    def price_words(self) -> str:
        """Say what it costs in quality. "No risk" could be read as a promise about the money."""
        return "the model loses nothing" if LEVERS[self.lever].lossless else RISK_WORDS[self.risk]

    @property
    def command(self) -> str | None:
        """Return the command or the line that pulls it, or None if no setting does."""
        change = change_for(self.client, self.lever, self.setting)
        return change.command if change else None

    @property
    def pays(self) -> bool:
        """Tell whether the user can pull it, and it would have saved money in this session."""
        return (self.saving.expected_usd or 0) >= A_CENT and self.command is not None

    @property
    def recommended(self) -> bool:
        """Tell whether to advise it. A setting holds for every session, so one session is not enough."""
        return self.pays and self.supported is True

    @property
    def how(self) -> str:
        """Say what to do about it. This names a command only if the lever is recommended."""
        if self.saving.loses:
            return "Leave it: here it loses money."
        if self.command is None or self.recommended:
            return how_to(self.client, self.lever, self.setting)
        if self.supported is False:
            return "Leave it: over all your sessions it would lose money."
        return f"The figure is for this session only. {ASK_THE_PLAN}"


class TierSaving(Priced, frozen=True):
    tier: Annotated[str, "own"]

    @property
    def levers(self) -> tuple[str, ...]:
        return tuple(TIERS[self.tier])


class CombinedSaving(Priced, frozen=True):
    """What some levers would have saved together."""

    removed: Mapping[str, Sequence[int]]
    """For each thread's id, the tokens gone from each turn when acting at once. Turn `n` is at `n - 1`."""
    setbacks: tuple[str, ...]
    """A sentence for each lever without which the others would save more."""


class Savings(Struct, frozen=True):
    levers: tuple[LeverSaving, ...]
    """Each lever alone, the best expected saving first. With no price, the order is by token-turns."""
    tiers: tuple[TierSaving, ...]
    cost_usd: float | None
    token_turns: int
    """The sum of the contexts of all turns."""
    result_token_turns: int
    guard: Saving | None
    """What the guard did save; None if it cut nothing."""

    @property
    def actions(self) -> tuple[LeverSaving, ...]:
        """Return the levers that the user can pull, and that would have paid here."""
        return tuple(lever for lever in self.levers if lever.pays)

    @property
    def best(self) -> LeverSaving | None:
        """Return the change for a headline: a recommended one first, and none that loses over the history."""
        harmless = (it for it in self.actions if it.supported is not False)
        return min(harmless, key=lambda it: (not it.recommended, it.risk == "high"), default=None)

    @property
    def reach(self) -> float | None:
        """Return the share of all contexts that was tool results. No lever on results can save more."""
        return self.result_token_turns / self.token_turns if self.token_turns else None


class LeverReplays:
    """One session, replayed under each lever alone and under each tier."""

    def __init__(self, session: Session, settings: Settings, recordings: Sequence[ThreadRecording]) -> None:
        self.replayer = Replayer(session, settings, recordings, baseline_of(session))
        self._client, main = session.client, session.main
        shown = [name for name, lever in LEVERS.items() if not lever.plan_only and lever.fits(main)]
        dials = {name: setting_of(name, settings, main) for name in shown}
        self._levers = {
            (name, setting): self.replayer.run({name: setting}) for name, setting in dials.items()
        }
        self._tiers = {
            tier: self.replayer.run(_tier(tier, session, settings), expect=False) for tier in TIERS
        }

    def levers(
        self, part: str, cost: float | None = None, recommended: Recommended = NO_HISTORY
    ) -> tuple[LeverSaving, ...]:
        """Price each lever in one part of the session, whose recorded cost is `cost`. The best is first."""
        levers = []
        for (name, setting), outcomes in self._levers.items():
            saving = self.replayer.saving(outcomes, part)
            supported = recommended.get((self._client, name, setting))
            levers.append(LeverSaving(saving, _share(saving, cost), name, setting, self._client, supported))
        levers.sort(key=lambda lever: (-(lever.saving.expected_usd or 0), -lever.saving.token_turns))
        return tuple(levers)

    def tiers(self, part: str, cost: float | None = None) -> tuple[TierSaving, ...]:
        savings = {tier: self.replayer.saving(outcomes, part) for tier, outcomes in self._tiers.items()}
        return tuple(TierSaving(saving, _share(saving, cost), tier) for tier, saving in savings.items())


def price(session: Session, settings: Settings, recommended: Recommended = NO_HISTORY) -> Savings:
    replays = LeverReplays(session, settings, _as_one_part(session))
    replayer, cost = replays.replayer, add_known(request.cost_usd for request in requests_of(session))
    turns = [turn for at, span in replayer.parts.get(_WHOLE, ()) for turn in session.threads[at].turns[span]]
    guard = replayer.saving(list(map(_guarded, session.threads, replayer.threads)), _WHOLE)
    return Savings(
        levers=replays.levers(_WHOLE, cost, recommended),
        tiers=replays.tiers(_WHOLE, cost),
        cost_usd=cost,
        token_turns=sum(turn.size for turn in turns),
        result_token_turns=sum(turn.composition[_RESULTS] for turn in turns),
        guard=guard if guard.token_turns else None,
    )


def price_together(session: Session, settings: Settings, names: Collection[str]) -> CombinedSaving:
    """Replay these levers together, so that no token counts twice. A tier's name stands for its levers."""
    pulled = {name: setting_of(name, settings, session.main) for name in names if name not in TIERS}
    for tier in TIERS:
        if tier in names:
            pulled |= _tier(tier, session, settings)
    replayer = Replayer(session, settings, _as_one_part(session), baseline_of(session))
    outcomes = replayer.run(pulled)
    saving = replayer.saving(outcomes, _WHOLE)
    removed = {t.id: outcome.at_once.removed for t, outcome in zip(session.threads, outcomes, strict=True)}
    return CombinedSaving(
        saving, _share(saving, session.totals.cost_usd), removed, tuple(_setbacks(replayer, pulled))
    )


def curve(session: Session, settings: Settings, name: str) -> tuple[tuple[int | str, Saving], ...]:
    """Return a lever's saving at each stop of its dial, and where the dial stands. With no dial, nothing."""
    dial, now = LEVERS[name].dial, setting_of(name, settings, session.main)
    if dial is None or now is None:
        return ()
    replayer = Replayer(session, settings, _as_one_part(session), baseline_of(session))
    stops = dial.stops if now in dial.stops else sorted((*dial.stops, now))
    return tuple((stop, replayer.saving(replayer.run({name: stop}), _WHOLE)) for stop in stops)


def _as_one_part(session: Session) -> list[ThreadRecording]:
    return record_threads(session, {request.id: _WHOLE for request in requests_of(session)})


def _guarded(thread: Thread, priced: PricedThread) -> ThreadOutcomes:
    """Price the tokens that the guard's notices say it cut."""
    cuts = ((b.index, b.content.cut_tokens) for b in thread.blocks if b.content and b.content.cut_tokens)
    removed = priced.carried(cuts)
    both = zip(with_tokens(priced, removed), map(mul, removed, priced.read_prices), strict=True)
    outcome = Outcome(removed, [saved - gross for saved, gross in both])
    return ThreadOutcomes(outcome, outcome)


def _setbacks(replayer: Replayer, pulled: Mapping[str, Setting]) -> Iterator[str]:
    def expected(names: Collection[str]) -> float:
        outcomes = replayer.run({name: pulled[name] for name in names})
        return replayer.saving(outcomes, _WHOLE).expected_usd or 0

    together = expected(pulled)
    for name in pulled:
        if (loss := expected([other for other in pulled if other != name]) - together) < A_CENT / 2:
            continue
        if expected([name]) < 0:
            why = LEVERS[name].drawback
        elif "compact-earlier" in pulled or replayer.baseline_compacts:
            why = "the compactions then fall at other turns, where they win back less"
        else:
            why = "the others already take most of what it would save, and its own cost stays"
        yield f"{name} lowers the total by {about_dollars(max(loss, A_CENT))}: {why}."


def _tier(tier: str, session: Session, settings: Settings) -> dict[str, Setting]:
    return {name: fixed or setting_of(name, settings, session.main) for name, fixed in TIERS[tier].items()}


def _share(saving: Saving, cost: float | None) -> float | None:
    return saving.usd / cost if cost and saving.usd is not None else None
