"""Holds gangs to the scalar code, on generated kernels: every fault, byte and known bit must be the same."""

from random import Random

from clscope._base.settings import ALL
from tests.engines.compiled.gangs import outcomes
from tests.engines.differential.generator import kernels
from tests.engines.differential.running import RACE_CHECKS, Trial
from tests.engines.differential.seeds import seeds
from tests.engines.differential.shrinking import check_or_shrink

CHECK_SETS = [ALL | {"overflow", "uniform-writes"}, ALL, ALL, ALL - {"uninit"}, {"races"}]
WIDTHS = [4, 8, 8, 16, 16, 32]


def compare(random, recipe, threads=1):
    checks, width = random.choice(CHECK_SETS), random.choice(WIDTHS)

    def check(case):
        trial = Trial(case, checks)
        scalar, with_gangs, _ = outcomes(trial.launch()[0], trial.options._replace(threads=threads), width)
        assert with_gangs.run == scalar.run
        assert with_gangs.memory == scalar.memory

    check_or_shrink(kernels.for_gangs(random, recipe), check)


@seeds(16)
def test_correct_kernels_give_the_same_results_on_two_threads(seed):
    random = Random(f"correct gangs {seed}")
    compare(random, kernels.correct(random), threads=2)


@seeds(40)
def test_faulty_kernels_give_the_same_faults_and_results(seed):
    random = Random(f"faulty gangs {seed}")
    compare(random, kernels.faulty(random))


@seeds(12)
def test_kernels_in_opencl_c_3_give_the_same_faults_and_results(seed):
    random = Random(f"gangs 3.0 {seed}")
    recipe = random.choice([kernels.correct, kernels.faulty])(random)
    compare(
        random,
        kernels.with_short_groups(random, recipe) if random.randrange(3) else kernels.in_opencl_3(recipe),
    )


@seeds(6)
def test_two_threads_report_only_real_races_and_cover_every_raced_byte(seed):
    """A group that is undone may meanwhile have been seen by the other thread."""
    random = Random(f"steady gangs {seed}")

    def check(case):
        trial = Trial(case, ALL | RACE_CHECKS)
        trial.interpreted()
        _, with_gangs, _ = outcomes(trial.launch(trial.delay)[0], trial.options._replace(threads=2))
        races = trial.races_in(with_gangs.run)
        real = {pair for each in trial.races_by_byte.values() for _, pair in each}
        assert "misaligned" in trial.kinds or {pair for _, pair in races} <= real
        assert not trial.uncovered(races)

    check_or_shrink(kernels.for_gangs(random, kernels.steady(random)), check)


def test_most_groups_of_correct_kernels_run_as_gangs():
    """Or the tests above would prove little."""
    random, shares = Random("share of gangs"), []
    for _ in range(10):
        trial = Trial(kernels.write_case(kernels.for_gangs(random, kernels.correct(random))), ALL)
        shares.append(outcomes(trial.launch()[0], trial.options)[2] / trial.case.shape.group_count)
    assert sum(shares) >= 7
