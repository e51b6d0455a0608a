"""What one instruction of a kernel can lead to, by the flow of values and of control."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from clscope._ir import graph
from clscope._ir.code import targets_of
from clscope._ir.module import Kernel
from clscope._ir.operations import OPERATIONS
from clscope._ir.values import Operand


class Dependence:
    """Instructions are given by their sites. Values are followed through registers, not through memory."""

    def __init__(self, kernel: Kernel) -> None:
        self._code = list(kernel.instructions())
        self._block_of = [number for number, block in enumerate(kernel.blocks) for _ in block]
        self._end = len(kernel.blocks)
        self._successors = [*(targets_of(block[-1]) or (self._end,) for block in kernel.blocks), ()]
        self._after: dict[int, set[int]] = {}
        self._users: dict[Operand, list[Operand]] = defaultdict(list)
        for each in self._code:
            for arg in () if OPERATIONS[each.op].results_from == "memory" else each.args:
                self._users[arg] += each.results

    def values_from(self, sites: Iterable[int]) -> set[Operand]:
        """Return the registers that are computed from the results of these instructions."""
        waiting: list[Operand] = [result for site in sites for result in self._code[site].results]
        found = set()
        while waiting:
            if (operand := waiting.pop()) not in found:
                found.add(operand)
                waiting += self._users.get(operand, ())
        return found

    def branches_on(self, values: set[Operand]) -> list[int]:
        turns = ((site, each) for site, each in enumerate(self._code) if each.op in ("branch", "switch"))
        return [site for site, each in turns if each.args[0] in values]

    def leads_to(self, first: int, second: int) -> bool:
        start, goal = self._block_of[first], self._block_of[second]
        if start not in self._after:
            self._after[start] = graph.reachable(self._successors, self._successors[start])
        return goal in self._after[start] or (start == goal and first < second)

    def decides(self, branch: int, site: int) -> bool:
        """Say whether an instruction lies between a branch and the place where its ways meet again."""
        ways = self._successors[self._block_of[branch]]
        blocks, seen = list(ways), set(ways)
        for block in blocks:  # nearest first; at the latest, the ways meet at the end
            between = graph.reachable(self._successors, ways, avoiding=block)
            if self._end not in between:
                return self._block_of[site] in between
            blocks += (fresh := [each for each in self._successors[block] if each not in seen])
            seen.update(fresh)
        return False
