"""OpenCL C's types: read from the way clang prints them, and spelled so that they hold at file scope."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from clscope._base.scalars import SCALAR_TYPES

SCALAR_SIZES = {name: scalar.size for name, scalar in SCALAR_TYPES.items()}
_ADDRESS_SIZED = ("size_t", "ptrdiff_t", "intptr_t", "uintptr_t")
_INTEGERS = {*_ADDRESS_SIZED, *(name for name, scalar in SCALAR_TYPES.items() if scalar.kind != "float")}
_SYNONYMS = {
    "unsigned char": "uchar", "unsigned short": "ushort", "unsigned int": "uint", "unsigned long": "ulong",
    "signed char": "char", "_Bool": "bool", "cl_mem_fence_flags": "uint", "__size_t": "size_t",
    "__ptrdiff_t": "ptrdiff_t", "__signed_size_t": "ptrdiff_t", "_Float16": "half", "__fp16": "half",
    "enum memory_order": "memory_order", "enum memory_scope": "memory_scope",
}  # fmt: skip
_SPACES = {f"__{space}": space for space in ("global", "local", "constant", "private", "generic")}
_QUALIFIERS = ("const", "volatile", "restrict", "__restrict", "__read_only", "__write_only", "__read_write")
_VECTOR = re.compile(r"([a-z]+)(2|3|4|8|16)")
_ATOMIC = re.compile(r"_Atomic\(([\w ]+)\)")
_OPAQUE = re.compile(r"image(1d(_buffer|_array)?|2d(_array)?(_depth)?|3d)_t|sampler_t|event_t")
_ATTRIBUTE = re.compile(r"__attribute__\(\((\w+)(?:\(([^()]*)\))?\)\)")


class UnknownType(Exception):
    """A type that the hardener does not know, such as a pipe."""


class CType(NamedTuple):
    """A type without typedefs. A vector's `name` is its lanes'; an array's space is that of its elements."""

    kind: Literal["scalar", "vector", "atomic", "record", "opaque", "pointer", "array", "function"]
    name: str = ""
    length: int | None = None
    inner: CType | None = None
    space: str = "private"
    qualifiers: frozenset[str] = frozenset()
    alias: str = ""  # a typedef that has to stay, because it changes the alignment

    @property
    def target(self) -> CType:
        """What a pointer points to, an array holds or a function returns."""
        assert self.inner
        return self.inner

    @property
    def leaf(self) -> CType:
        return self.target.leaf if self.kind == "array" else self

    @property
    def is_integer(self) -> bool:
        return self.name in _INTEGERS

    @property
    def is_signed(self) -> bool:
        return self.is_integer and not self.name.startswith(("u", "size_t"))

    @property
    def is_image(self) -> bool:
        return self.kind == "opaque" and self.name.startswith("image")

    def qualified(self, space: str | None, qualifiers: frozenset[str]) -> CType:
        if self.kind == "array":
            inner = self.target.qualified(space, qualifiers)
            return self._replace(inner=inner, space=inner.space)
        return self._replace(space=space or self.space, qualifiers=self.qualifiers | qualifiers)

    def value(self) -> CType:
        """Return the type of a copy of this object."""
        if self.kind == "array":
            return self._replace(inner=self.target.value(), space="private")
        return self._replace(space="private", qualifiers=self.qualifiers if self.is_image else frozenset())

    def pointer(self) -> CType:
        return CType("pointer", inner=self)

    def spelled(self, declarator: str = "", *, pointed_to: bool = False) -> str:
        """Return a declaration. With no space named, an object is private, and a target generic."""
        words = [] if self.space == ("generic" if pointed_to else "private") else [f"__{self.space}"]
        words += sorted(self.qualifiers - {"restrict", "__restrict"})
        if self.kind == "array" and not self.alias:
            inner = f"({declarator})" if declarator.startswith("*") else declarator
            return self.target.spelled(
                f"{inner}[{'' if self.length is None else self.length}]", pointed_to=pointed_to
            )
        if self.kind == "pointer" and not self.alias:
            return self.target.spelled("*" + " ".join([*words, declarator]), pointed_to=True)
        name = self.alias or (f"{self.name}{self.length}" if self.kind == "vector" else self.name)
        return " ".join([*words, name, declarator]).strip()

    def zero(self) -> str:
        """Return the initialiser that makes an object of this type zero."""
        return "{0}" if self.kind in ("record", "array") else "0"

    def alignment(self) -> str:
        """Return an expression for the alignment. OpenCL C 1.2 has no `alignof`."""
        if self.kind == "array" and not self.alias:
            return self.target.alignment()
        name = self.value().spelled()
        if self.kind != "record" and not self.alias:
            return f"sizeof({name})"
        return f"(sizeof(struct {{ char c; {self.value().spelled('t')}; }}) - sizeof({name}))"


def read_type(printed: str, names: Mapping[str, CType]) -> CType:
    """Read a type. `names` holds the typedefs and enums in scope."""
    lanes = [count for name, count in _ATTRIBUTE.findall(printed) if name == "ext_vector_type"]
    printed = _ATOMIC.sub(lambda found: f"atomic_{_SYNONYMS.get(found[1], found[1])}", printed)
    words = re.findall(r"[\w$]+|\S", _ATTRIBUTE.sub("", printed))
    count = next((place for place, word in enumerate(words) if word in ("*", "(", "[")), len(words))
    base = _named(" ".join(w for w in words[:count] if w not in _SPACES and w not in _QUALIFIERS), names)
    if lanes and base.kind == "scalar":
        base = base._replace(kind="vector", length=int(lanes[0]))
    return _declared(_with_qualifiers(base, words[:count]), words[count:])


def _named(name: str, names: Mapping[str, CType]) -> CType:
    if name in names:
        return names[name]
    name = _SYNONYMS.get(name, name)
    if name in SCALAR_SIZES or name in (*_ADDRESS_SIZED, "bool", "void", "memory_order", "memory_scope"):
        return CType("scalar", name)
    if (vector := _VECTOR.fullmatch(name)) and vector[1] in SCALAR_SIZES:
        return CType("vector", vector[1], int(vector[2]))
    if re.fullmatch(r"(struct|union) \S+", name):
        return CType("record", name)
    if name.startswith("atomic_") and name.removeprefix("atomic_") in (
        *SCALAR_SIZES,
        *_ADDRESS_SIZED,
        "flag",
    ):
        return CType("atomic", name)
    if _OPAQUE.fullmatch(name):
        return CType("opaque", name)
    raise UnknownType(name)


def _with_qualifiers(type: CType, words: list[str]) -> CType:
    space = next((_SPACES[word] for word in words if word in _SPACES), None)
    return type.qualified(space, frozenset(word for word in words if word in _QUALIFIERS))


def _declared(type: CType, words: list[str]) -> CType:
    """Apply an abstract declarator to a type."""
    if not words:
        return type
    if words[0] == "*":
        count = next((n for n, word in enumerate(words[1:], 1) if word in ("*", "(", "[")), len(words))
        return _declared(_with_qualifiers(type.pointer(), words[1:count]), words[count:])
    depth = 1
    end = 1
    while depth and end < len(words):
        depth += (words[end] in ("(", "[")) - (words[end] in (")", "]"))
        end += 1
    inside = words[1 : end - 1]
    rest = words[end:]
    if words[0] == "[":
        element = _declared(type, rest)
        length = next((int(word) for word in inside if word.isdigit()), None)
        return CType("array", length=length, inner=element, space=element.space)
    if words[0] != "(":
        raise UnknownType(" ".join(words))
    # An array's address space may be printed ahead of the star: `int (__local *)[2]`.
    star = next((n for n, word in enumerate(inside) if word not in _SPACES and word not in _QUALIFIERS), 0)
    if inside[star : star + 1] == ["*"]:
        return _declared(_with_qualifiers(_declared(type, rest), inside[:star]), inside[star:])
    return CType("function", inner=type)
