"""Which uses of images and samplers are findings."""

import numpy as np
import pytest

from clscope._device.launch import Image
from tests.findings.kinds import buffer
from tests.support import ROUTES, run

RGBA, UNORM_INT8, SIGNED_INT8, UNSIGNED_INT8 = 0x10B5, 0x10D2, 0x10D7, 0x10DA
HEAD = """const sampler_t plain = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST,
  linear = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, repeating = CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST,
  tiled = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
kernel void k(global float *v, image2d_t unorm, image2d_t ints, image2d_t uints, write_only image2d_t out) {
"""
LINES = {
    "*v = read_imagef(unorm, (int2)0).x;": None,
    "*v = read_imagei(ints, (int2)0).x + read_imageui(uints, (int2)0).x;": None,
    "*v = read_imagef(uints, (int2)0).x;": "image-format",
    "*v = read_imagei(unorm, plain, (int2)0).x;": "image-format",
    "*v = read_imageui(ints, plain, (float2)0).x;": "image-format",
    "write_imagef(out, (int2)0, 0);": None,
    "write_imageui(out, (int2)0, 0);": "image-format",
    "if (get_image_channel_data_type(out) == CLK_SIGNED_INT8) write_imagei(out, (int2)0, 0);": None,
    "*v = read_imagef(unorm, linear, (float2)0).x + read_imagef(unorm, plain, (int2)0).x;": None,
    "*v = read_imagef(unorm, tiled, (float2)0).x + read_imagei(ints, tiled, (float2)0).x;": None,
    "*v = read_imagef(unorm, linear, (int2)0).x;": "image-sampler",
    "*v = read_imagef(unorm, tiled, (int2)0).x;": "image-sampler",
    "*v = read_imagef(unorm, repeating, (float2)0).x;": "image-sampler",
    "*v = read_imageui(uints, linear, (float2)0).x;": "image-sampler",
    "*v = read_imagef(unorm, plain, (float2)(0, INFINITY)).x;": "builtin-domain",
}
COPY = "write_imagef(to, (int2)0, read_imagef(from, (int2)0));"


def image(data_type=UNORM_INT8):
    return buffer(16, image=Image(2, 2, 1, RGBA, data_type, 4, 8, 16))


@pytest.mark.parametrize("settings", ROUTES, ids=str)
def test_a_function_must_suit_the_format_and_a_sampler_the_call(settings):
    images = map(image, (UNORM_INT8, SIGNED_INT8, UNSIGNED_INT8, UNORM_INT8))
    ran = run(HEAD + "\n".join(LINES) + "}", np.zeros(1, np.float32), *images, **settings)
    found = [(each.locations[0].source.rstrip("}"), each.kind) for each in ran.findings + ran.summary.hazards]
    assert sorted(found) == sorted((line, kind) for line, kind in LINES.items() if kind)


@pytest.mark.parametrize(
    ("parameters", "body", "kinds"),
    [
        ("image2d_t from, write_only image2d_t to", COPY, ["image-alias"]),
        ("image2d_t from, write_only image2d_t to", "write_imagef(to, (int2)0, 0);", []),
        ("image2d_t from, image2d_t to", "read_imagef(to, (int2)0) + read_imagef(from, (int2)0);", []),
    ],
)
def test_one_image_is_not_both_source_and_target(parameters, body, kinds, engine):
    assert run(f"kernel void k({parameters}) {{ {body} }}", *[image()] * 2, engine=engine).kinds == kinds


@pytest.mark.parametrize(("writes", "kinds"), [(1, ["image-alias"]), (0, [])])
def test_an_image_is_not_read_while_its_buffer_is_written(writes, kinds, engine):
    source = """kernel void k(image2d_t from, global float *to, int writes) {
      float x = read_imagef(from, (int2)0).x + to[1];
      if (writes) to[0] = x;
    }"""
    picture = image()
    assert run(source, picture, picture._replace(image=None), writes, engine=engine).kinds == kinds


WRITE, READ = "write_imagef(both, (int2)(i, 0), 1);", "v[i] = read_imagef(both, (int2)({}, 0)).x;"
OWN_FENCE = "atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);"
IMAGE_BARRIER = "work_group_barrier(CLK_IMAGE_MEM_FENCE);"


@pytest.mark.parametrize("settings", ROUTES, ids=str)
@pytest.mark.parametrize(
    ("body", "local", "kinds"),
    [
        (READ.format("i") + WRITE, 2, []),
        (WRITE + READ.format("i"), 2, ["image-fence"]),
        (WRITE + OWN_FENCE + READ.format("i"), 2, []),
        (WRITE + OWN_FENCE + READ.format("1 - i"), 2, ["read-write"]),
        (WRITE + IMAGE_BARRIER + READ.format("1 - i") + READ.format("i"), 2, []),
        (WRITE + IMAGE_BARRIER + READ.format("1 - i"), 1, ["read-write"]),
        (WRITE + "barrier(CLK_GLOBAL_MEM_FENCE);" + READ.format("1 - i"), 2, ["read-write"]),
        ("v[1 - i] = 7;" + IMAGE_BARRIER + READ.format("i"), 2, ["write-write"]),
    ],
)
def test_only_an_image_fence_orders_the_pixels_of_a_read_write_image(body, local, kinds, settings):
    source = (
        f"kernel void k(read_write image2d_t both, global float *v) {{ int i = get_global_id(0); {body} }}"
    )
    values = np.zeros(2, np.float32)
    ran = run(source, image(), values, size=2, local=local, build_options="-cl-std=CL3.0", **settings)
    assert ran.kinds == kinds
    assert kinds or values.tolist() == [body.startswith(WRITE)] * 2
