"""Whatever the compiler does, and whatever a program asks for, the answer is a build log."""

import numpy as np
import pytest

from clscope._base.errors import BuildError, CompilerCrash
from clscope._compiler.frontend import limits
from clscope._compiler.frontend.build import build_source
from clscope._compiler.readers.common.layouts import MOST_CONSTANT_BYTES
from clscope._device.profiles.profile import DeviceProfile
from tests.compiler.frontend.helpers import STORE, launch, value_of


def doubling(body, times):
    """Return macros of which the last, `ALL`, repeats a text 2 ** times times."""
    steps = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(times))
    return f"#define M0 {body}\n{steps}#define ALL M{times}\n"


@pytest.mark.parametrize("how", ["crash", "llvm_fatal_error", "parser_crash"])
def test_a_crash_of_the_compiler_is_a_log_and_leaves_no_file(folder, how):
    with pytest.raises(CompilerCrash, match="the compiler crashed"):
        build_source(f"#pragma clang __debug {how}\n")
    assert not list(folder.iterdir())


def test_a_compiler_that_does_not_end_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "COMPILER_SECONDS", 1)
    with pytest.raises(CompilerCrash, match="limit of 1 seconds"):
        build_source(doubling("", 60) + "ALL")


def test_a_compiler_that_fills_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "COMPILER_BYTES", 500 << 20)
    with pytest.raises(CompilerCrash, match="limit of 500 MiB of memory"):
        build_source(doubling("1,", 40) + "#define SAME(...) __VA_ARGS__\nconstant int a[] = {SAME(ALL)};")


def test_source_past_the_limit_is_refused():
    with pytest.raises(BuildError, match="larger than the limit of 16 MiB"):
        build_source(b" " * (limits.SOURCE_BYTES + 1))


def test_deep_nesting_builds_up_to_the_limit():
    assert value_of(build_source(STORE % ("(" * 250 + "1" + ")" * 250))) == 1
    blocks = "{ int x = 1; " * 1000 + "out[0] = x;" + "}" * 1000
    assert value_of(build_source(f"kernel void k(global int *out) {blocks}")) == 1
    with pytest.raises(BuildError, match="nesting level exceeded maximum of 1024"):
        build_source("void f(void)" + "{" * 2000 + "}" * 2000)


def test_long_chains_build():
    chain = "\nelse ".join(f"if (out[0] == {n - 599}) out[0] = {n};" for n in range(600))
    assert value_of(build_source(f"kernel void k(global int *out) {{ {chain} }}")) == 599
    calls = "".join(f"int f{n + 1}(void) {{ return f{n}() + 1; }}\n" for n in range(1200))
    assert value_of(build_source(f"int f0(void) {{ return 0; }}{calls}{STORE % 'f1200()'}")) == 1200


def test_types_nested_past_reason_are_refused():
    types = "".join(f"typedef struct {{ T{n} inner; }} T{n + 1};" for n in range(2000))
    with pytest.raises(BuildError, match="nested too deeply"):
        build_source(f"typedef int T0; {types} kernel void k(global T2000 *out) {{ T2000 t; out[0] = t; }}")


def test_a_huge_constant_is_refused():
    with pytest.raises(BuildError, match="larger than the limit of 256 MiB"):
        build_source("constant char big[1L << 33] = {0};" + STORE % "big[out[0]]")


def test_private_memory_past_the_limit_is_refused():
    source = "kernel void k(global int *out) {{ int a[{}]; a[out[0]] = 3; out[0] = a[0]; }}"
    assert value_of(build_source(source.format(1 << 20))) == 3
    with pytest.raises(
        BuildError, match=r"`k` needs [\d,]+ bytes of private memory, and the limit is 16 MiB"
    ):
        build_source(source.format(1 << 28))


def test_a_large_table_builds():
    table = f"constant int table[] = {{{', '.join(map(str, range(60_000)))}}};"
    out = np.array([59_999], np.int32)
    assert not launch(build_source(table + STORE % "table[out[0]] + 1"), out).findings
    assert out[0] == 60_000


def test_a_flood_of_warnings_is_cut_short(monkeypatch):
    monkeypatch.setattr(limits, "LOG_CHARACTERS", 1000)
    assert build_source("#warning flood\n" * 100).log.endswith("(the rest of the log is left out)\n")


def test_the_default_device_promises_no_larger_variable_than_compiles():
    assert DeviceProfile().max_global_variable_size <= MOST_CONSTANT_BYTES
