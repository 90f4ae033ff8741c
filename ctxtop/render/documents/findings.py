"""The tables of one session's findings."""

from collections.abc import Iterator

from ctxtop.core.model import HALF_A_CENT, Finding, Session
from ctxtop.core.rule_titles import rule_title
from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.draw.units import about_dollars, about_tokens
from ctxtop.render.document import Section, Table, without_backticks
from ctxtop.views.findings import FindingGroup
from ctxtop.views.session import SessionAnalysis

_TOKEN_TURNS: Column[Finding | FindingGroup] = number_column(
    "Token-turns", lambda it: about_tokens(it.token_turns), need=MINOR
)
_FIX_SAVES: Column[Finding | FindingGroup] = number_column(
    "Fix saves", lambda it: about_dollars(it.cost_usd), style="bold", width=9
)
FIGURES: list[Column[Finding | FindingGroup]] = [
    number_column("Tokens", lambda it: about_tokens(it.tokens), width=6),
    _TOKEN_TURNS,
    _FIX_SAVES,
]
"""The figures of a finding, or of all of a rule's findings, for the report and the inspector's pane."""


def sections(analysis: SessionAnalysis, examples: int) -> Iterator[Section]:
    """Yield the findings, and a folded section for those that cost next to nothing."""
    columns: list[Column[FindingGroup]] = [
        words_column("Finding", _title),
        number_column("Times", lambda group: f"{group.count:,}"),
        *FIGURES,
    ]

    def table(groups: list[FindingGroup]) -> Table[FindingGroup]:
        return Table(
            groups,
            columns,
            bar=lambda group: group.cost_usd,
            notes=lambda group: _evidence(group, analysis.session, examples),
            detail=lambda group: _all_cases(group, analysis.session) if group.count > examples > 1 else None,
        )

    def is_free(group: FindingGroup) -> bool:
        return group.cost_usd is not None and group.cost_usd < HALF_A_CENT

    free = [group for group in analysis.groups if is_free(group)]
    costly = [group for group in analysis.groups if not is_free(group)]
    rules = ", ".join(rule_title(group.rule) for group in free)
    outro = f"Their fixes would have saved under a cent each: {rules}." if free else ""
    if costly:
        intro = "Subagents included. What the fixes would have saved overlaps, so never add it up."
        headline = _TOKEN_TURNS if costly[0].cost_usd is None else _FIX_SAVES
        yield Section("Findings", intro, table(costly), outro, headline)
    else:
        yield Section("Findings", outro or "None.")
    yield Section("Findings under a cent", table=table(free), folded=True)


def _title(group: FindingGroup) -> str:
    return rule_title(group.rule) if group.certain else f"{rule_title(group.rule)} (not certain)"


def _where(finding: Finding, session: Session) -> str:
    return (
        f"turn {finding.turn:,}"
        if finding.thread == session.main.id
        else f"a subagent's turn {finding.turn:,}"
    )


def _all_cases(group: FindingGroup, session: Session) -> Section:
    columns: list[Column[Finding]] = [
        words_column("At", lambda finding: _where(finding, session)),
        name_column("Case", lambda finding: without_backticks(finding.message)),
        _FIX_SAVES,
    ]
    return Section(f"All {group.count:,} cases", table=Table(group.findings, columns))


def _evidence(group: FindingGroup, session: Session, examples: int) -> Iterator[str]:
    yield f"At {_where(group.worst, session)}: {group.worst.message}"
    yield f"Fix: {group.fix}"
    fixes = {group.fix, group.worst.fix}
    for finding in group.findings[1:examples]:
        yield f"Also at {_where(finding, session)}: {finding.message}"
        if finding.fix not in fixes:
            fixes.add(finding.fix)
            yield f"Fix: {finding.fix}"
