"""Captures that the Intercept Layer itself wrote. `intercept_layer/host.c` is the program."""

import io
import shutil
from pathlib import Path

import pytest

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._session.session import Session
from clscope._tools.launchfile.running import run_file

CAPTURES = Path(__file__).with_name("intercept_layer")


def replay(folder, engine="compiled"):
    """Return each argument's verdict, what was printed besides, and the findings."""
    session, output = Session(Settings(engine=engine), text := io.StringIO()), io.BytesIO()
    run_file(str(folder), session.device, output)
    verdicts = [line.partition(": ")[2] for line in output.getvalue().decode().splitlines()]
    return verdicts, text.getvalue(), session.reporter.summary().findings


def same(*sizes):
    return [f"{size} bytes, the same as on the captured device" for size in sizes]


@pytest.mark.parametrize(
    ("case", "expected", "notice"),
    [
        ("spirv", same(16, 16, 16), ""),
        ("linked", same(16, 16, 16), ""),
        ("buffer_then_null_handle", same(16, 16), ""),
        ("buffer_then_null", same(16, 16), "it is taken to be NULL"),
        ("null_then_buffer", same(16, 16, 16), "it is taken to be the buffer"),
        ("svm_offset", same(16, 32), "argument 2 (`bias`) is taken to be NULL"),
        ("images", [*same(128), "not compared, as the capture has no result for it"], ""),
    ],
)
def test_a_capture_replays_with_the_devices_results(case, expected, notice):
    verdicts, text, findings = replay(CAPTURES / case)
    assert (verdicts, list(findings)) == (expected, [])
    assert notice in text if notice else not text


def test_an_empty_source_does_not_hide_the_spirv(tmp_path):
    folder = shutil.copytree(CAPTURES / "spirv", tmp_path / "spirv")
    shutil.copy(CAPTURES / "binary" / "kernel.cl", folder)
    assert replay(folder)[0] == same(16, 16, 16)


def test_a_binary_that_only_its_device_can_run_is_refused_with_advice():
    with pytest.raises(
        UserError, match=r"DeviceBinary0\.bin: the capture has no source.*RejectProgramBinaries"
    ):
        replay(CAPTURES / "binary")


@pytest.mark.parametrize("engine", ["compiled", "interpreter"])
@pytest.mark.parametrize(("shift", "faulty"), [(-4, True), (-3, False), (1, False), (2, True)])
def test_an_svm_pointer_reaches_just_its_whole_allocation(tmp_path, engine, shift, faulty):
    folder = shutil.copytree(CAPTURES / "svm_offset", tmp_path / "svm")
    (folder / "buildOptions.txt").write_text(f"-DSHIFT={shift}")
    assert [finding.check for finding in replay(folder, engine)[2]] == ["mem"] * faulty
