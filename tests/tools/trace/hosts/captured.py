"""Launches that are hard to capture. The argument says which."""

import ctypes
import sys

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
values = np.arange(256, dtype=np.int32)


def filled():
    return cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)


def kernel(source, options=""):
    return cl.Program(context, source).build(options).all_kernels()[0]


SHIFT = """kernel void shift(global int *to, global const int *from) {
    to[get_global_id(0)] = from[get_global_id(0)];
}"""
REDUCE = """kernel void reduce(global int *sums, global const int *values, local int *part) {
    int me = get_local_id(0);
    part[me] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = get_local_size(0) / 2; gap; gap /= 2)
        if (me < gap) part[me] += part[me + gap];
    if (me == 0) sums[get_group_id(0)] = part[0];
}"""

match sys.argv[1]:
    case "race":
        kernel(REDUCE)(queue, (256,), (16,), filled(), filled(), cl.LocalMemory(64))
    case "overlap":
        whole = filled()
        kernel(SHIFT)(queue, (128,), None, whole.get_sub_region(256, 512), whole.get_sub_region(0, 512))
    case "unwritten":
        kernel(SHIFT)(queue, (8,), None, filled(), cl.Buffer(context, cl.mem_flags.READ_WRITE, 32))
    case "shared":
        shared = cl.csvm_empty(context, 256, np.int32)
        cl.enqueue_copy(queue, cl.SVM(shared), values)
        kernel(SHIFT)(queue, (8,), None, filled(), cl.SVM(shared[100:]))
    case "stored pointers":
        target, cells = cl.csvm_empty(context, 256, np.int32), cl.csvm_empty(context, 1, np.uint64)
        cl.enqueue_copy(queue, cl.SVM(target), values)
        cl.enqueue_copy(queue, cl.SVM(cells), np.array([target[3:].ctypes.data], np.uint64))
        follow = kernel("kernel void k(global ulong *cells) { *(global int *)*cells += 1; }")
        declared = ctypes.c_void_p(target.ctypes.data)
        status = ctypes.CDLL(cl._cl.__file__).clSetKernelExecInfo(
            ctypes.c_void_p(follow.int_ptr), 0x11B6, ctypes.c_size_t(8), ctypes.byref(declared)
        )
        assert status == 0
        follow(queue, (1,), None, cl.SVM(cells))
    case "headers":
        source = '#include "lib/outer.h"\nkernel void k(global int *a, global int *b) { *a = OUTER + !b; }'
        kernel(source, "-I include -cl-std=CL3.0")(queue, (1,), None, filled(), None)
    case "linked":
        header = cl.Program(context, "int twice(int x);")
        source = '#include "twice.h"\nkernel void use(global int *out) { out[1] = twice(out[1] + N); }'
        parts = [
            cl.Program(context, source).compile("-DN=5", headers=[("twice.h", header)]),
            cl.Program(context, "int twice(int x) { return 2 * x; }").compile(),
        ]
        cl.link_program(context, parts).all_kernels()[0](queue, (1,), None, filled())
    case "binary":
        binaries = cl.Program(context, SHIFT).build().binaries
        cl.Program(context, context.devices, binaries).build().shift(queue, (8,), None, filled(), filled())
queue.finish()
