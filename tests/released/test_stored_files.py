"""Files that a release wrote open whole, and have the effect that they had."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import clscope
from tests.released.comparing import losses
from tests.support import cli

HOST = Path(__file__).with_name("host.py")
FAULTY_CASES = ("cases/overrun.sim", "cases/race.sim", "cases/excused.sim")


def read_json(name):
    return json.loads(Path(name).read_text())


def verdicts(findings):
    return [(each["kernel"], each["kind"], each["locations"][0]["line"]) for each in findings]


@pytest.mark.parametrize("binaries", ["executable.bin", "object.bin library.bin"])
def test_program_binaries_run_and_their_findings_quote_the_source(release, binaries):
    done = cli("run", "--report", "now.json", "--", sys.executable, HOST, "run-binaries", *binaries.split())
    assert done.stdout == "[100, 103, 106, 109]\n", done.stderr
    findings = read_json("now.json")["findings"]
    assert verdicts(findings) == [("divide", "divide-by-zero", 4), ("overrun", "out-of-bounds", 5)]
    assert "= 1 / 0;" in findings[0]["locations"][0]["source"]


def test_a_capture_gives_the_drivers_results_and_remembers_what_was_never_written(release, engine):
    done = cli("kernel", "--engine", engine, "--report", "now.json", "capture")
    assert "Argument 'out': 16 bytes, the same as on" in done.stdout, done.stdout + done.stderr
    (finding,) = read_json("now.json")["findings"]
    assert (finding["check"], finding["locations"][0]["line"]) == ("uninit", 7)


def test_suppressions_silence_the_same_findings(release):
    done = cli("kernel", "--suppressions", "suppressions.toml", "--report", "now.json", *FAULTY_CASES)
    assert done.returncode == 0, done.stderr
    assert {each["kernel"]: each["reason"] for each in read_json("now.json")["silenced"]} == {
        "overrun": "the buffer is padded",
        "race": "one work-item in practice",
        "excused": "any winner will do",
    }


def test_a_batch_resumes_from_its_results_and_reports_their_findings(release):
    results = Path("results.jsonl").read_text()
    done = cli(
        "kernel", "cases", "--check", "mem,races", "--results", "results.jsonl", "--report", "now.json"
    )
    assert done.returncode == 2, "broken.cl's line still counts"
    assert Path("results.jsonl").read_text() == results, "no case runs again"
    stored = [finding for line in results.splitlines() for finding in json.loads(line)["findings"]]
    assert len(stored) == 2
    assert not losses(stored, read_json("now.json")["findings"])


def test_a_batchs_lines_keep_their_fields_and_their_hashes(release):
    done = cli("kernel", "--check", "mem,races", "--jobs", "1", "cases/twice.sim")
    stored = map(json.loads, Path("results.jsonl").read_text().splitlines())
    assert not losses(next(line for line in stored if "twice" in line["case"]), json.loads(done.stdout))


def test_reports_keep_their_fields_and_their_fingerprints(release):
    cli("kernel", *FAULTY_CASES, "--threads", 1, "--inst-counts", "--report=now.json", "--report=now.sarif")
    released, today = read_json("report.json"), read_json("now.json")
    assert today["format"] == released["format"]
    for part in ("findings", "silenced"):
        assert verdicts(today[part]) == verdicts(released[part])
    for report in (released, today):  # these are keyed by the names of operations, which are not promised
        for kernel in report["instruction_counts"]:
            kernel["instructions"].clear()
    assert not losses(released, today, same_values=False)
    fingerprints = json.loads(
        "[{" + "},{".join(Path("sarif-fingerprints.txt").read_text().splitlines()) + "}]"
    )
    results = read_json("now.sarif")["runs"][0]["results"]
    listed = fingerprints[: len(released["findings"])]  # the rest were silenced, and would be alerts
    assert not losses(listed, [each["partialFingerprints"] for each in results])


@pytest.mark.parametrize(("option", "header"), [("--reporting", "hardened"), ("--webcl", "hardened-webcl")])
def test_a_host_that_was_written_for_a_hardened_header_fits_todays_output(release, option, header):
    cli("harden", option, "scale.cl", "--json", "now.json")
    assert not losses(read_json(f"{header}.json"), read_json("now.json"))


def test_a_hardened_kernel_runs_clean_and_its_report_can_be_read(release):
    hardened = clscope.Hardened(Path("hardened.cl").read_text(), read_json("hardened.json"))
    values = np.arange(6, dtype=np.int32)
    report = np.zeros(hardened.report_bytes, np.uint8)
    arguments = hardened.arguments("scale", values, clscope.Local(12), 10, report=report)
    result = clscope.build(hardened.source).launch("scale", 3, 3, *arguments, check="mem")
    assert not result.findings, result
    assert values.tolist() == [0, 1, 2, 3, 10, 20]
    (access,) = hardened.bad_accesses(report)
    assert (access.line, access.kind, access.variable, access.offset) == (3, "out-of-bounds", "v", 24)


@pytest.mark.parametrize(
    "words", [["oclgrind-kernel", "cases/twice.sim"], ["oclgrind", "echo", "v[3] = 8"]], ids=lambda w: w[0]
)
def test_oclgrind_launchers_still_run(release, words):
    command = ["sh", f"launchers/{words[0]}", *words[1:]]
    done = subprocess.run(
        command, env={**os.environ, "PYTHON": sys.executable}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "v[3] = 8" in done.stdout
