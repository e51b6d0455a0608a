"""An API call in progress, with the ways to read and check its arguments and to write its results."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from clscope._base.constants import Status
from clscope._host.opencl.answers import words
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.errors import ApiError, InvalidValue, UnknownQuery, VendorQuery
from clscope._host.opencl.objects.base import ApiObject
from clscope._host.opencl.process import HostProcess
from clscope._host.opencl.versions import LATER_QUERIES
from clscope._host.shim.protocol import HostThread

_VENDORS_QUERIES = range(0x4000, 0x4300)  # the names that Khronos has given to vendors' extensions
_Kind = TypeVar("_Kind", bound=ApiObject)


class ApiCall(Caller):
    """The first argument of every entry point: the calling thread, and the process that it belongs to."""

    __slots__ = ("process",)

    def __init__(self, process: HostProcess, host: HostThread, name: str) -> None:
        super().__init__(process.device, host, name)
        self.process = process

    def add(self, new: _Kind) -> _Kind:
        """Give a new object its handle, and return the object."""
        return self.process.objects.add(self, new)

    def check_platform(self, handle: int, *, required: bool = False) -> None:
        if (handle or required) and handle != self.process.platform_handle:
            raise ApiError(Status.INVALID_PLATFORM, "`platform` is not the clscope platform")

    def check_device(self, handle: int) -> None:
        if handle != self.process.device_handle:
            raise ApiError(
                Status.INVALID_DEVICE, f"`device` is {'not the clscope device' if handle else 'NULL'}"
            )

    def check_devices(self, count: int, address: int) -> None:
        for handle in self.array(count, address, "device_list"):
            self.check_device(handle)

    def array(
        self, count: int, address: int, name: str, status: Status = Status.INVALID_VALUE
    ) -> tuple[int, ...]:
        """Return an optional array of handles, sizes or pointers."""
        if bool(count) != bool(address):
            raise ApiError(status, f"`{name}` is {'not ' if address else ''}NULL, and its length is {count}")
        return self.host.words(address, count) if count else ()

    def triple(self, address: int, name: str) -> tuple[int, int, int]:
        if not address:
            raise InvalidValue(f"`{name}` is NULL")
        x, y, z = self.host.words(address, 3)
        return x, y, z

    def text(self, address: int) -> str:
        """Return a string, which is empty for a null pointer."""
        return self.host.string(address).decode(errors="surrogateescape") if address else ""

    def put(self, address: int, content: bytes) -> None:
        """Fill in an optional result."""
        if address and content:
            self.host.post(address, content)

    def answer(self, answers: Mapping[int, bytes], name: int, size: int, value: int, size_ret: int) -> None:
        """Answer a `clGet...Info` query from a table."""
        if (since := LATER_QUERIES.get(name)) and (reason := since.why_absent(self.settings)):
            raise UnknownQuery(f"the device lacks the query {name:#x}: {reason}")
        content = answers.get(name)
        if content is None:
            refusal = VendorQuery if name in _VENDORS_QUERIES else UnknownQuery
            raise refusal(f"`param_name` is {name:#x}, which is no query of this call")
        if value and size < len(content):
            raise InvalidValue(f"`param_value_size` is {size}, and the answer takes {len(content)} bytes")
        self.put(value, content)
        self.put(size_ret, words(len(content)))
