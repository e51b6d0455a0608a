"""Controls that change what the driver does, or what the program is told."""

import re
from itertools import pairwise

import pytest


def test_queries_get_the_answers_that_are_set(usual):
    answers = {
        "PlatformName": "Elsewhere",
        "PlatformVendor": "Somebody",
        "PlatformVersion": "OpenCL 2.1 pretend",
        "DeviceName": "Größe 9000",
        "DeviceVendor": "Nobody",
        "DeviceVersion": "OpenCL 2.0 pretend",
        "DeviceCVersion": "OpenCL C 1.1",
        "DeviceExtensions": "cl_khr_nothing",
        "DriverVersion": "0.1",
        "DeviceType": "4",
        "DeviceMaxComputeUnits": "77",
    }
    assert answers.items() <= usual(**answers).facts.items()


def test_devices_can_be_hidden(usual):
    assert usual(DeviceTypeFilter=4).output == "no device\n"


def test_queues_can_be_made_in_order(usual):
    assert usual(InOrderQueue=1, FlushAfterEnqueue=1).facts["queue"] == "0"


def test_each_command_can_be_finished_before_the_next(usual):
    traced = usual(FinishAfterEnqueue=1, DevicePerformanceTimelineLogging=1)
    stamps = [list(map(int, re.findall(r"(\d+) ns", line))) for line in traced.lines("Device Timeline")]
    assert len(stamps) == 7
    assert all(earlier[3] <= later[0] for earlier, later in pairwise(stamps))
    assert "*** WARNING *** FinishAfterEnqueue Enabled!" in traced.log


def test_commands_can_be_skipped(usual):
    traced = usual("-l", NullEnqueue=1)
    assert (traced.facts["data"], traced.facts["group"]) == ("0 1 2 3 4 5 6 7", "-1")
    assert "No cl_event leaks detected." in traced.log


def test_the_program_can_be_ended_at_an_enqueue(usual):
    traced = usual("-c", ExitOnEnqueueCount=2)
    assert (traced.status, "data" in traced.facts) == (0, False)
    assert len(traced.lines("<<<< clEnqueue")) == 2


@pytest.mark.parametrize(("side", "group"), [(4, "4"), (3, "8")])
def test_local_sizes_are_discarded_and_supplied_if_they_divide(usual, side, group):
    traced = usual(NullLocalWorkSize=1, NullLocalWorkSizeX=side, NullLocalWorkSizeY=2, NullLocalWorkSizeZ=1)
    assert traced.facts["group"] == group
    assert traced.facts["pixels"] == "12 11 10 10 16 15 14 14"
