"""Which values of a flat kernel are used, and which variables its pointers may point into."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from clscope._ir.code import Instruction
from clscope._ir.operations import is_needed
from clscope._ir.types import PTR, Space
from clscope._ir.values import Operand, Variable

Roots = frozenset[Variable | None]  # None stands for any variable


def roots_of_pointers(code: Sequence[Instruction]) -> defaultdict[Operand, Roots]:
    """Return the variables that each pointer may point into."""
    roots = defaultdict[Operand, Roots](frozenset)
    roots.update({arg: frozenset({arg}) for each in code for arg in each.args if isinstance(arg, Variable)})
    makers = [each for each in code if any(result.type is PTR for result in each.results)]
    is_settled = False
    while not is_settled:
        is_settled = True
        for each in makers:
            found: Roots = frozenset({None})
            if each.op in ("move", "offset", "select"):
                found = frozenset().union(*(roots[arg] for arg in each.args if arg.type is PTR))
            for result in each.results:
                if not found <= roots[result]:
                    roots[result] |= found
                    is_settled = False
    return roots


def used_operands(code: Sequence[Instruction], roots: defaultdict[Operand, Roots]) -> set[Operand]:
    """Return the operands on which some effect may depend.

    A store to a private variable counts only if something else names that variable. So the copies of
    variables that are kept for the debugger do not change a verdict.
    """
    sources = defaultdict[Operand, list[Operand]](list)
    waiting: list[Operand] = []
    for instruction in code:
        dependents: Iterable[Operand] = instruction.results
        if instruction.op in ("begin", "end"):
            continue
        if instruction.op == "store" and (variables := _private_variables(roots[instruction.args[0]])):
            dependents = variables
        elif is_needed(instruction, ()):
            waiting += instruction.args
            continue
        for dependent in dependents:
            sources[dependent] += instruction.args
    used: set[Operand] = set()
    while waiting:
        used.add(operand := waiting.pop())
        waiting += sources.pop(operand, ())
    return used


def _private_variables(roots: Roots) -> list[Variable]:
    """Return the variables that a pointer may point into, if they are all private."""
    private = [variable for variable in roots if variable and variable.space is Space.PRIVATE]
    return private if len(private) == len(roots) else []
