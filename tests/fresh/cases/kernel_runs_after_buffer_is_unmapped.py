"""Fills a fresh buffer through a map, and runs a kernel on it."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

data = cl.Buffer(context, FLAGS.ALLOC_HOST_PTR, 32)
view, _ = cl.enqueue_map_buffer(queue, data, cl.map_flags.WRITE, 0, (8,), np.int32)
view[:] = range(8)
view.base.release(queue)
build(__file__).negate(queue, (8,), None, data)
view, _ = cl.enqueue_map_buffer(queue, data, cl.map_flags.READ, 0, (8,), np.int32)
assert view.tolist() == list(range(0, -8, -1))
view.base.release(queue)
queue.finish()
