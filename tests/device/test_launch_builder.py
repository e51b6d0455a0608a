"""Every way of launching a kernel accepts and refuses the same launches."""

import io

import numpy as np
import pytest

import clscope
from clscope._base.constants import Status
from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._device.launch import LocalMemory
from clscope._device.launch_builder import LaunchBuilder, LaunchRefused
from clscope._device.limits import limits_of
from clscope._session.session import Session
from clscope._tools.launchfile.running import run_file
from tests.support import build

LIMITS = limits_of(Settings(max_wgsize=64, local_mem_size=100))
EMPTY = "kernel void k() {}"
FIXED = "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void k() {}"


@pytest.mark.parametrize(
    ("source", "size", "group"),
    [
        (EMPTY, (1024,), (64, 1, 1)),
        (EMPTY, (6, 100), (6, 10, 1)),
        (EMPTY, (67,), (1, 1, 1)),
        (FIXED, (8, 8), (4, 2, 1)),
    ],
)
def test_the_chosen_group_fits_the_kernel_and_the_device(source, size, group):
    assert LaunchBuilder(build(source), "k", LIMITS).choose_range(size).local_size == group


@pytest.mark.parametrize(
    ("source", "sizes", "status"),
    [
        (EMPTY, [(1, 1, 1, 1)], Status.INVALID_WORK_DIMENSION),
        (EMPTY, [(4, 0)], Status.INVALID_GLOBAL_WORK_SIZE),
        (EMPTY, [(1 << 41,)], Status.INVALID_GLOBAL_WORK_SIZE),
        (EMPTY, [(4,), (), (2**64 - 2,)], Status.INVALID_GLOBAL_OFFSET),
        (EMPTY, [(4,), (-2,)], Status.INVALID_WORK_GROUP_SIZE),
        (EMPTY, [(16, 16), (16, 16)], Status.INVALID_WORK_GROUP_SIZE),
        (EMPTY, [(128,), (128,)], Status.INVALID_WORK_ITEM_SIZE),
        (FIXED, [(8, 8), (2, 4)], Status.INVALID_WORK_GROUP_SIZE),
    ],
)
def test_a_bad_range_is_refused_with_its_error_code(source, sizes, status):
    with pytest.raises(LaunchRefused) as refusal:
        LaunchBuilder(build(source), "k", LIMITS).choose_range(*sizes)
    assert refusal.value.status is status


def test_declared_and_given_local_memory_count_together():
    builder = LaunchBuilder(build("kernel void k(local int *a) { local int b[10]; *a = *b; }"), "k", LIMITS)
    range = builder.choose_range([1])
    assert builder.build(range, [LocalMemory(60)]).arguments == (LocalMemory(60),)
    with pytest.raises(LaunchRefused, match="needs 101 bytes of local memory"):
        builder.build(range, [LocalMemory(61)])


@pytest.mark.parametrize("name", ["", "kernel.cl", "k.sim"], ids=["capture", "source", "launch file"])
def test_too_much_local_memory_is_refused_from_any_kind_of_file(tmp_path, name):
    (tmp_path / "kernel.cl").write_text("kernel void k() { local char tile[80000]; tile[0] = 1; }")
    (tmp_path / "kernelName.txt").write_text("k")
    (tmp_path / "worksizes.txt").write_text("1\n1\n0\n")
    (tmp_path / "k.sim").write_text(f"{tmp_path}/kernel.cl k 1 1 1 1 1 1")
    device = Session(Settings(), io.StringIO()).device
    with pytest.raises(UserError, match="`k` needs 80,000 bytes of local memory"):
        run_file(str(tmp_path / name), device, io.BytesIO())


def test_the_python_api_chooses_a_group_within_the_limit(monkeypatch):
    monkeypatch.setenv("CLSCOPE_MAX_WGSIZE", "64")
    size = np.zeros(1024, np.int32)
    program = clscope.build("kernel void k(global int *n) { n[get_global_id(0)] = get_local_size(0); }")
    program.launch("k", 1024, None, size)
    assert set(size) == {64}
