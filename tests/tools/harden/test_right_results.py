"""Hardening leaves a correct kernel's results alone, however it keeps its pointers or is written."""

import pytest

from clscope import BuildError
from clscope._tools.harden import tree_dump
from tests.tools.harden.running import harden, ints, launch

# Each keeps a pointer in memory while it is outside its object, and then reads `in[id]`.
STORED = {
    "member past the end": "struct { global int *at; } c = {in + id}; c.at += 400; out[id] = c.at[-400];",
    "array before the start": "global int *rows[2] = {in - 4, in - (1L << 30)}; out[id] = rows[id & 1]"
    "[id + (id & 1 ? 1L << 30 : 4)];",
    "variable whose address is taken": "global int *p = in, **at = &p; *at -= 9; out[id] = p[id + 9];",
    "integer": "size_t n = (size_t)in - 64; out[id] = ((global int *)n)[id + 16];",
    "private array": "int a[1] = {in[id]}; int *rows[1] = {a + 7}; out[id] = rows[0][-7];",
    "passed on": "global int *rows[1] = {in - 8}; out[id] = read(rows[0], id + 8);",
    "vector load": "global int *rows[1] = {in - 8}; out[id] = vload4(2, rows[0])[id];",
    "async copy": "local int tile[4]; global int *rows[1] = {in - (1 << 20)};"
    "event_t e = async_work_group_copy(tile, rows[0] + (1 << 20), 4, 0); wait_group_events(1, &e);"
    "out[id] = tile[id];",
}


def results_of(body, before=""):
    source = (
        f"{before}\nkernel void k(global int *in, global int *out) {{ int id = get_global_id(0); {body} }}"
    )
    out = ints(0, 0, 0, 0)
    bad = launch(source, ints(10, 11, 12, 13), out, size=4, local=4)
    return out.tolist(), [access.kind for access in bad]


@pytest.mark.parametrize("body", STORED.values(), ids=STORED)
def test_a_stored_pointer_may_leave_its_object_for_a_moment(body):
    helper = "int read(global int *p, int i) { return p[i]; }"
    assert results_of(body, helper) == ([10, 11, 12, 13], [])


def test_a_stored_pointer_that_stays_outside_is_reported_by_its_object():
    body = "global int *rows[1] = {in - 2}; out[id] = rows[0][id];"
    assert results_of(body) == ([0, 0, 10, 11], ["out-of-bounds"])


@pytest.mark.parametrize(
    "body",
    [
        "out[id] = _Generic(id, int: in[id + 1], default: in[99]);",
        "_Generic(1.f, int: in[0], default: out[id]) = in[id + 1];",
        "out[id] = _Generic(in[99], float: 0, int: _Generic(0u, uint: in, default: 0)[id + 1]);",
        "out[id] = _Generic(id,\n float: other(in, 0),\n int: read(in, id + 1));",
    ],
)
def test_a_generic_selection_is_hardened_as_its_choice(body):
    helpers = "int read(global int *p, int i) { return p[i]; } int other(global int *p, int i) { return 0; }"
    assert results_of(body, helpers) == ([11, 12, 13, 0], ["out-of-bounds"])


def test_a_sum_of_a_thousand_terms_is_hardened():
    terms = " + ".join(f"in[{n % 5}]" for n in range(1000))
    assert results_of(f"if (!id) *out = {terms};") == ([200 * 46, 0, 0, 0], ["out-of-bounds"] * 200)


@pytest.mark.parametrize("body", ["*p = " + "+".join("n" * 200) + ";", "if (n) *p = 1; else " * 200 + ";"])
def test_a_chain_past_the_limit_is_refused_with_advice(body, monkeypatch):
    monkeypatch.setattr(tree_dump, "DEEPEST", 50)
    with pytest.raises(BuildError, match=r"limit of 50 levels.*split the longest"):
        harden(f"kernel void k(global int *p, int n) {{ {body} }}")
