"""Image formats and samplers, against the specification's formulas."""

import itertools
import math

import numpy as np
import pytest

from clscope._compiler.builtins.image_formats import DATA_TYPES, ORDERS, PIXEL_SIZES
from clscope._device.launch import BufferArgument, Image
from clscope._device.memory import Allocation
from tests.support import build, run

NUMBERS = {entry.name[3:]: number for number, entry in (ORDERS | DATA_TYPES).items()}
ADDRESSING = {"edge": 2, "border": 4, "repeat": 6, "mirror": 8}
NORMALIZED, NEAREST, LINEAR = 1, 0x10, 0x20


def image(pixels, order="RGBA", data_type="FLOAT"):
    """Make an image from an array indexed by z or layer, y, x and channel."""
    depth, height, width, _ = pixels.shape
    numbers = NUMBERS[order], NUMBERS[data_type]
    allocation, size = Allocation(pixels.nbytes, track_definedness=True), PIXEL_SIZES[numbers]
    allocation.write(0, pixels.tobytes())
    layout = Image(width, height, depth, *numbers, size, size * width, size * width * height)
    return BufferArgument(allocation, 0, pixels.nbytes, image=layout)


@pytest.fixture(scope="module")
def one_pixel():
    template = """
        kernel void read_{0}(read_only image2d_t im, global {1}4 *c) {{ *c = read_image{0}(im, (int2)0); }}
        kernel void write_{0}(write_only image2d_t im, global {1}4 *c) {{ write_image{0}(im, (int2)0, *c); }}
    """
    return build("".join(template.format(*pair) for pair in (("f", "float"), ("i", "int"), ("ui", "uint"))))


WRITTEN = [0.5, -0.25, 1.5, 0.2]
FORMATS = [  # order, data type, a channel's type, the colour written, what is stored, the colour read back
    ("RGBA", "UNORM_INT8", "u1", WRITTEN, [128, 0, 255, 51], [128 / 255, 0, 1, 0.2]),
    ("BGRA", "SNORM_INT8", "i1", WRITTEN, [127, -32, 64, 25], [64 / 127, -32 / 127, 1, 25 / 127]),
    ("ARGB", "UNORM_INT8", "u1", [math.nan, 0, 1, 0.2], [51, 0, 0, 255], [0, 0, 1, 0.2]),
    ("RG", "SNORM_INT16", "i2", [-9.0, 1, 0, 0], [-32768, 32767], [-1, 1, 0, 1]),
    ("RA", "UNORM_INT16", "u2", WRITTEN, [32768, 13107], [32768 / 65535, 0, 0, 0.2]),
    ("A", "FLOAT", "f4", WRITTEN, [0.2], [0, 0, 0, 0.2]),
    ("INTENSITY", "HALF_FLOAT", "f2", WRITTEN, [0.5], [0.5] * 4),
    ("LUMINANCE", "FLOAT", "f4", WRITTEN, [0.5], [0.5, 0.5, 0.5, 1]),
    ("ABGR", "UNORM_INT8", "u1", WRITTEN, [51, 255, 0, 128], [128 / 255, 0, 1, 0.2]),
    ("RGB", "UNORM_SHORT_565", "u2", WRITTEN, [16 << 11 | 31], [16 / 31, 0, 1, 1]),
    ("RGB", "UNORM_SHORT_555", "u2", WRITTEN, [16 << 10 | 31], [16 / 31, 0, 1, 1]),
    ("RGB", "UNORM_INT_101010", "u4", WRITTEN, [512 << 20 | 1023], [512 / 1023, 0, 1, 1]),
    ("RGBA", "SIGNED_INT8", "i1", [-200, 200, -3, 4], [-128, 127, -3, 4], [-128, 127, -3, 4]),
    ("R", "SIGNED_INT16", "i2", [-70000, 1, 2, 3], [-32768], [-32768, 0, 0, 1]),
    ("RGBA", "SIGNED_INT32", "i4", [-70000, 1, 2, -3], [-70000, 1, 2, -3], [-70000, 1, 2, -3]),
    ("BGRA", "UNSIGNED_INT8", "u1", [2**31, 1, 2, 3], [2, 1, 255, 3], [255, 1, 2, 3]),
    ("RG", "UNSIGNED_INT16", "u2", [70000, 40000, 2, 3], [65535, 40000], [65535, 40000, 0, 1]),
    ("R", "UNSIGNED_INT32", "u4", [2**32 - 1, 1, 2, 3], [2**32 - 1], [2**32 - 1, 0, 0, 1]),
]


@pytest.mark.parametrize("row", FORMATS, ids=lambda row: f"{row[0]}-{row[1]}")
def test_colours_are_stored_and_read_as_the_format_says(row, one_pixel, engine):
    order, data_type, channel, written, stored, read = row
    suffix, dtype = {"SIGNED": ("i", "i4"), "UNSIGNED": ("ui", "u4")}.get(
        data_type.split("_")[0], ("f", "f4")
    )
    target = image(np.zeros((1, 1, 1, len(stored)), channel), order, data_type)
    colour = np.array(written, dtype)
    for kernel in ("write", "read"):
        assert not run(one_pixel, target, colour, kernel=f"{kernel}_{suffix}", engine=engine).findings
    assert bytes(target.allocation.read(0, target.size)) == np.array(stored, channel).tobytes()
    assert colour.tolist() == pytest.approx(read, rel=1e-7)


def taps(s, size, mode, normalized, linear):
    """Return the (index, weight) pairs for one axis. The border's index is None."""
    s = {"repeat": s % 1, "mirror": abs(s - 2 * round(s / 2))}.get(mode, s)
    u = (s * size if normalized else s) - 0.5 * linear
    first = math.floor(u)
    pairs = [(first, first + 1 - u), (first + 1, u - first)] if linear else [(first, 1)]
    if mode == "border":
        return [(index if 0 <= index < size else None, weight) for index, weight in pairs]
    return [(i % size if mode == "repeat" else min(max(i, 0), size - 1), weight) for i, weight in pairs]


def sampled(pixels, point, axes, *sampler):
    sizes = pixels.shape[2::-1]
    each_axis = [taps(point[axis], sizes[axis], *sampler) if axis < axes else [(0, 1)] for axis in range(3)]
    if axes < 3:
        each_axis[2] = [(min(max(round(point[axes]), 0), sizes[2] - 1), 1)]
    total = np.zeros(4)
    for (x, a), (y, b), (z, c) in itertools.product(*each_axis):
        total += 0 if None in (x, y, z) else pixels[z, y, x] * a * b * c
    return total


@pytest.mark.parametrize(
    ("type", "shape", "axes", "lanes"),
    [
        ("image1d_t", (1, 1, 5), 1, "x"),
        ("image1d_array_t", (3, 1, 5), 1, "xy"),
        ("image2d_t", (1, 3, 5), 2, "xy"),
        ("image2d_array_t", (2, 3, 5), 2, "xyzw"),
        ("image3d_t", (2, 3, 5), 3, "xyzw"),
    ],
)
def test_every_sampler_reads_the_pixels_that_the_formulas_name(type, shape, axes, lanes, engine):
    program = build(f"""kernel void k({type} im, sampler_t sampler, global float4 *at, global float4 *out) {{
        out[get_global_id(0)] = read_imagef(im, sampler, at[get_global_id(0)].{lanes}); }}""")
    generator = np.random.default_rng(0)
    pixels = generator.random((*shape, 4), np.float32)
    for mode, normalized, linear in itertools.product(ADDRESSING, (True, False), (True, False)):
        if normalized or mode in ("edge", "border"):
            points = np.float32(generator.integers(-12, 28, (16, 4)) / (16 if normalized else 4))
            sampler = ADDRESSING[mode] | NORMALIZED * normalized | (LINEAR if linear else NEAREST)
            out = np.zeros_like(points)
            ran = run(
                program, image(pixels), sampler.to_bytes(8, "little"), points, out, size=16, engine=engine
            )
            assert not ran.findings
            expected = [sampled(pixels, point, axes, mode, normalized, linear) for point in points.tolist()]
            np.testing.assert_allclose(out, expected, atol=1e-6, err_msg=f"{mode} {normalized=} {linear=}")


def test_the_border_is_opaque_only_where_the_format_has_no_alpha(engine):
    source = """
        constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        kernel void k(image2d_t red, image2d_t alpha, global int4 *out) {
            out[0] = read_imagei(red, border, (int2)(-1, 0));
            out[1] = read_imagei(alpha, border, (int2)(0, 1));
            out[2] = read_imagei(alpha, border, (float2)0.5f); }"""
    images = [image(np.full((1, 1, 1, 1), 9, np.int8), order, "SIGNED_INT8") for order in "RA"]
    out = np.full((3, 4), -1, np.int32)
    assert not run(source, *images, out, engine=engine).findings
    assert out.tolist() == [[0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 0, 9]]


def test_queries_describe_the_image(engine):
    source = """kernel void k(image3d_t volume, image2d_array_t layers, global int4 *out) {
        out[0] = get_image_dim(volume);
        out[1] = (int4)(get_image_dim(layers), (int)get_image_array_size(layers), get_image_depth(volume));
        out[2] = (int4)(get_image_width(layers), get_image_height(volume),
                        get_image_channel_order(volume) == CLK_RG,
                        get_image_channel_data_type(layers) == CLK_FLOAT); }"""
    images = [image(np.zeros((*shape, 2), np.float32), "RG") for shape in ((2, 3, 4), (5, 6, 7))]
    out = np.zeros((3, 4), np.int32)
    run(source, *images, out, engine=engine)
    assert out.tolist() == [[4, 3, 2, 0], [7, 6, 5, 2], [7, 3, 1, 1]]
