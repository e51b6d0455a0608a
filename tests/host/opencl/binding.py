"""The raw API for host programs that tests write in Python. Unlike pyopencl, it lets them misuse it.

A list is passed as an array of words, and `errcode_ret` is left out. A call that fails raises `Failure`.
"""

import ctypes
import struct
from functools import cache, partial

from clscope._base import constants
from clscope._host.shim.library import library_path
from clscope._host.shim.signatures import BY_NAME

NO_EVENTS = (0, None, None)
SOURCE = """
kernel void fill(global int *v, int value) { v[get_global_id(0)] = value; }
kernel void copy(global int *to, global const int *from) { to[get_global_id(0)] = from[get_global_id(0)]; }
kernel void scratch(local int *tile) { tile[0] = get_local_id(0); }
kernel void forever(global volatile int *v) { printf("spinning\\n"); while (!v[0]); }
kernel void hello(int n) { printf("kernel %d\\n", n); }
"""


class Failure(Exception):
    """Its argument is the name of the error code."""


class Api:
    """Has every entry point and every constant, as `cl.Finish` and `cl.MEM_READ_ONLY`."""

    def __getattr__(self, name):
        if f"cl{name}" in BY_NAME:
            return partial(_call, BY_NAME[f"cl{name}"])
        enumerations = (each for each in vars(constants).values() if hasattr(each, "__members__"))
        return int(next(each[name] for each in enumerations if name in each.__members__))


cl = Api()


@cache
def _library():
    return ctypes.CDLL(library_path())


def _argument(value):
    if isinstance(value, list):
        return (ctypes.c_uint64 * len(value))(*value)
    if isinstance(value, bytearray):
        return (ctypes.c_char * len(value)).from_buffer(value)
    return ctypes.c_uint64(value or 0) if isinstance(value, int | None) else value


def _call(signature, *args):
    function, errcode = _library()[signature.name], ctypes.c_int32()
    function.restype = ctypes.c_int32 if signature.result == "status" else ctypes.c_uint64
    extra = [ctypes.byref(errcode)] if signature.position("errcode_ret") >= 0 else []
    assert len(args) + len(extra) == len(signature.parameters), signature.name
    result = function(*map(_argument, args), *extra)
    if status := result if signature.result == "status" else errcode.value:
        raise Failure(constants.Status(status).name)
    return result


def outcome(function, *args):
    """Return the name of the error code that a call gives."""
    try:
        function(*args)
    except Failure as failure:
        return failure.args[0]
    return "SUCCESS"


def made(function, *args):
    """Call a function whose last argument receives a handle, and return that."""
    handle = ctypes.c_uint64()
    function(*args, ctypes.byref(handle))
    return handle.value


def info(function, *args):
    size = made(function, *args, 0, None)
    function(*args, size, answer := bytearray(size), None)
    return bytes(answer)


def ints(*values):
    return bytearray(struct.pack(f"={len(values)}i", *values))


def callback(function):
    """Return a C function that lasts as long as the process."""
    kept = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * function.__code__.co_argcount)(function)
    _callbacks.append(kept)
    return kept


_callbacks = []


class Scene:
    """A context with a queue, and the kernels of `SOURCE`."""

    def __init__(self, properties=0, notify=None):
        self.device = ctypes.c_uint64()
        cl.GetDeviceIDs(None, cl.DEVICE_TYPE_GPU, 1, ctypes.byref(self.device), None)
        self.device = self.device.value
        self.context = cl.CreateContext(None, 1, [self.device], notify, None)
        self.queue = self.new_queue(properties)
        self.program = self.source(SOURCE)
        cl.BuildProgram(self.program, 0, None, None, None, None)

    def new_queue(self, properties=0):
        return cl.CreateCommandQueue(self.context, self.device, properties)

    def source(self, text):
        return cl.CreateProgramWithSource(self.context, 1, (ctypes.c_char_p * 1)(text.encode()), None)

    def buffer(self, content=64, flags=0):
        """`content` is the bytes, or just their number."""
        if isinstance(content, int):
            return cl.CreateBuffer(self.context, flags, content, None)
        return cl.CreateBuffer(self.context, flags | cl.MEM_COPY_HOST_PTR, len(content), content)

    def image(self, kind, width, height=0, depth=0, layers=0, form=(0x10B5, 0x10DA), **more):
        """By default a pixel is four unsigned bytes."""
        pitches, pointer = more.get("pitches", (0, 0)), more.get("pointer")
        descriptor = [kind, width, height, depth, layers, *pitches, 0, more.get("buffer", 0)]
        return cl.CreateImage(self.context, more.get("flags", 0), ints(*form), descriptor, pointer)

    def kernel(self, name, *arguments):
        """An argument is a handle, or a value's bytes."""
        kernel = cl.CreateKernel(self.program, name.encode())
        for index, each in enumerate(arguments):
            cl.SetKernelArg(kernel, index, *((8, [each]) if isinstance(each, int) else (len(each), each)))
        return kernel

    def launch(self, name, *arguments, size=4, offset=0, queue=None, after=()):
        """Return the launch's event."""
        kernel, waits = self.kernel(name, *arguments), (len(after), list(after) or None)
        event = made(cl.EnqueueNDRangeKernel, queue or self.queue, kernel, 1, [offset], [size], None, *waits)
        cl.ReleaseKernel(kernel)
        return event

    def read(self, buffer, count, queue=None):
        content = bytearray(4 * count)
        cl.EnqueueReadBuffer(queue or self.queue, buffer, True, 0, len(content), content, *NO_EVENTS)
        return list(memoryview(content).cast("i"))


def status_of(event):
    return struct.unpack("=i", info(cl.GetEventInfo, event, cl.EVENT_COMMAND_EXECUTION_STATUS))[0]
