"""The results of expressions, with a row for each work-item."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from clscope._debugger.expressions.types import dtype_of
from clscope._ir.module import Definition
from clscope._ir.types import SourceType

Array = NDArray[Any]


class Lvalue(NamedTuple):
    """Memory that holds a value: a pointer for each work-item, in its integer form.

    The address is not `defined` for a work-item if it was worked out from an undefined value.
    """

    type: SourceType
    address: Array
    defined: Array | bool = True

    def part(self, type: SourceType, offset: int) -> Lvalue:
        return Lvalue(type, self.address + offset, self.defined)


class ItemValues(NamedTuple):
    """One value for each work-item.

    `data` has each work-item's bytes, and `known` has a bit set for each bit of them that is defined. A
    work-item is not `readable` if its value would have come from outside every object.
    """

    type: SourceType
    data: Array
    known: Array
    readable: Array

    @property
    def numbers(self) -> Array:
        """A column for each lane; a scalar has one."""
        return np.ascontiguousarray(self.data).view(dtype_of(self.type))[:, : self._lanes]

    @property
    def defined(self) -> Array:
        """Whether each of `numbers` is wholly defined."""
        by_lane = self.known.reshape(len(self.known), -1, dtype_of(self.type).itemsize)
        return np.asarray((by_lane[:, : self._lanes] == 0xFF).all(axis=2))

    @property
    def _lanes(self) -> int:
        return self.type.count if self.type.kind == "vector" else 1

    def part(self, type: SourceType, offset: int) -> ItemValues:
        columns = slice(offset, offset + type.size)
        return ItemValues(type, self.data[:, columns], self.known[:, columns], self.readable)


def from_numbers(type: SourceType, numbers: Array, defined: Array | bool, readable: Array) -> ItemValues:
    """Return a scalar or a vector. `numbers` and `defined` are broadcast over work-items and lanes."""
    dtype = dtype_of(type)
    data = np.zeros((len(readable), type.size // dtype.itemsize), dtype)
    known = np.full(data.shape, 0xFF, np.uint8)
    lanes = slice(type.count if type.kind == "vector" else 1)
    data[:, lanes] = numbers != 0 if type.kind == "bool" else numbers.astype(dtype)
    known[:, lanes] = np.where(defined, 0xFF, 0)
    return ItemValues(type, data.view(np.uint8), known.repeat(dtype.itemsize, axis=1), readable)


def constant(type: SourceType, number: float, items: int) -> ItemValues:
    return from_numbers(type, np.array(number), True, np.ones(items, bool))


class EvaluationScope(Protocol):
    """What an expression can see, for some work-items that are in one function.

    One that stands for any work-item of a launch has `knows_ids` false, and its ids count as undefined.
    """

    knows_ids: bool

    def __len__(self) -> int:
        """Return the number of work-items."""

    def lookup(self, name: str) -> Lvalue | ItemValues | None: ...

    def definition(self, name: str) -> Definition | None:
        """Return what a macro, an enumerator or a typedef stands for, unless a variable hides it."""

    def load(self, place: Lvalue) -> ItemValues: ...

    def query(self, name: str, dimension: int) -> Array:
        """Return what a work-item function, such as `get_local_id`, gives to each work-item."""

    def name_pointer(self, address: int, type: SourceType) -> str:
        """Say what a pointer to this type points at, as `&part[4]`."""
