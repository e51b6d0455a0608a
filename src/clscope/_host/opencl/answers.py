"""The C forms of the values that calls write to the host."""

from __future__ import annotations

import struct


def uint(value: int) -> bytes:
    """Return a 32-bit integer, signed or not."""
    return struct.pack("=I", value & 0xFFFFFFFF)


def words(*values: int) -> bytes:
    """Return sizes, handles, pointers or bit fields."""
    return struct.pack(f"={len(values)}Q", *values)


def string(text: str) -> bytes:
    """Return a C string, with its closing zero."""
    return text.encode(errors="surrogateescape") + b"\0"
