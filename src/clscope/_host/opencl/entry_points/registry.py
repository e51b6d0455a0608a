"""The register of entry points.

An entry point is a function named as in the specification. It takes the `ApiCall` and then the C arguments,
with each handle of an object already looked up, and without `errcode_ret`. It validates, raising `ApiError`,
and then acts. It returns the new object or pointer, if there is one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from clscope._host.opencl.objects.base import ApiObject

EntryPoint = Callable[..., ApiObject | int | None]
ENTRY_POINTS: dict[str, EntryPoint] = {}

_Function = TypeVar("_Function", bound=EntryPoint)


def entry_point(function: _Function) -> _Function:
    """Register a function as the implementation of the API call of the same name."""
    ENTRY_POINTS[function.__name__] = function
    return function
