"""What each change has saved, in words."""

import shlex
from collections.abc import Iterator, Sequence

from ctxtop.draw.columns import MINOR, Column, name_column, number_column, words_column
from ctxtop.draw.units import UNKNOWN, about_dollars, count, dollars
from ctxtop.render.commands import Commands
from ctxtop.render.document import Document, Section, Table
from ctxtop.render.formats.json import json_object
from ctxtop.reports.saved import SavedChange, SavedReport
from ctxtop.views.days import local_day

_METHOD = (
    "Measured: the transcripts show both sides. Estimated: the later sessions are replayed without the "
    "change, and that is checked against the real cost of a prompt. Percentages are of the bill without it."
)
_SHEET_FIELDS = (
    "change", "setting", "since", "sessions", "cost_usd", "expected_usd", "expected_share", "saved_usd",
    "saved_share", "refetch_usd", "verdict", "note", "basis", "replayed_usd",
)  # fmt: skip
_OBSERVED_COLUMNS = (
    "usd_per_prompt_before", "usd_per_prompt_after", "turns_per_prompt_before", "turns_per_prompt_after",
    "change_low", "change_high",
)  # fmt: skip


def _share(share: float | None) -> str:
    return UNKNOWN if share is None else f"{round(share, 3) + 0:.1%}"


def _saved(change: SavedChange) -> str:
    if not change.sessions or change.saved_usd is None:
        return UNKNOWN
    return f"{about_dollars(change.saved_usd)} {_share(change.saved_share):>5}"


def _verdict(change: SavedChange) -> str:
    if change.replayed_usd is None:
        return "not priced"
    return "too early to tell" if change.verdict == "too-early" else f"{change.verdict} ({change.basis})"


_COLUMNS: tuple[Column[SavedChange], ...] = (
    name_column("Change", lambda change: change.title or change.change),
    words_column("Since", lambda change: str(local_day(change.since or 0)), need=MINOR),
    number_column("Sessions", lambda change: f"{change.sessions:,}", need=MINOR),
    number_column("Expected", lambda change: _share(change.expected_share), need=MINOR),
    number_column("Saved", _saved),
    words_column("Verdict", _verdict),
)


def document(report: SavedReport, brief: bool, commands: Commands) -> Document:
    facts = (
        [f"{count(report.unread_sessions, 'session')} could not be read"] if report.unread_sessions else []
    )
    if not report.changes:
        return Document(
            "What your changes saved", verdict=report.headline, next_step=_next_step(report, commands)
        )
    table = Table(report.changes, _COLUMNS, notes=_notes)
    return Document(
        title="What your changes saved",
        facts=facts,
        verdict=report.headline,
        sections=[Section("Changes", table=table)],
        method=(_METHOD,),
        caveat=_METHOD,
        next_step=_next_step(report, commands),
    )


def sheet(report: SavedReport) -> Iterator[Sequence[object]]:
    """Yield a heading, and a row for each change. The observed figures are spread over columns."""
    yield (*_SHEET_FIELDS, *_OBSERVED_COLUMNS)
    for change in report.changes:
        fields, seen = json_object(change), change.observed
        observed: Sequence[float | None] = [None] * len(_OBSERVED_COLUMNS)
        if seen:
            observed = (*seen.usd_per_prompt, *seen.turns_per_prompt, seen.change_low, seen.change_high)
        yield (*(fields[name] for name in _SHEET_FIELDS), *observed)


def _notes(change: SavedChange) -> Iterator[str]:
    if change.note and (change.sessions or change.saved_usd is None):
        yield change.note
    if change.replayed_usd != 0 and (seen := change.observed):
        (old_usd, new_usd), (old_turns, new_turns) = seen.usd_per_prompt, seen.turns_per_prompt
        yield (
            f"At equal prices a prompt took {dollars(old_usd)} and {old_turns:.1f} turns before, and "
            f"{dollars(new_usd)} and {new_turns:.1f} after. "
            f"The cost changed by {seen.change_low:+.0%} to {seen.change_high:+.0%}."
        )
    if change.refetch_usd and change.saved_usd == change.replayed_usd:
        yield f"The saving is after {about_dollars(change.refetch_usd)} for what was fetched again."


def _next_step(report: SavedReport, commands: Commands) -> str:
    losing = [change for change in report.changes if change.verdict == "costs" and change.change != "brief"]
    saved = {change.change: change.saved_usd or 0 for change in report.changes}
    if "keep-warm" in saved and saved["keep-warm"] + saved.get("cache-ttl", 0) > 0:
        others = [change for change in losing if change.change != "cache-ttl"]
        if losing and not others:
            return "Keep `cache-ttl`: `keep-warm` needs the hour's cache, and together they save."
        losing = others
    if losing:
        worst = min(losing, key=lambda change: change.saved_usd or 0)
        return f"`ctxtop setup {shlex.join(worst.words)} --remove` takes back what costs you money."
    if not report.changes:
        return f"`{commands.line('plan')}` shows what would save money."
    if not any(change.sessions for change in report.changes):
        return f"Restart Claude Code, and run `{commands.line('saved')}` again after a few sessions."
    if all(change.verdict == "too-early" for change in report.changes):
        return f"`{commands.line('saved')}` again, after a few more sessions."
    return f"`{commands.line('plan')}` shows what else would save money."
