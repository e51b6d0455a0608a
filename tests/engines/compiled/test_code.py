import numpy as np
import pytest

from clscope._device.launch import BufferArgument, Control, Footprint, Launch, Range
from clscope._engines.compiled import code, jit, residents
from tests.engines.compiled.launching import buffer_of, contents, engine_with, launch
from tests.support import build

SUMS = """
    kernel void k(global int* out, int rounds) {
      local int tile[4];
      int sum = 0;
      for (int i = 0; i < rounds; i++) {
        tile[get_local_id(0)] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[3 - get_local_id(0)] & 1;
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      out[get_global_id(0)] = sum;
    }"""


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """Whether each compilation optimised, starting from an empty cache."""
    monkeypatch.setenv("CLSCOPE_CACHE_DIR", str(tmp_path))
    seen, compile_text = [], jit.compile_text

    def noting(text, *, optimise):
        seen.append(optimise)
        return compile_text(text, optimise=optimise)

    monkeypatch.setattr(jit, "compile_text", noting)
    return seen


def sums(rounds, checks="all"):
    out = buffer_of([0] * 4)
    run = launch(engine_with(checks), build(SUMS), out, np.int32(rounds).tobytes(), size=4, local=4)
    assert not run.faults
    return contents(out)


def test_code_is_compiled_once_for_each_set_of_checks(compilations, monkeypatch):
    monkeypatch.setattr(code, "_OPTIMISING_SECONDS", 1e9)
    assert [sums(6), sums(8), sums(8, "mem"), sums(8)] == [[3] * 4, [4] * 4, [4] * 4, [4] * 4]
    assert compilations == [False, False]


def test_damaged_code_in_the_cache_is_compiled_again(compilations, tmp_path):
    sums(6)
    for entry in tmp_path.glob("*/code-*"):
        entry.write_bytes(entry.read_bytes()[:-9])
    assert sums(6) == [3] * 4
    assert compilations.count(False) == 2


def test_optimised_code_takes_over_in_the_middle_of_a_group(compilations, monkeypatch):
    monkeypatch.setattr(residents, "_FIRST_SLICE", 0)
    monkeypatch.setattr(code.CompiledKernel, "prepare_to_run_again", lambda *_: None)
    monkeypatch.setattr(code, "_OPTIMISING_SECONDS", -1e9)
    assert sums(1000) == [500] * 4
    assert compilations == [False, True, True]  # code for gangs comes first, but only a new group can use it


def test_a_launch_outside_the_ranges_of_optimised_code_is_still_checked(compilations, monkeypatch):
    monkeypatch.setattr(code, "_OPTIMISING_SECONDS", -1e9)
    program = build("kernel void k(global int *v, int n) { v[((int)get_global_id(0) + n) * n & 1] = 1; }")

    def kinds(n, offset=0):
        made = Launch(program, "k", Range(1, (1, 1, 1), (1, 1, 1), (offset, 0, 0)), (buffer_of([0, 0]), n))
        return [fault.kind for fault in engine_with().run(made, Control()).faults]

    small, large = np.int32(300).tobytes(), np.int32(70000).tobytes()
    assert (kinds(small), kinds(small, 99), compilations) == ([], [], [False, True])
    assert kinds(small, 1 << 24) == kinds(large) == ["deciding-overflow"]
    assert (kinds(small), compilations) == ([], [False, True, False, True])


def test_footprints_are_exact_and_count_from_the_allocation():
    source = "kernel void k(global int* a) { a[2 * get_global_id(0)] = a[40] + a[41]; }"
    part = BufferArgument(buffer_of([0] * 128).allocation, 128, 256)
    run = launch(engine_with(), build(source), part, size=2, footprints=True)
    assert run.footprints == {0: Footprint(read=((288, 296),), written=((128, 132), (136, 140)))}
