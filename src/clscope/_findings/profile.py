"""Instruction counts of a kernel, by kind of instruction and by source line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

_HOTTEST_LINES = 10


class Profile(NamedTuple):
    """The instruction counts of one kernel, summed over its launches.

    `moved` has the bytes that each kind of access moved, and `sources` the text of each file.
    """

    kernel: str
    program: str
    instructions: Counter[str]
    moved: Counter[str]
    lines: Counter[tuple[str, int]]
    sources: Mapping[str, str]
    launches: int = 1

    def plus(self, other: Profile) -> Profile:
        return self._replace(
            instructions=self.instructions + other.instructions,
            moved=self.moved + other.moved,
            lines=self.lines + other.lines,
            launches=self.launches + other.launches,
        )

    def text(self) -> str:
        """Return the histogram as Oclgrind lays it out, and then the busiest lines."""
        rows = [f"Instructions executed for kernel '{self.kernel}':"]
        for name, count in self.instructions.most_common():
            rows.append(f"{count:16} - {name}" + (f" ({self.moved[name]} bytes)" if self.moved[name] else ""))
        if self.lines:
            rows += ["", "Busiest lines:"]
        for (file, line), count in self.lines.most_common(_HOTTEST_LINES):
            source = "".join(self.sources.get(file, "").split("\n")[line - 1 : line]).strip()
            rows.append(f"{count:16}   {file}:{line}  {source[:80]}".rstrip())
        return "\n".join(rows) + "\n\n"
