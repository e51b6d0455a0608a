"""The ways in which a program comes by the driver."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clscope._host.shim.library import library_path
from tests.host.opencl.hosting import script
from tests.host.shim.test_processes import racing
from tests.support import CLSCOPE, ROOT, cli, needs

pytestmark = [
    needs("cc", "clinfo"),
    pytest.mark.skipif(not os.path.exists("/usr/include/CL"), reason="needs CL/cl.h"),
]
SMOOTH_BUG = "`signal[1000]` is read by work-item 999"


def execute(*command, cwd=None, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True, timeout=600
    )


def compile_host(source, output, *flags):
    done = execute("cc", "-g", source, "-o", output, *(flags or ["-lOpenCL"]))
    assert done.returncode == 0, done.stderr
    return output


@pytest.fixture(scope="module")
def smooth(tmp_path_factory):
    return compile_host(ROOT / "examples" / "smooth.c", tmp_path_factory.mktemp("hosts") / "smooth")


@pytest.mark.parametrize("variable", ["LD_PRELOAD", "OCL_ICD_VENDORS"])
def test_the_library_alone_serves_clinfo_and_checks_only_when_asked(smooth, variable):
    loading = {variable: cli("path").stdout.strip()}
    listing = execute("clinfo", **loading)
    assert (listing.returncode, listing.stderr) == (0, "")
    assert "OpenCL C 1.2 clscope" in listing.stdout
    assert execute(smooth, **loading).stderr == ""
    checked = execute(smooth, VODD_CHECK="all", PYTHONHOME="/nowhere", **loading)
    assert (checked.returncode, checked.stdout) == (0, "the last sample is 6.5, and should be 8.75\n")
    assert SMOOTH_BUG in checked.stderr


def test_a_program_links_to_the_library_directly(tmp_path):
    folder = os.path.dirname(library_path())
    flags = f"-L{folder}", f"-Wl,-rpath,{folder}", "-lclscope"
    program = compile_host(ROOT / "examples" / "smooth.c", tmp_path / "smooth", *flags)
    assert SMOOTH_BUG in execute(program, CLSCOPE_CHECK="mem").stderr
    assert cli("run", program).returncode == 1


def test_env_sets_up_a_shell(smooth, tmp_path):
    exports = f'eval "$({shlex.join(CLSCOPE)} env --report r.json)"'
    done = execute("sh", "-c", f"{exports}; cd /; {smooth}; cat {tmp_path}/r.json >&2", cwd=tmp_path)
    assert done.stderr.count(SMOOTH_BUG) == 2


def test_a_wrong_setting_is_named_and_the_program_sees_no_platform(smooth):
    done = execute(smooth, LD_PRELOAD=library_path(), CLSCOPE_CHECK="racez")
    assert done.returncode == 3
    assert "CLSCOPE_CHECK: there is no check `racez`" in done.stderr


def test_the_library_alone_reports_after_a_crash_and_leaves_nothing(tmp_path):
    scratch, report = tmp_path / "scratch", tmp_path / "r.json"
    scratch.mkdir()
    variables = {"CLSCOPE_CHECK": "all", "CLSCOPE_REPORT": str(report), "TMPDIR": str(scratch)}
    # The output ends only when the device process, which shares it, has ended too.
    done = execute(
        *script(racing, tmp_path), "crash", cwd=scratch, OCL_ICD_VENDORS=library_path(), **variables
    )
    assert done.returncode == -11
    assert json.loads(report.read_text())["findings"][0]["check"] == "races"
    assert not list(scratch.iterdir())


def test_pyopencls_loader_shows_one_platform():
    assert (
        cli("run", sys.executable, "-c", "import pyopencl; print(len(pyopencl.get_platforms()))").stdout
        == "1\n"
    )


@needs("addr2line")
def test_a_finding_about_a_call_shows_the_line_of_a_c_host(tmp_path):
    leaky = (ROOT / "examples" / "smooth.c").read_text().replace("clReleaseMemObject(out);", "")
    (tmp_path / "leaky.c").write_text(leaky)
    compile_host(tmp_path / "leaky.c", tmp_path / "leaky")
    text = cli("run", "--check", "api", "./leaky", cwd=tmp_path).stderr
    assert "--> leaky.c:" in text
    assert "cl_mem out = clCreateBuffer(" in text


def test_the_installed_wheel_catches_both_examples_with_no_compiler_on_the_path(smooth, tmp_path):
    built = execute(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    assert built.returncode == 0, built.stderr
    home = tmp_path / "home"
    execute(sys.executable, "-m", "venv", "--without-pip", home)
    (packages,) = home.glob("lib/python*/site-packages")
    shutil.unpack_archive(next(tmp_path.glob("clscope-*.whl")), packages, "zip")
    # The dependencies come from this environment. Python reads no `.pth` there, so not the checkout's.
    (packages / "dependencies.pth").write_text(str(Path(pytest.__file__).parent.parent))
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    python, bare = (
        home / "bin" / "python",
        {"PATH": str(home / "bin"), "CLSCOPE_CACHE_DIR": str(tmp_path / "cache")},
    )

    library = execute(python, "-m", "clscope", "path", cwd=tmp_path, **bare).stdout.strip()
    assert library.startswith(str(packages))
    for host, bug in (([smooth], SMOOTH_BUG), ([python, examples / "histogram.py"], "histogram.cl:6")):
        done = execute(python, "-m", "clscope", "run", *host, cwd=tmp_path, **bare)
        assert (done.returncode, bug in done.stderr) == (1, True), done.stderr
    assert SMOOTH_BUG in execute(smooth, cwd=tmp_path, LD_PRELOAD=library, VODD_CHECK="all", **bare).stderr


@pytest.mark.parametrize(
    ("target", "start"),
    [
        ("aarch64-linux", b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x03\x00\xb7\x00"),
        ("aarch64-macos", b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01"),
    ],
    ids=["linux", "macos"],
)
def test_the_native_libraries_cross_compile(tmp_path, target, start):
    done = execute(sys.executable, ROOT / "hatch_build.py", "--target", target, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    libraries = [Path(line) for line in done.stdout.splitlines()]
    assert {each.stem for each in libraries} == {"libclscope", "libclscope-trace", "libruntime"}
    assert all(each.read_bytes().startswith(start) for each in libraries)


def test_a_users_choice_of_another_platform_is_replaced():
    program = "import pyopencl; print(pyopencl.create_some_context().devices[0].name)"
    assert cli("run", sys.executable, "-c", program, env={"PYOPENCL_CTX": "nvidia:1"}).stdout == "clscope\n"
