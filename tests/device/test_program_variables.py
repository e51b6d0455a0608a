"""Variables at program scope: their values between launches, pointers to them, and what is reported."""

import numpy as np
import pytest

from clscope._compiler.frontend.build import compile_source, link
from clscope._device.program import LinkedProgram
from tests.compiler.passes.test_spaces import CL3, routes
from tests.support import build, run

SOURCE = """
    constant int primes[] = {2, 3, 5};
    global int total = 7, table[4] = {10, 11, 12, 13}, zero;
    global int *global cursor = &table[1];
    constant int *global prime = &primes[1];
    global int *constant fixed = &total;
    kernel void advance(int by) { cursor += by; total += by; prime = primes + 2; }
    kernel void look(global int *out) {
        static global int calls;
        out[0] = *fixed; out[1] = *cursor; out[2] = *prime; out[3] = zero; out[4] = ++calls;
        out[5] = cursor - table;
    }
    kernel void count() { total++; }
"""


def look(program, route):
    ran = run(program, out := np.zeros(6, np.int32), kernel="look", **route)
    return out.tolist(), ran.findings


@routes
def test_variables_and_pointers_to_them_last_from_one_kernel_to_the_next(route):
    program = build(SOURCE, **CL3, **route)
    assert look(program, route) == ([7, 11, 3, 0, 1, 1], ())
    assert run(program, 2, kernel="advance", **route).findings == ()
    assert look(program, route) == ([9, 13, 5, 0, 2, 3], ())


def test_each_build_of_a_program_has_variables_of_its_own():
    run(build(SOURCE, **CL3), 2, kernel="advance")
    assert look(build(SOURCE, **CL3), {})[0][0] == 7


@routes
def test_a_kept_pointer_that_has_left_its_variable_is_reported_by_that_name(route):
    program = build(SOURCE, **CL3, **route)
    run(program, 3, kernel="advance", **route)
    (finding,) = look(program, route)[1]
    assert finding.message == "`table[4]` is read by work-item 0, past the end"
    assert finding.notes[0] == "`table` is global memory: 4 x int, declared at test.cl:2"


@routes
def test_work_items_race_on_a_variable(route):
    (finding,) = run(build(SOURCE, **CL3, **route), kernel="count", size=8, local=2, **route).findings
    assert finding.check == "races"
    assert finding.message.startswith("`total` is")


@pytest.mark.parametrize("order", [1, -1])
def test_an_extern_variable_is_the_one_that_another_unit_defines(order):
    sources = [
        "global int shared = 5; void bump(void) { shared++; }",
        """extern global int shared; global int *global alias = &shared; void bump(void);
        kernel void k(global int *out) { bump(); out[0] = shared * 10 + *alias; }""",
    ]
    built = link([compile_source(source, "-cl-std=CL2.0") for source in sources[::order]])
    run(LinkedProgram(built.module, built.digest), out := np.zeros(1, np.int32))
    assert out[0] == 66
