"""A linked program, ready to launch."""

from __future__ import annotations

from clscope._base import disk_cache
from clscope._ir.module import Kernel, Module, callees_first
from clscope._ir.types import Space
from clscope._ir.values import Variable


class LinkedProgram:
    """A linked module. Equal digests mean equal modules, so the digest keys the caches and the findings."""

    def __init__(self, module: Module, digest: str) -> None:
        self.module, self.digest = module, digest
        self._flat: dict[tuple[str, bool], Kernel] = {}
        self._local_bytes: dict[str, int] = {}

    def kernel(self, name: str, *, debug: bool = False) -> Kernel:
        """Return a kernel in the form that engines run. With `debug`, every variable stays in memory."""
        if (name, debug) not in self._flat:
            from clscope._compiler.passes.prepare import (
                prepare,  # a launch whose code is cached never needs this
            )

            self._flat[name, debug] = prepare(self.module, name, debug=debug)
        return self._flat[name, debug]

    def local_bytes(self, name: str) -> int:
        """Return the size of a kernel's own local variables. A cached launch reads no code for it."""
        if name not in self._local_bytes:
            self._local_bytes[name] = self._measure_local_bytes(name)
        return self._local_bytes[name]

    def _measure_local_bytes(self, name: str) -> int:
        key = f"{self.digest} {name}"
        if not (stored := disk_cache.load("local", key)):
            named = {
                operand
                for function in callees_first(self.module, name)
                for block in function.blocks
                for instruction in block
                for operand in instruction.args
                if isinstance(operand, Variable) and operand.space is Space.LOCAL
            }
            disk_cache.store("local", key, stored := b"%d" % sum(variable.size or 0 for variable in named))
        return int(stored)

    def private_bytes(self, name: str) -> int:
        """Return the size of the private variables that each work-item keeps in memory."""
        return sum(each.size or 0 for each in self.kernel(name).objects if each.space is Space.PRIVATE)
