"""Holds the compiled engine to the interpreter, and both to PoCL, on generated kernels."""

import os
from random import Random

import pytest

from clscope._base import disk_cache
from clscope._base.settings import ALL
from tests.engines.differential.arguments import results_on_driver
from tests.engines.differential.generator import kernels
from tests.engines.differential.running import Trial
from tests.engines.differential.seeds import seeds
from tests.engines.differential.shrinking import check_or_shrink

EVERY_CHECK = ALL | {"overflow", "uniform-writes"}
# The compiled engine emits different code for each set of checks. The first two are the usual ones.
CHECK_SETS = [EVERY_CHECK, ALL] * 4 + [ALL - {"uninit"}, ALL - {"races"}, {"races"}, {"uninit"}, set()]


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    """Or a run would get the code that an earlier one compiled, optimised or not."""
    monkeypatch.setattr(disk_cache, "load", lambda kind, key: None)
    monkeypatch.setattr(disk_cache, "store", lambda kind, key, data: None)


@pytest.fixture(scope="module")
def pocl():
    cl = pytest.importorskip("pyopencl")
    try:
        (platform,) = (each for each in cl.get_platforms() if each.name == "Portable Computing Language")
    except (cl.Error, ValueError):
        pytest.skip("PoCL is not installed")
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))


@pytest.fixture(scope="module")
def opencl_3_driver():
    """A queue on the platform whose name has DIFFERENTIAL_PLATFORM in it, if that is set.

    PoCL lacks the optional features, so by default these kernels' results are compared between our engines.
    """
    if not (wanted := os.environ.get("DIFFERENTIAL_PLATFORM")):
        yield None
        return
    import pyopencl as cl

    (platform,) = (each for each in cl.get_platforms() if wanted in each.name)
    context = cl.Context(platform.get_devices()[:1])  # some drivers free one that only its queue refers to
    yield cl.CommandQueue(context)


def now_and_then(random):
    return random.random() < 0.25


def outcome(verdict):
    """Return the buffers, races and faults, less the true hazard of writing half of a word."""
    return *verdict[:2], {key: count for key, count in verdict.faults.items() if key[0] != "type-punning"}


def sites(races):
    return {pair for _, pair in races}


@seeds(10)
def test_correct_kernels_give_pocls_results_and_no_finding(pocl, seed):
    random = Random(f"correct {seed}")
    optimised = random.choice([False, True])

    def check(case):
        trial, expected = Trial(case, EVERY_CHECK), (results_on_driver(pocl, case), set(), {})
        assert outcome(trial.interpreted()) == expected
        assert outcome(trial.compiled(optimised, threads=2)) == expected

    check_or_shrink(kernels.correct(random), check)


@seeds(6)
def test_correct_kernels_in_opencl_c_3_give_no_finding_and_the_same_results_everywhere(seed, opencl_3_driver):
    random = Random(f"correct 3.0 {seed}")
    optimised = random.choice([False, True])

    def check(case):
        trial = Trial(case, EVERY_CHECK)
        defined = trial.interpreted()
        assert (
            outcome(trial.compiled(optimised, threads=2)) == outcome(defined) == (defined.buffers, set(), {})
        )
        if opencl_3_driver:
            assert defined.buffers == results_on_driver(opencl_3_driver, case)

    check_or_shrink(kernels.in_opencl_3(kernels.correct(random)), check)


@seeds(70)
def test_faulty_kernels_get_the_same_verdict_from_both_engines(seed):
    random = Random(f"faulty {seed}")
    check_same_verdict(random, kernels.faulty)


@seeds(12)
def test_faulty_kernels_in_opencl_c_3_get_the_same_verdict_from_both_engines(seed):
    check_same_verdict(
        Random(f"faulty 3.0 {seed}"), lambda random: kernels.in_opencl_3(kernels.faulty(random))
    )


@seeds(8)
def test_launches_with_short_groups_get_the_same_verdict_from_both_engines(seed):
    random = Random(f"short {seed}")
    check_same_verdict(random, lambda random: kernels.with_short_groups(random, kernels.faulty(random)))


@seeds(6)
def test_launches_in_lockstep_get_the_same_verdict_from_both_engines(seed):
    random = Random(f"lockstep {seed}")
    check_same_verdict(random, lambda random: kernels.in_opencl_3(kernels.faulty(random)), lockstep=True)


def check_same_verdict(random, draw, lockstep=False):
    checks, optimised, tallies = random.choice(CHECK_SETS), now_and_then(random), now_and_then(random)

    def check(case):
        trial = Trial(case, checks, tallies, lockstep)
        defined, compiled = trial.interpreted(), trial.compiled(optimised)
        assert compiled.buffers == defined.buffers
        assert compiled.faults == defined.faults
        assert not trial.unreal(compiled.races)
        assert not trial.uncovered(compiled.races)
        assert compiled.counts == defined.counts
        assert compiled.footprints == defined.footprints

    check_or_shrink(draw(random), check)


@seeds(16)
def test_two_threads_report_only_real_races_and_cover_every_raced_byte(seed):
    """Whether two writes are of one value depends on the schedule, so only their sites are compared."""
    random = Random(f"steady {seed}")
    optimised = now_and_then(random)

    def check(case):
        trial = Trial(case, EVERY_CHECK - {"uninit"})
        defined, compiled = trial.interpreted(), trial.compiled(optimised, threads=2)
        assert compiled.faults == defined.faults
        assert not sites(trial.unreal(compiled.races)) - sites(defined.races)
        assert not trial.uncovered(compiled.races)

    check_or_shrink(kernels.steady(random), check)
