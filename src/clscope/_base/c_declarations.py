"""The means to define a struct, an enum or a constant once, for both Python and C."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping
from enum import Enum
from struct import Struct
from typing import Any

_INTEGERS = {
    "u8": ctypes.c_uint8,
    "u16": ctypes.c_uint16,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
    "i8": ctypes.c_int8,
    "i64": ctypes.c_int64,
    "_Atomic u64": ctypes.c_uint64,
}
_STRUCT_CODES: dict[Any, str] = {
    ctypes.c_uint8: "B",
    ctypes.c_uint16: "H",
    ctypes.c_uint32: "I",
    ctypes.c_uint64: "Q",
    ctypes.c_int8: "b",
    ctypes.c_int64: "q",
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


def header_lines(definitions: SharedDefinitions) -> Iterator[str]:
    """Yield a header, which also makes the C compiler confirm the layout that ctypes has chosen."""
    import json  # only the build needs it

    yield f"/* Generated from {definitions.name}.py, which explains these. */"
    yield f"#define {definitions.name.upper()}_SIGNATURE {json.dumps(definitions.signature())}"
    for name, value in definitions.constants.items():
        yield f"#define {name} ({value}{'ULL' if value >= 1 << 31 else ''})"
    for enum, prefix in definitions.enums.items():
        members = ", ".join(f"{prefix}{name} = {member.value}" for name, member in enum.__members__.items())
        yield f"enum {{ {members} }};"
    for struct in definitions.structs:
        name = struct.__name__
        yield f"typedef struct {name} {{ {'; '.join(struct._fields_.declarations)}; }} {name};"
        yield f'_Static_assert(sizeof({name}) == {ctypes.sizeof(struct)}, "size");'
        for field, _ in struct._fields_:
            yield f'_Static_assert(offsetof({name}, {field}) == {getattr(struct, field).offset}, "offset");'


def packer(shared: type[SharedStruct], *, before: str = "") -> Struct:
    """Return a struct's layout for the `struct` module, which is quicker than ctypes at reading it whole.

    It covers all the fields, or those `before` one. They must be integers or arrays of them.
    """
    codes, end = "=", 0
    for name, kind, *_ in shared._fields_:
        if name == before:
            break
        element: Any = kind._type_ if issubclass(kind, ctypes.Array) else kind
        field = getattr(shared, name)
        codes += f"{field.offset - end}x{field.size // ctypes.sizeof(element)}{_STRUCT_CODES[element]}"
        end = field.offset + field.size
    return Struct(codes)
