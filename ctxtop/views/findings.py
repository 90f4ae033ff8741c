"""Groups findings by rule, so that a long session shows only a handful."""

from collections.abc import Iterable

from msgspec import Struct

from ctxtop.analysis.rules import severity
from ctxtop.core.model import Finding
from ctxtop.ledger.totals import add_known


class FindingGroup(Struct, frozen=True):
    """A rule's findings. Everything else is derived from them, so it holds no text of its own."""

    findings: tuple[Finding, ...]
    """Worst first, and never empty."""

    @property
    def worst(self) -> Finding:
        return self.findings[0]

    @property
    def rule(self) -> str:
        return self.worst.rule

    @property
    def count(self) -> int:
        return len(self.findings)

    @property
    def certain(self) -> bool:
        """Tell whether the worst finding is certain, since its message speaks for the group."""
        return self.worst.certain

    @property
    def tokens(self) -> int:
        return sum(finding.tokens for finding in self.findings)

    @property
    def token_turns(self) -> int:
        return sum(finding.token_turns for finding in self.findings)

    @property
    def cost_usd(self) -> float | None:
        """Sum the priced findings, or return None if none is. Groups overlap, so never sum several."""
        return add_known(finding.cost_usd for finding in self.findings)

    @property
    def fix(self) -> str:
        return self.worst.fix


def group(findings: Iterable[Finding]) -> tuple[FindingGroup, ...]:
    """Return a group for each rule that fired, worst first."""
    alike: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=_severity, reverse=True):
        alike.setdefault(finding.rule, []).append(finding)
    return tuple(sorted((FindingGroup(tuple(same)) for same in alike.values()), key=_severity, reverse=True))


def _severity(item: Finding | FindingGroup) -> tuple[float, int, int]:
    return severity(item.cost_usd, item.token_turns, item.tokens)
