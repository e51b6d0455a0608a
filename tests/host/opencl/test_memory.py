import ctypes
import os
import struct

import pytest

from tests.host.opencl.binding import NO_EVENTS, Scene, callback, cl, info, ints
from tests.host.opencl.hosting import hosted, passes


@passes
def test_rectangles_are_read_written_and_copied():
    s = Scene()
    grid, other = s.buffer(ints(*range(32))), s.buffer(ints(*[0] * 32))  # 2 slices of 4 rows of 4
    host = ints(*[-1] * 12)
    box = [8, 2, 2]
    cl.EnqueueReadBufferRect(s.queue, grid, True, [4, 1, 0], [4, 0, 0], box, 16, 64, 12, 0, host, *NO_EVENTS)
    assert host == ints(-1, 5, 6, -1, 9, 10, -1, 21, 22, -1, 25, 26)
    cl.EnqueueWriteBufferRect(s.queue, other, True, [0] * 3, [4, 0, 0], box, 0, 0, 12, 0, host, *NO_EVENTS)
    cl.EnqueueCopyBufferRect(s.queue, grid, other, [0, 6, 0], [32, 0, 0], [4, 2, 1], 16, 0, 4, 0, *NO_EVENTS)
    assert s.read(other, 11) == [5, 6, 9, 10, 21, 22, 25, 26, 24, 28, 0]


@passes
def test_a_sub_buffer_is_a_window_on_its_buffer():
    s = Scene()
    whole = s.buffer(ints(*range(64)), cl.MEM_HOST_READ_ONLY)
    part = cl.CreateSubBuffer(whole, 0, 0x1220, [128, 16])
    s.launch("fill", part, ints(7), size=2)
    cl.EnqueueFillBuffer(s.queue, part, ints(9), 4, 12, 4, *NO_EVENTS)
    assert s.read(whole, 64)[31:37] == [31, 7, 7, 34, 9, 36]
    flags = cl.MEM_HOST_READ_ONLY | cl.MEM_COPY_HOST_PTR
    assert info(cl.GetMemObjectInfo, part, cl.MEM_FLAGS) == struct.pack("=Q", flags)


@passes
def test_large_transfers_arrive_whole():
    s, sent = Scene(), bytearray(range(251)) * 40_000
    buffer, received = s.buffer(len(sent)), bytearray(len(sent) - 3)
    cl.EnqueueWriteBuffer(s.queue, buffer, True, 0, len(sent), sent, *NO_EVENTS)
    cl.EnqueueReadBuffer(s.queue, buffer, True, 3, len(received), received, *NO_EVENTS)
    assert received == sent[3:]


@passes
def test_a_buffer_costs_only_what_is_touched():
    s = Scene()
    huge = s.buffer(7 << 30)
    cl.EnqueueFillBuffer(s.queue, huge, ints(3), 4, 0, 16, *NO_EVENTS)
    assert s.read(huge, 4) == [3] * 4
    with open(f"/proc/{os.getppid()}/statm") as statistics:
        assert int(statistics.read().split()[1]) * 4096 < 500 << 20


@passes
def test_the_hosts_own_memory_changes_only_at_a_map():
    s, own = Scene(), (ctypes.c_int32 * 4)(1, 2, 3, 4)
    buffer = cl.CreateBuffer(s.context, cl.MEM_USE_HOST_PTR, 16, own)
    s.launch("fill", buffer, ints(8), size=3)
    cl.Finish(s.queue)
    assert list(own) == [1, 2, 3, 4]
    pointer = cl.EnqueueMapBuffer(s.queue, buffer, True, cl.MAP_READ | cl.MAP_WRITE, 4, 12, *NO_EVENTS)
    assert (pointer, list(own)) == (ctypes.addressof(own) + 4, [1, 8, 8, 4])
    own[3] = 5
    cl.EnqueueUnmapMemObject(s.queue, buffer, pointer, *NO_EVENTS)
    assert s.read(buffer, 4) == [8, 8, 8, 5]


@passes
def test_destructors_run_last_first_when_nothing_holds_the_buffer():
    s, calls = Scene(), []
    buffer, gate = s.buffer(), cl.CreateUserEvent(s.context)
    for tag in (1, 2):
        cl.SetMemObjectDestructorCallback(buffer, callback(lambda _, tag: calls.append(tag)), tag)
    s.launch("fill", buffer, ints(1), after=[gate])
    cl.ReleaseMemObject(buffer)
    assert not calls
    cl.SetUserEventStatus(gate, 0)
    assert calls == [2, 1]


@passes
def test_images_keep_their_pixels_through_pitches_copies_and_maps():
    s = Scene()
    padded = ints(1, 2, -1, 3, 4, -1, 5, 6, -1)
    flat = s.image(cl.MEM_OBJECT_IMAGE2D, 2, 3, pitches=(12, 0), pointer=padded, flags=cl.MEM_COPY_HOST_PTR)
    layers, buffer = s.image(cl.MEM_OBJECT_IMAGE1D_ARRAY, 2, layers=3), s.buffer(24)
    cl.EnqueueCopyImageToBuffer(s.queue, flat, buffer, [0] * 3, [2, 3, 1], 0, *NO_EVENTS)
    assert s.read(buffer, 6) == [1, 2, 3, 4, 5, 6]
    cl.EnqueueCopyBufferToImage(s.queue, buffer, layers, 0, [0] * 3, [2, 3, 1], *NO_EVENTS)
    cl.EnqueueCopyImage(s.queue, flat, layers, [0, 0, 0], [1, 2, 0], [1, 1, 1], *NO_EVENTS)
    cl.EnqueueReadImage(s.queue, layers, True, [1, 1, 0], [1, 2, 1], 0, 8, out := ints(0, 0, 0), *NO_EVENTS)
    assert out == ints(4, 0, 1)
    row, slices = ctypes.c_uint64(), ctypes.c_uint64()
    box, pitches = ([0, 1, 0], [2, 2, 1]), (ctypes.byref(row), ctypes.byref(slices))
    pointer = cl.EnqueueMapImage(s.queue, layers, True, cl.MAP_READ, *box, *pitches, *NO_EVENTS)
    assert ctypes.string_at(pointer + slices.value, 8) == ints(5, 1)
    view = s.image(cl.MEM_OBJECT_IMAGE1D_BUFFER, 6, buffer=buffer)
    cl.EnqueueWriteImage(s.queue, view, True, [4, 0, 0], [1, 1, 1], 0, 0, ints(9), *NO_EVENTS)
    assert s.read(buffer, 6) == [1, 2, 3, 4, 9, 6]


@passes
def test_a_fill_colour_is_converted_to_the_images_format():
    s = Scene()
    floats = struct.pack("=4f", 1, 0.5, -2, 1e6)
    for form, colour, pixel in (
        ((0x10B6, 0x10D2), floats, bytes([0, 128, 255, 255])),  # BGRA, UNORM_INT8
        ((0x10B5, 0x10D0), floats, struct.pack("4b", 127, 64, -128, 127)),  # RGBA, SNORM_INT8
        ((0x10B4, 0x10D4), floats, struct.pack("=H", 31 << 11 | 32 << 5)),  # RGB, UNORM_SHORT_565
        ((0x10B3, 0x10DD), floats, struct.pack("=2e", 1, float("inf"))),  # RA, HALF_FLOAT
        ((0x10B2, 0x10D8), ints(-70000, 5, 0, 0), struct.pack("=2h", -32768, 5)),  # RG, SIGNED_INT16
    ):
        image, out = s.image(cl.MEM_OBJECT_IMAGE3D, 2, 2, 2, form=form), bytearray(2 * len(pixel))
        cl.EnqueueFillImage(s.queue, image, colour, [1, 0, 0], [1, 2, 2], *NO_EVENTS)
        cl.EnqueueReadImage(s.queue, image, True, [1, 1, 0], [1, 1, 2], 0, 0, out, *NO_EVENTS)
        assert out == 2 * pixel, form


@passes
def test_a_native_kernel_works_on_the_buffers():
    s = Scene()
    buffer, block = s.buffer(ints(1, 2)), (ctypes.c_uint64 * 2)(5, 0)

    def add(arguments):
        amount, address = (ctypes.c_uint64 * 2).from_address(arguments)
        ctypes.c_int32.from_address(address + 4).value += amount

    cl.EnqueueNativeKernel(
        s.queue, callback(add), block, 16, 1, [buffer], [ctypes.addressof(block) + 8], *NO_EVENTS
    )
    assert s.read(buffer, 2) == [1, 7]


@pytest.mark.parametrize("way", ["write", "fill", "copy", "map"])
def test_the_host_defines_exactly_the_bytes_that_it_writes(way):
    def host(way):
        s = Scene()
        cl.ReleaseMemObject(s.buffer(ints(*range(8))))  # a recycled buffer starts afresh
        partial, out = s.buffer(32), s.buffer(32)
        if way == "write":
            cl.EnqueueWriteBuffer(s.queue, partial, True, 0, 28, bytes(28), *NO_EVENTS)
        elif way == "fill":
            cl.EnqueueFillBuffer(s.queue, partial, ints(0), 4, 0, 28, *NO_EVENTS)
        elif way == "copy":
            cl.EnqueueFillBuffer(s.queue, partial, ints(1), 4, 0, 32, *NO_EVENTS)
            cl.EnqueueFillBuffer(s.queue, out, ints(0), 4, 0, 28, *NO_EVENTS)
            cl.EnqueueCopyBuffer(s.queue, out, partial, 0, 0, 32, *NO_EVENTS)
        else:
            pointer = cl.EnqueueMapBuffer(s.queue, partial, True, cl.MAP_WRITE, 0, 32, *NO_EVENTS)
            ctypes.memset(pointer, 0, 28)
            cl.EnqueueUnmapMemObject(s.queue, partial, pointer, *NO_EVENTS)
        s.launch("copy", out, partial, size=8)
        assert s.read(out, 7) == [0] * 7

    (finding,) = hosted(host, way).findings
    assert (finding["check"], finding["count"]) == ("uninit", 1)
    assert "`from[7]`" in finding["message"]


def test_a_transfer_must_keep_off_what_the_host_has_mapped():
    def host():
        s = Scene()
        buffer, other = s.buffer(ints(*range(16))), s.buffer()
        for flags, start in ((cl.MAP_READ, 0), (cl.MAP_WRITE, 32)):
            cl.EnqueueMapBuffer(s.queue, buffer, True, flags, start, 16, *NO_EVENTS)
        cl.EnqueueCopyBuffer(s.queue, buffer, other, 0, 0, 32, *NO_EVENTS)
        cl.EnqueueWriteBuffer(s.queue, buffer, True, 16, 16, ints(1, 2, 3, 4), *NO_EVENTS)
        cl.EnqueueCopyBuffer(s.queue, buffer, other, 0, 0, 36, *NO_EVENTS)
        cl.EnqueueFillBuffer(s.queue, buffer, ints(0), 4, 12, 8, *NO_EVENTS)

    finding, fill = hosted(host).findings
    assert (finding["check"], finding["kind"], fill["kind"]) == ("mem", "mapped", "mapped")
    assert finding["message"] == "clEnqueueCopyBuffer reads a buffer while the host has it mapped"
    assert finding["notes"][0].startswith("bytes 32 to 35 are mapped")


@passes
def test_a_rectangle_of_very_many_rows_goes_to_the_device_and_back():
    s, rows = Scene(), 5000
    buffer, packed = s.buffer(2 * rows * 8), bytes(n % 251 for n in range(2 * rows * 3))
    box = [1, 0, 0], [0, 0, 0], [3, rows, 2], 8, 0, 0, 0
    cl.EnqueueWriteBufferRect(s.queue, buffer, True, *box, bytearray(packed), *NO_EVENTS)
    cl.EnqueueReadBufferRect(s.queue, buffer, True, *box, back := bytearray(len(packed)), *NO_EVENTS)
    cl.EnqueueReadBuffer(s.queue, buffer, True, 8 * rows + 9, 3, one_row := bytearray(3), *NO_EVENTS)
    assert back == packed and one_row == packed[3 * rows + 3 :][:3]
