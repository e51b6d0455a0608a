"""Kernels whose code, or whose analysis, would be of quadratic size if it were done in the plain way."""

import numpy as np
import pytest

from clscope._base.settings import parse_checks
from clscope._device.launch import EngineOptions, Launch, Range
from clscope._engines.compiled.emit import emit
from clscope._engines.compiled.variant import variant_for
from tests.engines.compiled.launching import buffer_of
from tests.support import build, run

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
PAUSES = {
    "barrier": BARRIER,
    "conditional": f"if (v[0]) {BARRIER}",
    "atomic": "if (atomic_or(v + 100, 0) < 0) return;",
}


def with_live_variables(count, pause, last=""):
    made = "".join(f"int x{n} = v[{n}] * me;\n" for n in range(count))
    used = "".join(f"{pause} x{n} += sum; sum ^= x{n};\n" for n in range(count))
    return f"""kernel void k(global int *v, global int *out) {{
        int me = get_local_id(0), sum = 0, unset;
        if (me) unset = 0;
        {made}{used}{last}
        out[me] = sum;
    }}"""


@pytest.mark.parametrize("pause", PAUSES.values(), ids=PAUSES)
def test_code_grows_linearly_with_live_variables_and_pauses(pause):
    def lines(count):
        program, arguments = build(with_live_variables(count, pause)), (buffer_of([0]), buffer_of([0]))
        made = Launch(program, "k", Range(1, (1, 1, 1), (1, 1, 1)), arguments)
        return emit(program.kernel("k"), variant_for(made, EngineOptions(parse_checks("all"))))[0].count("\n")

    assert lines(400) < 4.1 * lines(100)


@pytest.mark.parametrize("pause", PAUSES.values(), ids=PAUSES)
def test_variables_that_stay_in_the_frame_keep_their_values_and_undefined_bits(pause):
    values, out = np.arange(1, 102, dtype=np.int32), np.zeros(4, np.int32)
    ran = run(with_live_variables(100, pause, "if (unset) v[0] = 1;"), values, out, size=4, local=4)
    expected = np.zeros(4, np.int32)
    for value in values[:100]:
        expected ^= expected + value * np.arange(4, dtype=np.int32)
    assert out.tolist() == expected.tolist()
    assert ran.kinds == ["undefined-branch"]


@pytest.mark.parametrize(("taken", "kinds"), [(-1, ["read-write"]), (70, [])])
def test_a_race_is_found_across_many_barriers_that_are_not_taken(taken, kinds):
    def barriers(first):
        return "".join(f"if (taken == {n}) {BARRIER}\n" for n in range(first, first + 50))

    source = f"""kernel void k(global int *out, int taken) {{
        local int tile[2];
        int me = get_local_id(0);
        tile[me] = 0;
        {BARRIER}
        {barriers(0)}
        tile[me] = 1;
        {barriers(50)}
        out[me] = tile[1 - me];
    }}"""
    assert run(source, np.zeros(2, np.int32), taken, size=2, local=2).kinds == kinds
