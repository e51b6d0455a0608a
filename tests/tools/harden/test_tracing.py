"""`clscope trace --harden` on an unmodified program, on PoCL."""

import json
import sys
from pathlib import Path

import pytest

from clscope._tools.trace.hardening_programs import _sorted_options
from tests.support import cli

VENDORS = Path("/etc/OpenCL/vendors")
pytestmark = pytest.mark.skipif(not (VENDORS / "pocl.icd").exists(), reason="PoCL is not installed")


def traced(job, *options):
    host = [sys.executable, "-W", "ignore", Path(__file__).with_name("host.py"), job]
    return cli("trace", "--harden", *options, "--", *host, env={"OCL_ICD_VENDORS": str(VENDORS)})


def test_a_bad_access_is_confined_and_reported_once(tmp_path):
    done = traced("stray", "--report", tmp_path / "out.json", "--device-timing")
    assert (done.returncode, done.stdout) == (1, "[1, 2, 3, 4]\n[3, 4, 0, 0]\n[3, 4, 0, 0]\n")
    assert "error[mem]: `in[me + 2]` reads 4 bytes at offset 16 of `in`, which has 16 bytes" in done.stderr
    assert "3 |   tile[me] = in[me + STEP];" in done.stderr
    (finding,) = json.loads((tmp_path / "out.json").read_text())["findings"]
    assert (finding["kernel"], finding["count"], finding["locations"][0]["line"]) == ("shift", 4, 3)


def test_the_program_sees_its_own_source_and_arguments():
    done = traced("queries", "--leak-checking")
    assert (done.returncode, done.stdout) == (0, "3 True\nINVALID_ARG_INDEX\n[1, 2, 3, 4]\n")
    assert "1 launch checked: no findings" in done.stderr


def test_bounds_travel_between_linked_parts():
    done = traced("linked")
    assert done.stdout == "[2, 3, 4, 0]\n"
    assert "<source 2>:2" in done.stderr


def test_what_cannot_be_hardened_does_not_run():
    done = traced("refused")
    assert "<source>:1: error: the argument for `%s` must be a string literal" in done.stdout
    assert "INVALID_BINARY" in done.stdout
    assert "only source can be hardened" in done.stderr


def test_each_build_option_goes_to_the_hardener_or_to_the_driver():
    given = ' -D A=1 -D B="x y" -cl-nv-verbose -I "my dir" -UC -cl-std=CL1.1 -Werror -cl-fast-relaxed-math'
    assert [part.split() for part in _sorted_options(given, "/app")] == [
        [
            "-D",
            "A=1",
            "-D",
            '"B=x',
            'y"',
            "-I",
            '"/app/my',
            'dir"',
            "-U",
            "C",
            "-cl-std=CL1.1",
            "-cl-fast-relaxed-math",
            "-I",
            "/app",
        ],
        ["-w", "-cl-nv-verbose", "-cl-fast-relaxed-math"],
    ]


def test_an_svm_pointer_reaches_its_whole_allocation_and_undeclared_memory_is_refused():
    done = traced("shared_memory")
    assert done.stdout == "[5, 7, 0]\nINVALID_KERNEL_ARGS\n"
    assert "`links[-2].value` reads 8 bytes at offset -8 of `links`, which has 48 bytes" in done.stderr
    assert "CL_KERNEL_EXEC_INFO_SVM_PTRS lets it follow stored pointers" in done.stderr


def test_a_program_is_hardened_in_the_language_that_it_asks_for():
    done = traced("opencl_3")
    assert done.stdout == "[1, 2, 3, 4]\n"
    assert "updates 4 bytes at offset 36 of `out`" in done.stderr


def test_a_builds_callback_can_make_kernels():
    assert traced("callback").stdout == "7 3\n"
