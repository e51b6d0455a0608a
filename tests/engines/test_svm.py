"""Pointers that are stored in shared virtual memory, as the engines follow them and check them."""

from itertools import pairwise

import numpy as np
import pytest

import clscope
from tests.compiler.passes.test_spaces import CL3, routes
from tests.support import run

NODE = np.dtype([("next", np.uint64), ("value", np.int32)], align=True)
SOURCE = """
    typedef struct node { global struct node *next; int value; } node;
    kernel void sum(global node *first, global int *out) {
        global node *at = first;
        for (; at->next; at = at->next) *out += at->value;
        at->next = first;
    }
    kernel void store(global int *global *cells, int index) { cells[0][index] = get_global_id(0); }
    kernel void around(global int *p, global int *q) {
        p[get_global_id(0)] = q[(long)get_global_id(0) - 1] + 1;
    }
    kernel void integers(global ulong *out, ulong address) {
        out[0] = (ulong)(out + 1);
        out[1] = *(global int *)address;
    }
"""


@routes
def test_a_list_is_followed_through_allocations_and_a_stored_pointer_is_the_hosts_address(route):
    nodes, out = [np.zeros(2, NODE) for _ in range(11)], np.zeros(1, np.int32)
    for value, (one, later) in enumerate(pairwise(nodes), 1):
        one[1] = later[1:].ctypes.data, value
    assert run(SOURCE, nodes[0][1:], out, kernel="sum", svm=nodes, **CL3, **route).findings == ()
    assert (out[0], nodes[-1]["next"][1]) == (55, nodes[0][1:].ctypes.data)


@routes
def test_addresses_survive_as_integers(route):
    out, other = np.zeros(2, np.uint64), np.array([5, 6], np.int32)
    run(SOURCE, out, other.ctypes.data + 4, kernel="integers", svm=[out, other], **CL3, **route)
    assert out.tolist() == [out.ctypes.data + 8, 6]


@routes
@pytest.mark.parametrize(("index", "size", "kind"), [(4, 1, "out-of-bounds"), (0, 2, "write-write")])
def test_mistakes_behind_a_stored_pointer_name_its_allocation(index, size, kind, route):
    target = np.zeros(4, np.int32)
    cells = np.array([target.ctypes.data], np.uint64)
    ran = run(SOURCE, cells, index, kernel="store", size=size, svm=[cells, target], **CL3, **route)
    (finding,) = ran.findings
    assert finding.kind == kind
    assert "of SVM allocation 2" in finding.message


@routes
def test_a_pointer_into_an_allocation_reaches_all_of_it_and_races_with_another(route):
    def launch(p, q):
        whole = np.arange(8, dtype=np.int32)
        ran = run(SOURCE, whole[p:], whole[q:], kernel="around", size=2, svm=[whole], **CL3, **route)
        return whole.tolist(), [finding.message for finding in ran.findings], ran.kinds

    assert launch(6, 2) == ([0, 1, 2, 3, 4, 5, 2, 3], [], [])
    assert launch(7, 2)[1] == ["`p[1]` is written by work-item 1, past the end"]
    assert launch(2, 2)[2] == launch(2, 4)[2] == ["read-write"]


@routes
def test_a_pointer_to_the_hosts_own_memory_is_reported_as_that(route):
    target = np.zeros(1 << 20, np.int32)
    cells = np.array([target[1 << 19 :].ctypes.data], np.uint64)
    (finding,) = run(SOURCE, cells, 0, kernel="store", svm=[cells], **CL3, **route).findings
    assert any("host's own memory" in note for note in finding.notes)


def test_the_python_api_takes_svm_and_refuses_arrays_that_overlap():
    program, target = clscope.build(SOURCE, "-cl-std=CL3.0"), np.ones(4, np.int32)
    cells = np.array([target.ctypes.data], np.uint64)
    assert not program.launch("store", 1, 1, cells, 2, svm=[target]).findings
    assert target.tolist() == [1, 1, 0, 1]
    with pytest.raises(ValueError, match="overlap"):
        program.launch("store", 1, 1, cells, 2, svm=[target, target[1:]])
