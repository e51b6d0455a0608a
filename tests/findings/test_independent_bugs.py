"""Two bugs in one kernel give two findings, although they share the same arrays and the same group.

Each bug keeps to its own half of the arrays, which begins at `@`. The kernel runs as two groups of eight.
"""

from itertools import permutations

import numpy as np
import pytest

from tests.support import Uninitialized, run

BUGS = {
    "read too early": ("read-write", "t[@ + me] = id; out[@ + id] = t[@ + (me ^ 1)];"),
    "racing update": ("read-write", "zeros[@] += 1;"),
    "racing writes": ("write-write", "t[@] = me;"),
    "plain beside atomic": ("atomic-plain", "if (me == 7) t[@] = 0; else atomic_inc(&t[@]);"),
    "unset cell": ("undefined-store", "if (me) t[@ + me] = 1; SYNC; out[@ + id] = t[@ + me];"),
    "unset buffer cell": ("undefined-branch", "if (fresh[@ + id]) out[@ + id] = 1;"),
    "unset index": ("undefined-address", "int n; out[@ + id] = zeros[@ + 1 + n];"),
    "write past the end": ("out-of-bounds", "if (me == 3) t[@ + 40 + me] = 1;"),
    "read past the end": ("out-of-bounds", "out[@ + id] = zeros[@ + 1 + id * 8];"),
    "index into next row": ("array-index", "int m[2][4] = {0}; m[0][me] = 1; out[@ + id] = m[1][0];"),
    "misaligned": ("misaligned", "if (!id) *(global int2*)(out + @ + 1) = 0;"),
    "guarded barrier": ("barrier-missed", "if (me < 4) SYNC;"),
    "uneven loop": ("barrier-missed", "for (int i = me; i < 12; i += 8) SYNC;"),
    "two barriers": ("barrier-mismatch", "if (me & 1) SYNC; else SYNC;"),
    "no wait": ("wait-missing", "async_work_group_copy(t + @, zeros + @ + 8, 8, 0);"),
    "zero divisor": ("divide-by-zero", "out[@ + id] = 10 / me;"),
    "overflow": ("signed-overflow", "out[@ + id] = INT_MAX - 3 + me;"),
}
# A group that is out of step shows it at every later barrier, in more than one way.
SHOWN_AS = {"barrier-mismatch": "barrier-missed"}
# Taking every seventh pair keeps the test quick, and still has each bug come first and come second.
PAIRS = list(permutations(BUGS, 2))[::7]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_both_bugs_are_findings(first, second, engine):
    bodies = BUGS[first][1].replace("@", "0"), BUGS[second][1].replace("@", "16")
    source = f"""
        #define SYNC barrier(CLK_LOCAL_MEM_FENCE)
        kernel void k(global int* zeros, global int* out, global int* fresh) {{
          int id = get_global_id(0), me = get_local_id(0);
          local int t[32];
          {{ {bodies[0]} }}
          {{ {bodies[1]} }}
        }}"""
    arrays = np.zeros(64, np.int32), np.zeros(64, np.int32), Uninitialized(np.zeros(64, np.int32))
    ran = run(source, *arrays, size=16, local=8, engine=engine, checks="all,overflow")
    expected = {BUGS[first][0], BUGS[second][0]}
    assert {SHOWN_AS.get(k, k) for k in ran.kinds} == {SHOWN_AS.get(k, k) for k in expected}, ran.text
