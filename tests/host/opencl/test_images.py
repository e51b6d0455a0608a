"""Images that share memory with a buffer or with another image, and the formats of OpenCL 2.0."""

import ctypes
import struct

from tests.host.opencl.binding import NO_EVENTS, Scene, cl, ints, outcome
from tests.host.opencl.hosting import passes


@passes
def test_an_image_lies_in_its_buffer_at_the_row_pitch():
    s = Scene()
    buffer = s.buffer(ints(1, 2, -1, 3, 4, -1))
    image = s.image(cl.MEM_OBJECT_IMAGE2D, 2, 2, pitches=(12, 0), buffer=buffer)
    cl.EnqueueReadImage(s.queue, image, True, [0] * 3, [2, 2, 1], 0, 0, out := ints(0, 0, 0, 0), *NO_EVENTS)
    assert out == ints(1, 2, 3, 4)
    s.program = s.source("kernel void k(write_only image2d_t to) { write_imageui(to, 1, 9); }")
    cl.BuildProgram(s.program, 0, None, None, None, None)
    s.launch("k", image, size=1)
    assert s.read(buffer, 6) == [1, 2, -1, 3, 0x09090909, -1]
    too_high = outcome(lambda: s.image(cl.MEM_OBJECT_IMAGE2D, 2, 3, pitches=(12, 0), buffer=buffer))
    assert too_high == "INVALID_IMAGE_DESCRIPTOR"


@passes
def test_an_srgb_view_shares_the_pixels_of_a_linear_image():
    s = Scene()
    linear = s.image(cl.MEM_OBJECT_IMAGE2D, 1, 1, form=(cl.RGBA, cl.UNORM_INT8))
    view = s.image(cl.MEM_OBJECT_IMAGE2D, 1, 1, form=(cl.sRGBA, cl.UNORM_INT8), buffer=linear)
    cl.EnqueueFillImage(s.queue, view, struct.pack("=4f", 0.5, -1, 2, 0.5), [0] * 3, [1] * 3, *NO_EVENTS)
    cl.EnqueueReadImage(s.queue, linear, True, [0] * 3, [1] * 3, 0, 0, out := bytearray(4), *NO_EVENTS)
    assert list(out) == [188, 0, 255, 128]
    swapped = outcome(
        lambda: s.image(cl.MEM_OBJECT_IMAGE2D, 1, 1, form=(cl.sBGRA, cl.UNORM_INT8), buffer=linear)
    )
    assert swapped == "INVALID_IMAGE_FORMAT_DESCRIPTOR"


@passes
def test_only_two_dimensional_images_hold_depths():
    s = Scene()

    def formats(flags, image_type):
        found, count = (ctypes.c_uint32 * 512)(), ctypes.c_uint32()
        cl.GetSupportedImageFormats(s.context, flags, image_type, 256, found, ctypes.byref(count))
        return list(zip(found[::2], found[1::2], strict=True))[: count.value]

    depth = (cl.DEPTH, cl.FLOAT)
    assert depth in formats(cl.MEM_KERNEL_READ_AND_WRITE, cl.MEM_OBJECT_IMAGE2D)
    assert depth not in formats(0, cl.MEM_OBJECT_IMAGE3D)
    assert outcome(lambda: s.image(cl.MEM_OBJECT_IMAGE1D, 2, form=depth)) == "IMAGE_FORMAT_NOT_SUPPORTED"
    s.program = s.source("kernel void k(image2d_depth_t from) {}")
    cl.BuildProgram(s.program, 0, None, None, None, None)
    assert outcome(s.kernel, "k", s.image(cl.MEM_OBJECT_IMAGE2D, 1, 1)) == "INVALID_MEM_OBJECT"
    s.kernel("k", s.image(cl.MEM_OBJECT_IMAGE2D, 1, 1, form=depth))
