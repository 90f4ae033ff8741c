"""Pane 1: the gauge and the graph."""

import re

from ctxtop.core.paths import basename
from ctxtop.draw import units
from ctxtop.draw.gauge import gauge, legend_lines, ruler
from ctxtop.draw.line import Line, clip, join, restyle, shorten, spread, width_of, wrap
from ctxtop.draw.palette import heat
from ctxtop.draw.phrases import DOT, STATE_MARKS, duration, span
from ctxtop.live.view import View
from ctxtop.store.discovery import title_of
from ctxtop.tui.panes.graph import Graph
from ctxtop.tui.panes.now import advice_word
from ctxtop.tui.panes.pane import Pane
from ctxtop.tui.widgets.box import Border
from ctxtop.views.now import outlook
from ctxtop.views.timeline import Moment

_LEAST_GRAPH = 3
_SENTENCE_END = re.compile(r"\.(?= |$)")


class ContextPane(Pane):
    """The context is what a turn sends to the model, and the window is its limit. The gauge shows the context
    by category. Its total is the API's own figure, and whatever has a ≈ is an estimate.

    Shaded cells at the end are written but not yet sent, and dimmed ones are what the toggled levers would
    remove. The red mark is where the client compacts. The band from 30% to 60%, where attention may fade, is
    only a rule of thumb.

    The graph shows the context over the turns. Below it, ◆ is a compaction, × a cache miss and ▲ one of the
    worst findings. Click the graph to select a turn.
    """

    edge = "edge-context"

    def __init__(self, view: View) -> None:
        super().__init__("context", view)
        self.graph = Graph(view)
        self._graph_top: int | None = None
        self._timed_words: object = None

    def sources(self) -> tuple[object, ...]:
        view = self.view
        return view.snapshot, view.cursor, view.whole, view.earlier, view.holdings, view.combined

    def body(self, width: int, height: int) -> list[Line]:
        self._graph_top = None
        if self.view.snapshot is None:
            return self._welcome(width) if self.inspector.nothing_found else [[("Reading…", "dim")]]
        if not self.view.thread.turns:
            return self._no_turns(width)
        now = self.view.moment
        removed = self.view.removed(now.turn)
        bar = gauge(now.composition, now.window, width, self.look, removed=removed, pending=now.pending)
        # Above another pane in a small terminal, the graph matters more than the ruler or the largest thing.
        roomy = height >= 10 or self.has_focus
        answers = [self._largest(width)] if roomy else []
        if self.inspector.mode != "sides" and self.inspector.focus_id != "now":
            answers.append(self._advice(width))
        lines = [self._headline(now, width), *[bar] * (2 if height >= 18 else 1)]
        if roomy and height >= 6:
            lines.append(ruler(now.composition, now.window, width))
        spare = height - len(lines) - len(answers)
        lines += legend_lines(now.composition, self.look, width, 2 if spare > 6 or 1 < spare < 4 else 1)
        lines += answers
        if height - len(lines) >= _LEAST_GRAPH:
            if height - len(lines) > 8:
                lines.append([])
            self._graph_top = len(lines)
            lines += self.graph.lines(width, height - len(lines), self.look)
        return lines

    def border(self) -> Border:
        snapshot = self.view.snapshot
        if snapshot is None:
            return Border([self.title()])
        session, thread = snapshot.session, self.view.thread
        names = [basename(session.project), title_of(session)]
        if thread.kind == "subagent":
            names[1:] = [f"subagent {thread.title or thread.agent_type or thread.id}"]
        state = self._state()
        room = self.size.width - 20 - width_of(join(state))
        where = clip([(" · ".join(filter(None, names)), "")], room) if room >= 6 else []
        return Border(
            [self.title(), where, [(session.branch, "dim")] if session.branch else []],
            state,
            *self._graph_labels(),
        )

    def tick(self) -> None:
        """Redraw only if time has changed the state or the advice, because the graph is slow to paint."""
        if self.view.snapshot and self.view.thread.turns:
            words = self._state(), self._advice(self.size.width)
            if words != self._timed_words:
                self._timed_words = words
                self.redraw()

    def clicked(self, x: int, y: int, double: bool) -> None:
        if self._graph_top is not None and y > self._graph_top and (turn := self.graph.turn_at(x - 2)):
            self.view.select(turn)
            if double:
                self.shell.call_later(self.shell.perform, "inspect", self)
        elif y == 0:
            super().clicked(x, y, double)

    def on_mouse_scroll_up(self) -> None:
        self.shell.call_later(self.shell.perform, "left", self)

    def on_mouse_scroll_down(self) -> None:
        self.shell.call_later(self.shell.perform, "right", self)

    def _welcome(self, width: int) -> list[Line]:
        folders = [line for root in self.shell.roots for line in wrap(str(root), width, "accent", indent=2)]
        return [
            [("No sessions yet.", "bold"), ("  ", ""), *self.hint("demo", "plays a demo")],
            [],
            [("Watching:", "")],
            *folders,
            [],
            *wrap("Start Claude Code or Codex, and its session appears here.", width, "dim"),
            *wrap("For transcripts in another folder, run ctxtop --dir FOLDER.", width, "dim"),
        ]

    def _no_turns(self, width: int) -> list[Line]:
        snapshot = self.view.snapshot
        assert snapshot
        causes = [line for text in snapshot.session.diagnostics.notices for line in wrap(text, width)]
        if not causes and (snapshot.liveness != "ended" or snapshot.loaded < 1):
            return [
                [("No turn yet.", "bold")],
                *wrap("The gauge fills with the first reply.", width, "dim"),
            ]
        return [[("This session has no turns.", "bold")], *causes, [], self.hint("back", "all sessions")]

    def _state(self) -> list[Line]:
        view = self.view
        assert view.snapshot
        if view.snapshot.loaded < 1:
            return [[(f"reading {units.percent(view.snapshot.loaded)}", "warn")]]
        if view.cursor:
            new = len(view.thread.turns) - view.paused_at
            return [
                [(f"at turn {view.cursor:,}" + (f" · {new:,} new" if new > 0 else ""), "warn")],
                self.hint("follow", "back to now"),
            ]
        state = "ended" if view.thread.finished else view.snapshot.liveness
        glyph, style = STATE_MARKS[state]
        activity, turns = view.snapshot.activity, view.thread.turns
        since = turns[-1].request.timestamp if turns else None
        words, lasting = "ended", " {} ago"
        if activity and state != "ended":
            words = activity.describe()
            since, lasting = activity.since or since, " for {}"
        seconds = self.shell.clock() - since if since else 0
        how_long = lasting.format(duration(seconds)) if seconds >= 60 else ""
        return [[(f"{glyph} {words}", style), (how_long, "dim")]]

    def _headline(self, now: Moment, width: int) -> Line:
        view = self.view
        assert view.snapshot
        size: Line = [
            (units.about_tokens(now.size, exact=not now.estimated), "bold"),
            (f" of {units.tokens(now.window.gauge)}  ", ""),
            (units.percent(now.share), f"{heat(now.share)} bold"),
        ]
        notes: list[Line] = []
        if now.turn > len(view.thread.turns):
            notes.append([("just compacted", "accent")])
        if view.combined:
            notes.append([(f"{units.about_tokens(now.size - view.removed(now.turn))} with levers", "good")])
        if now.pending >= 100:
            notes.append([(f"{units.about_tokens(now.pending)} not yet sent", "dim")])
        left = join([size, *notes], width=width) or size
        ahead = outlook(view.thread, view.turn, self.shell.clock())
        lacking = bool(view.whole and view.whole.lacking)
        totals = (view.earlier.report if view.cursor and view.earlier else view.snapshot).session.totals
        cost = "no known price" if totals.cost_usd is None else f"{units.cost(totals, lacking)} so far"
        facts: list[Line] = [[(cost, "@bill")]]
        going = view.cursor or view.snapshot.liveness != "ended"
        if ahead.forecast and going and self.inspector.mode != "sides":
            turns = span(ahead.forecast.turns.low, ahead.forecast.turns.high, "turns")
            facts.append([(f"compacts in {turns}", "bad" if ahead.near_compaction else "")])
        if ahead.forecast:
            facts.append([(f"+{units.tokens(ahead.forecast.growth)} a turn", "")])
        if now.cached is not None:
            facts.append([(f"cached {int(now.cached * 100)}%", "")])
        return spread(left, join(facts, DOT, width - width_of(left) - 2), width)

    def _largest(self, width: int) -> Line:
        """Name the largest thing in the context, and say how much of the context is waste."""
        held = self.view.holdings
        if held is None or (largest := held.biggest) is None:
            return []
        waste: Line = []
        if held.waste and width > 50:
            waste = [("waste in the context ", "dim"), (units.about_tokens(held.waste), "warn")]
        share = units.percent(largest.tokens / max(held.tokens, 1))
        size = f" {units.about_tokens(largest.tokens, largest.measured)} {share}"
        room = min(width - len("largest ") - len(size) - (width_of(waste) + 3 if waste else 0), 60)
        name = clip([(shorten(largest.name, room), largest.category)], room)
        return restyle(join([[("largest ", "dim"), *name, (size, "")], waste], DOT), "@holders")

    def _advice(self, width: int) -> Line:
        """Give the advice, with as many whole sentences of its reason as fit."""
        ahead = outlook(self.view.thread, self.view.turn, self.shell.clock())
        word = advice_word(ahead, self.view)
        ends = [
            end.end() for end in _SENTENCE_END.finditer(ahead.reason) if width_of(word) + end.end() < width
        ]
        return restyle([*word, (f" {ahead.reason[: ends[-1]]}" if ends else "", "")], "@now_pane")

    def _graph_labels(self) -> tuple[list[Line], list[Line]]:
        view, axis = self.view, self.graph.axis
        turn: Line = [
            (f"turn {view.turn:,}" + (f" of {len(view.thread.turns):,}" if view.cursor else ""), "")
        ]
        model: Line = [(view.moment.model.removeprefix("claude-"), "dim")]
        if self._graph_top is None:
            return [turn, model] if view.thread.turns else [], []
        zoom = f"zoom: {axis.first:,}–{axis.last:,}" if self.graph.zoom else "zoom"
        return [turn, model, *self.graph.key()], [
            self.hint("graph", f"graph: {self.graph.kind}"),
            self.hint("zoom", zoom),
        ]
