"""The finding record, which every report is made from."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from clscope._base.indices import Index


class CallFrame(NamedTuple):
    """A call on the way to a location."""

    function: str
    file: str
    line: int
    column: int


class LocationRecord(NamedTuple):
    """A place that a finding points at. `work_item` is a global id; `source` is the text of the line."""

    file: str
    line: int
    column: int
    label: str
    work_item: Index | None = None
    source: str = ""
    function: str = ""
    stack: tuple[CallFrame, ...] = ()  # the calls that led here, innermost first
    site: int | None = None  # the instruction's number, where there is no line


class Occurrence(NamedTuple):
    """One time that a finding happened: the work-items' global ids and, for an access, the element."""

    work_item: Index
    other_item: Index | None = None
    element: int | None = None


class FindingRecord(NamedTuple):
    """Every occurrence of one kind of bug at the same positions of one program.

    The message, the locations and `group` describe the first occurrence. `occurrences` holds the first few,
    and `elements` is the length of `variable`, which they index.
    """

    check: str
    kind: str
    message: str
    kernel: str | None = None
    count: int = 1  # type: ignore[assignment]
    locations: tuple[LocationRecord, ...] = ()
    notes: tuple[str, ...] = ()
    program: str = ""  # the digest of the program
    launch: int | None = None
    group: Index | None = None
    global_size: Index | None = None
    local_size: Index | None = None
    occurrences: tuple[Occurrence, ...] = ()
    elements: int | None = None
    variable: str = ""
    global_offset: Index = (0, 0, 0)


def identity(finding: FindingRecord) -> Hashable:
    """Return what two findings share if they are one bug: the kind, the program and the positions."""
    places = frozenset((at.file, at.line, at.column, at.site) for at in finding.locations)
    return finding.check, finding.kind, finding.program, places or finding.message
