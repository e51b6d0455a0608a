"""Finds the plain reads that only seed a compare-and-exchange loop, as in the usual atomic add of floats:

    do { old = *p; } while (atomic_cmpxchg(p, old, old + x) != old);

Such a read races with the other work-items' exchanges. But whatever it gives is only a guess, which the
exchange tests before anything else depends on it. The loop's first rounds may be unrolled.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from clscope._ir import graph
from clscope._ir.code import Instruction, successors_of
from clscope._ir.forms import Forms
from clscope._ir.module import Kernel
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import Space
from clscope._ir.values import Operand, Variable


def seeding_reads(kernel: Kernel) -> set[int]:
    """Return the sites of the loads that only seed a compare-and-exchange loop."""
    if not any(map(_is_exchange, kernel.instructions())):
        return set()
    analysis = _Analysis(kernel)
    return {read for exchange in analysis.exchanges for read in analysis.seeds_of(exchange)}


def _is_exchange(instruction: Instruction) -> bool:
    return instruction.op == "atomic" and instruction.detail.operation == "cmpxchg"


class _Analysis:
    """One kernel's loops, and its flow of values. That goes through private variables, such as unions."""

    def __init__(self, kernel: Kernel) -> None:
        self._blocks, self._code = kernel.blocks, list(kernel.instructions())
        self._block_of = [number for number, block in enumerate(kernel.blocks) for _ in block]
        self._successors = successors_of(kernel.blocks)
        self._predecessors = graph.predecessors(self._successors)
        self.exchanges = [site for site, each in enumerate(self._code) if _is_exchange(each)]
        self._loops = list(graph.loops(self._successors).values())
        self._forms = Forms(kernel)
        self._loads: dict[Hashable, list[int]] = defaultdict(list)  # by their addresses
        self._flows_to: dict[Hashable, list[Hashable]] = defaultdict(list)
        for site, each in enumerate(self._code):
            if each.op == "load" and each.detail.space is not Space.PRIVATE:
                self._loads[self._forms.of(each.args[0])].append(site)
            for source, target in self._flows(each):
                self._flows_to[source].append(target)

    def seeds_of(self, site: int) -> Iterator[int]:
        exchange, block = self._code[site], self._block_of[site]
        loop = min((body for body in self._loops if block in body), key=len, default=set())
        exits = [self._blocks[each][-1] for each in loop if not loop.issuperset(self._successors[each])]
        outcome = self._reached(exchange.results)
        if not any(arg in outcome for each in exits for arg in each.args):
            return
        for read in self._loads[self._forms.of(exchange.args[0])]:
            guess, start = self._reached(self._code[read].results), self._block_of[read]
            between = graph.reachable(self._predecessors, [block], avoiding=start) | {start}
            attempts = {site} | {
                other
                for other in self.exchanges
                if other > read and self._block_of[other] in between and self._is_round_of(other, exchange)
            }
            first = min(attempts)
            on_the_way = graph.reachable(self._successors, [start], avoiding=self._block_of[first])
            is_always_tested = all(self._successors[each] for each in on_the_way)
            is_compared = all(self._code[each].args[1] in guess for each in attempts)
            untested = on_the_way | between | loop
            if is_compared and is_always_tested and not self._acts_on(guess, untested, attempts):
                yield read

    def _is_round_of(self, site: int, exchange: Instruction) -> bool:
        """Say whether an exchange is on the same address as another, and a branch tests its outcome."""
        attempt, branch = self._code[site], self._blocks[self._block_of[site]][-1]
        is_same_address = self._forms.of(attempt.args[0]) == self._forms.of(exchange.args[0])
        return is_same_address and not self._reached(attempt.results).isdisjoint(branch.args)

    def _acts_on(self, guess: set[Hashable], blocks: set[int], attempts: set[int]) -> bool:
        """Say whether anything in some blocks, but for the exchanges, lets others see a guess."""
        return any(
            site not in attempts and _is_seen_by_others(each) and not guess.isdisjoint(each.args)
            for site, each in enumerate(self._code)
            if self._block_of[site] in blocks
        )

    def _flows(self, instruction: Instruction) -> Iterator[tuple[Hashable, Hashable]]:
        args, results = instruction.args, instruction.results
        if instruction.op == "load" and instruction.detail.space is Space.PRIVATE:
            yield from ((held, result) for held in self._contents(args[0]) for result in results)
        elif instruction.op == "store" and instruction.detail.space is Space.PRIVATE:
            yield from ((lane, held) for held in self._contents(args[0]) for lane in args[1:])
        elif instruction.op == "copy":
            yield from ((held, to) for held in self._contents(args[1]) for to in self._contents(args[0]))
        elif OPERATIONS[instruction.op].results_from == "arguments" or instruction.op == "call":
            yield from ((arg, result) for arg in args for result in results)

    def _contents(self, pointer: Operand) -> list[Hashable]:
        """Return what stands for the contents of the variable that a pointer points into."""
        terms = self._forms.of(pointer).terms
        return [("in", term) for term, _ in terms if isinstance(term, Variable)]

    def _reached(self, sources: Iterable[Hashable]) -> set[Hashable]:
        return graph.closure(sources, self._flows_to)


def _is_seen_by_others(instruction: Instruction) -> bool:
    if instruction.op == "load" or instruction.op == "store":
        return instruction.detail.space is not Space.PRIVATE
    properties = OPERATIONS[instruction.op]
    return bool(properties.accesses) or properties.is_collective or instruction.op == "printf"
