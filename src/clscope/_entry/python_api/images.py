"""Images and samplers, as arguments of a launch from Python."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from clscope._compiler.builtins.image_formats import DATA_TYPES, ORDERS, PIXEL_SIZES
from clscope._device import launch
from clscope._ir.details import SAMPLER_ADDRESSING, SAMPLER_FILTERS, SAMPLER_NORMALIZED
from clscope._ir.module import Parameter

_ORDER_NUMBERS = {order.name.removeprefix("CL_"): number for number, order in ORDERS.items()}
_USUAL_ORDERS = {1: "R", 2: "RG", 4: "RGBA"}  # by the number of channels
# The kind of data type, by NumPy's letter for the array's kind and by whether integers are normalized.
_KINDS = {("f", False): "float", ("i", False): "signed", ("u", False): "unsigned",
          ("f", True): "float", ("i", True): "snorm", ("u", True): "unorm"}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Image:
    """An array as an image. Its axes are the layer or z, y, x and the channel, less those that it lacks.

    `order` is a channel order such as "BGRA", and by default follows from the channels. The array's type is
    the channels'. With `normalized`, integers are read and written as floats from 0, or -1, to 1.
    """

    pixels: NDArray[Any]
    order: str | None = None
    normalized: bool = False


@dataclass(frozen=True, slots=True)
class Sampler:
    """A sampler. With `normalized`, coordinates go from 0 to 1."""

    addressing: Literal["none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"] = "clamp_to_edge"
    filter: Literal["nearest", "linear"] = "nearest"
    normalized: bool = False


def sampler_bytes(sampler: Sampler) -> bytes:
    for given, choices in ((sampler.addressing, SAMPLER_ADDRESSING), (sampler.filter, SAMPLER_FILTERS)):
        if given not in choices:
            raise ValueError(f"{given!r} is not one of {', '.join(choices)}")
    bits = SAMPLER_ADDRESSING[sampler.addressing] | SAMPLER_FILTERS[sampler.filter]
    return (bits | SAMPLER_NORMALIZED * bool(sampler.normalized)).to_bytes(8, "little")


def layout_for(parameter: Parameter, image: Image) -> launch.Image:
    """Return how an array's bytes are the pixels of an image parameter."""
    name, shape = parameter.type_name, image.pixels.shape
    axes = ["z"] * ("3d" in name or "array" in name) + ["y"] * ("1d" not in name) + ["x"]
    if len(shape) - len(axes) not in (0, 1):
        raise ValueError(
            f"the array has {len(shape)} axes; it needs {', '.join(axes)} and perhaps the channel"
        )
    extents = dict(zip(axes, shape, strict=False))
    format = _format(image, shape[-1] if len(shape) > len(axes) else 1, is_depth="_depth" in name)
    width, height, pixel = extents["x"], extents.get("y", 1), PIXEL_SIZES[format]
    return launch.Image(
        width, height, extents.get("z", 1), *format, pixel, width * pixel, width * height * pixel
    )


def _format(image: Image, channels: int, *, is_depth: bool) -> tuple[int, int]:
    name, dtype = image.order or ("DEPTH" if is_depth else _USUAL_ORDERS.get(channels)), image.pixels.dtype
    if name is None:
        raise ValueError(f"an image has 1, 2 or 4 channels, not {channels}")
    if name not in _ORDER_NUMBERS:
        raise ValueError(f"the order {name!r} is not one of {', '.join(_ORDER_NUMBERS)}")
    if is_depth and name != "DEPTH":
        raise ValueError("it needs the order 'DEPTH'")
    order = _ORDER_NUMBERS[name]
    if channels != len(ORDERS[order].stored):
        raise ValueError(
            f"the order {name} has {len(ORDERS[order].stored)} channel(s), and the array {channels}"
        )
    kind = _KINDS.get((dtype.kind, image.normalized or ORDERS[order].is_srgb or name == "DEPTH"))
    for number, each in DATA_TYPES.items():
        if (each.kind, each.size, each.packed) == (kind, dtype.itemsize, ()) and (
            order,
            number,
        ) in PIXEL_SIZES:
            return order, number
    raise ValueError(f"there is no image of the order {name} and {'normalized ' * image.normalized}{dtype}")
