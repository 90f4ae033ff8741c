"""The sizes of a context's blocks, with quick answers to "how many tokens come before this one?"."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

BlockPosition = tuple[int, int]
"""A place in the context: a block's index, and how many of its tokens lie before the place."""

_ROW, _PAGE = 5, 10
_WIDTH = 1 << _ROW


class Sizes:
    """Sums are kept for rows of 32 blocks and pages of 32 rows, so a query is three short sums.

    Those run in C, where a Fenwick tree's loops would run in Python.
    """

    __slots__ = ("_pages", "_rows", "of")

    def __init__(self, sizes: list[int]) -> None:
        self.of = [*sizes, 0]
        self._rows = _sums(self.of)
        self._pages = _sums(self._rows)

    def copy(self) -> "Sizes":
        twin = Sizes.__new__(Sizes)
        twin.of, twin._rows, twin._pages = self.of.copy(), self._rows.copy(), self._pages.copy()
        return twin

    def resize(self, index: int, size: int) -> int:
        """Set a block's size, and return by how much it shrank."""
        shrank = self.of[index] - size
        self.of[index] = size
        self._rows[index >> _ROW] -= shrank
        self._pages[index >> _PAGE] -= shrank
        return shrank

    def resize_all(self, sizes: Mapping[int, int]) -> int:
        """Set many sizes, and return by how much they shrank in all. Each sum is made only once."""
        of, rows, pages, total = self.of, self._rows, self._pages, sum(self._pages)
        for index, size in sizes.items():
            of[index] = size
        for row in {index >> _ROW for index in sizes}:
            tokens = sum(of[row << _ROW : (row + 1) << _ROW])
            pages[row >> _ROW] += tokens - rows[row]
            rows[row] = tokens
        return total - sum(pages)

    def before(self, index: int) -> int:
        row = index >> _ROW
        in_page = sum(self._rows[row & -_WIDTH : row]) + sum(self.of[index & -_WIDTH : index])
        return sum(self._pages[: index >> _PAGE]) + in_page

    def locate(self, tokens: int) -> BlockPosition:
        """Return the place that has this many tokens before it."""
        index = 0
        for level, width in ((self._pages, len(self._pages)), (self._rows, _WIDTH), (self.of, _WIDTH)):
            index *= _WIDTH
            starts = list(accumulate(level[index : index + width][:-1], initial=0))
            offset = bisect_right(starts, tokens) - 1
            index, tokens = index + offset, tokens - starts[offset]
        return index, tokens


def _sums(values: list[int]) -> list[int]:
    return [sum(values[start : start + _WIDTH]) for start in range(0, len(values), _WIDTH)]
