"""Instructions, and what each one means.

Every value is a scalar, so a check follows one lane without knowing about vectors. Only `load` and
`store` are wide: they move several lanes as one access. No instruction has undefined behaviour.

Each kind of instruction is a class, which fixes the type of its `detail`. `Instruction` is their union, so
a type checker narrows it by `op` as well as by `isinstance`. `operations.py` has the properties of each.
Below, an operation reads `results = op(arguments)`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Generic, Literal, Self, TypeVar

from clscope._ir.details import (
    Access,
    ArrayBound,
    AsyncElements,
    AtomicUpdate,
    CopySides,
    FaultLabel,
    ImageField,
    Overload,
    Slot,
    Stride,
    WorkItemQuery,
)
from clscope._ir.meetings import Meeting
from clscope._ir.memory_orders import FenceOrder
from clscope._ir.types import Position
from clscope._ir.values import Operand, Register

# r = op(a, b), all of one integer type, wrapping. x / 0 and x % 0 are 0; INT_MIN / -1 is INT_MIN, with
# remainder 0. A shift takes its count modulo the width. smulh and umulh give the product's high half.
# I1 has only and, or and xor.
IntegerOp = Literal["add", "sub", "mul", "smulh", "umulh", "and", "or", "xor", "shl", "lshr", "ashr"]
DivisionOp = Literal["sdiv", "udiv", "srem", "urem"]
# r = op(a). clz(0) is the width.
BitCountOp = Literal["clz", "popcount"]
# I1 = op(a, b). Pointers compare as the integers that ptrtoint gives. Of the four on floats, only fne is
# true for a NaN.
CompareOp = Literal["eq", "ne", "slt", "sle", "ult", "ule", "feq", "fne", "flt", "fle"]
# r = op(a[, b[, c]]), all of one float type, correctly rounded to nearest even, with denormals.
FloatOp = Literal[
    "fadd", "fsub", "fmul", "fdiv", "fma", "fneg", "fabs", "sqrt", "floor", "ceil", "ftrunc", "rint",
]  # fmt: skip
# r = op(a), to r's type. Results in a float type round to nearest even. fptosi and fptoui round to zero and
# saturate, and a NaN gives 0. bitcast joins an integer and a float of one width; pointers convert with I64.
# A pointer to an object that has an address converts to that address, and is stored as it.
ConvertOp = Literal[
    "trunc", "zext", "sext", "fconvert", "sitofp", "uitofp", "fptosi", "fptoui", "bitcast",
    "ptrtoint", "inttoptr",
]  # fmt: skip
# r = select(I1, a, b)
ComputeOp = Literal[IntegerOp, DivisionOp, BitCountOp, CompareOp, FloatOp, ConvertOp, "select"]

Detail = TypeVar("Detail")


class InstructionBase(Generic[Detail]):
    """What every instruction has. Functions share instructions, so none is changed once it is made."""

    __slots__ = ("args", "at", "detail", "results")

    def __init__(
        self, results: tuple[Register, ...], args: tuple[Operand, ...], detail: Detail, at: Position
    ) -> None:
        self.results = results
        self.args = args
        self.detail = detail
        self.at = at

    def rewritten(self, results: tuple[Register, ...], args: tuple[Operand, ...], at: Position) -> Self:
        """Return the same operation on other operands, or at another place."""
        return type(self)(results, args, self.detail, at)

    def with_detail(self, detail: Detail) -> Self:
        return type(self)(self.results, self.args, detail, self.at)


class Compute(InstructionBase[ComputeOp]):
    """Arithmetic, a comparison, a conversion or a selection. Its detail is its operation."""

    __slots__ = ("op",)

    def __init__(
        self, results: tuple[Register, ...], args: tuple[Operand, ...], detail: ComputeOp, at: Position
    ) -> None:
        self.results = results
        self.args = args
        self.op = self.detail = detail
        self.at = at


class SignedArithmetic(Compute):
    """An add, sub or mul whose overflow is a bug in the source. It wraps like any other."""

    __slots__ = ()


class DecidingArithmetic(SignedArithmetic):
    """Signed arithmetic, in a flat kernel, from whose result an address or a branch is computed."""

    __slots__ = ()


class Libm(InstructionBase[str]):
    """`r = libm(a[, b])` calls the function of C's maths library that the detail names, on F32s or F64s."""

    __slots__ = ()
    op: Final[Literal["libm"]] = "libm"


class Move(InstructionBase[Slot | None]):
    """`r = move(a)`. With a slot, it reads that part of a variable that lives in registers."""

    __slots__ = ()
    op: Final[Literal["move"]] = "move"


class Offset(InstructionBase[Stride]):
    """`PTR = offset(PTR, I64 index)`"""

    __slots__ = ()
    op: Final[Literal["offset"]] = "offset"


class SpaceOf(InstructionBase[None]):
    """`I32 = space_of(PTR)` is the space of the pointer's object, by `SPACE_NUMBERS`, or some other number.

    The result is always defined: an undefined pointer is reported where it is used.
    """

    __slots__ = ()
    op: Final[Literal["space_of"]] = "space_of"


class Query(InstructionBase[WorkItemQuery]):
    """`I64 = work_item(I32 dimension)`. Past the last dimension, a size is 1 and an id is 0."""

    __slots__ = ()
    op: Final[Literal["work_item"]] = "work_item"


class Load(InstructionBase[Access]):
    """`lanes = load(PTR)`"""

    __slots__ = ()
    op: Final[Literal["load"]] = "load"


class Store(InstructionBase[Access]):
    """`store(PTR, *lanes)`"""

    __slots__ = ()
    op: Final[Literal["store"]] = "store"


class Copy(InstructionBase[CopySides]):
    """`copy(PTR to, PTR from, I64 bytes)`. The two may overlap."""

    __slots__ = ()
    op: Final[Literal["copy"]] = "copy"


class Fill(InstructionBase[Access]):
    """`fill(PTR, I8, I64 bytes)`"""

    __slots__ = ()
    op: Final[Literal["fill"]] = "fill"


class Atomic(InstructionBase[AtomicUpdate]):
    """`old = atomic(PTR, value)`, on an I16, an I32 or an I64.

    cmpxchg takes `(PTR, expected, value)`, and load only the pointer. Nothing uses the result of a store.
    """

    __slots__ = ()
    op: Final[Literal["atomic"]] = "atomic"


class Begin(InstructionBase[None]):
    """`begin(Variable)`: a private variable comes alive, zero and undefined."""

    __slots__ = ()
    op: Final[Literal["begin"]] = "begin"


class End(InstructionBase[None]):
    """`end(Variable)`: a private variable dies."""

    __slots__ = ()
    op: Final[Literal["end"]] = "end"


class Subscript(InstructionBase[ArrayBound]):
    """`subscript(PTR, I64 index)`, only in flat kernels: the next access came through `a[index]`."""

    __slots__ = ()
    op: Final[Literal["subscript"]] = "subscript"


class FaultIf(InstructionBase[FaultLabel]):
    """`fault_if(I1, *values)` is a fault if the condition holds and no argument has an undefined bit.

    The fault keeps the bit patterns of the values, of which there are at most two.
    """

    __slots__ = ()
    op: Final[Literal["fault_if"]] = "fault_if"


class Barrier(InstructionBase[FenceOrder]):
    """`barrier(I32 flags)`

    In a flat kernel, each collective operation such as this takes one more I64, last, which stands for the
    iterations that the loops around it are in.
    """

    __slots__ = ()
    op: Final[Literal["barrier"]] = "barrier"


class Collective(InstructionBase[Meeting]):
    """`collective(I64 key, *values)`: the work-item waits for its group or its sub-group, with these to give.

    The values are integers of one type.
    """

    __slots__ = ()
    op: Final[Literal["collective"]] = "collective"


class Receive(InstructionBase[None]):
    """`values = receive(*sources)` gives what the `collective` just before it has left for this work-item.

    Its arguments only tell analyses what the values can depend on.
    """

    __slots__ = ()
    op: Final[Literal["receive"]] = "receive"


class Fence(InstructionBase[FenceOrder]):
    """`fence(I32 flags)`"""

    __slots__ = ()
    op: Final[Literal["fence"]] = "fence"


class AsyncCopy(InstructionBase[AsyncElements]):
    """`I64 event = async_copy(PTR to, PTR from, I64 count, I64 to_stride, I64 from_stride, I64 event)`

    Strides count elements. Event 0 asks for a new one.
    """

    __slots__ = ()
    op: Final[Literal["async_copy"]] = "async_copy"


class Wait(InstructionBase[None]):
    """`wait(I32 count, PTR events)`. The events are I64s in private memory."""

    __slots__ = ()
    op: Final[Literal["wait"]] = "wait"


class ImageInfo(InstructionBase[ImageField]):
    """`I32 = image_info(PTR image)`"""

    __slots__ = ()
    op: Final[Literal["image_info"]] = "image_info"


class LoadTexel(InstructionBase[None]):
    """`I64 low, I64 high = load_texel(PTR image, I32 x, I32 y, I32 z)`

    The results are the pixel's raw bytes, zero-extended. An array's layer is z, for 1-D arrays too.
    A pixel outside the image is an access out of bounds.
    """

    __slots__ = ()
    op: Final[Literal["load_texel"]] = "load_texel"


class StoreTexel(InstructionBase[None]):
    """`store_texel(PTR image, I32 x, I32 y, I32 z, I64 low, I64 high)`"""

    __slots__ = ()
    op: Final[Literal["store_texel"]] = "store_texel"


class Call(InstructionBase[str]):
    """`lanes = call(*lanes)` calls the function that the detail names: in a flat kernel, a pure one."""

    __slots__ = ()
    op: Final[Literal["call"]] = "call"


class Builtin(InstructionBase[Overload]):
    """`lanes = builtin(*lanes)`. Readers write it, and it is expanded before it reaches an engine."""

    __slots__ = ()
    op: Final[Literal["builtin"]] = "builtin"


class Printf(InstructionBase[Overload]):
    """`I32 = printf(PTR format, *lanes)`. The detail gives the shapes of the arguments."""

    __slots__ = ()
    op: Final[Literal["printf"]] = "printf"


class Terminator(InstructionBase[tuple[int, ...]]):
    """The last instruction of a block. Its detail is its targets: the blocks that it can lead to."""

    __slots__ = ()


class Jump(Terminator):
    """`jump()`, to its one target."""

    __slots__ = ()
    op: Final[Literal["jump"]] = "jump"


class Branch(Terminator):
    """`branch(I1)`, to its first target if the condition holds, and otherwise to its second."""

    __slots__ = ()
    op: Final[Literal["branch"]] = "branch"


class Switch(Terminator):
    """`switch(a, *cases)`. Its targets are the default and then one for each case."""

    __slots__ = ()
    op: Final[Literal["switch"]] = "switch"


class Return(Terminator):
    """`return(*lanes)`, with no targets."""

    __slots__ = ()
    op: Final[Literal["return"]] = "return"


class Unreachable(Terminator):
    """`unreachable()`, with no targets. A work-item that gets here has a bug, and ends."""

    __slots__ = ()
    op: Final[Literal["unreachable"]] = "unreachable"


Instruction = (
    Compute | Libm | Move | Offset | SpaceOf | Query
    | Load | Store | Copy | Fill | Atomic | Begin | End | Subscript | FaultIf
    | Barrier | Collective | Receive | Fence | AsyncCopy | Wait
    | ImageInfo | LoadTexel | StoreTexel
    | Call | Builtin | Printf
    | Jump | Branch | Switch | Return | Unreachable
)  # fmt: skip
Block = tuple[Instruction, ...]


def successors_of(blocks: Sequence[Block]) -> list[tuple[int, ...]]:
    """Return the control-flow graph: for each block, the blocks that it can lead to."""
    return [targets_of(block[-1]) for block in blocks]


def targets_of(terminator: Instruction) -> tuple[int, ...]:
    """Return the blocks that a block's last instruction can lead to."""
    assert isinstance(terminator, Terminator)
    return terminator.detail
