"""The values that C11's atomic functions give and leave, on each engine and through SPIR-V."""

import numpy as np
import pytest

from clscope._device.launch import BufferArgument
from clscope._device.memory import Allocation
from tests.support import ROUTES, run

pytestmark = pytest.mark.parametrize("route", ROUTES)
HALVES = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"


def launch(body, parameters, *arguments, route, **settings):
    source = f"{HALVES}kernel void k({parameters}) {{ {body} }}"
    return run(source, *arguments, build_options="-cl-std=CL3.0", **route, **settings)


@pytest.mark.parametrize(
    ("type", "dtype"), [("int", np.int32), ("uint", np.uint32), ("long", np.int64), ("uintptr_t", np.uint64)]
)
def test_each_update_returns_the_old_value_and_leaves_the_new(route, type, dtype):
    old, operand = np.array([-6, 1 << 30 | 3]).astype(dtype)
    updates = {"add": np.add, "sub": np.subtract, "or": np.bitwise_or, "xor": np.bitwise_xor}
    updates |= {"and": np.bitwise_and, "min": np.minimum, "max": np.maximum}
    calls = [*(f"fetch_{name}" for name in updates), "exchange"]
    body = "".join(f"was[{n}] = atomic_{call}(a + {n}, ({type}){operand});" for n, call in enumerate(calls))
    parameters = f"global atomic_{type} *a, global {type} *was".replace("global uintptr_t", "global ulong")
    cells, was = np.full(len(calls), old), np.zeros(len(calls), dtype)
    assert not launch(body, parameters, cells, was, route=route).kinds
    assert cells.tolist() == [*(update(old, operand) for update in updates.values()), operand]
    assert was.tolist() == [old] * len(calls)


@pytest.mark.parametrize("space", ["private", "local", "global"])
def test_a_compare_exchange_that_fails_gives_the_value_that_it_found(route, space):
    body = f"""
        local int shared; int own, *generic_expected;
        {space} int *expected = {({"private": "&own", "local": "&shared", "global": "out + 5"})[space]};
        *expected = 1;
        out[0] = atomic_compare_exchange_strong(a, expected, 8), out[1] = *expected;
        generic_expected = expected;
        out[2] = atomic_compare_exchange_weak_explicit(
            (atomic_int *)a, generic_expected, 9, memory_order_acq_rel, memory_order_acquire);
        out[3] = *expected, out[4] = atomic_load(a);"""
    out = np.zeros(6, np.int32)
    assert not launch(body, "global atomic_int *a, global int *out", np.int32([7]), out, route=route).kinds
    assert out[:5].tolist() == [0, 7, 1, 7, 9]


def test_a_flag_is_set_once_until_it_is_cleared(route):
    body = """
        local atomic_flag flag;
        atomic_flag_clear(&flag);
        out[0] = atomic_flag_test_and_set(&flag), out[1] = atomic_flag_test_and_set(&flag);
        atomic_flag_clear_explicit(&flag, memory_order_release, memory_scope_work_group);
        out[2] = atomic_flag_test_and_set_explicit(&flag, memory_order_acquire);"""
    out = np.full(3, 5, np.int32)
    assert not launch(body, "global int *out", out, route=route).kinds
    assert out.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("type", "dtype"), [("half", np.float16), ("float", np.float32), ("double", np.float64)]
)
def test_float_atomics_round_once_and_pass_over_nans(route, type, dtype):
    if type == "half" and "via_spirv" in route:
        route = {"threads": 2}  # llvm-spirv 15 cannot translate these
    third, nan = dtype(1 / 3), dtype(np.nan)
    rows = [
        ("fetch_add", 100, third, dtype(100) + third),
        ("fetch_sub", 1, third, dtype(1) - third),
        ("fetch_min", 2, -3, -3),
        ("fetch_max", 2, -3, 2),
        ("fetch_min", nan, 4, 4),
        ("fetch_max", 4, nan, 4),
        ("fetch_min", 0.0, -0.0, -0.0),
        ("fetch_max", -0.0, 0.0, 0.0),
        ("exchange", 1, 5, 5),
    ]
    names, *columns = zip(*rows, strict=True)
    cells, operands, expected = (np.array(column, dtype) for column in columns)
    before = cells.tobytes()
    body = "".join(f"x[{n}] = atomic_{name}(a + {n}, x[{n}]);" for n, name in enumerate(names))
    assert not launch(body, f"global atomic_{type} *a, global {type} *x", cells, operands, route=route).kinds
    assert (cells.tobytes(), operands.tobytes()) == (expected.tobytes(), before)


def buffer(**permissions):
    return BufferArgument(Allocation(4, track_definedness=False), 0, 4, **permissions)


@pytest.mark.parametrize(
    ("call", "permissions", "kinds"),
    [
        ("atomic_load(a)", {"writable": False}, []),
        ("atomic_load(a)", {"readable": False}, ["write-only"]),
        ("atomic_store(a, 1)", {"readable": False}, []),
        ("atomic_store(a, 1)", {"writable": False}, ["read-only"]),
        ("atomic_fetch_add(a, 1)", {"readable": False}, ["write-only"]),
    ],
)
def test_a_load_only_reads_and_a_store_only_writes(route, call, permissions, kinds):
    assert launch(f"{call};", "global atomic_int *a", buffer(**permissions), route=route).kinds == kinds


@pytest.mark.parametrize(
    ("start", "kinds"),
    [
        ("atomic_init(&n, 1);", []),
        ("atomic_store(&n, 1);", []),
        ("atomic_fetch_add(&n, 1);", ["undefined-store"]),
    ],
)
def test_only_a_whole_write_defines_an_atomic(route, start, kinds):
    body = f"local atomic_int n; {start} *out = atomic_load(&n);"
    assert launch(body, "global int *out", np.int32([0]), route=route).kinds == kinds
