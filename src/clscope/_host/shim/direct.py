"""Moves data straight between a host's memory and ours, in one copy and no round trip, where Linux allows it.

Shared pages would need a copy in the host as well, and there a bad pointer would be a crash.
"""

from __future__ import annotations

import ctypes
import errno
import struct
import sys
from array import array

_MOST_AT_ONCE = 1 << 30  # bytes
MOST_STRETCHES = 1024
_VECTOR = struct.Struct("=QQ")  # a `struct iovec`
_ONE, _NO_FLAGS = ctypes.c_ulong(1), ctypes.c_ulong(0)


class DirectCopier:
    """Copies to and from the process with this id. `is_allowed` ends once the system has refused."""

    def __init__(self, pid: int) -> None:
        self._pid, self.is_allowed = pid, bool(pid) and sys.platform == "linux"
        if self.is_allowed:
            libc = ctypes.CDLL(None, use_errno=True)
            self._functions = libc.process_vm_readv, libc.process_vm_writev

    def copy(self, address: int, ours: memoryview, *, to_host: bool) -> bool:
        """Copy one stretch, and return whether the system allows it. Raises OSError for a bad address."""
        if len(ours) <= _MOST_AT_ONCE:
            return not address >> 64 and self._move(_VECTOR.pack(address, len(ours)), _ONE, ours, to_host)
        return all(
            self.copy(address + done, ours[done : done + _MOST_AT_ONCE], to_host=to_host)
            for done in range(0, len(ours), _MOST_AT_ONCE)
        )

    def copy_stretches(self, stretches: list[int], ours: memoryview, *, to_host: bool) -> bool:
        """Copy up to `MOST_STRETCHES`, which adjoin here, and return whether all of them have been.

        Their addresses and their sizes alternate in `stretches`.
        """
        try:
            return self._move(
                array("Q", stretches).tobytes(), ctypes.c_ulong(len(stretches) // 2), ours, to_host
            )
        except (OSError, OverflowError):
            return False

    def _move(self, vectors: bytes, count: ctypes.c_ulong, ours: memoryview, to_host: bool) -> bool:
        if not self.is_allowed or not ours or ours.readonly:
            return False
        local = _VECTOR.pack(ctypes.addressof(ctypes.c_char.from_buffer(ours)), len(ours))
        moved: int = self._functions[to_host](self._pid, local, _ONE, vectors, count, _NO_FLAGS)
        if moved == len(ours):
            return True
        if moved >= 0 or ctypes.get_errno() == errno.EFAULT:
            raise OSError(errno.EFAULT, "bad address")
        self.is_allowed = ctypes.get_errno() not in (errno.EPERM, errno.ENOSYS)
        return False
