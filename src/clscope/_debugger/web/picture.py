"""An image's pixels as colours, for the page to paint."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from clscope._compiler.builtins.image_formats import DATA_TYPES, ORDERS
from clscope._debugger.expressions.values import Array
from clscope._device.launch import Image
from clscope._engines.compiled.stepping.memory import Planes

LONGEST_SIDE = 4096
_SAMPLED_SIDE = 256
_LETTERS = {"snorm": "i", "signed": "i", "unorm": "u", "unsigned": "u", "float": "f"}


class Region(NamedTuple):
    """Every `step`th pixel of a rectangle in one slice: `columns` by `rows` of them, from (x, y)."""

    x: int
    y: int
    z: int
    columns: int
    rows: int
    step: int


def format_of(image: Image) -> str:
    return f"{ORDERS[image.order].name}, {DATA_TYPES[image.data_type].name}"


def shades_of(image: Image, planes: Planes, z: int) -> tuple[float, float]:
    """Return the values that are painted as none and as all of a colour.

    A normalised type has its own range. Integers, and floats outside 0 to 1, are spread over what is there.
    """
    stored = DATA_TYPES[image.data_type]
    if stored.kind in ("unorm", "snorm"):
        return -1.0 if stored.kind == "snorm" else 0.0, 1.0
    step = -(-max(image.width, image.height) // _SAMPLED_SIDE)
    colours, defined = _colours(image, planes, Region(0, 0, z, _SAMPLED_SIDE, _SAMPLED_SIDE, step))
    values = colours[defined]
    values = values[np.isfinite(values)]
    return float(values.min(initial=0)), float(values.max(initial=1))


def paint(image: Image, planes: Planes, region: Region) -> bytes:
    """Return a region as bytes of red, green, blue and alpha. Only undefined pixels are transparent."""
    low, high = shades_of(image, planes, region.z)
    colours, defined = _colours(image, planes, region)
    with np.errstate(all="ignore"):
        shades = np.nan_to_num((colours - low) / (high - low)).clip(0, 1)
    return bytes(np.rint(np.dstack([shades, defined]) * 255).astype(np.uint8))


def _colours(image: Image, planes: Planes, region: Region) -> tuple[Array, Array]:
    """Return each pixel's red, green and blue, and whether it is defined. One channel makes a grey."""
    data = _pixels(image, planes.data, region)
    defined = np.ones(data.shape[:2], bool)
    if planes.known is not None:
        defined = np.asarray((_pixels(image, planes.known, region) == 0xFF).all(axis=2))
    stored, order = DATA_TYPES[image.data_type], ORDERS[image.order]
    raw = data.view(f"<{_LETTERS[stored.kind]}{stored.size}")
    if stored.packed:
        shifts = np.cumsum([0, *stored.packed[:0:-1]])[::-1]
        masks = (1 << np.array(stored.packed)) - 1
        channels = (raw >> shifts & masks) / masks
    else:
        with np.errstate(all="ignore"):
            channels = raw / (np.iinfo(raw.dtype).max if stored.kind in ("unorm", "snorm") else 1.0)
    names = order.stored * 3 if len(order.stored) == 1 else order.read[:3]
    black = np.zeros(defined.shape)
    colours = [channels[..., order.stored.index(name)] if name in order.stored else black for name in names]
    return np.dstack(colours), defined


def _pixels(image: Image, plane: Array, region: Region) -> Array:
    """Return the bytes of a region's pixels, by row and column. What is outside the image is left out."""
    shape = image.height, image.width, image.pixel_size
    strides = image.row_pitch, image.pixel_size, 1
    rows = np.ndarray(shape, np.uint8, plane[0], region.z * image.slice_pitch, strides)
    return rows[region.y :: region.step, region.x :: region.step][: region.rows, : region.columns].copy()
