from ctxtop.draw.columns import Column, Layout, number_column
from ctxtop.draw.line import plain, width_of

TABLE = [
    Column("name", 6, lambda item, _: [(item, "")], grow=1),
    number_column("spare", lambda item: "1", width=5, need=2),
    number_column("size", lambda item: "22", width=4, need=1),
    number_column("cost", lambda item: "333", width=4),
]


def test_the_least_needed_column_goes_first():
    titles = [plain(Layout(TABLE, width).heading()).split() for width in (22, 21, 15)]
    assert titles == [["name", "spare", "size", "cost"], ["name", "size", "cost"], ["name", "cost"]]


def test_a_row_fills_the_width_whatever_it_holds():
    for width in range(8, 60):
        line = Layout(TABLE, width).row("漢字" * 9)
        assert width_of(line) == width
        assert plain(line).endswith(" 333")
