"""Moves bulk data straight between a host's memory and ours, in one copy, where Linux allows it.

Shared pages would need a copy in the host as well, and there a bad pointer would be a crash.
"""

from __future__ import annotations

import ctypes
import sys

WORTHWHILE = 1 << 16  # bytes
_MOST_AT_ONCE = 1 << 30
_Vector = ctypes.c_uint64 * 2
_libc = ctypes.CDLL(None)


def copy(pid: int, address: int, ours: memoryview, *, to_host: bool) -> bool:
    """Return whether all was copied. If not, the socket is the way: it tells a refusal from a bad pointer."""
    if sys.platform != "linux" or not pid or ours.readonly:
        return False
    function = _libc.process_vm_writev if to_host else _libc.process_vm_readv
    start, one, no_flags = (
        ctypes.addressof(ctypes.c_char.from_buffer(ours)),
        ctypes.c_ulong(1),
        ctypes.c_ulong(0),
    )
    for done in range(0, len(ours), _MOST_AT_ONCE):
        size = min(len(ours) - done, _MOST_AT_ONCE)
        if (
            function(pid, _Vector(start + done, size), one, _Vector(address + done, size), one, no_flags)
            != size
        ):
            return False
    return True
