"""Markdown for a pull request.

Escaping is not enough there: GitHub links `#12`, `@name` and `www.example.com` after it has parsed the
page. It leaves code spans alone, so every word that is not plainly a word or a number goes into one.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Any

from ctxtop.draw.text import one_line
from ctxtop.render.document import Document, Figure, Section, Table, TableRow, pieces
from ctxtop.render.formats.text import graph
from ctxtop.render.terms import terms_in

_WORD = r"[^\W_]+(?:[-'’][^\W_]+)*"
_NUMBER = r"[≈≥]?[-+]?(?:<?\$|<)?\d[\d,.]*(?::\d\d|–\d[\d,]*)?[%kMB×]?"
_PLAIN = re.compile(rf"""[("“]*(?:{_WORD}|{_NUMBER}|[·≈≥→?/])?[)"”.,;:!?…]*""")
_REFERENCE = re.compile(r"\b(?:(?i:gh-\d|[0-9a-f]{7,40}\b)|[A-Z]{2,}-\w)")


def render(document: Document) -> bytes:
    return ("\n\n".join(block for block in _blocks(document) if block) + "\n").encode()


def _blocks(document: Document) -> Iterator[str]:
    yield f"## {_prose(document.title)}"
    yield from map(_prose, document.fact_lines)
    yield from map(_prose, (*document.notices, document.verdict))
    yield "\n".join(map(_figure, document.figures))
    if document.chart:
        yield f"### {document.chart_title}"
        yield _fenced(list(graph(document.chart, 80)))
    for section in document.sections:
        yield from _section(section)
    terms = "\n".join(f"- **{term}**: {_prose(meaning)}" for term, meaning in terms_in(document.sections))
    if document.method:
        method = map(_prose, document.method)
        yield from ("<details><summary>Terms and method</summary>", terms, *method, "</details>")
    else:
        yield _prose(document.caveat)
    yield document.next_step and f"**Next:** {_prose(document.next_step)}"


def _figure(figure: Figure) -> str:
    line = f"- {_prose(figure.label)}: **{_prose(figure.value)}**"
    return f"{line} ({_prose('; '.join(figure.notes))})" if figure.notes else line


def _section(section: Section) -> Iterator[str]:
    if section.folded:
        yield f"<details><summary>{escape(one_line(section.title))}</summary>"
    elif section.title:
        yield f"### {_prose(section.title)}"
    yield _prose(section.intro)
    if section.table and section.table.items:
        yield "\n".join(_table(section.table))
        yield section.table.cut
        yield "\n".join(_notes(row) for row in section.table.shown if row.notes)
    yield _fenced(section.code) if section.code else ""
    yield _prose(section.outro)
    if section.folded:
        yield "</details>"


def _fenced(lines: Sequence[str]) -> str:
    text = "\n".join(map(one_line, lines))
    fence = _fence(text).ljust(3, "`")
    return f"{fence}text\n{text}\n{fence}"


def _fence(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def _table(table: Table[Any]) -> Iterator[str]:
    yield _row([column.title for column in table.columns])
    yield _row(["--:" if column.holds == "number" else ":--" for column in table.columns])
    for row in table.shown:
        pairs = zip(table.columns, row.cells, strict=True)
        cells = [_code(cell) if column.verbatim else _prose(cell) for column, cell in pairs]
        if table.find_match:
            before, match, after = map(_code, table.find_match(row.cells[-1]))
            cells[-1] = " ".join(filter(None, (before, match and f"**{match}**", after)))
        yield _row(cells)
    if table.total:
        yield _row([cell and f"**{_prose(cell)}**" for cell in table.total])


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _notes(row: TableRow) -> str:
    name, notes = _code(row.cells[0]), [_prose(note) for note in row.notes]
    return f"- {name}: {notes[0]}" if len(notes) == 1 else "\n  - ".join([f"- {name}", *notes])


def _prose(sentence: str) -> str:
    # Neighbouring spans are merged: side by side, their backticks would run together.
    stretches = groupby(_words(one_line(sentence).strip()), key=lambda word: word[1])
    text = "".join(
        (_code if quoted else _plain)("".join(word for word, _ in words)) for quoted, words in stretches
    )
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)


def _words(sentence: str) -> Iterator[tuple[str, bool]]:
    for piece, quoted in pieces(sentence):
        if quoted:
            yield piece, True
            continue
        for word in re.findall(r" +|[^ ]+", piece):
            if word[0] == " " or (_PLAIN.fullmatch(word) and not _REFERENCE.search(word)):
                yield word, False
            else:
                core = word.rstrip(".,;:") or word
                yield core, True
                if core != word:
                    yield word[len(core) :], False


def _plain(text: str) -> str:
    return text.replace("<", "&lt;")


def _code(text: str) -> str:
    text = one_line(text).strip()
    fence, padding = _fence(text), " " if "`" in text else ""
    return text and f"{fence}{padding}{text}{padding}{fence}"
