"""The names that may stay in a redacted report, and placeholders for all others."""

import re
from collections import Counter

from ctxtop.clients.registry import CLIENTS
from ctxtop.core.model import CATEGORIES
from ctxtop.core.paths import resolve, within
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger.cache import CAUSES

_KINDS = frozenset({
    *CATEGORIES, "definition", "schema", "instructions", "skill", "prompt", "image", "document", "shell",
    "file", "call", "result", "web_result", "hook", "reminder", "notification", "command", "meta",
    "skill_listing", "agent_listing", "deferred_tools", "mcp_instructions", "skills", "schemas",
})  # fmt: skip
_PUBLIC = _KINDS.union(*(client.advice.public_names for client in CLIENTS.values()))
_CAUSES = frozenset({*CAUSES, "auto", "manual"})
_HTTP_STATUS = re.compile(r"[45][0-9][0-9]")


class Names:
    """One report's placeholders. They are numbered as they are met, since a digest could be guessed back."""

    def __init__(self) -> None:
        self._given: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        self._subjects: dict[str, str] = {}
        self._project = ""
        self._prices = Prices()

    def of(self, noun: str, text: str) -> str:
        """Return a placeholder such as `file-3`, the same one for the same text. Empty text stays empty."""
        if text and (noun, text) not in self._given:
            self._counts[noun] += 1
            self._given[noun, text] = f"{noun}-{self._counts[noun]}"
        return self._given.get((noun, text), "")

    def by_noun(self, noun: str, text: str) -> str:
        """Return the placeholder for a name, or the name itself if names of its kind may stay."""
        if noun in ("file", "project", "thread", "tool", "model", "kind", "cause"):
            return str(getattr(self, noun)(text))
        return text if noun == "own" else self.alias(text, self.of(noun, text))

    def alias(self, text: str, placeholder: str) -> str:
        """Note that a finding about `text` is about this placeholder."""
        if placeholder:
            self._subjects.setdefault(text, placeholder)
        return placeholder

    def subject(self, text: str) -> str:
        if text in _CAUSES or text in _PUBLIC:
            return text
        return self._subjects.get(text) or self.of("item", text)

    def file(self, path: str) -> str:
        placeholder = self.of("file", path)
        self.alias(within(path, self._project), placeholder)
        return self.alias(path, placeholder)

    def project(self, folder: str) -> str:
        """Return a project's placeholder, and remember the project, as findings give paths relative to it."""
        self._project = folder
        return self.of("project", resolve(folder, "") if folder else "")

    def thread(self, thread_id: str) -> str:
        return thread_id if thread_id == "main" else self.of("thread", thread_id)

    def tool(self, name: str) -> str:
        if name in _PUBLIC:
            return name
        if name.startswith("mcp__"):
            server = self.by_noun("server", name.split("__")[1])
            return self.alias(name, f"mcp__{server}__{self.of('tool', name)}")
        return self.alias(name, self.of("tool", name))

    def model(self, model: str) -> str:
        """Return the model's id as the price table spells it, which has no account, region or gateway."""
        known = self._prices.model(model)
        return known.id if known else self.of("model", model)

    def kind(self, kind: str) -> str:
        return kind if kind in _PUBLIC else self.of("attachment", kind)

    def cause(self, cause: str) -> str:
        return cause if cause in _CAUSES or _HTTP_STATUS.fullmatch(cause) else self.of("cause", cause)
