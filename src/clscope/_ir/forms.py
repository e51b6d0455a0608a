"""Integers and pointers as sums of terms, so that two that are computed alike compare equal."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from clscope._ir.code import Instruction
from clscope._ir.module import Kernel
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import Space
from clscope._ir.values import Constant, Operand, Variable

_KEEP_THE_VALUE = frozenset({"move", "sext", "zext", "trunc"})
_DEEPEST = 100  # steps of a computation; what lies further back is a term of its own


class Form(NamedTuple):
    """A constant, plus each term times its factor. A term is an operand, or the number of an operation."""

    terms: frozenset[tuple[Hashable, int]] = frozenset()
    constant: int = 0

    def plus(self, other: Form, factor: int = 1) -> Form:
        factors = Counter(dict(self.terms))
        factors.update({term: factor * own for term, own in other.terms})
        terms = frozenset(each for each in factors.items() if each[1])
        return Form(terms, self.constant + factor * other.constant)


class Forms:
    """The forms of one kernel's operands. They ignore overflow, and what changes between two uses.

    `loose` ones also ignore what is added to an index, and the size of an element. So the copies of a line in
    an unrolled loop, such as `a[i + 1]` and `a[i + 2]`, have one form.
    """

    def __init__(self, kernel: Kernel, *, loose: bool = False) -> None:
        self._loose = loose
        self._forms: dict[Operand, Form] = {}
        self._operations: dict[Hashable, int] = {}
        self._definitions: dict[Operand, list[Instruction]] = defaultdict(list)
        for instruction in kernel.instructions():
            for result in instruction.results:
                self._definitions[result].append(instruction)

    def of(self, operand: Operand, depth: int = 0) -> Form:
        if isinstance(operand, Constant):
            return Form(constant=operand.signed)
        if operand not in self._forms:
            self._forms[operand] = Form(frozenset({(operand, 1)}))
            definitions = self._definitions.get(operand, ())
            if len(definitions) == 1 and depth < _DEEPEST:
                self._forms[operand] = self._computed(definitions[0], operand, depth + 1)
        return self._forms[operand]

    def index_of(self, pointer: Operand) -> Hashable:
        """Return a pointer's terms, less the object that it points into."""
        return frozenset(each for each in self.of(pointer).terms if not isinstance(each[0], Variable))

    def _computed(self, instruction: Instruction, result: Operand, depth: int) -> Form:
        op = instruction.op
        if op != "load" and OPERATIONS[op].results_from != "arguments":
            return self._forms[result]
        args = [self.of(arg, depth) for arg in instruction.args]
        if op in _KEEP_THE_VALUE:
            return args[0]
        if instruction.op == "offset":
            return self._sum(args[0], args[1], 1 if self._loose else instruction.detail.scale)
        if op in ("add", "sub"):
            return self._sum(args[0], args[1], 1 if op == "add" else -1)
        if op == "mul" and not (args[0].terms and args[1].terms):
            varying, fixed = args if args[0].terms else args[::-1]
            return Form().plus(varying, fixed.constant)
        detail: Hashable = instruction.detail
        if instruction.op == "load":
            if self._loose and instruction.detail.space is Space.PRIVATE:
                return self._forms[result]  # as loose addresses, two members of a struct would be one
            detail = instruction.detail.offsets[instruction.results.index(result)]
        number = self._operations.setdefault((op, detail, *args), len(self._operations))
        return Form(frozenset({(number, 1)}))

    def _sum(self, left: Form, right: Form, factor: int) -> Form:
        total = left.plus(right, factor)
        return total._replace(constant=0) if self._loose else total
