"""A host program with one finding of each kind that is about API calls."""

import contextlib
import ctypes

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices())
first, second = cl.CommandQueue(context), cl.CommandQueue(context)
program = cl.Program(context, "kernel void fill(global int *v) { v[get_global_id(0)] = 1; }")
fill = program.build().fill  # clscope: ignore[api] pyopencl tries a vendor's query
buffer, values = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16), np.zeros(4, np.int32)

fill(first, (4,), None, buffer)
cl.enqueue_copy(second, values, buffer)
first.finish()

upload = cl.enqueue_copy(first, buffer, values, is_blocking=False)
values[0] = 9
upload.wait()

with contextlib.suppress(cl.Error):
    fill(first, (4,), (3,), buffer)

with contextlib.suppress(cl.Error):
    cl.enqueue_copy(first, buffer, (ctypes.c_char * 16).from_address(4096))

kept = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(kept))
