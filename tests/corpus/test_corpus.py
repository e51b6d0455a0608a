from pathlib import Path

import pytest

from tests.corpus.scoring import assert_right

CASES = sorted(Path(__file__).with_name("cases").glob("*.sim"))
PAIRS = sorted(Path(__file__).with_name("pairs").glob("*.sim"))


@pytest.mark.parametrize(("engine", "threads"), [("compiled", 1), ("compiled", 2), ("interpreter", 1)])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_verdict_the_lines_and_the_results_are_right(case, engine, threads):
    assert_right(case, engine=engine, threads=threads)


@pytest.mark.parametrize("case", PAIRS, ids=lambda case: case.stem)
def test_neither_of_two_independent_bugs_hides_the_other(case, engine):
    assert_right(case, engine=engine)
