"""Tells the device what a pyopencl memory pool hides from it."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from typing import Any

_DRIVER = "libclscope.so"


class CheckedPool:
    """A pyopencl allocator, wrapped so that clscope takes each buffer as new, and of the size asked for.

    It has the allocator's own methods too. On any other device it only passes calls on.
    """

    def __init__(self, allocator: Callable[[int], Any]) -> None:
        self._allocator = allocator
        self._driver = _loaded_driver()

    def __call__(self, size: int) -> Any:
        buffer = self._allocator(size)
        handle = getattr(buffer, "int_ptr", 0)  # there is none for no bytes, nor for shared virtual memory
        if self._driver and handle and _is_drivers(self._driver, handle):
            self._driver.clMarkBufferFreshCLSCOPE(ctypes.c_void_p(handle), ctypes.c_size_t(size))
        return buffer

    allocate = __call__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._allocator, name)


def _loaded_driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(_DRIVER, os.RTLD_NOLOAD)
    except OSError:
        return None


def _is_drivers(driver: ctypes.CDLL, handle: int) -> bool:
    """Say whether a handle is the driver's. It points to a dispatch table, which has this call first."""
    table = ctypes.c_void_p.from_address(handle).value or 0
    first_call = ctypes.c_void_p.from_address(table).value
    return first_call == ctypes.cast(driver.clGetPlatformIDs, ctypes.c_void_p).value
