"""Holds the compiled engine to the interpreter, and both to PoCL, on generated kernels.

DIFFERENTIAL_SCALE=10 runs ten times as many, and DIFFERENTIAL_SEED picks others.
"""

import os

import pytest
from hypothesis import HealthCheck, Phase, event, given, seed, settings
from hypothesis import strategies as st

from clscope._base import disk_cache
from clscope._base.settings import ALL
from tests.engines.differential.generator import CORRECT, FAULTY, STEADY
from tests.engines.differential.running import Trial, run_on_driver

EVERY_CHECK = ALL | {"overflow", "uniform-writes"}
# The compiled engine emits different code for each set of checks.
CHECK_SETS = [EVERY_CHECK, ALL, ALL - {"uninit"}, ALL - {"races"}, {"races"}, {"uninit"}, set()]
NOW_AND_THEN = st.sampled_from([False, False, False, True])


def examples(number):
    plan = settings(
        max_examples=round(number * float(os.environ.get("DIFFERENTIAL_SCALE", 1))),
        phases=[Phase.generate],
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: seed(int(os.environ.get("DIFFERENTIAL_SEED", 0)))(plan(test))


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


def note_kinds(verdict):
    for kind in {kind for kind, *_ in [*verdict.races, *verdict.faults]} or ["clean"]:
        event(kind)


def sites(races):
    return {pair for _, pair in races}


@examples(20)
@given(CORRECT, st.booleans())
def test_correct_kernels_give_pocls_results_and_no_finding(pocl, case, optimised):
    trial, expected = Trial(case, EVERY_CHECK), (run_on_driver(pocl, case), set(), {})
    assert trial.interpreted()[:3] == expected
    assert trial.compiled(optimised, threads=2)[:3] == expected


@examples(150)
@given(
    FAULTY,
    st.sampled_from(CHECK_SETS[:2]) | st.sampled_from(CHECK_SETS),
    NOW_AND_THEN,
    NOW_AND_THEN,
)
def test_faulty_kernels_get_the_same_verdict_from_both_engines(case, checks, optimised, tallies):
    trial = Trial(case, checks, tallies)
    defined, compiled = trial.interpreted(), trial.compiled(optimised)
    note_kinds(defined)
    assert compiled.buffers == defined.buffers
    assert compiled.faults == defined.faults
    assert not trial.unreal(compiled.races)
    assert not trial.uncovered(compiled.races)
    assert compiled.counts == defined.counts
    assert compiled.footprints == defined.footprints


@examples(40)
@given(STEADY, NOW_AND_THEN)
def test_two_threads_report_only_real_races_and_cover_every_raced_byte(case, optimised):
    """Whether two writes are of one value depends on the schedule, so only their sites are compared."""
    trial = Trial(case, EVERY_CHECK - {"uninit"})
    defined, compiled = trial.interpreted(), trial.compiled(optimised, threads=2)
    note_kinds(defined)
    assert compiled.faults == defined.faults
    assert not sites(trial.unreal(compiled.races)) - sites(defined.races)
    assert not trial.uncovered(compiled.races)
