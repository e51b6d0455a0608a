"""Work-item functions, atomics and async copies."""

import numpy as np
import pytest

from tests.compiler.builtins.applying import INTEGERS, samples
from tests.support import run

ATOMICS = {
    "add(P, y)": np.add,
    "sub(P, y)": np.subtract,
    "inc(P)": lambda x, y: x + 1,
    "dec(P)": lambda x, y: x - 1,
    "xchg(P, y)": lambda x, y: y,
    "cmpxchg(P, y, 7)": lambda x, y: np.where(x == y, 7, x),
    "min(P, y)": np.minimum,
    "max(P, y)": np.maximum,
    "and(P, y)": np.bitwise_and,
    "or(P, y)": np.bitwise_or,
    "xor(P, y)": np.bitwise_xor,
}


@pytest.mark.parametrize("scalar", ["int", "uint", "long", "ulong"])
@pytest.mark.parametrize("pointer", ["&cell", "&new[at]"])
def test_atomics_store_the_new_value_and_return_the_old(scalar, pointer, engine):
    x, y = samples(scalar, scalar, count=10)
    prefix = "atom_" if "long" in scalar else "atomic_"
    steps = "".join(
        f"cell = new[at] = x; old[at] = {prefix}{call.replace('P', pointer)}; new[at] = *{pointer}; at += n;"
        for call in ATOMICS
    )
    source = f"""
        #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
        kernel void k(global {scalar} *xs, global {scalar} *ys, global {scalar} *old, global {scalar} *new) {{
            local {scalar} cell;
            size_t at = get_global_id(0), n = get_global_size(0);
            {scalar} x = xs[at], y = ys[at];
            {steps}
        }}"""
    old, new = np.zeros((2, len(ATOMICS), len(x)), INTEGERS[scalar])
    assert not run(source, x, y, old, new, size=len(x), local=1, engine=engine).findings
    assert (old == x).all()
    assert new.tolist() == [operation(x, y).tolist() for operation in ATOMICS.values()]


def test_a_float_can_be_exchanged(engine):
    x = np.float32([1.5, 0])
    run("kernel void k(global float *x) { x[1] = atomic_xchg(x, -2.25f); }", x, engine=engine)
    assert x.tolist() == [-2.25, 1.5]


def test_past_the_last_dimension_a_size_is_one_and_an_id_is_zero(engine):
    source = """kernel void k(global ulong8 *out) {
        if (get_global_id(0) == 5 && get_global_id(1) == 3)
            for (uint d = 0; d < 4; d++)
                out[d] = (ulong8)(get_work_dim(), get_global_size(d), get_global_id(d), get_local_size(d),
                    get_local_id(d), get_num_groups(d), get_group_id(d), get_global_offset(d)); }"""
    out = np.zeros((4, 8), np.uint64)
    run(source, out, size=(6, 4), local=(3, 2), engine=engine)
    assert out.tolist() == [
        [2, 6, 5, 3, 2, 2, 1, 0],
        [2, 4, 3, 2, 1, 2, 1, 0],
        *[[2, 1, 0, 1, 0, 1, 0, 0]] * 2,
    ]


def test_the_stride_of_a_copy_is_on_the_global_side_and_three_lanes_take_four(engine):
    source = """kernel void k(global short3 *in, global short3 *out) {
        local short3 tile[3];
        prefetch(in, 6);
        event_t event = async_work_group_strided_copy(tile, in, 3, 2, 0);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy(out, tile, 3, 3, 0);
        wait_group_events(1, &event); }"""
    given, out = np.arange(24, dtype=np.int16).reshape(6, 4), np.zeros((9, 4), np.int16)
    assert not run(source, given, out, size=2, local=2, engine=engine).findings
    assert out[::3, :3].tolist() == given[::2, :3].tolist()
    assert not out[1::3].any()
