"""The answer of `ctxtop plan`: what the recommended changes gain, and what they give up."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Struct

from ctxtop.analysis.levers import LEVERS
from ctxtop.analysis.levers.compact_earlier import SECONDS_PER_COMPACTION
from ctxtop.analysis.rules import RULES
from ctxtop.changes.catalog import AnyChange
from ctxtop.changes.change import Change
from ctxtop.clients.registry import CLIENTS
from ctxtop.core.answers import Answer, Count, Internal, json_property
from ctxtop.core.baseline import Setting
from ctxtop.core.change_log import Expected
from ctxtop.core.model import Risk, Totals
from ctxtop.draw.units import count
from ctxtop.planning.plan import TIPS, Candidate, Planner, Wishes, pulls_of
from ctxtop.reports.periods import pace_days
from ctxtop.store.summary import Gap
from ctxtop.views.days import MONTH_DAYS, local_day

if TYPE_CHECKING:
    from ctxtop.views.redaction.names import Names

Own = Annotated[str, "own"]

_LEAST_PACE_DAYS = 7
"""A shorter history counts as a week, so that one busy day does not stand for a month."""


class PlanStep(Struct, frozen=True):
    """One change of a plan."""

    action: str
    """Its name for --skip."""
    title: str
    client: Own
    setting: Annotated[Setting, "own"]
    risk: Risk
    lossless: bool
    """The model still has all the information that it would have had."""
    trades: Own
    """What it gives up, with counts for the range. Empty if it is lossless."""
    lines: tuple[str, ...]
    """The command and any that goes with it, or the text to paste, line by line."""
    adds_usd: float
    """What it adds to the steps above it, over the whole range."""
    monthly_usd: float
    why: Own
    needs: Own
    """What is left to you after --write; empty if nothing is."""
    automatic: Internal[bool]
    """`ctxtop setup` can make it."""
    written: Internal[bool]
    """`plan --write` makes it."""
    item: Internal[Annotated[str, "item"]]
    """The name of what it drops, if it drops something."""
    changes: Internal[tuple[AnyChange, ...]]

    @json_property
    def command(self) -> str:
        """A `ctxtop setup` call, or text to paste."""
        return self.lines[0] if self.automatic else "\n".join(self.lines)

    @property
    def is_for_idle_client(self) -> bool:
        """Tell whether its client did not run in the days that set the monthly pace."""
        return bool(self.adds_usd) and not self.monthly_usd

    @property
    def lines_to_copy(self) -> tuple[str, ...]:
        """Return the lines in the form that makes the change, unless a placeholder stands in them."""
        redacted = self.item and not self.changes
        if redacted or not self.automatic:
            return self.lines
        return tuple(f"{line} --write" for line in self.lines)

    def redacted_action(self, names: "Names") -> str:
        return self._without_item(self.action, names)

    def redacted_title(self, names: "Names") -> str:
        return self._without_item(self.title, names)

    def redacted_lines(self, names: "Names") -> tuple[str, ...]:
        if not self.item:
            return self.lines
        command = f"ctxtop setup {self.redacted_action(names)}"
        return (command,) if self.automatic else (f"Turn off {names.of('item', self.item)}.",)

    def redacted_changes(self, names: "Names") -> tuple[()]:
        return ()

    def _without_item(self, text: str, names: "Names") -> str:
        return names.of("item", self.item).join(text.rsplit(self.item, 1)) if self.item else text


class PlanCompactions(Struct, frozen=True):
    """How many compactions the range has."""

    baseline: Count
    planned: Count
    mid_prompt: Count
    """How many of the planned ones interrupt a prompt."""


class SmallerWindow(Struct, frozen=True):
    """The same plan with a smaller window in place of compacting between prompts."""

    monthly_usd: float
    compactions: PlanCompactions


class Tip(Struct, frozen=True):
    """A line for your instruction file. Nobody knows how often it is obeyed, so it is in no total."""

    rule: Own
    client: Own
    file: Own
    line: Own
    ceiling_usd: float
    """What it would have saved over the range if it had always been obeyed."""
    monthly_usd: Internal[float]


class PlanReport(Answer, frozen=True):
    """ctxtop plan"""

    sessions: Count
    totals: Totals
    """The recorded totals of the sessions that were replayed."""
    baseline_usd: float | None
    """The same work with the models, client and settings that you have now; null if none of it is priced."""
    expected_usd: float | None
    """The sum of the steps' adds_usd."""
    monthly_usd: float | None
    """The expected saving in 30 days, at the pace of the last 30 days of the range."""
    write_usd: float | None
    """What --write saves by itself: the steps that need nothing more, replayed without the others."""
    target: float | None
    """The share of the baseline that was asked for."""
    reached: bool | None
    """Null with no target."""
    compactions: PlanCompactions
    steps: tuple[PlanStep, ...]
    tips: tuple[Tip, ...]
    gaps: tuple[Gap, ...]

    risk: Internal[Risk]
    options: Internal[tuple[str, ...]]
    """The options that ask for this plan again."""
    days: Internal[tuple[Own, ...]]
    clients: Internal[int]
    left_out: Internal[int]
    """Sessions in the range that were deleted before the history kept what a replay needs."""
    repricing_usd: Internal[float]
    """The part of the difference between the recorded cost and the baseline that today's models explain."""
    baseline_monthly_usd: Internal[float]
    smaller_window: Internal[SmallerWindow | None]
    writing: Internal[bool] = False
    """The plan's changes are being made."""

    def to_write(self) -> Iterator[tuple[Change, Expected]]:
        """Yield the changes that `--write` makes, each with what it is expected to save."""
        for step in self.steps:
            for change in step.changes if step.written else ():
                if isinstance(change, Change):
                    usd = step.adds_usd if change is step.changes[0] else 0
                    yield change, Expected(usd, self.baseline_usd or 0)


def plan_of(planner: Planner, wishes: Wishes) -> PlanReport:
    workload, chosen, ratios = planner.workload, planner.choose(wishes), _monthly_ratios(planner)
    baseline, steps = workload.baseline_usd, tuple(_steps(planner, chosen, ratios))
    expected = float(sum(step.adds_usd for step in steps))
    report = PlanReport(
        sessions=workload.sessions,
        totals=workload.totals,
        baseline_usd=baseline,
        expected_usd=None if baseline is None else expected,
        monthly_usd=None if baseline is None else float(sum(step.monthly_usd for step in steps)),
        write_usd=None if baseline is None else planner.expected([it for it in chosen if not it.needs]),
        target=wishes.target,
        reached=None if wishes.target is None else bool(baseline and expected >= wishes.target * baseline),
        compactions=_compactions(planner, chosen),
        steps=steps,
        tips=() if TIPS in wishes.skipped else tuple(_tips(planner, ratios)),
        gaps=workload.gaps,
        risk=wishes.risk,
        options=wishes.options,
        days=tuple(workload.days),
        clients=len(workload.baselines),
        left_out=workload.left_out,
        repricing_usd=workload.repricing_usd,
        baseline_monthly_usd=sum(
            usd * ratios[client] for (client, _), usd in workload.baseline_by_day.items()
        ),
        smaller_window=_smaller_window(planner, chosen, ratios),
    )
    workload.cache.save()
    return report


def step_of(candidate: Candidate, adds_usd: float = 0, ratio: float = 0, trades: str = "") -> PlanStep:
    """Describe a change. Without figures, this is how a screen lists one that the plan leaves out."""
    change = candidate.change
    return PlanStep(
        action=candidate.name,
        title=change.title,
        client=change.client,
        setting=change.setting,
        risk=change.risk,
        lossless=candidate.lossless,
        trades=trades,
        lines=tuple(line for one in candidate.changes for line in one.lines),
        adds_usd=adds_usd,
        monthly_usd=adds_usd * ratio,
        why=change.why,
        needs=candidate.needs,
        automatic=change.automatic,
        written=candidate.written,
        item=candidate.name.partition(":")[2],
        changes=candidate.changes,
    )


def _steps(planner: Planner, chosen: Sequence[Candidate], ratios: Mapping[str, float]) -> Iterator[PlanStep]:
    listed: set[AnyChange] = set()
    for at, candidate in enumerate(chosen):
        above, with_it = chosen[:at], chosen[: at + 1]
        adds = planner.expected(with_it) - planner.expected(above)
        new = Candidate(tuple(change for change in candidate.changes if change not in listed))
        trades = "" if candidate.lossless else _trades(planner, above, candidate)
        yield step_of(new, adds, ratios[candidate.change.client], trades)
        listed.update(candidate.changes)


def _trades(planner: Planner, above: Sequence[Candidate], candidate: Candidate) -> str:
    workload, own = planner.workload, candidate.pulls[0]
    if candidate.name not in LEVERS:
        items = count(len(own.pulls), "unused item")
        return f"The model is told less about {items}, so it may not find what a later task needs."
    if trades := LEVERS[candidate.name].trades:
        return trades.format(count(workload.cuts(own), "output"))
    before, after = (workload.compactions(pulls_of(it)) for it in (above, [*above, candidate]))
    more, mid = after.total - before.total, after.mid_prompt - before.mid_prompt
    if more <= 0:
        return "Compactions come earlier, and each summary loses detail."
    interrupts = f"{min(mid, more) if mid > 0 else 'None'} of those would interrupt a prompt"
    return (
        f"It adds {count(more, 'compaction')} and up to {waiting(more)} of waiting. "
        f"{interrupts}. Each summary loses detail."
    )


def waiting(compactions: int) -> str:
    """Estimate how long so many compactions take."""
    minutes = round(compactions * SECONDS_PER_COMPACTION / 60)
    return f"≈{minutes} min" if minutes < 90 else f"≈{minutes / 60:.1f} h"


def _compactions(planner: Planner, chosen: Sequence[Candidate]) -> PlanCompactions:
    planned = planner.workload.compactions(pulls_of(chosen))
    return PlanCompactions(planner.workload.compactions([]).total, planned.total, planned.mid_prompt)


def _smaller_window(
    planner: Planner, chosen: Sequence[Candidate], ratios: Mapping[str, float]
) -> SmallerWindow | None:
    if not (other := planner.with_smaller_window(chosen)):
        return None
    by_client = (
        (ratio, [it for it in other if it.change.client == client]) for client, ratio in ratios.items()
    )
    monthly = sum(ratio * planner.expected(own) for ratio, own in by_client)
    return SmallerWindow(monthly, _compactions(planner, other))


def _tips(planner: Planner, ratios: Mapping[str, float]) -> Iterator[Tip]:
    for client, rule, ceiling in sorted(planner.tips(), key=lambda tip: (tip[0], -tip[2])):
        # Codex reads an AGENTS.override.md in place of its usual file.
        path = planner.workload.baselines[client].instructions_path
        file = Path(path).name or CLIENTS[client].advice.instruction_file
        yield Tip(rule, client, file, RULES[rule].instruction, ceiling, ceiling * ratios[client])


def _monthly_ratios(planner: Planner) -> dict[str, float]:
    """Divide each client's baseline for 30 days, at the pace of the end of the range, by its whole baseline.

    So a client that is no longer used saves nothing a month.
    """
    workload = planner.workload
    ratios = dict.fromkeys(workload.baselines, 0.0)
    if not workload.baseline_usd:
        return ratios
    used = date.fromisoformat(planner.first_day), date.fromisoformat(workload.days[-1])
    start, days = pace_days(workload.scope, *used, local_day(planner.now))
    for client in ratios:
        own = {day: usd for (name, day), usd in workload.baseline_by_day.items() if name == client}
        if recent := sum(usd for day, usd in own.items() if day >= start.isoformat()):
            ratios[client] = recent / sum(own.values()) * MONTH_DAYS / max(days, _LEAST_PACE_DAYS)
    return ratios
