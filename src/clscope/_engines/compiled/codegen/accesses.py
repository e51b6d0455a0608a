"""Loads, stores and atomics, each behind the test that keeps it inside its object.

One comparison with a limit covers bounds, buffer flags and mappings, because an object with any restriction
has a limit of zero. Only an access that fails it goes to the runtime, to be judged.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clscope._engines.compiled.codegen.arithmetic import constant_value
from clscope._engines.compiled.codegen.atomics import make_atomic
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import DATA_TAG, load_lane, store_lane
from clscope._engines.compiled.codegen.pointers import (
    access_mode,
    address_of,
    is_aligned,
    is_dead,
    is_inside,
    with_dead_flag,
)
from clscope._engines.compiled.codegen.probe import AccessedBytes, Probe
from clscope._engines.compiled.codegen.text import BITS_TYPE, COLD_REPORT, LIKELY, LLVM_TYPE, LlvmValue
from clscope._ir.code import Atomic, Load, Store
from clscope._ir.details import Access
from clscope._ir.operations import Action
from clscope._ir.types import Type
from clscope._ir.values import Constant, Operand


class Accesses:
    """Writes loads, stores and atomics. The probes see each one that is really made."""

    def __init__(self, context: KernelContext, probes: Sequence[Probe]) -> None:
        self.context, self.write, self._probes = context, context.write, probes

    def load(self, instruction: Load, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        access = instruction.detail
        types = [result.type for result in instruction.results]

        def perform(place: AccessedBytes) -> Sequence[LlvmValue]:
            lanes: Sequence[LlvmValue] = [
                load_lane(
                    self.write,
                    type,
                    self.write.past(place.address, distance),
                    DATA_TAG[place.space],
                    access.volatile,
                )
                for type, (distance, _) in zip(types, place.lanes, strict=True)
            ]
            for probe in self._probes:
                lanes = probe.loaded(place, lanes)
            return lanes

        return self._guarded(instruction.args[0], args[0], access, "read", types, perform)

    def store(self, instruction: Store, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        access = instruction.detail
        pointer, *lanes = args

        def perform(place: AccessedBytes) -> Sequence[LlvmValue]:
            for probe in self._probes:
                probe.storing(place, lanes)
            for lane, (distance, _) in zip(lanes, place.lanes, strict=True):
                store_lane(
                    self.write,
                    lane,
                    self.write.past(place.address, distance),
                    DATA_TAG[place.space],
                    access.volatile,
                )
            return ()

        return self._guarded(
            instruction.args[0], pointer, access, "write", [lane.type for lane in lanes], perform
        )

    def atomic(self, instruction: Atomic, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        update, type = instruction.detail, instruction.results[0].type

        def perform(place: AccessedBytes) -> Sequence[LlvmValue]:
            for probe in self._probes:
                probe.updating(place)
            old, wrote = make_atomic(self.write, place, update.operation, type, args[1:])
            for probe in self._probes:
                old = probe.updated(place, instruction, args, old, wrote)
            return [old]

        only: Action | None = "read" if not update.may_write else None if update.may_read else "write"
        access = Access(update.space, type.size)
        return self._guarded(instruction.args[0], args[0], access, "atomic", [type], perform, only)

    def _guarded(
        self,
        operand: Operand,
        pointer: LlvmValue,
        access: Access,
        action: Action,
        types: Sequence[Type],
        perform: Callable[[AccessedBytes], Sequence[LlvmValue]],
        only: Action | None = None,
    ) -> Sequence[LlvmValue]:
        """Write an access's test, and `perform` where it passes. An access that is not made gives zeros.

        An atomic both reads and writes, unless it does `only` one of those.
        """
        write, space, lead = self.write, access.space, access.offsets[0]
        lanes = [(offset - lead, type.size) for offset, type in zip(access.offsets, types, strict=True)]
        offset, size = write.add(pointer.bits, lead), sum(lanes[-1])
        is_judged = "mem" in self.context.variant.checks
        dead = is_dead(self.context, pointer, space)
        sides: list[Action] = ["read", "write"] if action == "atomic" and not only else [only or action]
        is_fine = write.all(
            *(is_inside(self.context, pointer, space, side, offset, size) for side in sides),
            is_aligned(write, pointer, access.align) if is_judged or action == "atomic" else "true",
            "true" if dead == "false" else write(f"xor i1 {dead}, true"),
        )

        def access_now() -> Sequence[LlvmValue]:
            address = address_of(self.context, pointer, space, offset)
            return perform(AccessedBytes(operand, pointer, space, action, offset, size, lanes, address))

        if is_fine == "true":
            return access_now()

        inside, doubtful, after = write.new_label(), write.new_label(), write.new_label()
        write.branch(is_fine, inside, doubtful, LIKELY)
        write.begin(doubtful)
        if is_judged:
            mode = with_dead_flag(
                self.write,
                access_mode(self.write, space, action, access.align, pointer, lead=lead, only=only),
                dead,
            )
            verdict = write(
                self.context.calling("i64", "judge", COLD_REPORT, pointer.object, offset, str(size), mode)
            )
            write.branch(write(f"icmp ne i64 {verdict}, 0"), inside, after)
        else:
            write.do(f"br label %{after}")
        write.begin(inside)
        results = access_now()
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
