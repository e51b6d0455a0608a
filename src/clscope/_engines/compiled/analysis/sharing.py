"""Decides, before a kernel runs, which of its accesses could race, and how fine their shadow must be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from clscope._engines.compiled.analysis.facts import Facts
from clscope._engines.compiled.analysis.flow import Flow, Segment
from clscope._engines.compiled.analysis.hand_offs import HandOffs
from clscope._engines.compiled.analysis.ownership import Elements, own_element
from clscope._engines.compiled.layout import RaceWatch
from clscope._engines.compiled.runtime.race_structs import AccessClass
from clscope._engines.compiled.variant import Variant
from clscope._ir.cas_loops import seeding_reads
from clscope._ir.code import Instruction
from clscope._ir.details import GLOBAL_FENCE, LOCAL_FENCE, AtomicUpdate, fence_for
from clscope._ir.memory_orders import MemoryScope
from clscope._ir.operations import memory_accesses
from clscope._ir.types import Space
from clscope._ir.values import Constant, Operand

WRITE, READ = 1 << AccessClass.WRITE, 1 << AccessClass.READ
_ANY_PHASE = -1
_MOST_PHASES = 32  # for one segment
_WIDEST = 64  # bytes in the coarsest granule


class PossibleAccess(NamedTuple):
    """One access of an instruction. Its bytes begin and end at multiples of `granule`.

    `extent` is how far from the pointer they end, if that is known and a work-item makes the access.
    """

    pointer: Operand
    space: Space
    classes: int
    granule: int
    extent: int | None = None


class _ReachedAccess(NamedTuple):
    """A possible access to one object. It can race only with others that share one of its `stretches`."""

    site: int
    access: PossibleAccess
    object: int
    stretches: list[tuple[int, int]]  # each is the object and a phase; local barriers separate phases


class Sharing:
    """The accesses of a kernel that could race, and the hand-offs that could order them.

    `watched` holds their sites, and `watches` what the runtime needs to know, by object number.
    `handed_spaces` has the fence flags of the spaces in which hand-offs are followed, and `hand_off_atomics`
    the sites of the atomics that they can go through.
    """

    def __init__(self, flow: Flow, facts: Facts, variant: Variant) -> None:
        self._first_aliases = {index + 1: alias + 1 for index, alias in enumerate(variant.aliases)}
        self.has_aliases = any(number != first for number, first in self._first_aliases.items())
        self._facts = facts
        self.copied: set[int] = set()
        self.objects_by_site: dict[int, int] = {}
        self._phases = {
            site: phases
            for segment, phases in zip(flow.segments, _phases(flow), strict=True)
            for site, _ in segment.code
        }
        seeds = () if "cas-seeds" in variant.checks else seeding_reads(facts.kernel)
        accesses = [each for each in self._find_accesses(flow) if each.site not in seeds]
        racing = _those_that_can_race(accesses, facts, variant)
        self.watched = {each.site for each in racing}

        self.hand_offs = HandOffs(
            flow, lambda atomic: self.objects_reached(atomic.args[0], atomic.detail.space)
        )
        images = facts.kernel.images_with_own_fence()  # only barriers order these
        in_images = {self._first_aliases[number] for number in images}
        handed_off = {
            flag: self._handed_off(racing, flag) - in_images for flag in (LOCAL_FENCE, GLOBAL_FENCE)
        }
        self.handed_spaces = sum(flag for flag, numbers in handed_off.items() if numbers)
        self.hand_offs.keep_only(self.handed_spaces)
        self.hand_off_atomics = self.hand_offs.sites()

        classes: dict[int, int] = defaultdict(int)
        granules: dict[int, int] = defaultdict(lambda: _WIDEST)
        for each in racing:
            classes[each.object] |= each.access.classes
        for each in accesses:
            granules[each.object] = min(granules[each.object], each.access.granule)
        watches = {
            number: RaceWatch(
                classes[number],
                granules[number],
                any(number in numbers for numbers in handed_off.values()),
                self.hand_offs.carries.get(number, 0),
                self.hand_offs.narrow_scopes[number] & ~(1 << MemoryScope.DEVICE),
            )
            for number in {*classes, *self.hand_offs.carries}
        }
        self.watches = {
            number: watches[first_alias]._replace(has_image_fence=number in images)
            for number in range(1, len(facts.kernel.objects) + 1)
            if (first_alias := self._first_aliases.get(number, number)) in watches
        }

    def objects_reached(self, pointer: Operand, space: Space) -> set[int]:
        """Return the shared objects that an access can touch. The first alias stands for all."""
        numbers = () if space is Space.PRIVATE else self._facts.reaches(pointer, space)
        return {self._first_aliases.get(number, number) for number in numbers}

    def _find_accesses(self, flow: Flow) -> list[_ReachedAccess]:
        aliased = {n for pair in self._first_aliases.items() if pair[0] != pair[1] for n in pair}
        found: list[tuple[int, PossibleAccess]] = []
        for site, instruction in flow.instructions():
            for access in _accesses_of(instruction):
                if access.space is Space.PRIVATE:
                    continue
                found.append((site, access))
                numbers = self._facts.reaches(access.pointer, access.space)
                if instruction.op == "async_copy":
                    self.copied.update(numbers)
                if len(numbers) == 1 and aliased.issuperset(numbers):
                    self.objects_by_site[site] = min(numbers)
        accesses = []
        for site, access in found:
            for number in self.objects_reached(access.pointer, access.space):
                is_phased = access.space is Space.LOCAL and number not in self.copied
                phases = self._phases[site] if is_phased else [_ANY_PHASE]
                accesses.append(_ReachedAccess(site, access, number, [(number, phase) for phase in phases]))
        return accesses

    def _handed_off(self, racing: list[_ReachedAccess], flag: int) -> set[int]:
        """Return a space's objects with an access before a hand-off and one after it, in one stretch."""
        if not (publishers := self.hand_offs.publishers(flag)):
            return set()
        before, after = self.hand_offs.sites_around(flag)
        publishing, taking = (
            {_ANY_PHASE}.union(*(self._phases[site] for site in sites))
            for sites in (publishers, self.hand_offs.takers(flag))
        )
        accesses = [each for each in racing if fence_for(each.access.space) == flag]
        begun = {stretch for each in accesses if each.site in before for stretch in each.stretches}
        ended = {stretch for each in accesses if each.site in after for stretch in each.stretches}
        return {number for number, phase in begun & ended if phase in publishing and phase in taking}


def write_class_of(update: AtomicUpdate) -> AccessClass:
    """Return the class of an atomic that writes. The next class is that of one that only reads."""
    holds_all = update.space is Space.LOCAL and update.scope is MemoryScope.WORK_GROUP
    narrowness = 0 if holds_all else MemoryScope.DEVICE - update.scope
    return AccessClass(AccessClass.ATOMIC_WRITE + 2 * narrowness)


@cache
def _conflicting(classes: int) -> int:
    """Return the classes of access that can race with one of these."""
    widest_atomics = {AccessClass.ATOMIC_WRITE, AccessClass.ATOMIC_READ}
    ours = [each for each in AccessClass if classes >> each & 1]
    return sum(
        1 << other
        for other in AccessClass
        if any((each.writes or other.writes) and not {each, other} <= widest_atomics for each in ours)
    )


def _those_that_can_race(
    accesses: list[_ReachedAccess], facts: Facts, variant: Variant
) -> list[_ReachedAccess]:
    present: dict[tuple[int, int], int] = defaultdict(int)
    cuts: dict[tuple[int, int], set[Elements | None]] = defaultdict(set)
    for _, access, _, stretches in accesses:
        cut = (
            own_element(facts, variant, access.pointer, access.space, access.extent)
            if access.extent
            else None
        )
        for stretch in stretches:
            present[stretch] |= access.classes
            cuts[stretch].add(cut)
    for stretch, ways in cuts.items():
        if len(ways) == 1 and None not in ways:  # each work-item keeps to its own element
            present[stretch] = 0
    return [
        each
        for each in accesses
        if any(present[stretch] & _conflicting(each.access.classes) for stretch in each.stretches)
    ]


def _orders_local(segment: Segment) -> bool:
    last = segment.code[-1][1] if segment.code else None
    if last is None or last.op != "barrier":
        return False
    flags = last.args[0]
    return isinstance(flags, Constant) and bool(flags.bits & LOCAL_FENCE)


def _phases(flow: Flow) -> list[frozenset[int]]:
    """Return for each segment the starts (the kernel's, or after a local barrier) that lead right to it.

    A row of conditional barriers would make that quadratic. So a start that comes to a segment with very many
    counts as one of those, which only means that more accesses are watched.
    """
    found: list[set[int]] = [set() for _ in flow.segments]
    joined: list[list[int]] = [[] for _ in flow.segments]
    starts = [0, *(segment.successors[0] for segment in flow.segments if _orders_local(segment))]
    for start in starts:
        waiting = [start]
        while waiting:
            if start in found[number := waiting.pop()]:
                continue
            if len(found[number]) == _MOST_PHASES:
                joined[start].append(other := min(found[number]))
                joined[other].append(start)
            else:
                found[number].add(start)
                if not _orders_local(flow.segments[number]):
                    waiting += flow.segments[number].successors
    phase_of: dict[int, int] = {}
    for start in starts:
        waiting = [start]
        while waiting:
            if (other := waiting.pop()) not in phase_of:
                phase_of[other] = start
                waiting += joined[other]
    return [frozenset(phase_of[start] for start in each) for each in found]


def _granule(*sizes: int) -> int:
    """Return the largest power of two that divides them all."""
    bits = _WIDEST
    for size in sizes:
        bits |= size
    return bits & -bits


def _accesses_of(instruction: Instruction) -> Iterator[PossibleAccess]:
    """A pixel's size is not known here, so the launch narrows an image's granule."""
    for action, pointer, space, extent, boundaries in memory_accesses(instruction):
        classes = READ if action == "read" else WRITE
        if instruction.op == "atomic":
            writing = 1 << write_class_of(instruction.detail)
            reading = writing << 1
            classes = {"load": reading, "cmpxchg": writing | reading}.get(
                instruction.detail.operation, writing
            )
        yield PossibleAccess(pointer, space, classes, _granule(*boundaries), extent)
