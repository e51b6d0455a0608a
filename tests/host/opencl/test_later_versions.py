"""The calls and queries of OpenCL 2.0 to 3.1."""

import ctypes
import struct

from tests.compiler.readers.spirv.assembly import assemble
from tests.host.opencl.binding import NO_EVENTS, Scene, callback, cl, info, ints, made, outcome
from tests.host.opencl.hosting import hosted, passes
from tests.support import needs


@passes
def test_objects_give_back_the_properties_that_they_were_made_with():
    s = Scene()
    profiled, linear = [cl.QUEUE_PROPERTIES, 2, 0], [cl.SAMPLER_FILTER_MODE, cl.FILTER_LINEAR, 0]
    image = ints(cl.RGBA, cl.FLOAT), [cl.MEM_OBJECT_IMAGE1D, 4, 0, 0, 0, 0, 0, 0, 0], None
    makers = [
        (lambda p: cl.CreateCommandQueueWithProperties(s.context, s.device, p), profiled, "CommandQueue"),
        (lambda p: cl.CreateSamplerWithProperties(s.context, p), linear, "Sampler"),
        (lambda p: cl.CreateBufferWithProperties(s.context, p, 0, 16, None), [0], "MemObject"),
        (lambda p: cl.CreateImageWithProperties(s.context, p, 0, *image), [0], "MemObject"),
    ]
    queries = cl.QUEUE_PROPERTIES_ARRAY, cl.SAMPLER_PROPERTIES, cl.MEM_PROPERTIES, cl.MEM_PROPERTIES
    for (make, properties, kind), query in zip(makers, queries, strict=True):
        ask = getattr(cl, f"Get{kind}Info")
        assert list(memoryview(info(ask, make(properties), query)).cast("Q")) == properties
        assert info(ask, make(None), query) == b""
        assert outcome(make, [0x7777, 1, 0]) == (
            "INVALID_PROPERTY" if kind == "MemObject" else "INVALID_VALUE"
        )


@passes
def test_a_clone_starts_with_the_kernels_arguments_and_then_has_its_own():
    s = Scene()
    first, second = s.buffer(16), s.buffer(16)
    kernel = s.kernel("fill", first, ints(7))
    clone = cl.CloneKernel(kernel)
    cl.SetKernelArg(clone, 0, 8, [second])
    cl.SetKernelArg(kernel, 1, 4, ints(8))
    for each in (kernel, clone):
        cl.EnqueueNDRangeKernel(s.queue, each, 1, None, [4], None, *NO_EVENTS)
        cl.ReleaseKernel(each)
    assert (s.read(first, 4), s.read(second, 4)) == ([8] * 4, [7] * 4)


@passes
def test_a_contexts_destructors_run_last_first_once_its_last_object_is_gone():
    s, ran = Scene(), []
    context = cl.CreateContext(None, 1, [s.device], None, None)
    for number in (1, 2):
        cl.SetContextDestructorCallback(context, callback(lambda c, n: ran.append((c, n))), number)
    buffer = cl.CreateBuffer(context, 0, 4, None)
    cl.ReleaseContext(context)
    assert not ran
    cl.ReleaseMemObject(buffer)
    assert ran == [(context, 2), (context, 1)]


@passes
def test_the_timers_share_the_clock_of_events():
    s = Scene(cl.QUEUE_PROFILING_ENABLE)
    before = made(cl.GetDeviceAndHostTimer, s.device, bytearray(8))
    event = s.launch("fill", s.buffer(), ints(1))
    cl.Finish(s.queue)
    (start,) = struct.unpack("Q", info(cl.GetEventProfilingInfo, event, cl.PROFILING_COMMAND_START))
    assert before < start < made(cl.GetHostTimer, s.device)
    assert outcome(cl.GetHostTimer, s.device, None) == "INVALID_VALUE"


@passes
def test_versioned_queries_agree_with_the_plain_ones():
    s = Scene()

    def ask(query):
        return info(cl.GetDeviceInfo, s.device, query)

    def named(query):
        return [(name.rstrip(b"\0"), version) for version, name in struct.iter_unpack("I64s", ask(query))]

    assert ask(cl.DEVICE_NUMERIC_VERSION) == struct.pack("I", 3 << 22 | 1 << 12)
    assert [name for name, _ in named(cl.DEVICE_EXTENSIONS_WITH_VERSION)] == ask(cl.DEVICE_EXTENSIONS)[
        :-1
    ].split()
    assert len(named(cl.DEVICE_ILS_WITH_VERSION)) == ask(cl.DEVICE_IL_VERSION).count(b"SPIR-V_")
    assert (b"OpenCL C", 3 << 22 | 1 << 12) in named(cl.DEVICE_OPENCL_C_ALL_VERSIONS)
    sets = memoryview(ask(cl.DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS)).cast("Q")
    assert b"OpenCL.std" in map(ctypes.string_at, sets)
    assert 10 in memoryview(ask(cl.DEVICE_SPIRV_CAPABILITIES)).cast("I")  # Float64


@passes
def test_a_build_tells_the_size_of_its_programs_variables():
    s = Scene()
    program = s.source("global int a[10]; global char b; kernel void k() { a[0] = b++; }")
    cl.BuildProgram(program, 0, None, b"-cl-std=CL3.0", None, None)
    query = s.device, cl.PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
    assert info(cl.GetProgramBuildInfo, program, *query) == struct.pack("Q", 41)


@passes
def test_the_suggested_local_size_is_the_one_that_a_launch_gets():
    s = Scene()
    s.program = s.source("kernel void k(global int *v) { if (!get_global_id(0)) *v = get_local_size(0); }")
    cl.BuildProgram(s.program, 0, None, None, None, None)
    suggest = cl.GetKernelSuggestedLocalWorkSize, s.queue
    assert outcome(made, *suggest, s.kernel("k"), 1, None, [8]) == "INVALID_KERNEL_ARGS"
    s.launch("k", buffer := s.buffer(), size=1000)
    assert [made(*suggest, s.kernel("k", buffer), 1, None, [1000])] == s.read(buffer, 1) == [250]


def test_sizes_of_zero_are_accepted_as_hazards():
    def host():
        s = Scene()
        s.program = s.source("kernel void k(global int *v, local int *t, local int *u) { *v = *u = 5; }")
        cl.BuildProgram(s.program, 0, None, None, None, None)
        kernel = s.kernel("k", buffer := s.buffer(ints(1)))
        cl.SetKernelArg(kernel, 1, 0, None)
        cl.SetKernelArg(kernel, 2, 4, None)
        for size, expected in ((0, 1), (1, 5)):
            cl.WaitForEvents(
                1, [made(cl.EnqueueNDRangeKernel, s.queue, kernel, 1, None, [size], None, 0, None)]
            )
            assert s.read(buffer, 1) == [expected]

    ran = hosted(host)
    assert not ran.findings and ran.hazard_kinds == ["zero-size"] * 2


def test_pipes_and_queues_on_the_device_are_absent_by_name():
    def host():
        s = Scene(notify=callback(lambda reason, _, size, data: print(ctypes.string_at(reason))))
        for query in (cl.DEVICE_PIPE_SUPPORT, cl.DEVICE_DEVICE_ENQUEUE_CAPABILITIES):
            assert not any(info(cl.GetDeviceInfo, s.device, query))
        assert outcome(cl.CreatePipe, s.context, 0, 4, 4, None) == "INVALID_OPERATION"
        on_device = s.context, s.device, [cl.QUEUE_PROPERTIES, cl.QUEUE_ON_DEVICE | 1, 0]
        assert outcome(cl.CreateCommandQueueWithProperties, *on_device) == "INVALID_QUEUE_PROPERTIES"
        assert outcome(cl.SetDefaultDeviceCommandQueue, s.context, s.device, s.queue) == "INVALID_OPERATION"

    text = hosted(host, options=["--check", "none"]).output
    assert "has no pipes" in text and "has no device-side enqueue" in text


SPECIALISED = {
    "notes": "OpDecorate %n SpecId 7; OpDecorate %flag SpecId 8; OpDecorate %wide SpecId 9",
    "declarations": """
        %n = OpSpecConstant %int 1; %flag = OpSpecConstantFalse %bool; %wide = OpSpecConstant %long 0
        %twice = OpSpecConstantOp %int IMul %n %n2; %shift = OpConstant %long 32
        %last = OpSpecConstantOp %int ISub %twice %n1
        %array = OpTypeArray %int %twice; %to_array = OpTypePointer Function %array""",
    "body": """
        %a = OpVariable %to_array Function; %end = OpInBoundsAccessChain %private %a %last
        %high = OpShiftRightLogical %long %wide %shift; %narrow = OpUConvert %int %high
        %chosen = OpSelect %int %flag %narrow %twice; OpStore %end %chosen
        %result = OpLoad %int %end; OpStore %out %result""",
}


@needs("spirv-as")
def test_specialisation_constants_count_from_the_next_build():
    def host(module):
        s = Scene()
        source, s.program = s.program, cl.CreateProgramWithIL(s.context, bytearray(module), len(module))

        def specialise(spec_id, value, program=s.program):
            return outcome(
                cl.SetProgramSpecializationConstant, program, spec_id, len(value), bytearray(value)
            )

        def result():
            cl.BuildProgram(s.program, 0, None, None, None, None)
            s.launch("k", buffer := s.buffer(), size=1)
            return s.read(buffer, 1)[0]

        assert result() == 2
        assert specialise(7, ints(21)) == "SUCCESS" and result() == 42
        assert specialise(8, b"\x05") == specialise(9, ints(0, 99)) == "SUCCESS" and result() == 99
        assert specialise(6, ints(1)) == "INVALID_SPEC_ID"
        assert specialise(7, b"\x01") == "INVALID_VALUE"
        assert specialise(7, ints(1), source) == "INVALID_PROGRAM"

    assert not hosted(host, assemble(**SPECIALISED)).findings
