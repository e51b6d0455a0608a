"""A pyopencl host that saves program binaries, runs saved ones, and makes a launch worth capturing."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

SOURCE = """\
#include "factor.h"
int offset(void);
kernel void scale(global int *v) { v[get_global_id(0)] = v[get_global_id(0)] * FACTOR + offset(); }
kernel void divide(global int *v) { v[get_global_id(0)] = 1 / 0; }
kernel void overrun(global int *v) { v[get_global_id(0) + 4] = 0; }
"""
HEADER = "#define FACTOR 3\n"
LIBRARY = "int offset(void) { return 100; }\n"
CAPTURED = """\
kernel void blend(global int *out, global const int *in, local int *tile, read_only image2d_t picture,
                  sampler_t sampler, int by, global int *unwritten) {
  int me = get_local_id(0);
  tile[me] = in[me] * by + read_imagei(picture, sampler, (int2)(me, 1)).y + BIAS;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[me] = tile[3 - me];
  if (unwritten[me] == 12345) out[me] = 0;
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)


def buffer_of(array, flags=0):
    return cl.Buffer(context, flags | cl.mem_flags.COPY_HOST_PTR, hostbuf=array)


def compiled(source, headers=()):
    program = cl._cl._Program(context, source)  # below pyopencl's cache, which adds its own paths
    program.compile(b"", headers=headers)
    return program


def save_binaries():
    unit = compiled(SOURCE, [("factor.h", cl._cl._Program(context, HEADER))])
    library = cl._cl._Program.link(context, [compiled(LIBRARY)], b"-create-library")
    executable = cl._cl._Program.link(context, [unit, library], b"")
    for name, program in (("object", unit), ("library", library), ("executable", executable)):
        Path(f"{name}.bin").write_bytes(program.get_info(cl.program_info.BINARIES)[0])


def run_binaries(*paths):
    """Build one binary or link several, and then print what `scale` gives and run the faulty kernels."""
    loaded = [cl._cl._Program(context, context.devices, [Path(path).read_bytes()]) for path in paths]
    program = loaded[0].build(b"") if len(loaded) == 1 else cl._cl._Program.link(context, loaded, b"")
    for name in ("scale", "divide", "overrun"):
        values = np.arange(4, dtype=np.int32)
        buffer = buffer_of(values)
        cl.Kernel(program, name)(queue, (4,), None, buffer)
        cl.enqueue_copy(queue, values, buffer)
        if name == "scale":
            print(values.tolist())


def launch():
    program = cl._cl._Program(context, CAPTURED).build(b"-DBIAS=1000")
    values = np.arange(4, dtype=np.int32)
    pixels = np.arange(32, dtype=np.int32)
    layout = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.SIGNED_INT32)
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    picture = cl.create_image(context, flags, layout, shape=(4, 2), hostbuf=pixels)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
    unwritten = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16)
    buffers = buffer_of(values), buffer_of(values, cl.mem_flags.READ_ONLY)
    arguments = (*buffers, cl.LocalMemory(16), picture, sampler, np.int32(7), unwritten)
    cl.Kernel(program, "blend")(queue, (4,), (4,), *arguments).wait()


if __name__ == "__main__":
    actions = {"save-binaries": save_binaries, "run-binaries": run_binaries, "launch": launch}
    actions[sys.argv[1]](*sys.argv[2:])
