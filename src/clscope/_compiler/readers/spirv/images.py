"""Image instructions, as the builtins that they stand for."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.common.layouts import TypeLayout
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, handlers
from clscope._ir.code import ImageInfo
from clscope._ir.details import ImageField, Shape
from clscope._ir.types import I32

_SIZES: dict[str, tuple[ImageField, ...]] = {
    "image1d_t": ("width",),
    "image1d_buffer_t": ("width",),
    "image1d_array_t": ("width", "depth"),
    "image2d_t": ("width", "height"),
    "image2d_array_t": ("width", "height", "depth"),
    "image3d_t": ("width", "height", "depth"),
}
# SPIR-V counts these from zero, and the API from CL_R and CL_SNORM_INT8.
_FORMATS: dict[str, tuple[ImageField, int]] = {
    "ImageQueryOrder": ("order", 0x10B0),
    "ImageQueryFormat": ("data_type", 0x10D0),
}
_SIGN_EXTEND, _ZERO_EXTEND = 0x1000, 0x2000  # bits in the mask of an instruction's image operands


def _suffix(colour: TypeLayout, image_operands: Sequence[int]) -> str:
    """Return the end of the builtin's name. Before SPIR-V 1.4, nothing says whether integers are signed."""
    if colour.scalar.is_float:
        return "f"
    mask = image_operands[0] if image_operands else 0
    return "i" if mask & _SIGN_EXTEND else "ui" if mask & _ZERO_EXTEND else "_integer"


def _read(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    (image, handles), (place, coordinates) = map(reader.typed, step.words[:2])
    shapes = [image.shape()] if step.op == "ImageRead" else [image.fields[0][1].shape(), Shape("sampler_t")]
    name = f"read_image{_suffix(step.type, step.words[2:])}"
    return reader.body.builtin(name, [*shapes, place.shape()], step.type, handles + coordinates)


def _write(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    layouts, values = zip(*map(reader.typed, step.words[:3]), strict=True)
    name = f"write_image{_suffix(layouts[2], step.words[3:])}"
    return reader.body.builtin(name, [layout.shape() for layout in layouts], step.type, sum(values, ()))


def _size(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    body, (layout, image) = reader.body, reader.typed(step.words[0])
    sizes = [
        body.one(ImageInfo, I32, image, field)
        for field in _SIZES[layout.name.replace("_depth", "")][: step.type.count]
    ]
    return tuple(body.resize(size, step.type.scalar) for size in sizes)


def _format(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    body, (field, first) = reader.body, _FORMATS[step.op]
    number = body.apply("sub", body.one(ImageInfo, I32, reader.lanes(step.words[0]), field), first)
    return (body.resize(number, step.type.scalar),)


HANDLERS = handlers({
    "ImageRead ImageSampleExplicitLod": _read,
    "ImageWrite": _write,
    "Image": lambda reader, step: reader.lanes(step.words[0])[:1],
    "ImageQuerySize ImageQuerySizeLod": _size,
    " ".join(_FORMATS): _format,
})  # fmt: skip
