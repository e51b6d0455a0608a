"""No bug hides another: kernels with two independent bugs, for each pair of checks in each order."""

from random import Random

import pytest

from tests.engines.differential.arguments import engine_memory, in_order
from tests.engines.differential.generator import kernels
from tests.engines.differential.generator.planted import BUGS, Planting, planted_lines
from tests.engines.differential.seeds import seeds
from tests.engines.differential.shrinking import check_or_shrink
from tests.support import ENGINES, build, run


def check_both_are_reported(case):
    program, shape, planted = build(case.source), case.shape, planted_lines(case.source)
    for engine in ENGINES:
        findings = run(
            program,
            *in_order(case, engine_memory(case)),
            size=shape.global_size[: shape.dimensions],
            local=shape.local_size[: shape.dimensions],
            checks="all,overflow,uniform-writes",
            engine=engine,
        ).findings
        reported = [{(finding.check, at.line) for at in finding.locations} for finding in findings]
        assert not planted - set().union(*reported), f"the {engine} engine hides a bug"
        assert [bool(places & planted) for places in reported] == [True, True], (
            f"the {engine} engine is noisy"
        )


@seeds(1)
@pytest.mark.parametrize("objects", ["same", "different"])
@pytest.mark.parametrize("second", BUGS)
@pytest.mark.parametrize("first", BUGS)
def test_two_independent_bugs_are_two_findings_at_their_lines(first, second, objects, seed):
    random = Random(f"{first} {second} {objects} {seed}")
    recipe = kernels.with_two_bugs(random, Planting(first, second, same_object=objects == "same"))
    check_or_shrink(recipe, check_both_are_reported)
