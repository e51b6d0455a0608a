"""The ways from one instruction to another, and the barriers that stand in them.

The kernel's blocks are cut into *stretches*: a barrier alone, or a run of instructions that has none.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from clscope._ir import graph
from clscope._ir.code import targets_of
from clscope._ir.details import BOTH_FENCES, IMAGE_FENCE
from clscope._ir.module import Kernel
from clscope._ir.values import Constant

ANY_BARRIER = -1  # as flags that no path may pass: even a barrier that fences nothing stops it
_EVERY_BARRIER = 1 << 8  # a flag that each barrier is taken to have


class Paths:
    """One kernel's stretches and loops. A set of points is a number: bit N is the point before site N."""

    def __init__(self, kernel: Kernel) -> None:
        code = list(kernel.instructions())
        block_starts = [0, *accumulate(map(len, kernel.blocks))]
        barriers = [site for site, each in enumerate(code) if each.op == "barrier"]
        edges = sorted({*block_starts, *barriers, *(site + 1 for site in barriers)})
        self._stretches = [range(start, end) for start, end in pairwise(edges)]
        self._stretch_of = [number for number, sites in enumerate(self._stretches) for _ in sites]
        self._flags = {}  # of the stretches that are barriers
        for site in barriers:
            flags = code[site].args[0]
            bits = flags.bits if isinstance(flags, Constant) else BOTH_FENCES | IMAGE_FENCE
            self._flags[self._stretch_of[site]] = bits | _EVERY_BARRIER
        block_ends = set(block_starts)
        self._successors: list[Sequence[int]] = [
            [self._stretch_of[block_starts[block]] for block in targets_of(code[sites[-1]])]
            if sites.stop in block_ends
            else [number + 1]
            for number, sites in enumerate(self._stretches)
        ]
        self._passed: dict[tuple[int, int, tuple[int, ...]], dict[int, int]] = {}

    def points_between(self, first: int, second: int, flags: int, *, same_iteration: bool = False) -> int:
        """Return the points that lie on every path from one site to another, or 0 if there is no path.

        A path does not pass a barrier that has one of the `flags`.
        """
        start, goal = self._stretch_of[first], self._stretch_of[second]
        if start == goal and first < second:
            return points(range(first + 1, second + 1))
        key = start, flags, tuple(self._loops_around(start, goal)) if same_iteration else ()
        if key not in self._passed:
            self._passed[key] = self._always_passed(*key)
        if (passed := self._passed[key].get(goal)) is None:
            return 0
        found = points(range(first + 1, self._stretches[start].stop))
        found |= points(range(self._stretches[goal].start, second + 1))
        while passed:
            number = passed.bit_length() - 1
            found, passed = found | points(self._stretches[number]), passed ^ 1 << number
        return found

    def loop_around(self, one: int, other: int) -> int | None:
        """Return the first site of the innermost loop that holds two sites."""
        headers = self._loops_around(self._stretch_of[one], self._stretch_of[other])
        return self._stretches[headers[-1]].start if headers else None

    def has_barrier_in_each_iteration(self, loop: int) -> bool:
        header = self._stretch_of[loop]
        outside = set(range(len(self._stretches))) - self._loops[header]
        onward = self._stopping_at(self._successors, {*self._flags, *outside})
        return header in self._flags or header not in graph.reachable(onward, onward[header])

    def barriers_before(self, site: int) -> list[int]:
        """Return each barrier that can be the last one before a site."""
        return self._barriers_in(graph.reachable(self._back_to_barriers, [self._stretch_of[site]]))

    def barriers_after(self, site: int) -> list[int]:
        """Return each barrier that can be the first one after a site."""
        return self._barriers_in(graph.reachable(self._on_to_barriers, [self._stretch_of[site]]))

    def _barriers_in(self, stretches: set[int]) -> list[int]:
        return sorted(self._stretches[number].start for number in stretches if number in self._flags)

    @cached_property
    def _back_to_barriers(self) -> graph.Graph:
        return self._stopping_at(graph.predecessors(self._successors), self._flags)

    @cached_property
    def _on_to_barriers(self) -> graph.Graph:
        return self._stopping_at(self._successors, self._flags)

    @staticmethod
    def _stopping_at(edges: graph.Graph, stops: Container[int]) -> graph.Graph:
        return [() if number in stops else targets for number, targets in enumerate(edges)]

    def _always_passed(self, start: int, flags: int, closed_loops: Container[int]) -> dict[int, int]:
        """Return, for each stretch that a path from `start` enters, those that all such paths have passed."""
        passed: dict[int, int] = {}
        waiting = [(start, 0)]
        for source, so_far in waiting:
            for target in self._successors[source]:
                repeats = target in closed_loops and source in self._loops[target]
                if repeats or self._flags.get(target, 0) & flags:
                    continue
                if (common := passed.get(target, so_far) & so_far) != passed.get(target):
                    passed[target] = common
                    waiting.append((target, common | 1 << target))
        return passed

    def _loops_around(self, one: int, other: int) -> list[int]:
        return [header for header, body in self._loops.items() if one in body and other in body]

    @cached_property
    def _loops(self) -> dict[int, set[int]]:
        return graph.loops(self._successors)


def points(sites: range) -> int:
    """Return the points before some sites."""
    return (1 << len(sites)) - 1 << sites.start
