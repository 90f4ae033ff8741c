import sys

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from ctxtop.draw import line
from ctxtop.draw.line import fit, plain, shorten, spread
from ctxtop.draw.phrases import paragraph

TEXT = st.text(st.sampled_from("ab /`漢é█\x1b\n\u202e\ud800"), max_size=30)
LINES = st.lists(st.tuples(TEXT, st.just("")), max_size=4)


@given(LINES, LINES, st.integers(0, 40))
def test_a_fitted_line_is_harmless_and_exactly_as_wide_as_asked(left, right, width):
    for fitted in (fit(left, width), fit(left, width, right=True), spread(left, right, width)):
        assert cell_len(plain(fitted)) == width and plain(fitted).isprintable()


def test_the_characters_that_skip_measuring_are_all_narrow_and_printable():
    narrow = "".join(filter(line._NARROW, map(chr, range(min(sys.maxunicode, 0x3000)))))
    assert cell_len(narrow) == len(narrow) and narrow.isprintable()


def test_only_a_cut_through_text_gets_an_ellipsis():
    assert plain(fit([("abcdef", "")], 4)) == "abc…"
    assert plain(fit([("abc   ", "")], 4)) == "abc "


def test_a_path_keeps_its_end_and_a_command_its_start():
    assert shorten("Read src/http/client/retry.py", 17) == "Read …nt/retry.py"
    assert shorten("grep -rn retry src/http/client", 17) == "grep -rn retry src/http/client"


def test_a_paragraph_lights_code_and_says_when_it_is_cut():
    assert paragraph("Run `pytest -q` now.", 11) == [
        [("Run ", ""), ("pytest", "accent")],
        [("-q", "accent"), (" now.", "")],
    ]
    assert [plain(row) for row in paragraph("one two three four", 7, most=1)] == ["one tw…"]
