"""Smooths a buffer in place."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

values = np.arange(512, dtype=np.int32)
whole = cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=values)
source = target = whole
build(__file__).smooth(queue, (32,), (8,), source, target)
cl.enqueue_copy(queue, values, whole)
