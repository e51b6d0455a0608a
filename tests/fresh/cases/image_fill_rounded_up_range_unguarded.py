"""Paints a 6 x 5 image in groups of 4 x 4."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

FORMAT = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
canvas = cl.create_image(context, FLAGS.WRITE_ONLY, FORMAT, shape=(6, 5))
build(__file__).gradient(queue, (8, 8), (4, 4), canvas)
pixels = np.empty((5, 6, 4), np.float32)
cl.enqueue_copy(queue, pixels, canvas, origin=(0, 0), region=(6, 5))
assert pixels[4, 5].tolist() == [5, 4, 0, 1]
