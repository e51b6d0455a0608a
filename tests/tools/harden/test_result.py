"""The host's side: the added arguments, and reading a report."""

import numpy as np
import pytest

from tests import support
from tests.tools.harden.running import harden, ints, launch

SOURCE = """
    kernel void k(global int *out, int n, local float *scratch) {
      int me = get_global_id(0), grid[2][2];
      out[me - 1] = 1;
      grid[0][me] = *(local int *)((local char *)scratch + n);
    }"""


def test_sizes_follow_the_kernels_own_arguments():
    out, scratch = ints(0, 0, 0), support.Local(64)
    assert harden(SOURCE).arguments("k", out, 5, scratch)[1:] == [5, scratch, 12, 64]


def test_a_report_names_each_place_its_first_work_item_and_its_count():
    found = launch(SOURCE, ints(0, 0, 0), 1, support.Local(64), size=4, local=4)
    # Work-item 0 is still recording its first bad access when work-item 1 gets to the next line.
    assert list(map(str, found)) == [
        "test.cl:3: `out[me - 1]` writes 4 bytes at offset -4 of `out`, which has 12 bytes;"
        " work-item (0, 0, 0)",
        "test.cl:4: `*(local int *)((local char *)scratch + n)` reads 4 bytes at offset 1 of `scratch`,"
        " which is misaligned; work-item (1, 0, 0), and 3 more like it",
        "test.cl:4: `grid[0][me]` writes 4 bytes in `grid`, with an index outside its array or vector;"
        " work-item (2, 0, 0), and 1 more like it",
    ]


@pytest.mark.parametrize(("words", "lines"), [(0, []), (12, []), (13, [3])])
def test_a_small_report_buffer_is_not_overrun(words, lines):
    hardened, report = harden(SOURCE, report=True), np.zeros(words, np.uint32)
    arguments = hardened.arguments("k", ints(0), 1, support.Local(8), report=report if words else None)
    assert not support.run(hardened.source, *arguments).findings
    assert [bad.line for bad in hardened.bad_accesses(report)] == lines


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="harden it with `report=True`"):
        harden(SOURCE).bad_accesses(bytes(52))
    with pytest.raises(ValueError, match="was the buffer zero"):
        harden(SOURCE, report=True).bad_accesses(b"\xff" * 52)
    with pytest.raises(TypeError, match="takes 3 arguments, not 1"):
        harden(SOURCE).arguments("k", ints(0))
