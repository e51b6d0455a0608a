"""The `uninit` check: a shadow bit for every bit of every register and of all memory.

Undefined bits may be read, computed with and kept in private or local memory. They are a fault when they
decide a branch or an address, are printed, or reach global memory. They carry their *origin*, the first read
that fetched them. This observer runs before the others, and marks the steps and transfers that use undefined
bits, so that the other checks do not report those as well.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clscope._device.faults import Party
from clscope._engines.interpreter.checks.definedness import atomic_shadow, fitted, result_shadow
from clscope._engines.interpreter.decode import DecodedBody
from clscope._engines.interpreter.effects import lane_types, pack, unpack
from clscope._engines.interpreter.meetings import combined, exchanged
from clscope._engines.interpreter.memory import ObjectRegion, Transfer
from clscope._engines.interpreter.state import FaultLog, Gathering, GroupCopy, ItemStep, Observer, RunningItem
from clscope._ir.code import Atomic
from clscope._ir.meetings import Combiner
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import Space, Type
from clscope._ir.values import Constant, Operand, Register


class UninitShadow(NamedTuple):
    """The undefined bits of a register or of a byte, and where they came from."""

    bits: int
    origin: Party | None = None


_DEFINED = UninitShadow(0)
_NEVER_WRITTEN = UninitShadow(0xFF)


class UninitCheck(Observer):
    """Keeps a shadow beside every value, and reports the uses of undefined bits that matter."""

    ops = None

    def __init__(self, log: FaultLog, code: DecodedBody) -> None:
        self._log = log
        self._at_start = [_initial_shadow(operand) for operand in code.operands]
        self._registers: dict[RunningItem, list[UninitShadow]] = {}
        self._received: dict[RunningItem, list[UninitShadow]] = {}  # at its latest collective
        self._bytes = WeakKeyDictionary[
            ObjectRegion, dict[int, UninitShadow]
        ]()  # of private and local memory

    def item_began(self, item: RunningItem) -> None:
        self._registers[item] = self._at_start.copy()

    def item_ended(self, item: RunningItem) -> None:
        del self._registers[item]

    def executed(self, step: ItemStep) -> None:
        operation, registers = step.operation, self._registers[step.item]
        op, shadows = operation.instruction.op, [registers[place] for place in operation.args]
        step.undefined = any(shadow.bits for shadow in shadows)
        results: Sequence[UninitShadow] = ()
        if OPERATIONS[op].accesses:
            if step.undefined:
                self._check_addresses(step, shadows)
            results = self._access(step, shadows) if step.transfers else ()
        elif op == "receive":
            results = self._received.pop(step.item)
        elif step.undefined and op != "collective":
            results = self._compute(step, shadows)
        for index, place in enumerate(operation.results):
            registers[place] = results[index] if results else _DEFINED

    def gathered(self, gathering: Gathering) -> None:
        """The shadows take the way of the values, each paired with its value."""
        arrivals, meeting = gathering.arrivals, gathering.meeting
        received: dict[int, list[UninitShadow]] = {number: [] for number in arrivals}
        for place, type in gathering.value_places():
            results = exchanged(
                gathering,
                {
                    number: (step.args[place], self._argument(step, place))
                    for number, step in arrivals.items()
                },
                partial(_combined_with_shadow, meeting.combiner, type),
                lambda bits: (bits, _DEFINED),
                lambda step: (0, UninitShadow(-1, step.party._replace(action="read"))),
            )
            for number, (_, shadow) in results.items():
                key = self._argument(arrivals[number], 0)
                bits, origin = (-1, key.origin) if key.bits and meeting.form == "pick" else shadow
                received[number].append(UninitShadow(fitted(type, bits), origin))
        self._received.update((arrivals[number].item, lanes) for number, lanes in received.items() if lanes)

    def _argument(self, step: ItemStep, place: int) -> UninitShadow:
        return self._registers[step.item][step.operation.args[place]]

    def copy_began(self, copy: GroupCopy) -> None:
        """Define the destination for now, so that reading it too early is a race and nothing else."""
        for transfer in copy.transfers[1:]:
            self._write(transfer, [])

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None:
        if copy.transfers:
            source, destination = copy.transfers
            _, size, used = copy.elements
            content, padding = self._read(source), [index >= used for index in range(size)]
            for index, start in enumerate(destination.starts if destination.region else ()):
                self._write(
                    replace(destination, starts=[start]), content[index * size : (index + 1) * size], padding
                )

    def _compute(self, step: ItemStep, shadows: Sequence[UninitShadow]) -> list[UninitShadow]:
        """Return the results' shadows for an instruction that has an undefined argument and no access."""
        instruction = step.operation.instruction
        op, results, args = instruction.op, instruction.results, instruction.args
        chosen = op == "select" and not shadows[0].bits
        origin = shadows[1 if step.args[0] else 2].origin if chosen else _origin(shadows)
        if op in ("branch", "switch", "barrier"):
            self._log.add("undefined-branch", step.party, origin)
        elif op == "printf":
            self._log.add("undefined-print", step.party, origin)
            return []
        elif op == "space_of":
            return []
        elif op == "move" and instruction.detail:
            origin = origin or step.party._replace(action="read")
        bits = result_shadow(op, args[0].type, step.args, [shadow.bits for shadow in shadows])
        return [UninitShadow(fitted(result.type, bits), origin) for result in results]

    def _check_addresses(self, step: ItemStep, shadows: Sequence[UninitShadow]) -> None:
        op, transfers = step.operation.instruction.op, step.transfers
        if op == "async_copy":
            if shadows[5].bits:
                self._log.add("undefined-branch", step.party, shadows[5].origin)
            begun = [copy for copy in step.item.group.copies if copy.first is step]
            transfers = begun[0].transfers if begun else ()
        for index, (_, places) in enumerate(OPERATIONS[op].accesses):
            address = [shadows[place] for place in places]
            if any(shadow.bits for shadow in address):
                party = transfers[index].party if transfers else step.party
                self._log.add("undefined-address", party, _origin(address))
                if transfers:
                    transfers[index].undefined_address = True

    def _access(self, step: ItemStep, shadows: Sequence[UninitShadow]) -> Sequence[UninitShadow]:
        """Move shadows as the instruction moved data, and return those of its results."""
        instruction, transfer = step.operation.instruction, step.transfers[0]
        op, types = instruction.op, lane_types(instruction)
        if instruction.op == "copy":
            self._write(step.transfers[1], self._read(transfer), instruction.detail.padding)
        elif op == "fill":
            self._write(transfer, [shadows[1]] * len(transfer.written or b""))
        elif op in ("store", "store_texel"):
            lanes = shadows[-len(types) :]
            origins = [lane.origin for lane, type in zip(lanes, types, strict=True) for _ in range(type.size)]
            content = map(UninitShadow, pack(types, [lane.bits for lane in lanes]), origins)
            self._write(transfer, list(content)[: len(transfer.written or b"")])
        elif OPERATIONS[op].results_from == "memory":
            results = self._load_shadows(step, transfer)
            if instruction.op == "atomic" and transfer.written is not None:
                self._store_atomic_shadow(step, instruction, transfer, [*results, *shadows[1:]])
            return results
        elif OPERATIONS[op].changes_memory:
            raise NotImplementedError(f"the uninit check does not know what `{op}` writes")
        return ()

    def _load_shadows(self, step: ItemStep, transfer: Transfer) -> list[UninitShadow]:
        content, types = self._read(transfer), lane_types(step.operation.instruction)
        results, start = [], 0
        for type, bits in zip(types, unpack(types, bytes([byte.bits for byte in content])), strict=True):
            origin = _origin(content[start : start + type.size]) or transfer.party if bits else None
            results.append(UninitShadow(fitted(type, bits), origin))
            start += type.size
        return results

    def _store_atomic_shadow(
        self, step: ItemStep, atomic: Atomic, transfer: Transfer, shadows: Sequence[UninitShadow]
    ) -> None:
        (result,), operation = atomic.results, atomic.detail.operation
        args = [*step.results, *step.args[1:]]
        bits = atomic_shadow(operation, result.type, args, [shadow.bits for shadow in shadows])
        origin = shadows[1].origin if operation in ("xchg", "store") else _origin(shadows)
        self._write(transfer, [UninitShadow(byte, origin) for byte in pack([result.type], [bits])])

    def _read(self, transfer: Transfer) -> list[UninitShadow]:
        """Return the shadow of each byte that is read. An empty list means that all are defined."""
        region = transfer.region
        if region and region.buffer and (known := region.buffer.allocation.known):
            return [UninitShadow(byte ^ 0xFF) for byte in transfer.gather(known.view(region.start))]
        if region and region.space in (Space.PRIVATE, Space.LOCAL):
            shadows = self._bytes.get(region, {})
            return [shadows.get(place, _NEVER_WRITTEN) for place in _places(transfer)]
        return []

    def _write(
        self, transfer: Transfer, content: Sequence[UninitShadow], padding: Sequence[int] = ()
    ) -> None:
        """Store shadows. Undefined bits that reach a buffer are reported, and then count as defined."""
        region = transfer.region
        if region is None or not transfer.changes_memory:
            return
        size = len(transfer.starts) * transfer.width
        if region.buffer is None:
            shadows = self._bytes.setdefault(region, {})
            shadows.update(zip(_places(transfer), content or [_DEFINED] * size, strict=False))
            return
        values = [byte for index, byte in enumerate(content) if not any(padding[index : index + 1])]
        if any(byte.bits for byte in values):
            self._log.add("undefined-store", transfer.party, _origin(values))
        if known := region.buffer.allocation.known:
            transfer.scatter(known.view(region.start), b"\xff" * size)


def _combined_with_shadow(
    combiner: Combiner, type: Type, first: tuple[int, UninitShadow], second: tuple[int, UninitShadow]
) -> tuple[int, UninitShadow]:
    values, shadows = (first[0], second[0]), (first[1], second[1])
    rule = combiner if combiner in ("and", "or", "xor") else ""
    bits = result_shadow(rule, type, values, [shadow.bits for shadow in shadows])
    origin = shadows[0 if shadows[0].bits else 1].origin
    return combined(combiner, type, *values), UninitShadow(bits, origin)


def _initial_shadow(operand: Operand) -> UninitShadow:
    undefined = isinstance(operand, Register) or (isinstance(operand, Constant) and not operand.defined)
    return UninitShadow(operand.type.mask) if undefined else _DEFINED


def _origin(shadows: Iterable[UninitShadow]) -> Party | None:
    return next((shadow.origin for shadow in shadows if shadow.bits and shadow.origin), None)


def _places(transfer: Transfer) -> list[int]:
    return [start + byte for start in transfer.starts for byte in range(transfer.width)]
