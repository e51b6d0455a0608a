"""Links object code into this process.

It calls llvmlite's shared library directly. Importing `llvmlite.binding` takes four times as long as loading
that library, and a launch whose code is cached needs nothing else from it. The signatures here are those of
the llvmlite that `pyproject.toml` pins.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import sys
import threading
from collections.abc import Sequence
from ctypes import byref, c_bool, c_char_p, c_size_t, c_uint8, c_uint64, c_void_p
from functools import cache
from typing import Any, NamedTuple

import llvmlite.utils

from clscope._engines.compiled.runtime import library

_OBJECT_IMAGE, _LINKED_LIBRARY = 2, 3  # kinds of `_Input`; the library with no name is this process

_llvm = ctypes.CDLL(os.path.join(llvmlite.__path__[0], "binding", llvmlite.utils.get_library_name()))
_llvm.LLVMPY_CreateLLJITCompiler.restype = _llvm.LLVMPY_LLJIT_Link.restype = c_void_p
_llvm.LLVMPY_InitializeNativeTarget()
_llvm.LLVMPY_InitializeNativeAsmPrinter()

_library_numbers = itertools.count()
_linking = threading.RLock()  # the collector can unload some code while its thread is linking other code


class _Input(ctypes.Structure):
    _fields_ = (("kind", c_uint8), ("content", c_char_p), ("size", c_size_t))


class _Symbol(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("address", c_uint64))


class ObjectCode(NamedTuple):
    """Native code with no addresses in it, and the functions of the runtime that it calls."""

    image: bytes
    imports: Sequence[str]


class LoadedCode:
    """Linked code. The `address` of its kernel's body stays valid for as long as this lives."""

    _tracker = None

    def __init__(self, code: ObjectCode) -> None:
        inputs = (_Input * 2)(
            _Input(_OBJECT_IMAGE, code.image, len(code.image)), _Input(_LINKED_LIBRARY, b"")
        )
        symbols = [_Symbol(name.encode(), library.address_of(name)) for name in code.imports]
        imports, exports = (_Symbol * len(symbols))(*symbols), (_Symbol * 1)(_Symbol(b"body"))
        arrays = [part for array in (inputs, imports, exports) for part in (array, c_size_t(len(array)))]
        with _linking:
            name = b"kernel%d" % next(_library_numbers)
            self._tracker = _created(_llvm.LLVMPY_LLJIT_Link, _linker(), name, *arrays)
        self.address: int = exports[0].address

    def __del__(self, is_exiting: Any = sys.is_finalizing) -> None:
        if self._tracker and not is_exiting():
            with _linking:
                _llvm.LLVMPY_LLJIT_Dylib_Tracker_Dispose(self._tracker, byref(c_char_p()))


@cache
def processor() -> tuple[str, str, str]:
    """Return all that object code depends on besides its text: the compiler, the CPU and its features."""
    name, features = c_char_p(), c_char_p()
    _llvm.LLVMPY_GetHostCPUName(byref(name))
    _llvm.LLVMPY_GetHostCPUFeatures(byref(features))
    listed = sorted((features.value or b"").decode().split(","), key=lambda feature: feature[1:])
    return llvmlite.__version__, (name.value or b"").decode(), ",".join(listed)


@cache
def _linker() -> c_void_p:
    suppress_errors, use_jit_link = c_bool(False), c_bool(True)
    return _created(_llvm.LLVMPY_CreateLLJITCompiler, None, suppress_errors, use_jit_link)


def _created(function: Any, *arguments: object) -> c_void_p:
    """Call a function that returns a new object, or else gives an error through one more argument."""
    error = c_char_p()
    if not (created := function(*arguments, byref(error))):
        raise RuntimeError((error.value or b"").decode(errors="replace"))
    return c_void_p(created)
