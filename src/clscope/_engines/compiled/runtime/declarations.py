"""The means to define a struct, an enum or a constant once, for both Python and C."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from enum import Enum
from typing import Any

_INTEGERS = {
    "u8": ctypes.c_uint8,
    "u16": ctypes.c_uint16,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
    "i64": ctypes.c_int64,
}


class SharedStruct(ctypes.Structure):
    """A struct that C knows by the same name. A subclass sets `_fields_` to a `CFields`."""


class CFields(list[tuple[str, Any]]):
    """The ctypes fields for some C declarations, such as `u64 width, sizes[3]` or `const u8 *bytes`.

    A type is one of the integers above or a `SharedStruct`. Python sees every pointer as an integer address.
    """

    def __init__(self, *declarations: str) -> None:
        self.declarations = declarations
        for declaration in declarations:
            first, *others = declaration.split(", ")
            type_name, _, first = first.rpartition(" ")
            for declarator in (first, *others):
                name, _, length = declarator.removesuffix("]").partition("[")
                type = ctypes.c_uint64 if name.startswith("*") else _type_named(type_name)
                self.append((name.lstrip("*"), type * int(length) if length else type))


def _type_named(name: str) -> Any:
    return _INTEGERS.get(name) or {each.__name__: each for each in SharedStruct.__subclasses__()}[name]


class SharedDefinitions:
    """All that one generated header holds. `enums` gives each enum the prefix that its members have in C."""

    def __init__(
        self,
        name: str,
        constants: Mapping[str, int],
        enums: Mapping[type[Enum], str],
        structs: tuple[Any, ...],
    ) -> None:
        self.name, self.constants, self.enums, self.structs = name, constants, enums, structs

    def signature(self) -> str:
        """Return a text that changes whenever the header does. The library holds a copy of it."""
        enums = [(name, member.value) for each in self.enums for name, member in each.__members__.items()]
        return repr((self.constants, enums, [each._fields_.declarations for each in self.structs]))
