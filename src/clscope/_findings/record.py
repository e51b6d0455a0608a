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


class Hunk(NamedTuple):
    """A part of a diff, from one `line` of a file on. Each of its `lines` begins with ` `, `-` or `+`."""

    file: str
    line: int
    lines: tuple[str, ...]

    def side(self, sign: Literal["-", "+"]) -> list[str]:
        """Return the lines as they are before the change, or after it."""
        return [text[1:] for text in self.lines if text[0] in (" ", sign)]


class Mend(NamedTuple):
    """What `--fix` made of a launch: a change that leaves it clean or, with no `hunks`, why there is none."""

    description: str
    hunks: tuple[Hunk, ...] = ()


class FindingRecord(NamedTuple):
    """A finding: every occurrence of one kind of bug at the same positions of one source.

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
    landmarks: tuple[LocationRecord, ...] = ()  # shown with the locations, but no suppression matches them
    plain_message: str = ""  # as it reads without the order of a race's accesses; suppressions match it too
    source_digest: str = ""  # the same for all builds of one source, if that is known
    other_builds: tuple[str, ...] = ()  # the digests of the other programs that have it
    mend: Mend | None = None

    @property
    def is_hazard(self) -> bool:
        """Whether it is a hazard, which counts as a finding only under `--strict`."""
        return self.check == "hazards"


def identity(finding: FindingRecord) -> Hashable:
    """Return what two findings share if they are one bug: the kind, the program and the positions."""
    return finding.program, _kind_and_places(finding)


def names_of(finding: FindingRecord) -> list[Hashable]:
    """Return all that a repeat of a finding may be known by: at any of its places, and in any build."""
    forms = forms_of(finding)
    built_again = (
        (each.source_digest, each.kernel, _kind_and_places(each)) for each in forms if each.source_digest
    )
    return [*map(identity, forms), *built_again]


def _kind_and_places(finding: FindingRecord) -> Hashable:
    places = frozenset((at.file, at.line, at.column, at.site, at.api_call) for at in finding.locations)
    return finding.check, finding.kind, places or finding.message


def forms_of(finding: FindingRecord) -> list[FindingRecord]:
    """Return a finding, and those that show the same bug in other ways or at other places."""
    return [finding, *(each.finding for each in finding.related if each.relation == "same-bug")]


def with_repeat(finding: FindingRecord, repeat: FindingRecord) -> FindingRecord:
    """Return a finding with a repeat of its bug added: the count, the build, and what is listed under it.

    The repeat may have shown first at another of the bug's places.
    """
    own, count = _kind_and_places(finding), finding.count
    related = {_kind_and_places(each.finding): each for each in finding.related}
    is_copy = set(map(_kind_and_places, forms_of(finding))).isdisjoint(
        map(_kind_and_places, forms_of(repeat))
    )
    reason = "it is in a copy of that code" if is_copy else "another launch shows both"
    whole = Related("same-bug", reason, repeat._replace(related=()))
    for each in (whole, *repeat.related):
        if (key := _kind_and_places(each.finding)) == own:
            count += each.finding.count
        elif known := related.get(key):
            related[key] = known._replace(finding=with_repeat(known.finding, each.finding))
        else:
            related[key] = each
    builds = dict.fromkeys((finding.program, *finding.other_builds, repeat.program, *repeat.other_builds))
    return finding._replace(count=count, related=tuple(related.values()), other_builds=tuple(builds)[1:])
