"""The forms that read the images `picture` and `volume`, and that write the image `canvas`.

The canvas has a pixel for each work-item, with a row for each group. All three hold unsigned integers, which
every driver reads and writes exactly.
"""

from tests.engines.differential.generator.places import index
from tests.engines.differential.generator.writer import statement

EXTENTS = {"picture": (5, 3), "volume": (3, 2, 2)}
_SAMPLERS = [
    f"CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_{mode} | CLK_FILTER_NEAREST"
    for mode in ("CLAMP", "CLAMP_TO_EDGE")
]


def _coordinates(each):
    return f"(int2)({', '.join(each)})" if len(each) == 2 else f"(int4)({', '.join(each)}, 0)"


def _uses_images(writer):
    return writer.uses_images


@statement(when=_uses_images)
def pixel_read(writer, depth):
    image = writer.choose(list(EXTENTS))
    return [f"q ^= read_imageui({image}, {_coordinates([index(writer, size) for size in EXTENTS[image]])});"]


@statement(when=_uses_images)
def sampled_read(writer, depth):
    """Read in or just outside an image, which the sampler makes correct."""
    image = writer.choose(list(EXTENTS))
    place = _coordinates([f"(int)({writer.value(1)} % {size + 2}) - 1" for size in EXTENTS[image]])
    sampler = f"const sampler_t sampler = {writer.choose(_SAMPLERS)};"
    return [f"{{ {sampler} q += read_imageui({image}, sampler, {place}); }}"]


@statement(weight=2, when=_uses_images)
def pixel_write(writer, depth):
    x, y = "me", "group"
    if writer.slips("races", 2):
        x, y = writer.choose([(index(writer, writer.width), y), (x, "0"), ("me / 2", y)])
    elif writer.slips("bounds", 2):
        x, y = writer.choose([("me + 1", y), (x, "(int)group - 1")])
    colour = writer.choose([f"(uint4)({writer.value()})", "q", f"(uint4)(7, {writer.value(1)}, id, 300)"])
    return [f"write_imageui(canvas, (int2)({x}, {y}), {colour});"]
