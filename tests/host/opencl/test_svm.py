"""Shared virtual memory through the API: what the two sides see, and the misuses that are found."""

import ctypes

import pytest

from tests.host.opencl.binding import NO_EVENTS, Scene, callback, cl, ints, outcome
from tests.host.opencl.hosting import hosted, passes
from tests.host.opencl.sharing import FINE, Sharing


@passes
def test_a_kernel_follows_and_stores_pointers_in_both_kinds_of_svm():
    for flags in (0, FINE):
        s = Sharing()
        values, link = s.allocate(16, flags), s.allocate(8, flags)
        s.put(values, ints(1, 2, 3, 4))
        s.put(link, ctypes.c_uint64(values + 4))
        s.follow(link, values)
        assert s.get(values, 16) == ints(1, 12, 3, 4)
        assert int.from_bytes(s.get(link, 8), "little") == values + 8
        cl.SVMFree(s.context, values)


@passes
def test_copies_fills_and_buffers_reach_the_same_bytes():
    for flags in (0, FINE):
        s = Sharing()
        first, second, plain = s.allocate(16, flags), s.allocate(16), ints(0, 0)
        cl.EnqueueSVMMemFill(s.queue, first, ints(7), 4, 16, *NO_EVENTS)
        cl.EnqueueSVMMemcpy(s.queue, True, first + 4, ints(8), 4, *NO_EVENTS)
        cl.EnqueueSVMMemcpy(s.queue, False, second, first, 16, *NO_EVENTS)
        cl.EnqueueSVMMemcpy(s.queue, True, plain, second, 8, *NO_EVENTS)
        assert plain == ints(7, 8)
        cl.EnqueueSVMMemcpy(s.queue, True, plain, ints(5), 4, *NO_EVENTS)
        assert plain == ints(5, 8)
        buffer = cl.CreateBuffer(s.context, cl.MEM_USE_HOST_PTR, 12, first + 4)
        assert s.read(buffer, 3) == [8, 7, 7]
        cl.ReleaseMemObject(buffer)
        assert s.get(first, 8) == ints(7, 8)


@passes
def test_a_launch_leaves_alone_the_fine_grained_bytes_that_it_does_not_change():
    s = Sharing()
    both, gate = s.allocate(16, FINE), cl.CreateUserEvent(s.context)
    ctypes.memmove(both, bytes(ctypes.c_uint64(both + 8)) + bytes(ints(1, 2)), 16)
    s.follow(both, after=(1, [gate], None))
    ctypes.memmove(both + 12, bytes(ints(9)), 4)
    cl.SetUserEventStatus(gate, cl.COMPLETE)
    cl.Finish(s.queue)
    assert ctypes.string_at(both + 8, 8) == ints(11, 9)


@passes
def test_an_enqueued_free_can_leave_the_freeing_to_the_host():
    s = Scene()
    pointer, seen = cl.SVMAlloc(s.context, 0, 8, 0), []

    def free(queue, count, pointers, _):
        seen.append((count & 0xFFFFFFFF, ctypes.c_uint64.from_address(pointers).value))
        cl.SVMFree(s.context, pointer)

    cl.EnqueueSVMFree(s.queue, 1, [pointer], callback(free), None, *NO_EVENTS)
    cl.Finish(s.queue)
    assert seen == [(1, pointer)]


def misuse(name, flags):
    s = Sharing()
    values, link = s.allocate(16, flags), s.allocate(8, flags)
    if name != "never written":
        s.put(values, ints(1, 2, 3, 4))
    s.put(link, ctypes.c_uint64(values + 16 * (name == "overrun")))
    if name in ("freed", "freed twice"):
        cl.SVMFree(s.context, values)
    if name == "mapped":
        cl.EnqueueSVMMap(s.queue, True, cl.MAP_WRITE, values, 16, *NO_EVENTS)
    if name == "freed twice":
        cl.SVMFree(s.context, values)
    elif name == "long copy":
        assert (
            outcome(cl.EnqueueSVMMemcpy, s.queue, True, bytearray(20), values, 20, *NO_EVENTS)
            == "INVALID_VALUE"
        )
    else:
        s.follow(link, *([] if name == "undeclared" else [values]))
    if name == "freed early":
        cl.SVMFree(s.context, values)
    cl.Finish(s.queue)


@pytest.mark.parametrize(
    ("name", "flags", "kind", "words"),
    [
        ("freed", 0, "freed-svm", "it was freed by clSVMFree at"),
        ("freed twice", 0, "freed-svm", "in clSVMFree, `svm_pointer` points into SVM allocation 1"),
        ("freed early", FINE, "freed-svm", "while a launch of `follow` may still be using it"),
        ("overrun", FINE, "out-of-bounds", "SVM allocation 1"),
        ("long copy", 0, "out-of-bounds", "go 4 past the end"),
        ("undeclared", 0, "undeclared-svm", "clSetKernelExecInfo"),
        ("mapped", 0, "mapped", "clEnqueueSVMUnmap"),
        ("never written", FINE, "undefined-store", "SVM allocation 1"),
    ],
)
def test_a_misuse_is_one_kind_of_finding(name, flags, kind, words):
    ran = hosted(misuse, name, flags)
    assert (set(ran.kinds), ran.hazards) == ({kind}, []), ran.text
    assert words in ran.text
