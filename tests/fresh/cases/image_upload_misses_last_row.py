"""Uploads three rows of an image that has four."""

import numpy as np
import pyopencl as cl
from _host import FLAGS, build, context, queue

FORMAT = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
picture = cl.create_image(context, FLAGS.READ_ONLY, FORMAT, shape=(4, 4))
cl.enqueue_copy(queue, picture, np.ones((3, 4, 4), np.float32), origin=(0, 0), region=(4, 3))
luma = cl.Buffer(context, FLAGS.WRITE_ONLY, 64)
build(__file__).luminance(queue, (4, 4), None, picture, luma)
queue.finish()
