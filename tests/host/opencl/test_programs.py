import ctypes
import os
import struct
import sys

from tests.host.opencl.binding import Scene, callback, cl, info, ints, outcome
from tests.host.opencl.hosting import hosted, passes


@passes
def test_programs_compile_with_headers_and_link_through_a_library():
    s = Scene()
    header = s.source("int twice(int);\n#define SEED 20\n")
    helper = s.source("int twice(int n) { return 2 * n; }")
    main = s.source('#include "lib/twice.h"\nkernel void k(global int *v) { *v = twice(SEED + MORE); }')
    cl.CompileProgram(helper, 0, None, None, 0, None, None, None, None)
    names = (ctypes.c_char_p * 1)(b"lib/twice.h")
    cl.CompileProgram(main, 0, None, b"-DMORE=1", 1, [header], names, None, None)
    assert outcome(cl.LinkProgram, s.context, 0, None, None, 1, [main], None, None) == "LINK_PROGRAM_FAILURE"
    library = cl.LinkProgram(s.context, 0, None, b"-create-library", 1, [helper], None, None)
    s.program = cl.LinkProgram(s.context, 0, None, None, 2, [main, library], None, None)
    s.launch("k", buffer := s.buffer(), size=1)
    assert s.read(buffer, 1) == [42]


@passes
def test_a_binary_makes_the_same_program():
    s = Scene()
    (size,) = struct.unpack("=Q", info(cl.GetProgramInfo, s.program, cl.PROGRAM_BINARY_SIZES))
    binary = ctypes.create_string_buffer(size)
    cl.GetProgramInfo(s.program, cl.PROGRAM_BINARIES, 8, [ctypes.addressof(binary)], None)
    s.program = cl.CreateProgramWithBinary(s.context, 1, [s.device], [size], [ctypes.addressof(binary)], None)
    cl.BuildProgram(s.program, 0, None, None, None, None)
    s.launch("fill", buffer := s.buffer(ints(0, 0, 0)), ints(6), size=2, offset=1)
    assert s.read(buffer, 3) == [0, 6, 6]


@passes
def test_a_failed_build_leaves_a_log_and_calls_back():
    s, statuses = Scene(), []
    program = s.source("kernel void k() {\n  undeclared = 1;\n}")
    query = cl.GetProgramBuildInfo, program, s.device
    heard = callback(lambda *_: statuses.append(info(*query, cl.PROGRAM_BUILD_STATUS)))
    assert outcome(cl.BuildProgram, program, 0, None, None, heard, None) == "BUILD_PROGRAM_FAILURE"
    assert statuses == [ints(cl.BUILD_ERROR)]
    assert b":2:3: error" in info(*query, cl.PROGRAM_BUILD_LOG)


@passes
def test_headers_are_found_from_where_the_host_is_now():
    s = Scene()
    os.chdir(os.path.dirname(sys.argv[0]))
    os.mkdir("include")
    with open("include/answer.h", "w") as header:
        header.write("#define ANSWER 42\n")
    s.program = s.source('#include "answer.h"\nkernel void k(global int *v) { *v = ANSWER; }')
    cl.BuildProgram(s.program, 0, None, b"-I include", None, None)
    s.launch("k", buffer := s.buffer(), size=1)
    assert s.read(buffer, 1) == [42]


@passes
def test_a_kernel_describes_itself_after_its_program_is_released():
    s = Scene()
    s.program = s.source(
        "__attribute__((reqd_work_group_size(2, 1, 1))) "
        "kernel void k(constant float4 *restrict c, local int *l)"
        "{ local int own[8]; own[get_local_id(0)] = 1; }"
    )
    cl.BuildProgram(s.program, 0, None, b"-cl-kernel-arg-info", None, None)
    kernel = s.kernel("k")
    cl.ReleaseProgram(s.program)
    cl.SetKernelArg(kernel, 1, 100, None)
    assert info(cl.GetKernelArgInfo, kernel, 0, cl.KERNEL_ARG_TYPE_NAME) == b"float4*\0"
    assert info(cl.GetKernelArgInfo, kernel, 0, cl.KERNEL_ARG_ADDRESS_QUALIFIER) == ints(0x119D)
    query = cl.GetKernelWorkGroupInfo, kernel, None
    assert info(*query, cl.KERNEL_COMPILE_WORK_GROUP_SIZE) == struct.pack("=3Q", 2, 1, 1)
    assert info(*query, cl.KERNEL_LOCAL_MEM_SIZE) == struct.pack("=Q", 132)
    assert info(cl.GetProgramInfo, s.program, cl.PROGRAM_KERNEL_NAMES) == b"k\0"


def test_flags_change_the_limits_and_the_version_that_hosts_cache_by():
    def host():
        s = Scene()
        assert info(cl.GetDeviceInfo, s.device, cl.DEVICE_LOCAL_MEM_SIZE) == struct.pack("=Q", 64)
        assert b"+" in info(cl.GetDeviceInfo, s.device, cl.DRIVER_VERSION)
        cl.SetKernelArg(kernel := s.kernel("scratch"), 0, 65, None)
        assert outcome(cl.EnqueueTask, s.queue, kernel, 0, None, None) == "OUT_OF_RESOURCES"

    ran = hosted(host, options=["--local-mem-size", "64", "--build-options", "-DX"])
    assert "needs 65 bytes of local memory, and the limit is 64" in ran.text
