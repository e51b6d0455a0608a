"""Parameters that are NULL where the specification needs them, and lists that disagree with their lengths."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._base.constants import Status
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.objects import TracedObjects
from clscope._tools.trace.reasons.rules import explains

# Every function that has a parameter of one of these names needs it.
_ALWAYS_NEEDED = {
    "ptr", "src_ptr", "dst_ptr", "svm_ptr", "mapped_ptr", "pattern", "fill_color", "buffer_create_info",
    "origin", "src_origin", "dst_origin", "buffer_origin", "host_origin", "region",
    "strings", "binaries", "il", "input_programs", "kernel_name", "kernel_names", "spec_value",
    "event_list", "user_func", "device_timestamp", "host_timestamp", "suggested_local_work_size",
}  # fmt: skip
_NEEDED_BY_FUNCTION = {
    "clCreateContext": ("devices",),
    "clCreateSubDevices": ("properties",),
    "clCreateProgramWithBinary": ("device_list", "lengths"),
    "clCreateProgramWithBuiltInKernels": ("device_list",),
    "clEnqueueMapImage": ("image_row_pitch",),
    "clEnqueueMarker": ("event",),
    "clEnqueueMigrateMemObjects": ("mem_objects",),
    "clEnqueueSVMMigrateMem": ("svm_pointers",),
    "clSetKernelExecInfo": ("param_value",),
    "clSetEventCallback": ("pfn_notify",),
    "clSetMemObjectDestructorCallback": ("pfn_notify",),
    "clSetContextDestructorCallback": ("pfn_notify",),
    "clSetProgramReleaseCallback": ("pfn_notify",),
}
# The parameters whose absence has a status of its own.
_NEEDED_BY_STATUS: dict[int, tuple[str, ...]] = {
    Status.INVALID_IMAGE_FORMAT_DESCRIPTOR: ("image_format", "image_desc"),
    Status.INVALID_IMAGE_DESCRIPTOR: ("image_format", "image_desc"),
    Status.INVALID_GLOBAL_WORK_SIZE: ("global_work_size",),
}
_OPTIONAL_LISTS = ("lengths", "sizes", "global_work_offset", "local_work_size", "arg_value", "args_mem_loc")
_LISTS_OF_POINTERS = ("strings", "binaries", "header_include_names")
# The queries that give a list, its length or both.
_ANSWERS = {"clGetPlatformIDs": ("platforms", "num_platforms"), "clGetDeviceIDs": ("devices", "num_devices")}


@explains(Status.INVALID_VALUE, *map(Status, _NEEDED_BY_STATUS))
def _null_parameter(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    needed = {*_ALWAYS_NEEDED, *_NEEDED_BY_FUNCTION.get(call.name, ()), "image_format", "image_desc"}
    for parameter in call.signature.parameters:
        if parameter.name in _NEEDED_BY_STATUS.get(call.status, needed) and not call[parameter.name]:
            yield f"{parameter.name} is NULL"


@explains(Status.INVALID_VALUE)
def _list_and_length(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    for name, _, direction, length in call.signature.parameters:
        if not isinstance(length, str) or name in (*_OPTIONAL_LISTS, "event_wait_list"):
            continue
        if call[name] and not call[length] and name != "param_value":
            yield f"{name} is given, but {length} is 0"
        elif direction == "in" and call[length] and not call[name]:
            yield f"{name} is NULL, but {length} is {call[length]}"


@explains(Status.INVALID_VALUE)
def _null_in_list(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    for name in _LISTS_OF_POINTERS:
        yield from (f"{name}[{index}] is NULL" for index, each in enumerate(call.words(name)) if not each)
    if "binaries" in call:
        yield from (f"lengths[{index}] is 0" for index, each in enumerate(call.words("lengths")) if not each)


@explains(Status.INVALID_VALUE)
def _nowhere_to_go(call: TracedCall, objects: TracedObjects) -> Iterator[str]:
    if call.get("user_data") and not call["pfn_notify"]:
        yield "user_data is given, but pfn_notify is NULL"
    if (answers := _ANSWERS.get(call.name)) and not any(map(call.given, answers)):
        yield f"{' and '.join(answers)} are both NULL"
