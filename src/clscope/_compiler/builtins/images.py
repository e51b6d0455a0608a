"""Image reads, writes and queries.

Only the texel accesses are inline, where the checks see them. The branches here depend on the sampler and the
coordinates alone, and those decide an address anyway.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial, reduce

from clscope._compiler.builtins import sampling
from clscope._compiler.builtins.call import BuiltinCall, Expansion
from clscope._compiler.builtins.image_checks import KINDS_BY_SUFFIX, check_format, check_sampler
from clscope._compiler.builtins.lane import Lane, choose, clamp
from clscope._compiler.builtins.texels import Colour, decode, encode
from clscope._ir.code import ImageInfo, LoadTexel, StoreTexel
from clscope._ir.details import ImageField
from clscope._ir.types import F16, F32, I32, I64

# Each with its number of axes, and whether a layer follows them.
_IMAGE_TYPES = {
    "image1d_t": (1, False),
    "image1d_buffer_t": (1, False),
    "image1d_array_t": (1, True),
    "image2d_t": (2, False),
    "image2d_array_t": (2, True),
    "image2d_depth_t": (2, False),
    "image2d_array_depth_t": (2, True),
    "image3d_t": (3, False),
}
_EXTENTS: tuple[ImageField, ...] = ("width", "height", "depth")


class _Image:
    """The image that a call names."""

    def __init__(self, call: BuiltinCall) -> None:
        self.code, self.pointer = call.code, call.args[0][0]
        self.axes, self.layered = _IMAGE_TYPES[call.builtin.parameters[0].scalar]

    def info(self, field: ImageField) -> Lane:
        return self.code.emit(ImageInfo, [I32], [self.pointer], field)[0]

    def extents(self) -> list[Lane]:
        return [self.info(field) for field in _EXTENTS[: self.axes]]

    def texel(self, indices: Sequence[Lane], layer: Lane | None) -> list[Lane]:
        """Return the arguments that name one pixel."""
        x, y, z, *_ = *indices, *[self.code.constant(I32, 0)] * 2
        return [self.pointer, x, y, z if layer is None else layer]

    def layer(self, coordinates: Sequence[Lane]) -> Lane | None:
        """Return the layer that a read means, which is the nearest that exists."""
        if not self.layered:
            return None
        layer = coordinates[self.axes]
        return clamp(
            (layer.apply("rint") if layer.type.is_float else layer).to(I32), 0, self.info("depth") - 1
        )

    def fetch(self, texel: Sequence[Lane], conditions: Sequence[Lane], floating: bool) -> Colour:
        """Return a pixel's colour if all the conditions hold, and otherwise the border's."""
        if conditions:
            words = [self.code.constant(I64, 0).variable() for _ in range(2)]
            with self.code.builder.when(reduce(operator.and_, conditions).operand):
                for word, loaded in zip(
                    words, self.code.emit(LoadTexel, [I64, I64], texel, None), strict=True
                ):
                    word.assign(loaded)
        else:
            words = self.code.emit(LoadTexel, [I64, I64], texel, None)
        return decode(self.info("order"), self.info("data_type"), *words, floating=floating)


def _filter(image: _Image, sampler: Lane, coordinates: Sequence[Lane]) -> Colour:
    """Sum the pixels around a point, by weight. Bit n of the loop's counter picks the side on axis n."""
    code, builder = image.code, image.code.builder
    extents, layer = image.extents(), image.layer(coordinates)
    corners = choose(sampling.is_linear(sampler), code.constant(I32, 1 << image.axes), 1)
    corner = code.constant(I32, 0).variable()
    totals = [code.constant(F32, -0.0).variable() for _ in range(4)]  # adding to -0 changes nothing
    loop, done = builder.new_block(), builder.new_block()
    builder.jump(loop)
    builder.current = loop
    taps = [sampling.tap(sampler, coordinates[n], size, corner.has(1 << n)) for n, size in enumerate(extents)]
    indices, conditions, weights = zip(*taps, strict=True)
    weight = reduce(operator.mul, weights)
    with builder.when(weight.ne(0).operand):  # a pixel that does not count need not be defined
        colour = image.fetch(image.texel(indices, layer), conditions, floating=True)
        for total, component in zip(totals, colour, strict=True):
            total.assign(total + component * weight)
    corner.assign(corner + 1)
    builder.branch((corner < corners).operand, loop, done)
    builder.current = done
    return totals


def _read(call: BuiltinCall) -> Colour:
    image, coordinates, floating = _Image(call), call.args[-1], call.result_type.is_float
    check_format(call.builtin.name, image.pointer, image.info("data_type"))
    if len(call.args) == 3:
        check_sampler(call.builtin.name, image.pointer, call.args[1][0], coordinates[: image.axes])
    if len(call.args) == 2:
        colour = image.fetch(image.texel(coordinates[: image.axes], image.layer(coordinates)), (), floating)
    elif floating and coordinates[0].type.is_float:
        colour = _filter(image, call.args[1][0], coordinates)
    else:
        locate = sampling.nearest if coordinates[0].type.is_float else sampling.address
        places = [locate(call.args[1][0], coordinates[n], size) for n, size in enumerate(image.extents())]
        indices, conditions = zip(*places, strict=True)
        colour = image.fetch(image.texel(indices, image.layer(coordinates)), conditions, floating)
    # A depth image gives only the first component.
    return [component.to(call.result_type) for component in colour[: call.builtin.result.lanes]]


def _write(call: BuiltinCall) -> Sequence[Lane]:
    image, (_, coordinates, colour) = _Image(call), call.args
    check_format(call.builtin.name, image.pointer, image.info("data_type"))
    colour = [component.to(F32) if component.type is F16 else component for component in colour]
    if len(colour) == 1:  # a depth
        colour *= 4
    texel = image.texel(coordinates[: image.axes], coordinates[image.axes] if image.layered else None)
    words = encode(image.info("order"), image.info("data_type"), colour)
    return call.code.emit(StoreTexel, (), [*texel, *words], None)


def _query(field: ImageField, call: BuiltinCall) -> Sequence[Lane]:
    return [_Image(call).info(field).to(call.result_type)]


def _dimensions(call: BuiltinCall) -> Sequence[Lane]:
    extents = _Image(call).extents()
    return extents + [call.code.constant(I32, 0)] * (call.builtin.result.lanes - len(extents))


BUILTINS: dict[str, Expansion] = {
    **{f"read_image{suffix}": _read for suffix in KINDS_BY_SUFFIX},
    **{f"write_image{suffix}": _write for suffix in KINDS_BY_SUFFIX},
    **{f"get_image_{field}": partial(_query, field) for field in _EXTENTS},
    "get_image_array_size": partial(_query, "depth"),
    "get_image_channel_order": partial(_query, "order"),
    "get_image_channel_data_type": partial(_query, "data_type"),
    "get_image_dim": _dimensions,
}
