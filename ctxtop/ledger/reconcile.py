"""Make the window agree with a request's prompt: what entered, what left, and what nothing explains."""

from dataclasses import dataclass

from ctxtop.ledger import share
from ctxtop.ledger.branches import Group
from ctxtop.ledger.entry import Entry
from ctxtop.ledger.residency import SHRINK_ORDER, Residency
from ctxtop.model import Category
from ctxtop.transcript.records import Part

_LABELS: dict[Category, str] = {
    "startup": "system prompt, tools and instructions",
    "unexplained": "growth that the transcript does not show",
}


@dataclass(slots=True)
class Arrival:
    """What one request brings into the window."""

    turn: int
    entries: list[Entry]
    group: Group
    """Where unexplained growth belongs, should a rewind cut here."""
    opening: bool
    """No earlier request reported a prompt."""
    after_compaction: bool
    cache_intact: bool


def admit(window: Residency, arrival: Arrival, prompt: int | None) -> int:
    """Size the entries and let them in. Returns the tokens of a shrink that nothing marks."""
    growth = None if prompt is None else prompt - window.total
    entries = share.sent(arrival.entries, None if arrival.opening else growth)
    shrunk = 0
    if prompt is None or growth is None:
        share.assume(entries, "estimated")
    else:
        if arrival.opening and growth >= 0:
            left = share.share_opening(entries, growth, any(e.part.kind == "definition" for e in entries))
        else:
            left = share.share_growth(entries, growth, arrival.cache_intact)
        if left < 0:
            shrunk = -left
            left = _make_room(window, arrival, entries, shrunk, prompt)
        if left and arrival.opening:
            entries.insert(0, _remainder("startup", left, None))
        elif left:
            entries.append(_remainder("unexplained", left, arrival.group))
    for entry in entries:
        if entry.tokens or entry.part.kind not in ("thinking", "schema"):
            window.enter(entry, arrival.turn)
    return 0 if arrival.after_compaction or arrival.opening else shrunk


def _make_room(window: Residency, arrival: Arrival, entries: list[Entry], tokens: int, prompt: int) -> int:
    # After a compaction little else is left, so it is the start-up cost that was too high.
    order = ("startup", *SHRINK_ORDER) if arrival.after_compaction else SHRINK_ORDER
    return share.fit(entries, prompt) if window.shrink(tokens, arrival.turn, order) else 0


def _remainder(category: Category, tokens: int, group: Group | None) -> Entry:
    part = Part(category, category, "", _LABELS[category], b"")
    return Entry(part, group=group, tokens=tokens, basis="apportioned")
