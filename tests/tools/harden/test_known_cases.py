"""The labelled cases, hardened: a bad access is gone, and a correct kernel's results are unchanged."""

import io
import re
import subprocess

import pytest

import clscope
from clscope._base.settings import Settings, parse_checks
from clscope._device import building
from clscope._session.session import Session
from clscope._tools.launchfile.running import run_file
from clscope._tools.launchfile.sim import read_sim
from tests.support import ROOT, needs

# The debugger's programs have bugs without labels.
CASES = sorted(set(ROOT.glob("tests/*/**/*.sim")) - set(ROOT.glob("tests/debugger/**/*.sim")))
# A kernel cannot tell how the host made its buffers.
THE_HOSTS_BUSINESS = {"read-only", "write-only"}


def labels(case):
    return set(re.findall(r"// expect: ([\w-]+)", case.with_suffix(".cl").read_text(encoding="utf-8")))


def options_of(case):
    return "-cl-std=CL3.0" if case.parent.name == "modern" else ""


def cases_where(is_wanted):
    chosen = [case for case in CASES if case.with_suffix(".cl").exists() and is_wanted(case)]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.stem)


def hardened_copy(case, folder):
    """Write the hardened kernel, and a launch file that also gives the sizes."""
    device = Session(Settings(build_options=options_of(case)), io.StringIO()).device
    plan = read_sim(
        str(case),
        device,
        lambda path: building.load(building.build_file(path, device.settings), device.settings, print),
    )
    program = case.with_suffix(".cl")
    hardened = clscope.harden(program.read_bytes(), name=str(program), options=options_of(case))
    sizes = hardened.arguments(plan.builder.signature.name, *plan.arguments)[len(plan.arguments) :]
    (folder / program.name).write_text(hardened.source, encoding="utf-8")
    added = "".join(f"\n<size=8 ulong> {size}" for size in sizes)
    (folder / case.name).write_text(case.read_text(encoding="utf-8") + added + "\n", encoding="utf-8")
    return folder / case.name


def outcome(case, checks, options):
    session = Session(Settings(parse_checks(checks), threads=1, build_options=options), io.StringIO())
    run_file(str(case), session.device, dumps := io.BytesIO())
    session.close()
    return {finding.kind for finding in session.reporter.summary().findings}, dumps.getvalue()


@cases_where(lambda case: labels(case) & {"mem", "type", "arith"})
def test_a_faulty_kernel_makes_no_bad_access(case, tmp_path):
    kinds, _ = outcome(hardened_copy(case, tmp_path), "mem,type,arith,divergence", options_of(case))
    assert kinds <= THE_HOSTS_BUSINESS


@needs("oclgrind-kernel")
@cases_where(lambda case: labels(case) & {"mem", "type"} and not options_of(case))
def test_oclgrind_sees_no_bad_access_either(case, tmp_path):
    command = ["oclgrind-kernel", hardened_copy(case, tmp_path).name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not done.stderr or re.match(r"\s*Invalid (write to read|read from write)-only", done.stderr)


@cases_where(lambda case: not labels(case))
def test_a_correct_kernel_gives_the_same_results(case, tmp_path):
    options = options_of(case)
    assert outcome(hardened_copy(case, tmp_path), "all", options) == outcome(case, "all", options)
