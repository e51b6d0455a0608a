"""Writes a function one instruction at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from clscope._ir.code import (
    Block,
    Branch,
    CompareOp,
    Compute,
    ComputeOp,
    ConvertOp,
    Detail,
    Instruction,
    Jump,
    Move,
    Offset,
)
from clscope._ir.details import Stride
from clscope._ir.types import I1, I64, NOWHERE, PTR, Position, Type
from clscope._ir.values import Operand, Register, constant

# The class of an instruction, as a function that takes that instruction's own type of detail.
InstructionMaker = Callable[[tuple[Register, ...], tuple[Operand, ...], Detail, Position], Instruction]


class Builder:
    """Appends instructions to the block numbered `current`, at the source position `at`."""

    def __init__(self, blocks: int = 1) -> None:
        self.blocks: list[list[Instruction]] = [[] for _ in range(blocks)]
        self.current = 0
        self.at = NOWHERE

    def finish(self) -> tuple[Block, ...]:
        """Return the blocks, each of which must have its terminator by now."""
        return tuple(map(tuple, self.blocks))

    def new_block(self) -> int:
        self.blocks.append([])
        return len(self.blocks) - 1

    def append(self, instruction: Instruction) -> None:
        self.blocks[self.current].append(instruction)

    def emit(
        self,
        kind: InstructionMaker[Detail],
        types: Sequence[Type],
        args: Sequence[Operand],
        detail: Detail,
    ) -> tuple[Register, ...]:
        """Append an instruction and return its fresh result registers, one for each of `types`."""
        results = tuple(map(Register, types))
        self.append(kind(results, tuple(args), detail, self.at))
        return results

    def one(
        self, kind: InstructionMaker[Detail], type: Type, args: tuple[Operand, ...], detail: Detail
    ) -> Register:
        """Append an instruction with one result. Readers spend much of their time here."""
        result = Register(type)
        self.blocks[self.current].append(kind((result,), args, detail, self.at))
        return result

    def compute(self, op: ComputeOp, type: Type, args: tuple[Operand, ...]) -> Register:
        result = Register(type)
        self.blocks[self.current].append(Compute((result,), args, op, self.at))
        return result

    def apply(self, op: ComputeOp, first: Operand, *rest: Operand | float) -> Register:
        """Append arithmetic in the type of `first`. Python numbers become constants of that type."""
        return self.compute(op, first.type, (first, *(_like(first, other) for other in rest)))

    def compare(self, op: CompareOp, left: Operand, right: Operand | float) -> Register:
        return self.compute(op, I1, (left, _like(left, right)))

    def convert(self, op: ConvertOp, value: Operand, type: Type) -> Operand:
        """Convert a value, unless it has the type already."""
        return value if value.type is type else self.compute(op, type, (value,))

    def select(self, condition: Operand, then: Operand, otherwise: Operand | float) -> Register:
        return self.compute("select", then.type, (condition, then, _like(then, otherwise)))

    def offset(
        self, pointer: Operand, index: Operand | int, scale: int = 1, bound: int | None = None
    ) -> Register:
        steps = constant(I64, index) if isinstance(index, int) else index
        return self.one(Offset, PTR, (pointer, steps), Stride(scale, bound))

    def assign(self, register: Register, value: Operand) -> None:
        self.append(Move((register,), (value,), None, self.at))

    def jump(self, target: int) -> None:
        self.emit(Jump, (), (), (target,))

    def branch(self, condition: Operand, then: int, otherwise: int) -> None:
        self.emit(Branch, (), (condition,), (then, otherwise))

    @contextmanager
    def when(self, condition: Operand) -> Iterator[None]:
        """Run the instructions appended in the `with` block only if the condition holds."""
        body, after = self.new_block(), self.new_block()
        self.branch(condition, body, after)
        self.current = body
        yield
        self.jump(after)
        self.current = after


def _like(model: Operand, value: Operand | float) -> Operand:
    if isinstance(value, int | float):
        return constant(model.type, value)
    return value
