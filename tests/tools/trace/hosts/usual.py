"""A correct program that uses a little of everything. usual.c makes the same calls, and prints the same."""

import contextlib
import os
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
from pyopencl import _cl

extra = sys.argv[1] if sys.argv[1:] else ""
platform = cl.get_platforms()[0]
if not platform.get_devices():
    print("no device")
    sys.exit()
device = platform.get_devices()[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)
facts = {
    "PlatformName": platform.name,
    "PlatformVendor": platform.vendor,
    "PlatformVersion": platform.version,
    "DeviceName": device.name,
    "DeviceVendor": device.vendor,
    "DeviceVersion": device.version,
    "DeviceCVersion": device.opencl_c_version,
    "DeviceExtensions": device.extensions,
    "DriverVersion": device.driver_version,
    "DeviceType": device.type,
    "DeviceMaxComputeUnits": device.max_compute_units,
    "queue": cl.CommandQueue(
        context, device, cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    ).properties,
}
for label, fact in facts.items():
    print(f"{label}: {fact}")

program = _cl._Program(context, Path("kernels.cl").read_text())  # cl.Program would add options of its own
program._build(b"-DUNUSED")
scale, mirror = cl.Kernel(program, "scale"), cl.Kernel(program, "mirror")

data, group = np.arange(8, dtype=np.int32), np.full(1, -1, np.int32)
pixels = np.zeros((2, 4, 4), np.uint8)
pixels[..., 0] = np.arange(10, 18).reshape(2, 4)
flags, pixel = cl.mem_flags, cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT8)
numbers = cl.Buffer(context, flags.READ_WRITE, data.nbytes)
sizes = cl.Buffer(context, flags.WRITE_ONLY | flags.HOST_READ_ONLY, group.nbytes)
source = cl.create_image(context, flags.READ_ONLY | flags.COPY_HOST_PTR, pixel, (4, 2), hostbuf=pixels)
target = cl.create_image(context, flags.WRITE_ONLY, pixel, (4, 2))
sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)

written = cl.enqueue_copy(queue, numbers, data)
for factor in (2, 3):
    if factor == 3:
        os.environ["CLI_ENABLE_PERFORMANCE_TIMING"] = "1"
    scale(queue, (8,), (2,), numbers, np.int32(factor), sizes, cl.LocalMemory(16), wait_for=[written])
    os.environ.pop("CLI_ENABLE_PERFORMANCE_TIMING", None)
mirror(queue, (4, 2), None, source, target, sampler, global_offset=(0, 0))
cl.enqueue_copy(queue, data, numbers)
cl.enqueue_copy(queue, group, sizes)
cl.enqueue_copy(queue, pixels, target, origin=(0, 0), region=(4, 2))
print("data:", *data)
print("group:", *group)
print("pixels:", *pixels[..., 0].flat, flush=True)

if extra == "builds":
    try:
        _cl._Program(context, [device], program.get_info(cl.program_info.BINARIES))
        print("from binary: 0")
    except cl.Error as error:
        print("from binary:", error.code)
    part = _cl._Program(context, "kernel void nothing() {}")
    part.compile(b"-DPART")
    _cl._Program.link(context, [part], b"")
if extra == "fails":
    failed = cl.UserEvent(context)
    failed.set_status(-5)
    with contextlib.suppress(cl.Error):
        failed.wait()
    try:
        cl.enqueue_copy(queue, data, numbers, src_offset=4)
        print("too far: 0")
    except cl.Error as error:
        print("too far:", error.code)
if extra == "leaks":
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(numbers))
