"""Why builds, arguments and launches fail."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from math import prod

from clscope._base.constants import (
    ArgumentInfo,
    BuildInfo,
    DeviceInfo,
    KernelInfo,
    ProgramInfo,
    Status,
    WorkGroupInfo,
)
from clscope._base.words import counted
from clscope._tools.trace.builds import BUILD_FAILURES, devices_built_for
from clscope._tools.trace.call_log import extents
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import DriverError
from clscope._tools.trace.files import decode
from clscope._tools.trace.objects import TracedKernel, TracedObjects, TracedProgram, TracedQueue
from clscope._tools.trace.reasons.rules import explains


@explains(*BUILD_FAILURES)
def _compiler_error(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    program = call.get("program") or call.result
    for device in devices_built_for(call, program) if program else ():
        log = call.driver.text(BuildInfo.PROGRAM_BUILD_LOG, program, device)
        yield from (
            f"the build log says: {line.strip()}" for line in log.splitlines() if "error" in line.lower()
        )


@explains(Status.INVALID_PROGRAM_EXECUTABLE)
def _not_built(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if program := objects.find(call.get("program"), TracedProgram):
        outcome = "has not been built successfully" if program.builds else "has never been built"
        yield f"program number {program.number:04} {outcome}"


@explains(Status.INVALID_KERNEL_NAME)
def _no_such_kernel(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    names = call.driver.text(ProgramInfo.PROGRAM_KERNEL_NAMES, call["program"]).replace(";", ", ")
    yield f"the program has no kernel `{decode(call.string('kernel_name'))}`; it has {names or 'none'}"


def _argument(call: TracedCall, index: int) -> str:
    with contextlib.suppress(DriverError):  # a driver need not keep the names
        queries = (ArgumentInfo.KERNEL_ARG_TYPE_NAME, ArgumentInfo.KERNEL_ARG_NAME)
        return f"argument {index} (`{' '.join(call.driver.text(q, call['kernel'], index) for q in queries)}`)"
    return f"argument {index}"


@explains(Status.INVALID_KERNEL_ARGS, Status.INVALID_ARG_INDEX)
def _argument_count(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if kernel := objects.find(call.get("kernel"), TracedKernel):
        count = call.driver.number(KernelInfo.KERNEL_NUM_ARGS, kernel.handle)
        if call.status == Status.INVALID_ARG_INDEX:
            yield f"{kernel} takes {counted(count, 'argument')}, so it has no index {call.get('arg_index')}"
        elif unset := [_argument(call, index) for index in range(count) if index not in kernel.arguments]:
            yield f"{' and '.join(unset)} of {kernel} {'were' if unset[1:] else 'was'} never set"


@explains(
    Status.INVALID_ARG_SIZE, Status.INVALID_ARG_VALUE, Status.INVALID_MEM_OBJECT, Status.INVALID_SAMPLER
)
def _argument_value(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if call.name == "clSetKernelArg":
        given = counted(call["arg_size"], "byte")
        if call.status != Status.INVALID_ARG_SIZE:
            given = "this value" if call["arg_value"] else "a NULL value"
        yield f"{_argument(call, call['arg_index'])} cannot take {given}"


@explains(Status.INVALID_WORK_DIMENSION)
def _dimensions(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    yield f"work_dim is {call.get('work_dim')}, and must be 1, 2 or 3"


@explains(Status.INVALID_WORK_GROUP_SIZE, Status.INVALID_WORK_ITEM_SIZE)
def _group_size(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    whole, group = call.words("global_work_size"), call.words("local_work_size")
    if not (queue := objects.find(call.get("queue"), TracedQueue)):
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
