"""Reading controls, the command line, and getting the layer into a program."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from clscope._base.errors import UserError
from clscope._host.shim.library import library_path
from clscope._tools.trace.controls import Controls, read_controls
from tests.support import cli


def test_every_control_is_in_a_test():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    assert [name for name in Controls._fields if not re.search(rf'\b{name}(=|":)', tests)] == []


def test_variables_win_over_the_file_however_it_is_saved(tmp_path):
    text = "; a\n# b\n// c\n\nCallLogging = 1\n\tDumpDir=a b \nReportInterval=5\nAppendBuildOptions=-DA=1"
    (file := tmp_path / "clintercept.conf").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    expected = Controls(CallLogging=True, DumpDir="a b", ReportInterval=7, AppendBuildOptions="-DA=1")
    assert read_controls({"CLI_ReportInterval": "7"}, [tmp_path / "none", file]) == (expected, [])


def test_what_has_no_effect_is_named(tmp_path):
    (file := tmp_path / "clintercept.conf").write_text("calllogging=1\nErrorLogging\n")
    controls, warnings = read_controls({"CLI_AubCapture": "1", "CLI_BuildLogging": "true"}, [file])
    assert controls == Controls()
    assert [warning.removeprefix(str(file)) for warning in warnings] == [
        ":2: `ErrorLogging` is ignored, as it is not of the form Name=value",
        ":1: the control calllogging is not supported and has no effect; did you mean CallLogging?",
        "CLI_AubCapture: the control AubCapture is not supported and has no effect",
        "CLI_BuildLogging: BuildLogging takes a decimal number, so `true` is read as 0",
    ]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_file_in_another_encoding_is_refused(tmp_path, encoding):
    (file := tmp_path / "clintercept.conf").write_text("CallLogging=1\n", encoding=encoding)
    with pytest.raises(UserError, match="not UTF-8"):
        read_controls({}, [file])


def test_the_file_in_the_home_folder_is_read(trace, home, binaries):
    (home / "clintercept.conf").write_text("DeviceName=From a file\nNoSuchThing=1\n")
    traced = trace(binaries / "usual")
    assert traced.facts["DeviceName"] == "From a file"
    assert "clintercept.conf:2: the control NoSuchThing is not supported" in traced.log


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-c"], "name a program"),
        (["--mdapi-ebs", "true"], "needs Intel's own tools"),
        (["--capture-enqueue", "-1", "true"], "takes an enqueue's number"),
        (["no-such-program"], "cannot run `no-such-program`"),
    ],
)
def test_a_bad_command_line_is_refused(words, message):
    done = cli("trace", *words)
    assert done.returncode == 2
    assert message in done.stderr


def test_the_controls_are_listed():
    assert [line.split()[0] for line in cli("trace", "--controls").stdout.splitlines()] == list(
        Controls._fields
    )


def test_a_program_that_makes_no_call_keeps_its_status_and_gets_a_warning(trace):
    traced = trace("-c", "sh", "-c", "exit 7")
    assert traced.status == 7
    assert "no OpenCL call of `sh` reached the tracer" in traced.log


def test_the_layer_works_without_the_launcher(home, binaries):
    variables = {"OPENCL_LAYERS": library_path("clscope-trace"), "CLI_CallLogging": "1"}
    done = subprocess.run(
        [binaries / "usual"], env=os.environ | variables, capture_output=True, text=True, timeout=60
    )
    assert done.stderr.endswith("<<<< clReleaseContext: [ ref count = 0 ] -> CL_SUCCESS\n")


def test_preloading_needs_no_layers(trace, binaries):
    traced = trace("-c", "--preload", "env", "-u", "OPENCL_LAYERS", binaries / "usual")
    assert len(traced.lines(">>>> clEnqueue")) == 7


def test_tracing_needs_neither_clang_nor_llvm(home, binaries):
    script = "import sys; sys.modules.update(llvmlite=None, ziglang=None); import clscope.__main__"
    command = [
        sys.executable,
        "-c",
        script,
        "trace",
        "-c",
        "-l",
        "--capture-kernel",
        "scale",
        binaries / "usual",
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "clscope: error" not in done.stderr
    assert (home / "CLIntercept_Dump/usual/Replay/Enqueue_1_scale/Post").is_dir()
