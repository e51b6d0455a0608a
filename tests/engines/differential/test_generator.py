"""The generator reaches what it claims to, and shrinking keeps a failure while it removes the rest."""

from random import Random

import pytest

from tests.engines.differential.generator import kernels
from tests.engines.differential.generator.kernels import write_case
from tests.engines.differential.running import Trial
from tests.engines.differential.shrinking import check_or_shrink, shrink


def first_case(draw, wanted):
    cases = (write_case(draw(Random(seed))) for seed in range(1000))
    return next(filter(wanted, cases))


def test_launches_reach_three_dimensions_the_largest_group_and_many_groups():
    shapes = [kernels.correct(Random(seed)).shape for seed in range(500)]
    assert any(min(shape.local_size) > 1 for shape in shapes)
    assert any(min(shape.groups) > 1 for shape in shapes)
    assert max(shape.group_size for shape in shapes) == 256
    assert max(shape.group_count for shape in shapes) >= 64


def test_every_form_is_used(monkeypatch):
    unused = {form.write for form in kernels.FORMS}

    def noting(form):
        return form._replace(write=lambda *arguments: unused.discard(form.write) or form.write(*arguments))

    monkeypatch.setattr(kernels, "FORMS", [noting(form) for form in kernels.FORMS])
    for seed in range(150):
        write_case(kernels.in_opencl_3(kernels.faulty(Random(seed))))
    assert not unused


def test_a_failure_is_reported_with_a_small_kernel_and_launch():
    def check(case):
        assert not ("write_imageui" in case.source and case.shape.group_size >= 3)

    large = first_case(kernels.faulty, lambda case: "canvas" in case.source and case.shape.group_size > 16)
    with pytest.raises(AssertionError) as raised:
        check_or_shrink(large.recipe, check)
    (note,) = raised.value.__notes__
    assert "write_imageui" in note
    assert "groups=(1, 1, 1)" in note
    assert len(note.splitlines()) <= 14 < len(large.source.splitlines())


def test_shrinking_does_not_drift_to_another_failure():
    def check(case):
        if case.shape.items < 4:
            raise ValueError("another failure")
        raise AssertionError(case.shape.items)

    large = first_case(kernels.correct, lambda case: case.shape.items > 64 and case.shape.dimensions == 1)
    with pytest.raises(AssertionError, match=r"^4\n"):
        check_or_shrink(large.recipe, check)


def test_a_correct_kernel_stays_correct_as_it_shrinks():
    def uses_the_tile(case):
        return case.source.count("&tile[") >= 2 and case.shape.group_size > 1

    case = shrink(first_case(kernels.correct, uses_the_tile), uses_the_tile)
    verdict = Trial(case, {"mem", "races", "uninit", "divergence"}).interpreted()
    assert (verdict.races, verdict.faults) == (set(), {})
