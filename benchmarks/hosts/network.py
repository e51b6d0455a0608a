"""Usage: network.py SPARE SECONDS. Repeats a sorting network on `uchar4` for that long, and verifies it.

The input buffer has SPARE more bytes, which nothing writes or reads. The first time includes the build.
"""

import json
import sys
import time

import numpy as np
import pyopencl as cl

ITEMS, VALUES = 1 << 18, 16
loads = "".join(f"uchar4 p{n} = vload4(id, in + {n});\n" for n in range(VALUES))
swaps = "".join(
    f"t = p{n}; p{n} = min(t, p{n + 1}); p{n + 1} = max(t, p{n + 1});\n"
    for round in range(VALUES)
    for n in range(round % 2, VALUES - 1, 2)
)
source = f"""kernel void middle(global const uchar *in, global uchar *out) {{
    size_t id = get_global_id(0);
    uchar4 t;
    {loads}{swaps}
    vstore4(p{VALUES // 2}, id, out);
}}"""

platform = cl.get_platforms()[0]
queue = cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
values = np.random.default_rng(7).integers(0, 256, 4 * ITEMS + VALUES - 1, dtype=np.uint8)
middles = np.empty(4 * ITEMS, np.uint8)
given, taken = (cl.Buffer(queue.context, 0, size) for size in (values.size + int(sys.argv[1]), middles.size))
cl.enqueue_copy(queue, given, values)

start, seconds = time.perf_counter(), []
kernel = cl.Program(queue.context, source).build().middle
while sum(seconds[1:]) < float(sys.argv[2]):
    kernel(queue, (ITEMS,), None, given, taken).wait()
    seconds.append(time.perf_counter() - start)
    start = time.perf_counter()
cl.enqueue_copy(queue, middles, taken)
windows = np.lib.stride_tricks.sliding_window_view(values, VALUES)
np.testing.assert_array_equal(middles, np.sort(windows)[:, VALUES // 2])
print(json.dumps({"platform": platform.name, "seconds": seconds}))
