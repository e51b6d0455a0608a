"""Runs hosts on PoCL under `clscope trace`, in a folder that is also their home."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import ROOT, cli

HOSTS = Path(__file__).with_name("hosts")
POCL = Path("/etc/OpenCL/vendors/pocl.icd")


class Traced(NamedTuple):
    status: int
    output: str
    log: str

    @property
    def facts(self):
        """The host's lines of the form `label: value`."""
        return dict(line.split(": ", 1) for line in self.output.splitlines())

    def lines(self, start):
        return [line for line in self.log.splitlines() if line.startswith(start)]


@pytest.fixture(scope="session")
def binaries(tmp_path_factory):
    if not POCL.exists() or not shutil.which("cc"):
        pytest.skip("needs PoCL and cc")
    folder = tmp_path_factory.mktemp("hosts")
    for name in ("usual", "odd"):
        subprocess.run(
            ["cc", "-g", HOSTS / f"{name}.c", "-o", folder / name, "-lOpenCL", "-pthread"], check=True
        )
    return folder


@pytest.fixture
def home(binaries, tmp_path, monkeypatch):
    shutil.copy(HOSTS / "kernels.cl", tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("CLI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(POCL))
    monkeypatch.setenv("POCL_CACHE_DIR", str(ROOT / ".pytest_cache" / "pocl"))
    monkeypatch.setenv("PYOPENCL_NO_CACHE", "1")
    return tmp_path


@pytest.fixture
def dump(home):
    return home / "dump"


@pytest.fixture
def trace(dump):
    """Return a function that takes the words of a command line, and controls as keywords."""

    def run(*words, **controls):
        variables = {f"CLI_{name}": str(value) for name, value in {"DumpDir": dump, **controls}.items()}
        done = cli("trace", *words, env=variables)
        assert "clscope: error" not in done.stderr
        assert "warning: in tracing" not in done.stderr
        return Traced(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(params=["c", "pyopencl"])
def usual(request, binaries, trace):
    """Like `trace`, for the usual host in each language. `extra` is the host's argument."""
    host = [binaries / "usual"] if request.param == "c" else [sys.executable, HOSTS / "usual.py"]
    return lambda *flags, extra="", **controls: trace(*flags, "--", *host, extra, **controls)


@pytest.fixture
def odd(binaries, trace):
    return lambda which, *flags, **controls: trace(*flags, "--", binaries / "odd", which, **controls)
