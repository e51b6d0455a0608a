"""A large kernel on a partly undefined buffer gets the same verdict as if it were followed in full."""

import numpy as np
import pytest

from clscope._device.launch import BufferArgument
from clscope._device.memory import Allocation
from clscope._engines.compiled.hopes import Hopes
from tests.support import run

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
