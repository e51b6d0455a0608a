import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

HOST = """
import numpy as np
import pyopencl as cl

queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
program = cl.Program(queue.context, '''
kernel void fill(global int *v, int stride) { v[get_global_id(0) * stride] = get_global_id(0); }
kernel void vote(global int *v, int stride) { v[0] = get_global_id(0); } // clscope: ignore
''').build()
kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}

def launch(stride, name="fill"):
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 16)
    kernels[name](queue, (4,), (4,), buffer, np.int32(stride))
    return buffer
"""
TESTS = """
import pytest
from conftest import cl, launch, np, queue

def test_clean():
    cl.enqueue_copy(queue, result := np.zeros(4, np.int32), launch(1))
    assert result.tolist() == [0, 1, 2, 3]
def test_race(): launch(0)
def test_silenced(): launch(0, "vote")
def test_same_race_again(): launch(0)
def test_wrong_as_well(): launch(2); assert 1 == 2
def test_skips_afterwards(): launch(2); pytest.skip()
@pytest.mark.xfail(strict=True)
def test_known_bug(): launch(0)
@pytest.fixture
def untidy(): yield; launch(0)
def test_teardown(untidy): pass
"""


def run_pytest(folder, tests, *words, host=HOST, **variables):
    (folder / "conftest.py").write_text(host)
    (folder / "test_host.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "--clscope", "-p", "no:hypothesispytest", *words]
    environment = {**os.environ, "PYOPENCL_NO_CACHE": "1", **variables}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_finding_fails_the_test_that_caused_it(tmp_path, workers):
    done = run_pytest(tmp_path, TESTS, "-n", workers, "--junitxml=junit.xml", CLSCOPE_REPORT="report.json")
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert {case.get("name"): [child.tag for child in case] for case in cases} == {
        "test_clean": [],
        "test_race": ["failure"],
        "test_silenced": [],
        "test_same_race_again": ["failure"],
        "test_wrong_as_well": ["failure"],
        "test_skips_afterwards": ["failure"],
        "test_known_bug": ["skipped"],
        "test_teardown": ["error"],
    }
    assert done.returncode == 1
    assert "Captured clscope call" in done.stdout
    assert "^^^^ written by local id (0)" in done.stdout
    assert "clscope: 8 launches checked: 2 findings (" in done.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert {finding["check"]: finding["count"] for finding in report["findings"]} == {"races": 12, "mem": 4}
    assert len(report["silenced"]) == 1


def test_a_finding_outside_any_test_fails_the_session(tmp_path):
    done = run_pytest(tmp_path, "def test_innocent(): pass", host=HOST + "launch(0)")
    assert done.returncode == 1
    assert "1 passed" in done.stdout
    assert "error[races]" in done.stdout.partition("outside any test")[2]


def test_a_suite_that_never_uses_the_device_is_told_so(tmp_path):
    done = run_pytest(tmp_path, "def test_nothing(): pass", host="")
    assert (done.returncode, "NOTHING WAS CHECKED" in done.stdout) == (0, True)


def test_a_bad_setting_is_a_usage_error(tmp_path):
    done = run_pytest(tmp_path, "", host="", CLSCOPE_SUPPRESSIONS="missing.toml")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "cannot read the suppressions file missing.toml" in done.stderr
