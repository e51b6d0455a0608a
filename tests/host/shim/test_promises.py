"""Calls that are certain to succeed return without a round trip, and nothing else changes."""

import ctypes
import json
import os
import signal
import subprocess
import threading
import time

from tests.host.opencl.binding import NO_EVENTS, Scene, callback, cl, ints, made, outcome
from tests.host.opencl.hosting import hosted, passes
from tests.support import cli, needs


@passes
def test_promised_calls_return_while_the_device_is_stopped_and_take_effect_later():
    import contextlib

    @contextlib.contextmanager
    def device_stopped():
        rescue = threading.Timer(20, os.kill, (os.getppid(), signal.SIGCONT))
        rescue.start()
        os.kill(os.getppid(), signal.SIGSTOP)
        time.sleep(0.05)
        yield
        assert rescue.is_alive(), "a call has waited for the device"
        rescue.cancel()
        os.kill(os.getppid(), signal.SIGCONT)

    s = Scene()
    first, second = s.buffer(16), s.buffer(16)
    kernel = s.kernel("fill", first, ints(1))
    cl.SetKernelArg(kernel, 0, 8, [second])
    event = made(cl.EnqueueNDRangeKernel, s.queue, kernel, 1, None, [4], None, 0, None)
    with device_stopped():
        cl.Flush(s.queue)
        cl.WaitForEvents(1, [event])
        cl.ReleaseEvent(event)
        cl.Finish(s.queue)
        cl.SetKernelArg(kernel, 0, 8, [first])
        cl.SetKernelArg(kernel, 1, 4, value := ints(7))
        value[:] = ints(8)
    cl.EnqueueNDRangeKernel(s.queue, kernel, 1, None, [4], None, *NO_EVENTS)
    assert (s.read(first, 4), s.read(second, 4)) == ([7] * 4, [1] * 4)
    assert outcome(cl.RetainEvent, event) == "INVALID_EVENT"


def test_a_call_that_differs_from_its_promise_gets_its_error():
    def host():
        s = Scene()
        kernel = s.kernel("fill", buffer := s.buffer(16), ints(1))
        assert outcome(cl.SetKernelArg, kernel, 1, 8, ints(1, 2)) == "INVALID_ARG_SIZE"
        assert outcome(cl.SetKernelArg, kernel, 1, 4, None) == "INVALID_ARG_VALUE"
        assert outcome(cl.SetKernelArg, kernel, 0, 8, [s.queue]) == "INVALID_MEM_OBJECT"
        for again, arguments in ((cl.ReleaseEvent, []), (cl.WaitForEvents, [1])):
            event = made(cl.EnqueueNDRangeKernel, s.queue, kernel, 1, None, [4], None, 0, None)
            cl.ReleaseEvent(event)
            assert outcome(again, *arguments, [event] if arguments else event) == "INVALID_EVENT"
        cl.EnqueueMarkerWithWaitList(other := s.new_queue(), *NO_EVENTS)
        cl.ReleaseCommandQueue(other)
        assert outcome(cl.Finish, other) == "INVALID_COMMAND_QUEUE"
        cl.ReleaseMemObject(buffer)
        assert outcome(cl.SetKernelArg, kernel, 0, 8, [buffer]) == "INVALID_MEM_OBJECT"
        cl.ReleaseKernel(kernel)
        assert outcome(cl.SetKernelArg, kernel, 1, 4, ints(1)) == "INVALID_KERNEL"

    assert hosted(host).kinds == []


def test_a_promised_argument_with_a_bad_pointer_is_a_finding_and_no_crash():
    def host():
        import mmap

        kernel = Scene().kernel("hello", ints(1))
        pages = mmap.mmap(-1, 2 * mmap.PAGESIZE)
        closed = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + mmap.PAGESIZE
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(closed), mmap.PAGESIZE, 0)
        outcomes = [outcome(cl.SetKernelArg, kernel, 0, 4, at) for at in (closed - 4, closed - 3, closed, 4)]
        assert outcomes == ["SUCCESS", *["INVALID_VALUE"] * 3]

    assert set(hosted(host).kinds) == {"host-pointer"}


@passes
def test_held_calls_reach_the_device_before_those_of_another_thread():
    s = Scene()
    kernel = s.kernel("fill", buffer := s.buffer(4), ints(0))

    def set_twice(value):
        cl.SetKernelArg(kernel, 1, 4, ints(-1))
        cl.SetKernelArg(kernel, 1, 4, ints(value))

    def filled():
        cl.EnqueueNDRangeKernel(s.queue, kernel, 1, None, [1], None, *NO_EVENTS)
        return s.read(buffer, 1)[0]

    def on_a_thread(function):
        (thread := threading.Thread(target=function)).start()
        thread.join()

    seen = [filled()]
    set_twice(1)
    on_a_thread(lambda: seen.append(filled()))
    on_a_thread(lambda: set_twice(2))
    seen.append(filled())
    called = threading.Event()
    event = made(cl.EnqueueMarkerWithWaitList, s.queue, 0, None)
    later = callback(lambda event, status, data: (time.sleep(0.1), set_twice(3), called.set()))
    cl.SetEventCallback(event, cl.COMPLETE, later, None)
    called.wait()
    time.sleep(0.05)
    seen.append(filled())
    for value in range(500):  # more than the shim has room to hold
        cl.SetKernelArg(kernel, 1, 4, ints(value))
    assert [*seen, filled()] == [0, 1, 2, 3, 499]


@passes
def test_a_wait_that_has_something_to_deliver_is_never_held():
    s = Scene()
    buffer, target = s.buffer(ints(5)), ints(0)
    for _ in range(20):  # the first reads have watchpoints, and the later ones do not
        cl.EnqueueReadBuffer(s.queue, buffer, False, 0, 4, target, *NO_EVENTS)
        cl.EnqueueMarkerWithWaitList(s.queue, *NO_EVENTS)
        cl.Finish(s.queue)
        assert target == ints(5)


@passes
def test_a_forked_child_has_none_of_its_parents_promises():
    s = Scene()
    kernel = s.kernel("fill", buffer := s.buffer(4), ints(1))
    cl.SetKernelArg(kernel, 1, 4, ints(2))
    if not (child := os.fork()):
        os._exit(outcome(cl.SetKernelArg, kernel, 1, 4, ints(3)) != "INVALID_KERNEL")
    assert os.waitpid(child, 0)[1] == 0
    cl.EnqueueNDRangeKernel(s.queue, kernel, 1, None, [1], None, *NO_EVENTS)
    assert s.read(buffer, 1) == [2]


@needs("cc")
def test_a_command_that_brings_its_place_with_it_is_reported_at_its_own_line(tmp_path):
    source = tmp_path / "host.c"
    source.write_text(
        """#define CL_TARGET_OPENCL_VERSION 120
        #include <CL/cl.h>
        int main(void) {
          static int data[8];
          cl_device_id device;
          clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
          cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
          cl_command_queue one = clCreateCommandQueue(context, device, 0, NULL);
          cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
          cl_mem buffer = clCreateBuffer(context, 0, sizeof data, NULL, NULL);
          clEnqueueWriteBuffer(one, buffer, CL_FALSE, 0, 4, data, 0, NULL, NULL);
          clEnqueueWriteBuffer(one, buffer, CL_FALSE, 4, 4, data, 0, NULL, NULL);
          clEnqueueWriteBuffer(other, buffer, CL_FALSE, 4, 4, data, 0, NULL, NULL);
          return clFinish(one) || clFinish(other);
        }"""
    )
    subprocess.run(["cc", "-g", source, "-o", tmp_path / "host", "-lOpenCL"], check=True)
    cli("run", "--report", tmp_path / "r.json", tmp_path / "host")
    (finding,) = json.loads((tmp_path / "r.json").read_text())["findings"]
    assert [each["line"] for each in finding["locations"]] == [13, 12]
