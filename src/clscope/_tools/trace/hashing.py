"""The Intercept Layer's hash, from `_host/shim/layer_hash.c`."""

import ctypes
from collections.abc import Callable
from functools import cache

from clscope._host.shim.library import library_path


def content_hash(content: bytes) -> int:
    return _function()(content, len(content))


def name_hash(content: bytes | None) -> int:
    """Return the half of the hash that file names have. That of a null pointer is 0."""
    return 0 if content is None else content_hash(content) & 0xFFFFFFFF


@cache
def _function() -> Callable[[bytes, int], int]:
    prototype = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_char_p, ctypes.c_size_t)
    return prototype(("clscope_hash", ctypes.CDLL(library_path("clscope-trace"))))
