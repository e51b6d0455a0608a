"""Dumping and injecting programs, options, buffers and images."""

import shutil
import struct

from clscope._tools.trace.hashing import content_hash, name_hash
from tests.support import CLSCOPE
from tests.tools.trace.conftest import HOSTS

SOURCE = (HOSTS / "kernels.cl").read_bytes()
HASH, OPTIONS = f"{name_hash(SOURCE):08X}", f"{name_hash(b'-DUNUSED'):08X}"


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def inject(dump, name, content):
    (dump / "Inject").mkdir(parents=True, exist_ok=True)
    (dump / "Inject" / name).write_bytes(content)


def ints(*values):
    return struct.pack(f"={len(values)}i", *values)


def test_the_hash_pads_its_last_word_with_zeros():
    assert (
        content_hash(b"kernel void k() {}\n") == content_hash(b"kernel void k() {}\n\0") == 0xCF8CEBDCC921CF25
    )


def test_hashes_are_those_in_the_names_that_the_intercept_layer_gave():
    assert [name_hash(each) for each in (b"-DSHIFT=0", b"", None)] == [0x8A291154, 0xB5C0FBCF, 0]


def test_empty_options_are_dumped_and_null_options_are_not(odd, dump):
    odd("nulls", DumpProgramSource=1)
    assert [path.name for path in dump.glob("*_options.txt")] == [
        f"CLI_0000_{HASH}_0000_B5C0FBCF_options.txt"
    ]


def test_programs_are_dumped_under_the_intercept_layers_names(usual, dump):
    usual(
        DumpProgramSource=1,
        DumpProgramBinaries=1,
        DumpProgramBuildLogs=1,
        AppendLinkOptions="-create-library",
        extra="builds",
    )
    built = f"CLI_0000_{HASH}_0000_{OPTIONS}"
    first = [
        f"{built}_CPU.bin",
        f"{built}_CPU_build_log.txt",
        f"{built}_options.txt",
        f"CLI_0000_{HASH}_source.cl",
    ]
    assert names(dump)[:4] == first
    assert (dump / first[3]).read_bytes() == SOURCE
    assert (dump / first[2]).read_text() == "-DUNUSED"
    assert [path.read_text() for path in dump.glob("CLI_0002_*_compile_options.txt")] == ["-DPART"]
    assert [path.read_text() for path in dump.glob("Modified/*_link_options.txt")] == ["-create-library"]


def test_spirv_is_dumped(trace, binaries, home, dump):
    module = struct.pack("<5I", 0x07230203, 0x10000, 0, 1, 0)
    (home / "module.spv").write_bytes(module)
    trace(*CLSCOPE, "run", binaries / "odd", "spirv", DumpProgramSPIRV=1)  # PoCL may lack SPIR-V
    assert (dump / f"CLI_0000_{name_hash(module):08X}_0000.spv").read_bytes() == module


def test_source_and_options_are_injected_as_an_editor_saves_them(usual, dump):
    edited = SOURCE.replace(b"+ BIAS", b"+ BIAS + MORE").replace(b"\n", b"\r\n")
    inject(dump, f"CLI_{HASH}_source.cl", b"\xef\xbb\xbf" + edited)
    inject(dump, "CLI_prepend.cl", b"#define MORE (10 * TENS)")
    inject(dump, f"CLI_{HASH}_options.txt", b"\xef\xbb\xbf-DBIAS=1\r\n")
    traced = usual(
        "-dsrc",
        InjectProgramSource=1,
        PrependProgramSource=1,
        AppendBuildOptions="-DTENS=2",
        OmitProgramNumber=1,
    )
    assert traced.facts["data"].startswith("84 90 ")
    assert f"Injection source file doesn't exist: {dump}/Inject/CLI_0000_{HASH}_source.cl" in traced.log
    assert f"Injecting source file: {dump}/Inject/CLI_{HASH}_source.cl" in traced.log
    assert (dump / f"Modified/CLI_{HASH}_0000_{OPTIONS}_options.txt").read_text() == "-DBIAS=1 -DTENS=2"


def test_a_dumped_binary_takes_the_place_of_source(usual, dump):
    usual("--dump-output-binaries", AppendBuildOptions="-DBIAS=1")
    (dump / "Inject").mkdir()
    shutil.copy(next(dump.glob("*.bin")), dump / "Inject")
    assert usual(InjectProgramBinaries=1).facts["data"].startswith("4 10 ")


def test_binaries_can_be_rejected(usual):
    assert usual(RejectProgramBinaries=1, extra="builds").facts["from binary"] == "-42"


def test_buffers_images_and_arguments_are_dumped(usual, dump):
    usual(
        DumpBuffersBeforeEnqueue=1,
        DumpBuffersAfterEnqueue=1,
        DumpImagesBeforeEnqueue=1,
        DumpImagesAfterEnqueue=1,
        DumpArgumentsOnSet=1,
        InitializeBuffers=1,
    )
    before, after = dump / "memDumpPreEnqueue", dump / "memDumpPostEnqueue"
    assert names(before) == names(after)
    assert len(names(before)) == 6
    data, group = (
        "Enqueue_0001_Kernel_scale_Arg_0_Buffer_0000.bin",
        "Enqueue_0001_Kernel_scale_Arg_2_Buffer_0001.bin",
    )
    assert (before / data).read_bytes() == ints(*range(8))
    assert (after / data).read_bytes() == ints(*range(0, 16, 2))
    assert ((before / group).read_bytes(), (after / group).read_bytes()) == (ints(0), ints(2))
    picture = after / "Enqueue_0003_Kernel_mirror_Arg_1_Image_0003_4x2x1_32bpp.raw"
    assert picture.read_bytes() == ints(12, 11, 10, 10, 16, 15, 14, 14)
    assert (dump / "SetKernelArg/SetKernelArg_0002_Kernel_scale_Arg_1.bin").read_bytes() == ints(3)


def test_dumps_are_filtered_and_hashed(usual, dump):
    def dumped(**controls):
        shutil.rmtree(dump, ignore_errors=True)
        usual(DumpBuffersAfterEnqueue=1, DumpImagesAfterEnqueue=1, **controls)
        return {path.name[:12]: path.read_bytes() for path in dump.glob("memDumpPostEnqueue/*_Arg_0_*")}

    assert dumped(
        DumpBuffersMinEnqueue=2, DumpBufferHashes=1, DumpImageHashes=1, DumpImagesForKernel="mirror"
    ) == {
        "Enqueue_0002": b"%x\n" % content_hash(ints(*range(0, 48, 6))),
        "Enqueue_0003": b"%x\n" % content_hash(ints(*range(10, 18))),
    }
    assert list(dumped(DumpBuffersMaxEnqueue=1, DumpImagesMaxEnqueue=2)) == ["Enqueue_0001"]
    assert dumped(DumpBuffersForKernel="mirror", DumpImagesMinEnqueue=4) == {}


def test_buffers_and_images_are_injected(usual, dump):
    inject(dump, "Enqueue_0001_Kernel_scale_Arg_0_Buffer_0000.bin", ints(*range(9)))
    inject(dump, "Enqueue_0002_Kernel_scale_Arg_0_Buffer_0000.bin", ints(100, 200))
    inject(dump, "Enqueue_0003_Kernel_mirror_Arg_0_Image_0002_4x2x1_32bpp.raw", ints(*range(8)))
    traced = usual(InjectBuffers=1, InjectImages=1)
    assert traced.facts["data"] == "300 600 12 18 24 30 36 42"
    assert traced.facts["pixels"] == "2 1 0 0 6 5 4 4"
    assert "Skipping injection: buffer size (32 bytes) is less than file size (36 bytes)!" in traced.log


def test_a_launch_that_waits_for_the_program_is_not_waited_for(odd):
    traced = odd("gated", DumpBuffersBeforeEnqueue=1)
    assert traced.output == "finished\n"
    assert "kernel `scale` (enqueue 0) waits for a user event" in traced.log


def test_a_folder_that_cannot_be_written_is_a_warning(trace, binaries):
    traced = trace("-dsrc", "--dump-dir", "kernels.cl/dump", binaries / "usual")
    assert traced.status == 0
    assert traced.lines("warning: cannot write")
