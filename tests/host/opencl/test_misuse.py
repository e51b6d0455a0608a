import ctypes
import os
import subprocess

import pytest

from clscope._host.shim.signatures import SIGNATURES
from tests.host.opencl.binding import NO_EVENTS, Scene, callback, cl, ints, made, outcome, status_of
from tests.host.opencl.hosting import hosted, passes, script
from tests.support import cli


def misuses():
    """Prints each call that does not give the error code that the specification names."""
    s, foreign = Scene(), Scene()
    c, q, data, none = s.context, s.queue, bytearray(64), NO_EVENTS
    buffer, hidden, gone = s.buffer(256), s.buffer(64, cl.MEM_HOST_NO_ACCESS), s.buffer()
    image, origin = s.image(cl.MEM_OBJECT_IMAGE2D, 4, 4), [0, 0, 0]
    fill, unset, stale = s.kernel("fill", buffer, ints(1)), s.kernel("fill"), s.kernel("fill", gone, ints(1))
    cl.ReleaseMemObject(gone)
    ended, unbuilt = made(cl.EnqueueMarker, q), s.source("")
    junk = ctypes.create_string_buffer(b"junk")
    launch, read = cl.EnqueueNDRangeKernel, cl.EnqueueReadBuffer
    for expected, *call in (
        ("INVALID_PLATFORM", cl.GetPlatformInfo, 8, cl.PLATFORM_NAME, 0, None, None),
        ("INVALID_VALUE", cl.GetDeviceInfo, s.device, cl.DEVICE_NAME, 1, data, None),
        ("INVALID_DEVICE_TYPE", cl.CreateContextFromType, None, 1 << 20, None, None),
        ("DEVICE_NOT_FOUND", cl.CreateContextFromType, None, cl.DEVICE_TYPE_CUSTOM, None, None),
        ("INVALID_PROPERTY", cl.CreateContext, [7, 1, 0], 1, [s.device], None, None),
        ("INVALID_DEVICE", cl.CreateCommandQueue, c, c, 0),
        ("INVALID_QUEUE_PROPERTIES", cl.CreateCommandQueueWithProperties, c, s.device, [0x1093, 5, 0]),
        ("INVALID_CONTEXT", cl.CreateBuffer, q, 0, 4, None),
        ("INVALID_COMMAND_QUEUE", cl.Finish, 0xDEADBEEF),
        ("INVALID_MEM_OBJECT", cl.ReleaseMemObject, gone),
        ("INVALID_BUFFER_SIZE", cl.CreateBuffer, c, 0, 0, None),
        ("INVALID_BUFFER_SIZE", cl.CreateBuffer, c, 0, 1 << 50, None),
        ("INVALID_VALUE", cl.CreateBuffer, c, cl.MEM_READ_ONLY | cl.MEM_WRITE_ONLY, 4, None),
        ("INVALID_HOST_PTR", cl.CreateBuffer, c, 0, 4, data),
        ("MISALIGNED_SUB_BUFFER_OFFSET", cl.CreateSubBuffer, buffer, 0, 0x1220, [4, 4]),
        ("INVALID_VALUE", cl.CreateSubBuffer, hidden, cl.MEM_HOST_READ_ONLY, 0x1220, [0, 4]),
        ("INVALID_VALUE", read, q, buffer, True, 255, 2, data, *none),
        ("INVALID_VALUE", read, q, buffer, True, -1, 2, data, *none),
        ("INVALID_OPERATION", read, q, hidden, True, 0, 4, data, *none),
        ("INVALID_CONTEXT", read, foreign.queue, buffer, True, 0, 4, data, *none),
        ("INVALID_MEM_OBJECT", read, q, image, True, 0, 4, data, *none),
        ("INVALID_EVENT_WAIT_LIST", read, q, buffer, True, 0, 4, data, 1, None, None),
        ("INVALID_EVENT_WAIT_LIST", read, q, buffer, True, 0, 4, data, 1, [buffer], None),
        ("MEM_COPY_OVERLAP", cl.EnqueueCopyBuffer, q, buffer, buffer, 0, 4, 8, *none),
        ("INVALID_VALUE", cl.EnqueueFillBuffer, q, buffer, data, 3, 0, 6, *none),
        ("INVALID_VALUE", cl.EnqueueUnmapMemObject, q, buffer, data, *none),
        ("INVALID_VALUE", cl.EnqueueMapBuffer, q, buffer, True, 5, 0, 4, *none),
        ("INVALID_IMAGE_SIZE", s.image, cl.MEM_OBJECT_IMAGE2D, 4, 1 << 20),
        ("INVALID_IMAGE_DESCRIPTOR", s.image, cl.MEM_OBJECT_BUFFER, 4),
        ("INVALID_IMAGE_FORMAT_DESCRIPTOR", s.image, cl.MEM_OBJECT_IMAGE1D, 4, 0, 0, 0, (0x10B6, 0x10DE)),
        ("INVALID_VALUE", cl.EnqueueReadImage, q, image, True, origin, [4, 4, 2], 0, 0, data, *none),
        ("INVALID_VALUE", cl.CreateSamplerWithProperties, c, [cl.SAMPLER_FILTER_MODE, 1, 0]),
        ("INVALID_BINARY", cl.CreateProgramWithBinary, c, 1, [s.device], [4], [ctypes.addressof(junk)], None),
        ("INVALID_BUILD_OPTIONS", cl.BuildProgram, s.source(""), 0, None, b"-nonsense", None, None),
        ("INVALID_OPERATION", cl.BuildProgram, s.program, 0, None, None, None, None),
        ("INVALID_PROGRAM_EXECUTABLE", cl.CreateKernel, unbuilt, b"k"),
        ("INVALID_KERNEL_NAME", cl.CreateKernel, s.program, b"absent"),
        ("INVALID_ARG_INDEX", cl.SetKernelArg, fill, 2, 4, data),
        ("INVALID_ARG_SIZE", cl.SetKernelArg, fill, 1, 8, data),
        ("INVALID_ARG_VALUE", cl.SetKernelArg, fill, 1, 4, None),
        ("INVALID_MEM_OBJECT", cl.SetKernelArg, fill, 0, 8, [image]),
        ("INVALID_KERNEL_ARGS", launch, q, unset, 1, None, [4], None, *none),
        ("INVALID_KERNEL_ARGS", launch, q, stale, 1, None, [4], None, *none),
        ("INVALID_WORK_DIMENSION", launch, q, fill, 4, None, [1] * 4, None, *none),
        ("INVALID_GLOBAL_WORK_SIZE", launch, q, fill, 1, None, [1 << 41], None, *none),
        ("INVALID_GLOBAL_OFFSET", launch, q, fill, 1, [-1], [4], None, *none),
        ("INVALID_WORK_GROUP_SIZE", launch, q, fill, 1, None, [4], [3], *none),
        ("INVALID_WORK_ITEM_SIZE", launch, q, fill, 1, None, [2048], [2048], *none),
        ("INVALID_EVENT", cl.SetUserEventStatus, ended, 0),
        ("PROFILING_INFO_NOT_AVAILABLE", cl.GetEventProfilingInfo, ended, 0x1280, 8, data, None),
        ("INVALID_OPERATION", cl.CreatePipe, c, 0, 4, 4, None),
    ):
        print(expected, outcome(*call))


def test_each_misuse_gives_its_error_code_and_a_reason():
    ran = hosted(misuses, options=["--check", "api"])
    expected, given = zip(*map(str.split, ran.output.splitlines()), strict=True)
    assert given == expected
    assert sum(each["count"] for each in ran.findings if each["kind"] == "failed-call") == len(expected)
    assert "clGetPlatformInfo fails with CL_INVALID_PLATFORM: `platform` is not the clscope" in ran.text


def test_no_entry_point_crashes_on_null_or_wild_arguments():
    def host(names):
        s = Scene()
        good = {"context": s.context, "queue": s.queue, "device": s.device, "program": s.program}
        good |= {
            "mem": s.buffer(),
            "kernel": s.kernel("hello", ints(1)),
            "event": made(cl.EnqueueMarker, s.queue),
        }
        for name, types in names:
            for handles in ({}, good):
                for wild in (0, 1, 8, 1 << 62):
                    outcome(
                        getattr(cl, name), *(0 if t == "callback" else handles.get(t, wild) for t in types)
                    )

    skipped = ("clRelease", "clGetExtensionFunctionAddress")  # the second reads its name in the host itself
    names = [
        (
            each.name[2:],
            [p.type if p.direction == "value" else "" for p in each.parameters if p.name != "errcode_ret"],
        )
        for each in SIGNATURES
        if not each.name.startswith(skipped)
    ]
    assert "internal error" not in hosted(host, names, options=["--check", "none"]).text


def test_a_bad_host_pointer_is_an_error_code_and_a_finding():
    def host():
        s, size = Scene(), 1 << 20
        buffer, gate = s.buffer(size), cl.CreateUserEvent(s.context)
        assert (
            outcome(cl.EnqueueWriteBuffer, s.queue, buffer, True, 0, size, 8, *NO_EVENTS) == "INVALID_VALUE"
        )
        late = made(cl.EnqueueReadBuffer, s.queue, buffer, False, 0, 4, 8, 1, [gate])
        cl.SetUserEventStatus(gate, cl.COMPLETE)
        assert status_of(late) < 0
        assert outcome(cl.GetDeviceInfo, s.device, cl.DEVICE_NAME, 64, 8, None) == "INVALID_VALUE"
        s.launch("fill", buffer, ints(2))
        assert s.read(buffer, 2) == [2, 2]

    ran = hosted(host)
    assert {(each["check"], each["kind"]) for each in ran.findings} == {("mem", "host-pointer")}
    assert "clEnqueueReadBuffer is given host memory that cannot be written" in ran.text


def test_only_what_the_host_never_releases_is_a_leak():
    def host(crash):
        s = Scene()
        for _ in range(3):
            s.buffer()
        cl.ReleaseEvent(s.launch("hello", ints(1), size=1))
        cl.ReleaseProgram(s.program)
        cl.ReleaseCommandQueue(s.queue)
        assert (
            outcome(cl.GetDeviceInfo, s.device, 0x4000, 0, None, None) == "INVALID_VALUE"
        )  # a vendor's query
        cl.ReleaseContext(s.context)
        if crash:
            os.abort()

    (leak,) = hosted(host, False, options=["--check", "api"]).findings
    assert (leak["message"], leak["count"]) == (
        "the memory object that clCreateBuffer made is never released",
        3,
    )
    assert not hosted(host, True, options=["--check", "api"], status=134).findings


def test_findings_and_reasons_reach_the_contexts_callback_unless_the_launcher_shows_them(tmp_path):
    def host():
        heard = []

        def notify(text, *_):
            heard.append(ctypes.string_at(text).decode())
            outcome(cl.CreateBuffer, s.context, 0, 0, None)

        s = Scene(notify=callback(notify))
        s.launch("fill", s.buffer(8), ints(1))
        outcome(cl.CreateKernel, s.program, b"absent")
        print(*(each.splitlines()[0] for each in heard), sep="\n")

    launched = hosted(host)
    assert (launched.output.strip(), launched.kinds) == ("", ["out-of-bounds"])
    assert launched.text.count("there is no kernel `absent`") == 1
    assert hosted(host, options=["--check", "mem"]).output.startswith("clCreateKernel fails")
    alone = os.environ | {"OCL_ICD_VENDORS": cli("path").stdout.strip(), "CLSCOPE_CHECK": "all"}
    done = subprocess.run(script(host, tmp_path), env=alone, capture_output=True, text=True, check=True)
    finding, reason = done.stdout.splitlines()
    assert finding.startswith("error[mem]: `v[2]` is written")
    assert reason.startswith("clCreateKernel fails with CL_INVALID_KERNEL_NAME: there is no kernel `absent`")


@passes
def test_an_object_lives_while_another_holds_it_but_cannot_be_released_twice():
    s = Scene()
    buffer = s.buffer(ints(1))
    cl.ReleaseContext(s.context)
    assert outcome(cl.ReleaseContext, s.context) == "INVALID_CONTEXT"
    assert s.read(buffer, 1) == [1]


def test_a_failed_build_is_one_hazard_with_its_reason_and_probing_is_none():
    def host():
        s = Scene()
        outcome(cl.GetDeviceInfo, s.device, 0x2FFF, 0, None, None)
        outcome(cl.GetDeviceIDs, None, cl.DEVICE_TYPE_CUSTOM, 1, [0], None)
        broken = s.source("kernel void k(global int *v) { v[0] = absent; }")
        outcome(cl.BuildProgram, broken, 0, None, None, None, None)
        outcome(cl.CreateKernel, broken, b"k")
        s.launch("fill", s.buffer(), ints(1))

    ran = hosted(host)
    assert (ran.status, ran.hazard_kinds) == (0, ["failed-build"])
    assert "undeclared identifier 'absent'" in ran.text
    assert not hosted(host, options=["--check", "none"]).hazards


@pytest.mark.parametrize(
    ("case", "reason"), [("misuse", "`size` is 0"), ("probe", "CL_PROFILING_INFO_NOT_AVAILABLE")]
)
def test_a_program_that_gives_up_at_a_failed_call_is_told_the_reason(case, reason):
    def host(case):
        s = Scene()
        if case == "misuse":
            outcome(s.buffer, 0)
        else:
            outcome(cl.GetEventProfilingInfo, made(cl.EnqueueMarker, s.queue), 0x1280, 0, None, None)

    ran = hosted(host, case)
    assert ran.hazard_kinds == ["failed-call"]
    assert reason in ran.text
