"""A linked program, ready to launch."""

from __future__ import annotations

import struct

from clscope import _cache
from clscope._ir.module import Kernel, Module
from clscope._ir.types import Space

_TWO_SIZES = struct.Struct("<2Q")


class Program:
    """A linked module. Equal digests mean equal modules, so the digest keys the caches and the findings."""

    def __init__(self, module: Module, digest: str) -> None:
        self.module, self.digest = module, digest
        self._flat: dict[tuple[str, bool], Kernel] = {}

    def kernel(self, name: str, *, debug: bool = False) -> Kernel:
        """Return a kernel in the flat form that engines run. For `debug`, memory holds every variable."""
        if (name, debug) not in self._flat:
            from clscope._passes.prepare import prepare  # a launch whose code is cached never needs this

            self._flat[name, debug] = prepare(self.module, name, debug=debug)
        return self._flat[name, debug]

    def own_memory(self, name: str) -> tuple[int, ...]:
        """Return the bytes of a kernel's local and private variables. A cached launch reads no code."""
        key = f"{_cache.fingerprint('_passes')} {self.digest} {name}"
        if not (stored := _cache.load("memory", key)):
            variables, spaces = self.kernel(name).objects, (Space.LOCAL, Space.PRIVATE)
            sizes = (sum(v.size or 0 for v in variables if v.space == space) for space in spaces)
            _cache.store("memory", key, stored := _TWO_SIZES.pack(*sizes))
        return _TWO_SIZES.unpack(stored)
