"""host.py FILE [ROUNDS]: builds one of the programs beside it from a string, and launches its kernels."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
path = Path(sys.argv[1])
program = cl.Program(context, path.read_text()).build()


def filled(array):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)


def empty(size):
    return cl.Buffer(context, cl.mem_flags.READ_WRITE, size)


def three(rounds):
    init, blur, fold = program.init, program.blur, program.fold
    a, b = (filled(np.arange(1024, dtype=np.float32)) for _ in "ab")
    for step in map(np.int32, range(int(rounds))):
        init(queue, (1024,), (256,), a, step)
        blur(queue, (32, 32), (16, 16), b, a, np.int32(32), step)
        fold(queue, (1024,), (256,), a, b, step)


def loop():
    values, steps = (filled(np.zeros(128, np.uint32)) for _ in "vs")
    program.seed(queue, (128,), (32,), values)
    program.collatz(queue, (128,), (32,), steps, values)
    program.twice(queue, (128,), (32,), steps)


def img():
    """The source's red is x and its green is y. The last column of work-items writes outside the result."""
    y, x = np.mgrid[:60, :100]
    pixels = np.dstack([x, y, np.full_like(x, 200), np.full_like(x, 255)]).astype(np.uint8)
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
    source = cl.create_image(context, cl.mem_flags.COPY_HOST_PTR, format, shape=(100, 60), hostbuf=pixels)
    result = cl.create_image(context, cl.mem_flags.WRITE_ONLY, format, shape=(99, 60))
    program.invert(queue, (100, 60), (10, 10), source, result)


def wrong():
    program.particles(queue, (512,), (64,), empty(48 * 512), np.int32(512))
    program.lanes(queue, (2048,), (64,), empty(16 * 512))


{"three": three, "loop": loop, "img": img, "wrong": wrong}[path.stem](*sys.argv[2:])
queue.finish()
print("done")
