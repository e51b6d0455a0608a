"""The tracer's own calls on the real driver, made by a host thread that is waiting. They are not traced."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum

from clscope._base.constants import ENUMERATIONS, Status, name_of
from clscope._host.shim.protocol import HostThread
from clscope._host.shim.signatures import BY_NAME, SIGNATURES
from clscope._host.shim.wire import SCRATCH_BYTES
from clscope._tools.trace.files import decode

QUERIES = {
    ENUMERATIONS[parameter.type]: signature.name
    for signature in SIGNATURES
    for parameter in signature.parameters
    if parameter.name == "param_name" and parameter.type in ENUMERATIONS
}
_ALIGNMENT = 16


def status_name(status: int) -> str:
    return "CL_SUCCESS" if not status else name_of(status, Status) or "**UNKNOWN ENUM**"


def pack(*words: int) -> bytes:
    return struct.pack(f"={len(words)}Q", *words)


def unpack(content: bytes | bytearray) -> tuple[int, ...]:
    return struct.unpack_from(f"={len(content) // 8}Q", content)


class DriverError(Exception):
    """One of the tracer's own calls failed."""

    def __init__(self, function: str, status: int) -> None:
        super().__init__(f"{function} returned {status_name(status)} ({status})")
        self.status = status


class DriverCalls(ABC):
    """A real driver, with the queries that are built on its calls."""

    @abstractmethod
    def call(self, function: str, *args: int | bytes | bytearray) -> int:
        """Call a function and return its result, or raise `DriverError`. Leave `errcode_ret` out.

        Bytes are passed by address, and a bytearray receives what the driver writes to it.
        """

    def info(self, name: IntEnum, *subjects: int) -> bytes:
        """Return the answer to a query. Its name's type says which function to ask."""
        function, size = QUERIES[type(name)], bytearray(8)
        self.call(function, *subjects, name, 0, 0, size)
        answer = bytearray(unpack(size)[0])
        if answer:
            self.call(function, *subjects, name, len(answer), answer, 0)
        return bytes(answer)

    def number(self, name: IntEnum, *subjects: int) -> int:
        answer = bytearray(8)
        self.call(QUERIES[type(name)], *subjects, name, len(answer), answer, 0)
        return unpack(answer)[0]

    def words(self, name: IntEnum, *subjects: int) -> tuple[int, ...]:
        return unpack(self.info(name, *subjects))

    def text(self, name: IntEnum, *subjects: int) -> str:
        return decode(self.info(name, *subjects).partition(b"\0")[0])

    def listed(self, function: str, *subjects: int) -> tuple[int, ...]:
        """Return the platforms, a platform's devices of a type, or image formats: whatever a call lists."""
        count = bytearray(8)
        try:
            self.call(function, *subjects, 0, 0, count)
        except DriverError:
            return ()
        handles = bytearray(8 * unpack(count)[0])
        self.call(function, *subjects, len(handles) // 8, handles, 0)
        return unpack(handles)


class RealDriver(DriverCalls):
    """The driver below the layer, as one waiting call can use it.

    What it places in the host lasts until that call returns.
    """

    def __init__(self, host: HostThread, functions: Sequence[int], scratch: int) -> None:
        self.host, self._functions = host, functions
        self._next, self._end = scratch, scratch + SCRATCH_BYTES
        self._pages: list[tuple[int, int]] = []

    def place(self, content: bytes | bytearray) -> int:
        """Copy bytes to the host, and return their address."""
        address = self._next + -self._next % _ALIGNMENT
        if address + len(content) <= self._end:
            self._next = address + len(content)
        elif address := self.zeros(len(content) + 1):
            if isinstance(content, bytearray):  # for an answer, and new pages are zero already
                return address
        else:
            raise DriverError("mmap", Status.OUT_OF_HOST_MEMORY)
        self.host.post(address, content)
        return address

    def zeros(self, size: int) -> int:
        """Return the address of new pages in the host, or 0 if it has none to give."""
        if address := self.host.allocate(size):
            self._pages.append((address, size))
        return address

    def release(self, kept_pages: int = 0) -> None:
        while len(self._pages) > kept_pages:
            self.host.free(*self._pages.pop())

    def call(self, function: str, *args: int | bytes | bytearray) -> int:
        signature, errcode = BY_NAME[function], bytearray(4)
        if not self._functions[signature.slot]:
            raise DriverError(function, Status.INVALID_OPERATION)
        if signature.position("errcode_ret") >= 0:
            args = (*args, errcode)
        mark, pages = self._next, len(self._pages)
        words = [arg if isinstance(arg, int) else self.place(arg) for arg in args]
        result = self.host.invoke(self._functions[signature.slot], *words)
        for arg, address in zip(args, words, strict=True):
            if isinstance(arg, bytearray):
                self.host.read_into(address, memoryview(arg))
        self._next = mark
        self.release(pages)
        if status := struct.unpack_from("=i", pack(result) if signature.result == "status" else errcode)[0]:
            raise DriverError(function, status)
        return result
