"""Recording PoCL's device, with `clscope device --save` and in captures."""

import json
import sys

import pytest

from clscope._base.settings import DEVICE_PRESETS
from tests.support import cli
from tests.tools.trace.conftest import POCL

pytestmark = pytest.mark.skipif(not POCL.exists(), reason="needs PoCL")
ON_POCL = {"OCL_ICD_VENDORS": str(POCL), "PYOPENCL_NO_CACHE": "1"}

QUERIES = """
import pyopencl as cl
device = cl.get_platforms()[0].get_devices()[0]
for query in ("name vendor vendor_id max_compute_units max_work_item_sizes local_mem_size "
              "mem_base_addr_align native_vector_width_float image2d_max_width"
              " single_fp_config max_parameter_size").split():
    print(getattr(device, query))
print(device.type & ~cl.device_type.DEFAULT, device.version[:10], "cl_khr_fp16" in device.extensions)
"""
LAUNCH = """
import pyopencl as cl
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
source = "kernel void k(global int *v) { v[get_global_id(0)] = __OPENCL_VERSION__; }"
buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4 * 2048)
cl.Program(queue.context, source).build().k(queue, (2048,), (2048,), buffer).wait()
"""


def test_a_program_is_told_of_a_saved_device_what_the_real_one_tells_it(tmp_path):
    saved = cli("device", "--save", "mine.json", cwd=tmp_path, env=ON_POCL)
    assert saved.returncode == 0, saved.stderr
    assert "cl_khr_command_buffer" in saved.stdout.partition("clscope lacks")[2]
    real = cli("trace", "--", sys.executable, "-c", QUERIES, cwd=tmp_path, env=ON_POCL)
    ours = cli("run", "--device", "mine.json", "--", sys.executable, "-c", QUERIES, cwd=tmp_path)
    assert ours.stdout == real.stdout != ""


def test_a_capture_replays_on_its_own_device_unless_another_is_chosen(tmp_path):
    cli(
        "trace",
        "--capture-kernel",
        "k",
        "--dump-dir",
        tmp_path,
        "--",
        sys.executable,
        "-c",
        LAUNCH,
        env=ON_POCL,
    )
    (capture,) = tmp_path.glob("Replay/*")
    name = json.loads((capture / "device.json").read_text())["name"]
    assert cli("kernel", capture).stdout == f"Argument 'v': 8,192 bytes, the same as on {name}\n"
    assert "past the limit of 1,024 work-items" in cli("kernel", "--device", "gpu", capture).stderr


@pytest.mark.parametrize(
    ("words", "variables", "message"),
    [
        (["--save", "d.json", "--from", "voodoo"], ON_POCL, "no device has `voodoo` in its name"),
        (["--save", "d.json"], {"OCL_ICD_VENDORS": "."}, "finds no real device"),
        (["--save", "d.txt"], {}, "must end in .json"),
        (["amd", "--save", "nowhere/d.json"], {}, "cannot be written"),
        (["voodoo"], {}, "neither a .json file nor one of gpu, cpu"),
        (["missing.json"], {}, "missing.json cannot be read"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_cause(tmp_path, words, variables, message):
    done = cli("device", *words, cwd=tmp_path, env=variables)
    assert done.returncode == 2 and message in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_presets_are_listed():
    rows = cli("device").stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows[: len(DEVICE_PRESETS)]] == list(DEVICE_PRESETS)
