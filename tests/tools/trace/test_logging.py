"""The call log, errors and their reasons, descriptions, and where the log goes."""

import re
import signal

import pytest

from tests.support import cli

POINTER = r"0x[0-9a-f]+"


def has_line(traced, pattern):
    return re.search(f"^{pattern.replace('<p>', POINTER)}$", traced.log, re.MULTILINE)


@pytest.mark.parametrize("loading", ["--no-LD_PRELOAD", "--preload"])
def test_the_call_log_has_the_intercept_layers_lines(usual, loading):
    traced = usual("-c", loading)
    assert traced.status == 0
    assert traced.facts["data"] == "0 6 12 18 24 30 36 42"
    for line in (
        "Control CallLogging is set to non-default value: true",
        r">>>> clGetDeviceIDs: platform = Portable Computing Language \(<p>\), "
        r"device_type = CL_DEVICE_TYPE_ALL \(FFFFFFFF\)",
        r">>>> clGetPlatformInfo: platform = .*, param_name = CL_PLATFORM_NAME \(00000902\)",
        r">>>> clCreateBuffer: context = <p>, flags = CL_MEM_READ_WRITE \(1\), size = 32, host_ptr = \(nil\)",
        r">>>> clCreateImage: .* image_format = < CL_RGBA, CL_UNSIGNED_INT8 >, .* width = 4, height = 2.*",
        r">>>> clCreateCommandQueueWithProperties: .* properties = \[ CL_QUEUE_PROPERTIES = 0x1 \]",
        "<<<< clCreateProgramWithSource: returned <p>, program number = 0000 -> CL_SUCCESS",
        ">>>> clCreateKernel: program = <p>, kernel_name = scale",
        r">>>> clSetKernelArg\( scale \): kernel = <p>, index = 1, size = 4, value = 0x3",
        r">>>> clSetKernelArg\( scale \): kernel = <p>, index = 3, size = 16",
        r">>>> clEnqueueNDRangeKernel\( mirror \): queue = <p>, kernel = <p>, global_work_offset = < 0, 0 >, "
        "global_work_size = < 4 x 2 >, local_work_size = < NULL >",
        r">>>> clEnqueueNDRangeKernel\( scale \): .*, event_wait_list = \( size = 1 \)\[ <p> \]",
        "<<<< clEnqueueWriteBuffer created event = <p> -> CL_SUCCESS",
        ">>>> clEnqueueReadBuffer: queue = <p>, buffer = <p>, blocking, offset = 0, cb = 32, ptr = <p>",
        r">>>> clReleaseMemObject: \[ ref count = 1 \] mem = <p>",
        r"<<<< clReleaseMemObject: \[ ref count = 0 \] -> CL_SUCCESS",
    ):
        assert has_line(traced, line), line
    assert len(traced.lines(">>>> clEnqueue")) == len(traced.lines("<<<< clEnqueue")) == 7
    assert not traced.lines("warning")


def test_logged_calls_take_extra_fields(usual):
    traced = usual(
        CallLogging=1,
        CallLoggingElapsedTime=1,
        CallLoggingThreadId=1,
        CallLoggingThreadNumber=1,
        CallLoggingEnqueueCounter=1,
    )
    assert has_line(traced, r">>>> Time: \d+ TID = \d+ TNum = 0 clEnqueueReadImage: .*; EnqueueCounter: 6")
    times = [int(time) for time in re.findall(r"Time: (\d+)", traced.log)]
    assert times == sorted(times)
    assert times[-1] > times[0]


def test_no_call_of_any_thread_is_lost_when_the_journal_fills(odd):
    traced = odd("threads", "-c", CallLoggingThreadNumber=1)
    for thread in (1, 2, 3):
        own = re.findall(rf"^(>>>>|<<<<) TNum = {thread} clGetContextInfo", traced.log, re.MULTILINE)
        assert own == [">>>>", "<<<<"] * 3000


def test_the_log_ends_with_the_call_that_crashed(odd):
    traced = odd("crashes", "-c")
    assert traced.status == 128 + signal.SIGSEGV
    call, inside, ended = traced.log.splitlines()[-3:]
    assert re.fullmatch(r">>>> clSetKernelArg\( scale \): .* size = 4, value = <unreadable at 0x10>", call)
    assert inside == "warning: odd ended inside clSetKernelArg"
    assert ended.endswith("was ended by SIGSEGV")


def test_a_forked_child_is_traced_apart(odd, home):
    odd("forks", "-c", "-f", "--appendpid")
    logs = sorted((path.read_text() for path in home.glob("dump.*/clintercept_log.txt")), key=len)
    assert [("CL_PLATFORM_VENDOR" in log, "clFinish" in log) for log in logs] == [
        (True, False),
        (False, True),
    ]


def test_calls_from_a_callback_are_logged(odd):
    traced = odd("gated", "-c", "-d")
    assert traced.output == "finished\n"
    assert has_line(traced, r">>>> clGetEventInfo: event = <p>, param_name = CL_EVENT_COMMAND_TYPE .*")


def test_with_flushing_the_log_is_in_step_with_the_program(trace, binaries):
    traced = trace("-c", "sh", "-c", f"exec '{binaries}/usual' >&2", FlushFiles=1)
    assert re.search(
        r"<<<< clEnqueueReadImage -> CL_SUCCESS\n(.*\n)*pixels: .*\n>>>> clReleaseEvent", traced.log
    )


def test_failures_and_bad_wait_lists_are_logged(usual):
    traced = usual(ErrorLogging=1, EventChecking=1, extra="fails")
    assert traced.facts["too far"] == "-30"
    assert has_line(traced, r"Check Events for clWaitForEvents: wait event <p> is in an error state \(-5\)!")
    assert has_line(
        traced,
        r"ERROR! clEnqueueReadBuffer returned CL_INVALID_VALUE \(-30\)\n"
        r"    because 32 bytes at offset 4 do not fit in buffer <p> \(32 bytes\)",
    )


def test_each_null_parameter_is_named(odd):
    traced = odd("nulls", "-e")
    assert [line.removeprefix("    because ") for line in traced.lines("    because")] == [
        "devices and num_devices are both NULL",
        "devices is given, but num_entries is 0",
        "user_data is given, but pfn_notify is NULL",
        "buffer_create_info is NULL",
        "image_format is NULL",
        "image_desc is NULL",
        "strings[1] is NULL",
        "strings is given, but count is 0",
        "binaries[0] is NULL",
        "device_list is NULL, but num_devices is 1",
        "kernel_name is NULL",
        "ptr is NULL",
        "region is NULL",
        "pattern is NULL",
        "mem_objects is NULL",
        "pfn_notify is NULL",
    ]
    assert len(traced.lines("ERROR!")) == 16


def test_each_mistake_gets_its_reason(odd):
    traced = odd("mistakes", "-e")
    reasons = [
        re.sub(POINTER, "P", line.removeprefix("    because ")) for line in traced.lines("    because")
    ]
    assert len(reasons) == len(traced.lines("ERROR!"))
    assert reasons[:-1] == [
        "CL_DEVICE_TYPE is a query for clGetDeviceInfo, not a device type",
        "this platform has no CL_DEVICE_TYPE_GPU, only CL_DEVICE_TYPE_CPU",
        "the platform has no CL_DEVICE_TYPE_GPU",
        "CL_PLATFORM_NAME is a query for clGetPlatformInfo, not for clGetDeviceInfo",
        "the answer has 13 bytes, and param_value_size is 4",
        "CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY exclude each other",
        "CL_MEM_COPY_HOST_PTR needs a host_ptr",
        "the size is 0",
        "buffer P (4 bytes) was created with CL_MEM_HOST_NO_ACCESS",
        "buffer is NULL, as it is when the call that should have made it has failed",
        "event_wait_list is NULL, but its length is 1",
        "16 bytes at offset 0 do not fit in buffer P (8 bytes)",
        "buffer P (4 bytes) is in context P, and the queue in context P",
        "the queue was created without CL_QUEUE_PROFILING_ENABLE",
        "program number 0000 has never been built",
        "the program has no kernel `sclae`; it has scale, mirror",
        "kernel `scale` takes 4 arguments, so it has no index 4",
        "argument 1 (`int factor`) cannot take 8 bytes",
        "argument 1 (`int factor`) and argument 2 (`int* group`) of kernel `scale` were never set",
        "the local size 4 does not divide the global size 10",
    ]
    assert reasons[-1].startswith(
        "the local size 1048576 makes groups of 1048576 work-items, and this kernel's"
    )


def test_wait_lists_are_checked(odd):
    complaints = [
        line.partition(": ")[2] for line in odd("wait_lists", EventChecking=1).lines("Check Events")
    ]
    assert [re.sub(POINTER, "P", each) for each in complaints] == [
        "Num Events is 1, but Event List is NULL!",
        "clGetEventInfo for wait event P returned CL_INVALID_EVENT (-58)!",
        "outgoing event P is also in the event wait list!",
    ]


def test_a_failure_can_trap(usual):
    traced = usual("-e", ErrorAssert=1, extra="fails")
    assert traced.status == 128 + signal.SIGTRAP
    assert len(traced.lines("ERROR!")) == 1
    assert "too far" not in traced.facts


def test_failures_can_be_hidden_from_the_program_but_not_from_the_log(usual):
    traced = usual("-e", NoErrors=1, extra="fails")
    assert traced.facts["too far"] == "0"
    assert traced.lines("ERROR! clEnqueueReadBuffer")


def test_builds_kernels_queues_and_platforms_are_described(usual):
    traced = usual(BuildLogging=1, KernelInfoLogging=1, QueueInfoLogging=1, CLInfoLogging=1)
    device = re.escape(traced.facts["DeviceName"])
    for lines in (
        r"Build Info for program <p> \(0000_[0-9A-F]{8}_0000_[0-9A-F]{8}\) for 1 device\(s\):\n"
        r"    Build finished in \d+\.\d\d ms\.\n"
        rf"Build Status for device 0 = {device} \(OpenCL C .*\): CL_BUILD_SUCCESS\n"
        "-------> Start of Build Log:",
        rf"Kernel Info for: scale\n    For device: {device}\n        Num Args: 4\n        Preferred Work .*",
        rf"Queue Info for <p>:\n    For device: {device}\n    Queue properties: CL_QUEUE_OUT_OF_ORDER\w+",
        rf"Device 0:\n\tName:           {device}",
    ):
        assert has_line(traced, lines), lines
    assert traced.log.count("Enumerated 1 platform.") == 1


def test_a_drivers_messages_are_logged_and_passed_on(trace, binaries):
    # PoCL sends no messages. clscope's driver does, if no launcher shows them.
    library = cli("path").stdout.strip()
    host = "env", f"OCL_ICD_VENDORS={library}", "CLSCOPE_CHECK=mem", binaries / "odd", "messages"
    traced = trace(*host, ContextCallbackLogging=1)
    assert has_line(traced, r"=======> Context Callback \(private_info = \(nil\), cb = 0\):\nerror\[.*")
    assert "heard error[mem]" in traced.output


def test_a_program_with_no_context_callback_is_unharmed_by_listening(usual):
    assert usual("-ddiag").facts["group"] == "2"


def test_kernel_names_can_be_demangled(odd):
    assert odd("mangled", "-c", DemangleKernelNames=1).lines(">>>> clEnqueueTask( void blur<float>() )")


def test_sound_discards_get_no_advice(odd):
    assert not odd("refills", Advice=1).lines("warning")


def test_the_log_goes_where_it_is_told(usual, dump):
    def calls(name):
        return (dump / name).read_text().count(">>>> clBuildProgram")

    assert usual("-c", LogToFile=1).log == ""
    usual("-c", "-f", AppendFiles=1)
    assert calls("clintercept_log.txt") == 2
    usual("-c", "-f", UniqueFiles=1)
    assert (calls("clintercept_log.txt"), calls("clintercept_log-0.txt")) == (2, 1)
    assert usual("-c", SuppressLogging=1, AppendPid=1).log == ""


def test_files_go_to_a_folder_named_for_the_program(trace, binaries, home):
    trace("-c", "-f", binaries / "usual", DumpDir="")
    assert "clBuildProgram" in (home / "CLIntercept_Dump/usual/clintercept_log.txt").read_text()
