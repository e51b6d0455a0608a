"""The wording of `mem` and `type` findings."""

from __future__ import annotations

from clscope._base.words import counted
from clscope._device.faults import Fault, Party
from clscope._findings.explain.clues import wild_arguments
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.explain.layouts import layout_notes
from clscope._findings.explain.names import NamedObject
from clscope._ir.operations import memory_accesses
from clscope._ir.types import Space
from clscope._ir.values import OFFSET_BITS, OFFSET_LIMIT

_HOST_ADDRESSES = range(1 << 46, 1 << 47)
_FAR_BYTES = 1 << 31  # a smaller offset from an object is more likely to be a bad index


def word_access(context: FaultContext, fault: Fault) -> Wording:
    party = fault.party
    if fault.kind == "unreachable":
        message = f"{context.describe_actor(party)} reaches a point that the program promises it never will"
        return Wording(message, [context.location(party, f"reached by {context.describe_local_id(party)}")])
    target = context.object(party)
    if target is None or fault.kind in ("null-pointer", "wild-pointer") or _is_host_address(context, party):
        return _word_bad_pointer(context, fault, target)
    name = target.part(party.offset, party.size)
    if target.image and fault.kind == "out-of-bounds" and fault.values:
        name = target.pixel(*fault.values)
    done = context.done(party)
    as_read = fault._replace(party=party._replace(action="read"))  # an atomic load fails as a read does
    why, *notes = _REASONS[fault.kind](target, as_read if done.startswith("read") else fault)
    if fault.kind == "out-of-bounds" and not target.image:
        notes += wild_arguments(context, party, target)
    return Wording(
        f"{name} is {done} by {context.describe_actor(party)}, {why}",
        [context.location(party, f"{done} by {context.describe_local_id(party)}")],
        [target.description(), *notes],
        target,
    )


def word_subscript(context: FaultContext, fault: Fault) -> Wording:
    party, (index, bound) = fault.party, fault.values
    target = context.object(party)
    array = target and target.overrun_array(party.offset, index, bound)
    length = counted(bound, "element")
    message = f"index {index} is used by {context.describe_actor(party)} on an array that has {length}"
    if array:
        message = (
            f"`{array}[{index}]` is accessed by {context.describe_actor(party)}, but `{array}` has {length}"
        )
    notes = (
        [f"the access lands on {target.part(party.offset, party.size)}", target.description()]
        if target
        else []
    )
    return Wording(
        message,
        [context.location(party, f"index {index} in {context.describe_local_id(party)}")],
        notes,
        target,
    )


def _word_bad_pointer(context: FaultContext, fault: Fault, target: NamedObject | None) -> Wording:
    party, notes = fault.party, []
    if fault.kind == "null-pointer":
        nulls = [
            variable for variable in context.arguments_behind(party) if context.value_of(variable) is None
        ]
        pointer = f"{NamedObject(nulls[0], 0).title}, a null pointer" if len(nulls) == 1 else "a null pointer"
        notes += [
            f"the host gave no buffer for argument {v.argument}, {NamedObject(v, 0).title}" for v in nulls
        ]
        if party.offset:
            notes.append(f"the access is at byte {party.offset:,} from the null pointer")
    elif _is_host_address(context, party):
        pointer = "a pointer to no object of the device"
        notes += [
            "it looks like an address in the host's own memory, which a kernel cannot reach",
            "help: store indices instead of pointers, or point only to memory from clSVMAlloc",
        ]
    else:
        pointer = f"a pointer to no {_space(context, party)} object"
        notes.append(
            f"it points into {target.title}, which is {target.variable.space} memory"
            if target
            else "it may have been made from an integer, or kept in a buffer from another launch"
        )
    done = context.done(party)
    message = f"memory is {done} by {context.describe_actor(party)} through {pointer}"
    return Wording(message, [context.location(party, f"{done} by {context.describe_local_id(party)}")], notes)


def _is_host_address(context: FaultContext, party: Party) -> bool:
    """Say whether a bad pointer came from memory, and lies where Linux puts a program's heap and stack."""
    address, launch = (party.object << OFFSET_BITS) + party.offset, context.launch
    is_far = _FAR_BYTES < abs(party.offset) < OFFSET_LIMIT - 1
    is_loose = not (target := context.object(party)) or not 0 <= party.offset < target.size
    return address in _HOST_ADDRESSES and is_far and is_loose and launch.program.makes_pointers(launch.kernel)


def _space(context: FaultContext, party: Party) -> str:
    instruction = context.instruction(party)
    if instruction.op == "subscript":
        return instruction.detail.space
    spaces = (each.space for each in memory_accesses(instruction) if each.action == party.action)
    return next(spaces, "live")


def _out_of_bounds(target: NamedObject, fault: Fault) -> list[str]:
    offset, size = fault.party.offset, fault.party.size
    effect = "the read gives zero" if fault.party.action == "read" else "nothing is written"
    if target.image:
        return ["outside the image", effect]
    if abs(offset) >= OFFSET_LIMIT - 1:
        return [
            "out of bounds",
            f"the index is huge: perhaps negative and unsigned, or with stray high bits; {effect}",
        ]
    if offset < 0:
        return ["before the start", f"the access begins {counted(-offset, 'byte')} before it; {effect}"]
    past = counted(offset + size - target.size, "byte")
    notes = [f"the access ends {past} past it; {effect}"]
    if 0 < (1 << 32) - offset // target.element_size <= 1 << 16:
        notes.append(f"the index is {offset // target.element_size - (1 << 32)} as an unsigned 32-bit number")
    if target.buffer and (element := target.variable.source_type):
        notes += layout_notes(element, target.size)
    return ["past the end", *notes]


def _dead(target: NamedObject, fault: Fault) -> list[str]:
    return ["after its lifetime has ended", _outlived(target)]


def _outlived(target: NamedObject) -> str:
    function = target.variable.declared.function
    return f"a pointer to it outlived the block that declares it{f', in `{function}`' if function else ''}"


def _misaligned(target: NamedObject, fault: Fault) -> list[str]:
    wide = fault.values[0] > target.element_size and fault.party.action != "atomic"
    return [
        f"through a pointer that is not aligned to {fault.values[0]} bytes",
        f"the access begins at byte {fault.party.offset:,} of {target.title}",
        *(["help: vloadn and vstoren need only an element's alignment"] if wide else []),
    ]


def _read_only(target: NamedObject, fault: Fault) -> list[str]:
    if target.variable.space is Space.CONSTANT:
        return ["but it is in constant memory"]
    return ["but it was created CL_MEM_READ_ONLY"]


def _write_only(target: NamedObject, fault: Fault) -> list[str]:
    return ["but it was created CL_MEM_WRITE_ONLY"]


def _mapped(target: NamedObject, fault: Fault) -> list[str]:
    assert target.buffer
    start = target.buffer.offset + fault.party.offset
    held = [m for m in target.buffer.mapped if m.start < start + fault.party.size and start < m.end]
    notes = [
        f"bytes {m.start:,} to {m.end - 1:,} are mapped for {'writing' if m.for_writing else 'reading'}"
        for m in held
    ]
    unmap = "clEnqueueSVMUnmap" if target.buffer.svm else "clEnqueueUnmapMemObject"
    return ["while the host has it mapped", *notes, f"help: call {unmap} before the launch"]


def _freed(target: NamedObject, fault: Fault) -> list[str]:
    return ["after it has been freed", *_history(target)]


def _undeclared(target: NamedObject, fault: Fault) -> list[str]:
    return [
        "but that allocation was not declared to the launch",
        *_history(target),
        "help: list it with clSetKernelExecInfo(CL_KERNEL_EXEC_INFO_SVM_PTRS)",
    ]


def _history(target: NamedObject) -> tuple[str, ...]:
    return target.buffer.svm.history() if target.buffer and target.buffer.svm else ()


# Each gives the end of the message, and then notes.
_REASONS = {
    "out-of-bounds": _out_of_bounds,
    "dead-pointer": _dead,
    "misaligned": _misaligned,
    "read-only": _read_only,
    "write-only": _write_only,
    "mapped": _mapped,
    "freed-svm": _freed,
    "undeclared-svm": _undeclared,
}
