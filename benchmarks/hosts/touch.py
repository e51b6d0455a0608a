"""Usage: touch.py KERNEL BYTES WORDS. Touches words that are spread evenly over a buffer."""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void fill(global uint* data, ulong stride) {
  data[get_global_id(0) * stride] = get_global_id(0);
}
kernel void update(global uint* data, ulong stride) {
  data[get_global_id(0) * stride] += get_global_id(0);
}
kernel void rewrite(global uint* data, ulong stride) {
  data[get_global_id(0) * stride] = get_global_id(0) - 1;
  data[get_global_id(0) * stride] += 1;
}
"""

name, size, words = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
platform = cl.get_platforms()[0]
queue = cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
data, stride = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size), size // 4 // words
if name == "update":
    cl.enqueue_fill_buffer(queue, data, np.uint32(0), 0, size)
kernel = cl.Kernel(cl.Program(queue.context, SOURCE).build(cache_dir=False), name)
kernel(queue, (words,), (64,), data, np.uint64(stride))
last = np.empty(1, np.uint32)
cl.enqueue_copy(queue, last, data, src_offset=4 * stride * (words - 1))
assert last[0] == words - 1
print(platform.name)
