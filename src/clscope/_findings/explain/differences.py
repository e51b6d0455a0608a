"""The note for a buffer that two orders leave with different contents: which elements, and by how much."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clscope._base.words import coordinates
from clscope._device.launch import BufferArgument, Launch
from clscope._findings.explain.names import NamedObject

_MOST_NAMED = 3
_NUMPY_KINDS = {"signed": "i", "unsigned": "u", "float": "f", "bool": "u"}


def differing_arguments(first: Launch, other: Launch) -> list[int]:
    """Return the arguments whose bytes differ. Of those that are one buffer, only the first is given."""
    return [
        index
        for index, each in enumerate(first.arguments)
        if isinstance(each, BufferArgument)
        and first.object_of(index) == index + 1
        and not np.array_equal(_bytes(first, index), _bytes(other, index))
    ]


def word_difference(first: Launch, other: Launch, index: int, seed: int) -> str:
    """Say how an argument differs between the `first` order and the `other`, which `seed` repeats."""
    argument = first.arguments[index]
    assert isinstance(argument, BufferArgument)
    target = NamedObject(first.program.kernel(first.kernel).objects[index], argument.size, argument)
    scalar = _scalar_of(target)
    width = scalar.itemsize if scalar else target.element_size
    ours, theirs = (_bytes(each, index)[: target.size // width * width] for each in (first, other))
    places = np.flatnonzero((ours != theirs).reshape(-1, width).any(axis=1))
    names = [target.part(int(place) * width, width) for place in places[:_MOST_NAMED]]
    more = f" and {len(places) - _MOST_NAMED:,} more" if len(places) > _MOST_NAMED else ""
    how = f"schedule {seed}"
    if other.range.local_size != first.range.local_size:
        how += f", with local size {coordinates(other.range.local_size, other.range.dimensions)},"
    text = (
        f"{how} leaves other values in {target.title} of kernel `{first.kernel}`: "
        f"{', '.join(names) or 'its last bytes'}{more}, of {len(ours) // width:,}."
    )
    if scalar and len(places):
        text += " " + _how_much(target, places, ours.view(scalar)[places], theirs.view(scalar)[places])
    return text


def _how_much(target: NamedObject, places: NDArray[Any], ours: NDArray[Any], theirs: NDArray[Any]) -> str:
    if np.array_equal(np.sort(ours), np.sort(theirs)):
        return "They are the same values in other places."
    with np.errstate(all="ignore"):
        gaps = np.abs(ours.astype(np.longdouble) - theirs.astype(np.longdouble))
    worst = int(np.argmax(gaps))  # a NaN counts as the largest
    name = target.part(int(places[worst]) * ours.itemsize, ours.itemsize)
    gap = f"{float(gaps[worst]):.3g}" if ours.dtype.kind == "f" else f"{int(gaps[worst]):,}"
    return f"The largest difference is {gap}: {name} is {theirs[worst]!s}, and was {ours[worst]!s} at first."


def _scalar_of(target: NamedObject) -> np.dtype[Any] | None:
    """Return the type of the numbers that an object is made of, if it is made of just one kind."""
    type = target.type
    while type and type.kind in ("array", "vector"):
        type = type.element
    return np.dtype(f"<{_NUMPY_KINDS[type.kind]}{type.size}") if type and type.kind in _NUMPY_KINDS else None


def _bytes(launch: Launch, index: int) -> NDArray[np.uint8]:
    argument = launch.arguments[index]
    assert isinstance(argument, BufferArgument)
    return np.frombuffer(argument.allocation.read(argument.offset, argument.size), np.uint8)
