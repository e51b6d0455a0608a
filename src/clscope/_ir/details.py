"""The details of instructions: what each one knows before the kernel runs, beside its operands."""

from __future__ import annotations

from typing import Literal, NamedTuple

from clscope._ir.memory_orders import MemoryOrder, MemoryScope
from clscope._ir.types import Space
from clscope._ir.values import Variable

WorkItemQuery = Literal[
    "work_dim", "global_size", "global_id", "global_offset",
    "local_size", "local_id", "num_groups", "group_id", "enqueued_local_size",
    "max_sub_group_size", "sub_group_id", "sub_group_local_id",
]  # fmt: skip
# `depth` is a 3-D image's depth or an array's length, and otherwise 1, as is a 1-D image's height.
# `order` and `data_type` are the API's numbers (CL_RGBA, CL_FLOAT).
ImageField = Literal["width", "height", "depth", "order", "data_type", "pixel_size"]
# The operations on floats take and give their bits. fmin and fmax pass over a NaN, and put -0 below +0.
FloatAtomicOperation = Literal["fadd", "fsub", "fmin", "fmax"]
AtomicOperation = Literal[
    "load", "store", "xchg", "cmpxchg", "add", "sub", "smin", "smax", "umin", "umax", "and", "or", "xor",
    FloatAtomicOperation,
]  # fmt: skip

# Each of these functions on floats stands for the C library's on doubles, rounded, and gives the plain
# positive NaN for any other. So an engine can find the one right answer in any way, such as for several
# work-items at once.
ROUNDED_FROM_DOUBLE = frozenset({"sinf", "cosf", "expf", "exp2f", "logf", "log2f", "log10f", "powf"})

# The flags of a barrier or a fence: CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE and CLK_IMAGE_MEM_FENCE.
LOCAL_FENCE = 1
GLOBAL_FENCE = 2
IMAGE_FENCE = 4
BOTH_FENCES = LOCAL_FENCE | GLOBAL_FENCE

# What `space_of` gives for each space that a generic pointer can point to.
SPACE_NUMBERS = {Space.GLOBAL: 2, Space.LOCAL: 4, Space.PRIVATE: 1}

# A sampler is the sum of these: the values of the CLK_ macros in SPIR.
SAMPLER_NORMALIZED = 1
SAMPLER_ADDRESSING = {"none": 0, "clamp_to_edge": 2, "clamp": 4, "repeat": 6, "mirrored_repeat": 8}
SAMPLER_ADDRESSING_BITS = 0xE
SAMPLER_FILTERS = {"nearest": 0x10, "linear": 0x20}


def fence_for(space: Space) -> int:
    """Return the flag that a barrier or a fence needs to order accesses to this space."""
    return LOCAL_FENCE if space is Space.LOCAL else GLOBAL_FENCE


def operand_count(operation: AtomicOperation) -> int:
    """Return how many values an atomic takes after its pointer."""
    return {"load": 0, "cmpxchg": 2}.get(operation, 1)


class Slot(NamedTuple):
    """The part of a variable that a register holds."""

    variable: Variable
    offset: int


class Stride(NamedTuple):
    """The bytes that one step of an index moves, and the length of the declared array it indexes, if any."""

    scale: int
    bound: int | None = None


class ArrayBound(NamedTuple):
    """An access of `size` bytes that goes through an element of an array declared with `bound` of them."""

    space: Space
    bound: int
    size: int


class Access(NamedTuple):
    """How a pointer is used: the alignment that it must have, and each lane's distance from it in bytes.

    The distances ascend.
    """

    space: Space
    align: int
    offsets: tuple[int, ...] = (0,)
    volatile: bool = False


class CopySides(NamedTuple):
    """The two accesses of a copy.

    `padding` is empty, or has a byte for each that is copied: nonzero where undefined bits are no bug.
    """

    to: Access
    source: Access
    padding: bytes = b""


class AtomicUpdate(NamedTuple):
    """What an atomic does, in which space, and what it orders. A cmpxchg that fails has `failure_order`.

    An atomic of OpenCL 1.x `is_legacy`. In a flat kernel, `is_observed` says whether what it reads can order
    anything, and `carries` has the fence flags of the spaces whose hand-offs go through it.
    """

    space: Space
    operation: AtomicOperation
    order: MemoryOrder = MemoryOrder.RELAXED
    scope: MemoryScope = MemoryScope.DEVICE
    failure_order: MemoryOrder = MemoryOrder.RELAXED
    is_legacy: bool = False
    is_observed: bool = True
    carries: int = BOTH_FENCES

    @property
    def may_read(self) -> bool:
        return self.operation != "store"

    @property
    def may_write(self) -> bool:
        return self.operation != "load"

    @property
    def released_spaces(self) -> int:
        """The fence flags of the spaces that it releases if it writes."""
        return self._ordered_by(self.order) if self.order.releases and self.may_write else 0

    def acquired_spaces(self, *, wrote: bool) -> int:
        """Return the fence flags of the spaces that it acquires."""
        order = self.failure_order if self.operation == "cmpxchg" and not wrote else self.order
        return self._ordered_by(order) if order.acquires and self.is_observed else 0

    def _ordered_by(self, order: MemoryOrder) -> int:
        return self.carries & (BOTH_FENCES if order is MemoryOrder.SEQ_CST else fence_for(self.space))


class AsyncElements(NamedTuple):
    """The elements of an async copy, which goes to local memory from global, or back.

    Only the first `used` bytes of an element hold a value.
    """

    to: Space
    element_size: int
    used: int

    @property
    def source(self) -> Space:
        return Space.GLOBAL if self.to is Space.LOCAL else Space.LOCAL


class FaultLabel(NamedTuple):
    """The kind of fault that a `fault_if` reports, and its check. `subject` is a name for its wording."""

    kind: str
    check: str
    subject: str = ""


class Shape(NamedTuple):
    """A type in a builtin's signature.

    `scalar` is OpenCL C's name for one lane (`uint`, `half`, `bool`, `void`, `image2d_t`, `sampler_t`,
    `event_t`; `size_t` is `ulong`). With a `space` it is a pointer to that. A result's signedness is never
    looked at, except in the name of a conversion.
    """

    scalar: str
    lanes: int = 1
    space: Space | None = None


class Overload(NamedTuple):
    """One overload of an OpenCL C builtin, under the name that the source would use."""

    name: str
    parameters: tuple[Shape, ...]
    result: Shape
