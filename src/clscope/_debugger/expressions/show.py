"""Puts values into words: one work-item's value, or how it varies over many."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from clscope._debugger.expressions import types
from clscope._debugger.expressions.values import Array, EvaluationScope, ItemValues, Lvalue
from clscope._ir.types import SourceType

UNDEFINED = "undefined"
UNREADABLE = "out of bounds"
_ELEMENTS_SHOWN = 16
_BYTES_SHOWN = 1024
_FEWEST_FOR_AFFINE = 3


class Spread(NamedTuple):
    """How a value varies over work-items."""

    kind: Literal["uniform", "affine", "divergent"]
    detail: str = ""


def fetch(result: Lvalue | ItemValues, scope: EvaluationScope) -> ItemValues:
    """Return a result's value. Of a large one only the start is read, which is all that is ever shown."""
    if isinstance(result, ItemValues):
        return result
    start = types.array_of(types.UCHAR, min(result.type.size, _BYTES_SHOWN))
    return scope.load(result._replace(type=start))._replace(type=result.type)


def parts(type: SourceType) -> Iterator[tuple[str, SourceType, int]]:
    """Yield what to write after an expression to get each of its parts, with the part's type and offset."""
    if type.kind in ("array", "vector"):
        element = types.element_of(type)
        for index in range(type.count):
            lane = f".{'xyzw'[index]}" if type.count <= 4 else f".s{index:x}"
            yield lane if type.kind == "vector" else f"[{index}]", element, index * element.size
    for name, offset, member in type.members:
        if name:
            yield f".{name}", member, offset
        else:
            yield from ((suffix, inner, offset + start) for suffix, inner, start in parts(member))


def show(value: ItemValues, row: int, scope: EvaluationScope) -> str:
    """Return one work-item's value as C would write it."""
    if not value.readable[row]:
        return UNREADABLE
    return _show(value.type, value.data[row].tobytes(), value.known[row].tobytes(), scope)


def _show(type: SourceType, data: bytes, known: bytes, scope: EvaluationScope) -> str:
    if known and not any(known):
        return UNDEFINED
    if type.kind in ("array", "vector", "struct", "union"):
        shown: list[str] = []
        for suffix, part, offset in parts(type):
            if offset >= len(data) or (type.kind == "array" and len(shown) == _ELEMENTS_SHOWN):
                shown.append("…")
                break
            text = _show(part, data[offset : offset + part.size], known[offset : offset + part.size], scope)
            shown.append(f"{suffix} = {text}" if type.members else text)
        return f"({', '.join(shown)})" if type.kind == "vector" else f"{{{', '.join(shown)}}}"
    if len(data) < type.size:
        return "…"
    if known.count(0xFF) < len(known):
        digits = zip(data[::-1].hex(), known[::-1].hex(), strict=True)
        return f"0x{''.join(digit if mask == 'f' else '?' for digit, mask in digits)} (partly {UNDEFINED})"
    if not types.is_scalar(type):
        bits = int.from_bytes(data, "little")
        is_image = type.name.rpartition(" ")[2].startswith("image")
        return scope.name_pointer(bits, type) if is_image else f"{bits:#x}"
    number = np.frombuffer(data, types.dtype_of(type))[0]
    if type.kind == "pointer":
        return scope.name_pointer(int(number), types.element_of(type))
    return str(bool(number)).lower() if type.kind == "bool" else str(number)


def spread(value: ItemValues, scope: EvaluationScope) -> Spread:
    """Say how a value varies. It is affine if it has a fixed step along each dimension of the local id."""
    rows = np.column_stack([value.data & value.known, value.known, value.readable])
    rows[~value.readable] = 0
    if (rows == rows[0]).all():
        return Spread("uniform")
    if not types.is_scalar(value.type):
        return Spread("divergent", f"{len({row.tobytes() for row in rows})} distinct")
    good = value.defined[:, 0] & value.readable
    numbers = value.numbers[good, 0]
    notes = [f"{len(np.unique(numbers))} distinct"] if good.all() or value.type.kind == "pointer" else []
    if len(numbers) and value.type.kind != "pointer":
        ordered = np.sort(numbers)
        notes.insert(0, f"{ordered[0]!s} … {ordered[-1]!s}")
    if (
        good.all()
        and value.type.kind in ("signed", "unsigned", "pointer")
        and (steps := _steps(value, scope))
    ):
        return Spread("affine", ", ".join([*notes[:-1], steps]))
    missing = {UNREADABLE: ~value.readable, UNDEFINED: value.readable & ~good}
    notes += [f"{np.count_nonzero(items)} {why}" for why, items in missing.items() if items.any()]
    return Spread("divergent", ", ".join(notes))


def _steps(value: ItemValues, scope: EvaluationScope) -> str:
    """Describe the steps of an affine value, as `+4 per x`, or return nothing if it is not affine."""
    numbers = value.numbers[:, 0]
    change: Array = (numbers - numbers[0]).view(f"<i{numbers.itemsize}").astype(np.int64)
    ids = np.column_stack([scope.query("local_id", dimension) for dimension in range(3)]).astype(np.int64)
    ids -= ids[0]
    if len(numbers) < _FEWEST_FOR_AFFINE:
        return ""
    with np.errstate(all="ignore"):
        steps = np.rint(np.linalg.lstsq(ids, change, rcond=None)[0]).astype(np.int64)
    if (ids @ steps != change).any():
        return ""
    unit = types.element_of(value.type).size if value.type.kind == "pointer" else 1
    return ", ".join(
        f"{step / unit:+.15g} per {axis}" for axis, step in zip("xyz", steps, strict=True) if step
    )
