"""Counts the grey levels of an image, with a kernel that lacks a barrier. A GPU often gets away with it.

clscope run -- python examples/histogram.py
"""

from pathlib import Path

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = Path(__file__).with_suffix(".cl").read_text()
program = cl.Program(context, f'#line 1 "histogram.cl"\n{source}').build()  # findings then name the file

pixels = np.random.default_rng(1).integers(0, 256, 1920 * 1080, np.uint8)
counts = np.zeros(256, np.uint32)
flags = cl.mem_flags
pixel_buffer = cl.Buffer(context, flags.READ_ONLY | flags.COPY_HOST_PTR, hostbuf=pixels)
count_buffer = cl.Buffer(context, flags.READ_WRITE | flags.COPY_HOST_PTR, hostbuf=counts)

program.histogram(queue, (64 * 256,), (256,), pixel_buffer, np.uint32(pixels.size), count_buffer)
cl.enqueue_copy(queue, counts, count_buffer)
print(f"counted {counts.sum():,} of {pixels.size:,} pixels")
