"""What the order of a kernel's work-items can change, and where one of them may give way to another.

Without a race, work-items can tell in which order they run only through atomics: from a result, or from what
several updates leave in memory. A kernel that can do neither has one outcome in every order.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Literal, NamedTuple

from clscope._ir import graph
from clscope._ir.code import Atomic, Instruction, successors_of
from clscope._ir.module import Kernel
from clscope._ir.operations import OPERATIONS, polls
from clscope._ir.types import Space
from clscope._ir.uses import Roots, roots_of_pointers, used_operands
from clscope._ir.values import Constant, Operand, Variable

# A place after which a work-item may be switched out: an atomic whose result is used, one whose result is
# not, or a volatile load in a loop.
SwitchKind = Literal["observed", "unobserved", "volatile"]

# Updates of one family leave the same value in whatever order they are made.
_FAMILIES = {
    "add": "add", "sub": "add", "and": "and", "or": "or", "xor": "xor",
    "smin": "smin", "smax": "smax", "umin": "umin", "umax": "umax",
}  # fmt: skip
_QUERIES_OF_THE_RANGE = ("work_dim", "global_size", "global_id", "global_offset")


class Ordering(NamedTuple):
    """How a kernel depends on the order of its work-items. `switches` is by site."""

    switches: Mapping[int, SwitchKind] = {}
    matters: bool = False  # whether two orders can have different outcomes, even without a race
    can_wait: bool = False  # whether a work-item can go round a loop until another has acted
    sees_groups: bool = False  # whether the local size can change what it does
    mixes_updates: bool = False  # whether order would matter if two arguments shared their memory


def ordering_of(kernel: Kernel) -> Ordering:
    code = list(kernel.instructions())
    sees_groups = any(each.space is Space.LOCAL for each in kernel.objects) or any(map(_sees_groups, code))
    polling = {site: instruction for site, instruction in enumerate(code) if polls(instruction)}
    if not polling:
        return Ordering(sees_groups=sees_groups)

    roots = roots_of_pointers(code)
    used = used_operands(code, roots)
    atomics = {site: instruction for site, instruction in polling.items() if isinstance(instruction, Atomic)}
    observed = {site for site, atomic in atomics.items() if atomic.detail.is_observed}
    observed |= {site for site in polling.keys() - atomics.keys() if not used.isdisjoint(code[site].results)}
    waiting = _in_loops(kernel, observed)
    families = _families_by_object(atomics.values(), roots)
    matters = not observed.isdisjoint(atomics) or any(None in each or len(each) > 1 for each in families)

    switches: dict[int, SwitchKind] = dict.fromkeys(waiting, "volatile")
    if matters:
        for site in atomics:
            switches[site] = "observed" if site in observed else "unobserved"
    return Ordering(switches, matters, bool(waiting), sees_groups, len(set().union(*families)) > 1)


def _sees_groups(instruction: Instruction) -> bool:
    if instruction.op == "work_item":
        return instruction.detail not in _QUERIES_OF_THE_RANGE
    return OPERATIONS[instruction.op].is_collective


def _in_loops(kernel: Kernel, sites: set[int]) -> set[int]:
    """Return those of the sites that one work-item can run more than once."""
    successors, found, first = successors_of(kernel.blocks), set[int](), 0
    for number, block in enumerate(kernel.blocks):
        here = sites.intersection(range(first, first + len(block)))
        if here and number in graph.reachable(successors, successors[number]):
            found |= here
        first += len(block)
    return found


def _families_by_object(atomics: Iterable[Atomic], roots: Mapping[Operand, Roots]) -> list[set[Hashable]]:
    """Return the families of the updates that each object may receive. None is one that never commutes."""
    families: dict[Variable | None, set[Hashable]] = defaultdict(set)
    for atomic in atomics:
        for variable in roots[atomic.args[0]] if atomic.detail.operation != "load" else ():
            families[variable].add(_family(atomic))
    anywhere = families.get(None, set())
    return [each | anywhere for each in families.values()]


def _family(atomic: Atomic) -> Hashable:
    operation, value = atomic.detail.operation, atomic.args[-1]
    if operation in ("xchg", "store") and isinstance(value, Constant):
        return "set", value.type.size, value.bits
    return (_FAMILIES[operation], value.type.size) if operation in _FAMILIES else None
