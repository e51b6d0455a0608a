"""Adds the test for memory that is written as one type and read as another, through pointers.

C's aliasing rules let an optimiser move such a read before the write. That matters only within one work-item
and between two barriers, so the test needs no shadow. For each type that a variable is written as, two
registers hold the latest run of adjacent bytes that the work-item wrote as that type. A read of those bytes
as another type is the hazard. Bytes that were written before that run are missed.

Few kernels pay for this. A variable is watched only if some access disagrees with its declaration, and it is
both written and read as different types. Any member of a union agrees. Bytes, atomics and `volatile` accesses
may alias anything.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clscope._compiler.builtins.lane import Lane, LaneWriter, choose, maximum, minimum
from clscope._compiler.passes.addresses import origins_of_pointers
from clscope._ir.builder import Builder
from clscope._ir.code import Block, Instruction, Load, Store
from clscope._ir.details import FaultLabel, Slot
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import F16, FLOATS, I16, I64, INTEGERS, PTR, SourceType, Type
from clscope._ir.values import Operand, Variable

# Halves are kept in `ushort` arrays by kernels that cannot declare a `half`.
_SAME_AS = {F16: I16, PTR: I64}


class _TypedAccess(NamedTuple):
    """A load or a store of `size` adjacent bytes, all in lanes of one type."""

    origin: Slot
    type: Type
    size: int


class _WrittenRun(NamedTuple):
    """The registers that hold a run of bytes, as addresses. An empty run begins and ends at 0."""

    start: Lane
    end: Lane

    def overlaps(self, start: Lane, end: Lane) -> Lane:
        return (start < self.end) & (self.start < end)

    def forget(self, condition: Lane | None = None) -> None:
        for bound in self:
            bound.assign(bound.like(0) if condition is None else choose(condition, 0, bound))


def check_punning(blocks: Sequence[Block]) -> Sequence[Block]:
    code = [instruction for block in blocks for instruction in block]
    origins = origins_of_pointers(code)
    accesses = {each: access for each in code if (access := _typed_access(each, origins))}
    if not (watched := _written_types_to_watch(accesses)):
        return blocks

    builder = Builder(len(blocks))
    writer = LaneWriter(builder, {})
    zero = writer.constant(I64, 0, signed=False)
    runs = {
        variable: {type: _WrittenRun(zero.variable(), zero.variable()) for type in types}
        for variable, types in watched.items()
    }
    for builder.current, block in enumerate(blocks):
        for instruction in block:
            builder.at, access = instruction.at, accesses.get(instruction)
            if access is None:
                for variable in _reset_by(instruction, origins, watched):
                    for run in runs[variable].values():
                        run.forget()
            builder.append(instruction)
            if access and access.origin.variable in runs:
                _follow(writer, instruction, access, runs[access.origin.variable])
    return builder.finish()


def _typed_access(instruction: Instruction, origins: Mapping[Operand, Slot]) -> _TypedAccess | None:
    if not isinstance(instruction, (Load, Store)) or instruction.detail.volatile:
        return None
    origin, lanes = origins.get(instruction.args[0]), instruction.results or instruction.args[1:]
    # Without debug information, nothing tells a union from its first member.
    if origin is None or not origin.variable.declared.line or (type := lanes[0].type).size == 1:
        return None
    size = len(lanes) * type.size
    if instruction.detail.offsets[-1] + type.size != size or any(lane.type is not type for lane in lanes):
        return None
    return _TypedAccess(origin, _SAME_AS.get(type, type), size)


def _written_types_to_watch(accesses: Mapping[Instruction, _TypedAccess]) -> dict[Variable, list[Type]]:
    """Return the variables that may be punned, each with the types that it is written as."""
    written: dict[Variable, set[Type]] = defaultdict(set)
    read: dict[Variable, set[Type]] = defaultdict(set)
    for instruction, access in accesses.items():
        (written if instruction.op == "store" else read)[access.origin.variable].add(access.type)
    mixed = {
        variable for variable, types in written.items() if read[variable] and len(types | read[variable]) > 1
    }
    return {
        variable: sorted(written[variable])
        for (variable, offset), type, _ in accesses.values()
        if variable in mixed and variable.name and type not in _declared_at(variable.source_type, offset)
    }


def _declared_at(declared: SourceType | None, offset: int) -> Iterator[Type]:
    """Yield the type of each scalar that a declaration has at an offset. The type repeats, as an array's."""
    if declared is None or not declared.size:
        return
    offset %= declared.size
    if declared.kind in ("array", "vector"):
        yield from _declared_at(declared.element, offset)
    elif declared.kind in ("struct", "union"):
        for member in declared.members:
            if 0 <= offset - member.offset < member.type.size:
                yield from _declared_at(member.type, offset - member.offset)
    elif type := (FLOATS if declared.kind == "float" else INTEGERS).get(8 * declared.size):
        yield _SAME_AS.get(type, type)


def _reset_by(
    instruction: Instruction, origins: Mapping[Operand, Slot], watched: Mapping[Variable, object]
) -> list[Variable]:
    """Return the watched variables whose earlier writes no longer count after an instruction."""
    properties = OPERATIONS[instruction.op]
    if properties.is_collective or instruction.op == "fence":
        return list(watched)
    if not properties.changes_memory or not instruction.args:
        return []
    if origin := origins.get(instruction.args[0]):
        return [origin.variable] if origin.variable in watched else []
    return list(watched) if properties.accesses else []


def _follow(
    writer: LaneWriter, instruction: Instruction, access: _TypedAccess, runs: Mapping[Type, _WrittenRun]
) -> None:
    """Append what a load or a store does to the runs of its variable."""
    others = {type: run for type, run in runs.items() if type is not access.type}
    if instruction.op == "load" and not others:
        return
    pointer = Lane(writer, instruction.args[0])
    start = Lane(writer, writer.builder.convert("ptrtoint", pointer.operand, I64), signed=False)
    end = start + access.size
    for type, run in others.items():
        if instruction.op == "load":
            label = FaultLabel("type-punning", "hazards", f"{type} {access.type}")
            writer.fault_if(run.overlaps(start, end), label, pointer)
        else:
            run.forget(run.overlaps(start, end))
    if instruction.op == "store":
        own = runs[access.type]
        touches = (start <= own.end) & (own.start <= end)
        own.start.assign(choose(touches, minimum(own.start, start), start))
        own.end.assign(choose(touches, maximum(own.end, end), end))
