"""Decides, before a kernel runs, which of its accesses could race, and how fine their shadow must be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from clscope._engines.compiled.analysis.facts import Facts
from clscope._engines.compiled.analysis.flow import Flow, Segment
from clscope._engines.compiled.analysis.ownership import Elements, own_element
from clscope._engines.compiled.layout import RaceWatch
from clscope._engines.compiled.runtime.structs import AccessClass
from clscope._engines.compiled.variant import Variant
from clscope._ir.code import Instruction
from clscope._ir.details import GLOBAL_FENCE, LOCAL_FENCE
from clscope._ir.operations import memory_accesses
from clscope._ir.types import Space
from clscope._ir.values import Constant, Operand

WRITE, READ = 1 << AccessClass.WRITE, 1 << AccessClass.READ
ATOMIC = 1 << AccessClass.ATOMIC_WRITE
CMPXCHG = ATOMIC | 1 << AccessClass.ATOMIC_READ
# For each class of access, the classes that it can race with.
_CONFLICTING = {
    WRITE: WRITE | READ | CMPXCHG,
    READ: WRITE | ATOMIC,
    ATOMIC: WRITE | READ,
    CMPXCHG: WRITE | READ,
}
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


class Sharing:
    """The accesses of a kernel that could race.

    `watched` holds their sites, and `watches` what the runtime needs to know, by object number.
    """

    def __init__(self, flow: Flow, facts: Facts, variant: Variant) -> None:
        self.hands_off = _can_hand_off(flow)
        self.copied: set[int] = set()
        self.objects_by_site: dict[int, int] = {}
        first_aliases = {index + 1: alias + 1 for index, alias in enumerate(variant.aliases)}
        aliased = {n for pair in first_aliases.items() if pair[0] != pair[1] for n in pair}
        accesses: list[tuple[int, PossibleAccess, int, frozenset[int]]] = []
        for segment, phases in zip(flow.segments, _phases(flow), strict=True):
            for site, instruction in segment.code:
                for access in _accesses_of(instruction):
                    numbers = (
                        () if access.space is Space.PRIVATE else facts.reaches(access.pointer, access.space)
                    )
                    accesses += [
                        (site, access, first_aliases.get(number, number), phases) for number in numbers
                    ]
                    if instruction.op == "async_copy":
                        self.copied.update(numbers)
                    if len(numbers) == 1 and aliased.issuperset(numbers):
                        self.objects_by_site[site] = min(numbers)

        def scopes(access: PossibleAccess, number: int, phases: frozenset[int]) -> list[tuple[int, int]]:
            """Return the stretches of code in which an access can race. Local barriers separate them."""
            is_phased = access.space is Space.LOCAL and number not in self.copied
            return [(number, phase) for phase in (phases if is_phased else [-1])]

        present: dict[tuple[int, int], int] = defaultdict(int)
        cuts: dict[tuple[int, int], set[Elements | None]] = defaultdict(set)
        for _, access, number, phases in accesses:
            cut = None
            if variant.has_plain_ids and access.extent:
                cut = own_element(facts, access.pointer, access.space, access.extent)
            for scope in scopes(access, number, phases):
                present[scope] |= access.classes
                cuts[scope].add(cut)
        for scope, ways in cuts.items():
            if len(ways) == 1 and None not in ways:  # each work-item keeps to its own element
                present[scope] = 0

        self.watched: set[int] = set()
        classes: dict[int, int] = defaultdict(int)
        granules: dict[int, int] = defaultdict(lambda: _WIDEST)
        for site, access, number, phases in accesses:
            granules[number] = min(granules[number], access.granule)
            can_race = any(
                present[scope] & _CONFLICTING[access.classes] for scope in scopes(access, number, phases)
            )
            if can_race or (self.hands_off and access.classes & ATOMIC):
                self.watched.add(site)
                classes[number] |= access.classes
        self.watches = {
            number: RaceWatch(classes[first_alias], granules[first_alias])
            for number in range(1, len(facts.kernel.objects) + 1)
            if (first_alias := first_aliases.get(number, number)) in classes
        }


def _names_space(flags: Operand, fence: int) -> bool | None:
    """Say whether a barrier's flags include a fence. None means that they are not constant."""
    return bool(flags.bits & fence) if isinstance(flags, Constant) else None


def _can_hand_off(flow: Flow) -> bool:
    """Say whether atomics, with fences or barriers, could order one work-item after another."""
    code = [instruction for _, instruction in flow.instructions()]
    spaces = {each.detail.space for each in code if each.op == "atomic"}
    if spaces and any(each.op == "fence" for each in code):
        return True
    barriers = (each for each in code if each.op == "barrier")
    return Space.GLOBAL in spaces and any(
        _names_space(each.args[0], GLOBAL_FENCE) is not False for each in barriers
    )


def _orders_local(segment: Segment) -> bool:
    last = segment.code[-1][1] if segment.code else None
    return bool(last and last.op == "barrier" and _names_space(last.args[0], LOCAL_FENCE))


def _phases(flow: Flow) -> list[frozenset[int]]:
    """Return for each segment the starts (the kernel's, or after a local barrier) that lead right to it."""
    found: list[set[int]] = [set() for _ in flow.segments]
    for start in [0, *(segment.successors[0] for segment in flow.segments if _orders_local(segment))]:
        waiting = [start]
        while waiting:
            if start not in found[number := waiting.pop()]:
                found[number].add(start)
                if not _orders_local(flow.segments[number]):
                    waiting += flow.segments[number].successors
    return [frozenset(starts) for starts in found]


def _granule(*sizes: int) -> int:
    """Return the largest power of two that divides them all."""
    bits = _WIDEST
    for size in sizes:
        bits |= size
    return bits & -bits


def _accesses_of(instruction: Instruction) -> Iterator[PossibleAccess]:
    """A pixel's size is not known here, so the launch narrows an image's granule."""
    for action, pointer, space, extent, boundaries in memory_accesses(instruction):
        classes = {"read": READ, "write": WRITE, "atomic": ATOMIC}[action]
        if instruction.op == "atomic" and instruction.detail.operation == "cmpxchg":
            classes = CMPXCHG
        yield PossibleAccess(pointer, space, classes, _granule(*boundaries), extent)
