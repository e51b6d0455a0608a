"""Reads the mangled names of overloads, and turns calls of builtins into `builtin` instructions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from clscope._compiler.builtins.expand import is_builtin
from clscope._compiler.readers.common.lanes import LaneBuilder, Lanes
from clscope._compiler.readers.common.layouts import TypeLayout
from clscope._ir.code import Builtin, Printf
from clscope._ir.details import Overload, Shape
from clscope._ir.types import I32, I64, PTR, Space
from clscope._ir.values import Operand

# clang makes each kernel a wrapper around a plain function, whose name starts with this.
KERNEL_BODY = "__clang_ocl_kern_imp_"
SPACES = {0: Space.PRIVATE, 1: Space.GLOBAL, 2: Space.CONSTANT, 3: Space.LOCAL, 4: Space.GENERIC}
_SCALARS = {
    "v": "void", "b": "bool", "c": "char", "a": "char", "h": "uchar", "s": "short", "t": "ushort",
    "i": "int", "j": "uint", "l": "long", "m": "ulong", "Dh": "half", "DF16_": "half", "f": "float",
    "d": "double",
}  # fmt: skip
_NAME = re.compile(r"_ZL?(\d{1,4})")
_PIECE = re.compile(
    r"(?P<scalar>Dh|DF16_|[vbcahstijlmfd])|(?P<pointer>P)|Dv(?P<lanes>\d+)_|S(?P<again>[0-9A-Z]*)_"
    r"|(?P<qualifiers>(?:U3AS\d|[rVK])+)|(?P<atomic>U7_Atomic)|(?P<length>\d{1,4})"
)
_HANDLE = re.compile(r"ocl_(image[123]d|sampler|event)_?(array|buffer)?(?:_?(depth))?(?:_ro|_wo|_rw)?")
_CASTS = ("__to_global", "__to_local", "__to_private")  # clang does not mangle these
_HANDLES = ("sampler_t", "event_t")
_ENUMERATIONS = ("memory_order", "memory_scope")


def plain_name(symbol: str) -> str:
    """Return a function's name as its author wrote it."""
    match = _NAME.match(symbol)
    return symbol[match.end() : match.end() + int(match[1])] if match else symbol


@lru_cache(maxsize=4096)
def demangle(symbol: str) -> tuple[str, tuple[Shape, ...]] | None:
    """Return an overload's name and parameters, if they are all of types that builtins take."""
    match = _NAME.match(symbol)
    if match is None:
        return None
    place, parameters = match.end() + int(match[1]), []
    seen: list[Shape] = []
    try:
        while place < len(symbol):
            shape, place = _shape(symbol, place, seen)
            parameters.append(shape)
    except (ValueError, IndexError):
        return None
    return plain_name(symbol), tuple(shape for shape in parameters if shape != Shape("void"))


def call_builtin(
    builder: LaneBuilder, symbol: str, result: TypeLayout, arguments: Sequence[tuple[TypeLayout, Lanes]]
) -> Lanes | None:
    """Append the call of a function that the module does not define, unless it is not a builtin."""
    if symbol == "printf":
        return call_printf(builder, arguments)
    if symbol in _CASTS and len(arguments) == 1:
        return builder.builtin(symbol.removeprefix("__"), [arguments[0][0].shape()], result, arguments[0][1])
    overload = demangle(symbol)
    if overload is None or not is_builtin(overload[0]) or len(overload[1]) != len(arguments):
        return None
    name, shapes = overload
    args: list[Operand] = []
    for shape, (_, lanes) in zip(shapes, arguments, strict=True):
        is_handle = shape.scalar in _HANDLES and shape.space is None
        args += [as_handle(builder, lanes[0])] if is_handle else lanes
    if result.kind == "pointer":  # an event, in bitcode from before LLVM had a type for them
        (event,) = builder.emit(Builtin, (I64,), args, Overload(name, shapes, Shape("event_t")))
        return (builder.convert("inttoptr", event, PTR),)
    return builder.builtin(name, shapes, result, tuple(args))


def call_printf(builder: LaneBuilder, arguments: Sequence[tuple[TypeLayout, Lanes]]) -> Lanes:
    shapes = tuple(layout.shape() for layout, _ in arguments)
    args = [lane for _, lanes in arguments for lane in lanes]
    return builder.emit(Printf, (I32,), args, Overload("printf", shapes, Shape("int")))


def as_handle(builder: LaneBuilder, value: Operand) -> Operand:
    """Return a sampler or an event as an I64. Older compilers made them pointers or ints."""
    return builder.convert("ptrtoint", value, I64) if value.type is PTR else builder.resize(value, I64)


def _shape(symbol: str, place: int, seen: list[Shape]) -> tuple[Shape, int]:
    """Read one type. `seen` collects those that a later `S_` may stand for."""
    piece = _PIECE.match(symbol, place)
    if piece is None:
        raise ValueError(symbol)
    kind, place = piece.lastgroup or "", piece.end()
    text = piece[kind]
    if kind == "scalar":
        return Shape(_SCALARS[text]), place
    if kind == "again":
        return seen[int(text, 36) + 1 if text else 0], place
    if kind == "length":
        name, place = symbol[place : place + int(text)], place + int(text)
        if name in _ENUMERATIONS:
            shape = Shape("int")
        elif handle := _HANDLE.fullmatch(name):
            shape = Shape("_".join(filter(None, (*handle.groups(), "t"))))
        else:
            raise ValueError(name)
    else:
        shape, place = _shape(symbol, place, seen)
        if kind == "lanes":
            shape = shape._replace(lanes=int(text))
        elif kind == "pointer":
            if symbol[piece.end()] not in "rVK" and not symbol.startswith("U3AS", piece.end()):
                seen.append(shape)  # clang counts the private space as a qualifier, although it writes none
            shape = shape._replace(space=shape.space or Space.PRIVATE)
        elif space := re.search(r"AS(\d)", text):
            shape = shape._replace(space=SPACES.get(int(space[1]), Space.PRIVATE))
    seen.append(shape)
    return shape, place
