"""Objects, libraries and program binaries."""

import random

import numpy as np
import pytest

from clscope._base.errors import BuildError, OptionsError
from clscope._compiler.frontend.build import (
    Translator,
    build_source,
    compile_source,
    link,
    read_binary,
    to_binary,
)
from tests.compiler.frontend.helpers import STORE, launch, value_of
from tests.support import needs

SPIRV = pytest.param(Translator(), marks=needs("clang-15", "llvm-spirv-15"), id="spirv")
LIBRARY = """
    constant int offsets[] = {10, 20};
    static int own(void) { return 100; }
    inline int both(int x) { return x; }
    int scaled(int x) { return both(x) * own(); }
    kernel void set(global int *out) { out[0] = 4000; }"""
USER = """
    extern constant int offsets[2];
    static int own(void) { return 1; }
    inline int both(int x) { return x; }
    int scaled(int);
    extern kernel void set(global int *out);
    kernel void k(global int *out) { set(out); out[0] += scaled(3) + offsets[1] + both(own()); }"""


@pytest.mark.parametrize("library_road", [None, SPIRV])
@pytest.mark.parametrize("user_road", [None, SPIRV])
def test_functions_kernels_and_constants_link_through_a_library(library_road, user_road):
    library = link([compile_source(LIBRARY, via_spirv=library_road)], "-create-library")
    library = read_binary(to_binary(library))
    assert library.kind == "library"
    built = link([compile_source(USER, via_spirv=user_road), library])
    assert sorted(built.module.kernels) == ["k", "set"]
    assert value_of(built) == 4321


def test_each_string_that_was_linked_keeps_its_own_text():
    poke = compile_source("void poke(global int *p) { p[7] = 0; }")
    user = compile_source(
        "void poke(global int *);\nkernel void k(global int *out) { poke(out); out[8] = 0; }"
    )
    ran = launch(link([poke, user]), np.zeros(1, np.int32))
    assert ["p[7]" in finding.locations[0].source for finding in ran.findings] == [True, False]
    assert "out[8]" in ran.findings[1].locations[0].source


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["int f(void);\n" + STORE % "f()"], r"<source>:2:43: error: `f` is declared but never defined"),
        (["extern constant int c;\n" + STORE % "c"], r":2:\d+: error: `c` is declared but never defined"),
        (["int f(int n) { return n ? f(n - 1) : 0; }"], r":1:27: error: .*recursion: `f` calls `f`"),
        (
            ["int g(void); int f(void) { return g(); }", "int f(void); int g(void) { return f(); }"],
            "recursion",
        ),
        (["kernel void k() { k(); }"], "`k` calls `k`"),
        (["int f(void) { return 1; }", "int f(void) { return 2; }"], "`f` is defined more than once"),
        (["constant int c = 1;", "constant int c = 2;"], "`c` is defined more than once"),
        (["float f(void) { return 1; }", "int f(void);" + STORE % "f()"], "does not match its definition"),
        (
            ["int __attribute__((overloadable)) max(int, int, int);" + STORE % "max(1, 2, 3)"],
            "no builtin `max`",
        ),
    ],
)
def test_what_cannot_be_linked_is_a_build_error(sources, message):
    with pytest.raises(BuildError, match=message):
        link([compile_source(source) for source in sources])


def test_a_program_may_define_its_own_overload_of_a_builtin():
    definition = "int __attribute__((overloadable)) max(int a, int b, int c) { return a + b + c; }"
    assert value_of(build_source(definition + STORE % "max(1, 5, 3)")) == 9


@pytest.mark.parametrize("options", ["-DX", "-enable-link-options"])
def test_link_options_are_checked(options):
    with pytest.raises(OptionsError):
        link([compile_source("")], options)


def test_a_binary_keeps_the_lines_and_needs_no_cache(folder, monkeypatch):
    data = to_binary(build_source("kernel void k(global int *out) {\n out[1] = 1 / 0; }", name="gone.cl"))
    monkeypatch.setenv("CLSCOPE_CACHE_DIR", str(folder / "other"))
    ran = launch(read_binary(data), np.zeros(1, np.int32))
    assert ran.checks == {"mem", "arith"}
    assert "gone.cl:2:" in ran.text
    assert "out[1] = 1 / 0;" in ran.text


def test_a_binary_from_a_later_version_says_so():
    data = to_binary(build_source(STORE % 1))
    with pytest.raises(BuildError, match="format 2, and needs a later clscope"):
        read_binary(data[:8] + b"\2" + data[9:])


def test_a_damaged_binary_is_refused():
    data, chance = to_binary(build_source(STORE % 1)), random.Random(1)
    for _ in range(100):
        place = chance.randrange(len(data) - 8)
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]):
            with pytest.raises(BuildError):
                read_binary(damaged)
