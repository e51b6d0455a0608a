"""Refills the staging array once a non-blocking write of it is let go, without waiting for that."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

staging, gate = np.arange(16, dtype=np.int32), cl.UserEvent(context)
middle, out = cl.Buffer(context, FLAGS.READ_ONLY, 64), cl.Buffer(context, FLAGS.WRITE_ONLY, 64)
upload = cl.enqueue_copy(queue, middle, staging, is_blocking=False, wait_for=[gate])  # expect: races
gate.set_status(cl.command_execution_status.COMPLETE)
staging[:] = 7
build(__file__).consume(queue, (16,), None, middle, out)
queue.finish()
