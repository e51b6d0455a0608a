"""The host's own memory: the targets of reads, what it lends to buffers, and what its pools hand out."""

import ctypes
import threading

import pytest

from tests.host.opencl.binding import NO_EVENTS, Scene, callback, cl, ints, made, status_of
from tests.host.opencl.hosting import hosted, passes


@passes
def test_a_read_arrives_by_every_way_of_learning_that_it_has_ended():
    s = Scene(cl.QUEUE_PROFILING_ENABLE)
    other, source, seen = s.new_queue(), s.buffer(ints(1, 2, 3)), []

    def on_another_thread(register):
        done = threading.Event()
        register(callback(lambda _: (seen.append(bytes(target)), done.set())))
        done.wait()

    def by_callback(event, status):
        on_another_thread(lambda function: cl.SetEventCallback(event, status, function, None))

    def by_destructor(_):
        cl.SetMemObjectDestructorCallback(source, callback(lambda _: seen.append(bytes(target))), None)
        cl.ReleaseMemObject(source)

    for learn in (
        lambda event: cl.Finish(s.queue),
        lambda event: cl.WaitForEvents(1, [made(cl.EnqueueMarkerWithWaitList, other, 1, [event])]),
        lambda event: s.read(s.buffer(ints(0)), 1),
        lambda event: cl.GetEventProfilingInfo(event, cl.PROFILING_COMMAND_END, 8, [0], None),
        lambda event: by_callback(event, cl.COMPLETE),
        lambda event: by_callback(made(cl.EnqueueMarker, s.queue), cl.RUNNING),
        lambda event: on_another_thread(
            lambda function: cl.EnqueueNativeKernel(s.queue, function, None, 0, 0, None, None, *NO_EVENTS)
        ),
        status_of,
        by_destructor,
    ):
        target = ints(0, 0, 0)
        learn(made(cl.EnqueueReadBuffer, s.queue, source, False, 0, 12, target, 0, None))
        assert target == ints(1, 2, 3)
        cl.Finish(s.queue)
    assert seen == [ints(1, 2, 3)] * 4


@passes
def test_one_wait_delivers_several_reads_of_one_queue():
    s = Scene()
    source, targets = s.buffer(ints(7)), [ints(0), ints(0)]
    events = [made(cl.EnqueueReadBuffer, s.queue, source, False, 0, 4, each, 0, None) for each in targets]
    cl.WaitForEvents(2, events)
    assert targets == [ints(7), ints(7)]


@passes
def test_commands_chain_through_host_memory_and_pinned_memory():
    s = Scene()
    source, copy, gate = s.buffer(ints(1, 2, 3, 4)), s.buffer(16), cl.CreateUserEvent(s.context)
    pinned = cl.EnqueueMapBuffer(s.queue, s.buffer(16), False, cl.MAP_READ, 0, 16, *NO_EVENTS)
    for staging in (ints(0, 0, 0, 0), pinned):
        cl.EnqueueReadBuffer(s.queue, source, False, 0, 16, staging, *NO_EVENTS)
        cl.EnqueueReadBuffer(s.queue, source, False, 12, 4, staging, *NO_EVENTS)
        cl.EnqueueWriteBuffer(s.queue, copy, False, 0, 16, staging, *NO_EVENTS)
        assert s.read(copy, 4) == [4, 2, 3, 4]

    def fill(*_):
        late[0] = 9
        cl.SetUserEventStatus(gate, cl.COMPLETE)

    read = made(cl.EnqueueReadBuffer, s.queue, source, False, 0, 8, late := ints(0, 0), 0, None)
    cl.EnqueueWriteBuffer(s.queue, copy, False, 0, 8, late, 1, [gate], None)
    cl.SetEventCallback(read, cl.COMPLETE, callback(fill), None)
    assert s.read(copy, 2) == [9, 2]


@passes
def test_the_rows_of_a_read_leave_what_is_between_them_to_the_host():
    s, target, origin = Scene(), ints(0, 0, 0, 0), [0, 0, 0]
    source = s.buffer(ints(1, 2))
    cl.EnqueueReadBufferRect(
        s.queue, source, False, origin, origin, [4, 2, 1], 4, 0, 8, 0, target, *NO_EVENTS
    )
    target[4] = 7
    cl.Finish(s.queue)
    assert target == ints(1, 7, 2, 0)


@pytest.mark.parametrize(("case", "kind"), [("changed", "early-use"), ("never", "read-not-awaited")])
def test_a_reads_target_is_the_commands_until_the_host_waits(case, kind):
    def host(case):
        s, target = Scene(), ints(*[0] * 64)
        cl.EnqueueReadBuffer(s.queue, s.buffer(ints(*range(64))), False, 0, 256, target, *NO_EVENTS)
        if case == "changed":
            target[80:84] = ints(-1)
            cl.Finish(s.queue)
            assert target == ints(*range(20), -1, *range(21, 64))

    assert hosted(host, case).kinds == [kind]


@passes
def test_lent_memory_may_change_in_each_way_that_the_specification_allows():
    import mmap

    s, own, libc = Scene(), ints(1, 2, 3, 4), ctypes.CDLL(None)
    lent, out = cl.CreateBuffer(s.context, cl.MEM_USE_HOST_PTR, 16, own), s.buffer(16)
    twin = cl.CreateBuffer(s.context, cl.MEM_USE_HOST_PTR, 16, own)
    s.launch("copy", out, twin)
    s.launch("copy", out, lent)
    cl.Finish(s.queue)
    own[0] = 5
    cl.EnqueueWriteBuffer(s.queue, lent, True, 0, 16, own, *NO_EVENTS)
    s.launch("fill", lent, ints(6), size=1, offset=1)
    cl.EnqueueReadBuffer(s.queue, lent, False, 0, 16, own, *NO_EVENTS)
    pointer = cl.EnqueueMapBuffer(s.queue, lent, True, cl.MAP_WRITE, 8, 4, *NO_EVENTS)
    own[8] = 7
    cl.EnqueueUnmapMemObject(s.queue, lent, pointer, *NO_EVENTS)
    s.launch("copy", out, lent)
    assert s.read(out, 4) == [5, 6, 7, 4]
    own[0] = 0  # nothing uses it again
    cl.ReleaseMemObject(lent)

    table = mmap.mmap(-1, 4096)
    address = ctypes.addressof(ctypes.c_char.from_buffer(table))
    libc.mprotect(ctypes.c_void_p(address), 4096, mmap.PROT_READ)
    constant = cl.CreateBuffer(s.context, cl.MEM_USE_HOST_PTR | cl.MEM_READ_ONLY, 4096, address)
    assert cl.EnqueueMapBuffer(s.queue, constant, True, cl.MAP_READ, 0, 4096, *NO_EVENTS) == address


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("changed", "has been changed without a map"),
        ("changed before a map", "has been changed without a map"),
        ("freed", "has been freed"),
        ("read map", "is written while it is mapped only for reading"),
        ("shared", "one is used after the other is written"),
    ],
)
def test_lent_memory_is_the_buffers(case, words):
    def host(case):
        import mmap

        s, size = Scene(), 1 << 20
        own = mmap.mmap(-1, size)
        address = ctypes.addressof(ctypes.c_char.from_buffer(own))
        lent = cl.CreateBuffer(s.context, cl.MEM_USE_HOST_PTR, size, address)
        if case == "freed":
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), size, 0)
        elif case == "shared":
            s.launch("fill", cl.CreateBuffer(s.context, cl.MEM_USE_HOST_PTR, 64, address), ints(1))
        elif case != "read map":
            own[size - 1] = 1
        if "map" in case:
            pointer = cl.EnqueueMapBuffer(s.queue, lent, True, cl.MAP_READ, 0, size, *NO_EVENTS)
            own[100] = 1
            cl.EnqueueUnmapMemObject(s.queue, lent, pointer, *NO_EVENTS)
        for _ in range(2):
            s.launch("fill", lent, ints(2))

    (finding,) = hosted(host, case).findings
    assert (words in finding["message"], finding["count"]) == (True, 1)


def test_only_whole_unwritten_elements_are_a_hazard():
    def host():
        s = Scene()
        s.program = s.source("""
            typedef struct { char tag; int value; } Padded;
            kernel void fields(global Padded *p, global float3 *v) {
                int i = get_global_id(0);
                p[i].tag = p[i].value = v[i].x = v[i].y = v[i].z = 1;
            }""")
        cl.BuildProgram(s.program, 0, None, None, None, None)
        s.launch("fields", padded := s.buffer(40), vectors := s.buffer(64))
        s.read(vectors, 16)
        s.read(padded, 8)
        pointer = cl.EnqueueMapBuffer(s.queue, padded, True, cl.MAP_READ, 0, 40, *NO_EVENTS)
        assert all((ctypes.c_int32 * 2).from_address(pointer + 32))

    (hazard,) = hosted(host).hazards
    assert hazard["message"].endswith("nothing has written: 1 of its 5 elements")
    assert hazard["notes"][0].startswith(
        "the first is element 4 of the buffer, which kernel `fields` had as `p`"
    )


def test_a_checked_pool_shows_what_a_plain_one_hides():
    def host():
        import numpy as np
        import pyopencl
        import pyopencl.tools

        import clscope

        queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
        pool = clscope.CheckedPool(pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(queue)))
        source = (
            "kernel void next(global int *a, global int *b) { int i = get_global_id(0); b[i] = a[i + 1]; }"
        )
        pyopencl.enqueue_copy(queue, old := pool(4092), np.ones(1023, np.int32))
        old.release()
        assert pool.held_blocks == 1
        a, b = pool(4004), pool(4004)
        pyopencl.Program(queue.context, source).build().next(queue, (1001,), None, a, b)
        pyopencl.enqueue_copy(queue, b, np.ones(1002, np.int32))

    ran = hosted(host)
    assert sorted(each["check"] for each in ran.findings) == ["mem", "mem", "uninit"]
    assert {"out-of-bounds", "past-pooled-size"} <= set(ran.kinds)


def test_a_source_that_changes_while_its_write_is_held_back_is_a_hazard():
    def host():
        s, staging = Scene(), ints(1, 2)
        buffer, gate = s.buffer(8), cl.CreateUserEvent(s.context)
        cl.EnqueueWriteBuffer(s.queue, buffer, False, 0, 8, staging, 1, [gate], None)
        staging[:4] = ints(7)
        cl.SetUserEventStatus(gate, cl.COMPLETE)
        assert s.read(buffer, 2) == [7, 2]

    ran = hosted(host)
    assert (ran.kinds, ran.hazard_kinds) == ([], ["late-source"])
