"""Follows a line from one text of a file to another.

The texts differ when the file has been edited between two runs, and when a host has put the file's text
among lines of its own before building it.
"""

from __future__ import annotations

import os
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from clscope._compiler.readers.common.files import decoded

ALIKE = 0.5  # the `likeness` from which two texts are taken for one file's
_SHORTEST_TELLING = 8  # characters; shorter lines, such as `}` and `else {`, are in every program
_MOST_BYTES = 16 << 20


class FollowedLine(NamedTuple):
    """Where a line is in the other text. If it `has_changed`, that is the line that took its place."""

    line: int
    has_changed: bool


def follow_line(old: str, new: str, line: int) -> FollowedLine:
    for change, start, end, new_start, new_end in () if old == new else _differences(old, new):
        if start < line <= end:
            distance = min(line - start, max(new_end - new_start, 1))
            return FollowedLine(new_start + distance, change != "equal")
    return FollowedLine(line, old != new)


def likeness(one: str, other: str) -> float:
    """Return the share of the shorter text's lines that the longer one has too."""
    first, second = _telling_lines(one), _telling_lines(other)
    return len(first & second) / max(min(len(first), len(second)), 1)


def is_unnamed(file: str) -> bool:
    """Say whether a name is one that clscope made up, as for a program that was built from a string."""
    return file.startswith("<") and file.endswith(">")


def is_same_file(one: str, other: str) -> bool:
    """Say whether two names can be one file's: the same path, or a path and its last few parts."""
    if is_unnamed(one) or is_unnamed(other):
        return False
    shorter, longer = sorted(map(os.path.normpath, (one, other)), key=len)
    return f"/{longer}".endswith(f"/{shorter}") or os.path.realpath(one) == os.path.realpath(other)


def text_on_disk(path: str) -> str:
    """Return a file's text as a compiler reads it, or nothing if it cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return decoded(file.read(_MOST_BYTES))
    except OSError:
        return ""


@lru_cache(maxsize=64)
def _differences(old: str, new: str) -> list[tuple[str, int, int, int, int]]:
    before, after = ([line.strip() for line in text.split("\n")] for text in (old, new))
    return list(SequenceMatcher(None, before, after).get_opcodes())


@lru_cache(maxsize=256)
def _telling_lines(text: str) -> frozenset[str]:
    return frozenset(line for line in map(str.strip, text.split("\n")) if len(line) >= _SHORTEST_TELLING)
