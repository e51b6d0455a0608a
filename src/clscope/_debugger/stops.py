"""Why the debugger is where it is."""

from __future__ import annotations

from typing import Literal, NamedTuple

from clscope._debugger.incidents import Incident
from clscope._engines.compiled.stepping.state import ANY

ASTRAY = "The replay does not meet this finding, so this is only where its work-item starts."
Reason = Literal["start", "step", "breakpoint", "watchpoint", "finding", "write", "pause", "end"]


class Stop(NamedTuple):
    """`item` is the work-item to look at. `side` says which access of the first of `incidents` it is at."""

    reason: Reason
    item: int
    text: str = ""
    incidents: tuple[Incident, ...] = ()
    side: int | None = None

    @property
    def is_astray(self) -> bool:
        """Whether the replay never met the finding, so that the stop is only at its work-item's start."""
        return self.side is not None and self.incidents[0].spots[self.side].point == ANY
