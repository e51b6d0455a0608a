"""Long chains of hand-offs, where the compiled engine takes shortcuts and the interpreter takes none."""

import numpy as np
import pytest

from tests.support import run

# Each group takes its turn after the one before it: it acquires, runs the body, and releases.
CHAIN = """
    kernel void k(global int* turn, global int* data, global int* out) {{
      int me = get_group_id(0), last = get_num_groups(0) - 1;
      {before}
      while (atomic_add(turn, 0) != me) {{}}
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      {body}
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      atomic_inc(turn);
      {after}
    }}"""
GROUPS = 300


def chain(engine, body, before="", after="", **settings):
    arrays = np.zeros(1, np.int32), np.zeros(2, np.int32), np.zeros(GROUPS, np.int32)
    source = CHAIN.format(before=before, body=body, after=after)
    return run(source, *arrays, size=GROUPS, local=1, engine=engine, **settings)


def lines(finding):
    return {at.line for at in finding.locations}


def test_a_write_is_ordered_before_reads_far_down_the_chain(engine):
    assert chain(engine, "if (me == 0) data[0] = 1; else if (me > 100) out[me] = data[0];").kinds == []


def test_the_shortcut_does_not_cover_what_was_written_after_the_release(engine):
    body = "if (me == 0) data[0] = 1; else if (me > 100) out[me] = data[0] + (me == last ? data[1] : 0);"
    (finding,) = chain(engine, body, after="if (me == 0) data[1] = 1;").findings
    assert (finding.kind, lines(finding)) == ("read-write", {6, 9})


def test_the_shortcut_does_not_cover_reads_before_the_acquire(engine):
    body = "if (me == 0) data[0] = 1; else if (me > 100) out[me] = data[0];"
    (finding,) = chain(engine, body, before="if (me == last) out[me] = data[0];").findings
    assert (finding.kind, lines(finding)) == ("read-write", {3, 6})


def test_a_new_race_is_found_however_long_the_search(engine):
    ran = chain(engine, "if (me == last) out[me] = data[0];", after="if (me == 0) data[0] = 1;")
    assert ran.kinds == ["read-write"]


def test_a_race_with_what_was_never_released_is_counted_all_down_the_chain():
    exact, compiled = (
        chain(engine, "out[me] = data[0];", after="if (me == 0) data[0] = 1;").findings
        for engine in ("interpreter", "compiled")
    )
    assert [lines(each) for each in compiled] == [lines(each) for each in exact] == [{6, 9}]
    assert compiled[0].count == exact[0].count == GROUPS - 1


@pytest.mark.parametrize("checks", ["races", "uniform-writes"])
def test_a_search_that_gives_up_on_a_write_of_the_same_value_hides_no_other_race(engine, checks):
    after = "if (me == 0) data[0] = 1;\n if (me == 0) data[0] = 2;"
    ran = chain(engine, "if (me == last) data[0] = 2;", after=after, checks=checks)
    assert [{6, 9} <= lines(each) for each in ran.findings if each.kind == "write-write"] == [True]
