"""The choice between a kernel's gangs and its scalar code, from given running times."""

import pytest

from clscope._engines.compiled.paces import Paces
from clscope._engines.compiled.runtime.gang_structs import RunningTimes

SECOND = 10**9


def paces_after(unoptimised=100, **times):
    paces = Paces()
    paces.unoptimised = unoptimised
    for name, value in times.items():
        setattr(RunningTimes.from_address(paces.address), name, value)
    return paces


@pytest.mark.parametrize(("gang_pace", "seconds"), [(5, 0), (50, 1)])
def test_only_the_time_of_gangs_that_gain_little_counts_towards_optimising(gang_pace, seconds):
    assert paces_after(gang_nanoseconds=SECOND, gang_items=SECOND // gang_pace).seconds_to_gain() == seconds


def test_the_items_to_come_are_expected_to_take_as_long_as_those_so_far():
    paces = paces_after(scalar_nanoseconds=SECOND, scalar_items=10, gang_nanoseconds=90, gang_items=90)
    assert (paces.seconds_to_gain(50), paces.seconds_to_gain(700)) == (1, 7)


@pytest.mark.parametrize(("gang_items", "favoured"), [(200, True), (50, False), (0, False)])
def test_the_faster_code_is_favoured(gang_items, favoured):
    times = {"scalar_nanoseconds": SECOND, "scalar_items": 100, "gang_nanoseconds": SECOND}
    assert paces_after(**times, gang_items=gang_items).favour_gangs() is favoured


def test_the_slower_code_is_tried_again_once_the_other_has_run_far_longer():
    slow_gangs = paces_after(
        scalar_nanoseconds=SECOND, scalar_items=SECOND, gang_nanoseconds=1000, gang_items=1
    )
    slow_scalar = paces_after(
        scalar_nanoseconds=1000, scalar_items=1, gang_nanoseconds=SECOND, gang_items=SECOND
    )
    assert (slow_gangs.favour_gangs(), slow_scalar.favour_gangs()) == (True, False)
