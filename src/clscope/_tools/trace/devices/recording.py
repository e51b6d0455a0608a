"""Asks a real driver for the figures of a profile. What it does not answer keeps the `gpu` preset's value."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from clscope._base.capabilities import OPENCL_VERSIONS, Version
from clscope._base.constants import (
    DeviceInfo,
    DeviceType,
    KernelInfo,
    MemFlag,
    MemType,
    SubGroupInfo,
    SvmFlag,
    WorkGroupInfo,
)
from clscope._base.settings import SUB_GROUP_SIZES
from clscope._device.profiles.images import format_lines
from clscope._device.profiles.profile import NUMBERS, SWITCHES, DeviceProfile, Names
from clscope._device.profiles.vendors import SUB_GROUP_SIZE_QUERIES, VENDOR_QUERIES
from clscope._tools.trace.driver import DriverCalls, DriverError, pack, unpack

_NAME_VERSION = struct.Struct("=I64s")  # cl_name_version
_FORMAT = struct.Struct("=II")  # cl_image_format
_LONGEST_TEXT = 256


def record_device(driver: DriverCalls, device: int, kernel: int, group: Sequence[int] = ()) -> DeviceProfile:
    """Return the profile of a device.

    A driver may choose the sub-group size for each kernel and local size. It is asked about `kernel`, unless
    that is 0, in groups of the size `group`, or else in the largest groups.
    """
    return _Recorder(driver, device, kernel).record(group)


class _Recorder:
    def __init__(self, driver: DriverCalls, device: int, kernel: int) -> None:
        self._driver, self._device, self._kernel = driver, device, kernel

    def record(self, group: Sequence[int]) -> DeviceProfile:
        version, extensions = self._version(), tuple(self._text(DeviceInfo.DEVICE_EXTENSIONS).split())
        driver_version = self._text(DeviceInfo.DRIVER_VERSION)
        profile = DeviceProfile(**dict(self._figures()))._replace(
            source=f"recorded from the device, with its driver {driver_version}",
            name=self._text(DeviceInfo.DEVICE_NAME),
            vendor=self._text(DeviceInfo.DEVICE_VENDOR),
            type=self._type(),
            opencl_version=version,
            driver_version=driver_version,
            extensions=extensions,
            opencl_c_features=self._features() if version >= (3, 0) else None,
            svm_capabilities=self._svm(),
            spirv_versions=tuple(re.findall(r"SPIR-V_(\d\.\d)", self._text(DeviceInfo.DEVICE_IL_VERSION))),
            image_formats=self._image_formats(),
            vendor_queries=tuple(self._vendor_queries(extensions)),
        )
        sides = (*unpack(self._answer(DeviceInfo.DEVICE_MAX_WORK_ITEM_SIZES)), 1, 1, 1)[:3]
        most = profile.max_work_group_size
        profile = profile._replace(max_work_item_sizes=tuple(max(min(side, most), 1) for side in sides))
        return self._with_sub_groups(profile, group if all(group) and group else (most,))

    def _answer(self, query: DeviceInfo) -> bytes:
        """Return the answer to a query, which is empty if the driver has none."""
        try:
            return self._driver.info(query, self._device)
        except DriverError:
            return b""

    def _number(self, query: DeviceInfo) -> int:
        return int.from_bytes(self._answer(query), "little")

    def _text(self, query: DeviceInfo) -> str:
        return _as_text(self._answer(query))

    def _figures(self) -> Iterator[tuple[str, Any]]:
        """Yield each field that is one number or switch, and has a query of its name."""
        for field in (*NUMBERS, *SWITCHES):
            query = DeviceInfo.__members__.get(f"DEVICE_{field.upper()}")
            if query and (answer := self._answer(query)):
                value, allowed = int.from_bytes(answer, "little"), NUMBERS.get(field)
                yield field, min(max(value, allowed.least), allowed.most) if allowed else bool(value)

    def _version(self) -> Version:
        found = re.match(r"OpenCL (\d+)\.(\d+)", self._text(DeviceInfo.DEVICE_VERSION))
        reported = (int(found[1]), int(found[2])) if found else OPENCL_VERSIONS[0]
        return max((each for each in OPENCL_VERSIONS if each <= reported), default=OPENCL_VERSIONS[0])

    def _type(self) -> str:
        bits = self._number(DeviceInfo.DEVICE_TYPE)
        if bits & DeviceType.DEVICE_TYPE_GPU:
            return "gpu"
        return "cpu" if bits & DeviceType.DEVICE_TYPE_CPU else "accelerator"

    def _features(self) -> Names:
        entries = _NAME_VERSION.iter_unpack(self._answer(DeviceInfo.DEVICE_OPENCL_C_FEATURES))
        return tuple(_as_text(name) for _, name in entries)

    def _svm(self) -> Names:
        bits = self._number(DeviceInfo.DEVICE_SVM_CAPABILITIES)
        return tuple(kind.name.removeprefix("DEVICE_SVM_").lower() for kind in SvmFlag if bits & kind)

    def _image_formats(self) -> Names | None:
        """Return the formats in which a 2D image can be read or written."""
        formats: list[tuple[int, int]] = []
        try:
            context = self._driver.number(KernelInfo.KERNEL_CONTEXT, self._kernel)
            for flags in (MemFlag.MEM_READ_ONLY, MemFlag.MEM_WRITE_ONLY):
                subjects = context, flags, MemType.MEM_OBJECT_IMAGE2D
                formats += _FORMAT.iter_unpack(
                    pack(*self._driver.listed("clGetSupportedImageFormats", *subjects))
                )
        except DriverError:
            return None
        return format_lines(formats)

    def _vendor_queries(self, extensions: Names) -> Iterator[tuple[str, int | str]]:
        for name, query in VENDOR_QUERIES.items():
            if query.is_recorded and query.extension in extensions:
                answer = bytearray(query.size or _LONGEST_TEXT)
                with suppress(DriverError):
                    self._driver.call(
                        "clGetDeviceInfo", self._device, query.param_name, len(answer), answer, 0
                    )
                    yield name, int.from_bytes(answer, "little") if query.size else _as_text(bytes(answer))

    def _with_sub_groups(self, profile: DeviceProfile, group: Sequence[int]) -> DeviceProfile:
        multiple = profile.preferred_work_group_size_multiple
        with suppress(DriverError):  # before OpenCL 3.0 only a kernel has this query
            query = WorkGroupInfo.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
            multiple = self._driver.number(query, self._kernel, self._device) or multiple
        vendors = [value for name, value in profile.vendor_queries if name in SUB_GROUP_SIZE_QUERIES]
        requirable = unpack(self._answer(DeviceInfo.DEVICE_SUB_GROUP_SIZES_INTEL))
        # From the most exact evidence to the least. A device with no sub-groups still has a natural width.
        candidates = (*vendors, self._kernels_sub_group_size(profile, group), *requirable[-1:], multiple, 1)
        size = next(each for each in candidates if each in SUB_GROUP_SIZES)
        assert isinstance(size, int)
        return profile._replace(
            preferred_work_group_size_multiple=min(multiple, profile.max_work_group_size),
            sub_group_size=size,
            sub_group_sizes=tuple(each for each in SUB_GROUP_SIZES if each in (size, *requirable)),
        )

    def _kernels_sub_group_size(self, profile: DeviceProfile, group: Sequence[int]) -> int:
        """Return 0 if the driver does not say."""
        answer, sizes = bytearray(8), pack(*group)
        if self._kernel and profile.opencl_version >= (2, 1):  # an older driver has no such entry point
            with suppress(DriverError):
                query = SubGroupInfo.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE
                subjects = self._kernel, self._device
                self._driver.call(
                    "clGetKernelSubGroupInfo", *subjects, query, len(sizes), sizes, 8, answer, 0
                )
        return unpack(answer)[0]


def _as_text(answer: bytes) -> str:
    text = answer.partition(b"\0")[0].decode(errors="replace")
    return "".join(each if each.isprintable() else " " for each in text).strip()
