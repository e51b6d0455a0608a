import ctypes
import threading

import pytest

from tests.host.opencl.binding import NO_EVENTS, Scene, callback, cl, ints, made, status_of
from tests.host.opencl.hosting import hosted, passes


@passes
def test_every_way_of_ordering_two_commands_is_honoured():
    s = Scene()
    other, loose = s.new_queue(), s.new_queue(cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)

    def by_callback(event):
        done = threading.Event()
        cl.SetEventCallback(event, cl.COMPLETE, callback(lambda *_: done.set()), None)
        done.wait()

    def by_user_event(event):
        gate = cl.CreateUserEvent(s.context)
        cl.EnqueueBarrierWithWaitList(other, 1, [gate], None)
        threading.Timer(0.05, lambda: (cl.Finish(s.queue), cl.SetUserEventStatus(gate, 0))).start()

    for first, second, order in (
        (s.queue, other, lambda event: cl.EnqueueWaitForEvents(other, 1, [event])),
        (
            s.queue,
            other,
            lambda event: cl.EnqueueMarkerWithWaitList(other, 1, [made(cl.EnqueueMarker, s.queue)], 0),
        ),
        (s.queue, other, lambda event: cl.WaitForEvents(1, [event])),
        (s.queue, other, lambda event: cl.Finish(s.queue)),
        (s.queue, other, lambda event: s.read(s.buffer(), 1)),
        (s.queue, other, status_of),
        (s.queue, other, by_callback),
        (s.queue, other, by_user_event),
        (loose, loose, lambda event: cl.EnqueueBarrier(loose)),
        (loose, loose, lambda event: cl.EnqueueBarrierWithWaitList(loose, 1, [event], None)),
        (loose, other, lambda event: cl.Finish(loose)),
    ):
        middle, out = s.buffer(), s.buffer()
        order(s.launch("fill", middle, ints(3), queue=first))
        s.launch("copy", out, middle, queue=second)
        cl.Finish(second)
        assert s.read(out, 4, second) == [3] * 4


@passes
def test_unordered_commands_may_share_what_they_only_read_and_interleave_the_rest():
    s = Scene(cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    table, out = s.buffer(ints(*range(12))), s.buffer(48)
    s.launch("copy", out, table, size=4)
    s.launch("copy", out, table, size=4, offset=4)
    for column in (32, 36):
        origin = [column, 0, 0]
        cl.EnqueueCopyBufferRect(s.queue, table, out, origin, origin, [4, 2, 1], 8, 0, 8, 0, *NO_EVENTS)
    cl.Finish(s.queue)
    assert s.read(out, 12) == list(range(12))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("two queues", "`from` is written by kernel `fill` and read by kernel `copy`"),
        ("marker", "`from` is written by kernel `fill` and read by kernel `copy`"),
        ("sub-buffer", "`v` is written by kernel `fill` and written by clEnqueueFillBuffer"),
        ("earlier command", "`v` is written by kernel `fill` and read by clEnqueueReadBuffer"),
        ("host memory", "host memory is written by clEnqueueReadBuffer and read by clEnqueueWriteBuffer"),
    ],
)
def test_commands_that_nothing_orders_race(case, message):
    def host(case):
        s = Scene(case == "marker" and cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        other = s.queue if case == "marker" else s.new_queue()
        for _ in range(3):
            middle, staging = s.buffer(256), bytearray(16)
            s.launch("fill", middle, ints(3), size=40)
            cl.Flush(s.queue)
            made(cl.EnqueueMarker, s.queue)
            if case == "sub-buffer":
                part = cl.CreateSubBuffer(middle, 0, 0x1220, [128, 128])
                cl.EnqueueFillBuffer(other, part, ints(0), 4, 28, 100, *NO_EVENTS)
            elif case == "earlier command":
                s.launch("fill", middle, ints(4), size=4, offset=50)
                s.read(middle, 4, other)
            elif case == "host memory":
                cl.EnqueueReadBuffer(s.queue, middle, False, 0, 16, staging, *NO_EVENTS)
                cl.EnqueueWriteBuffer(other, s.buffer(), True, 0, 16, staging, *NO_EVENTS)
            else:
                s.launch("copy", s.buffer(), middle, queue=other)
            cl.Finish(s.queue)

    (finding,) = hosted(host, case).findings
    assert (finding["check"], finding["kind"], finding["count"]) == ("races", "between-commands", 3)
    assert message in finding["message"]
    assert case != "sub-buffer" or "both touch bytes 156 to 159" in finding["notes"]


def test_a_launch_races_with_a_later_queue_only_on_the_bytes_that_it_touched():
    def host(offset):
        s = Scene()
        s.launch("fill", buffer := s.buffer(ints(*range(16))), ints(3), offset=offset)
        s.launch("copy", temporary := s.buffer(), buffer)
        cl.ReleaseMemObject(temporary)
        s.read(buffer, 4, s.new_queue())

    assert hosted(host, 4).text.startswith("clscope: 2 launches checked: no findings")
    (finding,) = hosted(host, 3).findings
    assert (finding["kind"], finding["notes"][0]) == ("between-commands", "both touch bytes 12 to 15")


def test_a_launch_long_before_the_second_queue_is_said_to_be_unchecked():
    def host():
        s = Scene()
        s.launch("fill", buffer := s.buffer(), ints(3))
        kernel = s.kernel("fill", s.buffer(), ints(3))
        for _ in range(300):
            cl.EnqueueTask(s.queue, kernel, *NO_EVENTS)
        s.read(buffer, 4, s.new_queue())

    assert "They were not checked for a race" in hosted(host).text


@pytest.mark.parametrize("fate", ["changed", "freed"])
def test_host_memory_must_outlast_a_non_blocking_write(fate):
    def host(fate):
        import mmap

        s, staging = Scene(), mmap.mmap(-1, 4096)
        address = ctypes.addressof(ctypes.c_char.from_buffer(staging))
        cl.EnqueueWriteBuffer(s.queue, s.buffer(4096), False, 0, 4096, address, *NO_EVENTS)
        if fate == "changed":
            staging[4095] = 1
        else:
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), 4096, 0)
        cl.Finish(s.queue)

    (finding,) = hosted(host, fate).findings
    assert finding["kind"] == "host-memory"
    assert f"is {fate} while" in finding["message"]


@passes
def test_host_memory_is_free_again_once_its_write_is_known_to_have_ended():
    s, staging = Scene(), ints(1, 2, 3, 4)
    buffer, gate = s.buffer(), cl.CreateUserEvent(s.context)
    cl.EnqueueWriteBuffer(s.queue, buffer, False, 0, 16, staging, *NO_EVENTS)
    s.read(s.buffer(), 1)
    staging[0] = 9
    cl.EnqueueWriteBuffer(s.queue, buffer, False, 0, 16, staging, 1, [gate], None)
    s.launch("fill", buffer, ints(7), size=1)
    cl.EnqueueReadBuffer(s.queue, buffer, False, 0, 16, staging, *NO_EVENTS)
    cl.EnqueueWriteBuffer(s.queue, last := s.buffer(), False, 0, 16, staging, *NO_EVENTS)
    cl.SetUserEventStatus(gate, cl.COMPLETE)
    assert s.read(last, 4) == [7, 2, 3, 4]

    pinned = s.buffer(16, cl.MEM_ALLOC_HOST_PTR)
    pointer = cl.EnqueueMapBuffer(s.queue, pinned, True, cl.MAP_WRITE, 0, 16, *NO_EVENTS)
    cl.EnqueueWriteBuffer(s.queue, buffer, False, 0, 16, pointer, *NO_EVENTS)
    cl.EnqueueUnmapMemObject(s.queue, pinned, pointer, *NO_EVENTS)
    cl.ReleaseMemObject(pinned)
    cl.Finish(s.queue)


def test_a_released_queue_still_races_until_the_host_has_waited_for_it():
    def host():
        s = Scene()
        cl.EnqueueFillBuffer(s.queue, buffer := s.buffer(), ints(1), 4, 0, 64, *NO_EVENTS)
        cl.ReleaseCommandQueue(s.queue)
        s.launch("fill", buffer, ints(2), queue=s.new_queue())

    assert hosted(host).kinds == ["between-commands"]


@pytest.mark.parametrize(
    ("steps", "races"),
    [
        ("a1 b2 a! b!", True),
        ("a1 b2 b! a!", True),
        ("a1 b2 a! a3 b!", True),
        ("a1 a! b2 b! a3 a!", False),  # under a lock
        ("a1 b! b2 a! a3 b!", False),  # by a task that moves between threads
        ("a1 b2 b! b!", False),  # one sets a default
        ("a1 b2 b! a3 a!", False),
        ("a1 b1 a! b!", False),
    ],
)
def test_threads_must_not_overwrite_each_others_arguments(steps, races):
    """A step is a thread's name, with the value that it sets or a `!` for a launch."""

    def host(steps):
        from concurrent.futures import ThreadPoolExecutor

        s, threads = Scene(), {name: ThreadPoolExecutor(1) for name in "ab"}
        kernel = s.kernel("fill", s.buffer())
        for name, what in steps.split():
            if what == "!":
                threads[name].submit(cl.EnqueueTask, s.queue, kernel, *NO_EVENTS).result()
            else:
                threads[name].submit(cl.SetKernelArg, kernel, 1, 4, ints(int(what))).result()

    assert hosted(host, steps).kinds == ["shared-kernel"] * races


def test_one_race_is_found_among_thousands_of_unordered_commands():
    def host():
        s, source = Scene(cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), ints(7)
        buffer = s.buffer(4 * 1500)
        for offset in (*range(0, 4 * 1500, 4), 8):
            cl.EnqueueWriteBuffer(s.queue, buffer, False, offset, 4, source, *NO_EVENTS)
        cl.Finish(s.queue)

    ran = hosted(host)
    assert [(each["kind"], each["count"]) for each in ran.findings] == [("between-commands", 1)]
    assert "both touch bytes 8 to 11" in ran.text
