"""Non-uniform launches, whose last group along a dimension is shorter than the rest."""

from itertools import product

import numpy as np
import pytest

from clscope._compiler.frontend import build as frontend
from clscope._device.launch_builder import LaunchRefused
from clscope._device.program import LinkedProgram
from tests.compiler.passes.test_spaces import CL3, routes
from tests.support import run

IDS = """
    kernel void k(global int *out) {
        local int count;
        if (get_local_linear_id() == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&count);
        barrier(CLK_LOCAL_MEM_FENCE);
        int8 facts = (int8)(get_local_size(0), get_local_size(1), get_enqueued_local_size(0),
            get_num_groups(1), get_local_linear_id(), get_group_id(0), get_local_id(1), count);
        vstore8(facts, get_global_linear_id(), out);
    }
"""
EMPTY = "kernel void k() {}"


@routes
def test_each_work_item_is_told_its_own_group_and_barriers_wait_for_no_other(route):
    out = np.zeros((3, 7, 8), np.int32)
    assert run(IDS, out, size=(7, 3), local=(4, 2), **CL3, **route).findings == ()
    for y, x in product(range(3), range(7)):
        wide, tall = (4, 3)[x // 4], (2, 1)[y // 2]
        assert out[y, x].tolist() == [wide, tall, 4, 2, y % 2 * wide + x % 4, x // 4, y % 2, wide * tall]


@routes
@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("out[get_group_id(0) * get_local_size(0) + me] = get_global_id(0);", "write-write"),
        (
            "tile[me] = 1; barrier(CLK_LOCAL_MEM_FENCE); if (me == 0) out[get_group_id(0)] = tile[3];",
            "undefined-store",
        ),
        ("if (me == 0 || get_local_size(0) == 4) barrier(CLK_LOCAL_MEM_FENCE);", "barrier-missed"),
    ],
)
def test_a_mistake_that_only_a_short_group_makes_says_so(body, kind, route):
    source = "kernel void k(global int *out) { local int tile[4]; int me = get_local_id(0); %s }"
    (finding,) = run(source % body, np.zeros(7, np.int32), size=7, local=4, **CL3, **route).findings
    assert finding.kind == kind
    assert "group (1) is short" in finding.notes[-1]
    assert kind != "barrier-missed" or "1 of the group's 3 work-items" in finding.message


def test_a_mistake_that_whole_groups_make_too_does_not_blame_the_short_one():
    source = "kernel void k(global int *out) { out[get_global_id(0) + 7] = 1; }"
    (finding,) = run(source, np.zeros(7, np.int32), size=7, local=4, **CL3).findings
    assert not any("short" in note for note in finding.notes)


@pytest.mark.parametrize("options", ["", "-cl-std=CL3.0 -cl-uniform-work-group-size"])
@pytest.mark.parametrize("via_spirv", [False, True])
def test_a_program_that_needs_uniform_groups_refuses_them(options, via_spirv):
    with pytest.raises(LaunchRefused, match="does not divide"):
        run(EMPTY, size=7, local=4, build_options=options, via_spirv=via_spirv)


def test_a_binary_remembers_whether_it_allows_them_and_every_linked_unit_must():
    def allows(*inputs):
        stored = frontend.read_binary(frontend.to_binary(frontend.link(inputs)))
        return not LinkedProgram(stored.module, stored.digest).module.needs_uniform_groups

    later, older = frontend.compile_source(EMPTY, "-cl-std=CL2.0"), frontend.compile_source("void f(void) {}")
    assert allows(later)
    assert not allows(later, older)
    assert not allows(frontend.with_options(later, "-cl-uniform-work-group-size"))
