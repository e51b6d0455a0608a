"""The platform and its one device."""

from __future__ import annotations

from time import monotonic_ns

from clscope._base.constants import DEVICE_TYPE_ALL, DeviceInfo, DeviceType, Status
from clscope._device.profiles import profile_of
from clscope._host.opencl.answers import string, uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.device_queries import device_answers, platform_answers
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue

_SPIRV_QUERIES = (
    DeviceInfo.DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS,
    DeviceInfo.DEVICE_SPIRV_EXTENSIONS,
    DeviceInfo.DEVICE_SPIRV_CAPABILITIES,
)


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
def clGetDeviceInfo(call: ApiCall, device: int, name: int, *answer: int) -> None:
    call.check_device(device)
    if name in _SPIRV_QUERIES:
        call.answer(_spirv_answers(call), name, *answer)
    else:
        call.answer(device_answers(call.settings, call.process.platform_handle), name, *answer)


def _spirv_answers(call: ApiCall) -> dict[int, bytes]:
    from clscope._device.profiles import spirv  # few programs ask, and it imports part of the reader

    profile = profile_of(call.settings)
    lists = spirv.INSTRUCTION_SETS, spirv.spirv_extensions(profile)
    pointers = (words(*(_lasting_text(call, text) for text in texts)) for texts in lists)
    capabilities = b"".join(map(uint, spirv.spirv_capabilities(profile)))
    return dict(zip(_SPIRV_QUERIES, (*pointers, capabilities), strict=True))


def _lasting_text(call: ApiCall, text: str) -> int:
    """Return the address of a string that stays in the host for as long as it runs."""
    if text not in call.process.lasting_texts:
        if not (address := call.host.allocate(len(content := string(text)))):
            raise MemoryError
        call.put(address, content)
        call.process.lasting_texts[text] = address
    return call.process.lasting_texts[text]


@entry_point
def clGetDeviceAndHostTimer(call: ApiCall, device: int, device_timestamp: int, host_timestamp: int) -> None:
    """The device's clock, which events are timed by, is the host's."""
    call.check_device(device)
    if not (device_timestamp and host_timestamp):
        raise InvalidValue(f"`{'host' if device_timestamp else 'device'}_timestamp` is NULL")
    now = words(monotonic_ns())
    call.put(device_timestamp, now)
    call.put(host_timestamp, now)


@entry_point
def clGetHostTimer(call: ApiCall, device: int, host_timestamp: int) -> None:
    call.check_device(device)
    if not host_timestamp:
        raise InvalidValue("`host_timestamp` is NULL")
    call.put(host_timestamp, words(monotonic_ns()))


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
