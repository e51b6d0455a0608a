"""Puts values into words: one work-item's value, or how it varies over many."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from clscope._debugger.expressions import types
from clscope._debugger.expressions.values import Array, EvaluationScope, ItemValues, Lvalue
from clscope._ir.types import SourceType

UNDEFINED = "undefined"
UNREADABLE = "out of bounds"
_RUNS_SHOWN = 16
_SHORTEST_RUN = 8  # equal elements in a row, from which they are shown once with their number
_MOST_CHARACTERS = 1000
_FEWEST_FOR_AFFINE = 3


class Spread(NamedTuple):
    """How a value varies over work-items."""

    kind: Literal["uniform", "affine", "divergent"]
    detail: str = ""


def fetch(result: Lvalue | ItemValues, scope: EvaluationScope) -> ItemValues:
    """Return a result's value."""
    return result if isinstance(result, ItemValues) else scope.load(result)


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
        pieces = _runs(type, data, known) if type.kind == "array" else ((*each, 1) for each in parts(type))
        for suffix, part, offset, repeats in pieces:
            if sum(map(len, shown)) > _MOST_CHARACTERS or (
                type.kind == "array" and len(shown) == _RUNS_SHOWN
            ):
                shown.append("…")
                break
            text = _show(part, data[offset : offset + part.size], known[offset : offset + part.size], scope)
            text += f" <{repeats} times>" if repeats > 1 else ""
            shown.append(f"{suffix} = {text}" if type.members else text)
        return f"({', '.join(shown)})" if type.kind == "vector" else f"{{{', '.join(shown)}}}"
    if name := type.enumerators.get(int.from_bytes(data, "little")) if set(known) == {0xFF} else None:
        return name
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


def _runs(type: SourceType, data: bytes, known: bytes) -> Iterator[tuple[str, SourceType, int, int]]:
    """Yield an array's elements as `parts` does, each with how many equal ones in a row it stands for."""
    element = types.element_of(type)
    values, masks = (np.frombuffer(each, np.uint8).reshape(-1, element.size) for each in (data, known))
    rows = np.hstack([values & masks, masks])
    changes = np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1)) + 1
    for start, end in pairwise([0, *changes[: _RUNS_SHOWN + 1].tolist(), len(rows)]):
        repeats = end - start if end - start >= _SHORTEST_RUN else 1
        yield from ((f"[{n}]", element, n * element.size, repeats) for n in range(start, end, repeats))


def spread(value: ItemValues, scope: EvaluationScope) -> Spread:
    """Say how a value varies. It is affine if it has a fixed step along each dimension of the local id."""
    rows = zip(value.data, value.known, value.readable.tolist(), strict=True)
    distinct = {
        readable and hash((data & known).tobytes() + known.tobytes()) for data, known, readable in rows
    }
    if len(distinct) == 1:
        return Spread("uniform")
    if not types.is_scalar(value.type):
        return Spread("divergent", f"{len(distinct)} distinct")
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
