"""A context for host programs that use shared virtual memory."""

import ctypes

from tests.host.opencl.binding import NO_EVENTS, Scene, cl

FINE = 1 << 10  # CL_MEM_SVM_FINE_GRAIN_BUFFER
_SOURCE = "kernel void follow(global int *global *link) { *(*link)++ += 10; }"


class Sharing(Scene):
    """Its kernel adds 10 to the int that a stored pointer leads to, and moves that pointer on."""

    def __init__(self):
        super().__init__()
        self.program = self.source(_SOURCE)
        cl.BuildProgram(self.program, 0, None, b"-cl-std=CL3.0", None, None)

    def allocate(self, size, flags=0):
        return cl.SVMAlloc(self.context, flags, size, 0)

    def put(self, pointer, content):
        content = bytes(content)
        cl.EnqueueSVMMap(self.queue, True, cl.MAP_WRITE, pointer, len(content), *NO_EVENTS)
        ctypes.memmove(pointer, content, len(content))
        cl.EnqueueSVMUnmap(self.queue, pointer, *NO_EVENTS)

    def get(self, pointer, size):
        cl.EnqueueSVMMap(self.queue, True, cl.MAP_READ, pointer, size, *NO_EVENTS)
        content = ctypes.string_at(pointer, size)
        cl.EnqueueSVMUnmap(self.queue, pointer, *NO_EVENTS)
        return content

    def follow(self, link, *declared, after=NO_EVENTS):
        kernel = self.kernel("follow")
        cl.SetKernelArgSVMPointer(kernel, 0, link)
        if declared:
            cl.SetKernelExecInfo(kernel, cl.KERNEL_EXEC_INFO_SVM_PTRS, 8 * len(declared), list(declared))
        cl.EnqueueNDRangeKernel(self.queue, kernel, 1, None, [1], None, *after)
