"""One session with its findings, its savings and a verdict: all that its screens and reports show."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Struct

from ctxtop.analysis import rules
from ctxtop.core.model import CATEGORIES, Finding, Session, Thread, Turn
from ctxtop.core.rule_titles import rule_title
from ctxtop.core.settings import Settings
from ctxtop.draw.palette import CATEGORY_NOUNS
from ctxtop.draw.units import about_dollars, percent
from ctxtop.views.findings import FindingGroup, group
from ctxtop.views.savings import A_CENT, ASK_THE_PLAN, NO_HISTORY, Recommended, Savings, price


class SessionAnalysis(Struct, frozen=True):
    session: Session
    findings: tuple[Finding, ...]
    """The worst comes first."""
    groups: tuple[FindingGroup, ...]
    savings: Savings
    verdict: Annotated[str, "own"]
    """A few sentences: how full the context is, with what, the worst waste, and the best change."""


def analyse(session: Session, settings: Settings, recommended: Recommended = NO_HISTORY) -> SessionAnalysis:
    findings = rules.find(session, settings)
    groups, savings = group(findings), price(session, settings, recommended)
    return SessionAnalysis(session, findings, groups, savings, _verdict(session, groups, savings))


def _verdict(session: Session, groups: Sequence[FindingGroup], savings: Savings) -> str:
    """Sum up a session, without naming any path, command or project of the transcript."""
    if not session.main.turns:
        return "The main conversation has made no request yet."
    return " ".join((*_fullness(session.main), _worst(groups), _best_change(savings)))


def _fullness(thread: Thread) -> Iterator[str]:
    """Describe the largest context, which is the one whose contents a report lists."""
    peak, last = max(thread.turns, key=lambda turn: turn.size), thread.turns[-1]
    gauge, about = thread.window_of(peak.model).gauge, _estimate_mark(peak)
    held = f"{about}{peak.size:,} of {gauge:,} tokens ({about}{peak.size / gauge:.0%})"
    if peak is last and not thread.just_compacted:
        yield f"At turn {peak.turn:,} the context holds {held}."
    else:
        yield f"At its peak, turn {peak.turn:,}, the context held {held}."
    if peak.size:
        tokens, category = max(zip(peak.composition, CATEGORIES, strict=True))
        yield f"The largest part of that is {CATEGORY_NOUNS[category]}, at ≈{tokens / peak.size:.0%}."
    if thread.just_compacted:
        yield f"After its last compaction it holds ≈{sum(thread.upcoming):,}."
    elif peak is not last:
        yield f"It now holds {_estimate_mark(last)}{last.size:,}."


def _estimate_mark(turn: Turn) -> str:
    return "≈" if turn.prompt_tokens is None else ""


def _worst(groups: Sequence[FindingGroup]) -> str:
    if not groups:
        return "No rule found waste."
    worst = groups[0]
    times = "once" if worst.count == 1 else f"{worst.count:,} times"
    usd = worst.cost_usd or 0
    cost = f"; its fix would have saved {about_dollars(usd)}" if usd >= A_CENT else ""
    return f"The worst finding is {rule_title(worst.rule)} ({times}){cost}."


def _best_change(savings: Savings) -> str:
    if savings.cost_usd is None:
        return "Its model has no known price, so no saving is given in dollars."
    if not (best := savings.best):
        return "No change to your settings would pay here."
    share = "" if best.share is None else f", {percent(best.share)} of the recorded cost"
    saved = f"would have saved {about_dollars(best.saving.expected_usd)}{share}"
    if best.recommended:
        return f"{best.title} ({best.price_words}) {saved}, and it pays over your history too."
    return f"{best.title} {saved}, in this session alone. {ASK_THE_PLAN}"
