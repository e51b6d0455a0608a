"""Runs what the front end built."""

import numpy as np

from clscope._device.program import LinkedProgram
from tests.support import run

STORE = "kernel void k(global int *out) { out[0] = %s; }"


def launch(built, *arguments, **settings):
    return run(LinkedProgram(built.module, built.digest), *arguments, **{"engine": "interpreter", **settings})


def value_of(built, kernel="k"):
    """Return the int that a kernel stores."""
    out = np.zeros(1, np.int32)
    ran = launch(built, out, kernel=kernel)
    assert not ran.findings, ran.text
    return out[0]
