"""Why the calls fail that need an optional feature, a property or a specialisation constant."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._base.constants import ContextInfo, DeviceInfo, Status
from clscope._base.words import counted
from clscope._compiler.readers.common.layouts import Unreadable
from clscope._compiler.readers.spirv.specialisation import constant_sizes
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.objects import TracedObjects, TracedProgram
from clscope._tools.trace.reasons.rules import explains

# For each call, the feature that it needs, and a query whose answer is zero or empty without it.
_NEEDS = {
    "clCreatePipe": ("pipes", DeviceInfo.DEVICE_MAX_PIPE_ARGS),
    "clSetDefaultDeviceCommandQueue": ("device-side enqueue", DeviceInfo.DEVICE_MAX_ON_DEVICE_QUEUES),
    "clGetKernelSubGroupInfo": ("sub-groups", DeviceInfo.DEVICE_MAX_NUM_SUB_GROUPS),
    "clCreateProgramWithIL": ("intermediate language", DeviceInfo.DEVICE_IL_VERSION),
    "clSetProgramSpecializationConstant": ("intermediate language", DeviceInfo.DEVICE_IL_VERSION),
}


@explains(Status.INVALID_OPERATION)
def _absent_feature(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    subject = objects.by_handle.get(call.get("kernel") or call.get("program"))
    if call.name in _NEEDS and (context := call.get("context") or (subject and subject.context)):
        feature, query = _NEEDS[call.name]
        devices = call.driver.words(ContextInfo.CONTEXT_DEVICES, context)
        if not any(any(call.driver.info(query, device)) for device in devices):
            yield f"the device has no {feature}: CL_{query.name} says so"


@explains(Status.INVALID_PROPERTY)
def _memory_property(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if call.name in ("clCreateBufferWithProperties", "clCreateImageWithProperties"):
        names = ", ".join(map(hex, call.driver.host.properties(call["properties"])[:-1:2]))
        yield f"only extensions give memory objects properties, and the driver does not take {names}"


@explains(Status.INVALID_SPEC_ID, Status.INVALID_VALUE, Status.INVALID_PROGRAM)
def _specialisation(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if "spec_id" not in call or not (program := objects.find(call["program"], TracedProgram)):
        return
    try:
        sizes, spec_id = constant_sizes(program.code), call["spec_id"]
    except Unreadable:
        yield f"program number {program.number:04} was not made from SPIR-V"
        return
    if spec_id not in sizes:
        yield f"the module has no constant {spec_id}; it has {', '.join(map(str, sorted(sizes))) or 'none'}"
    elif sizes[spec_id] != call["spec_size"]:
        size = counted(sizes[spec_id], "byte")
        yield f"constant {spec_id} has {size}, and spec_size is {call['spec_size']}"
