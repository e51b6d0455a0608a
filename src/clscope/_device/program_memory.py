"""The memory of a program's own variables, which keeps its contents from one launch to the next."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._device.memory import Allocation
from clscope._ir.module import ProgramVariable
from clscope._ir.values import OFFSET_BITS

# The variables' addresses are made up. They lie where no host address does, and no launch's object.
_FIRST_ADDRESS = 0x7F000 << OFFSET_BITS
_SPACING = 1 << 32


def address_of_variable(index: int) -> int:
    return _FIRST_ADDRESS + index * _SPACING


def allocate_variables(variables: Sequence[ProgramVariable]) -> tuple[Allocation, ...]:
    """Return each variable's memory, holding its initial value. C gives every byte of it one."""
    allocations = []
    for variable in variables:
        allocation = Allocation(variable.size, track_definedness=False)
        allocation.write(0, variable.initial)
        for offset, target, addend in variable.pointers:
            allocation.write(
                offset, ((address_of_variable(target) + addend) % (1 << 64)).to_bytes(8, "little")
            )
        allocations.append(allocation)
    return tuple(allocations)
