"""The sessions on disk, as a list shows them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ctxtop.library.scan import Survey
from ctxtop.report.fleet import SessionSummary
from ctxtop.transcript.processes import liveness


def summaries(survey: Survey, roots: Iterable[Path]) -> list[SessionSummary]:
    """With their liveness, and newest first by last request: copying a folder changes its files' dates."""
    states = liveness(roots)
    on_disk = (record.summary for record in survey.records if not record.summary.deleted)
    listed = (replace(s, liveness=states[s.id]) if s.id in states else s for s in on_disk)
    return sorted(listed, key=lambda summary: -summary.ended)
