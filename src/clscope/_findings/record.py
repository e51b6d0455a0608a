"""The finding record, which every report is made from."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal, NamedTuple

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
    api_call: str = ""  # the function that a host calls there; one line of a wrapper may call many


class Occurrence(NamedTuple):
    """One time that a finding happened: the work-items' global ids and, for an access, the element.

    `last_element` is given if a bad access covers several.
    """

    work_item: Index
    other_item: Index | None = None
    element: int | None = None
    last_element: int | None = None


# How a finding stands to the one that it is listed under: it follows from that, or shows it in another way.
Relation = Literal["consequence", "same-bug"]


class Related(NamedTuple):
    """A finding that is listed under another. `reason` tells the reader why the two belong together."""

    relation: Relation
    reason: str
    finding: FindingRecord


class FindingRecord(NamedTuple):
    """A finding: every occurrence of one kind of bug at the same positions of one program.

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
    related: tuple[Related, ...] = ()  # what is listed under this one, and not counted on its own
    schedule: int | None = None  # the seed that repeats it, if it is not from the default order
    attendance: tuple[int, int] | None = None  # how many work-items reach a barrier, and how many must

    @property
    def is_hazard(self) -> bool:
        """Whether it is a hazard, which counts as a finding only under `--strict`."""
        return self.check == "hazards"


def identity(finding: FindingRecord) -> Hashable:
    """Return what two findings share if they are one bug: the kind, the program and the positions."""
    places = frozenset((at.file, at.line, at.column, at.site, at.api_call) for at in finding.locations)
    return finding.check, finding.kind, finding.program, places or finding.message


def with_repeat(finding: FindingRecord, repeat: FindingRecord) -> FindingRecord:
    """Return a finding with a repeat of the same bug added: its count, and what is listed under it."""
    related = {identity(each.finding): each for each in finding.related}
    for each in repeat.related:
        known = related.get(key := identity(each.finding))
        related[key] = known._replace(finding=with_repeat(known.finding, each.finding)) if known else each
    return finding._replace(count=finding.count + repeat.count, related=tuple(related.values()))
