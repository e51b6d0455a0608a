"""Faults: what an engine saw go wrong, as numbers and IR. `_findings` words them as findings."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from clscope._base.indices import Index
from clscope._ir.code import DecidingArithmetic, Instruction, SignedArithmetic
from clscope._ir.operations import Action

# Each kind with its check. The comment says what `other` and `values` hold, where they hold anything.
# The compiled engine's C constants, such as OUT_OF_BOUNDS, are generated from this table by the build.
# A kind whose check is "hazards" is reported as a hazard.
CHECK_OF_KIND = {
    "out-of-bounds": "mem",  # values: the pixel's x, y and z, if the object is an image
    "null-pointer": "mem",
    "wild-pointer": "mem",  # it points to no object of the space that is accessed
    "dead-pointer": "mem",
    "misaligned": "mem",  # values: the alignment that is needed
    "read-only": "mem",  # a write to a CL_MEM_READ_ONLY buffer, or to constant memory
    "write-only": "mem",
    "mapped": "mem",
    "freed-svm": "mem",
    "undeclared-svm": "mem",  # the launch was given it neither as an argument nor by clSetKernelExecInfo
    "unreachable": "mem",  # control reached a point that the source promises it never will
    "array-index": "type",  # values: the index and the declared length
    "image-format": "type",  # values: the image, as a pointer
    "image-sampler": "type",  # values: the image, as a pointer, and the sampler
    "barrier-mismatch": "divergence",  # other: a work-item that waits at another barrier or wait
    "barrier-iteration": "divergence",  # other: one at the same place, in another iteration of a loop
    "barrier-flags": "divergence",  # other: one at the same place; values: this item's flags, the other's
    "barrier-missed": "divergence",  # other: one that has ended (no site); values: how many arrived
    "collective-missed": "divergence",  # other: one of the sub-group that has not come; values: how many have
    "collective-argument": "divergence",  # other: one at the same place; values: this item's key, the other's
    "copy-mismatch": "divergence",  # other: the work-item that began the copy differently
    "copy-missed": "divergence",  # values: how many work-items took part in the copy
    "wait-mismatch": "divergence",  # other: one that waits for different events
    "wait-missing": "divergence",  # the site is the copy's
    "wait-invalid": "divergence",  # a wait for an event that no copy in flight has
    # In a race, other is the earlier access; values: 1 if the group passed a barrier between the two
    "read-write": "races",
    "write-write": "races",
    "atomic-plain": "races",
    "atomic-scope": "races",  # two atomics, of which one has a scope that leaves out the other's work-item
    "image-fence": "races",  # a work-item reads a pixel that it has written; values: the image, as a pointer
    "same-value": "uniform-writes",
    "cas-seed": "cas-seeds",  # engines give it as one of the races above; see `_ir/cas_loops.py`
    # For these, other is the read that the value came from, if known: a load, a move with a Slot,
    # or a collective that named an absent lane
    "undefined-branch": "uninit",
    "undefined-address": "uninit",
    "undefined-store": "uninit",
    "undefined-print": "uninit",
    "divide-by-zero": "arith",
    "divide-overflow": "arith",
    "signed-overflow": "overflow",  # values: the two operands, signed
    "deciding-overflow": "hazards",  # values: the same
    "mul24-range": "hazards",  # values: the two factors
    "conversion-range": "hazards",  # values: the float
    "builtin-domain": "hazards",  # values: the arguments that are to blame
    "type-punning": "hazards",  # values: the pointer that is read
}

SAMPLES = 64  # how many occurrences of a fault are kept


def overflow_kind(instruction: Instruction, checks: Container[str]) -> str | None:
    """Return the kind of fault that it is, under these checks, if an instruction overflows."""
    if isinstance(instruction, SignedArithmetic) and "overflow" in checks:
        return "signed-overflow"
    if isinstance(instruction, DecidingArithmetic) and "hazards" in checks:
        return "deciding-overflow"
    return None


class Party(NamedTuple):
    """An instruction that takes part in a fault, as one work-item ran it.

    `site` counts `Kernel.instructions()`. `work_item` is a global id; an async copy has its group's first.
    For an access, `object` is the object number (0 for none) and `offset` is in bytes from its start.
    """

    site: int | None
    work_item: Index | None
    action: Action | None = None
    object: int = 0
    offset: int = 0
    size: int = 0


class Sample(NamedTuple):
    """One occurrence of a fault."""

    work_item: Index
    other_item: Index | None
    offset: int
    other_offset: int = 0


class OffsetRange(NamedTuple):
    """The lowest and the highest offset of one party's accesses, over every occurrence of a fault."""

    lowest: int = 0
    highest: int = 0

    def joined(self, other: OffsetRange) -> OffsetRange:
        return OffsetRange(min(self.lowest, other.lowest), max(self.highest, other.highest))


class Fault(NamedTuple):
    """The first occurrence of one kind at one site, or pair of sites, and how often it `happened` in all."""

    kind: str
    party: Party
    other: Party | None = None
    values: tuple[int, ...] = ()
    happened: int = 1
    samples: tuple[Sample, ...] = ()
    offsets: OffsetRange = OffsetRange()
    other_offsets: OffsetRange = OffsetRange()

    def plus(self, later: Fault) -> Fault:
        """Return this fault with the occurrences of a later one of the same kind and sites added."""
        return self._replace(
            happened=self.happened + later.happened,
            samples=self.samples + later.samples[: SAMPLES - len(self.samples)],
            offsets=self.offsets.joined(later.offsets),
            other_offsets=self.other_offsets.joined(later.other_offsets),
        )
