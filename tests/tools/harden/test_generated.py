"""Generated kernels: wild indices and divisors do no harm, and correct kernels keep their results."""

from random import Random

import numpy as np
import pytest

from tests import support
from tests.engines.differential.arguments import engine_memory
from tests.engines.differential.generator.kernels import correct, write_case
from tests.tools.harden.running import launch

seeded = pytest.mark.parametrize("seed", range(6))


def launch_shape(case):
    return {"size": case.shape.global_size, "local": case.shape.local_size, "kernel": "run"}


def fresh_arguments(case):
    """Return the kernel's arguments. Hardening cannot fill a host's buffers, so all count as written."""
    memory = engine_memory(case, track_definedness=False)
    return [memory.get(name, np.uint32(0)) for name in case.parameters]


def contents(arguments):
    return [bytes(each.allocation.read(0, each.size)) for each in arguments if hasattr(each, "allocation")]


@seeded
def test_a_kernel_with_wild_indices_makes_no_bad_access(seed):
    case = write_case(correct(Random(seed))._replace(hazards=("bounds", "arithmetic", "uninit")))
    plain = support.run(case.source, *fresh_arguments(case), engine="interpreter", **launch_shape(case))
    reported = launch(case.source, *fresh_arguments(case), **launch_shape(case))
    assert reported or not plain.checks & {"mem", "type"}


@seeded
def test_a_correct_kernel_keeps_its_results_and_reports_nothing(seed):
    case = write_case(correct(Random(seed)))
    plain, hardened = fresh_arguments(case), fresh_arguments(case)
    support.run(case.source, *plain, checks="none", engine="interpreter", **launch_shape(case))
    assert launch(case.source, *hardened, **launch_shape(case)) == []
    assert contents(hardened) == contents(plain) != contents(fresh_arguments(case))
