"""Pane 5: should I compact now?"""

from ctxtop.draw import units
from ctxtop.draw.line import Line, wrap
from ctxtop.draw.phrases import COUNTDOWN_SECONDS, span
from ctxtop.live.view import View
from ctxtop.tui.panes.pane import Pane
from ctxtop.tui.widgets.box import Border
from ctxtop.tui.widgets.listbox import Page
from ctxtop.views.now import Cache, Outlook, outlook

_LABEL = 14


class NowPane(Pane, Page):
    """Should you go on, compact or clear? This shows what a compaction now would free and cost, what the next
    turn will cost, how long the cache lasts, and when the client will compact by itself. All are estimates
    from the latest turns, at list price.

    The copy key gives you the brief, which tells a compaction what to keep. Where the advice is to clear, it
    gives the hand-off, which a fresh session needs to go on. Both are always of the session as it is now.
    """

    edge = "edge-now"

    def __init__(self, view: View) -> None:
        super().__init__("now", view)
        self.counting_down, self._advice = False, ""

    def sources(self) -> tuple[object, ...]:
        return self.view.snapshot, self.view.cursor

    def lines(self, width: int) -> list[Line]:
        view = self.view
        if view.snapshot is None or not view.thread.turns:
            return []
        ahead = outlook(view.thread, view.turn, self.shell.clock())
        self._advice = ahead.advice
        seconds_left = ahead.cache.seconds_left if ahead.cache else None
        self.counting_down = 0 < (seconds_left or 0) < COUNTDOWN_SECONDS + 15
        lines = [advice_word(ahead, view), *wrap(ahead.reason, width)]
        rows = [[(label.ljust(_LABEL), "dim"), *value] for label, value in _facts(ahead)]
        window = view.moment.window
        source = wrap(f"{units.tokens(window.gauge)}, {window.source}", width - _LABEL)
        rows += [
            [("window".ljust(_LABEL) if at == 0 else " " * _LABEL, "dim"), *part]
            for at, part in enumerate(source)
        ]
        if len(lines) + len(rows) < self.size.height - 2:
            lines.append([])
        return lines + rows

    def border(self) -> Border:
        if self.view.snapshot is None:
            return Border([self.title()])
        then: Line = [(f"at turn {self.view.cursor:,}", "warn")] if self.view.cursor else []
        taken = self.inspector.focus_id in ("findings", "savings")
        label = "copy a hand-off" if self._advice == "clear" else "copy a brief for compacting"
        copy = self.hint("copy", "copy the brief as of now" if self.view.cursor else label)
        return Border([self.title()], [then], [] if taken else [copy], [self.scroll_hint()])


def advice_word(ahead: Outlook, view: View) -> Line:
    ended = view.snapshot is not None and view.snapshot.liveness == "ended"
    resuming = ended and view.cursor is None and view.thread.kind == "main"
    style = "good" if ahead.advice == "go on" else "warn"
    return [("If you resume: " if resuming else "", "dim"), (f"{ahead.advice.upper()}.", f"{style} bold")]


def _facts(ahead: Outlook) -> list[tuple[str, Line]]:
    facts: list[tuple[str, Line]] = []
    frees = f"frees {units.about_tokens(ahead.frees)}" if ahead.frees else "frees nothing"
    facts.append(("compact now", [(frees, "bold"), (f" of {units.tokens(ahead.size)}", "")]))
    if ahead.payback_turns is not None:
        facts.append(("  costs", [(f"{units.about_dollars(ahead.compact_usd)}, {ahead.risk} risk", "")]))
        soon = "at once" if ahead.payback_turns == 1 else f"in ≈{ahead.payback_turns:,} turns"
        facts.append(("  pays back", [(soon, "")]))
    facts.append(("next turn", [(units.about_dollars(ahead.next_usd), "")]))
    if ahead.cache:
        facts += _cache_facts(ahead.cache)
    if ahead.compact_at is None:
        facts.append(("auto-compact", [("off", "")]))
    elif ahead.forecast is None:
        facts.append(("auto-compact", [(f"at {units.tokens(ahead.compact_at)}", "")]))
    else:
        turns, minutes = ahead.forecast.turns, ahead.forecast.minutes
        style = "bad" if ahead.near_compaction else ""
        facts.append(("auto-compact", [(f"in {span(turns.low, turns.high, 'turns')}", style)]))
        if minutes:
            facts.append(("", [(f"{_time(minutes.low, minutes.high)} of work", "")]))
    return facts


def _time(low: float, high: float) -> str:
    """Format a range of minutes."""
    if low >= 60 and high >= 180:
        return span(low / 60, high / 60, "h")
    return span(max(low, 1), max(high, 1), "min")


def _cache_facts(cache: Cache) -> list[tuple[str, Line]]:
    left = cache.seconds_left
    extra = "" if cache.lapse_usd is None else units.about_dollars(cache.lapse_usd)
    if cache.lapsed:
        return [("cache", [("cold", "bad"), (f", adds {extra}" if extra else "", "")])]
    if left is None:
        state = (f"lasts {cache.ttl // 60} min" if cache.ttl else "no fixed lifetime", "")
    elif left < COUNTDOWN_SECONDS:
        state = (f"expires in {left:.0f}s", "bad")
    else:
        state = (f"warm, {left // 60:.0f} min left", "good")
    return [("cache", [state]), ("  once cold", [(f"adds {extra}" if extra else units.UNKNOWN, "")])]
