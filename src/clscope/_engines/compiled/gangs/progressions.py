"""Notices integer vectors that step evenly from member to member, as ids and most indices do.

The first element of such a vector is one scalar, and tells all. So a row is recognised with no vector
instruction. The scalar code is written only for a vector that is asked about.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from clscope._engines.compiled.codegen.text import Writer, literal

_LARGEST_STEP = 1 << 12
_MOST_OPERATIONS = 24  # in the scalar code for one vector


class Progression(NamedTuple):
    """A vector's `step`, and a function that writes its first element and whether it really steps evenly.

    It may not, if it was widened from a vector that wraps round between its members.
    """

    step: int
    start: Callable[[], tuple[str, str]]
    operations: int = 0


class Progressions(dict[str, Progression]):
    """The progressions among a function's vectors, by name. `width` is the number of members."""

    def __init__(self, write: Writer, width: int, is_wide: Callable[[str], bool]) -> None:
        self._write, self._last, self._is_wide = write, width - 1, is_wide

    def note_binary(self, result: str, op: str, type: str, left: str, right: str) -> None:
        if (
            op not in ("add", "sub", "mul", "shl")
            or not (one := self._of(left))
            or not (other := self._of(right))
        ):
            return
        if op in ("add", "sub"):
            step = one.step + other.step if op == "add" else one.step - other.step
        elif (factor := literal(right)) is not None:
            step = one.step * factor if op == "mul" else one.step << factor
        elif (factor := literal(left)) is not None and op == "mul":
            step = other.step * factor
        else:
            return

        def start() -> tuple[str, str]:
            (first, is_even), (second, is_other_even) = one.start(), other.start()
            return self._write.binary(op, type, first, second), self._write.all(is_even, is_other_even)

        self._note(result, type, Progression(step, start, one.operations + other.operations + 1))

    def note_cast(self, result: str, op: str, source: str, operand: str, target: str) -> None:
        if op not in ("trunc", "sext", "zext") or not (narrow := self.get(operand)):
            return

        def start() -> tuple[str, str]:
            write, (first, is_even) = self._write, narrow.start()
            if op != "trunc":
                last = write.binary("add", source, first, narrow.step * self._last)
                order = f"icmp {'s' if op == 'sext' else 'u'}{'le' if narrow.step >= 0 else 'ge'}"
                is_even = write.all(is_even, write.binary(order, source, first, last))
            return write.cast(op, source, first, target), is_even

        self._note(result, target, Progression(narrow.step, start, narrow.operations + 1))

    def _of(self, operand: str) -> Progression | None:
        return self.get(operand) if self._is_wide(operand) else Progression(0, lambda: (operand, "true"))

    def _note(self, name: str, type: str, progression: Progression) -> None:
        is_short = abs(progression.step) <= _LARGEST_STEP and progression.operations <= _MOST_OPERATIONS
        if is_short and type in ("i32", "i64"):
            self[name] = progression
