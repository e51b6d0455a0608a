"""Options, headers, the dialect, and what the host learns about a kernel."""

import numpy as np
import pytest

from clscope._base.errors import BuildError, OptionsError
from clscope._compiler.frontend import clang
from clscope._compiler.frontend.build import Translator, build_file, build_source, compile_source, link
from clscope._ir.values import Constant
from tests.compiler.frontend.helpers import STORE, launch, value_of
from tests.support import needs


@pytest.mark.parametrize(
    ("options", "expression", "value"),
    [
        ("-DA=2 -D B -D C=3 -UC", "A + B", 3),
        ("-DLETTER='a' -D \"SUM=1 + 2\"", "LETTER + SUM", 100),
        ("-cl-fast-relaxed-math", "__FAST_RELAXED_MATH__", 1),
        ("-cl-single-precision-constant", "sizeof(1.0)", 4),
        ("-cl-std=CL1.1", "__OPENCL_C_VERSION__ + __OPENCL_VERSION__", 420),
        ("-g -cl-denorms-are-zero -cl-mad-enable\t-cl-opt-disable\n-w", "CL_VERSION_1_2", 120),
        ("", "cl_khr_fp64 + cl_khr_int64_base_atomics + __IMAGE_SUPPORT__ + __ENDIAN_LITTLE__", 4),
        ("", "(int)1e30f", 2**31 - 1),
    ],
)
def test_options_and_macros(options, expression, value):
    assert value_of(build_source(STORE % expression, options)) == value


@pytest.mark.parametrize("options", ["-load plugin.so", "-o out", "-D", "-cl-std=CL2.1", '-D"A', "-Wl,-x"])
def test_options_that_are_not_opencl_are_refused(options):
    with pytest.raises(OptionsError):
        build_source(STORE % 1, options)


def test_asking_for_optimisation_keeps_the_bugs():
    built = build_source("kernel void k(global int *out) { int a[2]; a[2] = 1; out[0] = 0; }", "-O2")
    assert launch(built, np.zeros(1, np.int32)).checks == {"mem"}


@pytest.mark.parametrize("expression", ["INT_MIN / -1", "LONG_MIN / -1"])
def test_a_constant_division_that_overflows_is_reported(expression):
    (finding,) = launch(build_source(STORE % expression), np.zeros(1, np.int32)).findings
    assert finding.check == "arith"
    assert "zero" not in finding.message


def test_no_extension_is_claimed_that_the_device_lacks():
    macros = ("cl_intel_subgroups_short", "cl_amd_media_ops", "cl_khr_mipmap_image", "cl_khr_gl_msaa_sharing")
    source = f"#if {' || '.join(f'defined({macro})' for macro in macros)}\n#error claimed\n#endif\n"
    assert value_of(build_source(source + STORE % 1)) == 1


def test_warnings_are_logged_hidden_or_fatal():
    source = "#warning mind this\n" + STORE % 1
    assert "<source>:1:2: warning: mind this" in build_source(source).log
    assert build_source(source, "-w").log == ""
    with pytest.raises(BuildError, match="error: mind this"):
        build_source(source, "-Werror")


def test_a_pointer_cast_to_a_vector_crashes_nothing():
    built = build_source("kernel void A(global float* b) { (float4)(b); }")
    assert not launch(built, np.zeros(1, np.float32)).findings


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("latin-1"),
        lambda text: text.encode() + b"\0",
    ],
    ids=["crlf", "cr", "bom", "latin-1", "nul"],
)
def test_a_file_gives_the_same_finding_however_it_is_saved(folder, saved):
    path = folder / 'my "größe" kernel.cl'
    path.write_bytes(saved("// größe\nkernel void k(global int *out) {\n\t/* é */ out[1] = 1;\n}"))
    (finding,) = launch(build_file(path), np.zeros(1, np.int32)).findings
    at = finding.locations[0]
    assert (at.file, at.line, at.column) == (str(path), 3, 17)
    assert at.source.endswith("out[1] = 1;")


def test_utf16_is_named_as_the_cause():
    with pytest.raises(BuildError, match="UTF-16"):
        build_source((STORE % 1).encode("utf-16"))


def test_headers_are_found_beside_the_file_and_by_options(folder):
    for name, text in {"src/a.h": "#define A 1", "my lib/b.h": "#define B 2", "c.h": "#define C 4"}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    (folder / "src/k.cl").write_text('#include "a.h"\n#include <b.h>\n#include "c.h"\n' + STORE % "A + B + C")
    assert value_of(build_file("src/k.cl", '-I "my lib"')) == 7


def test_a_finding_in_a_header_that_the_host_gave_shows_its_text():
    headers = {
        "lib/poke.h": '#include "one.h"\nvoid poke(global int *p) { p[ONE] = 0; }',
        "lib/one.h": "#define ONE 1",
    }
    source = '#include "lib/poke.h"\nkernel void k(global int *out) { poke(out); }'
    ran = launch(link([compile_source(source, headers=headers)]), np.zeros(1, np.int32))
    assert "lib/poke.h:2:" in ran.text
    assert "p[ONE] = 0;" in ran.text


def test_a_second_build_does_not_run_the_compiler(folder, monkeypatch):
    first = build_source("#warning again\n" + STORE % 5)
    monkeypatch.setattr(clang, "run_tool", None)
    second = build_source("#warning again\n" + STORE % 5)
    assert (second.digest, second.log, value_of(second)) == (first.digest, first.log, 5)


@pytest.mark.parametrize(("first_line", "options"), [('#include "n.h"', ""), ("", "-include n.h")])
def test_a_header_that_changes_or_is_hidden_by_another_is_noticed(folder, first_line, options):
    for name in ("early", "late"):
        (folder / name).mkdir()
    for value, name in enumerate(("late", "late", "early")):
        (folder / name / "n.h").write_text(f"#define N {value}")
        assert value_of(build_source(f"{first_line}\n{STORE % 'N'}", f"-I early -I late {options}")) == value


def test_the_hosts_environment_does_not_reach_the_compiler(folder, monkeypatch):
    (folder / "extra").mkdir()
    (folder / "extra/n.h").write_text("")
    monkeypatch.setenv("CPATH", str(folder / "extra"))
    with pytest.raises(BuildError, match="file not found"):
        build_source("#include <n.h>")


@pytest.mark.parametrize("road", [None, pytest.param(Translator(), marks=needs("clang-15", "llvm-spirv-15"))])
def test_the_signature_describes_every_kind_of_parameter(road):
    source = """
        typedef struct { char c; double d; } Pair;
        kernel __attribute__((reqd_work_group_size(2, 3, 4), vec_type_hint(float4)))
        void k(const global uint4 *restrict in, volatile local char *scratch, constant Pair *table, Pair pair,
               float3 scale, write_only image2d_array_t picture, sampler_t sampler) {}"""
    signature = build_source(source, via_spirv=road).module.kernels["k"]
    assert signature.required_group_size == (2, 3, 4)
    assert signature.attributes == "reqd_work_group_size(2,3,4) vec_type_hint(float4)"
    assert [
        (p.name, p.kind, p.space, p.type_name, p.size, p.access, *sorted(p.qualifiers))
        for p in signature.parameters
    ] == [
        ("in", "buffer", "global", "uint4*", 8, "none", "const", "restrict"),
        ("scratch", "local", "local", "char*", 8, "none", "volatile"),
        ("table", "buffer", "constant", "Pair*", 8, "none", "const"),
        ("pair", "struct", "private", "Pair", 16, "none"),
        ("scale", "value", "private", "float3", 16, "none"),
        ("picture", "image", "global", "image2d_array_t", 8, "write_only"),
        ("sampler", "sampler", "private", "sampler_t", 8, "none"),
    ]


def test_a_copy_of_a_constant_sampler_has_its_value():
    source = """
        constant sampler_t A = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;
        const sampler_t B = CLK_FILTER_LINEAR;
        kernel void k(int c) { sampler_t first = A, second = c ? B : A; }"""
    (function,) = build_source(source).module.functions.values()
    named = {
        arg.bits for block in function.blocks for i in block for arg in i.args if isinstance(arg, Constant)
    }
    assert named >= {0x14, 0x20}
    with pytest.raises(BuildError, match="sampler `inner` in `k`; make it `const`"):
        build_source("kernel void k() { constant sampler_t inner = 0x14; sampler_t copy = inner; }")
