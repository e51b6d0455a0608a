"""The output must mean the same to another compiler, and to one that optimises."""

import os

import numpy as np
import pytest

from tests.tools.harden.running import harden, ints
from tests.tools.harden.test_confinement import KERNEL, ROWS

cl = pytest.importorskip("pyopencl")

IMAGES = """
    constant sampler_t loose = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    int4 fetch(read_only image2d_t image, sampler_t sampler, int x) {
      return read_imagei(image, sampler, (int2)(x, 0));
    }
    kernel void k(global int *out, read_only image2d_t from, write_only image2d_t to, int far) {
      sampler_t copy = loose;
      out[0] = read_imagei(from, (int2)(1, 0)).x;
      out[1] = read_imagei(from, (int2)(far, 0)).x;
      out[2] = fetch(from, loose, far).x + fetch(from, copy, -far).x;
      for (int x = -1; x < 4; x++) write_imagei(to, (int2)(x, 0), (int4)(x + 5));
    }"""


@pytest.fixture(scope="module")
def queue():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"))
        try:
            (platform,) = (each for each in cl.get_platforms() if each.name == "Portable Computing Language")
        except (cl.Error, ValueError):
            pytest.skip("PoCL is not installed")
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))


def launcher(queue, hardened):
    """Return a function that runs `k` and gives its first argument and its bad accesses."""
    kernel = cl.Program(queue.context, hardened.source).build("-w", cache_dir=False).k

    def buffer(value):
        is_array = isinstance(value, np.ndarray)
        return cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value) if is_array else value

    def run(out, *others):
        report = np.zeros(hardened.report_bytes, np.uint8)
        arguments = hardened.arguments("k", *map(buffer, (out, *others)), report=(records := buffer(report)))
        kernel(queue, (1,), (1,), *arguments)
        cl.enqueue_copy(queue, out, arguments[0])
        cl.enqueue_copy(queue, report, records)
        return out.tolist(), hardened.bad_accesses(report)

    return run


def every_row():
    """One kernel for all the rows, because a build is slow."""
    cases = "".join(f"case {n}: {{ {body} }} break;\n" for n, (body, _, _) in enumerate(ROWS.values()))
    locals_first = cases.replace("local int a[2], b[2];", "")
    body = f"local int a[2], b[2]; switch (row) {{ {locals_first} }}"
    return KERNEL.format(body=body).replace("int far)", "int far, int row)")


def test_every_kind_of_access_is_confined(queue):
    run = launcher(queue, harden(every_row(), report=True))
    got = {}
    for row, name in enumerate(ROWS):
        given = ints(10, 11, 12, 13)
        out, bad = run(ints(-1, -1, -1, -1), given, given, cl.LocalMemory(16), *ints(1, 1000, row))
        got[name] = out, len(bad)
    assert got == {name: row[1:] for name, row in ROWS.items()}


def test_pixels_outside_an_image_are_neither_read_nor_written(queue):
    pixels = np.arange(1, 17, dtype=np.int32).reshape(2, 2, 4)
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.SIGNED_INT32)
    source, target = (
        cl.create_image(queue.context, cl.mem_flags.COPY_HOST_PTR, format, (2, 2), hostbuf=pixels)
        for _ in "ab"
    )
    out, bad = launcher(queue, harden(IMAGES, report=True))(ints(-1, -1, -1), source, target, np.int32(1000))
    cl.enqueue_copy(queue, pixels, target, origin=(0, 0), region=(2, 2))
    assert (out, pixels[:, :, 0].tolist()) == ([5, 0, 0], [[5, 6], [9, 13]])
    assert [(each.line, each.access, each.times) for each in bad] == [
        (8, "pixel read", 1),
        (10, "pixel write", 3),
    ]
