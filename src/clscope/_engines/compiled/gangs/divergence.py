"""Works out where the members of a gang can part, and which registers can differ between them.

Members that take different ways at a branch each *wait* at their next segment. The segments stand in one
order, and the gang always goes on at the earliest at which members wait, with only those active. The order
keeps each loop together and ends it with a *latch*, where members gather before they go round again. So those
that have parted meet again as soon as they can.

A register is *varying* if it is computed from a varying one, or is assigned while members that still need its
old value are waiting. Every other is one scalar, and a branch on it is a real branch.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from heapq import heappop, heappush

from clscope._engines.compiled.analysis.flow import Flow
from clscope._ir import graph
from clscope._ir.code import Instruction
from clscope._ir.values import Operand, Register


class Divergence:
    """A gang's ways through a function. The nodes are the segments, then the `exit`, and then the latches.

    `waiting` has, for each node that can run, the nodes at which other members may be waiting meanwhile. The
    gang can come to the `guarded` nodes with no member for them. `steady` registers are never assigned.
    """

    def __init__(
        self,
        flow: Flow,
        varying: Iterable[Operand],
        varies: Callable[[Instruction], bool] = lambda _: False,
        steady: Container[Operand] = (),
    ) -> None:
        self._flow, self._steady, self.exit = flow, steady, len(flow.segments)
        self.successors = [segment.successors or (self.exit,) for segment in flow.segments] + [()]
        self.depths: dict[int, int] = {}  # how many loops lie around each segment
        self.order = self._ordered_with_latches()
        self._rank = {node: place for place, node in enumerate(self.order)}

        users: dict[Operand, list[Operand]] = {}
        self.varying = set(varying)
        for _, instruction in flow.instructions():
            self.varying.update(instruction.results if varies(instruction) else ())
            for argument in instruction.args:
                if isinstance(argument, Register):
                    users.setdefault(argument, []).extend(instruction.results)
        self.blended: set[Register] = set()  # the registers that keep their old value for waiting members
        while True:
            self.varying = graph.closure(self.varying, users)
            self._find_waiting()
            self.blended = {each for node in self.waiting for each in self._needed_by_others(node)}
            if self.blended <= self.varying:
                break
            self.varying |= self.blended

    def parts_at(self, node: int) -> bool:
        """Say whether members can leave a node in different directions."""
        if len(self.successors[node]) < 2:
            return False
        return self._flow.segments[node].code[-1][1].args[0] in self.varying

    def earliest(self, nodes: Iterable[int]) -> int:
        return min(nodes, key=self._rank.__getitem__)

    def live_while(self, node: int) -> int:
        """Return the registers that waiting members need while a node runs, as a set of `Flow`'s bits."""
        live = 0
        for other in self.waiting[node]:
            if other != self.exit:
                live |= self._flow.segments[other if other < self.exit else self.successors[other][0]].live_in
        return live

    def _needed_by_others(self, node: int) -> Iterator[Register]:
        if node < self.exit and self.waiting[node]:
            segment, bit_of = self._flow.segments[node], self._flow.bit_of
            needed = self.live_while(node) & segment.live_out
            for _, instruction in segment.code:
                for result in instruction.results:
                    if needed & bit_of.get(result, 0) and result not in self._steady:
                        yield result

    def _ordered_with_latches(self) -> list[int]:
        rank = {node: place for place, node in enumerate(self._flow.order)}
        last = len(rank)
        around: dict[int, tuple[int, ...]] = dict.fromkeys(rank, ())  # the headers of a node's loops, by rank
        keys: dict[int, tuple[int, ...]] = {self.exit: (last,)}
        for header, body in graph.loops([each.successors for each in self._flow.segments]).items():
            latch = len(self.successors)
            self.successors.append((header,))
            for node in body:
                around[node] += (rank[header],)
                self.successors[node] = tuple(latch if to == header else to for to in self.successors[node])
            keys[latch] = (*around[header], last)
        keys.update((node, (*around[node], rank[node])) for node in rank)
        self.depths = {node: len(headers) for node, headers in around.items()}
        return sorted(keys, key=keys.__getitem__)

    def _find_waiting(self) -> None:
        self.waiting: dict[int, frozenset[int]] = {0: frozenset()}
        self.guarded: set[int] = set()
        pending = [self._rank[0]]
        while pending:
            node = self.order[heappop(pending)]
            for occupied, certain in self._ways_on(node):
                following = self.earliest(occupied)
                waiting = (occupied - {following}).union(self.waiting.get(following, ()))
                is_new_guard = following != certain and following not in self.guarded
                if is_new_guard or waiting != self.waiting.get(following):
                    self.waiting[following] = waiting
                    self.guarded.update([following] if is_new_guard else ())
                    heappush(pending, self._rank[following])
        self.guarded = {node for node in self.guarded if self.waiting[node]}

    def _ways_on(self, node: int) -> Iterator[tuple[frozenset[int], int | None]]:
        """Yield each set of nodes that members may be at next, with one at which some are sure to be."""
        waiting, successors = self.waiting[node], self.successors[node]
        if node in self.guarded and waiting:
            yield waiting, None
        if node < self.exit and self._flow.segments[node].pause:
            yield frozenset(successors), successors[0]  # a group is abandoned unless all members come here
        elif self.parts_at(node):
            yield waiting.union(successors), None
        else:
            for target in successors:
                yield waiting | {target}, target
