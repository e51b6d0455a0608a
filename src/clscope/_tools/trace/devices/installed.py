"""The OpenCL drivers that are installed on this machine, called from this process."""

from __future__ import annotations

import ctypes
import ctypes.util
from typing import NamedTuple

from clscope._base.constants import DEVICE_TYPE_ALL, DeviceInfo, DeviceType, PlatformInfo, Status
from clscope._base.errors import UserError
from clscope._host.shim.signatures import BY_NAME
from clscope._tools.trace.driver import DriverCalls, DriverError


class InstalledDevice(NamedTuple):
    handle: int
    name: str
    platform: str
    is_gpu: bool


class InstalledDriver(DriverCalls):
    """The system's ICD loader, through which every installed driver is reached."""

    def __init__(self) -> None:
        self._contexts: dict[int, int] = {}
        try:
            self._library = ctypes.CDLL(ctypes.util.find_library("OpenCL") or "libOpenCL.so.1")
        except OSError as error:
            raise UserError(f"no OpenCL library is installed here, so there is no device: {error}") from None

    def call(self, function: str, *args: int | bytes | bytearray) -> int:
        signature, errcode = BY_NAME[function], bytearray(4)
        if not hasattr(self._library, function):
            raise DriverError(function, Status.INVALID_OPERATION)
        if signature.position("errcode_ret") >= 0:
            args = (*args, errcode)
        native = self._library[function]
        native.restype = ctypes.c_int32 if signature.result == "status" else ctypes.c_uint64
        result: int = native(*map(_as_c, args))
        if status := result if signature.result == "status" else ctypes.c_int32.from_buffer(errcode).value:
            raise DriverError(function, status)
        return result

    def devices(self) -> list[InstalledDevice]:
        """Return the devices of every platform but clscope's own."""
        return [
            InstalledDevice(
                device,
                self.text(DeviceInfo.DEVICE_NAME, device).strip(),
                name,
                bool(self.number(DeviceInfo.DEVICE_TYPE, device) & DeviceType.DEVICE_TYPE_GPU),
            )
            for platform in self.listed("clGetPlatformIDs")
            if (name := self.text(PlatformInfo.PLATFORM_NAME, platform).strip()) != "clscope"
            for device in self.listed("clGetDeviceIDs", platform, DEVICE_TYPE_ALL)
        ]

    def build_kernel(self, device: int, source: str, options: str = "") -> int:
        """Return the kernel `probe` of a program, or 0 if the device cannot build it."""
        text = ctypes.create_string_buffer(source.encode())
        devices, sources = bytes(ctypes.c_uint64(device)), bytes(ctypes.c_uint64(ctypes.addressof(text)))
        try:
            if device not in self._contexts:
                self._contexts[device] = self.call("clCreateContext", 0, 1, devices, 0, 0)
            program = self.call("clCreateProgramWithSource", self._contexts[device], 1, sources, 0)
            self.call("clBuildProgram", program, 1, devices, options.encode(), 0, 0)
            return self.call("clCreateKernel", program, b"probe")
        except DriverError:
            return 0


def _as_c(argument: int | bytes | bytearray) -> object:
    if isinstance(argument, bytearray):
        return (ctypes.c_char * len(argument)).from_buffer(argument)
    return ctypes.c_uint64(argument) if isinstance(argument, int) else argument
