"""Clears 16 bytes of a buffer of 16 floats."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

sample = cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=np.arange(16, dtype=np.uint8))
bins = cl.Buffer(context, FLAGS.READ_WRITE, 64)
cl.enqueue_fill_buffer(queue, bins, np.float32(0), 0, 16)
build(__file__).tally(queue, (16,), None, sample, bins)
queue.finish()
