import pytest

pytest.importorskip("pyte")

from scripts.paint import HEIGHT, WIDTH, paint

RED = "\x1b[38;2;200;2;0m"


def test_borders_join_across_cells():
    image = paint(f"{RED}╭──╮\n│  │\n╰──╯")
    assert image.size == (4 * WIDTH, 3 * HEIGHT)
    assert {image.getpixel((x, HEIGHT // 2)) for x in range(WIDTH, 3 * WIDTH)} == {(200, 2, 0)}
    assert {image.getpixel((WIDTH // 2, y)) for y in range(HEIGHT, 2 * HEIGHT)} == {(200, 2, 0)}


def test_reverse_and_dim():
    image = paint(f"{RED}\x1b[48;2;0;0;0m\x1b[7m \x1b[27;2m█\x1b[22m█")
    assert [image.getpixel((n * WIDTH, 0)) for n in range(3)] == [(200, 2, 0), (100, 1, 0), (200, 2, 0)]
