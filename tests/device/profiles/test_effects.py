"""A profile governs builds and launches, by every way in that needs no host program."""

import json

import numpy as np
import pytest

import clscope
from clscope._base.errors import BuildError, UserError
from clscope._base.settings import DEVICE_PRESETS, Settings
from clscope._device import building
from tests.compiler.readers.spirv.assembly import assemble
from tests.support import build, cli, needs, run

MACROS = """
kernel void k(global int *out) {
    out[0] = __OPENCL_VERSION__;
    out[1] = out[2] = out[3] = 0;
#ifdef cl_khr_fp64
    out[1] = 1;
#endif
#ifdef cl_khr_fp16
    out[2] = 1;
#endif
#ifdef __IMAGE_SUPPORT__
    out[3] = 1;
#endif
}
"""
DEFINED = {
    "gpu": [310, 1, 1, 1],
    "cpu": [310, 1, 1, 1],
    "minimal": [300, 0, 0, 0],
    "nvidia": [300, 1, 0, 1],
    "amd": [200, 1, 1, 1],
    "intel": [300, 0, 1, 1],
    "mobile": [210, 0, 1, 1],
}


def custom(**fields):
    return json.dumps({"format": 1, **fields})


@pytest.mark.parametrize("device", DEVICE_PRESETS)
def test_a_kernel_sees_the_devices_macros(device):
    run(MACROS, out := np.zeros(4, np.int32), device=device, engine="interpreter")
    assert out.tolist() == DEFINED[device]


@pytest.mark.parametrize(
    ("device", "options", "source", "message"),
    [
        ("intel", "", "kernel void k(global double *a) { *a = 1; }", "cl_khr_fp64"),
        ("minimal", "-cl-std=CL3.0", "kernel void k(read_only image2d_t i) {}", "__opencl_c_images"),
        ("minimal", "-cl-std=CL3.0", "global int n; kernel void k() { n++; }", "constant address space"),
        ("amd", "-cl-std=CL3.0", "kernel void k() {}", "a later language than the device's, OpenCL 2.0"),
        ("gpu", "-cl-nv-verbose", "kernel void k() {}", "unknown build option"),
    ],
)
def test_a_build_cannot_use_what_the_device_lacks(device, options, source, message):
    with pytest.raises(BuildError, match=message):
        build(source, device=device, build_options=options)


def test_a_vendors_options_are_accepted_on_its_device():
    options = "-cl-nv-verbose -cl-nv-maxrregcount=32"
    assert "k" in build("kernel void k() {}", device="nvidia", build_options=options).module.kernels


def test_what_a_compiler_accepts_without_listing_builds_with_a_warning():
    settings = Settings(device=custom(extensions=[], unlisted=["cl_khr_fp64"]))
    built = building.build_source("kernel void k(global double *a) { *a = 1; }", settings)
    assert "accepts but does not list" in built.log and "double" in built.log
    run(MACROS, out := np.zeros(4, np.int32), device=settings.device, engine="interpreter")
    assert out[1] == 0


def test_a_program_that_asks_for_what_clscope_lacks_is_told():
    notices, settings = [], Settings(device="amd")
    source = "#ifdef cl_amd_media_ops\n#error\n#endif\nkernel void k() {}"
    building.load(building.build_source(source, settings), settings, notices.append)
    assert len(notices) == 1 and "`cl_amd_media_ops`" in notices[0]


def test_a_programs_variable_is_held_to_the_devices_limit():
    settings = Settings(device="intel", build_options="-cl-std=CL3.0")
    built = building.build_source("global char table[65537]; kernel void k() { table[0]++; }", settings)
    with pytest.raises(BuildError, match="`table` has 65,537 bytes, and the limit is 65,536"):
        building.load(built, settings, print)


@needs("spirv-as")
def test_spirv_cannot_use_a_capability_that_the_device_lacks(tmp_path):
    (tmp_path / "k.spv").write_bytes(assemble("OpStore %out %n1", imports="OpCapability Float64"))
    done = cli("kernel", "--device", "intel", tmp_path / "k.spv")
    assert done.returncode == 2 and "`Float64` needs cl_khr_fp64" in done.stderr


@pytest.mark.parametrize(
    ("device", "parameters", "sizes", "message"),
    [
        ("amd", [], (512, 512), "past the limit of 256 work-items"),
        ("nvidia", [], ((1, 1, 128), (1, 1, 128)), r"past the device's limits, \(1024, 1024, 64\)"),
        ("minimal", ["constant int *"] * 9, (1, 1), "9 constant arguments, and the device's limit is 8"),
        ("minimal", ["global int *"] * 129, (1, 1), "take 1,032 bytes, and the device's limit is 1,024"),
    ],
)
def test_a_launch_is_held_to_the_devices_limits(device, parameters, sizes, message):
    source = f"kernel void k({', '.join(f'{each} p{i}' for i, each in enumerate(parameters))}) {{}}"
    arguments = [np.zeros(1, np.int32) for _ in parameters]
    with pytest.raises(UserError, match=message):
        run(source, *arguments, size=sizes[0], local=sizes[1], device=device)


def test_the_python_api_builds_for_the_device_of_each_launch(monkeypatch, tmp_path):
    def defined(program, **keywords):
        program.launch("k", 1, None, out := np.zeros(4, np.int32), engine="interpreter", **keywords)
        return out.tolist()

    program = clscope.build(MACROS, device="intel")
    assert defined(program) == DEFINED["intel"]
    assert defined(program, device="amd") == DEFINED["amd"]
    for version in ("1.2", "2.1"):  # the file is read again once it has changed
        (tmp_path / "d.json").write_text(custom(opencl_version=version))
        assert defined(program, device=tmp_path / "d.json")[0] == 100 * int(version[0]) + 10 * int(version[2])
    monkeypatch.setenv("CLSCOPE_DEVICE", "minimal")
    assert defined(clscope.build(MACROS)) == DEFINED["minimal"]
    with pytest.raises(ValueError, match="`voodoo` is neither"):
        clscope.build(MACROS, device="voodoo")


def test_a_batch_runs_again_when_its_profile_changes(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    (tmp_path / "k.sim").write_text("k.cl k 8 1 1 8 1 1")
    for size in (4, 8):
        (tmp_path / "d.json").write_text(custom(max_work_group_size=size))
        cli("kernel", "--device", "d.json", "--results", "lines", "k.sim", cwd=tmp_path)
    first, second = (tmp_path / "lines").read_text().splitlines()
    assert "past the limit of 4 work-items" in first and json.loads(second)["status"] == "clean"
