"""The fleet in a few sentences. They name nothing private, so a redacted report may keep them."""

from collections.abc import Sequence

from ctxtop.core.baseline import RISK_WORDS
from ctxtop.core.model import Totals
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw.palette import CATEGORY_NOUNS
from ctxtop.draw.units import about_dollars, count, dollars
from ctxtop.store.report import LeverTotal, NameTotal, paying
from ctxtop.store.summary import Gap

_WORTH_SAYING = 0.01


def verdict(
    sessions: int,
    days: int,
    totals: Totals,
    categories: Sequence[NameTotal],
    findings: Sequence[NameTotal],
    levers: Sequence[LeverTotal],
    gaps: Sequence[Gap],
) -> tuple[str, ...]:
    if not sessions:
        return ("No request was made in this range.",)
    span = f"{count(sessions, 'session')} made {count(totals.requests, 'request')} in {count(days, 'day')}"
    bound = "at least " if gaps or totals.unpriced_requests or totals.incomplete_requests else ""
    cost = totals.cost_usd
    sentences = [
        f"{span}, none priced." if cost is None else f"{span}, worth {bound}{dollars(cost)} at list price."
    ]
    if sent := sum(row.token_turns for row in categories):
        top = max(categories, key=lambda row: row.token_turns)
        name, share = CATEGORY_NOUNS[top.name], top.token_turns / sent
        sentences.append(f"The largest category is {name}, with ≈{share:.0%} of all that was sent.")
    if findings and (waste := findings[0].cost_usd or 0) >= _WORTH_SAYING:
        times = count(findings[0].count, "time")
        rule = rule_title(findings[0].name)
        sentences.append(
            f"The worst finding is {rule} ({times}); its fix would have saved {about_dollars(waste)}."
        )
    changes = paying(levers)
    if best := min(changes, key=lambda change: change.risk == "high", default=None):
        risk, saved = RISK_WORDS[best.risk or "none"], about_dollars(best.saving.expected_usd)
        which = "change" if best is changes[0] else "change short of high risk"
        sentences.append(f"The best {which} would have saved {saved}: {best.title or best.name} ({risk}).")
    return tuple(sentences)
