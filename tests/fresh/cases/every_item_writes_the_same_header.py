"""Copies eight records."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

records = cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=np.arange(8, dtype=np.int32))
build(__file__).with_header(queue, (8,), (4,), records, cl.Buffer(context, FLAGS.WRITE_ONLY, 36))
queue.finish()
