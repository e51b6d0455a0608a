"""The tests on which gang code abandons its group."""

from __future__ import annotations

from clscope._engines.compiled.codegen.text import UNLIKELY
from clscope._engines.compiled.gangs.text import GangWriter, is_wide


class Doubts:
    """Writes branches to the function's `%abandon`. A condition counts if it holds for any active member.

    Most can wait, and are gathered into one branch, as long as no other thread can see what comes of them.
    """

    def __init__(self, write: GangWriter) -> None:
        self.write = write
        self._shared = self._each = "false"

    def add(self, condition: str) -> None:
        """Abandon the group at the next `settle`, which must come in the same segment."""
        if is_wide(condition):
            self._each = self.write.any(self._each, condition)
        else:
            self._shared = self.write.any(self._shared, condition)

    def settle(self) -> None:
        self.abandon_if(self.write.any(self._shared, self.write.for_any(self._each)))
        self._shared = self._each = "false"

    def abandon_if(self, condition: str) -> None:
        if condition != "false":
            self.write.branch(
                self.write.for_any(condition), "abandon", going := self.write.new_label(), UNLIKELY
            )
            self.write.begin(going)

    def abandon_unless(self, condition: str) -> None:
        if condition != "true":
            self.abandon_if(self.write.binary("xor", "i1", condition, "true"))

    def agreed(self, type: str, operand: str) -> str:
        """Return the one value that all active members have, and doubt the group if they differ."""
        first = self.write.of_first_active(type, operand)
        if first != operand:
            self.add(self.write.binary("icmp ne", type, operand, first))
        return first
