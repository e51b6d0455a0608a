"""Finds the divisions by a constant zero, which clang folds away.

clang turns both `1 / 0` and `INT_MIN / -1` into the value `poison`. To tell them apart, the program is
compiled again with clang's own check of divisors. For a constant zero, that check is a branch on `false`.
"""

from __future__ import annotations

import re

from clscope._compiler.readers.llvm.metadata import metadata_of

CHECK_DIVISORS = ("-fsanitize=integer-divide-by-zero", "-fsanitize-trap=integer-divide-by-zero")

# In a shuffle, or as a whole vector, poison only stands for lanes that are not used.
_SCALAR_POISON = re.compile(rb"^  (?!%\S+ = shufflevector).*[^>] poison\b.*", re.MULTILINE)
_FAILED_CHECK = re.compile(rb"^  br i1 false, .*, !nosanitize .*", re.MULTILINE)
_KEPT_DIVISION = re.compile(rb"^  %\S+ = [su](?:div|rem) .*, 0, !dbg (!\d+)", re.MULTILINE)
_LOCATION = re.compile(rb", !dbg (!\d+)")


def has_folded_division(code: bytes) -> bool:
    """Say whether LLVM text may hold what is left of a constant division that has no value."""
    return b" poison" in code and _SCALAR_POISON.search(code) is not None


def find_zero_divisions(checked_code: bytes) -> tuple[tuple[str, int], ...]:
    """Return the file and line of each folded division by zero, and of the instruction that uses its value.

    `checked_code` is LLVM text that was compiled with `CHECK_DIVISORS`.
    """
    kept = set(_KEPT_DIVISION.findall(checked_code))  # with a variable above the zero, nothing is folded
    nodes = []
    for check in _FAILED_CHECK.finditer(checked_code):
        location = _LOCATION.findall(check[0])
        if kept.isdisjoint(location):
            use = _SCALAR_POISON.search(checked_code, check.end())
            nodes += location + (_LOCATION.findall(use[0]) if use else [])
    metadata = metadata_of(checked_code.decode(errors="replace"))
    places = (metadata.position(node.decode()) for node in nodes)
    return tuple(dict.fromkeys((place.file, place.line) for place in places if place))
