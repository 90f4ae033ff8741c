"""One session with its findings and savings: all that its screens and reports show."""

from dataclasses import dataclass

from ctxtop import rules
from ctxtop.model import Finding, Session
from ctxtop.report.findings import FindingGroup, group
from ctxtop.report.savings import Savings, price
from ctxtop.report.verdict import verdict
from ctxtop.settings import Settings


@dataclass(frozen=True, slots=True)
class SessionReport:
    session: Session
    findings: tuple[Finding, ...]
    """Worst first."""
    groups: tuple[FindingGroup, ...]
    savings: Savings
    verdict: str


def analyse(session: Session, settings: Settings) -> SessionReport:
    findings = rules.find(session, settings)
    groups, savings = group(findings), price(session, settings)
    return SessionReport(session, findings, groups, savings, verdict(session, groups, savings))
