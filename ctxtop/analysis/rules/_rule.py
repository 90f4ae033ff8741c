"""Turns a rule's module into a `Rule`, and its hits into findings."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.analysis.rules._scan import Hit, Limits, Scan
from ctxtop.core.model import Finding
from ctxtop.core.rule_titles import rule_title
from ctxtop.core.settings import Settings

SECTIONS = ("What it spots", "Why it costs", "What to do", "When it is fine")


class Rule(Struct, frozen=True):
    name: str
    heading: str
    """The group of rules that it is shown in."""
    thresholds: Limits
    doc: str
    check: Callable[[Scan, Limits], Iterable[Hit]]
    instruction: str
    """A line for the instruction file that spares the turns it finds. Empty for the other rules."""

    @classmethod
    def of(cls, module: ModuleType) -> "Rule":
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        doc = inspect.cleandoc(module.__doc__ or "")
        instruction = getattr(module, "INSTRUCTION", "")
        return cls(name, module.HEADING, module.THRESHOLDS, doc, module.check, instruction)

    def tuned(self, settings: Settings) -> "Rule":
        """Return the rule with the user's thresholds, which its explanation then shows too."""
        changes = settings.thresholds.get(self.name)
        return replace(self, thresholds={**self.thresholds, **changes}) if changes else self

    @property
    def title(self) -> str:
        return rule_title(self.name)

    @property
    def summary(self) -> str:
        return self._paragraphs()[0]

    @property
    def explanation(self) -> str:
        """Return a paragraph for each of the `SECTIONS`, each on one line that starts with its name."""
        return "\n\n".join(self._paragraphs()[1:])

    def findings(self, scan: Scan) -> Iterator[Finding]:
        sent = len(scan.thread.blocks)
        for hit in self.check(scan, self.thresholds):
            yield Finding(
                rule=self.name,
                thread=scan.thread.id,
                turn=hit.turn or scan.called_in(hit.blocks[0]),
                certain=hit.certain,
                subject=hit.subject,
                blocks=tuple(block.index for block in hit.blocks if block.index < sent),
                tool_use_ids=tuple(dict.fromkeys(block.call.id for block in hit.blocks if block.call)),
                tokens=hit.waste.tokens,
                token_turns=hit.waste.token_turns,
                cost_usd=hit.waste.cost_usd,
                message=hit.message,
                fix=hit.fix,
                spares=tuple(hit.spares),
            )

    def _paragraphs(self) -> list[str]:
        text = self.doc.format_map({name: f"{value:,}" for name, value in self.thresholds.items()})
        return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]
