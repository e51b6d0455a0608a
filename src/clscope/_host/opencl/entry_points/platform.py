"""The platform and its one device."""

from __future__ import annotations

from clscope._base.constants import DEVICE_TYPE_ALL, DeviceType, Status
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.device_queries import device_answers, platform_answers
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue


def check_device_type(device_type: int) -> None:
    if device_type & DEVICE_TYPE_ALL == DEVICE_TYPE_ALL:  # Java's bindings extend its sign to 64 bits
        return
    if not device_type or device_type & ~sum(DeviceType):
        raise ApiError(Status.INVALID_DEVICE_TYPE, f"`device_type` is {device_type:#x}, which is no type")
    if device_type == DeviceType.DEVICE_TYPE_CUSTOM:
        raise ApiError(Status.DEVICE_NOT_FOUND, "there is no device of the type CL_DEVICE_TYPE_CUSTOM")


def _list_one(call: ApiCall, handle: int, capacity: int, handles: int, count: int) -> None:
    if handles and not capacity:
        raise InvalidValue("`num_entries` is 0, and the list is not NULL")
    if not (handles or count):
        raise InvalidValue("the list and its count are both NULL")
    call.put(handles, words(handle))
    call.put(count, uint(1))


@entry_point
def clGetPlatformIDs(call: ApiCall, capacity: int, platforms: int, count: int) -> None:
    _list_one(call, call.process.platform_handle, capacity, platforms, count)


@entry_point
def clGetPlatformInfo(call: ApiCall, platform: int, *query: int) -> None:
    call.check_platform(platform)
    call.answer(platform_answers(call.settings), *query)


@entry_point
def clGetDeviceIDs(
    call: ApiCall, platform: int, device_type: int, capacity: int, devices: int, count: int
) -> None:
    call.check_platform(platform)
    try:
        check_device_type(device_type)
    except ApiError:
        call.put(count, uint(0))
        raise
    _list_one(call, call.process.device_handle, capacity, devices, count)


@entry_point
def clGetDeviceInfo(call: ApiCall, device: int, *query: int) -> None:
    call.check_device(device)
    call.answer(device_answers(call.settings, call.process.platform_handle), *query)


@entry_point
def clCreateSubDevices(call: ApiCall, device: int, *_: int) -> None:
    call.check_device(device)
    raise InvalidValue("the device cannot be partitioned")


@entry_point
def clRetainDevice(call: ApiCall, device: int) -> None:
    call.check_device(device)


@entry_point
def clReleaseDevice(call: ApiCall, device: int) -> None:
    call.check_device(device)


@entry_point
def clUnloadCompiler(call: ApiCall) -> None:
    """The compiler is a process of its own for each build, so there is nothing to unload."""


@entry_point
def clUnloadPlatformCompiler(call: ApiCall, platform: int) -> None:
    call.check_platform(platform, required=True)
