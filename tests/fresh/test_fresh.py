"""Scores both engines on the cases here."""

import json
import sys
from pathlib import Path

import pytest

from tests.corpus.scoring import assert_right, labels
from tests.support import cli

CASES = Path(__file__).with_name("cases")


def each(pattern):
    return pytest.mark.parametrize("case", sorted(CASES.glob(pattern)), ids=lambda case: case.stem)


@each("*.sim")
def test_a_launch_gets_its_verdict_and_its_results(case, engine):
    assert_right(case, engine=engine, threads=2)


@each("[!_]*.py")
def test_a_host_program_gets_its_verdict(case, tmp_path):
    assert_host_is_right(case, "compiled", tmp_path)


@each("image_*.py")
def test_the_interpreter_gives_a_host_program_with_images_its_verdict(case, tmp_path):
    assert_host_is_right(case, "interpreter", tmp_path)


def assert_host_is_right(case, engine, tmp_path):
    pytest.importorskip("pyopencl")
    report, kernel_labels, host_labels = tmp_path / "r.json", labels(case.with_suffix(".cl")), labels(case)
    expected = {*kernel_labels.values(), *host_labels.values()}
    # pyopencl itself probes the device with a query that fails, so `api` is on only where it is the subject.
    checks = "all,overflow,uniform-writes" + ",api" * ("api" in expected)
    options = "--check", checks, "--engine", engine, "--report", report
    done = cli("run", *options, sys.executable, "-B", case, env={"PYOPENCL_NO_CACHE": "1"})
    written = json.loads(report.read_text())
    assert {finding["check"] for finding in written["findings"]} == expected, done.stderr
    assert (written["program_status"], done.returncode) == (0, bool(expected)), done.stderr
    places = [at for finding in written["findings"] for at in finding["locations"]]
    marked = [at["line"] in (host_labels if at["file"].endswith(".py") else kernel_labels) for at in places]
    assert any(marked) == bool(expected), done.stderr
