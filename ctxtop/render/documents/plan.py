"""A plan in words: what you gain, what you give up, and how you will know."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from ctxtop.core.baseline import RISK_WORDS
from ctxtop.core.model import HALF_A_CENT
from ctxtop.draw.units import UNKNOWN, about, about_dollars, cents, cost, count, percent
from ctxtop.render.commands import Commands
from ctxtop.render.document import Document, Figure, Section
from ctxtop.reports.plan import PlanReport, PlanStep, Tip, waiting

_METHOD = (
    "The baseline is what the same work would cost with the models, client and settings that you have now. "
    "The changes are replayed together on top of it, so each figure is what a change adds to those above it. "
    "Monthly figures are at the pace of the last 30 days of the range. Counts are for the whole range."
)
_CAVEAT = (
    "Estimates at list price. Each figure is what its change adds to those above. Quality is not priced."
)
_ON_BREAKS = {"keep-warm", "compact-between", "warm-compaction", "cold-warning"}
_WORTH_EXPLAINING = 0.005
"""The share of the recorded cost from which a difference in the baseline is explained."""


def document(report: PlanReport, brief: bool, commands: Commands) -> Document:
    facts = [
        count(report.sessions, "session"),
        " to ".join(dict.fromkeys(report.days[:1] + report.days[-1:])),
    ]
    if report.left_out:
        facts.append(f"{count(report.left_out, 'deleted session')} left out")
    return Document(
        title="Plan",
        facts=list(filter(None, facts)),
        verdict=" ".join(filter(None, (verdict(report), given_up(report)))),
        figures=list(_figures(report)) if report.baseline_usd else (),
        sections=[*_steps(report), *_tips(report)],
        method=[_METHOD],
        caveat=_CAVEAT,
        next_step=_next_step(report, commands),
    )


def verdict(report: PlanReport) -> str:
    """Say what the plan gains."""
    if not report.sessions:
        return "No session made a request in this range."
    if not report.baseline_usd:
        return "No request has a known price, so no saving can be given."
    within = "at any risk" if report.risk == "high" else f"up to {report.risk} risk"
    changes = count(len(report.steps), "change")
    found = f"{_monthly(report.monthly_usd)} a month, {_share(report, report.expected_usd)} of the baseline"
    if report.target is None:
        if not report.steps:
            return f"No change {within} would save anything more."
        return f"{changes} {within} would save {found}."
    target = f"{report.target * 100:g}%"
    if report.reached:
        return f"{changes} would reach the target of {target}, and save {found}."
    most = f"Together these save {found}." if report.steps else "None would save anything more."
    return f"No changes {within} reach the target of {target}. {most}"


def given_up(report: PlanReport) -> str:
    """Say what the plan gives up, or nothing if it has no change."""
    counts = report.compactions
    if (more := counts.planned - counts.baseline) > 0:
        return (
            f"The price in this range: {count(counts.planned, 'compaction')} in place of "
            f"{counts.baseline:,}, and up to {waiting(more)} more waiting. "
            f"{counts.mid_prompt or 'None'} of them would fall in the middle of a prompt."
        )
    if trading := sum(not step.lossless for step in report.steps):
        return f"It adds no compaction. Below is what {count(trading, 'change')} would give up."
    return "The model loses nothing." if report.steps else ""


def step_name(report: PlanReport, step: PlanStep) -> str:
    return f"{step.title} ({step.client})" if report.clients > 1 else step.title


def trade_off(step: PlanStep) -> str:
    """Say what a change gives up, or nothing if it gives up nothing."""
    return f"You give up: {step.trades[0].lower()}{step.trades[1:]}" if step.trades else ""


def _monthly(usd: float | None) -> str:
    return UNKNOWN if usd is None else about(cents(round(usd * 100)))


def monthly_parts(report: PlanReport) -> list[str]:
    return [about(cents(amount)) for amount in _cents_by_step(report)]


def _cents_by_step(report: PlanReport) -> list[int]:
    """Round each step's monthly saving so that the steps add up to the total as it is shown."""
    totals = accumulate((step.monthly_usd for step in report.steps), initial=0.0)
    return [round(after * 100) - round(before * 100) for before, after in pairwise(totals)]


def _share(report: PlanReport, usd: float | None) -> str:
    """Give a share of the baseline to a tenth of a percent, never rounded up to a target that it misses."""
    if usd is None or not report.baseline_usd:
        return percent(None)
    tenths = usd / report.baseline_usd * 1_000
    shown = round(tenths)
    if report.target and tenths < report.target * 1_000 <= shown:
        shown -= 1
    return f"{shown / 10:g}%" if shown else "<0.1%"


def _by_whom(report: PlanReport) -> list[Figure]:
    """Split the monthly saving into what `--write` brings and what depends on the user."""
    amounts = list(zip(report.steps, _cents_by_step(report), strict=True))
    figures = []
    if written := [amount for step, amount in amounts if not step.needs]:
        figures.append(Figure("By --write", about(cents(sum(written))), "a month"))
    if yours := [amount for step, amount in amounts if step.needs]:
        tasks = ", ".join(dict.fromkeys(step.needs for step in report.steps if step.needs))
        figures.append(Figure("Up to you", about(cents(sum(yours))), f"a month, if you {tasks}"))
    return figures


def _baseline_reason(report: PlanReport) -> str:
    """Say in one sentence why the baseline differs from the recorded cost, if it does."""
    recorded = report.totals.cost_usd or 0
    causes = {
        "at the models that you run now": report.repricing_usd,
        "with your present client and settings": recorded - (report.baseline_usd or 0) - report.repricing_usd,
    }
    parts = [
        f"{about_dollars(abs(usd))} {'less' if usd > 0 else 'more'} {cause}"
        for cause, usd in causes.items()
        if abs(usd) > max(_WORTH_EXPLAINING * recorded, HALF_A_CENT)
    ]
    return f"the same work costs {', and '.join(parts)}" if parts else "as recorded"


def _figures(report: PlanReport) -> Iterator[Figure]:
    if report.steps:
        in_range = f"{about_dollars(report.expected_usd)} in this range"
        yield Figure("A month", _monthly(report.monthly_usd), in_range)
        yield from _by_whom(report)
    yield Figure("Recorded", cost(report.totals, bool(report.gaps)), "at list price")
    pace = f"{about_dollars(report.baseline_monthly_usd)} a month"
    yield Figure("Baseline", about_dollars(report.baseline_usd), f"{pace}; {_baseline_reason(report)}")


def _steps(report: PlanReport) -> Iterator[Section]:
    for number, (step, usd) in enumerate(zip(report.steps, monthly_parts(report), strict=True), 1):
        price = "loses nothing" if step.lossless else RISK_WORDS[step.risk]
        price += ", up to you" if step.needs else ""
        amount, sentences = f"{usd} a month", [step.why]
        if step.is_for_idle_client:
            amount = f"{about_dollars(step.adds_usd)} in this range"
            sentences.append("You have not used this client lately, so it is not in the monthly total.")
        if step.trades:
            sentences.append(trade_off(step))
        if step.automatic and not step.written:
            sentences.append(
                "It sends requests while you are away, and nothing published says whether a subscription "
                "allows that, so `plan --write` leaves it to you."
            )
        above = {other.action for other in report.steps[: number - 1] if other.client == step.client}
        if step.action in _ON_BREAKS and above & _ON_BREAKS:
            sentences.append("Its figure leaves out what the changes above already save in your breaks.")
        sentences += _other_choice(report, step)
        yield Section(
            f"{number}. {step_name(report, step)}: {amount}, {price}",
            " ".join(sentences),
            code=step.lines_to_copy,
        )


def _other_choice(report: PlanReport, step: PlanStep) -> Sequence[str]:
    other = report.smaller_window
    if step.action != "compact-between" or not other or other.monthly_usd <= (report.monthly_usd or 0):
        return ()
    return (
        f"A smaller window in its place would bring the plan to {_monthly(other.monthly_usd)} a month, with "
        f"{other.compactions.mid_prompt:,} of {count(other.compactions.planned, 'compaction')} in the middle "
        "of a prompt: add `--skip compact-between` to see that plan.",
    )


def worth_of_tips(tips: list[Tip]) -> str:
    """Say what some tips would save if the model always obeyed them."""
    if usd := sum(tip.monthly_usd for tip in tips):
        return f"{about_dollars(usd)} a month"
    return f"{about_dollars(sum(tip.ceiling_usd for tip in tips))} in this range"


def _tips(report: PlanReport) -> Iterator[Section]:
    for file, group in groupby(report.tips, key=lambda tip: tip.file):
        tips = list(group)
        intro = (
            f"These lines would spare needless turns, worth at most {worth_of_tips(tips)}. Nobody knows how "
            "often a model obeys such a line, so they are in no total."
        )
        yield Section(f"Tips for {file}", intro, code=[f"- {tip.line}" for tip in tips])


def _next_step(report: PlanReport, commands: Commands) -> str:
    if not report.sessions and "--all" not in commands.range_options:
        return f"`{commands.line('plan', '--all')}` covers every day and every project."
    if not report.baseline_usd:
        return "`ctxtop doctor` says where ctxtop looked, and which models it has no price for."
    sentences = []
    if any(step.written for step in report.steps) and not report.writing:
        # A redacted report cannot repeat the options that made it, which may name a project or a server.
        write = commands.in_range("plan", *report.options, "--write") if commands.names_sessions else ""
        together = f"`{write}`" if write else "The same command with `--write`"
        sentences.append(f"{together} shows one diff and makes the changes.")
    if not all(step.written for step in report.steps):
        sentences.append("Run or paste the lines that are up to you.")
    if any(step.automatic for step in report.steps):
        sentences.append("After a few sessions, `ctxtop saved` checks each change against your real cost.")
    if report.reached:
        sentences.append("With no target, the plan lists every change that pays.")
    elif report.risk != "high" and not report.writing:
        sentences.append("Add `--risk high` to allow changes that may cost quality.")
    return " ".join(sentences) or "`ctxtop saved` shows what your changes have saved."
