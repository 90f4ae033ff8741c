import shutil
import subprocess
from io import BytesIO
from itertools import combinations

import pytest
from msgspec.structs import replace
from PIL import Image, ImageColor, ImageDraw

from ctxtop.draw.columns import number_column, words_column
from ctxtop.draw.palette import colour
from ctxtop.render import render
from ctxtop.render.document import Section, Table
from ctxtop.render.formats import fonts, png
from tests.render.samples import HOSTILE, chart_of, document_of, eventful, report_of


def colours(image):
    return {rgb for _, rgb in image.getcolors(10**6)}


@pytest.fixture(params=["a system font", "no system font"])
def installed(request, monkeypatch):
    if request.param == "no system font":
        monkeypatch.setattr(fonts, "_FAMILIES", ())
        monkeypatch.setattr(fonts, "_others", lambda letter: ())
    fonts._main.cache_clear()
    fonts._drawable.cache_clear()
    yield
    fonts._main.cache_clear()
    fonts._drawable.cache_clear()


def test_cjk_is_drawn_where_a_font_has_it():
    if not (shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=ja"])):
        pytest.skip("no Japanese font")
    pictures = {bytes(font.getmask(run)) for letter in "日本語" for run, font in fonts.runs(letter, 32, True)}
    assert len(pictures) == 3


def test_the_card_has_the_categories_hues_and_no_metadata():
    image = Image.open(BytesIO(render(report_of(eventful()), "png")))
    assert {ImageColor.getrgb(colour(c)) for c in ("startup", "tool_result", "summary")} <= colours(image)
    assert (image.width, image.info) == (2400, {})


def test_long_and_odd_text_stays_inside_the_margins(installed):
    image = Image.open(BytesIO(png.render(document_of(HOSTILE * 20 + "W" * 500))))
    assert len(colours(image.crop((image.width - 80, 0, image.width, image.height)))) == 1
    assert len(colours(image.crop((0, image.height - 30, image.width, image.height)))) == 1


def test_a_peak_of_one_turn_in_20_000_is_drawn():
    sizes = [1_000] * 20_000
    sizes[7_777] = 300_000
    image = Image.open(BytesIO(png.render(replace(document_of("x"), chart=chart_of(sizes)))))
    hue = ImageColor.getrgb(colour("tool_result"))
    columns = (image.crop((x, 0, x + 1, image.height)).getcolors(10**4) for x in range(image.width))
    assert max(count for column in columns for count, rgb in column if rgb == hue) > 350


def test_a_rows_words_are_whole_and_touch_no_other_text(monkeypatch):
    columns = (
        words_column("Change", lambda _: "compact-earlier 200,000 " * 2),
        words_column("Risk", lambda _: "medium"),
        words_column("Client", str),
        number_column("Saving", lambda _: "≈$195.24"),
    )
    sections = [Section("Actions", table=Table(["claude", "codex"], columns), headline=columns[3])] * 3
    drawn, draw = [], ImageDraw.ImageDraw.text

    def record(self, at, text, fill, font, **options):
        drawn.append((text, self.textbbox(at, text, font, **options)))
        draw(self, at, text, fill, font, **options)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", record)
    png.render(replace(document_of("x"), sections=sections, chart=None))
    for (one, a), (other, b) in combinations(drawn, 2):
        assert min(a[2], b[2]) - max(a[0], b[0]) <= 2 or min(a[3], b[3]) <= max(a[1], b[1]), (one, other)
    assert "risk: medium · client: codex" in "".join(text for text, _ in drawn)
