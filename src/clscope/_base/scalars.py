"""OpenCL C's numeric scalar types."""

from __future__ import annotations

from typing import Literal, NamedTuple


class ScalarType(NamedTuple):
    """A scalar type. `size` is in bytes, and `code` is its letter for `struct` and for NumPy."""

    name: str
    kind: Literal["signed", "unsigned", "float"]
    size: int
    code: str

    @property
    def bits(self) -> int:
        return 8 * self.size


SCALAR_TYPES = {
    scalar.name: scalar
    for scalar in (
        ScalarType("char", "signed", 1, "b"),
        ScalarType("uchar", "unsigned", 1, "B"),
        ScalarType("short", "signed", 2, "h"),
        ScalarType("ushort", "unsigned", 2, "H"),
        ScalarType("int", "signed", 4, "i"),
        ScalarType("uint", "unsigned", 4, "I"),
        ScalarType("long", "signed", 8, "q"),
        ScalarType("ulong", "unsigned", 8, "Q"),
        ScalarType("half", "float", 2, "e"),
        ScalarType("float", "float", 4, "f"),
        ScalarType("double", "float", 8, "d"),
    )
}
# The name of each type, by its kind and its bits.
SCALAR_NAMES: dict[tuple[str, int], str] = {
    (each.kind, each.bits): each.name for each in SCALAR_TYPES.values()
}
