"""Words how a replayed launch's results compare with the captured ones."""

from __future__ import annotations

from clscope._base.scalars import SCALAR_NAMES
from clscope._base.words import counted
from clscope._compiler.builtins.image_formats import DATA_TYPES
from clscope._device.launch import Image
from clscope._ir.module import Parameter
from clscope._tools.launchfile.elements import Element, element_of


def compare(
    parameter: Parameter, image: Image | None, actual: memoryview, expected: bytes, device: str
) -> str:
    """Compare value by value. NaNs are all alike, and the fourth lane of a three-lane vector is padding."""
    same = f"{counted(len(expected), 'byte')}, the same as on {device}"
    if actual == expected:
        return same
    import numpy as np

    element = _channel(image) if image else element_of(parameter)
    if element is None or len(expected) % element.size:
        element = Element("uchar")
    ours, theirs = np.frombuffer(actual, element.code), np.frombuffer(expected, element.code)
    differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    if parameter.source_type and parameter.source_type.kind == "vector" and parameter.source_type.count == 3:
        differs[3::4] = False
    places = np.flatnonzero(differs)
    if not len(places):
        return same
    first, verb = places[0], "differ" if len(places) > 1 else "differs"
    verdict = (
        f"{len(places):,} of {counted(len(ours), element.name + ' value')} {verb}; "
        f"value {first} is {ours[first]!s} here and {theirs[first]!s} on {device}"
    )
    with np.errstate(all="ignore"):
        gap = np.abs(ours[places].astype(float) - theirs[places]).max()
        scale = np.abs(theirs[np.isfinite(theirs)].astype(float)).max(initial=0)
    return f"{verdict}; the largest difference is {gap:.3g}, among values up to {scale:.3g}"


def _channel(image: Image) -> Element | None:
    data_type = DATA_TYPES[image.data_type]
    if data_type.kind == "float":
        return Element("float" if data_type.size == 4 else "half")
    signed = data_type.kind in ("signed", "snorm")
    return Element(SCALAR_NAMES["signed" if signed else "unsigned", 8 * data_type.size])
