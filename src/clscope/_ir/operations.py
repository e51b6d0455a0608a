"""The properties of each operation, in one table, and the memory that an instruction touches.

Passes, analyses and engines ask here, and keep no lists of their own, so they treat a new operation rightly
or not at all. This module cannot be imported while an operation has no row, and does not type-check until
`memory_accesses` knows the instruction.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Container
from typing import Literal, NamedTuple, assert_never, get_args

from clscope._ir import code
from clscope._ir.code import Instruction
from clscope._ir.types import I64, Space
from clscope._ir.values import Constant, Operand

Action = Literal["read", "write", "atomic"]


class Addressing(NamedTuple):
    """One access that an operation makes, and the places among its arguments that decide which bytes.

    The first of those `arguments` is the pointer.
    """

    action: Action
    arguments: tuple[int, ...]


class Properties(NamedTuple):
    """What holds for every instruction of one operation."""

    # Whether it must run even if nothing uses its results.
    has_effect: bool
    # Whether its results are computed from its arguments, read from memory, or made by the engine.
    results_from: Literal["arguments", "memory", "engine"]
    # Its accesses to memory, with a read before a write.
    accesses: tuple[Addressing, ...] = ()
    # Whether memory can read differently after it. Before calls are flattened, that includes a call.
    changes_memory: bool = False
    # Whether the work-items of a group, or of a sub-group, run it together.
    is_collective: bool = False
    # Whether the work-item waits there for those others, or may let others run, as it `polls` memory.
    pauses: Literal["never", "for_group", "if_polling"] = "never"
    ends_block: bool = False
    # The check that needs to see it even if nothing uses its results.
    judged_by: str | None = None


def _read(*arguments: int) -> Addressing:
    return Addressing("read", arguments)


def _write(*arguments: int) -> Addressing:
    return Addressing("write", arguments)


_PURE = Properties(False, "arguments")
_TERMINATOR = Properties(True, "engine", ends_block=True)

OPERATIONS: dict[str, Properties] = {
    **dict.fromkeys(get_args(code.ComputeOp), _PURE),
    **dict.fromkeys(get_args(code.DivisionOp), Properties(False, "arguments", judged_by="arith")),
    "libm": _PURE,
    "move": _PURE,
    "offset": _PURE,
    "space_of": Properties(False, "engine"),
    "work_item": _PURE,
    "load": Properties(True, "memory", (_read(0),), pauses="if_polling"),
    "store": Properties(True, "engine", (_write(0),), changes_memory=True),
    "copy": Properties(True, "engine", (_read(1, 2), _write(0, 2)), changes_memory=True),
    "fill": Properties(True, "engine", (_write(0, 2),), changes_memory=True),
    "atomic": Properties(
        True, "memory", (Addressing("atomic", (0,)),), changes_memory=True, pauses="if_polling"
    ),
    "begin": Properties(True, "engine", changes_memory=True),
    "end": Properties(True, "engine", changes_memory=True),
    "subscript": Properties(False, "engine", judged_by="type"),
    "fault_if": Properties(False, "engine"),  # its detail names the check that judges it
    "barrier": Properties(True, "engine", is_collective=True, pauses="for_group"),
    "collective": Properties(True, "engine", is_collective=True, pauses="for_group"),
    "receive": _PURE,
    "fence": Properties(True, "engine"),
    "async_copy": Properties(
        True, "engine", (_read(1, 2, 4), _write(0, 2, 3)), changes_memory=True, is_collective=True
    ),
    "wait": Properties(True, "engine", (_read(1, 0),), is_collective=True, pauses="for_group"),
    "image_info": _PURE,
    "load_texel": Properties(True, "memory", (_read(0, 1, 2, 3),)),
    "store_texel": Properties(True, "engine", (_write(0, 1, 2, 3),), changes_memory=True),
    "call": Properties(False, "arguments", changes_memory=True),
    "builtin": Properties(True, "arguments", changes_memory=True),
    "printf": Properties(True, "engine"),
    "jump": _TERMINATOR,
    "branch": _TERMINATOR,
    "switch": _TERMINATOR,
    "return": _TERMINATOR,
    "unreachable": _TERMINATOR,
}


def _require_rows(kinds: Collection[type[Instruction]]) -> None:
    for kind in kinds:
        if kind is not code.Compute and kind.op not in OPERATIONS:  # type: ignore[misc]
            raise NotImplementedError(f"{kind.__name__} has no row in the table of operations")


_require_rows(get_args(Instruction))


def operations_where(holds: Callable[[Properties], object]) -> frozenset[str]:
    """Return the operations that have some property, for code that tests many instructions for it."""
    return frozenset(op for op, properties in OPERATIONS.items() if holds(properties))


def is_needed(instruction: Instruction, checks: Container[str]) -> bool:
    """Say whether an instruction of a flat kernel must run under these checks, whatever uses its results."""
    if isinstance(instruction, code.SignedArithmetic):
        return "overflow" in checks
    if instruction.op == "fault_if":
        return instruction.detail.check in checks
    properties = OPERATIONS[instruction.op]
    return properties.has_effect or properties.judged_by in checks


def polls(instruction: Instruction) -> bool:
    """Say whether an instruction reads in a way by which one work-item can wait for another."""
    if instruction.op == "load":
        return instruction.detail.volatile and instruction.detail.space is not Space.PRIVATE
    return OPERATIONS[instruction.op].pauses == "if_polling"


class MemoryAccess(NamedTuple):
    """One access of an instruction, as far as it is known before the kernel runs.

    `extent` is how far from the pointer its bytes end, if that is known. Its bytes begin and end only at
    multiples of what `boundaries` have in common. It has none if it touches whole pixels.
    """

    action: Action
    pointer: Operand
    space: Space
    extent: int | None
    boundaries: tuple[int, ...]


def memory_accesses(instruction: Instruction) -> list[MemoryAccess]:
    """Return the accesses that an instruction makes, in the order of its row in the table."""
    accesses = OPERATIONS[instruction.op].accesses
    if not accesses:
        return []
    return [
        MemoryAccess(action, instruction.args[arguments[0]], *reach)
        for (action, arguments), reach in zip(accesses, _reaches(instruction), strict=True)
    ]


def _reaches(instruction: Instruction) -> list[tuple[Space, int | None, tuple[int, ...]]]:
    """Return the space, the extent and the boundaries of each access."""
    match instruction:
        case code.Load() | code.Store():
            access = instruction.detail
            lanes = zip(access.offsets, instruction.results or instruction.args[1:], strict=True)
            # Where one lane ends and the next begins there is no boundary.
            edges = set(access.offsets) ^ {offset + lane.type.size for offset, lane in lanes}
            return [(access.space, max(edges), (access.align, *edges))]
        case code.Atomic():
            width = instruction.results[0].type.size
            return [(instruction.detail.space, width, (width,))]
        case code.Copy():
            size, sides = _known_size(instruction.args[2]), instruction.detail
            return [(side.space, size, (side.align, size or 1)) for side in (sides.source, sides.to)]
        case code.Fill():
            size, access = _known_size(instruction.args[2]), instruction.detail
            return [(access.space, size, (access.align, size or 1))]
        case code.AsyncCopy():
            elements = instruction.detail
            return [(space, None, (elements.element_size,)) for space in (elements.source, elements.to)]
        case code.Wait():
            return [(Space.PRIVATE, None, (I64.size,))]
        case code.LoadTexel() | code.StoreTexel():
            return [(Space.GLOBAL, None, ())]
        case (
            code.Compute() | code.Libm() | code.Move() | code.Offset() | code.Query() | code.ImageInfo()
            | code.Begin() | code.End() | code.Subscript() | code.Barrier() | code.Fence()
            | code.FaultIf() | code.Collective() | code.Receive()
            | code.Call() | code.Builtin() | code.Printf() | code.SpaceOf() | code.Terminator()
        ):  # fmt: skip
            return []
        case _:
            assert_never(instruction)


def _known_size(size: Operand) -> int | None:
    return size.bits if isinstance(size, Constant) else None
