"""A linked program, ready to launch."""

from __future__ import annotations

from clscope._ir.module import Kernel, Module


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
