"""The rules that find waste, one in each file.

A module of this package whose name has no leading underscore is a rule, named as the file is. It has
a docstring of a summary and the four `_rule.SECTIONS`, in which `{name}` stands for a threshold; one of
the `HEADINGS` as its `HEADING`; a dict of `THRESHOLDS`; and `check(scan, limits)`, which yields a `Hit` for
each finding in one thread. A rule about needless turns also has an `INSTRUCTION`. `todo_turn.py` is a short
example. Take commands and tool names from `scan.advice`, so that a rule fits every client.

A block costs its first write and a cache read in every later turn. A finding's cost is the part of that
which its fix removes, less any request that the fix adds. Later cache misses are left out.

`python -m scripts.reference` fills the manual's table, and `python -m scripts.sample_findings` draws
findings to judge.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from importlib import import_module
from pkgutil import iter_modules

from ctxtop.analysis.rules._rule import Rule
from ctxtop.analysis.rules._scan import Scan
from ctxtop.core.model import Finding, Session, Thread
from ctxtop.core.settings import Settings, SettingsError, require_known

HEADINGS = ("Files", "Tool output", "Needless turns", "Start-up and hooks", "Cache")
"""The groups in which screens and reports show the rules, in order."""

_MODULES = sorted(module.name for module in iter_modules(__path__) if not module.name.startswith("_"))
RULES: Mapping[str, Rule] = {
    rule.name: rule for rule in (Rule.of(import_module(f"{__name__}.{name}")) for name in _MODULES)
}


def find(session: Session, settings: Settings) -> tuple[Finding, ...]:
    """Return the findings of every rule that is not muted, in every thread, worst first."""
    rules = [rule.tuned(settings) for rule in RULES.values() if rule.name not in settings.muted]
    scans = [Scan(session, thread) for thread in session.threads if thread.turns]
    found = [finding for scan in scans for rule in rules for finding in rule.findings(scan)]
    return tuple(sorted(found, key=lambda f: severity(f.cost_usd, f.token_turns, f.tokens), reverse=True))


def needless_turns(findings: Iterable[Finding], thread: Thread) -> dict[str, list[int]]:
    """Return, by rule, the thread's turns that obeying the rule's instruction would certainly have saved."""
    spared: dict[str, list[int]] = defaultdict(list)
    for found in findings:
        if found.thread == thread.id and found.certain and found.spares and RULES[found.rule].instruction:
            spared[found.rule] += found.spares
    return {rule: sorted(spared[rule]) for rule in RULES if rule in spared}


def without_names(fix: str) -> str:
    """Return a fix without its last sentence, if that quotes the transcript."""
    return fix.partition(" Here: ")[0]


def severity(cost_usd: float | None, token_turns: int, tokens: int) -> tuple[float, int, int]:
    """Return a sort key: dollars first, and size where there is no price."""
    return cost_usd or 0.0, token_turns, tokens


def check_settings(settings: Settings) -> None:
    require_known("rules.muted: ", sorted(settings.muted), RULES)
    require_known("rules.", settings.thresholds, RULES)
    for name, thresholds in settings.thresholds.items():
        require_known(f"rules.{name}.", thresholds, RULES[name].thresholds)
        if thresholds.get("percent", 0) > 100:
            raise SettingsError(f"rules.{name}.percent", f"must be 0 to 100, not {thresholds['percent']}")
