"""Sessions and documents that the tests of several formats share."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from ctxtop.core.model import CATEGORIES
from ctxtop.core.settings import Settings
from ctxtop.draw.columns import name_column, number_column
from ctxtop.draw.units import tokens
from ctxtop.render.document import Chart, ChartMark, Document, Figure, Section, Table
from ctxtop.views.session import analyse
from scripts.schema import schema
from tests.builder import Transcript

HOSTILE = (
    "\x1b]0;title\x07 \x9b31m \u202eevil \ud83d </script><img src=x onerror=console.error(1)> "
    "[a](http://x.test) @octocat #12 www.x.test **bold** a|b `tick` :smile: 日本語"
)


def eventful(name="session", text="Fix the retry test", **options):
    """With findings, a cache miss, a compaction, and a result that is still pending."""
    t = Transcript(name, **options)
    t.user(text)
    t.read("src/client.py", tokens=12_000)
    t.read("src/client.py", tokens=12_000)
    t.bash(f"make {text}", tokens=3_000)
    t.wait(900)
    t.idle(3)
    t.compact()
    t.idle(2)
    t.bash("git status", tokens=300)
    return t


def report_of(transcript, **options):
    return analyse(transcript.session(**options), Settings())


def document_of(text):
    """With `text` wherever a transcript's own can stand."""
    columns = name_column("Name", str), number_column("Size", lambda _: "1k")
    table = Table([text], columns, notes=lambda _: (f"Turn 1: {text}", text))
    return Document(
        title=text,
        facts=[text, "main"],
        verdict=text,
        figures=[Figure("Cost", "$1.00", "2 requests")],
        chart_title="The window",
        chart=chart_of([100, 200], marks=[ChartMark(1, "finding", text)]),
        sections=[Section("Holders", text, table, headline=columns[1])],
        method=["By replay."],
        caveat="Estimates.",
    )


def chart_of(sizes, **options):
    stacks = [tuple(size * (category == "tool_result") for category in CATEGORIES) for size in sizes]
    return Chart("turn", [f"{n + 1:,}" for n in range(len(sizes))], stacks, CATEGORIES, tokens, **options)


def checked(text, kind):
    """The JSON, once it has passed the schema of its kind with no field left undescribed."""
    data = json.loads(text)
    _validator(kind).validate(data)
    return data


@cache
def _validator(kind):
    return Draft202012Validator({"$ref": f"#/$defs/{kind}", "$defs": _definitions()})


@cache
def _definitions():
    def closed(node):
        if not isinstance(node, dict):
            return node
        node = {key: closed(value) for key, value in node.items()}
        return {**node, "additionalProperties": False} if "properties" in node else node

    return closed(schema()["$defs"])
