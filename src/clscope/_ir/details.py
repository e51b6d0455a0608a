"""The details of instructions: what each one knows before the kernel runs, beside its operands."""

from __future__ import annotations

from typing import Literal, NamedTuple

from clscope._ir.types import Space
from clscope._ir.values import Variable

WorkItemQuery = Literal[
    "work_dim", "global_size", "global_id", "global_offset",
    "local_size", "local_id", "num_groups", "group_id", "enqueued_local_size",
]  # fmt: skip
# `depth` is a 3-D image's depth or an array's length, and otherwise 1, as is a 1-D image's height.
# `order` and `data_type` are the API's numbers (CL_RGBA, CL_FLOAT).
ImageField = Literal["width", "height", "depth", "order", "data_type"]
AtomicOperation = Literal["add", "sub", "xchg", "cmpxchg", "smin", "smax", "umin", "umax", "and", "or", "xor"]

# The flags of a barrier or a fence: CLK_LOCAL_MEM_FENCE and CLK_GLOBAL_MEM_FENCE.
LOCAL_FENCE = 1
GLOBAL_FENCE = 2

# What `space_of` gives for each space that a generic pointer can point to.
SPACE_NUMBERS = {Space.GLOBAL: 2, Space.LOCAL: 4, Space.PRIVATE: 1}

# A sampler is the sum of these: the values of the CLK_ macros in SPIR.
SAMPLER_NORMALIZED = 1
SAMPLER_ADDRESSING = {"none": 0, "clamp_to_edge": 2, "clamp": 4, "repeat": 6, "mirrored_repeat": 8}
SAMPLER_ADDRESSING_BITS = 0xE
SAMPLER_FILTERS = {"nearest": 0x10, "linear": 0x20}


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
    """What an atomic does, and in which space."""

    space: Space
    operation: AtomicOperation


class FenceOrder(NamedTuple):
    """What a fence orders. mem_fence does both, write_mem_fence releases and read_mem_fence acquires."""

    releases: bool
    acquires: bool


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
