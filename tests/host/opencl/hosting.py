"""Runs a function as a host program of its own, with the names of `binding` in scope."""

import inspect
import json
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT, cli

_PREAMBLE = f"""\
import ctypes, os, signal, struct, sys, threading, time
sys.path.insert(0, {str(ROOT)!r})
from tests.host.opencl.binding import *
from tests.host.opencl.sharing import FINE, Sharing
"""


class Hosted(NamedTuple):
    status: int
    output: str
    text: str
    findings: list
    hazards: list

    @property
    def kinds(self):
        return [finding["kind"] for finding in self.findings]

    @property
    def hazard_kinds(self):
        return [hazard["kind"] for hazard in self.hazards]


def script(host, folder, *args):
    """Write the program, and return the command that runs it."""
    path = Path(folder, "host.py")
    source = textwrap.dedent(inspect.getsource(host)).removeprefix("@passes\n")
    path.write_text(f"{_PREAMBLE}{source}{host.__name__}(*{args!r})\n")
    return [sys.executable, str(path)]


def hosted(host, *args, options=(), status=None):
    """Run `host(*args)` under `clscope run`. Unless `status` says otherwise, it must run to its end."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        done = cli("run", "--report", report, "--error-exitcode", "9", *options, *script(host, folder, *args))
        reported = json.loads(report.read_text())
    findings = reported["findings"]
    assert done.returncode == (status or (9 if findings else 0)), done.stderr
    return Hosted(done.returncode, done.stdout, done.stderr, findings, reported["hazards"])


def passes(host):
    """Turn a host program into a test that its assertions hold, and that nothing is found."""

    def test():
        ran = hosted(host)
        assert not ran.findings, ran.text

    return test
