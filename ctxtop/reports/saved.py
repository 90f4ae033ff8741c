"""The answer of `ctxtop saved`: what each change has saved, and how far that can be believed."""

import os
from collections.abc import Callable, Iterator, Sequence
from math import hypot
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.changes.catalog import CHANGES
from ctxtop.changes.change import Change, Typed
from ctxtop.changes.draft import SettingsDraft
from ctxtop.core.answers import Answer, Count, Internal, Time, json_property
from ctxtop.core.change_log import LoggedChange
from ctxtop.core.context import Context
from ctxtop.core.hook_logs import OCCASIONS
from ctxtop.core.messages import UserError
from ctxtop.core.model import HALF_A_CENT
from ctxtop.core.pricing.table import Prices
from ctxtop.draw.units import about_dollars, count
from ctxtop.hooks import folders
from ctxtop.planning.observed import MIN_SESSIONS, Observed, compare, total
from ctxtop.planning.saved import Auditor, ChangeEvidence
from ctxtop.planning.workload import can_be_changed
from ctxtop.store.history import history_path
from ctxtop.store.scan import ScanProgress, scan

if TYPE_CHECKING:
    from ctxtop.views.redaction.names import Names

Verdict = Literal["saves", "costs", "too-early"]

_ENOUGH_SESSIONS, _ENOUGH_TURNS = 3, 20
_ENOUGH_PROMPTS = 2
"""The fewest prompts on each side from which a rise in their cost withholds a verdict."""
_MARGIN = 0.01
"""A change in the cost of a prompt that is smaller than this share counts as no change."""
_MORE_TURNS = 1.1
"""A change is blamed for dearer prompts only if they also take this many times the turns."""
_REPLAY_ERROR = 1.1
"""How many times the largest saving that the real cost allows a replay may claim, and still be believed."""


class SavedChange(Struct, frozen=True):
    """One change that is in force."""

    change: str
    """Its name in `ctxtop setup`: `guard`, `drop mcp:github`."""
    setting: str | None
    since: Time
    sessions: Count
    """The sessions that had it. For most changes, their client must have started after it."""
    cost_usd: float
    """The cost of the requests that had it."""
    expected_usd: float | None
    """The saving that was expected when it was made, on the sessions before it."""
    expected_share: float | None
    saved_usd: float | None
    """What it saved, less refetch_usd. Null if that is unknown; the verdict is then too-early."""
    refetch_usd: float | None
    replayed_usd: float | None
    """The replay's figure. Null if it cannot be priced. The observed cost can lower saved_usd, or void it."""
    basis: Literal["measured", "estimated"]
    """Measured means that the transcripts show both sides, as with a cache hit after a long break."""
    observed: Observed | None
    """Null for a measured change, and with fewer than three sessions on either side."""
    verdict: Verdict
    note: Annotated[str | None, "own"]
    title: Internal[str] = ""
    made_dearer: Internal[bool] = False
    """It came into play, and the work has clearly become dearer since."""

    @json_property
    def saved_share(self) -> float | None:
        """The saving as a share of what the requests would have cost. Compare it with expected_share."""
        whole = self.cost_usd + (self.saved_usd or 0)
        return self.saved_usd / whole if whole > 0 and self.saved_usd is not None else None

    @property
    def words(self) -> list[str]:
        """Return the arguments that name it to `ctxtop setup`."""
        return self.change.split(" ", 1)

    def redacted_change(self, names: "Names") -> str:
        name, *item = self.words
        return f"{name} {names.of('item', item[0])}" if item else name

    def redacted_title(self, names: "Names") -> str:
        redacted = self.redacted_change(names), self.redacted_setting(names)
        is_public = redacted == (self.change, self.setting)
        return self.title if is_public else " ".join(filter(None, redacted))

    def redacted_setting(self, names: "Names") -> str | None:
        private = "model" in self.words[0] and self.setting and not self.setting.isalpha()
        return names.by_noun("model", self.setting or "") if private else self.setting


class SavedReport(Answer, frozen=True):
    """ctxtop saved"""

    changes: tuple[SavedChange, ...]
    unread_sessions: Count = 0

    @property
    def headline(self) -> str:
        """Sum up the changes, with what was measured apart from what is estimated."""
        told = [change for change in self.changes if change.verdict != "too-early"]
        if not told:
            early = f"It is too early to tell what {count(len(self.changes), 'change')} saved."
            return early if self.changes else "No change has been made with `ctxtop setup` yet."
        sentences = []
        for basis in ("measured", "estimated"):
            if own := [change for change in told if change.basis == basis]:
                usd = sum(change.saved_usd or 0 for change in own)
                outcome = f"{'saved' if usd >= 0 else 'cost'} {about_dollars(abs(usd))}"
                sentences.append(f"{count(len(own), 'change')} {outcome} so far ({basis}).")
        return " ".join(sentences)


def saved(
    context: Context,
    roots: Sequence[Path],
    on_progress: Callable[[ScanProgress], None] = lambda progress: None,
) -> SavedReport:
    """Examine every change that is in force. The first time, this reads all transcripts."""
    rows, unread = [], 0
    for changes, own_roots in _changes_by_settings(context, roots):
        survey = scan(own_roots, replace(context, client="claude"), history_path(), on_progress=on_progress)
        records = list(filter(can_be_changed, survey.records))
        recordings = [record.recording() for record in records]
        since = min(made.at for made in changes)
        later = (record.summary.ended >= since for record in records)
        unread += sum(is_later and not one for is_later, one in zip(later, recordings, strict=True))
        auditor = Auditor(filter(None, recordings), context, OCCASIONS.read())
        for made in changes:
            kind, others = CHANGES[made.kind], [other for other in changes if other is not made]
            rows.append(judge(kind, made, auditor.examine(kind, made, others), context.prices))
    # The same dearer work must not be charged to several changes in full.
    blamed = sum(row.made_dearer for row in rows)
    shared = (
        replace(row, saved_usd=(row.saved_usd or 0) / blamed) if row.made_dearer else row for row in rows
    )
    return SavedReport(tuple(shared), unread)


def judge(kind: type[Change], made: LoggedChange, evidence: ChangeEvidence, prices: Prices) -> SavedChange:
    """Give the verdict on one change: first by the replay, and then by the real cost of a prompt."""
    unpriced, usd = kind.why_unpriced(made, prices), float(sum(evidence.saved_by_session))
    doubt = f"It cannot be priced: {unpriced}." if unpriced else _doubt(evidence)
    row = SavedChange(
        change=made.change,
        setting=made.value or None,
        since=made.at,
        sessions=len(evidence.saved_by_session),
        cost_usd=evidence.cost_usd,
        expected_usd=made.expected.usd if made.expected else None,
        expected_share=made.expected.share if made.expected else None,
        saved_usd=None if unpriced else usd,
        refetch_usd=None if unpriced else evidence.refetch_usd,
        replayed_usd=None if unpriced else usd,
        basis="measured" if evidence.measured else "estimated",
        observed=compare(evidence.before, evidence.after),
        verdict="too-early" if doubt else "saves" if usd > 0 else "costs",
        note=doubt or kind.caveat or None,
        title=_title(kind, made),
    )
    if unpriced or evidence.measured or not _came_into_play(evidence):
        return row
    return _checked_against_real_cost(row, evidence)


def _title(kind: type[Change], made: LoggedChange) -> str:
    """Return the plain title, or the name and the value where a lever's title would not fit the value."""
    try:
        item = made.change.partition(" ")[2]
        change = kind.parse(Typed(item)) if item else kind.from_log(made.value)
    except UserError:
        change = None
    if change is None and kind.lever is None:
        return kind.summary[0].upper() + kind.summary[1:]
    return change.title if change and change.pulls else f"{made.change} {made.value}".strip()


def _checked_against_real_cost(row: SavedChange, evidence: ChangeEvidence) -> SavedChange:
    """Hold an estimate against the observed cost of a prompt, which sees the work that a replay cannot."""
    observed, usd = row.observed, row.saved_usd or 0
    if observed is None:
        few = f"It takes {MIN_SESSIONS} sessions on each side to check this against your real cost."
        old, new = total(evidence.before), total(evidence.after)
        enough = min(old.prompts, new.prompts) >= _ENOUGH_PROMPTS
        if usd > 0 and enough and new.usd_per_prompt > old.usd_per_prompt * (1 + _MARGIN):
            return replace(row, saved_usd=None, verdict="too-early", note=f"Prompts cost more so far. {few}")
        return _noted(row, few) if row.verdict == "saves" else row

    def saving_if(change: float) -> float:
        return row.cost_usd / (1 + change) - row.cost_usd

    replayed = f"A replay gives {about_dollars(usd)}, but"
    if observed.change_low > _MARGIN:
        turns_before, turns_after = observed.turns_per_prompt
        if turns_after < _MORE_TURNS * turns_before:
            if usd <= 0:
                return row
            note = f"{replayed} prompts have become dearer. They take no more turns, so it cannot tell why."
            return replace(row, saved_usd=None, verdict="too-early", note=note)
        note = (
            f"{replayed} the work has become dearer. The loss is that rise, which may have other causes too."
        )
        loss = min(saving_if(observed.change), usd)
        return replace(row, saved_usd=loss, verdict="costs", note=note, made_dearer=True)
    if row.verdict != "saves":
        return row
    if usd > _REPLAY_ERROR * saving_if(observed.change_low - _MARGIN):
        cheaper = observed.change_high < 0
        return replace(
            row,
            saved_usd=saving_if(observed.change) if cheaper else None,
            verdict="saves" if cheaper else "too-early",
            note=f"{replayed} your real cost rules out that much. The change may cause extra work.",
        )
    if observed.change_high < 0:
        return _noted(row, "Your real cost agrees: a prompt has become cheaper.")
    return _noted(row, "Your real cost cannot tell either way yet.")


def _noted(row: SavedChange, sentence: str) -> SavedChange:
    return replace(row, note=" ".join(filter(None, (sentence, row.note))))


def _came_into_play(evidence: ChangeEvidence) -> bool:
    return sum(map(abs, evidence.saved_by_session)) >= HALF_A_CENT


def _doubt(evidence: ChangeEvidence) -> str:
    """Say why the replay's figure gives no verdict yet, or nothing if it gives one."""
    by_session = evidence.saved_by_session
    if not by_session:
        return "No session has had it yet. Most changes need a restart of Claude Code."
    if len(by_session) < _ENOUGH_SESSIONS and evidence.turns < _ENOUGH_TURNS:
        return f"It takes {_ENOUGH_SESSIONS} sessions or {_ENOUGH_TURNS} turns to tell."
    if not _came_into_play(evidence):
        return "No transcript shows an effect that it caused."
    # Only sessions of both signs can sum to less than this.
    if abs(sum(by_session)) < hypot(*by_session) * (1 - 1e-9):
        return "Some sessions gained and others lost, and the sum is within that noise."
    return ""


def _changes_by_settings(
    context: Context, roots: Sequence[Path]
) -> Iterator[tuple[list[LoggedChange], list[Path]]]:
    """Yield each settings file's changes and folders. A folder with none of its own has the usual file."""
    if context.state_dir is None:
        return
    grouped: dict[str, list[Path]] = {}
    changes: dict[str, list[LoggedChange]] = {}
    for root in filter(Path.is_dir, roots):
        for folder in (os.path.realpath(root), os.path.realpath(folders.claude_dir())):
            if folder not in changes:
                made = SettingsDraft(folder, context.state_dir).in_force()
                changes[folder] = [one for one in made if CHANGES[one.kind].is_saving]
            if changes[folder]:
                grouped.setdefault(folder, []).append(root)
                break
    yield from ((changes[folder], own) for folder, own in grouped.items())
