"""Hardware watchpoints on a host thread, which show the instruction that touches a few bytes.

Linux's performance counters log each hit in memory that is shared with this process. The host gets no
signal, its system calls are not affected, and it cannot tell that it is watched. A thread has only four
watchpoints, of up to 8 bytes, and many systems allow none to an ordinary user.
"""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

PER_THREAD = 4
WIDEST = 8

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_BREAKPOINT, _SAMPLE_INSTRUCTION, _READ_OR_WRITE, _CLOSE_ON_EXEC = 5, 1, 3, 8
_ONLY_USER_CODE = 1 << 5 | 1 << 6
# The first fields of a `perf_event_attr`: its type and size, the sample's period and contents, the flags,
# and the breakpoint's type, address and length.
_ATTRIBUTES = struct.Struct("=II8xQQ8xQ4xIQQ")
_LOG_LENGTH_AT = 1024  # `data_head`, in the first of the two shared pages
_RECORD = struct.Struct("=IHHQ")  # type, flags, size and the instruction's address
_SAMPLE = 9
_FIXED_EXECUTABLE = 2
_libc = ctypes.CDLL(None, use_errno=True)


class Watchpoint:
    """A watch on up to `size` bytes from `address`, as far as alignment allows. Raises OSError if refused."""

    def __init__(self, thread_id: int, address: int, size: int) -> None:
        call = _PERF_EVENT_OPEN.get(os.uname().machine) if sys.platform == "linux" else None
        if not (call and thread_id):
            raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
        self.address = address
        length = min(address & -address, 1 << size.bit_length() - 1, WIDEST)
        fields = (1, _SAMPLE_INSTRUCTION, _ONLY_USER_CODE, _READ_OR_WRITE, address, length)
        attributes = _ATTRIBUTES.pack(_BREAKPOINT, _ATTRIBUTES.size, *fields)
        any_processor = no_group = -1
        rest = map(ctypes.c_long, (thread_id, any_processor, no_group, _CLOSE_ON_EXEC))
        if (descriptor := _libc.syscall(ctypes.c_long(call), attributes, *rest)) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        try:
            self._log = mmap.mmap(descriptor, 2 * mmap.PAGESIZE)
        finally:
            os.close(descriptor)

    def close(self) -> list[int]:
        """End the watch, and return an address inside each of the first instructions that have hit it."""
        with self._log as log:
            (length,) = struct.unpack_from("=Q", log, _LOG_LENGTH_AT)
            return list(dict.fromkeys(_hits(log[mmap.PAGESIZE : mmap.PAGESIZE + length])))


def _hits(records: bytes) -> Iterator[int]:
    # x86 stops after the instruction, and Arm before it.
    past, at = os.uname().machine == "x86_64", 0
    while at + _RECORD.size <= len(records):
        kind, _, size, instruction = _RECORD.unpack_from(records, at)
        if kind == _SAMPLE:
            yield instruction - past
        at += max(size, 8)


def code_at(thread_id: int, instruction: int) -> tuple[str, int]:
    """Return the file that an instruction is in, if any, and the address that its debug information uses."""
    bases: dict[str, int] = {}
    with suppress(OSError), open(f"/proc/{thread_id}/maps", errors="surrogateescape") as mappings:
        for line in mappings:
            span, _, _, _, _, *rest = line.rstrip("\n").split(maxsplit=5)
            start, end = (int(each, 16) for each in span.split("-"))
            base = bases.setdefault(file := "".join(rest), start)
            if start <= instruction < end and file.startswith("/"):
                with open(file, "rb") as binary:
                    is_fixed = binary.read(17)[-1] == _FIXED_EXECUTABLE
                return file, instruction - (0 if is_fixed else base)
    return "", 0
