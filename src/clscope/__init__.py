"""An OpenCL device that watches every memory access.

    program = clscope.build("kernel void twice(global int *v) { v[get_global_id(0)] *= 2; }")
    result = program.launch("twice", 64, 16, values)
    assert not result.findings, result

The names are imported when they are first used, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

from clscope._base.version import __version__

if TYPE_CHECKING:
    from clscope._base.errors import BuildError
    from clscope._entry.python_api.arguments import Local, Uninitialized
    from clscope._entry.python_api.images import Image, Sampler
    from clscope._entry.python_api.pools import CheckedPool
    from clscope._entry.python_api.program import Program, build
    from clscope._entry.python_api.results import Finding, Location, Result
    from clscope._tools.harden.harden import harden
    from clscope._tools.harden.result import Hardened

__all__ = [
    "BuildError",
    "CheckedPool",
    "Finding",
    "Hardened",
    "Image",
    "Local",
    "Location",
    "Program",
    "Result",
    "Sampler",
    "Uninitialized",
    "__version__",
    "build",
    "harden",
]

_HOMES = {
    "BuildError": "_base.errors",
    "CheckedPool": "_entry.python_api.pools",
    "Finding": "_entry.python_api.results",
    "Hardened": "_tools.harden.result",
    "Image": "_entry.python_api.images",
    "Local": "_entry.python_api.arguments",
    "Location": "_entry.python_api.results",
    "Program": "_entry.python_api.program",
    "Result": "_entry.python_api.results",
    "Sampler": "_entry.python_api.images",
    "Uninitialized": "_entry.python_api.arguments",
    "build": "_entry.python_api.program",
    "harden": "_tools.harden.harden",
}

if not TYPE_CHECKING:  # or a type checker lets any misspelt name pass

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'clscope' has no attribute {name!r}")
        return getattr(importlib.import_module(f"clscope.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
