"""The sizes of a prompt's blocks, with quick answers to "how many tokens come before this one?"."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

Mark = tuple[int, int]
"""A place in the prompt: a block's index, and how many of its tokens lie before the place."""


class Sizes:
    """Sums are kept by bucket: a change is two additions, and a query two short sums in C.

    That beats a Fenwick tree, whose loops run in Python, at any size that a thread reaches.
    """

    __slots__ = ("_buckets", "_shift", "of")

    def __init__(self, sizes: list[int]) -> None:
        self.of = [*sizes, 0]
        self._shift = len(self.of).bit_length() // 2
        width = 1 << self._shift
        self._buckets = [sum(self.of[start : start + width]) for start in range(0, len(self.of), width)]

    def copy(self) -> "Sizes":
        twin = Sizes([])
        twin.of, twin._buckets, twin._shift = self.of.copy(), self._buckets.copy(), self._shift
        return twin

    def resize(self, index: int, size: int) -> int:
        """Returns by how much the block shrank."""
        shrank = self.of[index] - size
        self.of[index] = size
        self._buckets[index >> self._shift] -= shrank
        return shrank

    def resize_all(self, sizes: Mapping[int, int]) -> int:
        """Returns by how much they shrank in all."""
        of, buckets, shift, total = self.of, self._buckets, self._shift, sum(self._buckets)
        for index, size in sizes.items():
            buckets[index >> shift] += size - of[index]
            of[index] = size
        return total - sum(buckets)

    def before(self, index: int) -> int:
        bucket = index >> self._shift
        return sum(self._buckets[:bucket]) + sum(self.of[bucket << self._shift : index])

    def locate(self, tokens: int) -> Mark:
        """The place that has this many tokens before it."""
        starts = list(accumulate(self._buckets[:-1], initial=0))
        bucket = bisect_right(starts, tokens) - 1
        first = bucket << self._shift
        starts = list(accumulate(self.of[first : first + (1 << self._shift)][:-1], initial=starts[bucket]))
        offset = bisect_right(starts, tokens) - 1
        return first + offset, tokens - starts[offset]
