"""The versions of OpenCL C, and C++ for OpenCL."""

import pytest

from clscope._base.errors import BuildError
from clscope._compiler.frontend.build import Translator, build_source
from tests.compiler.frontend.helpers import STORE, value_of

PIPE = "kernel void k(read_only pipe int numbers, global int *out) { read_pipe(numbers, out); }"
ENQUEUE = """kernel void k(global int *out) {
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ out[0] = 1; });
}"""
BLOCK = "kernel void k(global int *out) { int (^twice)(int) = ^(int x) { return 2 * x; }; *out = twice(1); }"


@pytest.mark.parametrize("via_spirv", [None, Translator()], ids=["direct", "spirv"])
@pytest.mark.parametrize(("name", "number"), [("CL2.0", 200), ("CL3.0", 300), ("CL3.1", 310)])
def test_later_versions_build_with_their_macros(name, number, via_spirv):
    source = STORE % "__OPENCL_C_VERSION__ * __opencl_c_generic_address_space + memory_order_relaxed"
    assert value_of(build_source(source, f"-cl-std={name}", via_spirv=via_spirv)) == number


def test_the_default_is_1_2_and_leaves_later_names_to_the_program():
    source = "enum { memory_order = 3 };\n#ifndef __opencl_c_images\n%s\n#endif"
    assert value_of(build_source(source % (STORE % "__OPENCL_C_VERSION__ + memory_order"))) == 123


@pytest.mark.parametrize(
    "source",
    [
        "kernel void k(global atomic_int *count) {}",
        "global int total; kernel void k() { total = 1; }",
        "int first(int *p) { return *p; } kernel void k(global int *p) { p[1] = first(p); }",
        "kernel void k(global atomic_int *count) {}\nint broken = ;",
    ],
)
def test_a_1_2_build_that_needs_a_later_version_names_the_option(source):
    with pytest.raises(BuildError, match=r"note: .*`-cl-std=CL3\.0`"):
        build_source(source)


def test_an_error_in_every_version_gets_no_advice():
    with pytest.raises(BuildError) as raised:
        build_source(STORE % "missing(1)")
    assert "-cl-std" not in str(raised.value)


@pytest.mark.parametrize("options", ["", "-cl-std=CL2.0", "-cl-std=CL3.0"])
@pytest.mark.parametrize(
    ("source", "feature"),
    [(PIPE, "no pipes"), (ENQUEUE, "no device-side enqueue"), (BLOCK, "no device-side enqueue or blocks")],
)
def test_absent_features_are_refused_by_name(source, feature, options):
    with pytest.raises(BuildError, match=feature):
        build_source(source, options)


@pytest.mark.parametrize("via_spirv", [None, Translator()], ids=["direct", "spirv"])
def test_cpp_runs_but_for_constructors_at_program_scope(via_spirv):
    classes = """
        template <typename T> struct Pair {
            T x, y;
            constexpr Pair(T a, T b) : x(a), y(b) {}
            Pair operator+(const Pair &other) const { return Pair(x + other.x, y + other.y); }
        };
    """
    source = classes + "global Pair<int> move(1, 2);" + STORE % "[](int n) { return (move + move).y * n; }(5)"
    assert value_of(build_source(source, "-cl-std=CLC++2021", via_spirv=via_spirv)) == 20
    with pytest.raises(BuildError, match="needs its constructor"):
        source = classes + "global Pair<int> size(1, get_work_dim());" + STORE % "size.y"
        build_source(source, "-cl-std=CLC++2021", via_spirv=via_spirv)
