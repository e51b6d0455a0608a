"""The answers to clGetPlatformInfo and clGetDeviceInfo, from the device's profile."""

from __future__ import annotations

import hashlib
import sys
import zlib
from functools import cache

from clscope._base.capabilities import EXTENSIONS, Version
from clscope._base.constants import DeviceInfo, DeviceType, PlatformInfo, SvmFlag
from clscope._base.settings import Settings
from clscope._base.version import VERSION
from clscope._device.profiles import DeviceProfile, profile_of, support_of
from clscope._device.profiles.profile import NUMBERS, SWITCHES
from clscope._device.profiles.vendors import SUB_GROUP_SIZE_QUERIES, VENDOR_QUERIES
from clscope._host.opencl.answers import named_versions, packed_version, string, uint, words

_NAME = "clscope"
_OPENCL_C_VERSIONS = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)]
# The bits of `cl_device_atomic_capabilities` that every device has, and those that each feature adds.
_RELAXED, _ACQUIRE_RELEASE, _WORK_ITEM_SCOPE, _GROUP_SCOPE = 1 << 0, 1 << 1, 1 << 3, 1 << 4
_ATOMIC_FEATURES = {
    "__opencl_c_atomic_order_acq_rel": _ACQUIRE_RELEASE,
    "__opencl_c_atomic_order_seq_cst": 1 << 2,
    "__opencl_c_atomic_scope_device": 1 << 5,
    "__opencl_c_atomic_scope_all_devices": 1 << 6,
}
# The bits of `cl_device_fp_atomic_capabilities_ext`: those of each operation, shifted for each space.
_FLOAT_ATOMIC_BITS = {
    f"{space}_atomic_{operations}": 1 << first + place
    for space, first in (("global", 0), ("local", 16))
    for place, operations in enumerate(("load_store", "add", "min_max"))
}
_DOT_PRODUCT_FEATURES = {
    "__opencl_c_integer_dot_product_input_4x8bit_packed": 1 << 0,
    "__opencl_c_integer_dot_product_input_4x8bit": 1 << 1,
}
# The queries whose answer is 0 on a device that lacks an extension or a feature.
_ZERO_WITHOUT = {
    "cl_khr_fp16": ("HALF_FP_CONFIG", "PREFERRED_VECTOR_WIDTH_HALF", "NATIVE_VECTOR_WIDTH_HALF"),
    "cl_khr_fp64": ("DOUBLE_FP_CONFIG", "PREFERRED_VECTOR_WIDTH_DOUBLE", "NATIVE_VECTOR_WIDTH_DOUBLE"),
    "cl_khr_image2d_from_buffer": ("IMAGE_PITCH_ALIGNMENT", "IMAGE_BASE_ADDRESS_ALIGNMENT"),
    "__opencl_c_read_write_images": ("MAX_READ_WRITE_IMAGE_ARGS",),
    "__opencl_c_program_scope_global_variables": (
        "MAX_GLOBAL_VARIABLE_SIZE",
        "GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE",
    ),
}
# fmt: off
_NO_PIPES_OR_DEVICE_QUEUES = {
    **dict.fromkeys(("PIPE_SUPPORT", "MAX_PIPE_ARGS", "PIPE_MAX_ACTIVE_RESERVATIONS", "PIPE_MAX_PACKET_SIZE",
                     "QUEUE_ON_DEVICE_PREFERRED_SIZE", "QUEUE_ON_DEVICE_MAX_SIZE", "MAX_ON_DEVICE_QUEUES",
                     "MAX_ON_DEVICE_EVENTS"), uint(0)),
    **dict.fromkeys(("QUEUE_ON_DEVICE_PROPERTIES", "DEVICE_ENQUEUE_CAPABILITIES"), words(0)),
}
# fmt: on
_ON_EVERY_DEVICE = {
    "PROFILE": string("FULL_PROFILE"),
    "BUILT_IN_KERNELS": string(""),
    "BUILT_IN_KERNELS_WITH_VERSION": b"",
    "SPIR_VERSIONS": string("1.2"),
    "LATEST_CONFORMANCE_VERSION_PASSED": string("v0000-01-01-00"),  # none
    **dict.fromkeys(("AVAILABLE", "COMPILER_AVAILABLE", "LINKER_AVAILABLE"), uint(True)),
    **dict.fromkeys(("ENDIAN_LITTLE", "PREFERRED_INTEROP_USER_SYNC"), uint(True)),
    "MAX_WORK_ITEM_DIMENSIONS": uint(3),
    "ADDRESS_BITS": uint(64),
    **{f"PREFERRED_{where}_ATOMIC_ALIGNMENT": uint(0) for where in ("PLATFORM", "GLOBAL", "LOCAL")},
    "REFERENCE_COUNT": uint(1),
    "PARTITION_MAX_SUB_DEVICES": uint(0),
    **dict.fromkeys(("PARENT_DEVICE", "PARTITION_PROPERTIES", "PARTITION_AFFINITY_DOMAIN"), words(0)),
    "PARTITION_TYPE": words(0),
    "LUID_VALID": uint(False),
    "LUID": bytes(8),
    "NODE_MASK": uint(0),
    "INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT": uint(False) * 6,
    "INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED": uint(False) * 6,
    **_NO_PIPES_OR_DEVICE_QUEUES,
}


@cache
def platform_answers(settings: Settings) -> dict[int, bytes]:
    version = profile_of(settings).opencl_version
    table = {
        "PROFILE": string("FULL_PROFILE"),
        "VERSION": _version_text(version),
        "NUMERIC_VERSION": packed_version(version),
        "NAME": string(_NAME),
        "VENDOR": string(_NAME),
        "EXTENSIONS": string("cl_khr_icd"),
        "EXTENSIONS_WITH_VERSION": named_versions([("cl_khr_icd", EXTENSIONS["cl_khr_icd"].revision)]),
        "HOST_TIMER_RESOLUTION": words(1),
        "ICD_SUFFIX_KHR": string("CLSCOPE"),
    }
    return {PlatformInfo[f"PLATFORM_{query}"]: answer for query, answer in table.items()}


@cache
def device_answers(settings: Settings, platform: int) -> dict[int, bytes]:
    profile = profile_of(settings)
    support = support_of(profile)
    table = _ON_EVERY_DEVICE | _figures(profile) | _capabilities(profile) | {"PLATFORM": words(platform)}
    for needed, queries in _ZERO_WITHOUT.items():
        if needed not in (*support.extensions, *support.features):
            table |= {query: bytes(len(table[query])) for query in queries}
    answers: dict[int, bytes] = {DeviceInfo[f"DEVICE_{query}"]: answer for query, answer in table.items()}
    answers[DeviceInfo.DRIVER_VERSION] = string(_driver_version(settings))
    answers[DeviceInfo.DRIVER_UUID] = _uuid(_NAME, VERSION)
    return answers | _vendors_answers(profile)


def _vendors_answers(profile: DeviceProfile) -> dict[int, bytes]:
    values = dict(profile.vendor_queries) | {"global_free_memory_amd": profile.global_mem_size >> 10}
    values |= dict.fromkeys(SUB_GROUP_SIZE_QUERIES, profile.sub_group_size)
    answers = {}
    for name, query in VENDOR_QUERIES.items():
        if query.extension in support_of(profile).extensions:
            value = values.get(name, 0 if query.size else "")
            is_text = isinstance(value, str)
            answers[query.param_name] = (
                string(str(value)) if is_text else int(value).to_bytes(query.size, sys.byteorder)
            )
    return answers


def _figures(profile: DeviceProfile) -> dict[str, bytes]:
    """Return the answers that are the profile's own."""
    numbers = {
        field.upper(): getattr(profile, field).to_bytes(number.size, sys.byteorder)
        for field, number in NUMBERS.items()
        if field != "sub_group_size"
    }
    return numbers | {
        **{field.upper(): uint(getattr(profile, field)) for field in SWITCHES},
        "NAME": string(profile.name),
        "VENDOR": string(profile.vendor),
        "UUID": _uuid(_NAME, profile.vendor, profile.name),
        "TYPE": words(DeviceType[f"DEVICE_TYPE_{profile.type.upper()}"]),
        "VERSION": _version_text(profile.opencl_version),
        "NUMERIC_VERSION": packed_version(profile.opencl_version),
        "MAX_WORK_ITEM_SIZES": words(*profile.max_work_item_sizes),
        "GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE": words(profile.max_global_variable_size),
    }


def _capabilities(profile: DeviceProfile) -> dict[str, bytes]:
    """Return the answers that follow from the extensions and features that the device offers."""
    version, support = profile.opencl_version, support_of(profile)
    features = support.features
    is_opencl_2 = version[0] == 2  # OpenCL 3 may claim OpenCL C 2.0 only with pipes and device-side enqueue
    languages = [each for each in _OPENCL_C_VERSIONS if each <= version and (is_opencl_2 or each[0] != 2)]
    atomics = _RELAXED | _GROUP_SCOPE | sum(_ATOMIC_FEATURES.get(name, 0) for name in features)
    sub_groups = -(-profile.max_work_group_size // profile.sub_group_sizes[0])
    return {
        "OPENCL_C_VERSION": string(f"OpenCL C {'2.0' if is_opencl_2 else '1.2'} {_NAME}"),
        "OPENCL_C_ALL_VERSIONS": named_versions(("OpenCL C", each) for each in languages),
        "OPENCL_C_FEATURES": named_versions((name, (3, 0)) for name in features),
        "EXTENSIONS": string(" ".join(support.extensions)),
        "EXTENSIONS_WITH_VERSION": named_versions((n, EXTENSIONS[n].revision) for n in support.extensions),
        "IL_VERSION": string(" ".join(f"SPIR-V_{each}" for each in support.spirv_versions)),
        "ILS_WITH_VERSION": named_versions(
            ("SPIR-V", tuple(map(int, each.split(".")))) for each in support.spirv_versions
        ),
        "SVM_CAPABILITIES": words(sum(SvmFlag[f"DEVICE_SVM_{kind.upper()}"] for kind in support.svm)),
        "ATOMIC_MEMORY_CAPABILITIES": words(atomics),
        "ATOMIC_FENCE_CAPABILITIES": words(atomics | _ACQUIRE_RELEASE | _WORK_ITEM_SCOPE),
        **{
            f"{precision}_FP_ATOMIC_CAPABILITIES_EXT": words(
                sum(
                    bit
                    for name, bit in _FLOAT_ATOMIC_BITS.items()
                    if f"__opencl_c_ext_{type}_{name}" in features
                )
            )
            for precision, type in (("HALF", "fp16"), ("SINGLE", "fp32"), ("DOUBLE", "fp64"))
        },
        "GENERIC_ADDRESS_SPACE_SUPPORT": uint("__opencl_c_generic_address_space" in features),
        "WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT": uint(
            "__opencl_c_work_group_collective_functions" in features
        ),
        "NON_UNIFORM_WORK_GROUP_SUPPORT": uint(support.has_non_uniform_groups),
        "MAX_NUM_SUB_GROUPS": uint(sub_groups if support.has_sub_groups else 0),
        "SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS": uint("cl_khr_subgroups" in support.extensions),
        "SUB_GROUP_SIZES_INTEL": words(*profile.sub_group_sizes),
        "INTEGER_DOT_PRODUCT_CAPABILITIES": words(sum(_DOT_PRODUCT_FEATURES.get(n, 0) for n in features)),
    }


def _version_text(version: Version) -> bytes:
    return string(f"OpenCL {version[0]}.{version[1]} {_NAME} {VERSION}")


def _uuid(*names: str) -> bytes:
    return hashlib.sha256(repr(names).encode()).digest()[:16]


def _driver_version(settings: Settings) -> str:
    """Return a version that differs with all that changes a build. Hosts key their caches of binaries on it.

    It starts with the profile's own, which some hosts compare with a least version.
    """
    profile = profile_of(settings)
    version = f"{profile.driver_version} {_NAME} {VERSION}" if profile.driver_version else VERSION
    if not (settings.build_options or settings.via_spirv or profile != DeviceProfile()):
        return version
    building = repr((settings.build_options, settings.via_spirv, profile)).encode()
    return f"{version}+{zlib.crc32(building):08x}"
