"""A call in progress, and the register of entry points.

An entry point is a function named as in the specification. It takes the call and then the C arguments, with
each handle of an object already looked up, and without `errcode_ret`. It validates, raising `ApiError`, and
then acts. It returns the new object or pointer, if there is one.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from clscope._base.constants import Status
from clscope._findings.record import FindingRecord
from clscope._host.opencl.errors import ApiError, InvalidValue, VendorQuery
from clscope._host.opencl.objects import Object
from clscope._host.opencl.origins import Origin
from clscope._host.shim.protocol import Host

if TYPE_CHECKING:
    from clscope._host.opencl.entry_points.contexts import Context
    from clscope._host.opencl.process import Process

EntryPoint = Callable[..., Object | int | None]
ENTRY_POINTS: dict[str, EntryPoint] = {}

_VENDORS_QUERIES = range(0x4000, 0x4300)
_Function = TypeVar("_Function", bound=EntryPoint)
_Kind = TypeVar("_Kind", bound=Object)


def entry_point(function: _Function) -> _Function:
    ENTRY_POINTS[function.__name__] = function
    return function


class Call:
    """`messages` are for contexts' callbacks, which get them when the call ends and no lock is held."""

    __slots__ = ("host", "messages", "name", "process")

    def __init__(self, process: Process, host: Host, name: str) -> None:
        self.process, self.host, self.name = process, host, name
        self.messages: list[tuple[Context, str]] = []

    def add(self, new: _Kind) -> _Kind:
        return self.process.objects.add(self, new)

    def origin(self) -> Origin:
        """Return where the host made this call. It costs a round trip."""
        return Origin(self.name, *self.host.caller())

    def report(self, context: Context, finding: FindingRecord) -> None:
        if self.process.device.report(finding):
            self.tell(context, finding)

    def tell(self, context: Context, finding: FindingRecord) -> None:
        """Pass a finding to the context's callback, if it has one."""
        if context.notify:
            from clscope._findings.reports.as_text import render_finding

            self.messages.append((context, render_finding(finding)))

    def check_platform(self, handle: int) -> None:
        if handle and handle != self.process.platform_handle:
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
        content = answers.get(name)
        if content is None:
            refusal = VendorQuery if name in _VENDORS_QUERIES else InvalidValue
            raise refusal(f"`param_name` is {name:#x}, which is no query of this call in OpenCL 1.2")
        if value and size < len(content):
            raise InvalidValue(f"`param_value_size` is {size}, and the answer takes {len(content)} bytes")
        self.put(value, content)
        self.put(size_ret, words(len(content)))


def uint(value: int) -> bytes:
    """Return a 32-bit integer, signed or not."""
    return struct.pack("=I", value & 0xFFFFFFFF)


def words(*values: int) -> bytes:
    """Return sizes, handles, pointers or bit fields."""
    return struct.pack(f"={len(values)}Q", *values)


def string(text: str) -> bytes:
    return text.encode(errors="surrogateescape") + b"\0"
