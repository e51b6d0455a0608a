"""`clscope kernel` as a user meets it: statuses, summaries, logs, the terminal and Ctrl-C."""

import json
import os
import pty
import signal
import subprocess

import pytest

from tests.support import CLSCOPE, cli

SOURCE = """\
kernel void clean(global int *v) { v[get_global_id(0)] = 7; }
kernel void racy(global int *v) { v[0] = get_global_id(0); }
kernel void wild(global int *v) { v[get_global_id(0) + 1] = 1; }
kernel void endless(global int *v) {
  while (v[0] == 0) {}
}
"""


@pytest.fixture
def kernel(tmp_path):
    """Run `clscope kernel` in a folder that has a launch file for each kernel."""
    (tmp_path / "k.cl").write_text(SOURCE)
    for name in ("clean", "racy", "wild", "endless"):
        (tmp_path / f"{name}.sim").write_text(f"k.cl {name} 2 1 1 1 1 1 <size=8 fill=0 dump>\n")
    return lambda words, **keywords: cli("kernel", *words.split(), cwd=tmp_path, **keywords)


@pytest.mark.parametrize(
    ("words", "status", "last_line"),
    [
        ("clean.sim", 0, "1 launch checked: no findings"),
        ("racy.sim wild.sim racy.sim clean.sim", 1, "4 launches checked: 2 findings (races: 1, mem: 1)"),
        ("--error-exitcode 9 racy.sim", 9, "1 launch checked: 1 finding (races)"),
        ("--check none racy.sim wild.sim", 0, "2 launches run, with no checks"),
        ("--kernel w*,x racy.sim wild.sim", 1, "1 launch checked, 1 left out by --kernel: 1 finding (mem)"),
        ("--kernel other racy.sim", 0, "warning: NOTHING WAS CHECKED: --kernel matched no kernel that ran."),
        (
            "--max-errors 1 racy.sim wild.sim",
            1,
            "2 launches checked: 2 findings (races: 1, past --max-errors: 1)",
        ),
        ("--quick clean.sim", 0, "1 launch checked (first and last groups only): no findings"),
        ("--timeout 0.05 endless.sim clean.sim", 1, "2 launches checked: 1 finding (timeout)"),
        ("no.sim clean.sim", 2, "1 launch checked: no findings; 1 error kept it from checking everything"),
        (
            "--report no/r.json clean.sim",
            2,
            "error: cannot write the report no/r.json: No such file or directory",
        ),
        ("--chek mem clean.sim", 2, "error: unrecognized arguments: --chek (see `clscope kernel --help`)"),
    ],
)
def test_the_status_and_the_last_line_say_what_happened(kernel, words, status, last_line):
    done = kernel(words)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (status, f"clscope: {last_line}")


def test_dumps_go_to_standard_output_and_a_quiet_clean_run_says_nothing_else(kernel):
    done = kernel("--quiet clean.sim")
    assert (done.stdout, done.stderr) == ("\nArgument 'v': 8 bytes\n  v[0] = 7\n  v[1] = 7\n\n", "")


def test_a_syntax_error_is_shown_with_its_file_and_line(kernel, tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE.replace("= 1;", "= one;"))
    done = kernel("clean.sim")
    assert done.returncode == 2
    assert "\nk.cl:3:61: error: use of undeclared identifier 'one'" in done.stderr


def test_the_log_is_appended_to_and_the_summary_points_at_it(kernel, tmp_path):
    kernel("--log out.log racy.sim")
    done = kernel("wild.sim", env={"OCLGRIND_LOG": "out.log"})
    assert done.stderr == "clscope: 1 launch checked: 1 finding (mem); see out.log\n"
    log = (tmp_path / "out.log").read_text()
    assert log.index("error[races]") < log.index("error[mem]")


def test_a_full_disk_loses_no_finding_and_is_named(kernel, tmp_path):
    (tmp_path / "full.json").symlink_to("/dev/full")
    done = kernel("--log /dev/full --report full.json --report r.json racy.sim")
    assert done.returncode == 2
    assert "error[races]" in done.stderr
    assert "full.json: No space left on device" in done.stderr
    assert len(json.loads((tmp_path / "r.json").read_text())["findings"]) == 1


def test_one_run_writes_every_format(kernel, tmp_path):
    kernel("--report r.json --report r.sarif --report R.HTML wild.sim")
    for name in ("r.json", "r.sarif", "R.HTML"):
        assert "is written by work-item 1, past the end" in (tmp_path / name).read_text()


def test_a_slow_launch_shows_progress_and_ctrl_c_shows_where_it_was(kernel, tmp_path):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    command = [*CLSCOPE, "kernel", "--threads", "1", "--timeout", "60", "--report", "r.json", "endless.sim"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"kernel `endless`, launch 1: group 2 of 2" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"1 launch checked" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 130
    assert b"\r\x1b[K\x1b[1;31merror[timeout]" in shown
    (finding,) = json.loads((tmp_path / "r.json").read_text())["findings"]
    assert (finding["kind"], finding["locations"][0]["line"]) == ("interrupted", 5)


@pytest.mark.parametrize(
    ("words", "advice"),
    [(["kernle"], "Did you mean `kernel`?"), (["a b.sim"], "Did you mean `clscope kernel 'a b.sim'`?")],
)
def test_a_wrong_command_gets_a_suggestion(words, advice):
    done = cli(*words)
    assert done.returncode == 2
    assert advice in done.stderr


@pytest.mark.parametrize("command", ["run", "kernel", "trace", "harden"])
def test_every_command_tells_the_version(command):
    assert cli(command, "--version").stdout == cli("--version").stdout != ""


def test_exported_plugins_are_found_from_any_folder(tmp_path):
    exports = cli("env", "--plugins", "mine.py:installed", cwd=tmp_path).stdout
    assert f"CLSCOPE_PLUGINS={tmp_path}/mine.py:installed" in exports


def test_a_program_in_the_working_directory_gets_a_hint(tmp_path):
    (tmp_path / "app").touch()
    assert "is named `./app`" in cli("run", "app", cwd=tmp_path).stderr
