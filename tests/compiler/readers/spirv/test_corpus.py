"""The corpus gets the same verdicts, lines and results by way of SPIR-V."""

import pytest

from tests.corpus.scoring import assert_right
from tests.corpus.test_corpus import CASES
from tests.support import needs


@needs("clang-15", "llvm-spirv-15")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_case_is_right_via_spirv(case):
    assert_right(case, engine="interpreter", via_spirv=True)
