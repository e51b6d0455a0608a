"""Finds the values from which others are computed, by way of registers and never through memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from clscope._ir.code import Instruction
from clscope._ir.operations import OPERATIONS
from clscope._ir.values import Operand


def sources_of(operands: Iterable[Operand], code: Iterable[Instruction]) -> set[Operand]:
    """Return some operands, and all that any assignment in the code computes them from."""
    arguments: dict[Operand, list[Operand]] = {}
    for instruction in code:
        if instruction.results and OPERATIONS[instruction.op].results_from == "arguments":
            for result in instruction.results:
                arguments.setdefault(result, []).extend(instruction.args)
    found = set(operands)
    waiting = list(found)
    while waiting:
        sources = arguments.pop(waiting.pop(), ())
        found.update(sources)
        waiting += sources
    return found


def decisive_operands(instruction: Instruction) -> Sequence[Operand]:
    """Return the arguments that decide which way an instruction branches, or which bytes it accesses."""
    if instruction.op in ("branch", "switch"):
        return instruction.args[:1]
    accesses = OPERATIONS[instruction.op].accesses
    return [instruction.args[place] for access in accesses for place in access.arguments]


def sites_for_checks(code: Sequence[Instruction]) -> set[int]:
    """Return the sites of each `fault_if`, and of the instructions that compute nothing but its arguments."""
    tests = {site for site, each in enumerate(code) if each.op == "fault_if"}
    if not tests:
        return tests
    effects = (each for each in code if OPERATIONS[each.op].has_effect)
    for_kernel = sources_of((arg for each in effects for arg in each.args), code)
    for_tests = sources_of((arg for site in tests for arg in code[site].args), code) - for_kernel
    return tests | {
        site
        for site, each in enumerate(code)
        if not OPERATIONS[each.op].has_effect and not for_tests.isdisjoint(each.results)
    }
