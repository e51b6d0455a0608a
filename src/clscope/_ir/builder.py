"""Writes a function one instruction at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from clscope._ir.code import Block, CompareOp, ConvertOp, Instruction, Op, Stride
from clscope._ir.types import I1, I64, NOWHERE, PTR, Type
from clscope._ir.values import Operand, Register, constant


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
        self, op: Op, types: Sequence[Type], args: Sequence[Operand], detail: Any = None
    ) -> tuple[Register, ...]:
        """Append an instruction and return its fresh result registers, one for each of `types`."""
        results = tuple(map(Register, types))
        self.append(Instruction(op, results, tuple(args), detail, self.at))
        return results

    def apply(self, op: Op, first: Operand, *rest: Operand | float, detail: Any = None) -> Register:
        """Append arithmetic in the type of `first`. Python numbers become constants of that type."""
        return self.emit(op, (first.type,), (first, *(_like(first, other) for other in rest)), detail)[0]

    def compare(self, op: CompareOp, left: Operand, right: Operand | float) -> Register:
        return self.emit(op, (I1,), (left, _like(left, right)))[0]

    def convert(self, op: ConvertOp, value: Operand, type: Type) -> Operand:
        """Convert a value, unless it has the type already."""
        return value if value.type is type else self.emit(op, (type,), (value,))[0]

    def select(self, condition: Operand, then: Operand, otherwise: Operand | float) -> Register:
        return self.emit("select", (then.type,), (condition, then, _like(then, otherwise)))[0]

    def offset(
        self, pointer: Operand, index: Operand | int, scale: int = 1, bound: int | None = None
    ) -> Register:
        steps = constant(I64, index) if isinstance(index, int) else index
        return self.emit("offset", (PTR,), (pointer, steps), Stride(scale, bound))[0]

    def assign(self, register: Register, value: Operand) -> None:
        self.append(Instruction("move", (register,), (value,), None, self.at))

    def jump(self, target: int) -> None:
        self.emit("jump", (), (), (target,))

    def branch(self, condition: Operand, then: int, otherwise: int) -> None:
        self.emit("branch", (), (condition,), (then, otherwise))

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
