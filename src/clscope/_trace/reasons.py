"""Says why a call failed. A driver gives only a code, so each rule here looks for a cause that fits the code.

A rule speaks only if it finds its cause. None hands the driver a handle that the driver has just refused.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from math import prod

from clscope._findings.words import counted
from clscope._shim.constants import (
    BIT_FIELDS,
    DEVICE_TYPE_ALL,
    ENUMERATIONS,
    ArgumentInfo,
    BuildInfo,
    DeviceInfo,
    EventInfo,
    KernelInfo,
    MemFlag,
    ProgramInfo,
    QueueFlag,
    Status,
    WorkGroupInfo,
    name_of,
    names_of,
)
from clscope._shim.protocol import BadPointer
from clscope._shim.signatures import HANDLES
from clscope._trace.builds import BUILD_FAILURES, devices_built_for
from clscope._trace.call_log import extents, flag_names
from clscope._trace.calls import Call
from clscope._trace.driver import QUERIES, DriverError
from clscope._trace.files import decode
from clscope._trace.objects import Kernel, Memory, Objects, Program, Queue
from clscope._trace.tracking import memory_of

_Rule = Callable[[Call, Objects], Iterator[str]]
_RULES: defaultdict[int, list[_Rule]] = defaultdict(list)

_REFUSED_KINDS = {
    Status.INVALID_CONTEXT: "context",
    Status.INVALID_COMMAND_QUEUE: "queue",
    Status.INVALID_MEM_OBJECT: "mem",
    Status.INVALID_SAMPLER: "sampler",
    Status.INVALID_PROGRAM: "program",
    Status.INVALID_KERNEL: "kernel",
    Status.INVALID_EVENT: "event",
    Status.INVALID_EVENT_WAIT_LIST: "event",
    Status.INVALID_DEVICE: "device",
}
_EXCLUSIVE_FLAGS = (
    MemFlag.MEM_READ_WRITE | MemFlag.MEM_WRITE_ONLY | MemFlag.MEM_READ_ONLY,
    MemFlag.MEM_USE_HOST_PTR | MemFlag.MEM_ALLOC_HOST_PTR,
    MemFlag.MEM_USE_HOST_PTR | MemFlag.MEM_COPY_HOST_PTR,
    MemFlag.MEM_HOST_WRITE_ONLY | MemFlag.MEM_HOST_READ_ONLY | MemFlag.MEM_HOST_NO_ACCESS,
)


def reason_for(call: Call, objects: Objects) -> str | None:
    for rule in _RULES[call.status]:
        with contextlib.suppress(DriverError, BadPointer):
            if reason := next(rule(call, objects), None):
                return reason
    return None


def wait_list(call: Call) -> tuple[str, int]:
    """Return the name of a call's list of events, and the length that it is said to have."""
    name = "event_list" if "event_list" in call else "event_wait_list"
    return name, call.get("num_events") or call.get("num_events_in_wait_list")


def _explains(*statuses: Status) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        for status in statuses:
            _RULES[status].append(rule)
        return rule

    return register


@_explains(Status.INVALID_VALUE, Status.INVALID_DEVICE_TYPE, Status.DEVICE_NOT_FOUND)
def _wrong_constant(call: Call, objects: Objects) -> Iterator[str]:
    for parameter, value in zip(call.signature.parameters, call.args, strict=False):
        if parameter.direction != "value" or (parameter.type, value) == ("device_type", DEVICE_TYPE_ALL):
            continue
        if parameter.type in BIT_FIELDS and value & ~sum(BIT_FIELDS[parameter.type]):
            wanted = "a device type" if parameter.type == "device_type" else f"a value for {parameter.name}"
        elif parameter.name == "param_name" and parameter.type in ENUMERATIONS:
            wanted = "" if name_of(value, ENUMERATIONS[parameter.type]) else f"for {call.name}"
        else:
            continue
        for queries, function in QUERIES.items() if wanted else ():
            if name := name_of(value, queries):
                yield f"{name} is a query for {function}, not {wanted}"
        if wanted and parameter.type in BIT_FIELDS:
            yield f"{value:#x} is not {wanted}"
        elif wanted:
            yield f"{value:#x} is no query of OpenCL's own; if it is an extension's, the driver may lack that"


@_explains(Status.DEVICE_NOT_FOUND)
def _no_such_device(call: Call, objects: Objects) -> Iterator[str]:
    if call.name == "clGetDeviceIDs":
        devices = call.driver.listed(call.name, call["platform"], DEVICE_TYPE_ALL)
        kinds = {
            flag_names(call.driver.number(DeviceInfo.DEVICE_TYPE, each), "device_type") for each in devices
        }
        others = f"only {', '.join(sorted(kinds))}" if kinds else "nor any other"
        yield f"this platform has no {flag_names(call['device_type'], 'device_type')}, {others}"


@_explains(Status.INVALID_EVENT_WAIT_LIST)
def _wait_list_length(call: Call, objects: Objects) -> Iterator[str]:
    name, count = wait_list(call)
    if bool(count) != bool(call.get(name)):
        yield f"{name} is {'NULL' if count else 'given'}, but its length is {count}"


@_explains(*_REFUSED_KINDS)
def _bad_handle(call: Call, objects: Objects) -> Iterator[str]:
    kind = _REFUSED_KINDS[Status(call.status)]
    for parameter in call.signature.parameters:
        if parameter.type != kind or parameter.direction == "out":
            continue
        listed = parameter.direction == "in"
        for index, handle in enumerate(call.words(parameter.name) if listed else [call[parameter.name]]):
            name, known = parameter.name + f"[{index}]" * listed, objects.by_handle.get(handle)
            if not handle:
                yield f"{name} is NULL, as it is when the call that should have made it has failed"
            elif known and known.kind != kind:
                yield f"{name} is not a {kind} handle: it is {known}, from {known.made_by}"
            elif known and known.references < 1:
                yield f"{name}, from {known.made_by}, has been released"
            elif not known and kind != "device":
                yield f"{name} is {handle:#x}, which no call has returned"


@_explains(Status.INVALID_CONTEXT)
def _mixed_contexts(call: Call, objects: Objects) -> Iterator[str]:
    queue = objects.by_handle.get(call.get("queue"))
    handles = [
        call[p.name] for p in call.signature.parameters if p.type in HANDLES and p.direction == "value"
    ]
    for other in map(objects.by_handle.get, (*handles, *call.words(wait_list(call)[0]))):
        if queue and other and other.context not in (0, queue.context):
            yield f"{other} is in context {other.context:#x}, and the queue in context {queue.context:#x}"


@_explains(*BUILD_FAILURES)
def _compiler_error(call: Call, objects: Objects) -> Iterator[str]:
    program = call.get("program") or call.result
    for device in devices_built_for(call, program) if program else ():
        log = call.driver.text(BuildInfo.PROGRAM_BUILD_LOG, program, device)
        yield from (
            f"the build log says: {line.strip()}" for line in log.splitlines() if "error" in line.lower()
        )


@_explains(Status.INVALID_PROGRAM_EXECUTABLE)
def _not_built(call: Call, objects: Objects) -> Iterator[str]:
    if program := objects.find(call.get("program"), Program):
        outcome = "has not been built successfully" if program.builds else "has never been built"
        yield f"program number {program.number:04} {outcome}"


@_explains(Status.INVALID_KERNEL_NAME)
def _no_such_kernel(call: Call, objects: Objects) -> Iterator[str]:
    names = call.driver.text(ProgramInfo.PROGRAM_KERNEL_NAMES, call["program"]).replace(";", ", ")
    yield f"the program has no kernel `{decode(call.string('kernel_name'))}`; it has {names or 'none'}"


def _argument(call: Call, index: int) -> str:
    with contextlib.suppress(DriverError):  # a driver need not keep the names
        queries = (ArgumentInfo.KERNEL_ARG_TYPE_NAME, ArgumentInfo.KERNEL_ARG_NAME)
        return f"argument {index} (`{' '.join(call.driver.text(q, call['kernel'], index) for q in queries)}`)"
    return f"argument {index}"


@_explains(Status.INVALID_KERNEL_ARGS, Status.INVALID_ARG_INDEX)
def _argument_count(call: Call, objects: Objects) -> Iterator[str]:
    if kernel := objects.find(call.get("kernel"), Kernel):
        count = call.driver.number(KernelInfo.KERNEL_NUM_ARGS, kernel.handle)
        if call.status == Status.INVALID_ARG_INDEX:
            yield f"{kernel} takes {counted(count, 'argument')}, so it has no index {call.get('arg_index')}"
        elif unset := [_argument(call, index) for index in range(count) if index not in kernel.arguments]:
            yield f"{' and '.join(unset)} of {kernel} {'were' if unset[1:] else 'was'} never set"


@_explains(
    Status.INVALID_ARG_SIZE, Status.INVALID_ARG_VALUE, Status.INVALID_MEM_OBJECT, Status.INVALID_SAMPLER
)
def _argument_value(call: Call, objects: Objects) -> Iterator[str]:
    if call.name == "clSetKernelArg":
        given = counted(call["arg_size"], "byte")
        if call.status != Status.INVALID_ARG_SIZE:
            given = "this value" if call["arg_value"] else "a NULL value"
        yield f"{_argument(call, call['arg_index'])} cannot take {given}"


@_explains(Status.INVALID_WORK_DIMENSION)
def _dimensions(call: Call, objects: Objects) -> Iterator[str]:
    yield f"work_dim is {call.get('work_dim')}, and must be 1, 2 or 3"


@_explains(Status.INVALID_WORK_GROUP_SIZE, Status.INVALID_WORK_ITEM_SIZE)
def _group_size(call: Call, objects: Objects) -> Iterator[str]:
    whole, group = call.words("global_work_size"), call.words("local_work_size")
    if not (queue := objects.find(call.get("queue"), Queue)):
        return
    subjects, local = (call["kernel"], queue.device), f"the local size {extents(group)}"
    required = call.driver.words(WorkGroupInfo.KERNEL_COMPILE_WORK_GROUP_SIZE, *subjects)
    if any(required) and (not group or required != (*group, 1, 1)[:3]):
        yield f"the kernel's reqd_work_group_size is {extents(required)}, not {local}"
    if prod(group) > (most := call.driver.number(WorkGroupInfo.KERNEL_WORK_GROUP_SIZE, *subjects)):
        yield f"{local} makes groups of {prod(group)} work-items, and this kernel's limit is {most}"
    limits = call.driver.words(DeviceInfo.DEVICE_MAX_WORK_ITEM_SIZES, queue.device)
    if any(part > limit for part, limit in zip(group, limits, strict=False)):
        yield f"{local} is past the device's limits, {extents(limits)}"
    if any(not part or total % part for total, part in zip(whole, group, strict=False)):
        yield f"{local} does not divide the global size {extents(whole)}"


@_explains(Status.INVALID_VALUE)
def _outside_buffer(call: Call, objects: Objects) -> Iterator[str]:
    for side in ("", "src_", "dst_") if "size" in call else ():
        buffer, start = objects.find(call.get(f"{side}buffer"), Memory), call.get(f"{side}offset")
        if buffer and start + call["size"] > buffer.size:
            yield f"{call['size']} bytes at offset {start} do not fit in {buffer}"
    region, parent = call.words("buffer_create_info"), objects.find(call.get("buffer"), Memory)
    if parent and sum(region) > parent.size:
        yield f"{region[1]} bytes at offset {region[0]} do not fit in {parent}"
    if "ptr" in call and not call["ptr"]:
        yield "ptr is NULL"


@_explains(Status.INVALID_VALUE)
def _answer_too_large(call: Call, objects: Objects) -> Iterator[str]:
    if call.name in QUERIES.values() and call["param_value"]:
        size = bytearray(8)
        call.driver.call(call.name, *call.args[: call.signature.position("param_value_size")], 0, 0, size)
        if (needed := int.from_bytes(size, "little")) > call["param_value_size"]:
            yield f"the answer has {needed} bytes, and param_value_size is {call['param_value_size']}"


@_explains(Status.INVALID_VALUE, Status.INVALID_HOST_PTR)
def _memory_flags(call: Call, objects: Objects) -> Iterator[str]:
    if "host_ptr" in call:
        for group in _EXCLUSIVE_FLAGS:
            if (call["flags"] & group).bit_count() > 1:
                yield f"{names_of(call['flags'] & group, MemFlag)} exclude each other"
        uses_pointer = call["flags"] & (MemFlag.MEM_USE_HOST_PTR | MemFlag.MEM_COPY_HOST_PTR)
        if uses_pointer and not call["host_ptr"]:
            yield f"{names_of(uses_pointer, MemFlag)} needs a host_ptr"
        if call["host_ptr"] and not uses_pointer:
            yield "a host_ptr needs CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR"


@_explains(Status.INVALID_BUFFER_SIZE)
def _buffer_size(call: Call, objects: Objects) -> Iterator[str]:
    if "size" in call:
        yield (
            f"{call['size']} bytes is past CL_DEVICE_MAX_MEM_ALLOC_SIZE" if call["size"] else "the size is 0"
        )


@_explains(Status.INVALID_OPERATION)
def _host_access(call: Call, objects: Objects) -> Iterator[str]:
    memory = objects.find(memory_of(call), Memory)
    if memory and (limit := memory.flags & _EXCLUSIVE_FLAGS[-1]):
        yield f"{memory} was created with {names_of(limit, MemFlag)}"


@_explains(Status.PROFILING_INFO_NOT_AVAILABLE)
def _no_profile(call: Call, objects: Objects) -> Iterator[str]:
    if handle := call.driver.number(EventInfo.EVENT_COMMAND_QUEUE, call["event"]):
        queue = objects.find(handle, Queue)
        if queue and not queue.properties & QueueFlag.QUEUE_PROFILING_ENABLE:
            yield "the queue was created without CL_QUEUE_PROFILING_ENABLE"
        yield "the command has not finished"
    yield "a user event has no time stamps"
