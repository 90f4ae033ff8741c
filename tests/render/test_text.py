import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from ctxtop.draw.columns import MINOR, name_column, number_column
from ctxtop.draw.units import dollars
from ctxtop.render import render
from ctxtop.render.document import Chart, Document, Section, Table
from ctxtop.render.formats import text
from tests.builder import Transcript
from tests.render.samples import HOSTILE, chart_of, document_of, eventful, report_of


@pytest.mark.parametrize("width", [20, 40, 60, 80, 200])
def test_it_fits_and_holds_no_control_code(width):
    lines = render(report_of(eventful(text=HOSTILE)), "text", width=width).decode().split("\n")
    assert max(cell_len(line) for line in lines if "`ctxtop " not in line) <= width
    assert all(line.isprintable() for line in lines)


@given(st.text(" a/`\t\x1b\u0301\u200d\u202e…日👩", max_size=120), st.integers(20, 120))
def test_any_text_fits(words, width):
    assert max(map(cell_len, text.render(document_of(words), width).decode().split("\n"))) <= width


def test_a_narrow_table_loses_minor_columns_and_then_letters_but_never_digits():
    figures = number_column("Reads", lambda _: "12", need=MINOR), number_column("Cost", lambda _: "$1,204")
    table = Table(["a-file-with-a-long-name.py"], (name_column("File", str), *figures))
    rows = [list(text.table(table, width))[1] for width in (80, 34, 24)]
    assert rows == [
        "a-file-with-a-long-name.py     12  $1,204",
        "a-file-with-a-long-name.py  $1,204",
        "a-file-with-a-l…  $1,204",
    ]


def test_only_the_rows_that_are_printed_are_worded():
    worded = []
    columns = [name_column("Item", lambda item: worded.append(item) or item)]
    sections = [
        Section("Cut", table=Table("abc", columns, most=2)),
        Section("Away", table=Table("xyz", columns), folded=True),
    ]
    assert b"The first 2 of 3 rows." in text.render(Document("Title", sections=sections), 80)
    assert worded == ["a", "b"]


def test_a_path_keeps_its_end():
    table = Table(["internal/strategy/bootstrap/bootstrap.go"], [name_column("File", str)])
    assert list(text.table(table, 20))[1] == "…tstrap/bootstrap.go"


def test_the_graph_shows_a_peak_of_one_turn():
    sizes = [1_000] * 5_000
    sizes[1_234] = 90_000
    top = next(text.graph(chart_of(sizes), 80))
    assert top.split() == ["90k", "█"]


def test_the_verdict_comes_first_and_quality_is_said_to_be_unpriced():
    report = report_of(eventful())
    words = " ".join(render(report, "text").decode().split())
    order = [
        report.verdict,
        "── Changes",
        "── The bill",
        "── Findings",
        "── Cache misses",
        "All levers",
        "Next:",
    ]
    assert sorted(order, key=words.index) == order
    assert "Quality is not priced" in words


def test_an_unpriced_model_shows_no_dollars():
    words = render(report_of(eventful(model="mystery-1")), "text").decode()
    assert "$" not in words
    assert "9 of 9 requests unpriced" in words


def test_damage_is_mentioned_even_when_redacted(ctxtop, tmp_path):
    path = eventful().write(tmp_path)
    path.write_bytes(path.read_bytes() + b"{torn\n")
    for options in ((), ("--redact",)):
        assert "skipped: 1." in " ".join(ctxtop("report", path, *options)[1].split())


@pytest.mark.parametrize("format", ["text", "md", "html", "json", "csv", "png"])
def test_a_session_with_no_turn_yet_has_a_report(format):
    t = Transcript()
    t.user()
    assert render(report_of(t), format, redacted=True)


def test_the_bill_adds_up_as_it_is_displayed():
    bill = render(report_of(eventful()), "text").decode().partition("── The bill")[2].partition("──\n")[2]
    *parts, total = re.findall(r"\$(\d+)\.(\d\d)$", bill.partition("\n\n")[0], re.MULTILINE)
    assert len(parts) > 3 and sum(int("".join(part)) for part in parts) == int("".join(total))


def test_a_rewrite_after_a_compaction_is_no_miss_anywhere():
    t = eventful()
    t.cached = 0
    t.compact()
    t.idle(1)
    words = " ".join(render(report_of(t), "text").decode().split())
    assert re.search(r"cache miss( \(not certain\))? 1 ", words) and "─ 1 miss, " in words
    assert "Not counted: 1 rewrite after a compaction" in words and "rewrites after compaction" in words


def test_cut_rows_and_columns_are_said_and_figures_say_whose_they_are():
    t = eventful()
    for n in range(12):
        t.read(f"src/a_module_with_a_long_name_{n}.py", tokens=5_000)
    sub = t.subagent("a1")
    sub.reply()
    words = " ".join(render(report_of(t, subagents=[sub]), "text", width=60).decode().split())
    assert re.search(r"The first 5 of \d+ rows\. No room for: [\w, ]*Carrying\.", words)
    assert "(main thread, 1 compaction) 1 more turn in 1 subagent" in words
    assert "with subagents, 22 requests" in words


def test_a_jump_names_the_turn_by_which_its_finding_knows_it():
    t = Transcript()
    t.user()
    t.idle(3)
    t.bash("make", tokens=9_000)
    t.idle(3)
    words = render(report_of(t), "text").decode()
    assert re.search(r"^5 .* Bash make +4 ", words, re.MULTILINE) and "At turn 4: `make` printed" in words


def test_a_turn_without_usage_is_an_estimate_in_the_graph():
    t = Transcript(model="glm-4.7")
    t.user()
    t.reply(usage={"cache_creation_input_tokens": 0, "output_tokens": 0, "cache_creation": {}})
    assert re.search(r"^ *≈\S+ █", render(report_of(t), "text").decode(), re.MULTILINE)


def test_an_example_of_another_case_has_its_own_fix():
    t = Transcript()
    t.user()
    for command in ("make", "git diff", "make all"):
        t.bash(command, tokens=9_000)
    t.idle(3)
    report = report_of(t)
    fixes = {finding.fix for finding in report.findings if finding.rule == "firehose"}
    words = " ".join(render(report, "text", full=True).decode().split())
    assert len(fixes) > 1 and [words.count(fix) for fix in fixes] == [1] * len(fixes)


@pytest.mark.parametrize("most", [9.5, 999.99, 99_999])
def test_a_charts_label_does_not_push_its_top_row_aside(most):
    days = [f"2026-01-{day:02}" for day in range(1, 31)]
    chart = Chart("day", days, [[most]] * 30, (), lambda usd: f"≥{dollars(usd)}")
    *rows, _ = text.graph(chart, 39)
    assert {row[text.MARGIN :] for row in rows} == {"█" * 30}
