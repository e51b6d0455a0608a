"""What can be known of a kernel's registers before it runs. Each fact holds for the whole kernel."""

from __future__ import annotations

from collections import Counter

from clscope._engines.compiled.analysis.flow import Flow
from clscope._engines.compiled.variant import Variant
from clscope._ir.code import Instruction
from clscope._ir.module import Kernel
from clscope._ir.operations import OPERATIONS, memory_accesses
from clscope._ir.types import PTR, Space
from clscope._ir.uses import follow_pointers
from clscope._ir.values import OFFSET_BITS, Constant, Operand, Register, Variable

_ANYTHING = frozenset({0, -1})  # null or any object, for a pointer from memory or from an integer
_CHEAP_OPS = frozenset({"move", "trunc", "zext", "sext", "work_item"})


class Facts:
    """Which objects each pointer can reach, and which registers are steady or can be undefined.

    A steady register never changes for a work-item and is cheap to work out, so it is never saved at a pause.
    `steady` has the instruction for each. `definitions` has each register that only one instruction assigns.
    """

    def __init__(self, kernel: Kernel, flow: Flow, variant: Variant) -> None:
        self.kernel = kernel
        self.numbers = {variable: place + 1 for place, variable in enumerate(kernel.objects)}
        self.numbers.update(zip(kernel.objects, variant.objects, strict=False))
        self.undefined_buffers = frozenset(self.numbers[kernel.objects[index]] for index in variant.undefined)
        self.leading, self._hopes_defined = variant.leading, variant.hopes_defined
        self._in_space = {
            space: frozenset(n for v, n in self.numbers.items() if n and v.space is space) for space in Space
        }
        code = [instruction for _, instruction in flow.instructions()]
        self._targets: dict[Operand, frozenset[int]] = {v: frozenset({n}) for v, n in self.numbers.items()}
        follow_pointers(code, self._learn_targets)
        assignments = Counter(result for instruction in code for result in instruction.results)
        self.definitions: dict[Operand, Instruction] = {
            result: each for each in code for result in each.results if assignments[result] == 1
        }
        self.steady = self._find_steady(code)
        self.maybe_undefined = self._find_undefined(code) if "uninit" in variant.checks else set()

    def targets(self, pointer: Operand) -> frozenset[int]:
        """Return the numbers of the objects that a pointer can point to. 0 is null, and -1 is any."""
        if isinstance(pointer, Constant):
            # Only a small positive constant is sure to have object number 0.
            return _ANYTHING if pointer.bits >> (OFFSET_BITS - 1) else frozenset({0})
        return self._targets.get(pointer, frozenset())

    def only_target(self, pointer: Operand) -> int | None:
        targets = self.targets(pointer)
        return min(targets) if len(targets) == 1 else None

    def reaches(self, pointer: Operand, space: Space) -> frozenset[int]:
        """Return the objects that an access through this pointer can touch."""
        targets = self.targets(pointer)
        return self._in_space[space] if -1 in targets else targets & self._in_space[space]

    def may_be_undefined(self, pointer: Operand, space: Space) -> bool:
        """Say whether the memory behind a pointer has a definedness shadow."""
        if space in (Space.PRIVATE, Space.LOCAL):
            return True
        return not self.undefined_buffers.isdisjoint(self.reaches(pointer, space))

    def is_hoped_defined(self, instruction: Instruction) -> bool:
        """Say whether an instruction loads from shared memory, and takes the results to be defined."""
        return (
            self._hopes_defined and instruction.op == "load" and instruction.detail.space is not Space.PRIVATE
        )

    def _learn_targets(self, maker: Instruction) -> bool:
        found = _ANYTHING
        if maker.op in ("move", "offset", "select"):
            found = frozenset().union(*(self.targets(arg) for arg in maker.args if arg.type is PTR))
        grown = [result for result in maker.results if not found <= self.targets(result)]
        for result in grown:
            self._targets[result] = found | self.targets(result)
        return bool(grown)

    def _find_steady(self, code: list[Instruction]) -> dict[Operand, Instruction]:
        steady: dict[Operand, Instruction] = {}

        def is_steady(operand: Operand) -> bool:
            if isinstance(operand, Variable):
                return operand.space is not Space.PRIVATE
            return operand.defined if isinstance(operand, Constant) else operand in steady

        for instruction in code:
            results, args = instruction.results, instruction.args
            is_cheap = instruction.op in _CHEAP_OPS or is_argument_load(instruction)
            if is_cheap and all(map(is_steady, args)) and all(each in self.definitions for each in results):
                steady.update(dict.fromkeys(results, instruction))
        return steady

    def _find_undefined(self, code: list[Instruction]) -> set[Register]:
        users: dict[Register, list[Register]] = {}
        waiting: list[Register] = []
        for instruction in code:
            results, results_from = instruction.results, OPERATIONS[instruction.op].results_from
            if results_from == "memory" and not self.is_hoped_defined(instruction):
                if any(self.may_be_undefined(a.pointer, a.space) for a in memory_accesses(instruction)):
                    waiting += results
            elif results_from == "arguments":
                for arg in instruction.args:
                    if isinstance(arg, Register):
                        users.setdefault(arg, []).extend(results)
                    elif isinstance(arg, Constant) and not arg.defined:
                        waiting += results
        found = set()
        while waiting:
            found.add(register := waiting.pop())
            waiting += users.pop(register, ())
        return found


def is_argument_load(instruction: Instruction) -> bool:
    """Say whether an instruction fetches an argument that is passed by value."""
    if instruction.op != "load":
        return False
    source = instruction.args[0]
    return isinstance(source, Variable) and source.argument is not None and source.size is not None
