"""Moves bulk data straight between a host's memory and ours, in one copy, where Linux allows it.

Shared pages would need a copy in the host as well, and there a bad pointer would be a crash.
"""

from __future__ import annotations

import ctypes
import errno
import sys

WORTHWHILE = 1 << 16  # bytes; less than this goes through the socket
_MOST_AT_ONCE = 1 << 30
_Vector = ctypes.c_uint64 * 2  # a `struct iovec`
_ONE, _NO_FLAGS = ctypes.c_ulong(1), ctypes.c_ulong(0)
_libc = ctypes.CDLL(None, use_errno=True)


def copy(pid: int, address: int, ours: memoryview, *, to_host: bool) -> bool:
    """Copy to or from a host, and return whether the system allows it. Raises OSError for a bad address."""
    if sys.platform != "linux" or not pid or ours.readonly:
        return False
    function = _libc.process_vm_writev if to_host else _libc.process_vm_readv
    start = ctypes.addressof(ctypes.c_char.from_buffer(ours))
    for done in range(0, len(ours), _MOST_AT_ONCE):
        size = min(len(ours) - done, _MOST_AT_ONCE)
        moved = function(
            pid, _Vector(start + done, size), _ONE, _Vector(address + done, size), _ONE, _NO_FLAGS
        )
        if moved < 0 and ctypes.get_errno() != errno.EFAULT:
            return False
        if moved != size:
            raise OSError(errno.EFAULT, "bad address")
    return True
