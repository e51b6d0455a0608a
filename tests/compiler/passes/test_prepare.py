import numpy as np
import pytest

from clscope._base.errors import BuildError
from clscope._compiler.passes import flatten
from clscope._compiler.passes.show import show
from tests.support import build, run


def doubling_calls(depth, leaf="return x + out[0];"):
    """Return a kernel whose leaf function is called 2 ** depth times."""
    functions = [f"int f0(global int* out, int x) {{ {leaf} }}"]
    functions += [
        f"int f{n}(global int* out, int x) {{ return f{n - 1}(out, f{n - 1}(out, x)); }}"
        for n in range(1, depth + 1)
    ]
    return "\n".join([*functions, f"kernel void k(global int* out) {{ out[1] = f{depth}(out, 0); }}"])


def accesses(body, debug=False):
    kernel = build(f"kernel void k(global int* out) {{ {body} }}").kernel("k", debug=debug)
    return [
        f"{each.op} {each.detail.space}" for each in kernel.instructions() if each.op in ("load", "store")
    ]


def test_variables_whose_address_stays_put_live_in_registers():
    body = "int2 v = 1; int a[2]; a[0] = v.x; a[1] = 2; out[0] = a[0] + a[1];"
    assert accesses(body) == ["store global"]


def test_an_array_with_a_variable_index_stays_in_memory():
    assert "load private" in accesses("int a[2]; a[0] = a[1] = 1; out[0] = a[out[1]];")


def test_the_debugger_gets_variables_written_to_memory_but_never_read_from_it():
    assert set(accesses("int x = 1; out[0] = x;", debug=True)) == {"store private", "store global"}


def test_calls_that_would_inline_exponentially_stay_small_and_right():
    program, out = build(doubling_calls(20)), np.array([3, 0], np.int32)
    assert sum(map(len, program.kernel("k").blocks)) < 50_000
    assert run(program, out).kinds == []
    assert out[1] == 3 << 20


def test_a_kernel_that_cannot_stay_small_is_refused(monkeypatch):
    monkeypatch.setattr(flatten, "MOST_INSTRUCTIONS", 100_000)
    with pytest.raises(BuildError, match="is too large"):
        build(doubling_calls(20, "barrier(CLK_LOCAL_MEM_FENCE); return x;")).kernel("k")


def test_the_listing_numbers_sites_as_faults_do():
    kernel = build("kernel void k(global int* out) {\n out[3] = 1; }").kernel("k")
    site = next(site for site, each in enumerate(kernel.instructions()) if each.op == "store")
    (line,) = (line for line in show(kernel.blocks).splitlines() if "store(" in line)
    assert line.split()[0] == str(site)
    assert line.endswith("line 2")


def test_a_variable_that_never_changes_is_just_its_value():
    kernel = build("kernel void k(global int* out) { int i = get_global_id(0), j = i; out[j] = i; }").kernel(
        "k"
    )
    assert not [each for each in kernel.instructions() if each.op == "move" and each.detail]


def test_a_copy_keeps_the_value_that_its_source_had_then():
    body = "int a = 0, b = 1; for (int i = 0; i < 10; i++) { int old = a; a = b; b += old; } out[0] = a;"
    run(f"kernel void k(global int* out) {{ {body} }}", out := np.zeros(1, np.int32))
    assert out[0] == 55
