"""Finds the divisions by a constant zero, which clang folds away.

clang turns both `1 / 0` and `INT_MIN / -1` into the value `poison`. To tell them apart, the program is
compiled again with clang's own check of divisors. For a constant zero, that check is a branch on `false`.
"""

from __future__ import annotations

import re

from clscope._compiler.readers.common.files import SourceFiles
from clscope._compiler.readers.llvm.metadata import Metadata

CHECK_DIVISORS = ("-fsanitize=integer-divide-by-zero", "-fsanitize-trap=integer-divide-by-zero")

# In a shuffle, or as a whole vector, poison only stands for lanes that are not used.
_SCALAR_POISON = re.compile(rb"^  (?!%\S+ = shufflevector).*[^>] poison\b", re.MULTILINE)
_FAILED_CHECK = re.compile(r"^  br i1 false, .*, !dbg (!\d+).*, !nosanitize ", re.MULTILINE)
_NODE = re.compile(r"^(!\d+) = (.*)", re.MULTILINE)


def has_folded_division(code: bytes) -> bool:
    """Say whether LLVM text may hold what is left of a constant division that has no value."""
    return b" poison" in code and _SCALAR_POISON.search(code) is not None


def find_zero_divisions(checked_code: bytes) -> tuple[tuple[str, int], ...]:
    """Return the file and line of each division by zero, in LLVM text compiled with `CHECK_DIVISORS`."""
    text = checked_code.decode(errors="replace")
    metadata = Metadata(dict(_NODE.findall(text)), SourceFiles({}, {}, None))
    places = map(metadata.position, _FAILED_CHECK.findall(text))
    return tuple(dict.fromkeys((place.file, place.line) for place in places if place))
