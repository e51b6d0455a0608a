"""LLVM bitcode from other compilers, old and new, optimised or not."""

import random
import subprocess

import numpy as np
import pytest

from clscope._base.errors import BuildError
from clscope._compiler.frontend.build import build_source, link, read_binary
from clscope._compiler.frontend.clang import PRELUDES, bundled
from tests.compiler.frontend.helpers import STORE, launch
from tests.support import Local, needs

OLD_CLANG = ("clang-15", "-cc1", "-no-opaque-pointers")
# What an optimiser turns into phis, odd widths, vectors and intrinsics.
SOURCE = """
    typedef struct { int a[5]; short b; } Row;
    constant uchar table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
    kernel void k(global uint *v, local uint *shared) {
        uint i = get_local_id(0), x = v[i], sum = 0, a = 1, b = 2;
        Row row = {{0}, 7};
        for (uint n = 0; n < x % 13; n++) { sum += n * n; uint t = a; a = b; b = t + x; row.a[n % 5] += n; }
        switch (x & 3) { case 0: sum += 5; break; case 1: sum ^= 77; break; case 2: sum -= a; }
        uint swapped = x << 24 | (x & 0xFF00) << 8 | x >> 8 & 0xFF00 | x >> 24, turned = x << 7 | x >> 25;
        uint least = x < sum ? x : sum, size = (int)x < 0 ? -x : x, floored = x > b ? x - b : 0;
        event_t event = async_work_group_copy(shared, v, 16, 0);
        wait_group_events(1, &event);
        barrier(CLK_GLOBAL_MEM_FENCE);
        uint4 lanes = (uint4)(swapped, turned, least, size) * shared[15 - i];
        v[i] = lanes[x & 3] + floored + table[x >> 29] + row.a[x % 5] + (uint)((x & 0xFFF) * 0.37f + 1) + b;
    }"""


def bitcode(source, *options, compiler=None, triple="spir64"):
    dialect = [
        "-triple",
        triple,
        "-x",
        "cl",
        "-cl-std=CL1.2",
        "-fdeclare-opencl-builtins",
        "-include",
        PRELUDES[0],
    ]
    command = [*(compiler or (*bundled(), "-cc1")), *dialect, *options, "-emit-llvm-bc", "-o", "-", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout


def results(built):
    v = np.random.default_rng(1).integers(0, 2**32, 16, np.uint32)
    ran = launch(built, v, Local(64), size=16, local=16)
    assert not ran.findings, ran.text
    return v.tolist()


@pytest.mark.parametrize(
    "compiler", [None, pytest.param(OLD_CLANG, marks=needs("clang-15"))], ids=["new", "old"]
)
@pytest.mark.parametrize(
    "options", ["-O0", "-O2 -vectorize-loops -vectorize-slp", "-O3 -debug-info-kind=limited"]
)
def test_bitcode_computes_what_its_source_does(compiler, options):
    built = link([read_binary(bitcode(SOURCE, *options.split(), compiler=compiler))])
    assert results(built) == results(build_source(SOURCE))


def test_bitcode_with_debug_information_gives_lines():
    data = bitcode(
        "kernel void k(global int *out) {\n out[1] = 0; }", "-discard-value-names", "-debug-info-kind=limited"
    )
    (finding,) = launch(link([read_binary(data)]), np.zeros(1, np.int32)).findings
    assert (finding.variable, finding.locations[0].line) == ("out", 2)


def test_bitcode_for_another_device_is_refused():
    with pytest.raises(BuildError, match="for another kind of device"):
        read_binary(bitcode(STORE % 1, triple="spir"))


def test_damaged_bitcode_is_a_build_error():
    data, chance, refused = bitcode(SOURCE, "-O1"), random.Random(2), 0
    for _ in range(20):
        place = chance.randrange(4, len(data))
        try:
            link([read_binary(data[:place] + chance.randbytes(1) + data[place + 1 :])])
        except BuildError:
            refused += 1
    assert refused
