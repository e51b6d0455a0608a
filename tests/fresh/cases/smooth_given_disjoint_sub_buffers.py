"""Smooths one half of a buffer into the other."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

values = np.arange(512, dtype=np.int32)
whole = cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=values)
source, target = whole.get_sub_region(0, 1024), whole.get_sub_region(1024, 1024)
build(__file__).smooth(queue, (32,), (8,), source, target)
cl.enqueue_copy(queue, values, whole)
assert values[256:259].tolist() == [1, 3, 5]
