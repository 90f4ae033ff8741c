"""The change that an edit asks for, as a unified diff. Edits carry no line numbers, so neither do hunks."""

import re
from difflib import SequenceMatcher

PATCH_OPENS = "*** Begin Patch"
_PATCH_HEADING = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): ([^\r\n]+)", re.MULTILINE)
_MAX_COMPARED_LINES = 2_000
"""Comparing takes time that grows with the square of the lines. A larger edit counts as a replacement."""


def replacement_diff(path: str, old: str, new: str) -> str:
    """Return the diff of one text that replaces another in a file."""
    before, after = old.splitlines(), new.splitlines()
    lines = [f"--- {path}", f"+++ {path}", "@@"]
    old_at = new_at = 0
    for old_start, new_start, length in _common_runs(before, after):
        lines += (f"-{line}" for line in before[old_at:old_start])
        lines += (f"+{line}" for line in after[new_at:new_start])
        old_at, new_at = old_start + length, new_start + length
        lines += (f" {line}" for line in before[old_start:old_at])
    return "\n".join(lines)


def replacement_size(old: str, new: str) -> tuple[int, int]:
    """Return the numbers of lines that a replacement adds and removes."""
    before, after = old.splitlines(), new.splitlines()
    common = sum(length for _, _, length in _common_runs(before, after))
    return len(after) - common, len(before) - common


def patched_files(patch: str) -> list[tuple[str, str]]:
    """Return the verb and the path of each heading of a patch in the format of OpenAI's `apply_patch`."""
    return _PATCH_HEADING.findall(patch)


def patch_diff(patch: str) -> str:
    """Return the diff of a patch in the format of `apply_patch`."""
    lines: list[str] = []
    for line in _patch_lines(patch):
        heading = _PATCH_HEADING.match(line)
        if heading and heading[1] == "Move to":
            lines[-1:] = [f"+++ {heading[2]}"]
        elif heading:
            lines += [f"--- {heading[2]}", f"+++ {heading[2]}"]
        elif not line.startswith("***"):
            lines.append(line)
    return "\n".join(lines)


def patch_size(patch: str) -> tuple[int, int]:
    """Return the numbers of lines that a patch adds and removes."""
    marks = [line[:1] for line in _patch_lines(patch)]
    return marks.count("+"), marks.count("-")


def _patch_lines(patch: str) -> list[str]:
    return patch.partition(PATCH_OPENS)[2].partition("\n*** End Patch")[0].split("\n")[1:]


def _common_runs(before: list[str], after: list[str]) -> list[tuple[int, int, int]]:
    """Return the runs of lines that stay, each as its start in both texts and its length."""
    start = _common_length(before, after)
    end = _common_length(before[start:][::-1], after[start:][::-1])
    removed, added = before[start : len(before) - end], after[start : len(after) - end]
    runs = [(0, 0, start)]
    if len(removed) + len(added) <= _MAX_COMPARED_LINES and not set(removed).isdisjoint(added):
        matches = SequenceMatcher(None, removed, added).get_matching_blocks()
        runs += ((start + old_at, start + new_at, length) for old_at, new_at, length in matches)
    return [*runs, (len(before) - end, len(after) - end, end)]


def _common_length(first: list[str], second: list[str]) -> int:
    """Return how many lines both begin with."""
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += 1
    return length
