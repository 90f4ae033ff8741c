"""Makes and undoes changes, for `setup`, `plan --write` and the plan screen.

Besides the edit itself, it stores what `ctxtop saved` will need: what each change was expected to save, and
what the sessions before it were like.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ctxtop.changes import launcher
from ctxtop.changes.catalog import CHANGES, present_baseline
from ctxtop.changes.change import Change, StartupUse
from ctxtop.changes.draft import Expectations, SettingsDraft
from ctxtop.clients.base import SessionFile
from ctxtop.core.baseline import Baseline
from ctxtop.core.change_log import Expected, LoggedChange
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.core.model import Session, Turn
from ctxtop.core.unchecked import at
from ctxtop.draw import units
from ctxtop.draw.text import one_line
from ctxtop.hooks import folders
from ctxtop.planning.before_change import earlier, recent_sessions
from ctxtop.planning.plan import expected_of
from ctxtop.store import discovery
from ctxtop.store.history import history_path
from ctxtop.store.scan import ScanProgress, scan
from ctxtop.store.tables import startup


def working_folder() -> str:
    """Return the current folder, or "" if it has been deleted."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


class Setup:
    """Any number of changes to the user's settings. Nothing is written before `write`."""

    def __init__(self, context: Context, roots: Sequence[Path]) -> None:
        self.draft = SettingsDraft(folders.claude_dir(), folders.state_dir())
        self._context, self._roots = replace(context, client="claude"), roots
        self._asked: list[Change] = []
        self._drafted: dict[Change, Expected | None] = {}
        self._read: dict[bool, Sequence[Session]] = {}

    def add(self, change: Change, expected: Expected | None = None) -> None:
        """Draft a change, or raise `UserError`. Without `expected`, `write` works out its saving."""
        if self.draft.add(change):
            self._drafted[change] = expected
        self._asked.append(change)

    def remove(self, keys: Sequence[str]) -> None:
        """Draft the undoing of these changes, the last one first."""
        for key in reversed(keys):
            self.draft.remove(key)

    def diff(self) -> list[str]:
        return [one_line(line) if not line.isprintable() else line for line in self.draft.diff()]

    def notes(self) -> list[str]:
        """Return what the user should know before the changes are made, such as what would overrule one."""
        return list(dict.fromkeys(note for change in self._asked for note in self._notes(change)))

    @property
    def unpriced(self) -> list[Change]:
        """The changes whose expected saving `write` has to work out from all the user's sessions."""
        return [change for change, expected in self._drafted.items() if change.pulls and not expected]

    def write(self) -> list[str]:
        """Make the changes, and return what to tell the user."""
        said = []
        try:
            evidence = self._evidence()
        except UserError as error:
            evidence = {}
            said.append(f"`ctxtop saved` will know little of this change: {error}")
        backup = self.draft.write(evidence)
        if self.draft.drafted and all(map(_is_followed_at_once, self.draft.drafted)):
            said.append("done; this takes effect at once, in running sessions too")
        else:
            said.append("done; restart Claude Code for this to take effect")
        if backup:
            said.append(f"the earlier settings are in {backup}")
        return [*said, *self._outlook(evidence)]

    def startup_use(self, on_progress: Callable[[ScanProgress], None]) -> StartupUse:
        """Return what all the user's sessions show, deleted ones too. A change holds in every project."""
        roots = dict.fromkeys((*self._roots, *discovery.roots((), self._context.environ, "claude")))
        found = scan(list(roots), self._context, history_path(), on_progress=on_progress)
        own = [
            stored for stored in found.records if stored.summary.client == "claude" and stored.summary.turns
        ]
        return StartupUse(
            sessions=len(own),
            lean=startup.lean(found.records, "claude", found.gaps),
            why_unknown=startup.why_unknown(found.records, "claude", found.gaps),
        )

    def _notes(self, change: Change) -> Iterator[str]:
        settings = self._before.settings
        yield from change.notes(self._before, self._latest_turn)
        for overrule in change.overrules(settings):
            if overrule.source == settings.path or overrule.value != at(self.draft.values, *overrule.place):
                name, state = ".".join(overrule.place), "false" if overrule.value is False else "set"
                yield f"{name} is {state} in {overrule.source}, and that overrules `{change.name}`."
        if change.oldest_client:
            yield f"`{change.name}` needs Claude Code {change.oldest_client} or later."
        if change.runs_ctxtop and launcher.is_temporary():
            yield "This copy of ctxtop is temporary. Install it with uv or pipx, and set this up again."
        if change.unloads and change in self._drafted and self._drafted[change] is None:
            yield self._shrinkage(change)

    @cached_property
    def _before(self) -> Baseline:
        """The baseline before the changes. Of the projects' settings, it knows only the current folder's."""
        return present_baseline("claude", working_folder(), "", "", self._context)

    def _latest_turn(self) -> Turn | None:
        sessions = self._recent_sessions(every_project=False)
        return sessions[0].main.turns[-1] if sessions else None

    def _shrinkage(self, change: Change) -> str:
        """Say how much smaller the change makes the start-up."""
        sessions = self._sessions_before(change)
        parts = earlier(sessions, change.unloads).unloaded
        stays: dict[object, int] = {item: int(tokens or 0) for item, tokens in change.pulls}
        sizes = ((part.tokens.get("", 0), stays.get((part.kind, part.name), 0)) for part in parts)
        if not (fewer := sum(max(size - left, 0) for size, left in sizes)):
            hint = ", so check its name" if change.argument else ""
            return f"No recent session shows the size of what `{change.key}` takes out{hint}."
        share = units.percent(fewer / sessions[0].main.turns[0].size)
        return f"`{change.key}` takes ≈{fewer:,} tokens out of each turn, or {share} of the latest start-up."

    @cached_property
    def _files(self) -> Sequence[SessionFile]:
        return discovery.discover(self._roots, "claude")

    def _recent_sessions(self, *, every_project: bool) -> Sequence[Session]:
        if every_project not in self._read:
            self._read[every_project] = recent_sessions(
                self._files, self._context, every_project=every_project
            )
        return self._read[every_project]

    def _sessions_before(self, change: Change) -> Sequence[Session]:
        """Return the newest sessions. A start-up item may be loaded in only one project, so look in each."""
        return self._recent_sessions(every_project=bool(change.unloads))

    def _evidence(self) -> Expectations:
        expected = dict(self._drafted)
        if self._files and (alone := self.unpriced):
            expected |= zip(alone, expected_of(alone, self._roots, self._context), strict=True)
        return {
            change.key: (expected[change], earlier(self._sessions_before(change), change.unloads))
            for change in self._drafted
            if change.is_saving
        }

    def _outlook(self, evidence: Expectations) -> Iterator[str]:
        """Say what the changes should save, and how to check that."""
        if not evidence or any(self._drafted.values()):  # A plan has given its own figures.
            return
        if shares := [expected.share for expected, _ in evidence.values() if expected]:
            effect = "save" if sum(shares) >= 0 else "add"
            share = units.about(units.percent(abs(sum(shares))))
            yield f"on sessions like yours it should {effect} {share} of the bill"
        yield "next: after a few sessions, `ctxtop saved` shows what it really saved"


def _is_followed_at_once(line: LoggedChange) -> bool:
    kind = CHANGES[line.kind]
    return kind.stops_at_once if line.removed else kind.starts_at_once
