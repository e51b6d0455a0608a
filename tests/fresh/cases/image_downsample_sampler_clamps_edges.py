"""Halves a 4 x 4 image, with a work-item for each pixel of the original."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

FORMAT = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
pixels = np.arange(64, dtype=np.float32).reshape(4, 4, 4)
big = cl.create_image(context, FLAGS.READ_ONLY | FLAGS.COPY_HOST_PTR, FORMAT, shape=(4, 4), hostbuf=pixels)
small = cl.create_image(context, FLAGS.WRITE_ONLY, FORMAT, shape=(2, 2))
build(__file__).halve(queue, (4, 4), (2, 2), big, small)
result = np.empty((2, 2, 4), np.float32)
cl.enqueue_copy(queue, result, small, origin=(0, 0), region=(2, 2))
assert result[:, :, 0].tolist() == [[1, 8], [33, 40]]
