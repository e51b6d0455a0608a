"""Checks the compiled output, so that safety does not rest on the rewriter having seen every access.

Outside the generated helpers, each access must be to a variable, at a constant offset that lies inside it;
each divisor must be a harmless constant; and no builtin may be handed a pointer. Whatever is left over is a
construct that the rewriter has missed, and the program is refused.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from clscope._base.errors import BuildError
from clscope._compiler.passes.addresses import Addresses
from clscope._ir.code import Instruction
from clscope._ir.module import Function, Module
from clscope._ir.operations import OPERATIONS, memory_accesses
from clscope._ir.values import Constant, Operand, Variable
from clscope._tools.harden.builtins import wrapper_for
from clscope._tools.harden.builtins_2 import SPACE_QUERIES
from clscope._tools.harden.provenance import reachable
from clscope._tools.harden.text import OriginalLine


def audit(module: Module, origins: Sequence[OriginalLine]) -> None:
    """Refuse the output if anything in it is unchecked. `origins` has the original of each of its lines."""
    complaints: dict[str, None] = {}
    for function in module.functions.values():
        if _is_helper(function):
            continue
        addresses = Addresses(function)
        for block in function.blocks:
            for instruction in block:
                for reason in _faults(instruction, function, addresses):
                    line = instruction.at.line or function.declared.line or 1
                    file, number = origins[min(line, len(origins)) - 1]
                    complaints[f"{file}:{number}: error: {reason} cannot be shown to be safe\n"] = None
    if complaints:
        raise BuildError("".join(complaints))


def _is_helper(function: Function) -> bool:
    return function.pure or (function.name.startswith("_cls_") and not function.name.startswith("_cls_own_"))


def _faults(instruction: Instruction, function: Function, addresses: Addresses) -> Iterator[str]:
    if OPERATIONS[instruction.op].judged_by == "arith":
        divisor = instruction.args[1]
        harmful = (0, -1) if instruction.op in ("sdiv", "srem") else (0,)
        if not isinstance(divisor, Constant) or divisor.signed in harmful:
            yield "this division"
    elif instruction.op == "builtin":
        name, parameters, _ = instruction.detail
        sampled = any(shape.scalar == "sampler_t" for shape in parameters)
        takes_pointer = any(shape.space for shape in parameters) and name.lstrip("_") not in SPACE_QUERIES
        if takes_pointer or (wrapper_for(name) and not sampled):
            yield f"this call to `{name}`"
    elif not all(
        access.action != "atomic" and _is_inside(access.pointer, access.extent, function, addresses)
        for access in memory_accesses(instruction)
    ):
        yield "this access"


def _is_inside(pointer: Operand, size: int | None, function: Function, addresses: Addresses) -> bool:
    offset = 0
    for step in addresses.chain(pointer):
        pointer, index = step.args
        if not isinstance(index, Constant) or not index.defined:
            return False
        offset += index.signed * step.detail.scale
    if size is None or offset < 0:
        return False
    if isinstance(pointer, Variable):
        return offset + size <= (pointer.size or 0)
    # The author's pointers are always loaded from their variables first. So a parameter that is used directly
    # is the compiler's own, a struct passed or returned by value; and so is a pointer that a loop advances,
    # which fills the rest of an array's initialiser.
    return pointer in function.parameters or _advances_itself(pointer, function)


def _advances_itself(pointer: Operand, function: Function) -> bool:
    sources: dict[Operand, set[Operand]] = defaultdict(set)
    for block in function.blocks:
        for instruction in block:
            if instruction.op in ("move", "offset"):
                sources[instruction.results[0]].add(instruction.args[0])
    return pointer in reachable(sources, pointer)
