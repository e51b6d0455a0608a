"""What each launcher shows to an ICD loader that, like Khronos's, takes only a folder."""

import os
import shlex
import subprocess
import sys

import pytest

from clscope._host.shim.library import library_path
from tests.support import CLSCOPE, ROOT, cli

# The search of Khronos's loader. Its older releases put no slash between the folder and a file's name.
SEARCH = """
import os
folder = os.environ["OCL_ICD_VENDORS"]
drivers = [open(folder + name).read().strip() for name in os.listdir(folder) if name.endswith(".icd")]
print("drivers:", *drivers, *os.environ.get("OCL_ICD_FILENAMES", "").split(), "end")
def test_nothing(): pass
"""
LAUNCHERS = {
    "run": "{clscope} run {python} search.py",
    "oclgrind": "{clscope} oclgrind {python} search.py",
    "env": 'eval "$({clscope} env)"; {python} search.py',
    "trace": "{clscope} run {clscope} trace {python} search.py",
    "pytest": "{python} -m pytest --clscope -s search.py",
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_clscope_is_the_only_driver_that_the_loader_finds(launcher, tmp_path):
    (tmp_path / "search.py").write_text(SEARCH)
    command = LAUNCHERS[launcher].format(clscope=shlex.join(CLSCOPE), python=shlex.quote(sys.executable))
    inherited = {**os.environ, "OCL_ICD_FILENAMES": "libvendor.so"}
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=inherited, capture_output=True, text=True)
    assert f"drivers: {library_path()} end" in done.stdout, done.stderr


def test_with_no_cache_the_folder_is_temporary(tmp_path):
    variables = {"CLSCOPE_CACHE_DIR": os.devnull, "TMPDIR": str(tmp_path)}
    assert library_path() in cli("run", sys.executable, "-c", SEARCH, env=variables).stdout
    assert not list(tmp_path.iterdir())


def test_large_transfers_work_where_the_system_gives_the_wrong_peer(tmp_path):
    """Under gVisor, SO_PEERCRED describes the process that asks."""
    device = """
import os, sys
from clscope._entry.cli.main import main
from clscope._host.shim import server
server._peer = lambda connection: (os.getpid(), os.geteuid())
sys.exit(main(sys.argv[1:]))
"""
    host = """
from tests.host.opencl.binding import Scene, ints
s, values = Scene(), list(range(50_000))
assert s.read(s.buffer(ints(*values)), len(values)) == values
"""
    command = [sys.executable, "-c", device, "run", sys.executable, "-c", host]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
