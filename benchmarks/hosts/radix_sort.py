"""Usage: radix_sort.py COUNT. Sorts random keys with pyopencl's radix sort, and verifies them."""

import sys

import numpy as np
import pyopencl as cl
from pyopencl.algorithm import RadixSort
from pyopencl.array import to_device

platform = cl.get_platforms()[0]
queue = cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
keys = np.random.default_rng(7).integers(0, 1 << 16, int(sys.argv[1]), dtype=np.int32)
sort = RadixSort(queue.context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
(result,), _ = sort(to_device(queue, keys), key_bits=16)
np.testing.assert_array_equal(result.get(), np.sort(keys))
print(platform.name)
