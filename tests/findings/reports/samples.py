"""Kernels with findings, for the tests of each format."""

import numpy as np

from tests.support import run

RACE = """
    int peek(global int *p, int at) { return p[at]; }
    kernel void shift(global int *v) {
      int i = get_global_id(0);
      v[i] = peek(v, (i + 1) % 8); // {0} <script>alert("é")</script>
      if (i == 7) v[8] = 1; // clscope: ignore[mem] kept on purpose
    }"""


def racy(size=8, local=8, source=RACE, elements=8, **settings):
    return run(source, np.zeros(elements, np.int32), size=size, local=local, **settings)
