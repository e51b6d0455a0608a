"""What the host is shown in place of data that it must not count on.

Each pattern is a NaN as a float and as a double, and a large negative number as an integer, so that a result
that depends on it is plainly wrong.
"""

from __future__ import annotations

UNWRITTEN = 0xFFF5_9E37  # in memory that nothing has written
_NOT_YOURS = (0xFFFA_DEAD).to_bytes(4, "little")  # in memory that the host must not use, or not yet


def poison(address: int, size: int) -> bytearray:
    """Return poison for these bytes, in which each aligned word has the pattern."""
    content = bytearray(_NOT_YOURS[address % 4 :] + _NOT_YOURS[: address % 4]) * (size // 4 + 1)
    del content[size:]
    return content
