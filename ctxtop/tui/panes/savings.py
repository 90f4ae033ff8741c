"""Pane 4: what each lever would have saved in this session."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from ctxtop.analysis.levers import LEVERS
from ctxtop.core.baseline import Setting
from ctxtop.core.messages import UserError
from ctxtop.draw import units
from ctxtop.draw.columns import Column, number_column
from ctxtop.draw.gauge import meter
from ctxtop.draw.line import Line, flow, restyle
from ctxtop.draw.phrases import paragraph
from ctxtop.live.view import Analysis, View
from ctxtop.tui.panes.pane import Pane
from ctxtop.tui.shell import AppShell
from ctxtop.tui.widgets.box import Border, divider
from ctxtop.tui.widgets.listbox import ListBox

if TYPE_CHECKING:
    from ctxtop.views.savings import LeverSaving, Priced, Recommended

_CLASSIC_LEVERS = ("read-dedup", "supersede", "age-out", "bash-cap")
_CHANGES = "Changes that you can make, and the saving here"
_LEVERS, _TIERS = "Levers that no setting offers", "Tiers, at their best"
_LEAST_ROWS = 9
"""The details of the selected lever leave at least this many lines to the list."""


class _SavingLine(Struct, frozen=True):
    section: str
    name: str
    priced: "Priced"
    lever: "LeverSaving | None"
    """This is None for a tier."""
    members: tuple[str, ...] = ()
    """The levers of a tier."""


class SavingsPane(Pane, ListBox[_SavingLine]):
    """A lever is a way to shrink the bill. Each figure is what it would have saved in this session, up to
    the selected turn, by a replay. A change is a lever that `ctxtop setup` can really make.

    Savings overlap, so do not add them up. Toggle some instead: they are replayed together, and what they
    would remove is dimmed in the gauge and the graph. Any harm to the quality of the work is not priced.

    A change holds for every session, so it is advised here only if it pays over your recent sessions too.
    The plan weighs all of those.
    """

    edge = "edge-savings"

    def __init__(self, view: View) -> None:
        super().__init__("savings", view)
        self._listed: Analysis | None = None
        self._shows_all = self._has_asked_history = False
        self._saved = ""
        """What the changes that are in force have saved."""

    def on_focus(self) -> None:
        """Ask the history only when the user comes here, because reading a long one takes time and memory."""
        if not self._has_asked_history and not self.shell.playing:
            self._has_asked_history = True
            self.jobs.submit("recommended", partial(_recommended, self.shell), self.view.recommend)
            self.jobs.submit("saved", partial(_saved, self.shell), self._show_saved)

    def _show_saved(self, headline: str) -> None:
        self._saved = headline
        self.redraw()

    def sources(self) -> tuple[object, ...]:
        view = self.view
        return view.so_far, view.pulled, view.combined_so_far, view.settings, view.curves, not view.snapshot

    def update(self) -> None:
        self._listed = self.view.so_far
        self.reload()

    def load(self) -> list[_SavingLine]:
        if self._listed is None or not self._listed.report.savings.token_turns:
            return []
        savings = self._listed.report.savings
        changes = [_SavingLine(_CHANGES, it.lever, it, it) for it in savings.levers if it.command]
        others = [_SavingLine(_LEVERS, it.lever, it, it) for it in savings.levers if not it.command]
        others += [_SavingLine(_TIERS, it.tier, it, None, it.levers) for it in savings.tiers]
        shown = {*_CLASSIC_LEVERS, *self.view.pulled}
        return changes + [row for row in others if self._shows_all or row.name in shown]

    def identity(self, item: _SavingLine) -> Hashable:
        return item.name if self.has_focus else None

    def section_of(self, item: _SavingLine) -> str:
        return item.section

    # Drawing

    def columns(self, width: int) -> list[Column[_SavingLine]]:
        title = Column("", 32, self._title, grow=2, most=46)
        if self._listed and self._listed.report.savings.cost_usd is None:
            return [title, number_column("", _tokens_not_sent, width=16)]
        return [
            title,
            Column("", 14 if any(row.priced.saving.loses for row in self.items) else 8, _saving, right=True),
            number_column("", _share, need=1, style="dim", width=4),
            Column("", 6, self._bar, need=2, grow=1),
        ]

    def _title(self, row: _SavingLine, width: int) -> Line:
        title = LEVERS[row.name].title(self._setting(row)) if row.lever else row.name
        if row.name in self.view.pulled:
            return [("✓ ", "good bold"), (title, "good")]
        verdict: Line = []
        if row.lever and row.lever.pays and row.lever.supported is not None:
            verdict = [(" (advised)", "good")] if row.lever.supported else [(" (loses overall)", "warn")]
        return [("· ", "dim"), (title, ""), *verdict]

    def _bar(self, row: _SavingLine, width: int) -> Line:
        best, share = max(other.priced.share or 0 for other in self.items), row.priced.share or 0
        return meter(share / best if share >= 0.001 else 0, width, "good")

    def header(self, width: int) -> list[Line]:
        lines = paragraph(self._saved, width, "bold", 2) if self._saved else []
        if self._listed and (guard := self._listed.report.savings.guard):
            saved = units.about_dollars(guard.net_usd)
            lines.append([("The guard has saved ", "dim"), (saved, "good"), (" here.", "dim")])
        return lines

    def row(self, item: _SavingLine, width: int) -> list[Line]:
        [line] = super().row(item, width)
        has_no_effect = not item.priced.saving.token_turns and not item.priced.usd
        return [restyle(line, "dim") if has_no_effect and item.name not in self.view.pulled else line]

    def footer(self, width: int, height: int) -> list[Line]:
        if self.selected is None:
            return []
        together = self._together(width)
        rows = min(self.height_needed(width), _LEAST_ROWS) if self.has_focus else self.height_needed(width)
        room = height - len(self.header(width)) - rows - 1 - len(together)
        details = self._details(self.selected, width, room) if room >= 2 else []
        return [divider(width), *details, *together] if details else together

    def _together(self, width: int) -> list[Line]:
        replay = self.view.combined_so_far
        if not self.view.pulled:
            return []
        label = (f"✓ {len(self.view.pulled)} toggled: ", "good bold")
        if replay is None:
            return [[label, ("replaying…", "dim")]]
        figure = f"{units.about_dollars(replay.usd)}, {units.percent(replay.share)} of the cost"
        setbacks = paragraph(" ".join(replay.setbacks), width, "warn", 2) if replay.setbacks else []
        return [[label, (figure, "")], *setbacks]

    def _details(self, row: _SavingLine, width: int, room: int) -> list[Line]:
        """Say what a lever does and what to do about it, and then what it saves at other settings."""
        if row.lever is None:
            members = ", ".join(row.members)
            words = f"These levers together, if the model never fetches again what they cut: {members}."
            return paragraph(words, width, most=room)
        words = f"{LEVERS[row.name].summary} ({row.lever.price_words.capitalize()}.)"
        how = paragraph(row.lever.how, width, "warn" if row.lever.supported is False else "", room)
        lines = paragraph(words, width, "bold", room - len(how)) + how
        if self._has_dial(row) and len(lines) < room:
            self.view.want_curve(row.name)
            lines += flow(self._curve(row), width)
        return lines[:room]

    def _curve(self, row: _SavingLine) -> list[Line]:
        now, dial, points = self._setting(row), LEVERS[row.name].dial, []
        for stop, saving in self.view.curves.get(row.name, ()):
            usd = saving.expected_usd
            figure = units.about_tokens(saving.token_turns) if usd is None else units.about_dollars(usd)
            setting = units.tokens(stop) if isinstance(stop, int) else stop
            setting += "%" if dial and dial.unit == "percent" else ""
            points.append([(setting, "accent bold reverse" if stop == now else "dim"), (f" {figure}", "")])
        return points

    def empty(self, width: int) -> list[Line]:
        if self.view.snapshot is None:
            return []
        return [[("There is no turn to replay yet." if self._listed else "Replaying…", "dim")]]

    def border(self) -> Border:
        row, listed = self.selected, self._listed
        if listed is None or row is None:
            return Border([self.title()])
        hints = [self.hint("plan", "plan"), self.hint("more", "fewer" if self._shows_all else "tiers")]
        if self.has_focus:
            hints.insert(0, self.hint("toggle", "try"))
            if self._has_dial(row):
                hints.append([*self.hint("dial_down", ""), *self.hint("dial_up", "dial")])
            hints.append(self.hint("explain", "explain"))
            if self.can("copy"):
                hints.append(self.hint("copy", "copy the command"))
        totals = listed.report.session.totals
        scope: Line = [(f"to turn {listed.cursor:,}", "warn")] if listed.cursor else []
        whole = "no known price" if totals.cost_usd is None else f"of {units.cost(totals, listed.lacking)}"
        return Border([self.title()], [scope, [(whole, "dim")]], hints)

    # Keys

    def can(self, action: str) -> bool:
        row = self.selected
        if action in ("dial_up", "dial_down"):
            return row is not None and self._has_dial(row)
        if action == "copy":
            return row is not None and row.lever is not None and row.lever.recommended
        return row is not None if action in ("toggle", "inspect", "explain") else super().can(action)

    def clicked(self, x: int, y: int, double: bool) -> None:
        toggles = self.selected is not None and (double or (x < 4 and self.row_at(y) is not None))
        if not double:
            super().clicked(x, y, double)
        if toggles:
            self.do_toggle()

    def do_toggle(self) -> None:
        self.view.toggle(self.items[self.cursor].name)

    def do_more(self) -> None:
        self._shows_all = not self._shows_all
        self.reload()
        if self._shows_all:
            self.place(len(self.items))  # so that the tiers are in sight

    def do_dial_up(self) -> None:
        self._turn_dial(+1)

    def do_dial_down(self) -> None:
        self._turn_dial(-1)

    def do_explain(self) -> None:
        self.shell.explain(self.items[self.cursor].name)

    do_inspect = do_explain

    def do_copy(self) -> None:
        lever = self.items[self.cursor].lever
        if lever and lever.command:
            self.shell.copy(lever.command)

    @staticmethod
    def _has_dial(row: _SavingLine) -> bool:
        return row.lever is not None and row.lever.setting is not None

    def _setting(self, row: _SavingLine) -> Setting:
        """Return where a lever's dial stands. Its figures may still be those of where it stood before."""
        if row.lever is None:
            return None
        dial, turned = LEVERS[row.name].dial, self.view.settings.dials.get(row.name)
        return dial.parse(turned) if dial and turned is not None else row.lever.setting

    def _turn_dial(self, direction: int) -> None:
        row = self.items[self.cursor]
        dial, setting = LEVERS[row.name].dial, self._setting(row)
        if dial and setting is not None:
            self.view.set_dial(row.name, dial.step(setting, direction))


def _saving(row: _SavingLine, width: int) -> Line:
    if row.priced.saving.loses:
        return [(f"loses {units.about_dollars(-(row.priced.usd or 0))}", "bad")]
    return [(units.about_dollars(row.priced.usd), "bold")]


def _share(row: _SavingLine) -> str:
    return "" if row.priced.saving.loses else units.percent(row.priced.share)


def _tokens_not_sent(row: _SavingLine) -> str:
    return f"{units.about_tokens(row.priced.saving.token_turns)} tokens"


def _recommended(shell: AppShell) -> "Recommended":
    from ctxtop.planning.recommended import recommended

    return recommended(shell.context, shell.roots)


def _saved(shell: AppShell) -> str:
    from ctxtop.reports.saved import saved

    try:
        report = saved(shell.context, shell.roots)
    except UserError:  # the client's settings do not parse, which `ctxtop saved` says
        return ""
    return report.headline if report.changes else ""
