"""The C forms of the values that calls write to the host."""

from __future__ import annotations

import struct
from collections.abc import Iterable


def uint(value: int) -> bytes:
    """Return a 32-bit integer, signed or not."""
    return struct.pack("=I", value & 0xFFFFFFFF)


def words(*values: int) -> bytes:
    """Return sizes, handles, pointers or bit fields."""
    return struct.pack(f"={len(values)}Q", *values)


def packed_version(version: tuple[int, ...]) -> bytes:
    """Return a `cl_version`, from its major and minor numbers and perhaps its patch number."""
    major, minor, patch = (*version, 0)[:3]
    return uint(major << 22 | minor << 12 | patch)


def named_versions(entries: Iterable[tuple[str, tuple[int, ...]]]) -> bytes:
    """Return an array of `cl_name_version`."""
    return b"".join(packed_version(version) + struct.pack("64s", name.encode()) for name, version in entries)


def string(text: str) -> bytes:
    """Return a C string, with its closing zero."""
    return text.encode(errors="surrogateescape") + b"\0"
