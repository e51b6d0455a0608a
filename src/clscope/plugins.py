"""Write a check of your own: subclass `Plugin`, and pass its file to `--plugins`.

Plugins run on the interpreter, one event at a time, so they need no locks. The records that events carry are
made by clscope, and later releases may add fields to them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

__all__ = [
    "Access",
    "Barrier",
    "Buffer",
    "Finding",
    "Group",
    "HostAccess",
    "Instruction",
    "Launch",
    "Plugin",
    "Position",
    "WorkItem",
]


@dataclass(frozen=True, slots=True, order=True)
class Position:
    """A place in the source. The line is 0 if the program has no line information."""

    file: str
    line: int
    column: int


@dataclass(frozen=True, slots=True, eq=False)
class Launch:
    """One run of a kernel. Unused dimensions have size 1."""

    kernel: str
    dimensions: int
    global_size: tuple[int, int, int]
    local_size: tuple[int, int, int]
    global_offset: tuple[int, int, int]


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    """One group of a launch. `id` is what `get_group_id` gives in each dimension."""

    launch: Launch
    id: tuple[int, int, int]


@dataclass(frozen=True, slots=True, eq=False)
class WorkItem:
    """One work-item of a group, with its ids in each dimension."""

    group: Group
    global_id: tuple[int, int, int]
    local_id: tuple[int, int, int]


@dataclass(frozen=True, slots=True, eq=False)
class Buffer:
    """The storage of a buffer or an image, which its sub-buffers share. `number` counts from 1."""

    number: int
    size: int


@dataclass(frozen=True, slots=True)
class Instruction:
    """An operation on scalars, as one work-item ran it.

    `site` is the instruction's number within its kernel. Integers and pointers are given as unsigned.
    """

    item: WorkItem
    position: Position
    site: int
    opcode: str
    operands: tuple[int | float, ...]
    results: tuple[int | float, ...]


@dataclass(frozen=True, slots=True)
class Access:
    """An access by a kernel to `size` bytes that lie side by side. For an async copy there is no `item`.

    `offset` is in bytes from the start of `buffer`, or where there is none, from the start of the variable.
    An access that is not `valid` touches no memory, and has neither `read` nor `written`.
    """

    group: Group
    item: WorkItem | None
    position: Position
    site: int
    space: Literal["private", "local", "global", "constant"]
    variable: str
    buffer: Buffer | None
    offset: int
    size: int
    valid: bool
    read: bytes | None
    written: bytes | None


@dataclass(frozen=True, slots=True)
class Barrier:
    """A barrier that a group passes, and the address spaces that its flags name."""

    group: Group
    position: Position
    fences_local: bool
    fences_global: bool


@dataclass(frozen=True, slots=True)
class HostAccess:
    """Bytes of a buffer that the host reads, writes, maps or unmaps."""

    buffer: Buffer
    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class Finding:
    """What one of clscope's checks, or a plugin, has reported."""

    check: str
    kind: str
    message: str
    positions: tuple[Position, ...]


class Plugin:
    """The base class of a plugin, with a method for each event. Override those that you need.

    One instance, made with no arguments, sees the whole run.
    """

    _reporter: Callable[[str, str, Position | None, WorkItem | None], None] | None = None

    def report(
        self, kind: str, message: str, position: Position | None = None, item: WorkItem | None = None
    ) -> None:
        """Report a finding. Those of one kind at one position are counted, and shown once."""
        if self._reporter is None:
            raise RuntimeError("A plugin can report only from one of its events.")
        self._reporter(kind, message, position, item)

    def launch_began(self, launch: Launch) -> None:
        """A kernel is about to run."""

    def launch_ended(self, launch: Launch) -> None:
        """A kernel has ended, or was stopped."""

    def group_began(self, group: Group) -> None:
        """A group is about to run. Groups overlap only when one of them waits for another."""

    def group_ended(self, group: Group) -> None:
        """All of a group's work-items have ended."""

    def item_began(self, item: WorkItem) -> None:
        """A work-item has been made, along with the rest of its group."""

    def item_ended(self, item: WorkItem) -> None:
        """A work-item has returned from the kernel."""

    def barrier_passed(self, barrier: Barrier) -> None:
        """A group has gathered at a barrier, and now goes on."""

    def executed(self, instruction: Instruction) -> None:
        """A work-item has run an instruction. The events for its accesses come before this one."""

    def loaded(self, access: Access) -> None:
        """A kernel has read memory."""

    def stored(self, access: Access) -> None:
        """A kernel has written memory."""

    def updated(self, access: Access) -> None:
        """A kernel has run an atomic. A compare-and-exchange that fails has no `written`."""

    def allocated(self, buffer: Buffer) -> None:
        """The host has made a buffer or an image."""

    def released(self, buffer: Buffer) -> None:
        """Nothing refers to a buffer or an image any more."""

    def host_read(self, access: HostAccess) -> None:
        """A command has read from a buffer."""

    def host_wrote(self, access: HostAccess) -> None:
        """A command has written to a buffer."""

    def mapped(self, access: HostAccess, for_writing: bool) -> None:
        """The host has mapped part of a buffer."""

    def unmapped(self, access: HostAccess) -> None:
        """The host has unmapped part of a buffer."""

    def found(self, finding: Finding) -> None:
        """A finding has been reported."""

    def finished(self) -> None:
        """The run is over, and this is the last chance to report."""
