"""Contexts, and the reference counts of every kind of object."""

from __future__ import annotations

from clscope._base.constants import ContextInfo, ContextProperty, Status
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.caller import ContextCallback
from clscope._host.opencl.entry_points.platform import check_device_type
from clscope._host.opencl.entry_points.registry import ENTRY_POINTS, entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.base import ApiObject, Context
from clscope._host.opencl.objects.queues import CommandQueue


def named_values(properties: list[int], allowed: set[int], status: Status) -> dict[int, int]:
    """Return a list of properties as a mapping."""
    values: dict[int, int] = {}
    for name, value in zip(properties[::2], properties[1::2], strict=False):
        if name not in allowed or name in values:
            fault = "is given twice" if name in values else "is not one that the device has"
            raise ApiError(status, f"the property {name:#x} {fault}")
        values[name] = value
    return values


def check_callback(function: int, user_data: int) -> None:
    if user_data and not function:
        raise InvalidValue("`pfn_notify` is NULL, and `user_data` is not")


def _new_context(call: ApiCall, address: int, notify: int, user_data: int) -> Context:
    properties = call.host.properties(address)
    values = named_values(properties, set(ContextProperty), Status.INVALID_PROPERTY)
    if ContextProperty.CONTEXT_PLATFORM in values:
        call.check_platform(values[ContextProperty.CONTEXT_PLATFORM], required=True)
    if values.get(ContextProperty.CONTEXT_INTEROP_USER_SYNC, 0) > 1:
        raise ApiError(Status.INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is neither true nor false")
    check_callback(notify, user_data)
    return Context(properties, ContextCallback(notify, user_data) if notify else None)


@entry_point
def clCreateContext(call: ApiCall, properties: int, count: int, devices: int, *callback: int) -> Context:
    context = _new_context(call, properties, *callback)
    if not (count and devices):
        raise InvalidValue("no device is given")
    call.check_devices(count, devices)
    return call.add(context)


@entry_point
def clCreateContextFromType(call: ApiCall, properties: int, device_type: int, *callback: int) -> Context:
    context = _new_context(call, properties, *callback)
    check_device_type(device_type)
    return call.add(context)


@entry_point
def clGetContextInfo(call: ApiCall, context: Context, *query: int) -> None:
    answers: dict[int, bytes] = {
        ContextInfo.CONTEXT_REFERENCE_COUNT: uint(context.references),
        ContextInfo.CONTEXT_NUM_DEVICES: uint(1),
        ContextInfo.CONTEXT_DEVICES: words(call.process.device_handle),
        ContextInfo.CONTEXT_PROPERTIES: words(*context.properties),
    }
    call.answer(answers, *query)


@entry_point
def clSetContextDestructorCallback(call: ApiCall, context: Context, function: int, user_data: int) -> None:
    if not function:
        raise InvalidValue("`pfn_notify` is NULL")
    context.destructors.append((function, user_data))


def _retain(call: ApiCall, each: ApiObject) -> None:
    call.process.objects.retain(each)


def _release(call: ApiCall, each: ApiObject) -> None:
    if isinstance(each, CommandQueue):
        each.flush()
    call.process.objects.release(call, each)


for _kind in ("Context", "CommandQueue", "MemObject", "Sampler", "Program", "Kernel", "Event"):
    ENTRY_POINTS.update({f"clRetain{_kind}": _retain, f"clRelease{_kind}": _release})
