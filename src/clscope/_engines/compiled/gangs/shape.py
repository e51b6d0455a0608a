"""How wide a launch's gangs are, and which vector instructions they can use."""

from __future__ import annotations

from typing import NamedTuple

from clscope._engines.compiled.runtime.gang_structs import MOST_MEMBERS, USUAL_MEMBERS
from clscope._ir.module import Kernel

LEAST_WIDTH = 4
# The versions of the runtime's estimates, each with the features that it needs.
INSTRUCTION_SETS = {
    "avx512": {"+avx512f", "+avx512dq", "+avx512vl", "+avx512bw"},
    "avx2": {"+avx2", "+fma"},
    "baseline": set[str](),
}


class GangShape(NamedTuple):
    """What gang code is specialised for, besides the kernel's variant."""

    width: int  # the members of a whole gang
    instruction_set: str
    is_sub_group: bool = False  # whether each gang is one sub-group, and so can hold its meetings

    @property
    def has_fast_masked_stores(self) -> bool:
        return self.instruction_set == "avx512"

    @property
    def has_gathers(self) -> bool:
        return self.instruction_set != "baseline"


class Unsuited(Exception):
    """A kernel has something that gangs cannot do, so only the scalar code runs it."""


def shape_for(kernel: Kernel, group_width: int, sub_group_size: int, features: str) -> GangShape:
    """Return the shape for groups that wide along x, on a processor with these LLVM features."""
    present = set(features.split(","))
    name = next(name for name, needed in INSTRUCTION_SETS.items() if needed <= present)
    if any(instruction.op == "collective" for instruction in kernel.instructions()):
        shape = GangShape(sub_group_size, name, is_sub_group=True)
    else:
        enough = 1 << (group_width - 1).bit_length()
        shape = GangShape(min(USUAL_MEMBERS, enough), name)
    if min(group_width, shape.width) < LEAST_WIDTH or shape.width > MOST_MEMBERS:
        raise Unsuited("its groups or its sub-groups are of the wrong size")
    return shape
