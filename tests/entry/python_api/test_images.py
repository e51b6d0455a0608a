"""Images and samplers as arguments from Python, and with them the images of OpenCL C 2.0."""

import numpy as np
import pytest

import clscope
from tests.support import ROUTES, run

OPENCL_3 = "-cl-std=CL3.0"
COPY = """kernel void k(image2d_t from, sampler_t sampler, write_only image2d_t to) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(to, at, read_imagef(from, sampler, convert_float2(at) + (float2)(1, 0.5f)));
}"""


def test_a_sampler_filters_an_array_into_another():
    source, target = np.uint8([[0, 51, 255]]), np.zeros((1, 3), np.float32)
    arguments = (
        clscope.Image(source, normalized=True),
        clscope.Sampler(filter="linear"),
        clscope.Image(target),
    )
    assert not clscope.build(COPY).launch("k", 3, None, *arguments).findings
    assert target[0].tolist() == pytest.approx([0.1, 0.6, 1])


def test_every_srgb_value_is_read_on_the_curve_and_written_back_as_it_was(engine):
    stored = np.repeat(np.arange(256, dtype=np.uint8), 4).reshape(1, 256, 4)
    linear, again = np.zeros(stored.shape, np.float32), np.zeros_like(stored)
    program = clscope.build(COPY.replace("(1, 0.5f)", "0.5f"))
    for source, target in (((stored, "sRGBA"), (linear,)), ((linear,), (again, "sBGRA"))):
        program.launch(
            "k", 256, None, clscope.Image(*source), clscope.Sampler(), clscope.Image(*target), engine=engine
        )
    assert linear[0, 188].tolist() == pytest.approx([0.502886] * 3 + [188 / 255], abs=1e-6)
    assert linear[0, 5, 0] == pytest.approx(5 / 255 / 12.92)
    assert again.tolist() == stored.tolist()


@pytest.mark.parametrize("settings", ROUTES, ids=str)
def test_a_depth_image_holds_one_float(settings):
    source = """kernel void k(image2d_array_depth_t from, sampler_t s, write_only image2d_depth_t to) {
      float depth = read_imagef(from, (int4)(1, 0, 1, 0)) + read_imagef(from, s, (float4)(1, 0.5f, 0, 0));
      write_imagef(to, (int2)(get_image_width(to) - get_image_array_size(from), 0), depth);
    }"""
    layers, target = np.float32([[[0.125, 0.375]], [[0, 0.5]]]), np.zeros((1, 3), np.uint16)
    arguments = clscope.Image(layers), clscope.Sampler(filter="linear"), clscope.Image(target)
    assert not run(source, *arguments, build_options=OPENCL_3, **settings).findings
    assert target.tolist() == [[0, round(0.75 * 65535), 0]]


@pytest.mark.parametrize(
    ("image", "complaint"),
    [
        (np.zeros((2, 2), np.float32), "needs clscope.Image"),
        (clscope.Image(np.zeros(4, np.float32)), "needs y, x"),
        (clscope.Image(np.zeros((2, 2, 3), np.float32)), "1, 2 or 4 channels"),
        (clscope.Image(np.zeros((2, 2))), "no image of the order R and float64"),
        (clscope.Image(np.zeros((2, 2), np.uint8), "RGBA"), "has 4 channel"),
        (clscope.Image(np.zeros((2, 2), np.uint8), "grey"), "is not one of R, A"),
    ],
)
def test_an_array_that_is_no_image_is_refused_with_the_reason(image, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        clscope.build(COPY).launch("k", 1, None, image, clscope.Sampler(), image)
