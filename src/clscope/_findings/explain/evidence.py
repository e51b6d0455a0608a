"""What a run shows about a fault: which instructions, work-items and bytes it involved.

An engine keeps only a fault's first occurrences, and the lowest and highest offset of them all. So the
comparisons here are exact while a fault has few occurrences, and rest on that summary when it has more.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from clscope._base.indices import Index
from clscope._device.faults import CHECK_OF_KIND, Fault, OffsetRange, Party
from clscope._findings.explain.context import FaultContext


class ByteRange(NamedTuple):
    """Bytes of one object, from `start` up to and not including `end`."""

    object: int
    start: int
    end: int

    def overlaps(self, other: ByteRange) -> bool:
        return self.object == other.object and self.start < other.end and other.start < self.end


class Evidence:
    """One fault, with the facts by which it is compared with the launch's other faults."""

    def __init__(self, context: FaultContext, fault: Fault) -> None:
        assert fault.party.site is not None
        self._context = context
        self.fault = fault
        self.kind = fault.kind
        self.check = CHECK_OF_KIND[fault.kind]
        self.site = fault.party.site
        self.parties = [party for party in (fault.party, fault.other) if party and party.site is not None]
        self.sites = {party.site for party in self.parties if party.site is not None}
        self.place = context.place_of(fault.party)
        self.line = context.line_of(fault.party)
        self.places = context.places_of(fault)
        self._is_fully_sampled = fault.happened <= len(fault.samples)

    @property
    def access(self) -> Party:
        """The access that is at fault. For an undefined value, that is the read that it came from."""
        return self.fault.other if self.check == "uninit" and self.fault.other else self.fault.party

    @property
    def spans_groups(self) -> bool:
        """Whether the two parties were seen in different groups."""
        group_id = self._context.launch.range.group_id
        return any(group_id(item) != group_id(other) for item, other, *_ in self.fault.samples if other)

    def touched_only_bytes_of(self, causes: Iterable[Evidence]) -> bool:
        """Say whether each known occurrence of this fault shares a byte with one of some other faults."""
        theirs = {each for cause in causes for each in cause._all_bytes}
        return all(any(map(ours.overlaps, theirs)) for ours in self._known_accesses)

    def shares_bytes_with(self, cause: Evidence) -> bool:
        return any(ours.overlaps(theirs) for ours in self._all_bytes for theirs in cause._all_bytes)

    def only_in_work_items_of(self, cause: Evidence) -> bool:
        """Say whether this fault is seen only where a work-item that had the other one takes part."""
        return cause._accounts_for(self._work_items, set().union(*cause._work_items))

    def only_in_groups_of(self, cause: Evidence) -> bool:
        """Say whether this fault is seen only where a group that had the other one takes part."""
        return cause._accounts_for(self._groups, set().union(*cause._groups))

    def _accounts_for(self, occurrences: Sequence[Set[Index]], sampled: Set[Index]) -> bool:
        # Once the samples have run out, a work-item that is not among them may still have had this fault.
        enough = all if self._is_fully_sampled else any
        return enough(not sampled.isdisjoint(occurrence) for occurrence in occurrences)

    @cached_property
    def _work_items(self) -> list[set[Index]]:
        """The work-items of each sampled occurrence."""
        return [{item, other or item} for item, other, *_ in self.fault.samples]

    @cached_property
    def _groups(self) -> list[set[Index]]:
        """The groups of each sampled occurrence."""
        return [set(map(self._context.launch.range.group_id, items)) for items in self._work_items]

    @cached_property
    def _known_accesses(self) -> set[ByteRange]:
        """The bytes of each sampled occurrence, and of the lowest and the highest of all."""
        is_party = self.access is self.fault.party
        sampled = (each.offset if is_party else each.other_offset for each in self.fault.samples)
        return {self._bytes_between(offset, offset) for offset in (*sampled, *self._offsets)}

    @cached_property
    def _all_bytes(self) -> set[ByteRange]:
        """Ranges that hold the bytes of every occurrence."""
        return self._known_accesses if self._is_fully_sampled else {self._bytes_between(*self._offsets)}

    @property
    def _offsets(self) -> OffsetRange:
        return self.fault.offsets if self.access is self.fault.party else self.fault.other_offsets

    def _bytes_between(self, first_offset: int, last_offset: int) -> ByteRange:
        return ByteRange(self.access.object, first_offset, last_offset + max(self.access.size, 1))

    @cached_property
    def write_within_line(self) -> Hashable:
        """The place and the object of a race's write, if it has only one and both parties are on one line."""
        lines = {self._context.instruction(party).at[:2] for party in self.parties}
        writes = {(self._context.place_of(p), p.object) for p in self.parties if p.action == "write"}
        return writes.pop() if len(lines) == 1 and len(writes) == 1 else None
