"""Runs a producer and a consumer on different queues."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

program, second = build(__file__), cl.CommandQueue(context)
result = np.zeros(16, np.int32)
middle = cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=result)
out = cl.Buffer(context, FLAGS.WRITE_ONLY, result.nbytes)
produced = program.produce(queue, (16,), None, middle)
queue.flush()
program.consume(second, (16,), None, middle, out)  # expect: races
cl.enqueue_copy(second, result, out)
queue.finish()
