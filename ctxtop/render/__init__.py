"""Turn an answer into text, Markdown, HTML, PNG, JSON or CSV.

JSON comes straight from the answer's Struct. For the other formats, an answer such as `CostReport` has a
module of the same kind, `documents/cost.py`. Its `document` words the answer once for all the formats that
people read, and its `sheet` gives the rows of a CSV file. Nothing is imported until it is needed.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.core.answers import Answer
from ctxtop.render.commands import Commands

if TYPE_CHECKING:
    from ctxtop.render.document import Document
    from ctxtop.views.session import SessionAnalysis

Report: TypeAlias = object
"""An answer, or the analysis of one session."""

REDACTED = "This report is redacted: it has placeholders for names and paths, and leaves out prompts."


class Format(Struct, frozen=True):
    label: str
    suffixes: tuple[str, ...]
    """The usual suffix comes first."""
    module: str


FORMATS = {
    "text": Format("Text", (".txt", ".text"), "text"),
    "md": Format("Markdown", (".md", ".markdown"), "markdown"),
    "html": Format("HTML", (".html", ".htm"), "html"),
    "json": Format("JSON", (".json",), "json"),
    "csv": Format("CSV", (".csv",), "csv"),
    "png": Format("PNG", (".png",), "png"),
}


def kind_of(report: Report) -> str:
    return type(report).__name__.removesuffix("Report").removesuffix("Analysis").lower()


def render(
    report: Any,
    format: str,
    *,
    redacted: bool = False,
    width: int = 100,
    full: bool = False,
    commands: Commands | None = None,
    pages: "Sequence[SessionAnalysis]" = (),
    whole_pages: bool = False,
) -> bytes:
    """Render an answer, or the analysis of one session.

    Text is `width` cells wide, and is brief unless `full` is set. A fleet's HTML carries the reports of
    `pages`, and holds no prompt unless `whole_pages` is set.
    """
    kind, commands = kind_of(report), commands or Commands()
    if redacted:
        from ctxtop.views.redaction.redact import redact

        (report, pages), commands = redact((report, pages)), Commands(names_sessions=False)
    if kind == "session" and not isinstance(report, Answer):
        from ctxtop.reports.session import SessionReport

        report = SessionReport(report)
    writer = import_module(f"ctxtop.render.formats.{FORMATS[format].module}")
    if format == "json":
        return bytes(writer.render(report))
    wording = import_module(f"ctxtop.render.documents.{kind}")
    if format == "csv":
        return bytes(writer.render(wording.sheet(report)))
    document: Document
    if kind == "fleet" and format == "html":
        from ctxtop.render.pages import fleet_page

        document = fleet_page(report, pages, commands, whole=whole_pages, redacted=redacted)
    else:
        document = wording.document(report, format == "text" and not full, commands)
    if redacted:
        document = replace(document, notices=(REDACTED, *document.notices))
    if full:
        document = replace(document, sections=[replace(it, folded=False) for it in document.sections])
    return bytes(writer.render(document, width) if format == "text" else writer.render(document))
