"""Loads, stores and atomics, each behind the test that keeps it inside its object.

One comparison with a limit covers bounds, buffer flags and mappings, because an object with any restriction
has a limit of zero. Only an access that fails it goes to the runtime, to be judged.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from ctypes import sizeof
from typing import TYPE_CHECKING

from clscope._device.faults import Action
from clscope._engines.compiled.codegen.arithmetic import as_integer, constant_value, from_integer
from clscope._engines.compiled.codegen.probe import AccessedBytes
from clscope._engines.compiled.codegen.text import (
    BITS_TYPE,
    INVARIANT,
    LIKELY,
    LLVM_TYPE,
    RARE,
    TAG,
    LlvmValue,
    literal,
)
from clscope._engines.compiled.runtime.structs import ACTIONS, SPACES, AccessMode, ObjectRow
from clscope._ir.code import Access, Instruction
from clscope._ir.types import I1, PTR, Space, Type
from clscope._ir.values import Constant, Operand

if TYPE_CHECKING:
    from clscope._engines.compiled.codegen.body import Body

DATA_TAG = {space: TAG.get(space, TAG["buffers"]) for space in Space}
_ATOMIC_NAMES = {"smin": "min", "smax": "max"}
# An `AccessMode` is passed as one little-endian word. This is the lowest bit of each of its fields.
_MODE_SHIFT = {name: 8 * getattr(AccessMode, name).offset for name, *_ in AccessMode._fields_}


class Accesses:
    def __init__(self, body: Body) -> None:
        self.body, self.write = body, body.write

    def field(self, pointer: LlvmValue, name: str, type: str = "i64") -> str:
        """Return a field of the object that a pointer points to."""
        write, number, count = self.write, literal(pointer.object), len(self.body.placements) + 1
        table, distance = self.body.plan("objects", "ptr"), getattr(ObjectRow, name).offset
        if number is not None:
            place = write.entry(
                f"getelementptr i8, ptr {table}, i64 {min(number, count) * sizeof(ObjectRow) + distance}"
            )
            return write.entry(f"load {type}, ptr {place}")
        row = write.intrinsic("umin", "i64", pointer.object, str(count))
        place = write.past(
            write(f"getelementptr [{sizeof(ObjectRow)} x i8], ptr {table}, i64 {row}"), distance
        )
        return write(f"load {type}, ptr {place}, {INVARIANT}")

    def how(self, space: Space, action: Action, align: int, *decisive: LlvmValue, lead: int = 0) -> str:
        """Return the runtime's `AccessMode`. It is quiet if any of the `decisive` values is undefined."""
        fixed = (
            SPACES[space] << _MODE_SHIFT["space"]
            | ACTIONS.index(action) << _MODE_SHIFT["action"]
            | (align.bit_length() - 1) << _MODE_SHIFT["align_shift"]
            | lead << _MODE_SHIFT["lead"]
        )
        return self.write.select(
            self.body.any_undefined(*decisive), "i64", str(fixed | 1 << _MODE_SHIFT["quiet"]), str(fixed)
        )

    def is_dead(self, pointer: LlvmValue, space: Space) -> str:
        """Return whether a pointer, if it is to a private variable, has outlived it."""
        if space is not Space.PRIVATE or (pointer.variable and pointer.variable not in self.body.ended):
            return "false"
        placement = self.body.placement_of(pointer, space)
        flag = self.write.past(
            self.body.frame, placement.alive if placement else self.field(pointer, "alive")
        )
        return self.write(f"icmp eq i8 {self.write(f'load i8, ptr {flag}, {DATA_TAG[space]}')}, 0")

    def with_death(self, how: str, is_dead: str) -> str:
        return self.write.add(how, self.write.select(is_dead, "i64", str(1 << _MODE_SHIFT["dead"]), "0"))

    def load(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        access: Access = instruction.detail
        types = [result.type for result in instruction.results]

        def perform(place: AccessedBytes) -> Sequence[LlvmValue]:
            lanes: Sequence[LlvmValue] = [
                self.load_lane(
                    type, self.write.past(place.address, distance), DATA_TAG[place.space], access.volatile
                )
                for type, (distance, _) in zip(types, place.lanes, strict=True)
            ]
            for probe in self.body.probes:
                lanes = probe.loaded(place, lanes)
            return lanes

        return self._guarded(instruction.args[0], args[0], access, "read", types, perform)

    def store(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        access: Access = instruction.detail
        pointer, *lanes = args

        def perform(place: AccessedBytes) -> Sequence[LlvmValue]:
            for probe in self.body.probes:
                probe.storing(place, lanes)
            for lane, (distance, _) in zip(lanes, place.lanes, strict=True):
                self.store_lane(
                    lane, self.write.past(place.address, distance), DATA_TAG[place.space], access.volatile
                )
            return ()

        return self._guarded(
            instruction.args[0], pointer, access, "write", [lane.type for lane in lanes], perform
        )

    def atomic(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        (space, operation), type = instruction.detail, instruction.results[0].type

        def perform(place: AccessedBytes) -> Sequence[LlvmValue]:
            update = self._update_shared if space is Space.GLOBAL else self._update_alone
            old = LlvmValue(type, update(place, operation, args[1:]))
            wrote = self.write(f"icmp eq {old.typed}, {args[1].bits}") if operation == "cmpxchg" else "true"
            for probe in self.body.probes:
                old = probe.updated(place, instruction, args, old, wrote)
            return [old]

        return self._guarded(
            instruction.args[0], args[0], Access(space, type.size), "atomic", [type], perform
        )

    def load_lane(self, type: Type, address: str, tag: str, volatile: bool = False) -> LlvmValue:
        stored = "i8" if type is I1 else LLVM_TYPE[type]
        bits = self.write(f"load {'volatile ' * volatile}{stored}, ptr {address}, align 1, {tag}")
        if type is I1:
            return LlvmValue(I1, self.write(f"trunc i8 {bits} to i1"))
        return from_integer(self.write, PTR, bits) if type is PTR else LlvmValue(type, bits)

    def store_lane(self, lane: LlvmValue, address: str, tag: str, volatile: bool = False) -> None:
        typed = f"i64 {as_integer(self.write, lane)}" if lane.type is PTR else lane.typed
        if lane.type is I1:
            typed = f"i8 {self.write(f'zext {typed} to i8')}"
        self.write.do(f"store {'volatile ' * volatile}{typed}, ptr {address}, align 1, {tag}")

    def _update_shared(self, place: AccessedBytes, operation: str, operands: Sequence[LlvmValue]) -> str:
        if operation != "cmpxchg":
            name = _ATOMIC_NAMES.get(operation, operation)
            return self.write(f"atomicrmw {name} ptr {place.address}, {operands[0].typed} seq_cst")
        pair = self.write(
            f"cmpxchg ptr {place.address}, {operands[0].typed}, {operands[1].typed} seq_cst seq_cst"
        )
        return self.write(f"extractvalue {{{LLVM_TYPE[operands[0].type]}, i1}} {pair}, 0")

    def _update_alone(self, place: AccessedBytes, operation: str, operands: Sequence[LlvmValue]) -> str:
        """One thread runs all of a group, so its local memory needs no atomic instruction."""
        write, operand, tag = self.write, operands[-1], DATA_TAG[place.space]
        old, name = self.load_lane(operand.type, place.address, tag), LLVM_TYPE[operand.type]
        if operation == "xchg":
            new = operand.bits
        elif operation == "cmpxchg":
            new = write.select(
                write(f"icmp eq {old.typed}, {operands[0].bits}"), name, operand.bits, old.bits
            )
        elif operation[1:] in ("min", "max"):
            new = write.intrinsic(operation, name, old.bits, operand.bits)
        else:
            new = write(f"{operation} {old.typed}, {operand.bits}")
        self.store_lane(LlvmValue(operand.type, new), place.address, tag)
        return old.bits

    def _guarded(
        self,
        operand: Operand,
        pointer: LlvmValue,
        access: Access,
        action: Action,
        types: Sequence[Type],
        perform: Callable[[AccessedBytes], Sequence[LlvmValue]],
    ) -> Sequence[LlvmValue]:
        """Write `perform` where the access is to be made. Elsewhere its results are zero."""
        write, space, lead = self.write, access.space, access.offsets[0]
        lanes = [(offset - lead, type.size) for offset, type in zip(access.offsets, types, strict=True)]
        offset, size = write.add(pointer.bits, lead), sum(lanes[-1])
        is_judged, is_dead = "mem" in self.body.variant.checks, self.is_dead(pointer, space)
        is_fine = write.all(
            self._is_inside(pointer, space, action, offset, size),
            self._is_aligned(pointer, access.align) if is_judged or action == "atomic" else "true",
            "true" if is_dead == "false" else write(f"xor i1 {is_dead}, true"),
        )
        if is_fine == "true":
            return perform(
                AccessedBytes(
                    operand,
                    pointer,
                    space,
                    action,
                    offset,
                    size,
                    lanes,
                    self._address(pointer, space, offset),
                )
            )

        inside, doubtful, after = write.new_label(), write.new_label(), write.new_label()
        write.branch(is_fine, inside, doubtful, LIKELY)
        write.begin(doubtful)
        if is_judged:
            how = self.with_death(self.how(space, action, access.align, pointer, lead=lead), is_dead)
            verdict = write(self.body.calling("i64", "judge", RARE, pointer.object, offset, str(size), how))
            write.branch(write(f"icmp ne i64 {verdict}, 0"), inside, after)
        else:
            write.do(f"br label %{after}")
        write.begin(inside)
        results = perform(
            AccessedBytes(
                operand, pointer, space, action, offset, size, lanes, self._address(pointer, space, offset)
            )
        )
        made = write.label
        write.do(f"br label %{after}")
        write.begin(after)
        return [self._or_zero(result, made, doubtful) for result in results]

    def _or_zero(self, value: LlvmValue, made: str, skipped: str) -> LlvmValue:
        def merged(type: str, part: str, zero: str = "0") -> str:
            return part if part == zero else self.write(f"phi {type} [{part}, %{made}], [{zero}, %{skipped}]")

        return LlvmValue(
            value.type,
            merged(LLVM_TYPE[value.type], value.bits, constant_value(Constant(value.type, 0)).bits),
            merged("i64", value.object),
            merged(BITS_TYPE[value.type], value.shadow),
            merged("i64", value.origin),
        )

    def _is_inside(self, pointer: LlvmValue, space: Space, action: Action, offset: str, size: int) -> str:
        write, placement = self.write, self.body.placement_of(pointer, space)
        if action != "read" and space is Space.CONSTANT:
            return "false"
        if placement and placement.size is not None:
            limit, known = max(placement.size - size + 1, 0), literal(offset)
            return (
                write(f"icmp ult i64 {offset}, {limit}") if known is None else str(0 <= known < limit).lower()
            )
        extent = self.field(pointer, "read_limit" if action == "read" else "write_limit")
        shortened = write.calling("i64", "llvm.usub.sat.i64", "", extent, str(size - 1))
        if placement:
            return write(f"icmp ult i64 {offset}, {write.entry(shortened)}")
        is_right_space = write(f"icmp eq i64 {self.field(pointer, 'space')}, {SPACES[space]}")
        return write.all(is_right_space, write(f"icmp ult i64 {offset}, {write(shortened)}"))

    def _is_aligned(self, pointer: LlvmValue, align: int) -> str:
        if align == 1 or (known := literal(pointer.bits)) is not None:
            return str(align == 1 or known % align == 0).lower()  # type: ignore[operator]
        return self.write(f"icmp eq i64 {self.write(f'and i64 {pointer.bits}, {align - 1}')}, 0")

    def _address(self, pointer: LlvmValue, space: Space, offset: str) -> str:
        write, placement = self.write, self.body.placement_of(pointer, space)
        if space in (Space.GLOBAL, Space.CONSTANT):
            return write.past(self.field(pointer, "data", "ptr"), offset)
        base = self.body.frame if space is Space.PRIVATE else self.body.worker("memory", "ptr")
        start = (
            placement.distance if placement and placement.size is not None else self.field(pointer, "data")
        )
        return write.past(write.past(base, start), offset)
