"""The platform and its one device."""

from __future__ import annotations

import zlib
from functools import cache

from clscope._base.constants import DEVICE_TYPE_ALL, DeviceInfo, DeviceType, PlatformInfo, Status
from clscope._base.settings import Settings
from clscope._base.version import VERSION
from clscope._compiler.frontend.clang import EXTENSIONS
from clscope._device.limits import limits_of
from clscope._host.opencl.answers import string, uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.queues import OUT_OF_ORDER, PROFILING

BASE_ALIGNMENT = 128  # bytes
MAX_IMAGE_2D_SIDE = 8192  # pixels
MAX_IMAGE_3D_SIDE = 2048
MAX_IMAGE_LAYERS = 2048
MAX_IMAGE_BUFFER_PIXELS = 65536

_NAME = "clscope"
_OPENCL = f"OpenCL 1.2 {_NAME} {VERSION}"
_OUR_TYPES = sum(DeviceType) - DeviceType.DEVICE_TYPE_CUSTOM
_EXACT_ARITHMETIC = 0b111111  # denormals, infinities, all four roundings and fused multiply-add
_EXACT_DIVISION = 1 << 7  # CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT

_PLATFORM = {
    "PROFILE": "FULL_PROFILE",
    "VERSION": _OPENCL,
    "NAME": _NAME,
    "VENDOR": _NAME,
    "EXTENSIONS": "cl_khr_icd",
    "ICD_SUFFIX_KHR": "CLSCOPE",
}
_PLATFORM_ANSWERS: dict[int, bytes] = {PlatformInfo[f"PLATFORM_{q}"]: string(a) for q, a in _PLATFORM.items()}
_EXTENSIONS = ("cl_khr_icd", *EXTENSIONS, "cl_khr_spir", "cl_khr_il_program", "cl_khr_create_command_queue")


@cache
def _device_answers(settings: Settings, platform: int) -> dict[int, bytes]:
    widths = [
        f"{which}_VECTOR_WIDTH_{type_name}"
        for which in ("PREFERRED", "NATIVE")
        for type_name in ("CHAR", "SHORT", "INT", "LONG", "HALF", "FLOAT", "DOUBLE")
    ]
    limits = limits_of(settings)
    table = {
        "NAME": string(_NAME),
        "VENDOR": string(_NAME),
        "VENDOR_ID": uint(0),
        "VERSION": string(_OPENCL),
        "OPENCL_C_VERSION": string(f"OpenCL C 1.2 {_NAME}"),
        "PROFILE": string("FULL_PROFILE"),
        "EXTENSIONS": string(" ".join(_EXTENSIONS)),
        "SPIR_VERSIONS": string("1.2"),
        "IL_VERSION": string("SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4"),
        "BUILT_IN_KERNELS": string(""),
        "PLATFORM": words(platform),
        "TYPE": words(_OUR_TYPES),
        **dict.fromkeys(("AVAILABLE", "COMPILER_AVAILABLE", "LINKER_AVAILABLE", "IMAGE_SUPPORT"), uint(True)),
        **dict.fromkeys(("ENDIAN_LITTLE", "PREFERRED_INTEROP_USER_SYNC"), uint(True)),
        **dict.fromkeys(("ERROR_CORRECTION_SUPPORT", "HOST_UNIFIED_MEMORY"), uint(False)),
        **dict.fromkeys(widths, uint(1)),
        "MAX_COMPUTE_UNITS": uint(settings.compute_units),
        "MAX_CLOCK_FREQUENCY": uint(1000),
        "MAX_WORK_ITEM_DIMENSIONS": uint(3),
        "MAX_WORK_GROUP_SIZE": words(limits.group_size),
        "MAX_WORK_ITEM_SIZES": words(*[limits.group_size] * 3),
        "MAX_PARAMETER_SIZE": words(1024),
        "ADDRESS_BITS": uint(64),
        "GLOBAL_MEM_SIZE": words(limits.global_memory),
        "MAX_MEM_ALLOC_SIZE": words(limits.global_memory),
        "GLOBAL_MEM_CACHE_TYPE": uint(0),
        "GLOBAL_MEM_CACHE_SIZE": words(0),
        "GLOBAL_MEM_CACHELINE_SIZE": uint(64),
        "MAX_CONSTANT_BUFFER_SIZE": words(limits.constant_buffer),
        "MAX_CONSTANT_ARGS": uint(1024),
        "LOCAL_MEM_TYPE": uint(1),  # CL_LOCAL
        "LOCAL_MEM_SIZE": words(limits.local_memory),
        "MEM_BASE_ADDR_ALIGN": uint(8 * BASE_ALIGNMENT),
        "MIN_DATA_TYPE_ALIGN_SIZE": uint(BASE_ALIGNMENT),
        **dict.fromkeys(("IMAGE2D_MAX_WIDTH", "IMAGE2D_MAX_HEIGHT"), words(MAX_IMAGE_2D_SIDE)),
        **dict.fromkeys(
            ("IMAGE3D_MAX_WIDTH", "IMAGE3D_MAX_HEIGHT", "IMAGE3D_MAX_DEPTH"), words(MAX_IMAGE_3D_SIDE)
        ),
        **dict.fromkeys(("IMAGE_PITCH_ALIGNMENT", "IMAGE_BASE_ADDRESS_ALIGNMENT"), uint(0)),
        "IMAGE_MAX_ARRAY_SIZE": words(MAX_IMAGE_LAYERS),
        "IMAGE_MAX_BUFFER_SIZE": words(MAX_IMAGE_BUFFER_PIXELS),
        "MAX_READ_IMAGE_ARGS": uint(128),
        "MAX_WRITE_IMAGE_ARGS": uint(64),
        "MAX_SAMPLERS": uint(16),
        "SINGLE_FP_CONFIG": words(_EXACT_ARITHMETIC | _EXACT_DIVISION),
        **dict.fromkeys(("HALF_FP_CONFIG", "DOUBLE_FP_CONFIG"), words(_EXACT_ARITHMETIC)),
        "EXECUTION_CAPABILITIES": words(0b11),  # CL_EXEC_KERNEL and CL_EXEC_NATIVE_KERNEL
        "QUEUE_PROPERTIES": words(OUT_OF_ORDER | PROFILING),
        "PROFILING_TIMER_RESOLUTION": words(1000),
        "PRINTF_BUFFER_SIZE": words(1 << 20),
        "REFERENCE_COUNT": uint(1),
        "PARTITION_MAX_SUB_DEVICES": uint(0),
        **dict.fromkeys(("PARENT_DEVICE", "PARTITION_PROPERTIES", "PARTITION_AFFINITY_DOMAIN"), words(0)),
        "PARTITION_TYPE": words(0),
    }
    answers: dict[int, bytes] = {DeviceInfo[f"DEVICE_{query}"]: answer for query, answer in table.items()}
    return answers | {DeviceInfo.DRIVER_VERSION: string(_driver_version(settings))}


def _driver_version(settings: Settings) -> str:
    """Return a version that differs with the build settings, as hosts key their caches of binaries on it."""
    building = repr((settings.build_options, settings.via_spirv)).encode()
    return (
        f"{VERSION}+{zlib.crc32(building):08x}" if settings.build_options or settings.via_spirv else VERSION
    )


def check_device_type(device_type: int) -> None:
    if device_type != DEVICE_TYPE_ALL and (not device_type or device_type & ~sum(DeviceType)):
        raise ApiError(Status.INVALID_DEVICE_TYPE, f"`device_type` is {device_type:#x}, which is no type")
    if not device_type & _OUR_TYPES:
        raise ApiError(Status.DEVICE_NOT_FOUND, "the device is of every type but CL_DEVICE_TYPE_CUSTOM")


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
    call.answer(_PLATFORM_ANSWERS, *query)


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
    call.answer(_device_answers(call.settings, call.process.platform_handle), *query)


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
