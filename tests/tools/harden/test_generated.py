"""Generated kernels: wild indices and divisors do no harm, and correct kernels keep their results."""

from random import Random

import pytest

from tests import support
from tests.engines.differential.generator import write_case
from tests.engines.differential.running import first_contents
from tests.tools.harden.running import launch

seeded = pytest.mark.parametrize("seed", range(6))


def shape(case):
    return {"size": case.global_size, "local": case.local_size, "kernel": "run"}


@seeded
def test_a_kernel_with_wild_indices_makes_no_bad_access(seed):
    case = write_case(Random(seed), ("bounds", "arithmetic", "uninit"))
    plain = support.run(case.source, *first_contents(case), 0, engine="interpreter", **shape(case))
    reported = launch(case.source, *first_contents(case), 0, **shape(case))
    assert reported or not plain.checks & {"mem", "type"}


@seeded
def test_a_correct_kernel_keeps_its_results_and_reports_nothing(seed):
    case = write_case(Random(seed))
    plain, hardened = first_contents(case), first_contents(case)
    support.run(case.source, *plain, 0, checks="none", engine="interpreter", **shape(case))
    assert launch(case.source, *hardened, 0, **shape(case)) == []
    assert [each.tolist() for each in hardened] == [each.tolist() for each in plain]
