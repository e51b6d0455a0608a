"""What tests share: running a kernel from source, and running the command line."""

import io
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from clscope._base.settings import Settings, parse_checks
from clscope._device import building
from clscope._device.launch_builder import LaunchBuilder
from clscope._device.limits import limits_of
from clscope._device.program import LinkedProgram
from clscope._entry.python_api.arguments import BoundArguments, Local, Uninitialized
from clscope._entry.python_api.program import choose_range
from clscope._session.session import Session

__all__ = ["CLSCOPE", "ENGINES", "ROOT", "Local", "Ran", "Uninitialized", "build", "cli", "needs", "run"]

ROOT = Path(__file__).resolve().parent.parent
CLSCOPE = [sys.executable, "-m", "clscope"]
ENGINES = ("compiled", "interpreter")


class Ran(NamedTuple):
    """`text` is all that a user would see on standard error, and `output` what the kernel printed."""

    findings: tuple
    output: str
    failure: str | None
    text: str
    summary: object

    @property
    def checks(self):
        return {finding.check for finding in self.findings}

    @property
    def kinds(self):
        return sorted(finding.kind for finding in self.findings)

    @property
    def hazards(self):
        return sorted(hazard.kind for hazard in self.summary.hazards)


def build(source, name="test.cl", **settings):
    """Build source, less its indentation and first blank line."""
    built = building.build_source(textwrap.dedent(source).removeprefix("\n"), Settings(**settings), name)
    return LinkedProgram(built.module, built.digest, built.recipes)


def run(source, *arguments, size=1, local=None, kernel=None, checks="all", threads=1, svm=(), **settings):
    """Launch a kernel, from source or from a `LinkedProgram`, and leave its results in the arrays.

    Arguments are as for `clscope.Program.launch`, or a ready `Buffer`. Other keywords are `Settings`.
    """
    chosen = Settings(parse_checks(checks), threads=threads, **settings)
    program = source if isinstance(source, LinkedProgram) else build(source, **settings)
    signature = program.module.kernels[kernel or next(iter(program.module.kernels))]
    session = Session(chosen, text := io.StringIO())
    binding = BoundArguments(signature, arguments, session.device, svm)
    builder = LaunchBuilder(program, signature.name, limits_of(chosen))
    launch = builder.build(choose_range(builder, size, local), binding.arguments, binding.other_svm)
    outcome = session.device.run(launch)
    binding.download()
    session.close()
    summary = session.reporter.summary()
    assert not summary.errors, summary.errors[0]
    return Ran(
        summary.findings, outcome.output.decode(errors="replace"), outcome.failure, text.getvalue(), summary
    )


def cli(*words, cwd=None, env=None, input=None, timeout=120):
    """Run `clscope WORDS...` with `env` added to the environment, and return the finished process."""
    done = subprocess.run(
        [*CLSCOPE, *map(str, words)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=input or "",
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def needs(*programs):
    """Return a mark that skips a test where one of these programs is not installed."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


# The settings for each engine, and for going through SPIR-V.
ROUTES = ({}, {"engine": "interpreter"}, pytest.param({"via_spirv": True}, marks=needs("llvm-spirv-15")))
