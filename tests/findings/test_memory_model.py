"""Verdicts on hand-offs with each order and scope, and what the message says would do."""

import numpy as np
import pytest

from tests.support import ROUTES, run

# Work-item 0 writes `data`, and the last one reads it. Any between them run `between`.
SOURCE = """
    #define GLOBAL CLK_GLOBAL_MEM_FENCE
    #define LOCAL CLK_LOCAL_MEM_FENCE
    #define ORDERING(order, scope) memory_order_##order, memory_scope_##scope
    #define STORE(value, order, scope) atomic_store_explicit(flag, value, ORDERING(order, scope))
    #define ADD(order, scope) atomic_fetch_add_explicit(flag, 1, ORDERING(order, scope))
    #define LOAD(order, scope) atomic_load_explicit(flag, ORDERING(order, scope))
    #define AWAIT(value, order, scope) while (LOAD(order, scope) != value) {{}}
    #define FENCE(flags, order, scope) atomic_work_item_fence(flags, ORDERING(order, scope))
    int load_with(atomic_int *flag, memory_order order) {{ return atomic_load_explicit(flag, order); }}
    kernel void k(global int *data, global atomic_int *flag) {{
      local int tile;
      int id = get_global_id(0), last = get_global_size(0) - 1, zero = 0;
      if (id == 0) {{
        {data} = 7;
        {release};
      }} else if (id == last) {{
        {acquire};
        data[1] = {data};
      }} else if (id == 1) {{
        {between};
      }}
    }}"""
GROUPS, ONE_GROUP, ONE_SUB_GROUP = {"size": 3, "local": 1}, {"size": 33, "local": 33}, {"size": 2, "local": 2}
RELEASE, ACQUIRE = "STORE(1, release, device)", "AWAIT(1, acquire, device)"
RELAXED_STORE, RELAXED_WAIT = "STORE(1, relaxed, device)", "AWAIT(1, relaxed, device)"
EXCHANGE = """while (atomic_compare_exchange_strong_explicit(
    flag, &zero, 0, memory_order_acquire, memory_order_{})) {{}}"""


def case(release=RELEASE, acquire=ACQUIRE, says=None, shape=GROUPS, between="", data="data[0]"):
    return SOURCE.format(release=release, acquire=acquire, between=between, data=data), shape, says


CASES = {
    "release and acquire": case(),
    "the default order": case("atomic_store(flag, 1)", "while (!atomic_load(flag)) {}"),
    "a relaxed store": case(RELAXED_STORE, says="publishes it needs memory_order_release"),
    "a relaxed load": case(acquire=RELAXED_WAIT, says="receives it needs memory_order_acquire"),
    "an acquiring update": case("ADD(acquire, device)", says="publishes it needs memory_order_acq_rel"),
    "fences": case(
        f"FENCE(GLOBAL, release, device); {RELAXED_STORE}", f"{RELAXED_WAIT} FENCE(GLOBAL, acquire, device)"
    ),
    "a local fence": case(
        f"FENCE(LOCAL, release, device); {RELAXED_STORE}", says="release fence needs CLK_GLOBAL_MEM_FENCE"
    ),
    "a narrow fence": case(
        acquire=f"{RELAXED_WAIT} FENCE(GLOBAL, acquire, work_group)", says="fence needs memory_scope_device"
    ),
    "mem_fence beside C11": case(
        f"mem_fence(GLOBAL); {RELAXED_STORE}", says="fence needs memory_scope_device"
    ),
    "an unused load after a wait": case(acquire=f"{RELAXED_WAIT} LOAD(acquire, device)"),
    "an unused load alone": case(acquire="LOAD(acquire, device)", says="different groups"),
    "a computed order": case(acquire="while (!load_with(flag, memory_order_acquire)) {}"),
    "a computed relaxed order": case(
        acquire="while (!load_with(flag, memory_order_relaxed)) {}", says="groups"
    ),
    "an acquiring failure": case(acquire=EXCHANGE.format("acquire")),
    "a relaxed failure": case(acquire=EXCHANGE.format("relaxed"), says="memory_order_acquire on failure"),
    "an update in the sequence": case(
        acquire="AWAIT(2, acquire, device)", between=f"{RELAXED_WAIT} ADD(relaxed, device)"
    ),
    "a store in the sequence": case(
        acquire="AWAIT(2, relaxed, device) LOAD(acquire, device)",
        between=f"{RELAXED_WAIT} STORE(2, relaxed, device)",
        says="different groups",
    ),
    "the releaser's own later store": case(
        f"{RELEASE}; STORE(2, relaxed, device)", "AWAIT(2, relaxed, device) LOAD(acquire, device)"
    ),
    "group scope between groups": case("STORE(1, release, work_group)", says="needs memory_scope_device"),
    "group scope in a group": case("STORE(1, release, work_group)", shape=ONE_GROUP),
    "sub-group scope in a group": case(
        acquire="AWAIT(1, acquire, sub_group)", shape=ONE_GROUP, says="needs memory_scope_work_group"
    ),
    "sub-group scope in a sub-group": case(acquire="AWAIT(1, acquire, sub_group)", shape=ONE_SUB_GROUP),
    "the other space": case(data="tile", shape=ONE_GROUP, says="needs memory_order_seq_cst"),
    "the other space with seq_cst": case(
        "STORE(1, seq_cst, device)", "AWAIT(1, seq_cst, device)", data="tile", shape=ONE_GROUP
    ),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", CASES)
def test_a_hand_off_is_clean_or_is_one_finding_that_says_what_it_needs(name, route):
    source, shape, says = CASES[name]
    arrays = np.zeros(2, np.int32), np.zeros(1, np.int32)
    ran = run(source, *arrays, **shape, checks="races", build_options="-w -cl-std=CL3.0", **route)
    assert ran.kinds == ["read-write"] * bool(says)
    assert all(says in finding.message for finding in ran.findings)


@pytest.mark.parametrize(("scope", "kinds"), [("", ["read-write"]), (", memory_scope_device", [])])
def test_only_a_barrier_with_the_devices_scope_is_a_fence_between_groups(engine, scope, kinds):
    source = f"""
        kernel void k(global int *data, global atomic_int *count) {{
          data[get_global_id(0)] = 1;
          work_group_barrier(CLK_GLOBAL_MEM_FENCE{scope});
          atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
          while (atomic_load_explicit(count, memory_order_relaxed) < 4) {{}}
          work_group_barrier(CLK_GLOBAL_MEM_FENCE{scope});
          data[4 + get_global_id(0)] = data[3 - get_global_id(0)];
        }}"""
    arrays = np.zeros(8, np.int32), np.zeros(1, np.int32)
    assert run(source, *arrays, size=4, local=2, engine=engine, build_options="-cl-std=CL3.0").kinds == kinds


@pytest.mark.parametrize("route", ROUTES)
def test_atomics_of_1_x_work_between_groups_beside_those_of_c11(route):
    source = """
        kernel void k(global int *old, global atomic_int *new) {
          atomic_add(old, 2);
          atomic_fetch_add(new, 2);
        }"""
    arrays = np.zeros(1, np.int32), np.zeros(1, np.int32)
    assert run(source, *arrays, size=2, local=1, build_options="-cl-std=CL3.0", **route).kinds == []


def test_a_progress_counter_hides_no_race_even_if_a_variable_takes_its_result(engine):
    source = """
        kernel void k(global int *scratch, global int *progress) {
          for (int turn = 0; turn < 50 * get_group_id(0); turn++) atomic_inc(progress + 1);
          int unused = atomic_inc(progress);
          mem_fence(CLK_GLOBAL_MEM_FENCE);
          *scratch = get_group_id(0);
          mem_fence(CLK_GLOBAL_MEM_FENCE);
          atomic_inc(progress);
        }"""
    ran = run(source, np.zeros(1, np.int32), np.zeros(2, np.int32), size=2, local=1, engine=engine)
    assert ran.kinds == ["write-write"]
    assert "whose result is not used" in ran.text


def test_a_fence_keeps_the_release_that_a_barrier_has_passed_to_its_work_item(engine):
    source = """
        kernel void k(global int *data, global int *flag) {
          int id = get_global_id(0);
          if (id == 1) {
            data[0] = 7;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
          }
          barrier(CLK_LOCAL_MEM_FENCE);
          if (id == 0) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_inc(flag);
          } else if (id == 2) {
            while (!atomic_or(flag, 0)) {}
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            data[1] = data[0];
          }
        }"""
    data = np.zeros(2, np.int32)
    assert run(source, data, np.zeros(1, np.int32), size=4, local=2, engine=engine).kinds == []
    assert data.tolist() == [7, 7]
