"""Where a thread continues after prompts are undone. A rollout is a list, and this makes a tree of it.

A Codex turn is a prompt with all the work that follows it. A place is the id of the last row that stays.
"""

from bisect import bisect_left
from typing import Literal


class Rewinds:
    """The row that the next row follows, and the places to which the user can go back."""

    def __init__(self) -> None:
        self._root = self._tip = self._turn_place = ""
        self._moved = False
        """Whether `_tip` has gone back, so that the next row must name its parent."""
        self._files: dict[str, tuple[int, list[tuple[int, str]]]] = {}
        """Each file's offset, with the offset and place of each of its turns and of its end, by file id."""
        self._turns: list[tuple[int, str]] = []
        self._prompts: list[str] = []
        self._before = ""

    def follow(self, uuid: str, is_sent: bool) -> str | Literal[False]:
        """Add a row, and return its parent, or False if it simply follows the row before."""
        self._root = self._root or uuid
        if self._tip and not is_sent:
            return False
        self._before, self._tip = self._tip, uuid
        moved, self._moved = self._moved, False
        return self._before if moved else False

    def start_file(self, id: str, offset: int) -> None:
        self._turns.append((offset, self._tip))
        self._turns = []
        self._files[id] = (offset, self._turns)

    def start_turn(self, offset: int) -> None:
        self._turns.append((offset, self._tip))
        self._turn_place = self._tip

    def note_prompt(self) -> None:
        """Note that the user typed the last row."""
        self._prompts.append(self._turn_place or self._before)
        self._turn_place = ""

    def drop_turns(self, number: int) -> None:
        if number and self._prompts:
            self._go_to(self._prompts[-number:][0])
            del self._prompts[-number:]

    def go_on_from(self, file: str, size: int) -> bool:
        """Continue after `size` bytes of a file, or from the very start. Return False if it is missing."""
        start, turns = self._files.get(file, (0, []))
        at = bisect_left(turns, (start + size, ""))
        self._go_to(turns[min(at, len(turns) - 1)][1] if turns else self._root)
        return bool(turns) or not file

    def _go_to(self, place: str) -> None:
        if place and place != self._tip:
            self._tip, self._moved = place, True
