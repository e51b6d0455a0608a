"""What hardening gives back."""

from __future__ import annotations

from typing import Any, NamedTuple


class Hardened(NamedTuple):
    """A hardened program.

    `source` is OpenCL C 1.2 that needs no headers or macros. `description` is what its opening comment
    holds: each kernel's arguments, as plain JSON data. `warnings` is the compiler's, for the original.
    """

    source: str
    description: dict[str, Any]
    warnings: str = ""
