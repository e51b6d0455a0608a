"""The runtime's limits. Just below each, all is checked; past it, the launch says what was left out."""

import numpy as np
import pytest

from clscope._engines.compiled.runtime import race_structs
from clscope._engines.compiled.runtime.structs import MOST_COPIES, MOST_FAULTS, PRINTED_BYTES
from tests.engines.compiled.launching import buffer_of, contents, engine_with, launch
from tests.support import build, run


def integer(value):
    return np.int32(value).tobytes()


BARRIERS = """
    kernel void k(int rounds) {
      local int tile[3];
      tile[0] = get_local_id(0) + 1;
      for (int i = 0; i < rounds; i++) {
        if (get_local_id(0) == i % 2) tile[1] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      tile[2] = ~get_local_id(0);
    }"""


def race_lines(ran):
    return sorted(finding.locations[0].line for finding in ran.findings)


def test_races_after_too_many_barriers_are_said_to_be_unchecked():
    # So many groups leave only a few bits of a cell for the time. `quick` runs just two of them.
    within, past = (run(BARRIERS, rounds, size=1 << 40, local=2, quick=True) for rounds in (100, 50_000))
    assert race_lines(within) == [3, 8]
    assert "too many barriers" not in within.text
    assert race_lines(past) == [3]
    assert "too many barriers" in past.text


# Each round of work-item 1 adds nodes to the graph, and each reader of `data[2]` adds a link to its list.
HAND_OFFS = """
    kernel void k(global int* flag, global int* data, global int* out, int rounds) {
      int id = get_global_id(0), last = get_global_size(0) - 1;
      if (id < 2) data[0] = id + 1;
      out[id] = data[2];
      for (int i = 0; i < rounds * (id == 1); i++) {
        data[3] = i;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_inc(flag);
      }
      barrier(0);
      if (id == 0 && atomic_or(flag, 0) == rounds) out[id] = 1;
      if (id == 0 || id == last) data[1] = id + 1;
    }"""


@pytest.mark.parametrize(
    ("limit", "rounds", "size", "races"),
    [("NODES", 10, 2, 2), ("NODES", 100, 2, 1), ("LINKS", 1, 32, 2), ("LINKS", 1, 128, 1)],
)
def test_races_after_too_many_hand_offs_are_said_to_be_unchecked(monkeypatch, limit, rounds, size, races):
    monkeypatch.setattr(race_structs, f"MOST_HAND_OFF_{limit}", 64)
    flag, data, out = buffer_of([0]), buffer_of([0] * 4), buffer_of([0] * size)
    ran = launch(engine_with(), build(HAND_OFFS), flag, data, out, integer(rounds), size=size, local=size)
    assert [fault.kind for fault in ran.faults] == ["write-write"] * races
    assert ["too many hand-offs" in notice for notice in ran.unchecked] == [True] * (2 - races)
    assert contents(flag) == [rounds]


COPIES = """
    kernel void k(global int* out, int count) {
      local int tile[1];
      if (get_local_id(0) == 0) tile[0] = 7;
      barrier(CLK_LOCAL_MEM_FENCE);
      event_t all = 0;
      for (int i = 0; i < count; i++) all = async_work_group_copy(out + i, tile, 1, all);
      wait_group_events(1, &all);
    }"""


@pytest.mark.parametrize("items", [1, 3])
@pytest.mark.parametrize("excess", [0, 1000])
def test_copies_past_the_limit_are_said_not_to_be_made(items, excess):
    out, count = buffer_of([0] * (MOST_COPIES + excess)), integer(MOST_COPIES + excess)
    ran = launch(engine_with(), build(COPIES), out, count, size=items, local=items)
    assert not ran.faults
    assert contents(out) == [7] * MOST_COPIES + [0] * excess
    assert ["65,536 async copies" in notice for notice in ran.unchecked] == [True] * bool(excess)


def test_printing_past_the_limit_keeps_an_unbroken_start_and_says_so():
    words = 1000  # for each call: three of bookkeeping, the format, and the values
    source = f"""
        kernel void k(int calls) {{
          for (int i = 0; i < calls; i++) printf("{"%d" * (words - 4)}", i{", 0" * (words - 5)});
          printf("short enough to fit");
        }}"""
    fitting = PRINTED_BYTES // 8 // words
    ran = launch(engine_with("mem"), build(source), integer(fitting + 1), size=1)
    words = memoryview(ran.printed).cast("Q")
    assert words[3 :: 2 + words[1]].tolist() == list(range(fitting))
    assert ran.unchecked == ("more than 128 MiB was printed, and the rest was dropped",)


def test_faults_past_the_limit_are_said_to_be_missing():
    stores = "".join(f"a[{1 + index}] = 0;\n" for index in range(MOST_FAULTS + 4))
    program = build(f"kernel void k(global int* a) {{ {stores} }}")
    ran = launch(engine_with("mem"), program, buffer_of([0]), size=1)
    assert len(ran.faults) == MOST_FAULTS
    assert "the rest are not reported" in ran.unchecked[0]
