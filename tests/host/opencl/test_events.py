import ctypes
import struct
import threading

from tests.host.opencl.binding import NO_EVENTS, Scene, callback, cl, info, ints, made, outcome, status_of
from tests.host.opencl.hosting import hosted, passes


@passes
def test_a_user_event_holds_back_the_rest_of_an_in_order_queue():
    s = Scene()
    buffer, gate, result = s.buffer(), cl.CreateUserEvent(s.context), ints(0, 0)
    s.launch("fill", buffer, ints(5), after=[gate])
    read = made(cl.EnqueueReadBuffer, s.queue, buffer, False, 0, 8, result, 0, None)
    assert (status_of(read), result) == (cl.SUBMITTED, ints(0, 0))
    threading.Timer(0.05, cl.SetUserEventStatus, (gate, cl.COMPLETE)).start()
    cl.WaitForEvents(1, [read])
    assert (status_of(read), result) == (cl.COMPLETE, ints(5, 5))


@passes
def test_a_launch_keeps_the_arguments_it_was_enqueued_with():
    s = Scene()
    buffer, gate = s.buffer(), cl.CreateUserEvent(s.context)
    kernel = s.kernel("fill", buffer, ints(1))
    cl.EnqueueTask(s.queue, kernel, 1, [gate], None)
    cl.SetKernelArg(kernel, 1, 4, ints(2))
    cl.ReleaseKernel(kernel)
    cl.SetUserEventStatus(gate, cl.COMPLETE)
    assert s.read(buffer, 1) == [1]


@passes
def test_an_out_of_order_queue_waits_only_at_barriers():
    s = Scene(cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    gate = cl.CreateUserEvent(s.context)
    held = s.launch("fill", s.buffer(), ints(1), after=[gate])
    marker = made(cl.EnqueueMarker, s.queue)
    free = s.launch("fill", s.buffer(), ints(2))
    cl.EnqueueBarrier(s.queue)
    behind = s.launch("fill", s.buffer(), ints(3))
    assert [status_of(each) == cl.COMPLETE for each in (held, marker, free, behind)] == [0, 0, 1, 0]
    cl.SetUserEventStatus(gate, cl.COMPLETE)
    cl.Finish(s.queue)
    assert status_of(behind) == cl.COMPLETE


@passes
def test_a_failed_event_fails_only_the_commands_that_name_it():
    s = Scene()
    buffer, gate = s.buffer(ints(0, 0, 0, 0)), cl.CreateUserEvent(s.context)
    doomed = s.launch("fill", buffer, ints(1), after=[gate])
    s.launch("fill", buffer, ints(2), size=1)
    cl.SetUserEventStatus(gate, -1)
    assert outcome(cl.WaitForEvents, 1, [doomed]) == "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"
    assert s.read(buffer, 4) == [2, 0, 0, 0]


@passes
def test_callbacks_come_in_order_on_another_thread_and_may_call_the_api():
    s, seen, done, lock = Scene(), [], threading.Event(), threading.Lock()
    gate = cl.CreateUserEvent(s.context)
    event = s.launch("fill", s.buffer(), ints(1), after=[gate])

    def heard(event, status, _):
        with lock:
            seen.append((ctypes.c_int32(status).value, status_of(event)))
        if seen[-1][0] == cl.COMPLETE:
            done.set()

    with lock:
        for status in (cl.COMPLETE, cl.RUNNING):
            cl.SetEventCallback(event, status, callback(heard), None)
        cl.ReleaseEvent(event)
        cl.SetUserEventStatus(gate, cl.COMPLETE)
        cl.Finish(s.queue)
    assert done.wait(60)
    assert seen == [(cl.RUNNING, cl.COMPLETE), (cl.COMPLETE, cl.COMPLETE)]


@passes
def test_profiling_times_ascend():
    s = Scene(cl.QUEUE_PROFILING_ENABLE)
    event = s.launch("fill", s.buffer(), ints(1))
    cl.Finish(s.queue)
    names = range(cl.PROFILING_COMMAND_QUEUED, cl.PROFILING_COMMAND_END + 1)
    queued, submitted, began, ended = (
        struct.unpack("=Q", info(cl.GetEventProfilingInfo, event, n)) for n in names
    )
    assert (0,) < queued <= submitted <= began < ended


def test_a_launch_past_its_timeout_fails_and_the_queue_goes_on():
    def host():
        s = Scene()
        buffer = s.buffer(ints(0))
        assert status_of(s.launch("forever", buffer, size=1)) < 0
        cl.EnqueueFillBuffer(s.queue, buffer, ints(4), 4, 0, 4, *NO_EVENTS)
        assert s.read(buffer, 1) == [4]

    assert [each["check"] for each in hosted(host, options=["--timeout", "0.2"]).findings] == ["timeout"]


def test_what_a_kernel_prints_comes_in_order_with_what_the_host_does():
    def host():
        s = Scene()
        for n in range(2):
            ctypes.CDLL(None).printf(b"host %d\n", n)
            s.launch("hello", ints(n), size=1)
            cl.Finish(s.queue)

    assert hosted(host).output == "host 0\nkernel 0\nhost 1\nkernel 1\n"


@passes
def test_no_call_waits_for_a_native_kernel_but_a_wait():
    s = Scene()
    other, gate = s.new_queue(), cl.CreateUserEvent(s.context)
    for waits in ((0, None), (1, [gate])):
        go, woken = threading.Event(), []
        function = callback(lambda _: woken.append(go.wait(60)))  # noqa: B023
        cl.EnqueueNativeKernel(s.queue, function, None, 0, 0, None, None, *waits, None)
        behind = s.launch("fill", s.buffer(), ints(1))
        if waits[0]:
            cl.SetUserEventStatus(gate, cl.COMPLETE)
        assert s.read(s.buffer(ints(4)), 1, other) == [4]
        assert status_of(behind) == cl.SUBMITTED
        go.set()
        cl.Finish(s.queue)
        assert woken == [True]


def test_a_wait_across_queues_needs_a_flush_before_the_host_blocks():
    def host(flushed):
        s = Scene()
        for flush in (cl.Flush, cl.Finish, cl.ReleaseCommandQueue, lambda q: s.read(s.buffer(ints(1)), 1, q)):
            first = s.new_queue()
            cl.EnqueueMarkerWithWaitList(s.queue, 1, [made(cl.EnqueueMarker, first)], None)
            cl.EnqueueBarrier(s.queue)
            if flushed:
                flush(first)
            cl.Finish(s.queue)

    assert not hosted(host, True).hazards
    (hazard,) = hosted(host, False).hazards
    assert (hazard["kind"], hazard["count"]) == ("unflushed-queue", 4)
    assert "help: call clFlush on the queue of clEnqueueMarker before clFinish" in hazard["notes"]
