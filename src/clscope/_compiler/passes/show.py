"""The IR as text, for tests and for people."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._ir.code import Block
from clscope._ir.values import Constant, Operand, Register


def show(blocks: Sequence[Block]) -> str:
    """Return one line for each instruction, with its site and its source line."""
    numbers: dict[Register, int] = {}

    def name(operand: Operand) -> str:
        if isinstance(operand, Register):
            return f"%{numbers.setdefault(operand, len(numbers))}:{operand.type}"
        if isinstance(operand, Constant):
            return f"{operand.bits:#x}:{operand.type}" if operand.defined else f"undefined:{operand.type}"
        return f"@{operand.name}"

    lines, site = [], 0
    for number, block in enumerate(blocks):
        lines.append(f"block {number}:")
        for each in block:
            assigned = f"{', '.join(map(name, each.results))} = " if each.results else ""
            extra = "" if each.detail in (None, (), each.op) else f"; {each.detail}"
            operation = f"{each.op}({', '.join(map(name, each.args))}{extra})"
            lines.append(f"{site:5}  {assigned}{operation}  # line {each.at.line}")
            site += 1
    return "\n".join(lines)
