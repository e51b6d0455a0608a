"""Tells each barrier, async copy and wait which iteration it is in.

Work-items that reach one barrier in different iterations of a loop have diverged. So each loop around such
an operation counts its iterations, and the counts are hashed into the operation's last argument. A function
that leads to one takes its caller's hash as its last parameter.
"""

from __future__ import annotations

from collections.abc import Container

from clscope._ir import graph
from clscope._ir.builder import Builder
from clscope._ir.code import Instruction, successors_of
from clscope._ir.module import Function
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import I64
from clscope._ir.values import Constant, Operand, Register

# An odd multiplier with well-spread bits (2^64 over the golden ratio), so nested counts do not collide.
_MIXER = 0x9E3779B97F4A7C15


def is_collective(instruction: Instruction, collective_functions: Container[str]) -> bool:
    """Say whether all of a group must run this instruction together."""
    if instruction.op == "call":
        return instruction.detail in collective_functions
    return OPERATIONS[instruction.op].is_collective


def count_iterations(function: Function, collective_functions: Container[str]) -> Function:
    successors = successors_of(function.blocks)
    collective_blocks = {
        number
        for number, block in enumerate(function.blocks)
        if any(is_collective(instruction, collective_functions) for instruction in block)
    }
    loops = {header: body for header, body in graph.loops(successors).items() if body & collective_blocks}
    counters = {header: Register(I64) for header in loops}
    around: list[list[int]] = [[] for _ in function.blocks]  # the headers of each block's loops
    for header, body in loops.items():
        for number in body:
            around[number].append(header)
    outer = Register(I64)
    builder = Builder(len(function.blocks))
    for number, block in enumerate(function.blocks):
        builder.current, builder.at = number, block[0].at
        if number in loops:
            builder.assign(counters[number], builder.apply("add", counters[number], 1))
        for instruction in block[:-1]:
            builder.at = instruction.at
            if is_collective(instruction, collective_functions):
                mixed: Operand = outer
                for header in around[number]:
                    mixed = builder.apply("add", builder.apply("mul", mixed, _MIXER), counters[header])
                instruction = instruction.rewritten(
                    instruction.results, (*instruction.args, mixed), builder.at
                )
            builder.append(instruction)
        for target in successors[number]:
            if target in loops and number not in loops[target]:
                builder.assign(counters[target], Constant(I64, 0))
        builder.append(block[-1])
    return function._replace(parameters=(*function.parameters, outer), blocks=builder.finish())
