"""Chooses the safest changes that reach a target. They are replayed together, so no dollar counts twice."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import get_args

from msgspec import Struct, field

from ctxtop.analysis.levers import LEVERS, dial_setting
from ctxtop.analysis.rules import RULES
from ctxtop.changes.catalog import AnyChange, change_for, proposals
from ctxtop.changes.change import Change, StartupUse
from ctxtop.clients.advice import Item
from ctxtop.clients.claude.compaction_point import numbers
from ctxtop.core.baseline import Setting
from ctxtop.core.change_log import Expected
from ctxtop.core.context import Context
from ctxtop.core.messages import message
from ctxtop.core.model import Risk
from ctxtop.core.settings import Settings
from ctxtop.planning.session_replay import Pulls
from ctxtop.planning.workload import Workload
from ctxtop.store import discovery
from ctxtop.store.history import history_path
from ctxtop.store.scan import ScanResult, scan
from ctxtop.store.stored_session import StoredSession
from ctxtop.store.summary import Gap, Scope
from ctxtop.store.tables import startup
from ctxtop.views.savings import A_CENT

RISKS: tuple[Risk, ...] = get_args(Risk)
BETWEEN, EARLIER, ON_LEAVING = "compact-between", "compact-earlier", "warm-compaction"
TIPS = "fewer-turns"
"""The name by which `--skip` leaves out the tips."""

_MIN_SHARE_OF_BASELINE = 0.0005
"""A change that saves less than this is not worth the user's attention."""
_CHARACTERS_PER_TOKEN = 3


class Wishes(Struct, frozen=True):
    """What the user asks of a plan."""

    target: float | None = None
    """The share of the baseline to save."""
    risk: Risk = "medium"
    dials: Mapping[str, Setting] = field(default_factory=dict)
    """The dials that stay where they are. The plan tries every stop of the others."""
    skipped: Collection[str] = ()

    @property
    def options(self) -> tuple[str, ...]:
        """Return the options of `ctxtop plan` that ask for the same."""
        words = [f"--target={self.target * 100:g}%"] if self.target else []
        if self.risk != Wishes().risk:
            words.append(f"--risk={self.risk}")
        words += [f"--set={name}={at}" for name, at in self.dials.items()]
        return *words, *(f"--skip={name}" for name in self.skipped)


class Candidate(Struct, frozen=True):
    """A change that a plan may choose, and then any change that makes it safer."""

    changes: tuple[AnyChange, ...]

    @property
    def change(self) -> AnyChange:
        return self.changes[0]

    @property
    def name(self) -> str:
        return self.change.plan_name

    @property
    def key(self) -> tuple[str, str]:
        """Its client and name, which are the same at every stop of its dial."""
        return self.change.client, self.name

    @property
    def pulls(self) -> list[Pulls]:
        return [Pulls(change.client, change.pulls) for change in self.changes]

    @property
    def lossless(self) -> bool:
        return self.name in LEVERS and LEVERS[self.name].lossless

    @property
    def written(self) -> bool:
        """Tell whether `plan --write` makes it."""
        return self.change.automatic and not self.change.by_name_only

    @property
    def needs(self) -> str:
        """Say what is left to the user after `plan --write`, if anything."""
        return f"turn on {self.name}" if self.change.by_name_only else self.change.needs


class Planner:
    """Makes plans for one workload. It remembers its replays, so a plan for other wishes comes quickly.

    `others` are scans of folders that were not asked about. They only show what is in use.
    """

    def __init__(
        self,
        survey: ScanResult,
        scope: Scope,
        context: Context,
        now: float,
        others: Sequence[ScanResult] = (),
    ) -> None:
        records, surveys = survey.records, (*others, survey)
        self.workload, self.now = Workload(survey, scope, context, now), now
        every = list({record.summary.path: record for one in surveys for record in one.records}.values())
        self.first_day = min((row.day for record in records for row in record.spent), default="")
        gaps = [gap for one in surveys for gap in one.gaps]
        self.remarks = [
            f"nothing of the start-up is dropped, because {reason}"
            for client in self.workload.baselines
            if (reason := startup.why_unknown(every, client, gaps))
        ]
        if self.workload.unchangeable:
            template = (
                "the sessions of Cowork and Xcode ({count}) are left out, as your settings do not reach them"
            )
            self.remarks.append(message(template, count=self.workload.unchangeable))
        self.candidates = [
            candidate
            for client in self.workload.baselines
            for candidate in self._candidates(client, _startup_use(every, client, gaps))
        ]
        self._least = max(A_CENT, _MIN_SHARE_OF_BASELINE * (self.workload.baseline_usd or 0))
        self._expected: dict[frozenset[Pulls], float] = {}

    def expected(self, chosen: Sequence[Candidate]) -> float:
        """Return what these changes save together."""
        pulls = pulls_of(chosen)
        if (key := frozenset(pulls)) not in self._expected:
            self._expected[key] = self.workload.saved(pulls)
        return self._expected[key]

    def choose(self, wishes: Wishes) -> list[Candidate]:
        """Return the plan's changes: the lossless ones first, and then by risk.

        There is one way of compacting in a plan. It is between prompts, unless that saves nothing, misses
        a target that a smaller window reaches, or the user has set the dial of a smaller window alone.
        """
        goal = (wishes.target or inf) * (self.workload.baseline_usd or 1)
        allowed = [
            Candidate(tuple(change for change in it.changes if change.plan_name not in wishes.skipped))
            for it in self.candidates
            if {it.name, it.name.split()[0]}.isdisjoint(wishes.skipped)
            and wishes.dials.get(it.name, it.change.setting) == it.change.setting
            and RISKS.index(it.change.risk) <= RISKS.index(wishes.risk)
        ]
        without_between = [it for it in allowed if it.name != BETWEEN]
        if EARLIER in wishes.dials and BETWEEN not in wishes.dials:
            return self._best(without_between, goal)
        have_it = {
            client
            for client, baseline in self.workload.baselines.items()
            if BETWEEN in baseline.pulled and BETWEEN not in wishes.skipped
        }
        clients = have_it | {it.change.client for it in allowed if it.name == BETWEEN}
        rivals = {(client, name) for client in clients for name in (EARLIER, ON_LEAVING)}
        preferred = self._best([it for it in allowed if it.key not in rivals], goal)
        uses_between = have_it or any(it.name == BETWEEN for it in preferred)
        if not clients or self.expected(preferred) >= goal or (uses_between and not wishes.target):
            return preferred
        other = self._best(without_between, goal)
        return other if not uses_between or self.expected(other) >= goal else preferred

    def with_smaller_window(self, chosen: Sequence[Candidate]) -> list[Candidate] | None:
        """Return the same plan with a smaller window in place of compacting between prompts, or None."""
        for between in (it for it in chosen if it.name == BETWEEN):
            for it in self.candidates:
                if (it.key, it.change.setting) == ((between.change.client, EARLIER), between.change.setting):
                    return [*_besides(chosen, between), it]
        return None

    def tips(self) -> Iterator[tuple[str, str, float]]:
        """Yield a client, a rule, and what the rule's instruction would save if it were always obeyed."""
        for client, baseline in self.workload.baselines.items():
            lines = {name: rule.instruction for name, rule in RULES.items() if rule.instruction}
            new = [name for name, line in lines.items() if line not in baseline.instructions]
            token_usd, spared = self.workload.instruction_usd(client, new)
            for name in new:
                ceiling = spared[name] - len(lines[name]) // _CHARACTERS_PER_TOKEN * token_usd
                if min(spared[name], ceiling) >= self._least:
                    yield client, name, ceiling

    def _candidates(self, client: str, use: StartupUse) -> Iterator[Candidate]:
        """Yield the changes that the client is new enough for, each with any change that goes with it."""
        baseline, settings = self.workload.baselines[client], self.workload.context.settings
        version = self.workload.habits[client].version
        companions = {lever.goes_with for lever in LEVERS.values()}
        for change in proposals(client, baseline, lambda name: stops_of(name, settings), use):
            needs_version = change.oldest_client if isinstance(change, Change) else ""
            too_old = version and needs_version and numbers(version) < numbers(needs_version)
            if change.plan_name in companions or too_old:
                continue
            other = LEVERS[change.plan_name].goes_with if change.plan_name in LEVERS else None
            wanted = other and other not in baseline.pulled and other not in baseline.settled
            along = change_for(client, other, None) if other and wanted else None
            yield Candidate((change, along) if along else (change,))

    def _best(self, allowed: list[Candidate], goal: float) -> list[Candidate]:
        chosen = self._eased(self._greedy(allowed, goal), allowed, goal)
        return sorted(chosen, key=lambda it: (not it.lossless, RISKS.index(it.change.risk)))

    def _greedy(self, allowed: list[Candidate], goal: float) -> list[Candidate]:
        """Go up the risks. Take the gentlest change that is enough, or else the one that adds the most."""
        chosen: list[Candidate] = []
        for risk in RISKS:
            options = [it for it in allowed if it.change.risk == risk]
            while options and (so_far := self.expected(chosen)) < goal:
                trials = {it: [*_besides(chosen, it), it] for it in options}
                self.workload.prepare([pulls_of(trial) for trial in trials.values()])
                totals = {it: self.expected(trial) for it, trial in trials.items()}
                options = [it for it in options if totals[it] - so_far >= self._least]
                if enough := [it for it in options if totals[it] >= goal]:
                    best = min(enough, key=lambda it: (bool(it.needs), totals[it]))
                elif options:
                    best = max(options, key=totals.__getitem__)
                else:
                    break
                chosen, options = [*_besides(chosen, best), best], _besides(options, best)
        return chosen

    def _eased(self, chosen: list[Candidate], allowed: list[Candidate], goal: float) -> list[Candidate]:
        """Leave out each change that the others can spare, or turn its dial back. Start with the riskiest."""
        for one in sorted(chosen, key=lambda it: (RISKS.index(it.change.risk), bool(it.needs)))[::-1]:
            others, whole = _besides(chosen, one), self.expected(chosen)
            if one.lossless and self.expected(others) < goal:
                # It is not given up for a change that saves only if the user keeps to a habit.
                sure = [it for it in others if not it.needs]
                if self.expected([one, *sure]) - self.expected(sure) < self._least:
                    chosen = others
                continue
            stops = [other for other in allowed if other.key == one.key]
            # A dial's stops ascend, and the last is the gentlest.
            gentler = stops[: stops.index(one) : -1] if whole >= goal else []
            trials = others, *([stop if it is one else it for it in chosen] for stop in gentler)
            chosen = next((trial for trial in trials if self.expected(trial) >= min(goal, whole)), chosen)
        return chosen


def planner_for(
    survey: ScanResult, folders: Collection[Path], scope: Scope, context: Context, now: float
) -> Planner:
    """Return the planner for a scan of these folders.

    A change goes into the settings of the client's own folder. So if that is not among the folders, it is
    scanned too, and whatever its sessions use is never dropped.
    """
    own = discovery.roots((), context.environ, context.client)
    unread = [root for root in own if root not in folders and root.is_dir()]
    return Planner(survey, scope, context, now, [scan(unread, context, history_path())] if unread else [])


def pulls_of(chosen: Sequence[Candidate]) -> list[Pulls]:
    return list(dict.fromkeys(pulls for candidate in chosen for pulls in candidate.pulls))


def expected_of(changes: Sequence[Change], roots: Sequence[Path], context: Context) -> list[Expected | None]:
    """Return what each change would save by itself on the user's sessions."""
    workload = Workload(scan(roots, context, history_path()), Scope(), context, time.time())
    baseline = workload.baseline_usd
    saved = (workload.saved([Pulls(change.client, change.pulls)]) for change in changes)
    return [Expected(usd, baseline) if baseline else None for usd in saved]


def stops_of(name: str, settings: Settings) -> list[Setting]:
    """Return where a lever's dial can stand: where the user has put it, and at its stops."""
    dial = LEVERS[name].dial
    own = [dial_setting(name, settings)] if name in settings.dials else []
    return list(dict.fromkeys((*own, *dial.stops))) if dial else [None]


def dials_of(settings: Settings) -> dict[str, Setting]:
    """Return the dials that the user has set."""
    return {name: dial_setting(name, settings) for name in settings.dials}


def _startup_use(records: Sequence[StoredSession], client: str, gaps: Sequence[Gap]) -> StartupUse:
    own = [record for record in records if record.summary.client == client]
    rows = startup.items(own, Scope(), gaps=gaps)
    idle = {Item(row.kind, row.name): row.sessions for row in rows if row.use == "idle"}
    return StartupUse(len(own), idle, startup.lean(own, client, gaps))


def _besides(candidates: Sequence[Candidate], one: Candidate) -> list[Candidate]:
    """Return the candidates without that one, at any stop of its dial."""
    return [other for other in candidates if other.key != one.key]
