"""Scripts that were written for Oclgrind, run with the launchers on the PATH."""

import os
import shlex
import subprocess

import pytest

from tests.support import CLSCOPE, ROOT

CHECKS = ROOT / "examples" / "checks"


@pytest.fixture
def script(tmp_path):
    def script(text):
        command = f'eval "$({shlex.join(CLSCOPE)} env --oclgrind)"; {text}'
        environment = {**os.environ, "XDG_DATA_HOME": str(tmp_path / "my data"), "checks": str(CHECKS)}
        return subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )

    return script


def test_races_are_checked_only_when_asked_for_and_leave_the_status_alone(script):
    silent = script('oclgrind-kernel "$checks/races.sim"')
    assert (silent.returncode, silent.stderr) == (0, "")
    asked = script('OCLGRIND_DATA_RACES=1 oclgrind-kernel --num-threads 1 -g "$checks/races.sim"')
    assert (asked.returncode, asked.stderr[:12]) == (0, "error[races]")
    assert "Global Memory:" in asked.stdout


def test_the_log_is_empty_after_a_clean_run(script):
    done = script(
        'oclgrind-kernel --log a.log "$checks/mem.sim" && test -s a.log && '
        'oclgrind-kernel --log a.log "$checks/races.sim" && test ! -s a.log'
    )
    assert done.returncode == 0, done.stderr


def test_a_program_runs_on_the_device_and_keeps_its_status(script):
    host = "import pyopencl as cl; print(cl.get_platforms()[0].get_devices()[0].local_mem_size); exit(3)"
    done = script(f"oclgrind --local-mem-size 4096 --data-races {shlex.join([CLSCOPE[0], '-c', host])}")
    assert (done.returncode, done.stdout) == (3, "4096\n")


def test_the_log_is_overwritten_however_many_files_are_named(script, tmp_path):
    script('echo old > log; oclgrind-kernel --log log "$checks/races.sim" "$checks/races.sim"')
    assert (tmp_path / "log").read_text() == ""
