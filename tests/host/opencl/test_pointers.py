"""A C host's misuse of mapped pointers and of reads' targets, with and without a sanitizer."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support import cli, needs

pytestmark = needs("cc")

SOURCE = Path(__file__).with_name("pointers.c")
# For each case, its wrong line and the kind of finding.
CASES = {
    marked[1]: (number, marked[2])
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (marked := re.search(r"; /\* ([\w-]+): ([\w-]+) \*/", line))
}
NO_WATCHPOINTS = "this system gives no hardware watchpoints"
# How each sanitizer's host is compiled and started, and the cases that it reports at their lines.
SANITIZERS = {
    "address": (["cc", "-fsanitize=address"], [], ["early-read", "just-past"]),
    "memory": (["clang-15", "-fsanitize=memory"], [], ["early-read", "unwritten"]),
    "valgrind": (["cc"], ["valgrind", "-q", "--error-exitcode=1"], ["early-read", "unwritten"]),
}


def compiled(folder, *compiler):
    subprocess.run([*compiler, "-gdwarf-4", SOURCE, "-o", folder / "host", "-lOpenCL"], check=True)
    return folder / "host"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("pointers"), "cc")


@pytest.mark.parametrize("case", CASES)
def test_each_misuse_is_one_finding_at_its_line_and_the_program_goes_on(case, host, tmp_path):
    done = cli("run", "--strict", "--error-exitcode", "9", "--report", tmp_path / "r.json", host, case)
    assert done.stdout == {"early-read": "poison\n", "unwritten": "not zero\n"}.get(case, "")
    if case == "early-read" and NO_WATCHPOINTS in done.stderr:
        return
    (finding,) = json.loads((tmp_path / "r.json").read_text())["findings"]
    line, kind = CASES[case]
    assert (done.returncode, finding["kind"], finding["count"]) == (9, kind, 1)
    if case != "unwritten" and not (case == "just-past" and NO_WATCHPOINTS in done.stderr):
        assert finding["locations"][0]["line"] == line


@pytest.mark.parametrize("case", ["stale", "written", "early-read", "unwritten"])
def test_with_no_checks_nothing_is_poisoned_or_protected(case, host):
    done = cli("run", "--check", "none", host, case)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_host_keeps_its_own_fault_handler_and_its_crashes(host):
    assert cli("run", "--strict", host, "correct").returncode == 0
    assert cli("run", host, "crash").returncode == 128 + signal.SIGSEGV


@needs("addr2line", "clang-15", "valgrind")
@pytest.mark.parametrize("sanitizer", SANITIZERS)
def test_a_sanitizer_passes_a_correct_host_and_sees_what_clscope_knows(sanitizer, tmp_path):
    compiler, launcher, cases = SANITIZERS[sanitizer]
    command = [*launcher, compiled(tmp_path, *compiler)]
    variables = {"ASAN_OPTIONS": "detect_leaks=0", "NO_FAULT": "1"}
    variables["MSAN_SYMBOLIZER_PATH"] = shutil.which("addr2line")
    done = cli("run", "--strict", *command, "correct", env=variables)
    assert done.returncode == 0, done.stderr
    for case in cases:
        done = cli("run", "--error-exitcode", "0", *command, case, env=variables)
        assert done.returncode, done.stderr
        assert re.search(rf"main.*pointers\.c:{CASES[case][0]}\b", done.stderr), done.stderr
