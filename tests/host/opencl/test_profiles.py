"""What a host program is told of the device, and what the device's profile refuses it."""

import json
import struct

import pytest

from tests.host.opencl.binding import NO_EVENTS, Scene, cl, info, made, outcome
from tests.host.opencl.hosting import hosted, passes


@passes
def test_a_device_of_one_type_is_found_whatever_type_is_asked_for():
    all_bits = (1 << 64) - 1  # CL_DEVICE_TYPE_ALL, as Java's bindings pass it
    types = cl.DEVICE_TYPE_CPU, cl.DEVICE_TYPE_ACCELERATOR, cl.DEVICE_TYPE_DEFAULT, 0xFFFFFFFF, all_bits
    for asked in types:
        context = cl.CreateContextFromType(None, asked, None, None)
        (device,) = struct.unpack("Q", info(cl.GetContextInfo, context, cl.CONTEXT_DEVICES))
        assert info(cl.GetDeviceInfo, device, cl.DEVICE_TYPE) == struct.pack("Q", cl.DEVICE_TYPE_GPU)
        assert made(cl.GetDeviceIDs, None, asked, 0, None) == 1


def describe():
    s = Scene()

    def text(query):
        return info(cl.GetDeviceInfo, s.device, query)[:-1].decode()

    def number(query):
        return int.from_bytes(info(cl.GetDeviceInfo, s.device, query), "little")

    print(text(cl.DEVICE_VENDOR), text(cl.DEVICE_VERSION)[:10], "cl_khr_fp16" in text(cl.DEVICE_EXTENSIONS))
    print(number(cl.DEVICE_LOCAL_MEM_SIZE), number(cl.DEVICE_HALF_FP_CONFIG), number(cl.DEVICE_TYPE))
    print(
        number(0x4003) if "_nv_" in text(cl.DEVICE_EXTENSIONS) else outcome(number, 0x4003)
    )  # the warp size


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "clscope OpenCL 3.1 True 49152 63 4 INVALID_VALUE"),
        (["--device", "cpu"], "Intel(R) Corporation OpenCL 3.1 True 262144 6 2 INVALID_VALUE"),
        (["--device", "NVIDIA", "--local-mem-size", "99"], "NVIDIA Corporation OpenCL 3.0 False 99 0 4 32"),
    ],
)
def test_queries_are_answered_from_the_profile(options, expected):
    assert hosted(describe, options=options).output.split() == expected.split()


def test_the_least_device_refuses_all_that_is_optional():
    def host():
        s = Scene()
        assert outcome(s.new_queue, cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == "INVALID_QUEUE_PROPERTIES"
        assert outcome(s.buffer, (32 << 20) + 1) == "INVALID_BUFFER_SIZE"
        kernel = s.kernel("fill", s.buffer(), bytearray(4))
        refused = [
            (s.image, cl.MEM_OBJECT_IMAGE2D, 4, 4),
            (cl.CreateSampler, s.context, 0, cl.ADDRESS_NONE, cl.FILTER_NEAREST),
            (cl.CreateProgramWithIL, s.context, bytearray(4), 4),
            (cl.EnqueueNativeKernel, s.queue, 1, None, 0, 0, None, None, *NO_EVENTS),
            (info, cl.GetKernelSubGroupInfo, kernel, None, cl.KERNEL_MAX_NUM_SUB_GROUPS, 0, None),
        ]
        assert [outcome(*each) for each in refused] == ["INVALID_OPERATION"] * len(refused)
        launch = cl.EnqueueNDRangeKernel, s.queue, kernel, 1, None, [2]
        assert outcome(*launch, [2], *NO_EVENTS) == "INVALID_WORK_ITEM_SIZE"
        assert outcome(*launch, None, *NO_EVENTS) == "SUCCESS"

    assert not hosted(host, options=["--device", "minimal"]).findings


def test_alignments_and_images_are_the_profiles(tmp_path):
    def host():
        s = Scene()
        divide = cl.CreateSubBuffer, s.buffer(4096), 0, 0x1220
        assert outcome(*divide, [128, 4]) == "MISALIGNED_SUB_BUFFER_OFFSET"
        assert outcome(*divide, [512, 4]) == "SUCCESS"
        image = s.image, cl.MEM_OBJECT_IMAGE2D
        assert [outcome(*image, width, 1) for width in (16, 17)] == ["SUCCESS", "INVALID_IMAGE_SIZE"]
        assert outcome(*image, 1, 1, 0, 0, (cl.RGBA, cl.FLOAT)) == "IMAGE_FORMAT_NOT_SUPPORTED"
        assert made(cl.GetSupportedImageFormats, s.context, 0, cl.MEM_OBJECT_IMAGE2D, 0, None) == 1

    fields = {"mem_base_addr_align": 4096, "image2d_max_width": 16, "image_formats": ["RGBA UNSIGNED_INT8"]}
    (tmp_path / "d.json").write_text(json.dumps({"format": 1, **fields}))
    assert not hosted(host, options=["--device", tmp_path / "d.json"]).findings


def test_an_opencl_1_2_device_refuses_what_came_later_and_says_why(tmp_path):
    def host():
        s = Scene()
        kernel = s.kernel("fill", s.buffer(), bytearray(4))
        assert outcome(cl.CloneKernel, kernel) == "INVALID_OPERATION"
        assert outcome(info, cl.GetDeviceInfo, s.device, cl.DEVICE_NUMERIC_VERSION) == "INVALID_VALUE"
        assert outcome(cl.SetKernelArg, s.kernel("scratch"), 0, 0, None) == "INVALID_ARG_SIZE"
        empty = s.queue, kernel, 1, None, [0], None, *NO_EVENTS
        assert outcome(cl.EnqueueNDRangeKernel, *empty) == "INVALID_GLOBAL_WORK_SIZE"
        cl.CreateCommandQueueWithProperties(s.context, s.device, None)  # which an extension gives it

    (tmp_path / "d.json").write_text('{"format": 1, "opencl_version": "1.2"}')
    ran = hosted(host, options=["--device", tmp_path / "d.json"])
    assert "it came with OpenCL 2.1, and the device is 1.2" in ran.text
