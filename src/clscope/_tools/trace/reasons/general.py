"""Wrong constants, wrong handles and wrong queries."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._base.constants import (
    BIT_FIELDS,
    DEVICE_TYPE_ALL,
    ENUMERATIONS,
    DeviceInfo,
    EventInfo,
    QueueFlag,
    Status,
    name_of,
)
from clscope._host.shim.signatures import HANDLES
from clscope._tools.trace.call_log import flag_names
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import QUERIES
from clscope._tools.trace.objects import TracedObjects, TracedQueue
from clscope._tools.trace.reasons.rules import explains, wait_list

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
    Status.INVALID_PLATFORM: "platform",
}


@explains(Status.INVALID_VALUE, Status.INVALID_DEVICE_TYPE, Status.DEVICE_NOT_FOUND)
def _wrong_constant(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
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


@explains(Status.DEVICE_NOT_FOUND)
def _no_such_device(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if call.name == "clGetDeviceIDs":
        devices = call.driver.listed(call.name, call["platform"], DEVICE_TYPE_ALL)
        kinds = {
            flag_names(call.driver.number(DeviceInfo.DEVICE_TYPE, each), "device_type") for each in devices
        }
        others = f"only {', '.join(sorted(kinds))}" if kinds else "nor any other"
        yield f"this platform has no {flag_names(call['device_type'], 'device_type')}, {others}"
    elif call.name == "clCreateContextFromType":
        yield f"the platform has no {flag_names(call['device_type'], 'device_type')}"


@explains(Status.INVALID_EVENT_WAIT_LIST)
def _wait_list_length(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    name, count = wait_list(call)
    if bool(count) != bool(call.get(name)):
        yield f"{name} is {'NULL' if count else 'given'}, but its length is {count}"


@explains(*_REFUSED_KINDS)
def _bad_handle(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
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
            elif not known and kind not in ("device", "platform"):
                yield f"{name} is {handle:#x}, which no call has returned"


@explains(Status.INVALID_CONTEXT)
def _mixed_contexts(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    queue = objects.by_handle.get(call.get("queue"))
    handles = [
        call[p.name] for p in call.signature.parameters if p.type in HANDLES and p.direction == "value"
    ]
    for other in map(objects.by_handle.get, (*handles, *call.words(wait_list(call)[0]))):
        if queue and other and other.context not in (0, queue.context):
            yield f"{other} is in context {other.context:#x}, and the queue in context {queue.context:#x}"


@explains(Status.INVALID_VALUE)
def _answer_too_large(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if call.name in QUERIES.values() and call["param_value"]:
        size = bytearray(8)
        call.driver.call(call.name, *call.args[: call.signature.position("param_value_size")], 0, 0, size)
        if (needed := int.from_bytes(size, "little")) > call["param_value_size"]:
            yield f"the answer has {needed} bytes, and param_value_size is {call['param_value_size']}"


@explains(Status.PROFILING_INFO_NOT_AVAILABLE)
def _no_profile(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if handle := call.driver.number(EventInfo.EVENT_COMMAND_QUEUE, call["event"]):
        queue = objects.find(handle, TracedQueue)
        if queue and not queue.properties & QueueFlag.QUEUE_PROFILING_ENABLE:
            yield "the queue was created without CL_QUEUE_PROFILING_ENABLE"
        yield "the command has not finished"
    yield "a user event has no time stamps"
