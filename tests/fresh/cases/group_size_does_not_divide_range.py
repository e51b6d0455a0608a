"""Tries a group size that does not divide the range, and falls back on the device's choice."""

import pyopencl as cl
from _host import FLAGS, build, context, queue

produce, middle = build(__file__).produce, cl.Buffer(context, FLAGS.WRITE_ONLY, 40)
try:
    produce(queue, (10,), (4,), middle)  # expect: api
except cl.LogicError:
    produce(queue, (10,), None, middle)
queue.finish()
