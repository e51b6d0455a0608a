"""One host thread, as the server sees it.

The shim knows nothing of OpenCL. It sends a call's raw arguments, with a copy of the small arrays that they
point to, and then obeys requests until one tells it to return. So a simple call is one round trip, and all
logic is on this side. A request that needs no reply waits here until one that does, and goes with it.
Likewise the shim holds a call that it has been promised will succeed, and sends it with the next.

A message from the shim is a header (kind, slot, size of the body) and a body. A request is three words
(kind, address, size), followed by its data. wire.py has the layouts. The two sides take turns, so neither
buffers what it receives.

Data goes straight between host memory and its place here, by `direct` or else through the socket. Either way
the system checks the host's pointer.
"""

from __future__ import annotations

import ctypes
import os
import socket
import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Protocol

from clscope._base.c_declarations import packer
from clscope._host.shim.direct import MOST_STRETCHES, DirectCopier
from clscope._host.shim.signatures import SIGNATURES, ApiSignature
from clscope._host.shim.waiting import MessageWaiter
from clscope._host.shim.wire import (
    CALLER_ADDRESS,
    TEXT_REPLY_BYTES,
    AttachmentHeader,
    Greeting,
    MemoryState,
    MessageHeader,
    PageAccess,
    RequestHeader,
    ShimMessage,
    ShimRequest,
    read_attachments,
)

_HEADER = packer(MessageHeader)
_REQUEST = packer(RequestHeader)
_WORD = struct.Struct("=Q")
_ARGUMENTS = [
    struct.Struct("=" + "".join("q" if p.code == "i" else "Q" for p in signature.parameters))
    for signature in SIGNATURES
]
_WORDS = [struct.Struct(f"={count}Q") for count in range(4)]
# Plain integers, as every call needs them.
_HEADER_BYTES, _LABEL_BYTES = _HEADER.size, ctypes.sizeof(AttachmentHeader)
_CALL, _HELD_CALL, _BATCH_OF_CALLS = map(int, (ShimMessage.CALL, ShimMessage.HELD_CALL, ShimMessage.BATCH))
_RETURN, _WRITE = int(ShimRequest.RETURN), int(ShimRequest.WRITE)
_WORD_MASK = (1 << 64) - 1  # turns a negative number into its two's complement
_LONGEST_MESSAGE = 4096
_READS_AT_ONCE = 256
_BATCH = 1 << 16  # bytes; data up to this size is copied to go with its request
_PAGE = 4096

Bytes = bytes | bytearray | memoryview


class Disconnected(Exception):
    """The host has gone."""


class BadPointer(Exception):
    """The host gave an address that it cannot itself read or write."""

    def __init__(self, address: int, access: str) -> None:
        super().__init__(f"the host memory at {address:#x} cannot be {access}")
        self.address, self.access = address, access


class ShimClient(Protocol):
    """What serves one host process. Each of the process's threads calls it from a thread of its own."""

    def handle(self, host: HostThread, signature: ApiSignature, args: tuple[int, ...]) -> int:
        """Carry out a call and return its result."""

    def handle_held(
        self, host: HostThread, signature: ApiSignature, args: tuple[int, ...], array: bytes
    ) -> None:
        """Carry out a call that was promised, and has long returned. It has at most the one `array`."""

    def unwritable(
        self, host: HostThread, signature: ApiSignature, args: tuple[int, ...], error: BadPointer
    ) -> int:
        """Return a call's result anew, now that something that it posted could not be written."""

    def trapped(self, host: HostThread, address: int) -> None:
        """Note that the host has touched pages from `HostThread.reserve_guarded`. They are then opened."""

    def attend(self, host: HostThread) -> None:
        """Use the thread that `HostThread.start_service_thread` asked for. It ends when this returns."""

    def close(self) -> None:
        """Note that the process has ended, and make any call that is waiting give up."""


class HostThread:
    """A host thread that is waiting for requests."""

    client: ShimClient
    thread_id = 0
    has_sanitizer = False  # whether the host runs under AddressSanitizer, MemorySanitizer or Valgrind

    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._direct = connection, DirectCopier(0)
        self._is_behind = False  # whether it has been sent requests that it may not yet have carried out
        self._outgoing = bytearray()
        self._waiter, self._last_slot = MessageWaiter(connection), 0
        self._attached: dict[int, bytes] = {}
        self._caller: bytes | None = None
        self._promises = b""

    def introduce(self, greeting: Greeting, *, ids_are_ours: bool) -> None:
        """Learn which thread this is. Its ids are of use only if they mean the same in this process."""
        self.has_sanitizer = bool(greeting.has_sanitizer)
        if ids_are_ours:
            self.thread_id = greeting.thread_id
            self._direct = DirectCopier(0 if self.has_sanitizer else greeting.pid)  # it must see each copy

    def read(self, address: int, size: int) -> bytes:
        """Return what an argument points to, as it was when the call was made."""
        attached = self._attached.get(address, b"")
        if size <= len(attached):
            return attached[:size]
        parts = []
        for done in range(0, size, _BATCH):  # a wild size fails as soon as it leaves the host's memory
            parts.append(part := bytearray(min(size - done, _BATCH)))
            self.read_into(address + done, memoryview(part))
        return b"".join(parts)

    def read_into(self, address: int, destination: memoryview) -> None:
        """Copy host memory as it is now."""
        if not self._copy_directly(address, destination, to_host=False):
            self._gather_by_socket([(address, destination)])

    def read_spans(self, spans: Iterable[tuple[int, int]], destination: memoryview) -> None:
        """Copy spans of host memory, each of them small, and put them end to end."""
        remaining, at = iter(spans), 0
        while batch := list(islice(remaining, MOST_STRETCHES)):
            stretches = [number for start, end in batch for number in (start, end - start)]
            part = destination[at : at + sum(stretches[1::2])]
            if self._may_copy(len(part)) and self._direct.copy_stretches(stretches, part, to_host=False):
                at += len(part)
            else:
                self._gather_by_socket(
                    [(start, destination[at : (at := at + end - start)]) for start, end in batch]
                )

    def gather(self, pieces: Sequence[tuple[int, memoryview]]) -> None:
        """Copy each piece from its address in host memory, with few round trips."""
        self._gather_by_socket([piece for piece in pieces if not self._copy_directly(*piece, to_host=False)])

    def _gather_by_socket(self, pieces: Sequence[tuple[int, memoryview]]) -> None:
        for first in range(0, len(pieces), _READS_AT_ONCE):
            batch, unreadable = pieces[first : first + _READS_AT_ONCE], []
            for address, destination in batch:
                self._queue(ShimRequest.READ, address, len(destination))
            self._flush()
            for address, destination in batch:
                self._fill(destination)
                if any(self._take(_WORD.size)):
                    unreadable.append(address)
            self._is_behind = False
            if unreadable:
                raise BadPointer(unreadable[0], "read")

    def words(self, address: int, count: int) -> tuple[int, ...]:
        """Return an array of sizes, handles or pointers."""
        if count < len(_WORDS) and len(attached := self._attached.get(address, b"")) == 8 * count:
            return _WORDS[count].unpack(attached)
        return struct.unpack(f"={count}Q", self.read(address, 8 * count))

    def string(self, address: int) -> bytes:
        """Return the bytes up to the next zero."""
        result = bytearray()
        while True:
            self._queue(ShimRequest.PEEK, address, size := _PAGE - address % _PAGE)
            self._flush()
            page = self._take(size + _WORD.size)
            if any(page[size:]):
                raise BadPointer(address, "read")
            text, end, _ = page[:size].partition(b"\0")
            result += text
            address += len(text)
            if end:
                return bytes(result)

    def properties(self, address: int) -> list[int]:
        """Return a list of names and values, with the zero that ends it. A null pointer gives nothing."""
        result: list[int] = []
        while address:
            result += self.words(address, 1)
            if not result[-1]:
                break
            result += self.words(address + 8, 1)
            address += 16
        return result

    def post(self, address: int, content: Bytes) -> None:
        """Write to host memory before the call returns. If that fails, `ShimClient.unwritable` is told."""
        self._queue(_WRITE, address, len(content), content)

    def write(self, pieces: Iterable[tuple[int, Bytes]]) -> None:
        """Write each piece to its address in host memory, now."""
        small: list[tuple[int, Bytes]] = []
        for piece in pieces:
            address, content = piece
            if len(content) < _PAGE:
                small.append(piece)
                if len(small) == MOST_STRETCHES:
                    self._write_together(small)
                continue
            self._write_together(small)
            if not self._copy_directly(address, memoryview(content), to_host=True):
                self.post(address, content)
        self._write_together(small)
        if (self._outgoing or self._is_behind) and (address := self._ask(ShimRequest.CONFIRM)):
            raise BadPointer(address, "written")

    def _write_together(self, pieces: list[tuple[int, Bytes]]) -> None:
        """Write or post some small pieces, and empty their list."""
        if pieces and self._may_copy(0):
            stretches = [number for address, content in pieces for number in (address, len(content))]
            joined = memoryview(bytearray().join([content for _, content in pieces]))
            if self._direct.copy_stretches(stretches, joined, to_host=True):
                pieces.clear()
        for address, content in pieces:
            self.post(address, content)
        pieces.clear()

    def allocate(self, size: int) -> int:
        """Return the address of new pages in the host, or 0."""
        return self._ask(ShimRequest.ALLOCATE, 0, size)

    def reserve_guarded(self, size: int) -> int:
        """Return the address of new, closed pages, or 0. A fault in them goes to `ShimClient.trapped`."""
        return self._ask(ShimRequest.GUARD, 0, size)

    def protect(self, address: int, size: int, access: PageAccess) -> None:
        self._ask(ShimRequest.PROTECT, address, size, _WORD.pack(access))

    def mark(self, spans: Sequence[tuple[int, int]], state: MemoryState) -> None:
        """Tell the host's sanitizer, if it has one, about spans of its memory."""
        if self.has_sanitizer and spans:
            for start, end in spans:
                self._queue(ShimRequest.MARK, start, end - start, _WORD.pack(state))
            self.write(())

    def free(self, address: int, size: int) -> None:
        self._queue(ShimRequest.FREE, address, size)

    def make_handles(self, count: int) -> range:
        """Return addresses that an ICD loader accepts as this driver's objects, while the host runs."""
        first = self._ask(ShimRequest.HANDLES, 0, count)
        if not first:
            raise MemoryError
        return range(first, first + 8 * count, 8)

    def invoke(self, function: int, *args: int) -> int:
        """Call a function of the host's, which may itself call the API, and return its result as a word."""
        words = struct.pack(f"={len(args)}Q", *(arg & _WORD_MASK for arg in args))
        return self._ask(ShimRequest.INVOKE, function, len(args), words)

    def print(self, text: bytes) -> None:
        """Write to the host's standard output, after whatever the C library holds for it."""
        self._queue(ShimRequest.PRINT, 0, len(text), text)

    def start_service_thread(self) -> None:
        """Have the host start a thread for `ShimClient.attend`."""
        self._queue(ShimRequest.SERVICE, 0, 0)
        self._flush()

    def promise(self, promises: bytes) -> None:
        """Give the shim packed `CallPromise`s as the call returns. A sanitizer must see every call made."""
        if not self.has_sanitizer:
            self._promises = promises

    def revoke_promises(self, handle: int = 0) -> None:
        """Take back the lasting promises that name a handle, or else all of them."""
        self._queue(ShimRequest.REVOKE, handle, 0)

    def caller(self, *, as_a_rule: bool = False) -> tuple[str, int, int]:
        """Return where this call was made: a file, and an address in that binary or a line of that script.

        With `as_a_rule`, the thread's next calls of the same function bring the answer with them.
        """
        if self._caller is None:
            return _parse_caller(self._ask_text(ShimRequest.CALLER, as_a_rule))
        return _parse_caller(self._caller)

    def directory(self) -> str:
        """Return the host's working directory, which is empty if it has none."""
        return os.fsdecode(self._ask_text(ShimRequest.DIRECTORY))

    def receive(self) -> tuple[int, int, bytes]:
        """Return the next message's kind, its slot, and the whole of it."""
        try:
            self._waiter.wait(self._last_slot)
            message = self._socket.recv(_LONGEST_MESSAGE)
        except OSError as error:
            raise Disconnected from error
        self._is_behind = False
        if len(message) < _HEADER_BYTES:
            message += self._take(_HEADER_BYTES - len(message))
        kind, slot, size = _HEADER.unpack_from(message)
        if missing := _HEADER_BYTES + size - len(message):
            message += self._take(missing)
        return kind, slot, message

    def receive_hello(self) -> tuple[int, Greeting]:
        """Return a new connection's `ConnectionRole`, and which process has made it."""
        _, role, _ = _HEADER.unpack(self._take(_HEADER.size))
        return role, Greeting.from_buffer_copy(self._take(ctypes.sizeof(Greeting)))

    def serve(self) -> int:
        """Serve calls until the host replies to a request, and return the reply."""
        signature, args = SIGNATURES[0], tuple[int, ...]()
        while True:
            kind, slot, message = self.receive()
            if kind in (_CALL, _BATCH_OF_CALLS):
                start, result = 0 if kind == _CALL else _HEADER_BYTES, 0
                while start < len(message):
                    kind, slot, size = _HEADER.unpack_from(message, start)
                    signature, layout = SIGNATURES[slot], _ARGUMENTS[slot]
                    args = layout.unpack_from(message, body := start + _HEADER_BYTES)
                    start = body + size
                    attached = body + layout.size
                    if kind == _HELD_CALL:
                        self.client.handle_held(
                            self, signature, args, message[attached + _LABEL_BYTES : start]
                        )
                        continue
                    self._attached, self._last_slot = read_attachments(message, attached), slot
                    self._caller = self._attached.pop(CALLER_ADDRESS, None)
                    result = self.client.handle(self, signature, args)
                self.finish(result)
                continue
            self._caller = None  # a trap is in another place
            word: int = _WORD.unpack_from(message, _HEADER.size)[0]
            if kind == ShimMessage.TRAP:
                self.client.trapped(self, word)
                self.finish(0)
            elif kind == ShimMessage.FAULT:
                self.finish(self.client.unwritable(self, signature, args, BadPointer(word, "written")))
            else:
                return word

    def finish(self, result: int) -> None:
        """Let the host return from its call."""
        answer = _REQUEST.pack(_RETURN, result & _WORD_MASK, len(self._promises)) + self._promises
        if self._outgoing:
            answer = bytes(self._outgoing) + answer
            self._outgoing.clear()
        try:
            self._socket.sendall(answer)
        except OSError as error:
            raise Disconnected from error
        self._attached, self._caller, self._promises = {}, None, b""

    def _copy_directly(self, address: int, ours: memoryview, *, to_host: bool) -> bool:
        try:
            return self._may_copy(len(ours)) and self._direct.copy(address, ours, to_host=to_host)
        except OSError:
            raise BadPointer(address, "written" if to_host else "read") from None

    def _may_copy(self, size: int) -> bool:
        """Say whether to try a direct copy. A small one must not overtake earlier requests."""
        return self._direct.is_allowed and (size >= _BATCH or not (self._outgoing or self._is_behind))

    def _ask(self, request: ShimRequest, address: int = 0, size: int = 0, content: bytes = b"") -> int:
        self._queue(request, address, size, content)
        self._flush()
        return self.serve()

    def _ask_text(self, request: ShimRequest, detail: int = 0) -> bytes:
        self._queue(request, detail, 0)
        self._flush()
        self._is_behind = False
        return self._take(TEXT_REPLY_BYTES).partition(b"\0")[0]

    def _queue(self, request: int, address: int, size: int, content: Bytes = b"") -> None:
        self._outgoing += _REQUEST.pack(request, address & _WORD_MASK, size)
        if len(self._outgoing) + len(content) < _BATCH:
            self._outgoing += content
        else:
            self._flush(content)

    def _flush(self, then: Bytes = b"") -> None:
        try:
            self._socket.sendall(self._outgoing)
            if then:
                self._socket.sendall(then)
        except OSError as error:
            raise Disconnected from error
        self._outgoing.clear()
        self._is_behind = True

    def _take(self, size: int) -> bytes:
        result = bytearray(size)
        self._fill(memoryview(result))
        return bytes(result)

    def _fill(self, rest: memoryview) -> None:
        while rest:
            try:
                count = self._socket.recv_into(rest, 0, socket.MSG_WAITALL)
            except OSError as error:
                raise Disconnected from error
            if not count:
                raise Disconnected
            rest = rest[count:]


@lru_cache(1024)
def _parse_caller(text: bytes) -> tuple[str, int, int]:
    address, line, file = (os.fsdecode(text) or "0 0 ").split(" ", 2)
    return file, int(address, 16), int(line)
