"""Why the debugger is where it is."""

from __future__ import annotations

from typing import Literal, NamedTuple

from clscope._debugger.incidents import Incident

Reason = Literal["start", "step", "breakpoint", "watchpoint", "finding", "write", "pause", "end"]


class Stop(NamedTuple):
    """`item` is the work-item to look at. `side` says which access of the first of `incidents` it is at."""

    reason: Reason
    item: int
    text: str = ""
    incidents: tuple[Incident, ...] = ()
    side: int | None = None
