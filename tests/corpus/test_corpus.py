from pathlib import Path

import pytest

from tests.corpus.scoring import assert_right
from tests.support import ROUTES

CASES = sorted(Path(__file__).with_name("cases").glob("*.sim"))
PAIRS = sorted(Path(__file__).with_name("pairs").glob("*.sim"))
ATOMICS = sorted(Path(__file__).with_name("atomics").glob("*.sim"))
SCHEDULES = sorted(Path(__file__).with_name("schedules").glob("*.sim"))
MODERN = sorted(Path(__file__).with_name("modern").glob("*.sim"))


@pytest.mark.parametrize(("engine", "threads"), [("compiled", 1), ("compiled", 2), ("interpreter", 1)])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_verdict_the_lines_and_the_results_are_right(case, engine, threads):
    assert_right(case, engine=engine, threads=threads)


@pytest.mark.parametrize("case", PAIRS, ids=lambda case: case.stem)
def test_neither_of_two_independent_bugs_hides_the_other(case, engine):
    assert_right(case, engine=engine)


@pytest.mark.parametrize("case", ATOMICS, ids=lambda case: case.stem)
def test_the_default_order_finds_the_races_that_an_atomic_could_hide(case, engine):
    assert_right(case, engine=engine)


@pytest.mark.parametrize(("engine", "schedules"), [("compiled", 100), ("interpreter", 6)])
@pytest.mark.parametrize("case", SCHEDULES, ids=lambda case: case.stem)
def test_other_orders_show_the_bugs_that_depend_on_order(case, engine, schedules):
    assert_right(case, engine=engine, schedules=schedules)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("case", MODERN, ids=lambda case: case.stem)
def test_kernels_in_opencl_c_3_get_the_right_verdict(case, route):
    assert_right(case, build_options="-cl-std=CL3.0", **route)
