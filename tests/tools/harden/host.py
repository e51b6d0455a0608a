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


def callback():
    with open("/proc/self/maps") as maps:
        loader = ctypes.CDLL(next(line.split()[-1] for line in maps if "libOpenCL" in line))

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    def built(handle, data):
        print(data, cl.Kernel(cl.Program.from_int_ptr(handle), "shift").num_args)

    program = cl._cl._Program(context, SHIFT)
    loader.clBuildProgram(ctypes.c_void_p(program.int_ptr), 0, None, b"-DSTEP=0", built, ctypes.c_void_p(7))


globals()[sys.argv[1]]()
