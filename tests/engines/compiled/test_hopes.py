"""A large kernel on partly undefined memory gets the same verdict as if it were followed in full."""

import numpy as np
import pytest

from clscope._device.launch import BufferArgument
from clscope._device.memory import Allocation
from clscope._engines.compiled.hopes import Hopes
from tests.engines.compiled.launching import buffer_of, contents, engine_with, launch
from tests.support import build, run

ROUNDS = "x = x * 3 + (x >> 2);\n" * 300
SOURCE = f"""
    kernel void k(global const uint *in, global uint *out, int reach, uint mask) {{
      int i = get_global_id(0);
      uint x = in[i + reach] & mask;
      {ROUNDS}
      out[i] += x;
    }}"""


def padded():
    allocation = Allocation(32, track_definedness=True)
    allocation.write(0, np.arange(4, dtype=np.uint32).tobytes())
    return BufferArgument(allocation, 0, 32)


@pytest.mark.parametrize(
    ("reach", "mask", "is_repeated", "kinds"),
    [(0, 255, False, []), (1, 255, True, ["undefined-store"]), (1, 0, True, [])],
)
def test_a_launch_is_repeated_only_if_it_reads_undefined_bits(reach, mask, is_repeated, kinds, monkeypatch):
    given_up, results = [], {}
    monkeypatch.setattr(Hopes, "give_up", lambda _, launch: given_up.append(launch))
    for engine in ("compiled", "interpreter"):
        results[engine] = np.ones(4, np.uint32)
        assert run(SOURCE, padded(), results[engine], reach, mask, size=4, engine=engine).kinds == kinds
    assert results["compiled"].tolist() == results["interpreter"].tolist()
    assert bool(given_up) == is_repeated


def test_a_launch_is_repeated_from_its_own_inputs_and_not_an_earlier_one_s():
    engine, program, zero = engine_with(), build(SOURCE), bytes(4)
    for reach, values in enumerate(([1, 2, 3, 4], [5, 6, 7, 8])):
        out = buffer_of(values)
        assert not launch(engine, program, padded(), out, np.int32(reach).tobytes(), zero, size=4).faults
        assert contents(out) == values


THROUGH_LOCAL = f"""
    kernel void k(global uint *out, int reach, int spins) {{
      local uint tile[8];
      int i = get_local_id(0);
      tile[i] = ++out[i];
      barrier(CLK_LOCAL_MEM_FENCE);
      uint x = tile[3 - i + reach];
      {ROUNDS}
      out[i] += x;
      while (spins) {{}}
    }}"""


@pytest.mark.parametrize(("reach", "kinds"), [(0, []), (1, ["undefined-store"])])
def test_local_memory_is_hoped_to_be_defined_too(reach, kinds, monkeypatch):
    given_up, results = [], {}
    monkeypatch.setattr(Hopes, "give_up", lambda _, launch: given_up.append(launch))
    for engine in ("compiled", "interpreter"):
        results[engine] = np.arange(4, dtype=np.uint32)
        assert run(THROUGH_LOCAL, results[engine], reach, 0, size=4, local=4, engine=engine).kinds == kinds
    assert results["compiled"].tolist() == results["interpreter"].tolist()
    assert bool(given_up) == bool(kinds)


def test_a_launch_that_never_ends_still_shows_the_undefined_bits_that_it_read():
    ran = run(THROUGH_LOCAL, np.zeros(4, np.uint32), 1, 1, size=4, local=4, timeout=1)
    assert set(ran.kinds) == {"undefined-store", "timeout"}
