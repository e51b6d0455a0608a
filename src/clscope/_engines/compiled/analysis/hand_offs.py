"""Decides, before a kernel runs, which of its atomics can take part in a hand-off, and in which spaces.

Sets of spaces are fence flags. Most atomics are counters that nobody waits on, and take no part.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from clscope._engines.compiled.analysis.flow import Flow
from clscope._ir import graph
from clscope._ir.code import Atomic, Barrier, Fence
from clscope._ir.details import BOTH_FENCES, GLOBAL_FENCE, AtomicUpdate
from clscope._ir.memory_orders import MemoryOrder, MemoryScope
from clscope._ir.values import Constant


class HandOffs:
    """The hand-offs that a kernel could make. `objects_of` gives the objects that an atomic can reach.

    `carries` has, by object number, the spaces whose hand-offs can go through an object, and `narrow_scopes`
    a bit for each scope that one side of those may have.
    """

    def __init__(self, flow: Flow, objects_of: Callable[[Atomic], Iterable[int]]) -> None:
        self._flow = flow
        self._fences_release = self._fences_acquire = fence_scopes = 0
        self._atomics: dict[int, tuple[AtomicUpdate, list[int]]] = {}
        for site, each in flow.instructions():
            if isinstance(each, Atomic):
                self._atomics[site] = each.detail, list(objects_of(each))
            elif isinstance(each, Fence):
                self._fences_release |= _named_spaces(each) * each.detail.order.releases
                self._fences_acquire |= _named_spaces(each) * each.detail.order.acquires
                fence_scopes |= 1 << each.detail.scope
            elif isinstance(each, Barrier) and each.detail.scope is MemoryScope.DEVICE:
                self._fences_release |= _named_spaces(each)
                # In local memory there is nothing to acquire that the barrier does not order anyway.
                self._fences_acquire |= _named_spaces(each) & GLOBAL_FENCE

        published, taken = defaultdict[int, int](int), defaultdict[int, int](int)
        self.narrow_scopes = defaultdict[int, int](lambda: fence_scopes)
        for update, numbers in self._atomics.values():
            for number in numbers:
                published[number] |= self.published(update)
                taken[number] |= self._taken(update)
                if {update.order, update.failure_order} != {MemoryOrder.RELAXED}:
                    self.narrow_scopes[number] |= 1 << update.scope
        self.carries = {number: both for number in taken if (both := published[number] & taken[number])}

    def published(self, update: AtomicUpdate) -> int:
        """Return the spaces in which an atomic can publish its own release or a fence's."""
        return (
            0
            if update.operation == "load"
            else update.released_spaces | update.carries & self._fences_release
        )

    def offered(self, update: AtomicUpdate) -> int:
        """Return the spaces in which a later fence can acquire what an atomic reads."""
        return update.carries & self._fences_acquire if update.is_observed else 0

    def keep_only(self, spaces: int) -> None:
        """Forget the hand-offs of other spaces, where they could order nothing that races."""
        self.carries = {number: both & spaces for number, both in self.carries.items() if both & spaces}

    def sites(self) -> set[int]:
        """Return the sites of the atomics that can publish, receive or end a hand-off."""

        def spaces_of(update: AtomicUpdate) -> int:
            return (
                BOTH_FENCES if update.operation == "store" else self.published(update) | self._taken(update)
            )

        return self._sites_where(spaces_of, BOTH_FENCES)

    def publishers(self, flag: int) -> set[int]:
        """Return the sites of the atomics that can begin a hand-off in a space."""
        return self._sites_where(self.published, flag)

    def takers(self, flag: int) -> set[int]:
        """Return the sites of the atomics that can receive one."""
        return self._sites_where(self._taken, flag)

    def sites_around(self, flag: int) -> tuple[set[int], set[int]]:
        """Return the sites that can run before a hand-off in a space, and those that can run after one."""
        order = [[site for site, _ in segment.code] for segment in self._flow.segments]
        successors = [segment.successors for segment in self._flow.segments]
        predecessors: list[list[int]] = [[] for _ in successors]
        for number, targets in enumerate(successors):
            for target in targets:
                predecessors[target].append(number)
        before = _sites_from(self.publishers(flag), [sites[::-1] for sites in order], predecessors)
        return before, _sites_from(self.takers(flag), order, [list(targets) for targets in successors])

    def _taken(self, update: AtomicUpdate) -> int:
        return update.acquired_spaces(wrote=True) | update.acquired_spaces(wrote=False) | self.offered(update)

    def _sites_where(self, spaces_of: Callable[[AtomicUpdate], int], flag: int) -> set[int]:
        return {
            site
            for site, (update, numbers) in self._atomics.items()
            if any(self.carries.get(number, 0) & spaces_of(update) & flag for number in numbers)
        }


def _named_spaces(fence: Fence | Barrier) -> int:
    flags = fence.args[0]
    return flags.bits & BOTH_FENCES if isinstance(flags, Constant) else BOTH_FENCES


def _sites_from(starts: set[int], segments: list[list[int]], edges: list[list[int]]) -> set[int]:
    """Return the starts, and the sites that follow one in its segment or along the edges."""
    found: set[int] = set()
    following: list[int] = []
    for sites, targets in zip(segments, edges, strict=True):
        if places := [place for place, site in enumerate(sites) if site in starts]:
            found.update(sites[places[0] :])
            following += targets
    return found.union(*(segments[number] for number in graph.reachable(edges, following)))
