"""Runs hardened kernels on clscope's own device, which says if any access is still bad."""

import textwrap

import numpy as np

import clscope
from tests import support

CHECKS = "mem,type,uninit,arith,divergence"


def harden(source, **options):
    return clscope.harden(textwrap.dedent(source).removeprefix("\n"), name="test.cl", **options)


def launch(source, *arguments, size=1, local=None, kernel=None, checks=CHECKS, **options):
    """Harden and run a kernel, which must give no finding, and return the bad accesses that it reports."""
    hardened = harden(source, report=True, **options)
    kernel = kernel or list(hardened.description["kernels"])[-1]
    report = np.zeros(hardened.report_bytes // 4, np.uint32)
    ran = support.run(
        hardened.source,
        *hardened.arguments(kernel, *arguments, report=report),
        size=size,
        local=local,
        kernel=kernel,
        checks=checks,
        engine="interpreter",
        build_options=hardened.description.get("build_options", ""),
    )
    assert not ran.findings, ran.text
    assert ran.failure is None
    return hardened.bad_accesses(report)


def ints(*values):
    return np.array(values, np.int32)
