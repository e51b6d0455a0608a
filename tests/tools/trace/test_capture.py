"""Capturing launches on PoCL, and replaying them on the checking device."""

import json
import shutil
import sys

import pytest

from clscope._tools.trace.headers import find_headers
from clscope._tools.trace.objects import TracedProgram
from tests.support import cli
from tests.tools.trace.conftest import HOSTS

CAPTURED = [sys.executable, HOSTS / "captured.py"]


def captures(dump):
    return sorted(path.name for path in dump.glob("Replay/*"))


def findings(report):
    return [
        (
            each["check"],
            each["kind"],
            each["count"],
            each["message"],
            [(at["line"], at["column"]) for at in each["locations"]],
        )
        for each in json.loads(report.read_text())["findings"]
    ]


def test_every_launch_replays_to_the_devices_results(usual, dump):
    device = usual(CaptureReplay=1).facts["DeviceName"]
    assert captures(dump) == ["Enqueue_1_scale", "Enqueue_2_scale", "Enqueue_3_mirror"]
    done = cli("kernel", dump / "Replay/Enqueue_2_scale", dump / "Replay/Enqueue_3_mirror")
    assert done.returncode == 0, done.stderr
    sizes = {"data": 32, "group": 4, "from": 32, "to": 32}
    assert done.stdout.splitlines() == [
        f"Argument '{a}': {n} bytes, the same as on {device}" for a, n in sizes.items()
    ]


@pytest.mark.parametrize(
    ("flags", "controls", "expected"),
    [
        (["--capture-kernel", "scale"], {"CaptureReplayNumKernelEnqueuesSkip": 1}, ["2_scale"]),
        ([], {"CaptureReplayUniqueKernels": 1}, ["1_scale", "3_mirror"]),
        ([], {"CaptureReplayMinEnqueue": 2, "CaptureReplayNumKernelEnqueuesCapture": 1}, ["2_scale"]),
        ([], {"CaptureReplayKernelName": "scale", "CaptureReplayMaxEnqueue": 1}, ["1_scale"]),
    ],
)
def test_launches_are_chosen(usual, dump, flags, controls, expected):
    usual(*flags, CaptureReplay=1, **controls)
    assert captures(dump) == [f"Enqueue_{each}" for each in expected]


def test_capturing_nothing_is_a_warning(trace, binaries):
    log = trace("--capture-enqueue", 0, binaries / "usual").log
    assert "warning: no launch was captured; usual launched mirror, scale, in enqueues up to 6" in log


@pytest.mark.parametrize(
    ("case", "check"), [("race", "races"), ("overlap", "races"), ("unwritten", "uninit")]
)
def test_a_capture_gives_the_finding_that_the_whole_program_gives(trace, home, dump, case, check):
    trace("--capture-enqueue", 0, *CAPTURED, case)
    assert cli("kernel", "--threads=1", "--report=replayed.json", *dump.glob("Replay/*")).returncode == 1
    cli("run", "--threads=1", "--report=whole.json", *CAPTURED, case)
    assert findings(home / "replayed.json") == findings(home / "whole.json")
    assert {finding[0] for finding in findings(home / "replayed.json")} == {check}


@pytest.mark.parametrize("case", ["headers", "linked", "shared", "stored pointers"])
def test_a_capture_holds_all_that_its_launch_needs(trace, home, dump, case):
    (home / "include/lib").mkdir(parents=True)
    (home / "include/lib/outer.h").write_text('#include "inner.h"\n#define OUTER (INNER + 1)\n')
    (home / "include/lib/inner.h").write_text("#define INNER 40\n")
    trace(*CAPTURED, case, CaptureReplay=1)
    shutil.rmtree(home / "include")
    done = cli("kernel", *dump.glob("Replay/*"))
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the same as on") == done.stdout.count("\n") > 0


def test_a_vendors_binary_is_refused_with_advice(trace, dump):
    assert "was not built from source" in trace("--capture-kernel", "shift", *CAPTURED, "binary").log
    done = cli("kernel", *dump.glob("Replay/*"))
    assert done.returncode == 2
    assert "CLI_RejectProgramBinaries=1" in done.stderr


def test_a_refused_launch_does_not_use_up_the_capture(trace, dump):
    script = """
import pyopencl as cl
queue = cl.CommandQueue(context := cl.create_some_context(False))
kernel = cl.Program(context, "kernel void k(int n) {}").build().k
try:
    cl.enqueue_nd_range_kernel(queue, kernel, (4,), None)
except cl.Error:
    kernel.set_arg(0, bytes(4))
cl.enqueue_nd_range_kernel(queue, kernel, (4,), None).wait()
"""
    log = trace("--capture-kernel", "k", sys.executable, "-c", script).log
    assert "(enqueue 0) was refused with CL_INVALID_KERNEL_ARGS" in log
    assert "argument 0 (`n`) never set" in cli("kernel", dump / "Replay/Enqueue_0_k").stderr
    assert cli("kernel", dump / "Replay/Enqueue_1_k").returncode == 0


def test_a_header_that_an_option_includes_is_captured(tmp_path):
    (tmp_path / "first.h").write_text("#define N 1\n")
    program = TracedProgram("program", 0, "", options=b"-DA -include first.h")
    assert find_headers(program, str(tmp_path)) == {b"first.h": b"#define N 1\n"}
