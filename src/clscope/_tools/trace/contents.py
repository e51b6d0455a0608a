"""Reads and writes the buffers and images of a launch, on the launch's own queue."""

from __future__ import annotations

import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import NamedTuple

from clscope._base.constants import EventInfo, ImageQuery, MemFlag, MemInfo, MemType
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import RealDriver, pack, unpack
from clscope._tools.trace.objects import TracedKernel, TracedMemory, TracedObjects

_HOST_LIMITS = MemFlag.MEM_HOST_WRITE_ONLY | MemFlag.MEM_HOST_READ_ONLY | MemFlag.MEM_HOST_NO_ACCESS
_NO_EVENTS = (0, 0, 0)
_ORIGIN = pack(0, 0, 0)
_USER_EVENT_SECONDS = 2.0  # the longest wait for a command that may itself be waiting for a user event


class ImageShape(NamedTuple):
    """The size and format of an image. Its `region` counts its layers as its last dimension."""

    region: tuple[int, int, int]
    pixel_size: int
    order: int
    data_type: int
    kind: int

    @property
    def size(self) -> int:
        return prod(self.region) * self.pixel_size


def shape_of(driver: RealDriver, image: TracedMemory) -> ImageShape:
    queries = (
        ImageQuery.IMAGE_WIDTH,
        ImageQuery.IMAGE_HEIGHT,
        ImageQuery.IMAGE_DEPTH,
        ImageQuery.IMAGE_ARRAY_SIZE,
    )
    width, height, depth, layers = (driver.number(query, image.handle) or 1 for query in queries)
    kind = driver.number(MemInfo.MEM_TYPE, image.handle)
    region = (
        (width, layers, 1)
        if kind == MemType.MEM_OBJECT_IMAGE1D_ARRAY
        else (width, height, max(depth, layers))
    )
    order, data_type = struct.unpack("=2I", driver.info(ImageQuery.IMAGE_FORMAT, image.handle))
    return ImageShape(
        region, driver.number(ImageQuery.IMAGE_ELEMENT_SIZE, image.handle), order, data_type, kind
    )


def file_name(call: TracedCall, kernel: TracedKernel, index: int, memory: TracedMemory) -> str:
    stem = f"Enqueue_{call.enqueue:04}_Kernel_{kernel.name}_Arg_{index}"
    if not memory.is_image:
        return f"{stem}_Buffer_{memory.number:04}.bin"
    shape = shape_of(call.driver, memory)
    return f"{stem}_Image_{memory.number:04}_{'x'.join(map(str, shape.region))}_{8 * shape.pixel_size}bpp.raw"


def wait_for_earlier_commands(call: TracedCall, objects: TracedObjects) -> bool:
    """Wait for everything ahead of a launch. Return False if that seems to wait for the program itself."""
    driver, queue = call.driver, call["queue"]
    if call["event_wait_list"] and not call.end:
        waits = call["num_events_in_wait_list"], call["event_wait_list"]
        driver.call("clEnqueueBarrierWithWaitList", queue, *waits, 0)
    if objects.open_user_events and not _finishes_soon(driver, queue):
        return False
    driver.call("clFinish", queue)
    return True


def read(call: TracedCall, memory: TracedMemory) -> bytearray:
    """Return a buffer's bytes, or an image's pixels with no gaps between rows."""
    driver, queue, handle = call.driver, call["queue"], memory.handle
    shape = shape_of(driver, memory) if memory.is_image else None
    content = bytearray(size := shape.size if shape else memory.size)
    if memory.kind == "svm":
        driver.call("clEnqueueSVMMemcpy", queue, True, content, handle, size, *_NO_EVENTS)
    elif shape or memory.flags & _HOST_LIMITS:
        with _staging(driver, memory, size) as staged:
            if shape:
                region = pack(*shape.region)
                driver.call(
                    "clEnqueueCopyImageToBuffer", queue, handle, staged, _ORIGIN, region, 0, *_NO_EVENTS
                )
            else:
                driver.call("clEnqueueCopyBuffer", queue, handle, staged, 0, 0, size, *_NO_EVENTS)
            driver.call("clFinish", queue)
            driver.call("clEnqueueReadBuffer", queue, staged, True, 0, size, content, *_NO_EVENTS)
    else:
        driver.call("clEnqueueReadBuffer", queue, handle, True, 0, size, content, *_NO_EVENTS)
    return content


def write(call: TracedCall, memory: TracedMemory, content: bytes) -> None:
    """Write the start of a buffer, or a whole image."""
    driver, queue, handle, size = call.driver, call["queue"], memory.handle, len(content)
    if memory.kind == "svm":
        driver.call("clEnqueueSVMMemcpy", queue, True, handle, content, size, *_NO_EVENTS)
        return
    with _staging(driver, memory, size) as staged:
        driver.call("clEnqueueWriteBuffer", queue, staged, True, 0, size, content, *_NO_EVENTS)
        if memory.is_image:
            region = pack(*shape_of(driver, memory).region)
            driver.call("clEnqueueCopyBufferToImage", queue, staged, handle, 0, _ORIGIN, region, *_NO_EVENTS)
        else:
            driver.call("clEnqueueCopyBuffer", queue, staged, handle, 0, 0, size, *_NO_EVENTS)
        driver.call("clFinish", queue)


@contextmanager
def _staging(driver: RealDriver, memory: TracedMemory, size: int) -> Iterator[int]:
    """Lend a buffer to copy through, which works whatever access the host has to the object itself."""
    staged = driver.call("clCreateBuffer", memory.context, MemFlag.MEM_READ_WRITE, size, 0)
    try:
        yield staged
    finally:
        driver.call("clReleaseMemObject", staged)


def _finishes_soon(driver: RealDriver, queue: int) -> bool:
    driver.call("clEnqueueMarkerWithWaitList", queue, 0, 0, answer := bytearray(8))
    driver.call("clFlush", queue)
    marker, deadline = unpack(answer)[0], time.monotonic() + _USER_EVENT_SECONDS
    while (
        state := driver.number(EventInfo.EVENT_COMMAND_EXECUTION_STATUS, marker)
    ) and time.monotonic() < deadline:
        time.sleep(0.005)
    driver.call("clReleaseEvent", marker)
    return not state
