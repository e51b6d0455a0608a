"""OpenCL C 2.0 and 3.0: each feature is confined, or refused by name."""

import re

import pytest

from clscope import BuildError
from tests.tools.harden.running import harden, ints, launch

HELPERS = """
    global int table[4] = {10, 11, 12, 13};
    int counter;
    global int *kept = table;
    typedef struct { int *at; } View;
    int get(const int *p, int i) { return p[i]; }
    int *skip(int *p) { return p + 1; }
    int *dangling(void) { int gone = 7; return &gone; }
    int count(int i) { static global int calls[4] = {10, 11, 12, 13}; return calls[i]; }
"""
OWN = "int own[4] = {10, 11, 12, 13};"
TILE = "local int tile[4]; for (int n = 0; n < 4; n++) tile[n] = in[n];"
AS_ATOMIC = "(global atomic_int *)in + i"

# Each gives element `i` of 10, 11, 12, 13.
READS = {
    "generic, of a buffer": "*out = get(in, i);",
    "generic, of local memory": f"{TILE} *out = get(tile, i);",
    "generic, of a private array": f"{OWN} *out = get(own, i);",
    "generic variable": "int *p = in; *out = p[i];",
    "generic choice": f"{OWN} int *p = in; if (i) p = own; *out = (i < 0 ? (int *)in : p)[i];",
    "generic result": f"{OWN} *out = skip(own)[i - 1];",
    "stored generic": f"{OWN} {TILE} View v[3] = {{{{own - 9}}, {{tile}}, {{in}}}};"
    "*out = (v[0].at[i + 9] + v[1].at[i] + v[2].at[i]) / 3;",
    "stored generic, named again": f"{TILE} View v = {{tile}}; *out = ((local int *)v.at)[i];",
    "to_global": "int *p = in; *out = get_fence(p) ? to_global(p)[i] : -1;",
    "to_local of a member": f"{TILE} View v = {{tile}}; local int *p = to_local(v.at) + 1; *out = p[i - 1];",
    "generic vload": "int *p = in; *out = vload2(0, p + i - 1).y;",
    "program-scope array": "counter++; *out = table[i];",
    "program-scope pointer": "*out = kept[i];",
    "static array": "*out = count(i);",
    "atomic load": f"*out = atomic_load_explicit({AS_ATOMIC}, memory_order_relaxed, memory_scope_device);",
    "atomic update": f"*out = atomic_fetch_add({AS_ATOMIC}, 0);",
    "atomic store": f"atomic_store({AS_ATOMIC}, 13); *out = in[i];",
    "atomic in local memory": "local atomic_int a[4]; atomic_init(&a[i], 13); *out = atomic_load(a + i);",
    "compare-exchange loop": f"int seen = 0; while (!atomic_compare_exchange_weak({AS_ATOMIC}, &seen, 1));"
    "*out = seen;",
    "expected value": "atomic_compare_exchange_strong((global atomic_int *)out, in + i, 1);"
    "*out = i == 3 ? in[3] + 14 : 0;",
}


def outcome(body, i, language="CL3.0"):
    source = f"{HELPERS} kernel void k(global int *in, global int *out, int i) {{ {body} }}"
    out = ints(-1)
    bad = launch(source, ints(10, 11, 12, 13), out, i, options=f"-cl-std={language}")
    return int(out[0]), {access.kind for access in bad}


@pytest.mark.parametrize("body", READS.values(), ids=READS)
def test_an_access_inside_is_made_and_one_outside_is_not(body):
    assert outcome(body, 3) == (13, set())
    assert outcome(body, 4, "CL2.0") == (0, {"out-of-bounds"})


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("int *p = in; *out = *(local int *)p;", "wild-pointer"),
        ("View v = {in}; *out = *(private int *)v.at;", "wild-pointer"),
        ("*out = *to_local((int *)in);", "wild-pointer"),
        ("int *p = NULL; *out = *p;", "wild-pointer"),
        ("*out = *dangling();", "dead-pointer"),
    ],
)
def test_a_generic_pointer_cannot_reach_another_space_or_the_dead(body, kind):
    assert outcome(body, 0) == (0, {kind})


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("kernel void k() {}", "-cl-std=CLC++2021", "C++ for OpenCL cannot be hardened"),
        ("kernel void k(read_only pipe int p) {}", "-cl-std=CL2.0", "pipe"),
        ("kernel void k() { void (^b)(void) = ^{}; b(); }", "-cl-std=CL2.0", "block"),
        ("kernel void k() { static int s; int *p[] = {&s}; **p = 1; }", "-cl-std=CL2.0", "`s` is stored"),
        ("int *p = (int[]){1}; kernel void k() { *p = 2; }", "-cl-std=CL2.0", "compound literal"),
    ],
)
def test_what_cannot_be_confined_is_refused_by_name(source, options, reason):
    with pytest.raises(BuildError, match=re.escape(reason)):
        harden(source, options=options)


def test_the_header_says_how_to_build_and_features_follow_the_device():
    source = """
        #ifdef __opencl_c_generic_address_space
        kernel void generic_path() {}
        #else
        kernel void named_path(global int *out) { int a[2]; int *p = a; *out = p[*out]; }
        #endif"""
    usual = harden(source, options="-cl-std=CL3.0").description
    assert (usual["build_options"], list(usual["kernels"])) == ("-cl-std=CL3.0", ["generic_path"])
    plain = harden(source, options="-cl-std=CL3.0", extensions=["__opencl_c_int64"])
    assert list(plain.description["kernels"]) == ["named_path"]
