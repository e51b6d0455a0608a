"""A host program that knows nothing of hardening. Its argument names what it does."""

import ctypes
import sys

import numpy as np
import pyopencl as cl

SHIFT = """\
kernel void shift(global int *out, global const int *in, local int *tile) {
  int me = get_local_id(0);
  tile[me] = in[me + STEP];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[me] = tile[me];
}
"""

(platform,) = (each for each in cl.get_platforms() if each.name == "Portable Computing Language")
context = cl.Context(platform.get_devices()[:1])
queue = cl.CommandQueue(context)


def shift(program, wait_for=None):
    values = np.arange(1, 5, dtype=np.int32)
    out, given = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values) for _ in range(2))
    cl.Kernel(program, "shift")(queue, (4,), (4,), out, given, cl.LocalMemory(16), wait_for=wait_for)
    for event in wait_for or ():
        event.set_status(cl.command_execution_status.COMPLETE)
    cl.enqueue_copy(queue, values, out)
    print(values.tolist())


def stray():
    shift(cl.Program(context, SHIFT).build("-D STEP=0"))
    program = cl.Program(context, SHIFT).build("-DSTEP=2 -cl-mad-enable")
    shift(program, [cl.UserEvent(context)])
    shift(program)


def queries():
    kernel = cl.Program(context, SHIFT).build("-DSTEP=0").shift
    print(kernel.num_args, kernel.program.source == SHIFT)
    try:
        kernel.set_arg(3, np.uint64(1 << 40))
    except cl.LogicError as error:
        print(cl.status_code.to_string(error.code))
    shift(kernel.program)


def linked():
    header = cl.Program(context, "int at(global const int *p, int i);\n#define STEP 1\n")
    sources = [
        SHIFT.replace("in[me + STEP]", "at(in, me + STEP)"),
        "int at(global const int *p, int i) { return p[i]; }",
    ]
    parts = [
        cl.Program(context, f'#include "at.h"\n{s}').compile(headers=[("at.h", header)]) for s in sources
    ]
    shift(cl.link_program(context, parts))


def refused():
    try:
        cl.Program(context, 'kernel void k(constant char *s) { printf("%s", s); }').build()
    except cl.RuntimeError as error:
        print(error)
    binaries = cl.Program(context, SHIFT).build("-DSTEP=0").binaries
    try:
        cl.Program(context, context.devices, binaries)
    except cl.Error as error:
        print(error)


def shared_memory():
    source = """
        typedef struct Link { global struct Link *next; long value; } Link;
        kernel void k(global Link *links, global long *out) {
          out[0] = links[-1].value, out[1] = links[-1].next->value, out[2] = links[-2].value;
        }"""
    kernel = cl.Program(context, source).build().k
    links, elsewhere = (cl.csvm_empty(context, (3, 2), np.int64) for _ in range(2))
    out = cl.csvm_empty(context, 3, np.int64)
    cl.enqueue_copy(queue, cl.SVM(links), np.array([[links.ctypes.data + 32, 5], [0, 6], [0, 7]]))
    kernel(queue, (1,), None, cl.SVM(links[1:]), cl.SVM(out)).wait()
    cl.enqueue_copy(queue, results := np.zeros(3, np.int64), cl.SVM(out))
    print(results.tolist())

    with open("/proc/self/maps") as maps:
        loader = ctypes.CDLL(next(line.split()[-1] for line in maps if "libOpenCL" in line))
    declared = ctypes.byref(ctypes.c_void_p(elsewhere.ctypes.data))
    loader.clSetKernelExecInfo(ctypes.c_void_p(kernel.int_ptr), 0x11B6, ctypes.c_size_t(8), declared)
    try:
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)
    except cl.Error as error:
        print(cl.status_code.to_string(error.code))


def opencl_3():
    source = SHIFT.replace("tile[me];", "tile[me] + atomic_load((global atomic_int *)out + 9);")
    shift(cl.Program(context, source).build("-DSTEP=0 -cl-std=CL3.0"))


def callback():
    with open("/proc/self/maps") as maps:
        loader = ctypes.CDLL(next(line.split()[-1] for line in maps if "libOpenCL" in line))

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    def built(handle, data):
        print(data, cl.Kernel(cl.Program.from_int_ptr(handle), "shift").num_args)

    program = cl._cl._Program(context, SHIFT)
    loader.clBuildProgram(ctypes.c_void_p(program.int_ptr), 0, None, b"-DSTEP=0", built, ctypes.c_void_p(7))


globals()[sys.argv[1]]()
