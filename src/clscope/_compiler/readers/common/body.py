"""Writes a function's memory accesses and control flow.

Compilers move whole vectors: `v[i].x = 1` loads four lanes, replaces one and stores four. Taken literally
that races with whoever writes `v[i].y`. Moving lanes about costs no instruction here, so it shows plainly
when a store only puts back what was just loaded, and when nothing reads a loaded lane. Both are left out.
The load must be at the store's own position: one that the author wrote is somewhere else.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from clscope._compiler.readers.common.debug_types import reference_to
from clscope._compiler.readers.common.lanes import LaneBuilder, Lanes
from clscope._compiler.readers.common.layouts import TypeLayout, Unreadable
from clscope._compiler.readers.common.padding import mark_padding
from clscope._ir.code import Block, Copy, Instruction, Load, Move, Offset, Store
from clscope._ir.details import Access, CopySides, Stride
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import I1, I8, I64, PTR, Space
from clscope._ir.values import Constant, Operand, Register, Variable, constant

_LOOK_BACK = 64
_BYTES = Stride(1)


class _Insertion(NamedTuple):
    """A lane that was replaced at an index known only at run time, by the instructions from `start` on."""

    result: Lanes
    start: int
    vector: Lanes
    lane: Operand
    value: Operand


class FunctionBuilder(LaneBuilder):
    """Builds one function for a reader. `variables` collects its private variables."""

    def __init__(self, blocks: int) -> None:
        super().__init__(blocks)
        self.variables: list[Variable] = []
        self._optional: list[tuple[int, int]] = []  # the places of instructions whose results may go unread
        self._replaced: set[Operand] = set()  # the first lanes of loads that may go altogether
        self._insertion: _Insertion | None = None
        self._pointees: dict[tuple[Operand, int], TypeLayout] = {}
        self._copies_out = False

    def variable(self, layout: TypeLayout, align: int) -> Variable:
        variable = Variable("", Space.PRIVATE, layout.size, align or layout.align, None, self.at)
        self.variables.append(variable)
        self._pointees[variable, layout.size] = layout
        return variable

    def own_copy(self, pointer: Operand, layout: TypeLayout, align: int) -> Variable:
        """Return the function's copy of a struct that is passed by value."""
        variable, access = self.variable(layout, align), Access(Space.PRIVATE, 1)
        self.copy(variable, access, pointer, access, constant(I64, layout.size))
        return variable

    def name_result(self, pointer: Operand, describe: Callable[[Variable], None]) -> None:
        """Name a struct that a function builds in its caller's memory, as it does one that it returns."""
        variable = Variable("", Space.PRIVATE, PTR.size, PTR.size)
        describe(variable)
        variable.source_type = reference_to(variable.source_type)
        self.variables.append(variable)
        # With no column, this counts as the prologue's work, and is no statement of its own.
        at = variable.declared._replace(column=0)
        self.append(Store((), (variable, pointer), Access(Space.PRIVATE, PTR.size, (0,)), at))

    def may_go_unread(self) -> None:
        """Leave the last instruction out, should nothing read its result."""
        self._optional.append((self.current, len(self.blocks[self.current]) - 1))

    def load(self, layout: TypeLayout, pointer: Operand, access: Access) -> Lanes:
        if layout.kind == "vector":
            self._optional.append((self.current, len(self.blocks[self.current])))
        if I1 in layout.types:
            stored = self.emit(Load, [I8 if t is I1 else t for t in layout.types], (pointer,), access)
            return tuple(map(self.resize, stored, layout.types))
        if layout.width == 1:
            return (self.one(Load, layout.types[0], (pointer,), access),)
        return self.emit(Load, layout.types, (pointer,), access) if layout.width else ()

    def store(self, layout: TypeLayout, pointer: Operand, value: Lanes, access: Access) -> None:
        if I1 in layout.types:
            value = tuple(self.resize(lane, I8) if lane.type is I1 else lane for lane in value)
        if layout.kind == "vector":
            pointer, value, access = self._narrow_store(pointer, value, access)
        if value:
            self.blocks[self.current].append(Store((), (pointer, *value), access, self.at))

    def copy(self, to: Operand, writing: Access, source: Operand, reading: Access, size: Operand) -> None:
        self._copies_out |= writing.space in (Space.GLOBAL, Space.GENERIC)
        self.emit(Copy, (), (to, source, self.resize(size, I64)), CopySides(writing, reading))

    def element_pointer(self, pointer: Operand, layout: TypeLayout, indices: Sequence[Operand]) -> Operand:
        """Step over whole values of `layout` by the first index, and into one by the others."""
        distance, bound, outermost = 0, None, True
        for index in indices:
            known = index.signed if isinstance(index, Constant) and index.defined else None
            if outermost:
                outermost = False
            elif layout.kind == "struct" and known is not None and 0 <= known < layout.count:
                offset, layout = layout.fields[known]
                distance += offset
                continue
            elif layout.kind in ("array", "vector") and layout.element:
                bound, layout = layout.count or None, layout.element
            else:
                raise Unreadable("an index leads into something that has no such part")
            if known is not None and (bound is None or 0 <= known < bound):
                distance += known * layout.size
            else:
                pointer, distance = self._moved(pointer, distance), 0
                steps = self.resize(index, I64, signed=True)
                pointer = self.one(Offset, PTR, (pointer, steps), Stride(layout.size, bound))
        pointer = self._moved(pointer, distance)
        if layout.width > 1 or layout.kind == "struct":
            self._pointees[pointer, layout.size] = layout
        return pointer

    def extract(self, vector: Lanes, index: Operand) -> Operand:
        """Return one lane. If the vector has just been loaded, an index that varies loads only that lane."""
        if isinstance(index, Constant) and index.defined:
            return vector[index.bits] if index.bits < len(vector) else Constant(vector[0].type, 0, False)
        for earlier in reversed(self.blocks[self.current][-_LOOK_BACK:]):
            if OPERATIONS[earlier.op].changes_memory:
                break
            if earlier.op == "load" and earlier.results[: len(vector)] == vector:
                self._replaced.add(vector[0])
                pointer, access = self._lane_address(earlier, vector, index)
                return self.one(Load, vector[0].type, (pointer,), access)
        result = vector[0]
        for number, lane in enumerate(vector[1:], 1):
            result = self.select(self.compare("eq", index, number), lane, result)
        return result

    def insert(self, vector: Lanes, value: Operand, index: Operand) -> Lanes:
        if isinstance(index, Constant) and index.defined:
            return tuple([value if n == index.bits else lane for n, lane in enumerate(vector)])
        start = len(self.blocks[self.current])
        result = tuple(self.select(self.compare("eq", index, n), value, old) for n, old in enumerate(vector))
        self._optional += ((self.current, place) for place in range(start, len(self.blocks[self.current])))
        self._insertion = _Insertion(result, start, vector, index, value)
        return result

    def phi(self, layout: TypeLayout) -> tuple[Lanes, tuple[Register, ...]]:
        """Return a phi's value, and the registers that each predecessor must `feed`.

        Going through registers of its own lets one phi read what another of the same block replaces.
        """
        inlets = tuple(map(Register, layout.types))
        return tuple([self.one(Move, inlet.type, (inlet,), None) for inlet in inlets]), inlets

    def reopen(self, block: int) -> Instruction:
        """Take a block's terminator off, so that instructions can be put before it."""
        terminator = self.blocks[block].pop()
        self.current, self.at = block, terminator.at
        return terminator

    def feed(self, registers: Sequence[Register], value: Lanes) -> None:
        for register, lane in zip(registers, value, strict=True):
            self.assign(register, lane)

    def finish(self) -> tuple[Block, ...]:
        if self._optional:
            self._drop_unread_lanes()
        if self._copies_out:
            mark_padding(self.blocks, self._pointees)
        return super().finish()

    def _moved(self, pointer: Operand, distance: int) -> Operand:
        return self.one(Offset, PTR, (pointer, constant(I64, distance)), _BYTES) if distance else pointer

    def _lane_address(self, load: Load, vector: Lanes, index: Operand) -> tuple[Operand, Access]:
        size, access = vector[0].type.size, load.detail
        steps = self.resize(index, I64, signed=index.type.bits >= 32)
        pointer = self.offset(load.args[0], steps, size, len(vector))
        return pointer, Access(access.space, min(size, access.align), (0,), access.volatile)

    def _narrow_store(self, pointer: Operand, value: Lanes, access: Access) -> tuple[Operand, Lanes, Access]:
        block, kept = self.blocks[self.current], list(range(len(value)))
        if len(value) == 4 and isinstance(value[3], Constant) and not value[3].defined:
            kept.pop()  # a 3-vector moves as four lanes
        insertion = self._insertion
        if insertion and value[: len(insertion.result)] == insertion.result:
            load = (
                block[insertion.start - 1]
                if len(block) == insertion.start + 2 * len(insertion.result)
                else None
            )
            if load and load.op == "load" and load.args[0] == pointer and load.results == insertion.vector:
                self._replaced.add(load.results[0])
                pointer, access = self._lane_address(load, insertion.vector, insertion.lane)
                return pointer, (insertion.value,), access
        elif block and (load := block[-1]).op == "load" and load.args[0] == pointer and load.at == self.at:
            changed = [n for n in kept if n >= len(load.results) or load.results[n] is not value[n]]
            if 0 < len(changed) < len(kept):
                kept = changed
            if changed and len(load.results) > 1:
                self._replaced.add(load.results[0])
        offsets = tuple(access.offsets[n] for n in kept)
        return pointer, tuple(value[n] for n in kept), access._replace(offsets=offsets)

    def _drop_unread_lanes(self) -> None:
        optional = set(self._optional)
        read = {
            arg
            for number, block in enumerate(self.blocks)
            for place, instruction in enumerate(block)
            if (number, place) not in optional
            for arg in instruction.args
        }
        for number, place in reversed(self._optional):
            instruction = self.blocks[number][place]
            kept = [n for n, result in enumerate(instruction.results) if result in read]
            if not kept and (instruction.op != "load" or instruction.results[0] in self._replaced):
                del self.blocks[number][place]
                continue
            read.update(instruction.args)
            if instruction.op == "load" and 0 < len(kept) < len(instruction.results):
                offsets = tuple(instruction.detail.offsets[n] for n in kept)
                results = tuple(instruction.results[n] for n in kept)
                access = instruction.detail._replace(offsets=offsets)
                self.blocks[number][place] = Load(results, instruction.args, access, instruction.at)


def access_to(layout: TypeLayout, pointer: TypeLayout, align: int = 0, *, volatile: bool = False) -> Access:
    """Describe an access to a whole value through a pointer of the given type."""
    if layout.bits not in (1, layout.scalar.bits):
        raise Unreadable(f"{layout.bits}-bit integers in memory are not supported")
    return Access(space_of(pointer), align or layout.align, layout.offsets, volatile)


def space_of(pointer: TypeLayout) -> Space:
    if pointer.kind != "pointer":
        raise Unreadable("memory is accessed through something that is not a pointer")
    if pointer.space is None:
        raise Unreadable("memory is accessed in an address space that OpenCL does not have")
    return pointer.space
