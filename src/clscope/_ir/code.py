"""Instructions, and what each one means.

Every value is a scalar, so a check follows one lane without knowing about vectors. Only `load` and
`store` are wide: they move several lanes as one access. No instruction has undefined behaviour.

Below, an operation reads `results = op(arguments; detail)`.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from clscope._ir.types import NOWHERE, Position, Space
from clscope._ir.values import Operand, Register, Variable

# r = op(a, b), all of one integer type, wrapping. On add, sub and mul a detail of True says that signed
# overflow is a bug in the source. x / 0 and x % 0 are 0; INT_MIN / -1 is INT_MIN, with remainder 0. A shift
# takes its count modulo the width. smulh and umulh give the product's high half. I1 has only and, or, xor.
IntegerOp = Literal[
    "add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "smulh", "umulh",
    "and", "or", "xor", "shl", "lshr", "ashr",
]  # fmt: skip
# r = op(a). clz(0) is the width.
BitCountOp = Literal["clz", "popcount"]
# I1 = op(a, b). Pointers compare as the integers that ptrtoint gives. Of the four on floats, only fne is
# true for a NaN.
CompareOp = Literal["eq", "ne", "slt", "sle", "ult", "ule", "feq", "fne", "flt", "fle"]
# r = op(a[, b[, c]]), all of one float type, correctly rounded to nearest even, with denormals.
# r = libm(a[, b]; name) calls that function of C's maths library; all are F32 or all are F64.
FloatOp = Literal[
    "fadd", "fsub", "fmul", "fdiv", "fma", "fneg", "fabs", "sqrt", "floor", "ceil", "ftrunc", "rint", "libm",
]  # fmt: skip
# r = op(a), to r's type. Results in a float type round to nearest even. fptosi and fptoui round to zero and
# saturate, and a NaN gives 0. bitcast joins an integer and a float of one width; pointers convert with I64.
ConvertOp = Literal[
    "trunc", "zext", "sext", "fconvert", "sitofp", "uitofp", "fptosi", "fptoui", "bitcast",
    "ptrtoint", "inttoptr",
]  # fmt: skip
# r = move(a; Slot or None)        with a Slot, it reads that part of a variable that lives in registers
# r = select(I1, a, b)
# PTR = offset(PTR, I64; Stride)
# I64 = work_item(I32 dimension; WorkItemQuery)    past the last dimension, a size is 1 and an id is 0
ValueOp = Literal["move", "select", "offset", "work_item"]
# lanes = load(PTR; Access)
# store(PTR, *lanes; Access)
# copy(PTR to, PTR from, I64 bytes; Copy)          the two may overlap
# fill(PTR, I8, I64 bytes; Access)
# old = atomic(PTR, value; Atomic)                 cmpxchg takes (PTR, expected, value); I32 or I64
# begin(Variable), end(Variable)                   a private variable comes alive, zero and undefined; it dies
# subscript(PTR, I64 index; Subscript)             only in flat kernels: the next access came through a[index]
MemoryOp = Literal["load", "store", "copy", "fill", "atomic", "begin", "end", "subscript"]
# barrier(I32 flags)
# fence(I32 flags; Fence)
# I64 event = async_copy(PTR to, PTR from, I64 count, I64 to_stride, I64 from_stride, I64 event; AsyncCopy)
#                                                  strides count elements; event 0 asks for a new one
# wait(I32 count, PTR events)                      the events are I64s in private memory
# In a flat kernel, barrier, async_copy and wait take one more I64, last, which stands for the iterations
# that the loops around them are in.
GroupOp = Literal["barrier", "fence", "async_copy", "wait"]
# I32 = image_info(PTR image; ImageField)
# I64 low, I64 high = load_texel(PTR image, I32 x, I32 y, I32 z)    the pixel's raw bytes, zero-extended
# store_texel(PTR image, I32 x, I32 y, I32 z, I64 low, I64 high)
# An array's layer is z, for 1-D arrays too. A pixel outside the image is an access out of bounds.
ImageOp = Literal["image_info", "load_texel", "store_texel"]
# lanes = call(*lanes; function name)
# lanes = builtin(*lanes; Builtin)                 readers emit it; it never reaches an engine
# I32 = printf(PTR format, *lanes; Builtin)        the detail gives the shapes of the arguments
CallOp = Literal["call", "builtin", "printf"]
# The last instruction of each block. Its detail is a tuple of block numbers:
# jump(; (to,)), branch(I1; (then, else)), switch(a, *cases; (default, *targets)), return(*lanes; ()),
# unreachable(; ())
Terminator = Literal["jump", "branch", "switch", "return", "unreachable"]

Op = (
    IntegerOp | BitCountOp | CompareOp | FloatOp | ConvertOp | ValueOp | MemoryOp | GroupOp | ImageOp | CallOp
    | Terminator
)  # fmt: skip

WorkItemQuery = Literal[
    "work_dim", "global_size", "global_id", "global_offset",
    "local_size", "local_id", "num_groups", "group_id",
]  # fmt: skip
# `depth` is a 3-D image's depth or an array's length, and otherwise 1, as is a 1-D image's height.
# `order` and `data_type` are the API's numbers (CL_RGBA, CL_FLOAT).
ImageField = Literal["width", "height", "depth", "order", "data_type"]
AtomicOperation = Literal["add", "sub", "xchg", "cmpxchg", "smin", "smax", "umin", "umax", "and", "or", "xor"]

LOCAL_FENCE, GLOBAL_FENCE = 1, 2

# A sampler is the sum of these: the values of the CLK_ macros in SPIR.
SAMPLER_NORMALIZED = 1
SAMPLER_ADDRESSING = {"none": 0, "clamp_to_edge": 2, "clamp": 4, "repeat": 6, "mirrored_repeat": 8}
SAMPLER_FILTERS = {"nearest": 0x10, "linear": 0x20}


class Instruction(NamedTuple):
    """One operation. The type of `detail` follows from `op`."""

    op: Op
    results: tuple[Register, ...]
    args: tuple[Operand, ...]
    detail: Any = None
    at: Position = NOWHERE


Block = tuple[Instruction, ...]


class Slot(NamedTuple):
    """The part of a variable that a register holds."""

    variable: Variable
    offset: int


class Stride(NamedTuple):
    """The bytes that one step of an index moves, and the length of the declared array it indexes, if any."""

    scale: int
    bound: int | None = None


class Subscript(NamedTuple):
    """An access of `size` bytes that goes through an element of an array declared with `bound` of them."""

    space: Space
    bound: int
    size: int


class Access(NamedTuple):
    """The alignment that the pointer must have, and each lane's distance from it in bytes, ascending."""

    space: Space
    align: int
    offsets: tuple[int, ...] = (0,)
    volatile: bool = False


class Copy(NamedTuple):
    """`padding` is empty, or has a byte for each that is copied: nonzero where undefined bits are no bug."""

    to: Access
    source: Access
    padding: bytes = b""


class Atomic(NamedTuple):
    space: Space
    operation: AtomicOperation


class Fence(NamedTuple):
    """mem_fence is both, write_mem_fence only releases and read_mem_fence only acquires."""

    releases: bool
    acquires: bool


class AsyncCopy(NamedTuple):
    """A copy to local memory from global, or back. Only the first `used` bytes of an element hold a value."""

    to: Space
    element_size: int
    used: int


class Shape(NamedTuple):
    """A type in a builtin's signature.

    `scalar` is OpenCL C's name for one lane (`uint`, `half`, `bool`, `void`, `image2d_t`, `sampler_t`,
    `event_t`; `size_t` is `ulong`). With a `space` it is a pointer to that. A result's signedness is never
    looked at, except in the name of a conversion.
    """

    scalar: str
    lanes: int = 1
    space: Space | None = None


class Builtin(NamedTuple):
    """One overload of an OpenCL C builtin, under the name that the source would use."""

    name: str
    parameters: tuple[Shape, ...]
    result: Shape
