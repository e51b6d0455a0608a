"""Generic pointers: where their space is inferred, where it is not, and what is reported through them."""

import numpy as np
import pytest

from clscope._ir.operations import memory_accesses
from clscope._ir.types import Space
from tests.support import ENGINES, build, run

ROUTES = [{"engine": engine} for engine in ENGINES] + [{"via_spirv": True}]
routes = pytest.mark.parametrize("route", ROUTES, ids=[*ENGINES, "spirv"])
CL3 = {"build_options": "-cl-std=CL3.0"}

# `cells` hides each pointer's origin, and work-item i takes one to the i-th space.
ANY_SPACE = """
    typedef struct { int a; float b; } pair;
    kernel void k(global int *out, global int *in) {
        local int tile[4];
        int own[4] = {30, 31, 32, 33}, i = get_global_id(0);
        if (i == 0) for (int n = 0; n < 4; n++) tile[n] = 20 + n;
        barrier(CLK_LOCAL_MEM_FENCE);
        int *cells[3] = {in, tile, own}, *p = cells[i];
        %s;
    }
"""


def through_each_space(statement, route):
    out = np.zeros(3, np.int32)
    ran = run(ANY_SPACE % statement, out, np.arange(10, 14, dtype=np.int32), size=3, local=3, **CL3, **route)
    return out.tolist(), ran


def test_a_helper_that_is_called_with_each_space_needs_no_test_at_run_time():
    source = """
        int first(const int *p) { return p[get_global_id(0)]; }
        kernel void k(global int *g, local int *l) { int own[2] = {}; *g = first(g) + first(l) + first(own); }
    """
    code = list(build(source, **CL3).kernel("k").instructions())
    assert not any(each.op == "space_of" for each in code)
    assert {access.space for each in code for access in memory_accesses(each)} == {
        Space.GLOBAL,
        Space.LOCAL,
        Space.PRIVATE,
    }


@routes
@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("p[1] += 100; out[i] = p[1]", [111, 121, 131]),
        ("vstore2(vload2(1, p), 0, p); out[i] = p[0]", [12, 22, 32]),
        ("frexp(8.0f, p); out[i] = *p", [4, 4, 4]),
        ("*(pair *)p = *(pair *)(p + 2); out[i] = *p", [12, 22, 32]),
        ("out[i] = !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p)", [1, 2, 4]),
        ("out[i] = get_fence(p) == CLK_LOCAL_MEM_FENCE", [0, 1, 0]),
        ("out[i] = *(int *)((uintptr_t)p + 4)", [11, 21, 31]),
    ],
)
def test_a_pointer_of_unknown_space_reaches_its_object(statement, expected, route):
    out, ran = through_each_space(statement, route)
    assert (out, ran.kinds) == (expected, [])


@routes
@pytest.mark.parametrize(
    ("statement", "kind", "words"),
    [
        ("out[i] = p[i == 2 ? 4 : 0]", "out-of-bounds", "`own[4]` is read"),
        ("out[i] = p[i == 1 ? -1 : 0]", "out-of-bounds", "`tile[-1]` is read"),
        ("cells[0] = NULL; out[i] = *cells[i]", "null-pointer", "null pointer"),
        ("if (i == 0) out[i] = *(local int *)p", "wild-pointer", "no local object"),
        ("*cells[i / 2] = i", "write-write", "`in[0]`"),
        ("*cells[i ? 1 : 2] = i", "write-write", "`tile[0]`"),
        ("int *unset[2]; unset[0] = p; out[i] = *unset[i == 1]", "undefined-address", "uninitialised"),
    ],
)
def test_a_mistake_through_it_is_one_finding_that_names_the_object(statement, kind, words, route):
    (finding,) = through_each_space(statement, route)[1].findings
    assert finding.kind == kind
    assert words in finding.message
