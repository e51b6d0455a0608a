"""Finds the variables that outlive a launch: those at program scope in global memory, and `static` ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from clscope._ir.module import Function, ProgramVariable
from clscope._ir.types import Space
from clscope._ir.values import Variable


def number_program_variables(
    functions: Iterable[Function], exported: Iterable[Variable], definitions: Mapping[Variable, Variable]
) -> tuple[ProgramVariable, ...]:
    """Return the variables that the program owns, and give each its `program_index`.

    `definitions` has the variable that each `extern` one stands for. A pointer to a constant can be kept in
    a global variable until a later launch, so a program that has any owns its constants too.
    """
    named = (
        arg
        for function in functions
        for block in function.blocks
        for instruction in block
        if instruction.op != "printf"
        for arg in instruction.args
        if isinstance(arg, Variable)
    )
    found = [each for each in dict.fromkeys((*exported, *named)) if each.initial is not None]
    seen = set(found)
    for variable in found:  # the list grows as variables lead to others
        for _, target, _ in variable.pointers:
            if target not in seen:
                seen.add(target)
                found.append(target)
    if not any(variable.space is Space.GLOBAL for variable in found):
        return ()
    owned = list(dict.fromkeys(definitions.get(variable, variable) for variable in found))
    indices = {variable: index for index, variable in enumerate(owned)}
    for variable in (*owned, *definitions):
        variable.program_index = indices.get(definitions.get(variable, variable))
    return tuple(
        ProgramVariable(
            each.name,
            each.space,
            each.size or 0,
            each.source_type,
            each.declared,
            (each.initial or b"").rstrip(b"\0"),
            tuple((at, indices[definitions.get(to, to)], addend) for at, to, addend in each.pointers),
        )
        for each in owned
    )
