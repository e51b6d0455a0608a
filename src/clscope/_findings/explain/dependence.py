"""What a kernel's code says about its instructions: which can feed, precede or decide which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from clscope._ir import graph
from clscope._ir.code import Instruction, targets_of
from clscope._ir.module import Kernel
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import PTR
from clscope._ir.values import Operand, Variable

_KERNEL_ENTRY = -1  # stands for a barrier before the first instruction


class Dependence:
    """The flow of values and of control in one kernel.

    Instructions are given by their sites. Values are followed through registers, and not through memory.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._code = list(kernel.instructions())
        self._block_of = [number for number, block in enumerate(kernel.blocks) for _ in block]
        self._end = len(kernel.blocks)  # an extra block, to which every return leads
        self._successors = [*(targets_of(block[-1]) or (self._end,) for block in kernel.blocks), ()]
        self._blocks_after: dict[int, set[int]] = {}
        self._blocks_decided: dict[int, set[int]] = {}
        self._values: dict[int, set[Operand]] = {}
        self._barriers_before: dict[int, set[int]] = {}

    def values_from(self, site: int) -> set[Operand]:
        """Return an instruction's results, and the registers that are computed from them."""
        if site not in self._values:
            self._values[site] = graph.closure(self._code[site].results, self._computed_from)
        return self._values[site]

    def variables_behind(self, pointer: Operand) -> Iterator[Variable]:
        """Yield the variables and arguments that a pointer may have been formed from, nearest first."""
        waiting, seen = [pointer], {pointer}
        for operand in waiting:
            if isinstance(operand, Variable):
                yield operand
            for definition in self._definitions.get(operand, ()):
                if definition.op in ("move", "offset", "select"):
                    fresh = [arg for arg in definition.args if arg.type is PTR and arg not in seen]
                    seen.update(fresh)
                    waiting += fresh

    def writes_to(self, variable: Variable) -> list[int]:
        """Return the instructions that may store in a variable."""
        return self._writes.get(variable, [])

    def is_update(self, read: int, write: int) -> bool:
        """Say whether a read and a write update one element, as in `n += 1` or `if (x > best) best = x`."""
        if not self._is_same_expression(self._code[read].args[0], self._code[write].args[0]):
            return False
        return not self.values_from(read).isdisjoint(self._code[write].args) or self.value_decides(
            read, write
        )

    def leads_to(self, first: int, second: int) -> bool:
        """Say whether a work-item can run one instruction and later another."""
        start, goal = self._block_of[first], self._block_of[second]
        if start not in self._blocks_after:
            self._blocks_after[start] = graph.reachable(self._successors, self._successors[start])
        return goal in self._blocks_after[start] or (start == goal and first < second)

    def run_between_same_barriers(self, one: int, other: int) -> bool:
        """Say whether two instructions can both follow one barrier, with no further barrier before them."""
        return not self._last_barriers(one).isdisjoint(self._last_barriers(other))

    def decides(self, branch: int, site: int) -> bool:
        """Say whether an instruction lies between a branch and the block where its paths meet again."""
        if branch not in self._blocks_decided:
            self._blocks_decided[branch] = self._blocks_until_paths_meet(self._block_of[branch])
        return self._block_of[site] in self._blocks_decided[branch]

    def value_decides(self, source: int, site: int) -> bool:
        """Say whether a branch on one instruction's result decides if another runs."""
        values = self.values_from(source)
        return any(self.decides(branch, site) for branch, on in self._branches.items() if on in values)

    def are_skipped_together(self, one: int, other: int) -> bool:
        """Say whether one branch, on which a group's work-items can differ, decides if both run."""
        return not set(self.splitting_branches(one)).isdisjoint(self.splitting_branches(other))

    def splitting_branches(self, site: int) -> list[int]:
        """Return the branches that decide if an instruction runs, and on which work-items can differ."""
        return self._splitting.get(self._block_of[site], [])

    @cached_property
    def uniform_points(self) -> int:
        """The points, as `Paths` gives them, that all of a group reach together."""
        bits = ("0" if block in self._splitting else "1" for block in reversed(self._block_of))
        return int("".join(bits), 2)

    @cached_property
    def _splitting(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for branch, on in self._branches.items():
            if on in self._per_work_item:
                for block in self._blocks_until_paths_meet(self._block_of[branch]):
                    found[block].append(branch)
        return found

    def _blocks_until_paths_meet(self, block: int) -> set[int]:
        return graph.reachable(self._successors, self._successors[block], self._meeting_points.get(block))

    @cached_property
    def _meeting_points(self) -> dict[int, int]:
        return graph.meeting_points(self._successors)

    def _last_barriers(self, site: int) -> set[int]:
        """Return each barrier that can be the last one before an instruction."""
        if site not in self._barriers_before:
            found = self._barriers_before[site] = set()
            waiting, seen = [(self._block_of[site], site)], set()
            for block, end in waiting:
                if barriers := [each for each in self._barriers_in.get(block, ()) if each < end]:
                    found.add(barriers[-1])
                elif block not in seen:
                    seen.add(block)
                    waiting += [(earlier, len(self._code)) for earlier in self._predecessors[block]]
            if 0 in seen:
                found.add(_KERNEL_ENTRY)
        return self._barriers_before[site]

    def _is_same_expression(self, one: Operand, other: Operand) -> bool:
        """Say whether two operands are computed by the same steps from the same variables."""
        pairs, seen = [(one, other)], set()
        for left, right in pairs:
            if left == right or (left, right) in seen:
                continue
            seen.add((left, right))
            match self._definitions.get(left), self._definitions.get(right):
                case [ours], [theirs] if (ours.op, ours.detail) == (theirs.op, theirs.detail):
                    pairs += zip(ours.args, theirs.args, strict=False)
                case _:
                    return False
        return True

    @cached_property
    def _computed_from(self) -> dict[Operand, list[Operand]]:
        found: dict[Operand, list[Operand]] = defaultdict(list)
        for instruction in self._code:
            # What memory holds is not computed from its address.
            if OPERATIONS[instruction.op].results_from != "memory":
                for arg in instruction.args:
                    found[arg] += instruction.results
        return found

    @cached_property
    def _per_work_item(self) -> set[Operand]:
        """The registers that come from a work-item's id or from an atomic, also by way of an address."""
        users: dict[Operand, list[Operand]] = defaultdict(list)
        sources: list[Operand] = []
        for instruction in self._code:
            for arg in instruction.args:
                users[arg] += instruction.results
            if instruction.op == "atomic" or instruction.detail in ("local_id", "global_id"):
                sources += instruction.results
        return graph.closure(sources, users)

    @cached_property
    def _definitions(self) -> dict[Operand, list[Instruction]]:
        found: dict[Operand, list[Instruction]] = defaultdict(list)
        for instruction in self._code:
            for result in instruction.results:
                found[result].append(instruction)
        return found

    @cached_property
    def _writes(self) -> dict[Variable, list[int]]:
        found = defaultdict(list)
        for site, instruction in enumerate(self._code):
            for action, (pointer, *_) in OPERATIONS[instruction.op].accesses:
                for variable in self.variables_behind(instruction.args[pointer]) if action == "write" else ():
                    found[variable].append(site)
        return found

    @cached_property
    def _branches(self) -> dict[int, Operand]:
        """Each branch's site, with the value that it tests."""
        return {site: self._code[site].args[0] for site in self._sites_of("branch", "switch")}

    @cached_property
    def _barriers_in(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for site in self._sites_of("barrier"):
            found[self._block_of[site]].append(site)
        return found

    @cached_property
    def _predecessors(self) -> list[list[int]]:
        return graph.predecessors(self._successors)

    def _sites_of(self, *ops: str) -> list[int]:
        return [site for site, instruction in enumerate(self._code) if instruction.op in ops]
