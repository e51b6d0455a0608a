"""Which values of a flat kernel are used, and which variables its pointers may point into."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence

from clscope._ir.code import Instruction
from clscope._ir.operations import OPERATIONS, is_needed
from clscope._ir.types import PTR, Space
from clscope._ir.values import Operand, Variable

Roots = frozenset[Variable | None]  # None stands for any variable


def follow_pointers(code: Iterable[Instruction], learn: Callable[[Instruction], bool]) -> None:
    """Call `learn` on each instruction that makes a pointer, until there is nothing more to learn.

    It says whether it has learnt something of the results, and is then called again on their users.
    """
    makers = [each for each in code if any(result.type is PTR for result in each.results)]
    users = defaultdict[Operand, list[int]](list)
    for number, each in enumerate(makers):
        for arg in each.args:
            users[arg].append(number)
    waiting, is_waiting = deque(range(len(makers))), [True] * len(makers)
    while waiting:
        is_waiting[number := waiting.popleft()] = False
        for result in makers[number].results if learn(makers[number]) else ():
            for user in users.get(result, ()):
                if not is_waiting[user]:
                    is_waiting[user] = True
                    waiting.append(user)


def roots_of_pointers(code: Sequence[Instruction]) -> defaultdict[Operand, Roots]:
    """Return the variables that each pointer may point into."""
    roots = defaultdict[Operand, Roots](frozenset)
    roots.update({arg: frozenset({arg}) for each in code for arg in each.args if isinstance(arg, Variable)})

    def learn(maker: Instruction) -> bool:
        found: Roots = frozenset({None})
        if maker.op in ("move", "offset", "select"):
            found = frozenset().union(*(roots[arg] for arg in maker.args if arg.type is PTR))
        grown = [result for result in maker.results if not found <= roots[result]]
        for result in grown:
            roots[result] |= found
        return bool(grown)

    follow_pointers(code, learn)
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


def computed_from(code: Iterable[Instruction], sources: Iterable[Operand]) -> set[Operand]:
    """Return some operands, and the registers whose values come from them without going through memory."""
    results = defaultdict[Operand, list[Operand]](list)
    for instruction in code:
        for arg in instruction.args if OPERATIONS[instruction.op].results_from == "arguments" else ():
            results[arg] += instruction.results
    found: set[Operand] = set()
    waiting = list(sources)
    while waiting:
        found.add(operand := waiting.pop())
        waiting += results.pop(operand, ())
    return found


def _private_variables(roots: Roots) -> list[Variable]:
    """Return the variables that a pointer may point into, if they are all private."""
    private = [variable for variable in roots if variable and variable.space is Space.PRIVATE]
    return private if len(private) == len(roots) else []
