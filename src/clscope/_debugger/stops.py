"""Why the debugger is where it is."""

from __future__ import annotations

from typing import Literal, NamedTuple

from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.findings import LocatedFinding
from clscope._engines.compiled.stepping.state import ANY

FINDING_NOT_REACHED = "The replay does not meet this finding, so this is only where its work-item starts."
Reason = Literal["start", "step", "breakpoint", "watchpoint", "finding", "write", "pause", "end"]


class Stop(NamedTuple):
    """A place where the replay has stopped, and why.

    `item` is the work-item to look at. At a finding, `side` says which access of the first of `findings` it
    is at. `trigger` is the number of the breakpoint or watchpoint, and `place` the memory that it is about.
    """

    reason: Reason
    item: int
    text: str = ""
    findings: tuple[LocatedFinding, ...] = ()
    side: int | None = None
    trigger: int | None = None
    place: Lvalue | None = None

    @property
    def missed_its_finding(self) -> bool:
        """Whether the replay never met the finding, so that the stop is only at its work-item's start."""
        return self.side is not None and self.findings[0].spots[self.side].point == ANY
